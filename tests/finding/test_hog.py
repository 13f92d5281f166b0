import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from scipy import ndimage, signal

import activeshape as asm
from activeshape._core.kernels.jit import allocating_kernel
from activeshape._core.kernels.pyramid import Pyramid
from activeshape.learners.detection import hog, sliding
from activeshape.learners.detection.hog import CELL, FLAT, LENGTH, PIXELS_PER_RADIUS, SIDE
from activeshape.learners.detection.scanner import FAIR
from activeshape.learners.detection.sliding import DOUBT, FAINT_PEAKS, PROMISING, STEPS, Templates
from activeshape.model.scene import Scene

cells, unsorted_peaks = allocating_kernel(hog.cells), allocating_kernel(sliding.peaks)


def peaks(weights, offsets, grid, clear, promising=PROMISING):
    return sorted(unsorted_peaks(Templates.of(weights, offsets), grid, clear, promising).tolist(), reverse=True)


def plain_cells(pyramid, a, b, columns, rows):
    width, height = (columns + 3) * CELL + 2, (rows + 3) * CELL + 2
    step = a / PIXELS_PER_RADIUS
    corner = b - step * complex(width - 1, height - 1) / 2
    matrix = [[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]]
    grey = pyramid.sample(matrix, width, height).astype(float)
    gradient = (grey[1:-1, 2:] - grey[1:-1, :-2] + 1j * (grey[2:, 1:-1] - grey[:-2, 1:-1]))[..., None]
    along = (gradient * np.exp(-2j * np.pi * np.arange(8) / 8)).real
    channels = np.maximum(along - 0.64 * abs(gradient), 0) / np.sqrt(abs(gradient) + 2)

    def tents(count):
        distances = np.arange((count + 3) * CELL) + 0.5 - CELL * np.arange(1, count + 3)[:, None]
        return np.maximum(1 - abs(distances) / CELL, 0)

    pooled = np.einsum("ry,cx,yxk->rck", tents(rows), tents(columns), channels, optimize=True)
    energy = ndimage.uniform_filter((pooled**2).sum(2), 3)
    return np.sqrt(pooled / np.sqrt(energy + FLAT)[..., None])[1:-1, 1:-1]


@given(st.integers(0, 1000), st.integers(1, 20), st.integers(1, 20))
def test_cells_match_the_plain_reference(seed, columns, rows):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 256, (90, 120), np.uint8)
    pyramid = Pyramid.around(image, np.array([[0.0, 0], [120, 90]]), 1000)
    sizes = rng.uniform(5, 40, 3) * np.exp(1j * rng.uniform(-4, 4, 3))
    poses = np.column_stack([sizes, rng.uniform(-20, 130, (3, 2)) @ [1, 1j]])
    expected = np.array([plain_cells(pyramid, a, b, columns, rows) for a, b in poses])
    assert cells(pyramid, poses, columns, rows, 1.0) ** 2 == pytest.approx(expected**2, abs=5e-3)


def plain_scores(grid, templates, offsets):
    maps = [signal.correlate(grid, template.reshape(SIDE, SIDE, 8), "valid")[..., 0] for template in templates]
    return np.array(maps) + offsets[:, None, None]


@given(st.integers(0, 1000), st.integers(1, 20), st.integers(1, 12), st.integers(1, 4))
@example(548, 13, 3, 3)  # a peak in 8 bits whose best neighbour lies beside a far higher one
def test_peaks_match_the_plain_reference(seed, columns, rows, count):
    """Each score is exact. Only a peak that is nearly level with a neighbour may be lost to 8 bits, or added."""
    rng = np.random.default_rng(seed)
    grid = np.float32(rng.uniform(0, 0.8, (rows + SIDE - 1, columns + SIDE - 1, 8)))
    templates, offsets = np.float32(rng.uniform(-1, 1, (count, LENGTH))), rng.normal(size=count).astype("f4")
    maps = plain_scores(grid, templates, offsets)
    best, doubt = maps.max(0), DOUBT * np.linalg.norm(templates, axis=1).max()
    around = ndimage.maximum_filter(best, footprint=np.arange(9).reshape(3, 3) != 4, mode="constant", cval=-np.inf)
    found = np.reshape(peaks(templates, offsets, grid, 5.0, promising=-np.inf), (-1, 4))
    turn, x, y = found[:, 1:].T.astype(int)
    assert found[:, 0] == pytest.approx(best[y, x], abs=1e-3) and np.array_equal(turn, maps.argmax(0)[y, x])
    assert (best[y, x] > around[y, x] - doubt).all() and (np.diff(found[:, 0]) <= 0).all()
    distinct = best > np.maximum(around + doubt, 0)
    distinct[y, x] = False
    assert (best[distinct] < 5).all() and (found[FAINT_PEAKS:, 0] >= 5).all()
    assert not distinct.any() or best[distinct].max() <= found[FAINT_PEAKS - 1, 0]


@given(st.integers(0, 1000), st.integers(1, 20), st.integers(1, 12), st.integers(1, 4))
def test_peaks_are_just_those_of_the_reference_in_values_that_8_bits_hold(seed, columns, rows, count):
    rng = np.random.default_rng(seed)
    grid = np.float32(rng.integers(0, 127, (rows + SIDE - 1, columns + SIDE - 1, 8)) / STEPS)
    templates, offsets = np.float32(rng.integers(-7, 8, (count, LENGTH))), rng.normal(size=count).astype("f4")
    templates[0, 0] = 127
    maps = plain_scores(grid, templates, offsets)
    best = maps.max(0)
    around = ndimage.maximum_filter(best, footprint=np.arange(9).reshape(3, 3) != 4, mode="constant", cval=-np.inf)
    assume(abs(best - around).min() > 1e-3)
    y, x = np.nonzero((best > around) & (best > 0))
    expected = np.column_stack([best[y, x], maps.argmax(0)[y, x], x, y])[np.argsort(-best[y, x])]
    found = peaks(templates, offsets, grid, 0.0, promising=-np.inf)
    assert np.reshape(found, (-1, 4)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("weights", [np.ones(LENGTH), np.arange(LENGTH) % 32 < 2, np.arange(LENGTH) == 7])
def test_the_largest_cells_and_weights_do_not_overflow(weights):
    grid = np.full((SIDE, SIDE, 8), np.sqrt(3), np.float32)
    ((score, *_),) = peaks(np.float32([weights]), np.zeros(1, np.float32), grid, 0.0)
    assert score == pytest.approx(weights.sum() * np.sqrt(3), rel=1e-3)


@pytest.mark.parametrize("radius", [15, 21, 30, 60])
def test_skipping_unpromising_places_loses_no_clear_peak(portrait, radius):
    detector, scene = asm.load_model("face").detector.scanner, Scene(portrait)
    columns, rows = (3 * side // radius for side in scene.size)
    grid = cells(scene.pyramid(1), np.array([[radius, complex(*scene.size) / 2]]), columns, rows, 1.0)[0]
    templates = detector.templates, detector.offsets
    every = peaks(*templates, grid, FAIR, promising=-np.inf)
    clear = [peak for peak in every if peak[0] >= FAIR]
    assert clear and peaks(*templates, grid, FAIR)[: len(clear)] == clear


def test_a_plateau_is_one_peak():
    grid, templates = np.ones((SIDE + 4, SIDE + 7, 8), np.float32), np.ones((1, LENGTH), np.float32)
    assert len(peaks(templates, np.zeros(1, np.float32), grid, 0.0)) == 1
