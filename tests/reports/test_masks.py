import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

import activeshape as asm
from activeshape.pictures.masks import overlap

SQUARE = np.array([(1.5, 1.5), (5.5, 1.5), (5.5, 4.5), (1.5, 4.5)])
SCHEME = asm.Scheme(names=tuple("abcd"), contours=((0, 1), (0, 1, 2, 3, 0)))


def test_a_mask_has_the_area_of_its_contour():
    (mask,) = asm.contour_masks(SQUARE, SCHEME, (8, 6))
    assert mask.shape == (6, 8)
    assert mask[2:5, 2:6].all()
    assert mask.sum() == 12
    assert overlap(mask, asm.contour_masks(SQUARE + np.array([2, 0]), SCHEME, (8, 6))[0]) == pytest.approx(6 / 18)


@given(st.integers(0, 10_000))
def test_any_polygon_agrees_with_matplotlib(seed):
    points = np.random.default_rng(seed).uniform(-10, 40, (4, 2))
    centres = np.mgrid[:20, :30][::-1].reshape(2, -1).T
    inside = Path(points[[0, 1, 2, 3, 0]]).contains_points(centres).reshape(20, 30)
    np.testing.assert_array_equal(asm.contour_masks(points, SCHEME, (30, 20))[0], inside)


def test_an_unknown_region_is_refused():
    with pytest.raises(asm.ActiveShapeError, match="closed contour"):
        asm.contour_masks(SQUARE, asm.Scheme.numbered(4), (8, 6))
    with pytest.raises(asm.ActiveShapeError, match="'c' missing"):
        asm.contour_masks(SQUARE * [[1], [1], [np.nan], [1]], SCHEME, (8, 6))
