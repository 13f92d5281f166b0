from dataclasses import replace

import numpy as np
import pytest
from drawn import drawn_dataset
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import procrustes

import activeshape as asm
from activeshape.analysis.measuring import splines
from activeshape.geometry.sides import reflected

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


def test_shapes_that_lack_the_same_points_are_completed_together_as_they_are_alone():
    model, shapes = asm.ShapeModel.learn(DATASET.shapes), DATASET.shapes.copy()
    shapes[::2, 1] = shapes[::3, 5] = np.nan
    np.testing.assert_allclose(model.complete_all(shapes), [model.complete(shape) for shape in shapes])


def test_a_point_that_no_shape_has_is_named():
    shapes = DATASET.shapes.copy()
    shapes[:, 8] = np.nan
    with pytest.raises(asm.ActiveShapeError, match="'eye' in none"):
        asm.measure(replace(DATASET, shapes=shapes))


@given(st.lists(st.booleans(), min_size=20, max_size=20).filter(lambda flips: 0 < sum(flips) < 10), st.booleans())
def test_mirror_images_are_named_and_measured_as_the_rest(flips, gappy):
    shapes = DATASET.shapes.copy()
    shapes[::3, 2] += np.nan if gappy else 0
    turned = np.where(np.reshape(flips, (-1, 1, 1)), shapes[..., ::-1], shapes)
    with pytest.warns(asm.ActiveShapeWarning, match=rf"reflected {sum(flips)} of 20 \(image {flips.index(True)}"):
        measured = asm.measure(replace(DATASET, shapes=turned))
    assert measured.reflected.tolist() == flips
    np.testing.assert_allclose(measured.distances, asm.measure(replace(DATASET, shapes=shapes)).distances, atol=1e-3)
    assert asm.measure(replace(DATASET, shapes=turned), reflect=False).variance_shares[0] > 0.9


def test_a_model_decides_which_side_is_reflected():
    model = asm.ShapeModel.learn(DATASET.shapes)
    with pytest.warns(asm.ActiveShapeWarning, match="20 of 20"):
        measured = asm.measure(replace(DATASET, shapes=DATASET.shapes * (1, -1)), model)
    np.testing.assert_allclose(measured.scores, asm.measure(DATASET).scores, atol=1e-9)


@pytest.mark.parametrize("count", [2, 3, 4, 6, 10, 30])
def test_shapes_that_bend_either_way_are_not_mirror_images(count):
    rng, along = np.random.default_rng(count), np.linspace(-1, 1, 8)
    worms = np.stack(np.broadcast_arrays(along, rng.normal(0, 0.3, (100, count, 1)) * along**2), -1)
    assert sum(reflected(shapes).any() for shapes in worms + rng.normal(0, 0.01, worms.shape)) <= 1


@pytest.mark.filterwarnings("ignore:reflected")
@pytest.mark.parametrize(("count", "points"), [(2, range(9)), (3, range(9)), (20, [0, 2, 6])])
def test_a_mirror_image_is_noticed_among_few_broad_shapes_or_many_triangles(count, points):
    shapes = DATASET.shapes[:count, points]
    shapes[1] *= -1, 1
    measured = asm.measure(asm.Dataset.from_arrays(["a.png"] * count, shapes))
    assert np.flatnonzero(measured.reflected).tolist() == [1]


@pytest.mark.filterwarnings("ignore:reflected")
def test_sides_that_locate_has_seen_need_no_further_proof():
    shapes = DATASET.shapes[:3, [0, 2, 6]] * [[[1, 1]], [[-1, 1]], [[1, 1]]]
    dataset = asm.Dataset.from_arrays(["a.png"] * 3, shapes)
    located = replace(dataset, columns={"side": ["original", "mirrored", "original"]})
    assert [asm.measure(given).reflected.tolist() for given in (dataset, located)] == [[0, 0, 0], [0, 1, 0]]


def arches(count=12):
    """One arch over a base point, with its ten inner points placed unevenly along it."""
    angles = np.linspace(0, np.pi, 12) + np.pad(np.random.default_rng(0).normal(0, 0.04, (count, 10)), ((0, 0), (1, 1)))
    shapes = np.concatenate([np.stack([np.cos(angles), np.sin(angles)], -1), np.tile((0, -0.6), (count, 1, 1))], 1)
    scheme = asm.Scheme(names=asm.Scheme.numbered(13).names, contours=[range(12)])
    return asm.Dataset.from_arrays(["arch.png"] * count, 100 * shapes, scheme=scheme)


def test_sliding_removes_the_variation_that_is_only_spacing():
    dataset = arches()
    fixed, slid = asm.measure(dataset), asm.measure(dataset, slide=True)
    assert slid.distances.mean() < 0.05 * fixed.distances.mean()  # what is left is of second order, off the arc
    np.testing.assert_array_equal(slid.centroid_sizes, fixed.centroid_sizes)
    declared = replace(dataset, scheme=replace(dataset.scheme, semilandmarks=range(1, 11)))
    np.testing.assert_array_equal(asm.measure(declared).coordinates, slid.coordinates)
    np.testing.assert_array_equal(asm.measure(declared, slide=False).coordinates, fixed.coordinates)


def test_a_corner_slides_only_if_the_scheme_says_so():
    dataset = arches()
    closed = replace(dataset.scheme, contours=[(12, *range(13))])
    assert asm.measure(dataset.with_scheme(closed), slide=True).scheme.semilandmarks == tuple(range(1, 11))
    listed = replace(closed, semilandmarks=[0])
    assert asm.measure(dataset.with_scheme(listed), slide=True).scheme.semilandmarks == (0,)


def test_the_spline_meets_its_points_and_keeps_an_affine_map():
    mean, shape = DATASET.shapes[:2] / 40
    np.testing.assert_allclose(splines.warp(mean, shape, mean), shape, atol=1e-9)
    shear = np.array([[1, 0.3], [0.1, 2]])
    np.testing.assert_allclose(splines.warp(mean, mean @ shear + 1, shape), shape @ shear + 1, atol=1e-9)


def test_a_slide_ends_where_the_integral_of_the_splines_curvature_is_least(monkeypatch):
    monkeypatch.setattr(splines, "ROUNDS", 1)
    mean, shape = DATASET.shapes[:2] / 40
    axis = np.linspace(-8, 8, 321)
    grid = np.stack(np.meshgrid(axis, axis), -1) + mean.mean(0)

    def curvatures(target):
        slopes = np.gradient(splines.warp(mean, target, grid), axis=(0, 1))
        return np.ravel([np.gradient(slope, axis=(0, 1)) for slope in slopes])

    moves = np.array([np.eye(9)[point, :, None] * (shape[point + 1] - shape[point - 1]) for point in (1, 2, 3)])
    steps = np.linalg.lstsq(np.transpose([curvatures(move) for move in moves]), -curvatures(shape))[0]
    slid = splines.slid(shape[None], {point: (point - 1, point + 1) for point in (1, 2, 3)}, mean)
    assert abs(slid[0] - shape).max() > 0.04
    np.testing.assert_allclose(slid[0], shape + np.tensordot(steps, moves, 1), atol=0.002)


def test_a_curve_may_end_on_a_landmark():
    dataset = arches()
    scheme = asm.Scheme(names=asm.Scheme.numbered(14).names, contours=[range(12)])
    doubled = asm.Dataset.from_arrays(dataset.sources, dataset.shapes[:, [*range(13), 0]], scheme=scheme)
    assert asm.measure(doubled, slide=True).distances.max() < 0.005


def test_a_semilandmark_needs_a_contour():
    with pytest.raises(asm.ActiveShapeError, match="'eye'"):
        replace(DATASET.scheme, semilandmarks=["eye"])


def test_points_can_be_left_out_of_the_shape():
    measured = asm.measure(DATASET, without=["eye", "fin"])
    part = asm.Dataset.from_arrays(DATASET.sources, np.delete(DATASET.shapes, [2, 8], 1))
    np.testing.assert_array_equal(measured.coordinates, asm.measure(part).coordinates)
    assert measured.scheme.contours == ((0, 1), (2, 3, 4, 5, 6, 0))
