"""The kernels' shortcuts against the plain way: integers for floats, one call for many, and less of an image."""

import subprocess
import sys
from dataclasses import replace

import numba
import numpy as np
import pytest
from drawn import drawn_dataset
from hypothesis import given
from hypothesis import strategies as st
from llvmlite import ir
from PIL import Image
from scipy import ndimage

import activeshape as asm
from activeshape._core.kernels import octets
from activeshape._core.kernels.cholesky import solve
from activeshape._core.kernels.intrinsics import lanes
from activeshape._core.kernels.jit import allocating_kernel
from activeshape._core.kernels.linear import Linear, apply_rows
from activeshape._core.kernels.octets import block_products
from activeshape._core.kernels.pyramid import Pyramid, luminance
from activeshape._core.kernels.simd import total
from activeshape.geometry import align, centre_and_radius, distance, pose_of_mean, posed, radius
from activeshape.learners.oriented.descriptor import BLOCK, OrientedDescriptor
from activeshape.model.scene import Scene
from activeshape.model.selection import THINNEST, overlapping, overlaps_any
from activeshape.model.stages import Stages, run_stages

FISH = drawn_dataset(1, seed=5)
IMAGE, SHAPE = FISH.image(0), FISH.shapes[0]
mapped = allocating_kernel(apply_rows)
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
    found = mapped(Linear.of(weights, bias).paired(), inputs)[:, :outputs]
    assert found == pytest.approx(inputs @ weights + bias, abs=1e-3 * scale * np.sqrt(8 * eights))


def test_the_largest_weights_and_inputs_do_not_overflow():
    maps = Linear.of(np.ones((4000, 1)), np.zeros(1)).paired()
    assert mapped(maps, np.ones((1, 4000), np.float32))[0, 0] == pytest.approx(4000)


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


@pytest.mark.parametrize("network", [False, True])
def test_stages_in_one_call_give_what_they_give_one_by_one(network, drawn_model, portrait):
    model, image = (asm.load_model("face"), portrait) if network else (drawn_model, IMAGE)
    stages, start = [replace(stage, settled=0.0) for stage in model.stages], model.fit(image).points + 2
    view, together, apart = Scene(image).view(start, model.resolution), [], []
    points = Stages(stages, model.shape_model).run(view, start, steps=together)
    assert np.array_equal(points, run_stages(stages, model.shape_model, view, start, steps=apart))
    assert len(apart) == len(stages) and np.array_equal(together, apart)


def test_a_settled_fit_skips_stages_but_never_the_last_and_a_poor_start_does_not(portrait):
    model = replace(asm.load_model("face"), restarts=0)
    found = model.fit(portrait).points
    settled, poor = (model.fit(portrait, start=found + shift, keep_steps=True) for shift in (0, 25))
    for fit in settled, poor:
        moves = np.sqrt((np.diff(fit.steps, axis=0) ** 2).sum(2).mean(1)) / radius(np.array(fit.steps[:-1]))
        moves *= [stage.resolution for stage in model.stages]
        assert (moves[1:] == 0).tolist() == [*((moves > 0) & (moves < model.stages[0].settled))[:-2], False]
    assert np.array_equal(*settled.steps[1:3]) and not np.array_equal(*poor.steps[1:3])
    assert np.array_equal(settled.points, model.fit(portrait, start=found).points)


def emulated(builder, name, result, sums, values, weights):
    """What `vpdpbusd` and `sdot` do, for values that have no sign."""
    count = 4 * result.count
    octets, whole = ir.VectorType(ir.IntType(8), count), ir.VectorType(ir.IntType(32), count)
    products = builder.mul(*(builder.sext(builder.bitcast(each, octets), whole) for each in (values, weights)))
    for first in range(4):
        sums = builder.add(sums, lanes(builder, products, range(first, count, 4)))
    return sums


@pytest.mark.parametrize("feature", ["this processor", "none", "+avx512vnni", "+avxvnni", "+dotprod"])
def test_every_processor_gives_the_same_products_of_bytes(feature, monkeypatch):
    if feature != "this processor":
        monkeypatch.setattr(octets, "has", lambda sign: sign == feature)
        monkeypatch.setattr(octets, "call", emulated)

    @numba.njit
    def products(values, block):
        a, b, c, d = block_products(values, values.shape[1], block)
        return total(a), total(b), total(c), total(d)

    rng = np.random.default_rng(0)
    for least, mean in (0, 0), (octets.BRIGHTEST, 3), (octets.BRIGHTEST, -3):
        values = rng.integers(least, octets.BRIGHTEST, (8, 120), np.int8, endpoint=True)
        (block,), _ = octets.quantised(rng.normal(mean, 1, (1, 512)))
        assert products(values, block) == tuple(
            values[:, x : x + 64].ravel() @ np.int64(block) for x in range(0, 64, 16)
        )


def test_descriptors_are_the_same_with_the_other_width_of_register(tmp_path):
    """The width is fixed when the package is imported, so this needs another process."""
    script = """
import sys, numpy as np
from activeshape._core.kernels import intrinsics
has = intrinsics.has
intrinsics.has = lambda sign: has(sign) != (sign == "+avx512bw")
from activeshape._core.kernels.pyramid import Pyramid
from activeshape.learners.oriented.descriptor import BLOCK, OrientedDescriptor
image, shape, mean = np.load(sys.argv[1]).values()
found = [OrientedDescriptor(mean, 30, size).describe(Pyramid.around(image, shape, 100), shape) for size in (12, 20)]
np.savez(sys.argv[1], BLOCK, found)
"""
    mean, file = asm.ShapeModel.learn(FISH.shapes).mean, tmp_path / "arrays.npz"
    np.savez(file, IMAGE, SHAPE, mean)
    subprocess.run([sys.executable, "-c", script, file], check=True)
    block, found = np.load(file).values()
    own = [OrientedDescriptor(mean, 30, size).describe(Pyramid.around(IMAGE, SHAPE, 100), SHAPE) for size in (12, 20)]
    assert block != BLOCK and found == pytest.approx(np.array(own), abs=1e-5)


@given(SEEDS)
def test_objects_overlap_when_a_centre_is_inside_an_ellipse(seed):
    rng = np.random.default_rng(seed)
    poses, others = (rng.normal(size=(count, 2, 2)) @ (1, 1j) for count in (30, 3))
    own, theirs = rng.random(30) * np.exp(6j * rng.random(30)), np.full(3, 0.7j)

    def inside(offsets, a, elongation):
        turned, length = offsets / a * np.exp(-0.5j * np.angle(elongation)), THINNEST * abs(elongation)
        return turned.real**2 / (1 + length) + turned.imag**2 / (1 - length) < 1

    offsets = poses[:, 1:] - others[:, 1]
    expected = inside(offsets, poses[:, :1], own[:, None]) | inside(offsets, others[:, 0], theirs)
    assert np.array_equal(overlapping(poses, own, others, theirs), expected)
    alike = overlapping(poses, np.full(30, 0.7j), others, theirs).any(1)
    assert [overlaps_any(a, b, others, 0.7j) for a, b in poses.tolist()] == alike.tolist()


@given(SEEDS)
def test_the_quick_geometry_of_one_shape_agrees_with_the_general(seed):
    rng = np.random.default_rng(seed)
    mean, (points, others) = asm.load_model("face").mean_shape, rng.normal(size=(2, 76, 2))
    a, b = pose_of_mean(mean, points)
    assert posed(mean, a, b) == pytest.approx(align(mean, points))
    assert distance(points, others) == pytest.approx(np.linalg.norm(points - others) / np.sqrt(76))
    assert pose_of_mean(mean, np.full((76, 2), 3)) == pytest.approx((1, 3 + 3j))
    assert centre_and_radius(points) == pytest.approx((complex(*points.mean(0)), radius(points)))
