"""The kernels' shortcuts against the plain way: integers for floats, one call for many, and less of an image."""

import numpy as np
import pytest
from drawn import drawn_dataset
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import activeshape as asm
from activeshape._core.kernels.cholesky import solve
from activeshape._core.kernels.linear import Linear
from activeshape._core.kernels.pyramid import Pyramid, luminance
from activeshape.learners.oriented.descriptor import OrientedDescriptor
from activeshape.model.scene import Scene
from activeshape.model.selection import THINNEST, overlapping

FISH = drawn_dataset(1, seed=5)
IMAGE, SHAPE = FISH.image(0), FISH.shapes[0]
SEEDS = st.integers(0, 1000)


@given(SEEDS, st.integers(1, 100), st.integers(1, 9), st.sampled_from([(), (3,)]))
def test_cholesky_solves_as_numpy_does(seed, size, columns, stack):
    rng = np.random.default_rng(seed)
    rows, right = rng.normal(size=(*stack, size + 5, size)), rng.normal(size=(*stack, size, columns))
    gram = rows.mT @ rows + np.eye(size)
    assert solve(np.float32(gram), np.float32(right)) == pytest.approx(np.linalg.solve(gram, right), abs=1e-3)


def test_cholesky_refuses_what_is_not_positive_definite():
    with pytest.raises(np.linalg.LinAlgError):
        solve(np.diag(np.float32([1] * 40 + [-1])), np.ones((41, 1), np.float32))


@given(SEEDS, st.integers(1, 130), st.integers(1, 20), st.sampled_from([1e-6, 1, 1e6]))
def test_a_linear_map_keeps_three_digits_at_any_scale(seed, eights, outputs, scale):
    rng = np.random.default_rng(seed)
    weights, bias = rng.normal(size=(8 * eights, outputs)), scale * rng.normal(size=outputs)
    inputs = np.float32(scale * rng.normal(size=(3, 8 * eights)))
    found = Linear.of(weights, bias)(inputs, 0.0)[:, :outputs]
    assert found == pytest.approx((inputs @ weights + bias).clip(0), abs=1e-3 * scale * np.sqrt(8 * eights))


def test_the_largest_weights_and_inputs_do_not_overflow():
    assert Linear.of(np.ones((4000, 1)), np.zeros(1))(np.ones((1, 4000), np.float32))[0, 0] == pytest.approx(4000)


@pytest.mark.parametrize("size", [5, 12, 20, 64])
def test_the_strongest_edges_do_not_overflow_a_descriptor(size):
    """Every gradient is as steep as 8 bits allow, so the patch is flat in its two channels."""
    stripes = np.uint8(255 * (np.add.outer(np.arange(300), np.arange(300)) // 2 % 2))
    mean = np.array([[-1.0, 0], [1, 0]])
    points = mean * 40 + 150
    found = OrientedDescriptor(mean, 40, size).describe(Pyramid.around(stripes, points, 100), points)
    assert found[:, [1, 5]].min() > 0.25 and abs(found[:, [0, 2, 3, 4, 6, 7]]).max() < 0.1


@given(st.floats(0.3, 1.5), st.floats(0.3, 1.45), st.floats(-60, 260), st.floats(-60, 220))
def test_an_upright_sample_is_bilinear_and_repeats_the_edges(across, down, x, y):
    places = np.meshgrid(y + down * np.arange(9), x + across * np.arange(37), indexing="ij")
    expected = ndimage.map_coordinates(IMAGE.astype(float), places, order=1, mode="nearest")
    found = Pyramid.around(IMAGE, SHAPE, 100, margin=9).sample(np.array([[across, 0, x], [0, down, y]]), 37, 9)
    assert found == pytest.approx(expected, abs=0.06)


@given(SEEDS, st.integers(5, 40), st.integers(5, 40))
def test_colour_gives_pillows_grey_and_the_same_pyramid(seed, width, height):
    rng = np.random.default_rng(seed)
    rgb = rng.integers(0, 256, (height, width, 3), np.uint8)
    grey, points = np.asarray(Image.fromarray(rgb).convert("L")), rng.uniform(-5, 45, (3, 2))
    assert np.array_equal(luminance(rgb), grey)
    for resolution in 2, 100:
        of_colour, of_grey = (Pyramid.around(image, points, resolution, margin=0.3) for image in (rgb, grey))
        assert all(map(np.array_equal, of_colour, of_grey, strict=False))


@given(st.floats(0, 40), st.floats(0, 40), st.floats(0.5, 6))
def test_a_pyramid_that_is_cut_down_is_the_same_within_its_reach(x, y, step):
    image, points = np.kron(IMAGE, np.ones((3, 3), np.uint8)), SHAPE - SHAPE.mean(0) + (300 + x, 300 + y)
    whole, cut = (Pyramid.around(image, points, 56, reach=reach) for reach in (np.inf, 0.5))
    matrix = np.array([[step, 0.01, 280 + x], [-0.01, step, 280 + y]])
    assert len(cut.pixels) < len(whole.pixels) / 1.5
    assert cut.sample(matrix, 8, 8) == pytest.approx(whole.sample(matrix, 8, 8), abs=0.02)


def test_a_scene_samples_the_same_whether_or_not_it_has_been_viewed_there():
    frame = np.dstack([IMAGE] * 3)
    viewed = Scene(frame)
    viewed.view(SHAPE, 56, reach=0.2)
    for origin in complex(*SHAPE.mean(0)), 3 + 4j:
        assert viewed.sample(1 + 0.1j, origin, 8, 8) == pytest.approx(
            Scene(frame).sample(1 + 0.1j, origin, 8, 8), abs=0.02
        )


@pytest.mark.parametrize("network", [False, True])
def test_stages_in_one_call_give_what_they_give_one_by_one(network, drawn_model, portrait):
    model, image = (asm.load_model("face"), portrait) if network else (drawn_model, IMAGE)
    start = model.fit(image).points + 2
    together, apart = (model.fit(image, start=start, keep_steps=keep) for keep in (False, True))
    assert len(apart.steps) == len(model.stages) + 1
    assert np.array_equal(together.points, apart.points)


@given(SEEDS)
def test_objects_overlap_when_a_centre_is_inside_an_ellipse(seed):
    rng = np.random.default_rng(seed)
    poses, others = (rng.normal(size=(count, 2, 2)) @ (1, 1j) for count in (30, 3))
    own, theirs = rng.random(30) * np.exp(6j * rng.random(30)), np.array([0.7j])

    def inside(offsets, a, elongation):
        turned, length = offsets / a * np.exp(-0.5j * np.angle(elongation)), THINNEST * abs(elongation)
        return turned.real**2 / (1 + length) + turned.imag**2 / (1 - length) < 1

    offsets = poses[:, 1:] - others[:, 1]
    expected = inside(offsets, poses[:, :1], own[:, None]) | inside(offsets, others[:, 0], theirs)
    assert np.array_equal(overlapping(poses, own, others, theirs), expected)
