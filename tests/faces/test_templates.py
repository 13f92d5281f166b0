import json

import numpy as np
import pytest

import activeshape as asm
from activeshape.geometry import transform

SCHEME = asm.Scheme(names=("a", "b", "c", "c+d"))
FIT = asm.Fit(np.array([(40.0, 30), (40, 50), (60, 70), (20, 70)]), np.ones(4), 1, True, "", SCHEME)


def test_the_points_land_on_their_pixels():
    image = np.zeros((100, 100, 3), np.uint8)
    image[39:42, 39:42], image[69:72, 59:62] = (255, 0, 0), (0, 0, 255)
    crop = asm.template_crop(image, FIT, asm.Template((90, 40), {"a+b": (10, 10), "c": (70, 30)}))
    assert crop.shape == (40, 90, 3)
    assert (crop[10, 10].tolist(), crop[30, 70].tolist()) == ([255, 0, 0], [0, 0, 255])


def test_a_template_is_read_from_a_file_and_a_name_may_hold_a_plus(tmp_path):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps({"size": 64, "points": {"c": [50, 9], "c+d": [10, 9]}}), "utf-8-sig")
    assert transform(FIT.points[2:], asm.Template.load(path).matrix(FIT)) == pytest.approx(np.array([(50, 9), (10, 9)]))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[1, 2]", "size and points"),
        ("{", "JSON"),
        ('{"size": 64}', "points"),
        ('{"size": "big", "points": {"a": [1, 2], "b": [3, 4]}}', "size"),
        ('{"size": 64, "points": {}}', "two names"),
        ('{"size": 64, "points": [[1, 2], [3, 4]]}', "two names"),
        ('{"size": 64, "points": {"a": [1, 2], "b": [1, 2]}}', "different"),
        ('{"size": 64, "points": {"a": [1, 2], "b": [3]}}', "x, y"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, named):
    (tmp_path / "mine.json").write_text(text)
    with pytest.raises(asm.ActiveShapeError, match=f"mine.json: .*{named}"):
        asm.Template.load(tmp_path / "mine.json")


def test_an_unknown_template_and_one_for_other_points_are_refused():
    image = np.zeros((9, 9), np.uint8)
    with pytest.raises(asm.ActiveShapeError, match="arcfase: expected arcface, dlib"):
        asm.template_crop(image, FIT, "arcfase")
    with pytest.raises(asm.ActiveShapeError, match=r"template: .*left_eye"):
        asm.template_crop(image, FIT, "ArcFace")


@pytest.mark.parametrize("model", ["face", "face68"])
def test_arcface_puts_the_eyes_where_its_networks_expect_them(portrait, model):
    fit = asm.locate(portrait, model)[0]
    eyes = np.array([fit[f"{side}_eye_outer"] + fit[f"{side}_eye_inner"] for side in ("left", "right")]) / 2
    assert asm.template_crop(portrait, fit).shape == (112, 112, 3)
    placed = transform(eyes, asm.Template.load("arcface").matrix(fit))
    assert placed == pytest.approx(np.array([(38.3, 51.7), (73.5, 51.5)]), abs=2.5)


def test_the_dlib_template_gives_dlibs_own_chip(portrait):
    dlib = pytest.importorskip("dlib")
    from activeshape.images import read_colour

    fit, image = asm.locate(portrait)[0], read_colour(portrait).copy()
    fit.points[:] = fit.points.round()
    five = dlib.points([dlib.point(*map(int, fit[name])) for name in asm.Template.load("dlib").points])
    theirs = dlib.get_face_chip(image, dlib.full_object_detection(dlib.rectangle(0, 0, 9, 9), five))
    assert np.corrcoef(asm.template_crop(image, fit, "dlib").ravel(), theirs.ravel())[0, 1] > 0.97
