import cv2
import numpy as np
from scipy import spatial

from activeshape.geometry.polygons import convex_hull, in_polygon


def test_the_hull_has_the_outermost_points_in_order():
    points = np.random.default_rng(0).normal(size=(500, 2))
    hull, expected = convex_hull(points)[::-1], points[spatial.ConvexHull(points).vertices]
    assert any(np.array_equal(np.roll(hull, shift, 0), expected) for shift in range(len(hull)))
    assert convex_hull(np.array([(0, 0), (1, 1), (2, 2), (1, 1)])).tolist() == [[0, 0], [2, 2]]
    assert (convex_hull(np.ones((3, 2))) == 1).all()


def test_a_point_is_in_a_polygon_as_opencv_has_it_even_on_the_outline():
    rng, points = np.random.default_rng(0), np.mgrid[:9, :9].reshape(2, -1).T.astype(float)
    for count in list(range(1, 9)) * 10:
        corners = rng.integers(9, size=(count, 2)).astype(np.float32)
        expected = [cv2.pointPolygonTest(corners, point, False) >= 0 for point in points.tolist()]
        assert in_polygon(corners, points).tolist() == expected
