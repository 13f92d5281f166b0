import numpy as np
import pytest

import activeshape as asm
from activeshape.analysis.measuring.overlays import MEASURE_COLOUR, draw_details

POINTS = np.array([(100, 100), (300, 100), (100, 300), (300, 380)], float)
SCHEME = asm.Scheme(
    names=tuple("abcd"),
    measurements={
        "top": {"angle_to_horizontal": ["a", "b"]},
        "bottom": {"angle_to_horizontal": ["c", "d"]},
        "steepest": {"largest": ["top", "bottom"]},
    },
)


def drawn(*details, ok=True):
    picture = np.full((500, 500, 3), 90, np.uint8)
    draw_details(picture, asm.Fit(POINTS, np.ones(4), 1.0, ok, "", SCHEME), details)
    return picture


@pytest.mark.parametrize(("detail", "lines"), [("top", [True, False]), ("measurements", [False, True])])
def test_an_angle_is_drawn_and_of_several_only_the_winner(detail, lines):
    assert (drawn(detail)[[100, 340], 200] == MEASURE_COLOUR).all(1).tolist() == lines
    assert (drawn(detail, ok=False) == 90).all()


def test_each_number_is_beside_its_point():
    rows, columns = np.nonzero((drawn("numbers") != 90).any(2))
    distances = np.linalg.norm(np.c_[columns, rows][:, None] - POINTS, axis=2)
    assert set(distances.argmin(1)) == {0, 1, 2, 3} and 2 < distances.min() <= distances.min(1).max() < 25


def test_an_unknown_detail_is_refused_with_the_choices():
    with pytest.raises(asm.ActiveShapeError, match=r"numbers, measurements, top.*'cobb'"):
        drawn("cobb")
