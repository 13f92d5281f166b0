import numpy as np
import pytest
from drawn import fish_shape
from hypothesis import given
from hypothesis import strategies as st

from activeshape import ShapeModel
from activeshape.geometry import align, procrustes, radius, similarity, to_complex, to_points

rng = np.random.default_rng(0)
SHAPES = np.array([fish_shape(rng, degrees=rng.uniform(-20, 20)) for _ in range(60)])
MODEL = ShapeModel.learn(SHAPES)
poses = st.tuples(st.floats(0.1, 10), st.floats(-3, 3), st.complex_numbers(max_magnitude=1000))


def posed(points, pose):
    scale, angle, shift = pose
    return to_points(to_complex(points) * scale * np.exp(1j * angle) + shift)


@given(poses)
def test_align_undoes_any_similarity_even_with_a_point_missing(pose):
    target = posed(SHAPES[0], pose)
    partial = target.copy()
    partial[3] = np.nan
    assert align(SHAPES[0], partial) == pytest.approx(target, abs=1e-6)
    assert np.c_[SHAPES[0], np.ones(9)] @ similarity(SHAPES[0], target).T == pytest.approx(target, abs=1e-6)


@given(st.lists(poses, min_size=8, max_size=8))
def test_procrustes_does_not_depend_on_the_poses(each):
    plain, _ = procrustes(SHAPES[:8])
    mean, aligned = procrustes(np.array([posed(shape, pose) for shape, pose in zip(SHAPES, each, strict=False)]))
    assert radius(mean) == pytest.approx(1)
    assert align(mean, plain) == pytest.approx(plain, abs=1e-6)
    assert aligned.mean(1) == pytest.approx(0, abs=1e-6)


def test_the_mean_is_turned_as_the_shapes_are():
    matrix = similarity(MODEL.mean, SHAPES.mean(0))
    assert abs(np.arctan2(matrix[1, 0], matrix[0, 0])) < 0.02


def test_modes_are_orthonormal_and_leave_out_the_pose():
    modes = MODEL.modes.reshape(len(MODEL.modes), -1)
    assert len(modes) == 2 * 9 - 4
    assert modes @ modes.T == pytest.approx(np.eye(14), abs=1e-9)
    assert np.std([MODEL.scores(shape) for shape in SHAPES], axis=0, ddof=1) == pytest.approx(MODEL.deviations)


@given(poses, st.integers(0, 59))
def test_nearest_matches_plain_alternation(pose, index):
    points, count = posed(SHAPES[index], pose), MODEL.mode_count(0.9)
    modes, limits, shape = MODEL.modes[:count], 0.8 * MODEL.deviations[:count], MODEL.mean
    for _ in range(50):
        matrix = similarity(shape, points)
        local = (points - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T
        shape = MODEL.mean + np.tensordot(np.tensordot(modes, local - MODEL.mean).clip(-limits, limits), modes, 1)
    assert MODEL.nearest(points, bound=0.8, variance=0.9) == pytest.approx(align(shape, points), abs=1e-6)


def test_a_point_without_weight_is_ignored_and_a_pin_is_kept():
    wild, weights = SHAPES[0].copy(), np.ones(9)
    wild[2] += 300
    weights[2] = 0
    assert np.abs(MODEL.nearest(wild, weights) - SHAPES[0]).max() < 6
    assert MODEL.nearest(SHAPES[0], pinned={4: (170.25, 80.5)})[4].tolist() == [170.25, 80.5]


def test_shapes_that_each_lack_a_point_give_nearly_the_same_model():
    partial = SHAPES.copy()
    partial[np.arange(60), np.arange(60) % 9] = np.nan
    model = ShapeModel.learn(partial)
    assert model.mean == pytest.approx(MODEL.mean, abs=0.01)
    assert np.abs([model.complete(shape) for shape in partial] - SHAPES).max() < 6
