"""The parts of the search loop: levels, normals and candidates."""

from dataclasses import replace

import numpy as np
import pytest
import pywt
from drawn import FISH, drawn_dataset
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import activeshape as asm
from activeshape._core.kernels.pyramid import Pyramid
from activeshape.geometry import procrustes, to_complex, to_points
from activeshape.learners.search.candidates import Candidates
from activeshape.learners.search.levels import PYRAMIDS, UNFILTERED, cut_level
from activeshape.learners.search.normals import neighbours_of, normals_at
from activeshape.model.scene import View

IMAGE = np.random.default_rng(0).integers(0, 256, (256, 256), np.uint8)
SQUARE = np.array([(-1, 0), (0, -1), (1, 0), (0, 1)], float)


def level_of(points, resolution, taps, image=IMAGE):
    """A level's picture, and the place in the image of each of its pixels."""
    picture, inside, a, b = cut_level(*Pyramid.around(image, points, 1000, 4), SQUARE, points, resolution, 3, taps)
    np.testing.assert_allclose(to_points(a * to_complex(inside) + b), points, atol=1e-9)
    y, x = np.indices(picture.shape)
    return picture, a * (x + 1j * y) + b


@pytest.mark.parametrize("level", [1, 2, 3])
def test_wavelet_level_is_the_db1_approximation_band(level):
    step = 2**level
    picture, places = level_of(40 * SQUARE + 96 + (step - 1) / 2, 40 / step, PYRAMIDS["wavelet"])
    band = pywt.wavedec2(IMAGE.astype(float), "db1", level=level)[0] / step
    rows, columns = (np.rint((part + 0.5) / step - 0.5).astype(int) for part in (places.imag, places.real))
    np.testing.assert_allclose(picture, band[rows, columns], atol=1)  # the finer levels are rounded to 8 bits


def test_gaussian_level_is_smoothed_and_halved():
    picture, places = level_of(40 * SQUARE + 128, 20.0, PYRAMIDS["gaussian"])
    taps = np.array([1, 4, 6, 4, 1]) / 16
    smooth = ndimage.correlate(IMAGE.astype(float), np.outer(taps, taps))
    np.testing.assert_allclose(
        picture, smooth[np.rint(places.imag).astype(int), np.rint(places.real).astype(int)], atol=0.02
    )


@given(st.floats(0, 6.3), st.floats(25, 45), st.sampled_from([UNFILTERED, *PYRAMIDS.values()]))
def test_level_follows_the_shape(angle, radius, taps):
    y, x = np.indices(IMAGE.shape)
    points = to_points(to_complex(SQUARE) * radius * np.exp(1j * angle) + 128.3 + 127.6j)
    picture, places = level_of(points, 30.0, taps, ((x + y) // 2).astype(np.uint8))
    np.testing.assert_allclose(picture, (places.real + places.imag) / 2 - 0.25, atol=0.3)


def test_a_scrambled_shape_asks_for_no_vast_picture():
    points = np.array([(0, 0), (200, 200), (0, 0), (200, 200.001)])
    picture, *_ = cut_level(*Pyramid.around(IMAGE, points, 50), SQUARE, points, 50.0, 3, UNFILTERED)
    assert picture.size < 400**2


@pytest.mark.parametrize("contours", [((*range(12), 0),), ()], ids=["closed contour", "no contour"])
def test_normals_of_a_circle_are_radial(contours):
    circle = to_points(np.exp(2j * np.pi * np.arange(12) / 12))
    normals = normals_at(circle, neighbours_of(replace(asm.Scheme.numbered(12), contours=contours), circle))
    np.testing.assert_allclose(abs((normals * circle).sum(1)), 1)


def test_normals_at_open_ends_and_coinciding_points():
    points = np.array([(0, 0), (2, 0), (2, 2)], float)
    neighbours = neighbours_of(replace(asm.Scheme.numbered(3), contours=((0, 1, 2),)), points)
    np.testing.assert_allclose(normals_at(points, neighbours), [(0, 1), (-(0.5**0.5), 0.5**0.5), (-1, 0)], atol=1e-6)
    np.testing.assert_allclose(normals_at(0 * points, neighbours), [(0, 1)] * 3)


class Landscape:
    """Costs from a function of the place, and a record of what was asked."""

    def __init__(self, function):
        self.function, self.asked = function, []

    def __call__(self, places, starts):
        self.asked += zip(np.repeat(range(len(starts) - 1), np.diff(starts)), *places.T, strict=True)
        return np.asarray(self.function(*places.T), np.float32), None


@given(st.integers(2, 9), st.integers(0, 100))
def test_best_candidate_matches_plain_and_none_is_scored_twice(window, seed):
    rng = np.random.default_rng(seed)
    costs, first = rng.random((60, 60)), rng.uniform(20, 40, (6, 2))
    score, candidates = Landscape(lambda x, y: costs[y.astype(int), x.astype(int)]), Candidates(first, window + 8, None)
    for points in first, first + rng.uniform(-3, 3, first.shape), first:
        expected, central = [], 0
        for point in points:
            xs, ys = (np.argsort(abs(np.arange(60) - value))[:window] for value in point)
            _, x, y = min((costs[y, x], x, y) for x in xs for y in ys)
            expected.append((x, y))
            central += max(abs(x - xs.mean()), abs(y - ys.mean())) <= window / 4
        best, count = candidates.best(points, window, score, True)
        np.testing.assert_array_equal(best, expected)
        assert count == central
    assert len(score.asked) == len(set(score.asked))


def test_line_candidates_lie_on_the_normal():
    points, normals = np.array([[10.5, 20.25]]), np.array([[0.6, -0.8]])
    score = Landscape(lambda x, y: abs(x - 11.7))
    best, central = Candidates(points, 15, normals).best(points, 7, score, True)
    np.testing.assert_allclose(np.array(score.asked)[:, 1:], points + np.arange(-3, 4)[:, None] * normals)
    np.testing.assert_allclose(best, points + 2 * normals)
    assert central == 0


def test_walking_downhill_finds_the_bottom_of_a_bowl_with_fewer_scores():
    points, score = np.array([[20.0, 20.0], [24.0, 23.0]]), Landscape(lambda x, y: (x - 23) ** 2 + (y - 18) ** 2)
    best, _ = Candidates(points, 17, None).best(points, 9, score, False)
    assert best.tolist() == [[23, 18], [23, 19]]  # the second stops at the edge of its window
    assert len(score.asked) < 81


@pytest.mark.parametrize("cost", [1, np.nan, np.inf])
@pytest.mark.parametrize("exhaustive", [True, False])
def test_equal_or_useless_costs_leave_a_point_in_place(cost, exhaustive):
    points = np.array([[20.0, 30.0]])
    best, central = Candidates(points, 13, None).best(points, 5, Landscape(lambda x, y: 0 * x + cost), exhaustive)
    assert (best.tolist(), central) == (points.tolist(), 1)


@given(st.integers(0, 100))
def test_shape_model_does_not_depend_on_the_poses_of_its_shapes(seed):
    rng = np.random.default_rng(seed)
    shapes = FISH + rng.normal(0, 0.05, (12, *FISH.shape))
    poses = rng.uniform(0.5, 50, (12, 1)) * np.exp(1j * rng.uniform(-1, 1, (12, 1)))
    moved = to_points(to_complex(shapes) * poses + rng.normal(0, 100, (12, 1)))
    np.testing.assert_allclose(*(abs(to_complex(procrustes(s)[1])) for s in (shapes, moved)), atol=1e-6)
    np.testing.assert_allclose(*(asm.ShapeModel.learn(s).deviations for s in (shapes, moved)), atol=1e-6)


@pytest.fixture(scope="module")
def finest():
    """Gabor's last stage, an image, and a start that is 3 of the level's pixels to the right of the truth."""
    fish = drawn_dataset(9)
    stage = asm.train(fish.subset(range(8)), "gabor").stages[-1]
    pixel = np.sqrt(to_complex(fish.shapes[8]).var()) / stage.resolution
    return stage, Pyramid.around(fish.image(8), fish.shapes[8], 100), fish.shapes[8] + (3 * pixel, 0), pixel


def steps_with(finest, **settings):
    stage, pyramid, start, pixel = finest
    steps = [start]
    replace(stage, settings=replace(stage.settings, **settings)).run(View(pyramid), start, None, steps)
    return np.linalg.norm(np.diff(np.mean(steps, axis=1), axis=0), axis=1) / pixel


def test_threshold_limits_each_move(finest):
    assert 0.7 < steps_with(finest).max() <= 1.01
    assert steps_with(finest, threshold=None)[0] > 2


def test_a_level_ends_when_enough_points_are_central(finest):
    assert len(steps_with(finest, convergence=0)) == 1
    assert 1 < len(steps_with(finest, convergence=0.3, iterations=50)) < 50
