"""Each fast kernel against a slow, obvious reference."""

import dataclasses
import platform
import re

import numba
import numpy as np
import pytest
from drawn import drawn_dataset
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, ndimage, special

import activeshape as asm
from activeshape._core.kernels import jit
from activeshape._core.kernels.linear import Linear
from activeshape._core.kernels.pairs import LARGEST
from activeshape._core.kernels.pyramid import Pyramid
from activeshape.geometry import pose, to_complex
from activeshape.learners.cascade.stage import RegressionStage
from activeshape.learners.confidence import assessor, whole_fit
from activeshape.learners.detection import scanner
from activeshape.learners.detection.hog import windows
from activeshape.learners.oriented import chain
from activeshape.learners.oriented import descriptor as oriented
from activeshape.model.scene import Scene, View
from activeshape.profiles.dct_basis import zigzag

FISH = drawn_dataset(1, seed=5)
IMAGE, SHAPE = FISH.image(0), FISH.shapes[0]
MEAN = asm.ShapeModel.learn(FISH.shapes).mean


def unpacked(linear, inputs):
    groups, _, length, _ = linear.weights.shape
    inputs = np.pad(inputs, ((0, 0), (0, length - inputs.shape[1])))
    step = abs(inputs).max(initial=1e-20) / (LARGEST // 4)  # the kernel takes its inputs in 16 bits
    inputs = np.rint(inputs / step) * step
    outputs = np.einsum("gbio,gi->gbo", linear.weights, inputs) * linear.scales[:, :, 0] + linear.scales[:, :, 1]
    return outputs.reshape(groups, -1)


@given(st.floats(-3, 3), st.floats(0.3, 1.4), st.floats(-300, 300), st.floats(-300, 300))
def test_sampling_is_bilinear_and_repeats_the_edges(angle, step, x, y):
    matrix = np.array(
        [[step * np.cos(angle), -step * np.sin(angle), x], [step * np.sin(angle), step * np.cos(angle), y]]
    )
    columns, rows = np.tensordot(matrix, [*np.meshgrid(np.arange(21), np.arange(9)), np.ones((9, 21))], 1)
    expected = ndimage.map_coordinates(IMAGE.astype(float), [rows, columns], order=1, mode="nearest")
    assert Pyramid.around(IMAGE, SHAPE, 100, margin=9).sample(matrix, 21, 9) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("resolution", [100, 5])
def test_a_coarse_sample_is_the_mean_of_its_pixels_whichever_levels_are_kept(resolution):
    found = Pyramid.around(IMAGE, SHAPE, resolution, margin=9).sample(np.array([[8, 0, 3.5], [0, 8, 3.5]]), 30, 25)
    assert found == pytest.approx(IMAGE.reshape(25, 8, 30, 8).mean((1, 3)), abs=1.5)


def test_a_transformed_pyramid_shows_the_warped_image():
    plain, matrix = Pyramid.around(IMAGE, SHAPE, 100), np.array([[-1.1, 0.2, 30], [0.1, 0.9, -4]])
    assert plain.transformed(matrix).sample(matrix, 200, 150) == pytest.approx(
        plain.sample(np.eye(2, 3), 200, 150), abs=0.05
    )


@pytest.mark.parametrize(("resolution", "size", "coefficients"), [(5, 12, 10), (40, 12, 10), (33, 16, 15)])
def test_oriented_profiles(resolution, size, coefficients):
    view = Pyramid.around(IMAGE, SHAPE, 100)
    (a,), (b,) = pose(MEAN, SHAPE)
    a /= resolution
    window = np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / (oriented.WINDOW * size)) ** 2)
    expected = []
    for place in (to_complex(SHAPE) - b) / a - (size + 1) / 2 * (1 + 1j):
        corner = np.floor(place.real) + 1j * np.floor(place.imag)
        origin, within = a * corner + b, place - corner
        grey = view.sample(
            np.array([[a.real, -a.imag, origin.real], [a.imag, a.real, origin.imag]]), size + 3, size + 3
        )
        gradient = grey[1:-1, 2:] - grey[1:-1, :-2] + 1j * (grey[2:, 1:-1] - grey[:-2, 1:-1])
        along = (gradient * np.exp(-1j * np.pi / 4 * np.arange(8))[:, None, None]).real
        channels = np.maximum(along - 0.64 * abs(gradient), 0) / np.sqrt(abs(gradient) + 2)
        patch = ndimage.shift(channels, (0, -within.imag, -within.real), order=1)[:, :size, :size]
        spectrum = fft.dctn(patch * np.outer(window, window), axes=(1, 2), norm="ortho")
        kept = spectrum[:, *zigzag(size)[:coefficients].T].T.ravel()
        kept /= np.sqrt(kept @ kept + 1)
        expected.append(kept / (2 * abs(kept) + 1))
    found = oriented.OrientedDescriptor(MEAN, resolution, size, coefficients).describe(view, SHAPE)
    assert found == pytest.approx(np.array(expected), abs=1e-3)


@pytest.mark.parametrize("network", [False, True])
def test_a_regression_stage(network, drawn_model):
    """For some shapes, an input is rounded to 16 bits the other way than here. For the rest, the two agree closely."""
    model, rng = asm.load_model("face") if network else drawn_model, np.random.default_rng(0)
    assert bool(model.stages[2].hidden.weights.size) == network
    shapes = rng.normal(model.shape_model.mean * 40 + (110, 95), size=(20, *model.shape_model.mean.shape))
    errors = sorted(stage_error(model.stages[2], points) for points in shapes)
    assert errors[4] < 5e-5 and errors[-1] < 0.01


@pytest.mark.parametrize(("code_count", "units"), [(2, 0), (5, 16), (8, 24)])
def test_every_input_of_a_stage_counts(code_count, units):
    """With weights of one size, an input that is lost moves a point a hundred times as far as rounding does."""
    stage = random_stage(code_count, units)
    assert max(stage_error(stage, points) for points in np.random.default_rng(0).normal(SHAPE, size=(10, 9, 2))) < 0.01


def random_stage(code_count, units):
    rng, count, profile = np.random.default_rng(0), len(MEAN), oriented.OrientedDescriptor(MEAN, 20)
    sizes = (count, profile.length + 1, code_count), (1, (2 + code_count) * count + 1, units)
    local, hidden = (Linear.pack(rng.choice([-0.3, 0.3], size), np.int8) for size in sizes)
    output = Linear.pack(rng.choice([-0.3, 0.3], (1, units + 4 * count + 1, 2 * count)), np.int16)
    return RegressionStage(profile, local, code_count, hidden, output)


def stage_error(stage, points):
    view = Pyramid.around(IMAGE, points, 100)
    a, b = pose(stage.profile.mean, points)
    shape = ((to_complex(points) - b) / a - to_complex(stage.profile.mean)) * stage.resolution
    codes = unpacked(stage.local, stage.profile.describe(view, points)).T[: stage.code_count]
    codes[chain.LINEAR_CODES :] = codes[chain.LINEAR_CODES :].clip(0)
    inputs = np.r_[shape.real, shape.imag, codes.ravel()]
    units = unpacked(stage.hidden, inputs[None])[0]
    units[: len(units) // 2] = units[: len(units) // 2].clip(0)
    x, y = unpacked(stage.output, np.r_[units, inputs[: 4 * len(points)]][None])[0, : points.size].reshape(2, -1)
    expected = to_complex(points) + a * (x + 1j * y) / stage.resolution
    return abs(to_complex(stage.run(View(view), points, None, None)) - expected).max()


def test_the_confidence_model(drawn_model):
    scoring, points = drawn_model.confidence_model, SHAPE + 2
    view, signs, whole = Pyramid.around(IMAGE, points, 100), [], []
    for profile, regressor in zip(scoring.profiles, scoring.regressors, strict=True):
        match, x, y = unpacked(regressor, profile.describe(view, points)).T[:3]
        signs += [match, np.hypot(x, y), scoring.neighbours @ match, scoring.neighbours @ np.hypot(x, y)]
        whole += [signs[-4].mean(), signs[-3].mean(), signs[-2].min(), signs[-1].max()]
    each, score, *_ = scoring.assess(View(view, Scene(IMAGE)), points)
    window = windows(view, np.hstack(pose(scoring.profiles[0].mean, points))[None], *assessor.WINDOW)[0]
    assert special.logit(score) - window @ scoring.window_weights == pytest.approx(
        scoring.fit_weights @ [*whole, *np.ravel(signs[::4]), 1], abs=1e-3
    )
    assert each == pytest.approx(
        special.expit((scoring.point_weights * np.c_[np.transpose(signs), np.ones(9)]).sum(1)), abs=1e-4
    )


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="reads x86 assembly")
@pytest.mark.skipif(bool(numba.config.BOUNDSCHECK), reason="bounds checks stop loops from being vectorised")
@pytest.mark.parametrize(
    ("kernel", "instruction"),
    [
        (whole_fit.fit, "sqrtps"),
        (whole_fit.fit, "pmaddwd|vpdpwssd"),
        (scanner._scan, "pmaddubsw|vpdpbusd"),
        (whole_fit.fit, "psrl[wd]"),
    ],
)
def test_kernels_use_vector_instructions_and_release_the_gil(kernel, instruction, drawn_model):
    drawn_model.fit(IMAGE)
    fresh = numba.njit(kernel.signatures[0], **jit.OPTIONS)(kernel.py_func)  # cached code cannot be inspected
    assert re.search(instruction, fresh.inspect_asm(fresh.signatures[0]))
    assert kernel.targetoptions["nogil"]


@pytest.mark.parametrize("inflation", [1, 1.1])
def test_a_fit_in_one_call_is_the_same_as_step_by_step(drawn_model, inflation):
    model = dataclasses.replace(drawn_model, inflation=inflation)
    whole, stepped = (model.fit(IMAGE, start=SHAPE + 3, keep_steps=keep) for keep in (False, True))
    assert whole.points == pytest.approx(stepped.points) and whole.score == pytest.approx(stepped.score)
    assert whole.confidence == pytest.approx(stepped.confidence)
