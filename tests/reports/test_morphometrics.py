from dataclasses import replace

import numpy as np
import pytest
from drawn import drawn_dataset
from scipy.spatial import procrustes

import activeshape as asm

DATASET = drawn_dataset(20)


def test_size_and_distance_follow_their_definitions():
    measured, shapes = asm.measure(DATASET), DATASET.shapes
    sizes = np.linalg.norm(shapes - shapes.mean(1, keepdims=True), axis=(1, 2))
    np.testing.assert_allclose(measured.centroid_sizes, sizes)
    distances = [np.sqrt(procrustes(measured.coordinates.mean(0), shape)[2]) for shape in shapes]
    np.testing.assert_allclose(measured.distances, distances, rtol=0.01)


def test_scores_are_the_principal_components_of_the_coordinates():
    measured = asm.measure(DATASET)
    variances = np.linalg.eigvalsh(np.cov(measured.coordinates.reshape(20, -1).T))[::-1][:14]
    np.testing.assert_allclose(np.cov(measured.scores.T), np.diag(variances), atol=1e-12)
    np.testing.assert_allclose(measured.variance_shares, variances / variances.sum())


def test_pose_changes_size_alone():
    model = asm.ShapeModel.learn(DATASET.shapes)
    moved = replace(DATASET, shapes=DATASET.shapes @ np.array([[0, 3], [-3, 0]]) + 50)
    before, after = asm.measure(DATASET, model), asm.measure(moved, model)
    np.testing.assert_allclose(after.centroid_sizes, 3 * before.centroid_sizes)
    np.testing.assert_allclose(after.coordinates, before.coordinates, atol=1e-12)


@pytest.mark.filterwarnings("error")
def test_a_missing_point_is_estimated_and_an_empty_shape_keeps_its_row():
    shapes = DATASET.shapes.copy()
    shapes[0, 0] = shapes[1] = np.nan
    measured = asm.measure(replace(DATASET, shapes=shapes))
    assert np.argwhere(measured.estimated).tolist() == [[0, 0]]
    assert measured.centroid_sizes[0] == pytest.approx(asm.measure(DATASET).centroid_sizes[0], rel=0.03)
    assert np.isnan(measured.scores).any(1).tolist() == [False, True] + [False] * 18


def test_a_point_that_no_shape_has_is_named():
    shapes = DATASET.shapes.copy()
    shapes[:, 8] = np.nan
    with pytest.raises(asm.ActiveShapeError, match="'eye' in none"):
        asm.measure(replace(DATASET, shapes=shapes))
