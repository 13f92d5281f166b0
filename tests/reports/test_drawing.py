from dataclasses import replace

import numpy as np
import pytest
from drawn import FISH, NAMES

import activeshape as asm
from activeshape.pictures import drawing
from activeshape.pictures.strokes import draw_strokes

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


@pytest.mark.parametrize("radius", [0.65, 4.2])
def test_strokes_are_their_plain_twin(radius):
    slanting = np.random.default_rng(0).uniform(-20, 70, (30, 2, 2))
    for ends in *slanting, [(3, 9), (40, 9)], [(9.5, 30), (9.5, 2)], [(20.3, 7.6)] * 2, [(-1e6, -1e6), (1e6, 1e6)]:
        picture = np.full((40, 50, 3), 100, np.uint8)
        draw_strokes(picture, np.array([ends], float), radius, (255, 100, 0))
        start, end = np.array(ends) @ (1, 1j)
        z = np.arange(50) + 1j * np.arange(40)[:, None] - start
        distance = abs(z - (z / (end - start or 1)).real.clip(0, 1) * (end - start))
        assert abs(picture - (100 + (radius + 0.5 - distance).clip(0, 1)[..., None] * (155, 0, -100))).max() <= 0.501


@pytest.mark.parametrize("label", ["Åsa é", "魚 🐟", "two\nlines\0", "\udce9", "long " * 200])
@pytest.mark.parametrize("side", [9, 400])
def test_any_label_can_be_written_on_any_picture(label, side):
    grey, away = np.full((side, side), 90, np.uint8), replace(FIT, points=FIT.points - 1000)
    assert (asm.draw_fits(grey, [away], labels=[label]) != 90).any()
