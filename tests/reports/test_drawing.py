from dataclasses import replace

import numpy as np
import pytest
from drawn import FISH, NAMES

import activeshape as asm
from activeshape.pictures import drawing

SCHEME = asm.Scheme(names=NAMES, contours=((*range(8), 0),))
FIT = asm.Fit(FISH * 100 + 200, np.array([0.0, *[1] * 8]), 1.0, True, "", SCHEME)
BLACK = np.zeros((400, 400), np.uint8)


def colour_at(picture, point):
    return tuple(picture[round(point[1]), round(point[0])])


def test_confidence_and_failure_show_and_the_image_is_untouched():
    image = np.zeros((400, 400, 3), np.uint8)
    picture = asm.draw_fits(image, [FIT])
    assert (colour_at(picture, FIT["snout"]), colour_at(picture, FIT["eye"])) == (
        drawing.UNSURE_COLOUR,
        drawing.SURE_COLOUR,
    )
    assert colour_at(asm.draw_fits(image, [replace(FIT, ok=False)]), FIT["eye"]) == drawing.FAILED_COLOUR
    assert not image.any()


def test_a_dot_follows_its_point_by_fractions_of_a_pixel():
    def centre(shift):
        picture = asm.draw_fits(BLACK, [replace(FIT, points=FIT.points + shift)])
        return np.average(np.arange(105, 126), weights=picture[175:196, 105:126, 2].sum(0))

    assert [centre(shift) for shift in (0, 0.25, 0.5)] == pytest.approx([115, 115.25, 115.5], abs=0.15)


def test_marks_grow_with_the_object():
    assert drawing.pen_width(FISH * 1000) == pytest.approx(10 * drawing.pen_width(FISH * 100))


@pytest.mark.filterwarnings("error")
def test_points_that_are_missing_or_far_outside_do_no_harm():
    points = FIT.points.copy()
    points[1], points[4] = np.nan, (1e12, -1e12)
    picture = np.zeros((400, 400, 3), np.uint8)
    drawing.draw_shape(picture, points, SCHEME, drawing.SURE_COLOUR, pen=2)
    assert colour_at(picture, FIT["eye"]) == drawing.SURE_COLOUR


def test_a_label_stays_inside_the_picture():
    above = replace(FIT, points=FIT.points - 1000)
    assert not asm.draw_fits(BLACK, [above]).any()
    assert asm.draw_fits(BLACK, [above], labels=["7"]).any()


def test_steps_become_panels():
    fit = replace(FIT, steps=tuple(FIT.points + 30 / 2**step for step in range(20)))
    assert asm.draw_steps(BLACK, fit, panels=8, size=96).shape == (200, 400, 3)
    with pytest.raises(asm.ActiveShapeError, match="keep_steps"):
        asm.draw_steps(BLACK, FIT)


@pytest.mark.parametrize("suffix", [".png", ".JPG", ".tif", ".bmp", ".webp"])
def test_pictures_are_saved_by_extension(tmp_path, suffix):
    asm.save_picture(np.full((8, 9, 3), 90, np.uint8), tmp_path / f"é{suffix}")
    np.testing.assert_allclose(asm.read_image(tmp_path / f"é{suffix}"), np.full((8, 9), 90), atol=1)


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(asm.ActiveShapeError, match=r"a\.txt: expected \.png"):
        asm.save_picture(BLACK, tmp_path / "a.txt")
