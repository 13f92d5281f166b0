import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

from activeshape.finding.hog import CELL, FLAT, LENGTH, PIXELS_PER_RADIUS, SIDE, cells, peaks
from activeshape.kernels.pyramid import Pyramid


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
    assert cells(pyramid, poses, columns, rows) ** 2 == pytest.approx(expected**2, abs=5e-3)


@given(st.integers(0, 1000), st.integers(1, 5), st.integers(1, 12), st.integers(1, 4))
def test_peaks_match_the_plain_reference(seed, fours, rows, count):
    rng = np.random.default_rng(seed)
    grid = rng.normal(size=(rows + SIDE - 1, 4 * fours + SIDE - 1, 8)).astype(np.float32)
    templates, offsets = rng.normal(size=(count, LENGTH)).astype(np.float32), rng.normal(size=count).astype(np.float32)
    maps = [signal.correlate(grid, template.reshape(SIDE, SIDE, 8), "valid")[..., 0] for template in templates]
    maps = np.array(maps) + offsets[:, None, None]
    best = maps.max(0)
    y, x = np.nonzero((best == ndimage.maximum_filter(best, 3)) & (best > 5))
    expected = np.column_stack([best[y, x], maps.argmax(0)[y, x], x, y])
    assert peaks(grid, templates, offsets, 5.0) == pytest.approx(expected, abs=1e-2)


def test_a_plateau_is_one_peak():
    grid, templates = np.ones((SIDE + 4, SIDE + 7, 8), np.float32), np.ones((1, LENGTH), np.float32)
    assert len(peaks(grid, templates, np.zeros(1, np.float32), 0.0)) == 1
