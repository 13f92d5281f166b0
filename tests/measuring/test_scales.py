from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import activeshape as asm
from activeshape.analysis.measuring.scales import in_another_unit, read_scales, unit_name
from activeshape.analysis.measuring.specimens import read_specimens

SHAPES = np.array([[(0, 0), (3, 4), (9, 1)], [(0, 0), (6, 8), (9, 1)], [(0, 0), (0, 20), (9, 1)]], float)
SCHEME = asm.Scheme(names=("a", "b", "c"))
DATASET = asm.Dataset.from_arrays(["one/left.jpg", "two/left.jpg", "two/Wing 3.JPG"], SHAPES, scheme=SCHEME)


def scaled(given, dataset=DATASET):
    return read_scales(given, SCHEME).apply(dataset).scales


@pytest.fixture
def table(tmp_path):
    def table(text):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return tmp_path / "table.csv"

    return table


@pytest.mark.parametrize("given", [0.25, "0.25", "0,25", " 2.5e-1 "])
def test_a_number_serves_every_object(given):
    assert scaled(given).tolist() == [0.25] * 3


def test_an_objects_own_scale_outranks_a_number_and_is_named():
    with pytest.warns(asm.ActiveShapeWarning, match=r"not used for 1 of 3 \(two.left"):
        assert scaled("2", replace(DATASET, scales=[2, 5, np.nan])).tolist() == [2, 5, 2]


@pytest.mark.parametrize("given", ["a,b=10", "0, 1 = 10,0"])
def test_a_ruler_gives_each_object_its_scale(given):
    assert scaled(given, replace(DATASET, scales=[7] * 3)).tolist() == [2, 1, 0.5]


def test_an_object_without_its_ruler_has_no_scale_and_is_named():
    shapes = SHAPES.copy()
    shapes[0, 1], shapes[1, 1] = np.nan, 0
    with pytest.warns(asm.ActiveShapeWarning, match=r"no scale for 2 of 3 \(one.left"):
        np.testing.assert_array_equal(scaled("a,b=10", replace(DATASET, shapes=shapes)), [np.nan, np.nan, 0.5])


@pytest.mark.parametrize(
    "text",
    [
        "image,scale\none/left.jpg,0.5\ntwo/left.jpg,0.25\nWing 3.JPG,2\n",
        "\ufeffMy scales\n\nsex;File name;Scale (mm/px)\nF;one\\left.jpg;0,5\n;;\nM;./two/left.jpg;0,25\nM;wing 3;2\n",
        "one/left.jpg\t.5\ntwo/left.jpg\t.25\nwing 3.jpg\t2\n",
        "specimen,mm_per_pixel\nWing 3,2\ntwo/left,0.25\none/left,0.5\nother,9\nWing 3,2\n",
    ],
)
def test_a_table_as_people_save_it(table, text):
    assert scaled(table(text)).tolist() == [0.5, 0.25, 2]


def test_an_image_that_the_table_lacks_is_named_and_gets_no_other_images_scale(table):
    with pytest.warns(asm.ActiveShapeWarning, match=r"no scale for 2 of 3 \(two.left"):
        scales = scaled(table("image,scale\none/left.jpg,0.5\nWing 3.jpg,\n"))
    np.testing.assert_array_equal(scales, [0.5, np.nan, np.nan])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,pixels per mm\nleft.jpg,300\n", "real units a pixel, found 'pixels per mm'"),
        ("image,scale (px/mm)\nleft.jpg,300\n", "real units a pixel"),
        ("image,scale\nleft.jpg,1\nleft.jpg,2\n", "line 3: .*line 2 too"),
        ("image,scale\nwing 3,0\n", "line 2: expected a positive"),
        ("image,scale\nleft.jpg,0,5\n", "line 2: expected 2 cells"),
        ("image,scale\nright.jpg,1\n", "found none"),
        ("", "a column named image"),
    ],
)
def test_a_bad_table_is_refused(table, text, cause):
    with pytest.raises(asm.ActiveShapeError, match=cause):
        scaled(table(text))


@pytest.mark.parametrize("given", ["0", "-1", "nan", "inf", "", "mm", "a,a=1", "a,z=1", "a,b=0", "absent.csv"])
def test_a_bad_scale_is_refused(given):
    with pytest.raises(asm.ActiveShapeError):
        scaled(given)


def test_centimetres_among_millimetres_are_named_and_not_averaged_over(tmp_path):
    dataset = replace(DATASET, scales=[0.1, 0.011, 0.09])
    with pytest.warns(asm.ActiveShapeWarning, match=r"1 of 3 \(two/left.jpg\) seem to be in another unit"):
        figures = asm.compare(replace(DATASET, shapes=SHAPES + np.array([1, 0])), dataset).summary()
    assert figures["error_units"]["mean"] == pytest.approx(0.095)
    asm.write_shape_report(dataset, asm.measure(dataset), tmp_path / "page.html")
    assert "scales in two units?" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_another_magnification_is_not_another_unit():
    closer = replace(DATASET, shapes=SHAPES * np.reshape([1, 10, 1], (3, 1, 1)), scales=[0.1, 0.01, 0.1])
    assert not in_another_unit(closer).any()


def test_joining_adds_columns_and_replaces_none(table):
    specimens = read_specimens(table("image,sex,site\none/left.jpg,F,hill\ntwo/left,F,hill\n"))
    with pytest.warns(asm.ActiveShapeWarning, match=r"no row for 1 of 3 \(two.Wing 3"):
        joined = specimens.joined(replace(DATASET, columns={"site": "xyz"}))
    assert joined.columns == {"site": tuple("xyz"), "sex": ("F", "F", ""), "site_joined": ("hill", "hill", "")}


def test_a_name_is_found_however_its_accents_are_encoded(table):
    dataset = replace(DATASET, sources=[Path("e\u0301.jpg")] * 3)
    assert scaled(table("image,scale\n\u00c9.jpg,2\n"), dataset).tolist() == [2] * 3


@pytest.mark.parametrize("use", [scaled, lambda path, dataset: read_specimens(path).joined(dataset)])
@pytest.mark.parametrize(
    ("images", "rows", "both"),
    [
        ("day1/IMG_1.jpg day2/IMG_1.jpg c.jpg", "IMG_1.jpg,1", r"day1.IMG_1.jpg and .*day2.IMG_1.jpg"),
        ("s1.jpg s1.png c.jpg", "s1,1", r"s1.jpg and .*s1.png"),
        ("s1.jpg b.jpg c.jpg", "s1,1 S1.JPG,2", "'S1.JPG' on line 3 and 's1' on line 2"),
        ("day1/a.jpg b.jpg c.jpg", "a.jpg,1 day1/a.jpg,2", "'day1/a.jpg' on line 3 and 'a.jpg' on line 2"),
        ("1.jpg b.jpg c.jpg", "1,1", r"1.jpg and c.jpg, which has that id"),
    ],
)
def test_a_key_that_could_mean_two_images_or_two_rows_is_refused(table, use, images, rows, both):
    dataset = replace(DATASET, sources=list(map(Path, images.split())), ids=["x", "y", "1"])
    with pytest.raises(asm.ActiveShapeError, match=both):
        use(table("\n".join(["image,scale", *rows.split()])), dataset)


def test_paths_from_one_folder_and_objects_of_one_image_are_not_ambiguous(table):
    dataset = replace(DATASET, sources=[Path("a.jpg"), Path("day2/a.jpg"), Path("day2/a.jpg")])
    assert scaled(table("image,scale\na.jpg,1\nday2/a.jpg,2\n"), dataset).tolist() == [1, 2, 2]


@pytest.mark.parametrize(
    ("given", "unit"), [("0.25mm", "mm"), ("0,25 µm/px", "µm"), ("a,b=10 cm", "cm"), ("2", "units")]
)
def test_a_scale_keeps_its_unit_until_another_replaces_it(given, unit):
    dataset = read_scales(given, SCHEME).apply(DATASET)
    assert unit_name(dataset) == unit
    assert unit_name(read_scales("a,c=7", SCHEME).apply(dataset)) == "units"
