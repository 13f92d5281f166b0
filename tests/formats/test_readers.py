import json

import numpy as np
import pytest
from PIL import Image

import activeshape as asm

pytestmark = pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")
NONE = [np.nan, np.nan]
CURVES = "LM=1\n1 2\nCURVES=2\nPOINTS=2\n3 4\n5 6\nPOINTS=2\n7 8\n9 10\nIMAGE=a.png\nID=wing 1\nSCALE=0.5\n"


def labelme(*shapes):
    drawn = [dict(zip(("label", "points", "group_id", "shape_type"), shape, strict=True)) for shape in shapes]
    return json.dumps({"shapes": drawn, "imagePath": "a.png"})


def test_tps_missing_points_and_scales(put):
    put("a.png"), put("b.png")
    text = "LM=3\n-1 -1\n290. 10\n-1.00000 -1.00000\nIMAGE=a.png\nSCALE=0.001\n\n"
    text += "lm = 3\r\n1,5 2,5\r\nNA NA\r\n-1 -2\r\nimage=C:\\Users\\me\\B.PNG\r\nVARIABLES=OrigNum=5\r\nSCALE=\r\n"
    dataset = asm.read_dataset(put("a.tps", text + "LM=0\nIMAGE=unmarked.png\n"))
    np.testing.assert_equal(dataset.shapes, [[NONE, [290, 20], NONE], [[1.5, 27.5], NONE, [-1, 32]]])
    np.testing.assert_equal(dataset.scales, [0.001, np.nan])


def test_tps_counts_up_from_the_bottom_of_the_upright_image(put, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("L", (40, 30)).save(tmp_path / "a.jpg", exif=exif)
    assert asm.read_dataset(put("a.tps", "LM=1\n5 10\nIMAGE=a.jpg\nID=a\n")).shapes.tolist() == [[[5, 30]]]


@pytest.mark.parametrize("with_image", [True, False])
def test_tps_curves_ids_and_scales_are_written_back(put, tmp_path, with_image):
    if with_image:
        put("a.png")
    dataset = asm.read_dataset(put("a.tps", CURVES))
    assert dataset.scheme.contours == ((1, 2), (3, 4))
    asm.write_dataset(dataset, tmp_path / "b.tps")
    assert (tmp_path / "b.tps").read_text() == CURVES


def test_aligned_tps_without_images(put, tmp_path):
    with pytest.warns(asm.ActiveShapeWarning, match="without their size"):
        dataset = asm.read_dataset(put("a.tps", text := "LM=2\n-0.25 -0.5\n0.25 0\nID=0\n"))
    asm.write_dataset(dataset, tmp_path / "b.tps")
    assert (tmp_path / "b.tps").read_text() == text
    with pytest.raises(asm.ActiveShapeError, match=r"a\.tps, line 1: expected the name of an image"):
        dataset.image(0)


def test_tps_without_its_images_goes_to_a_table_but_not_to_labels_for_images(put, tmp_path):
    dataset = asm.read_dataset(put("a.tps", CURVES))
    asm.write_dataset(dataset, tmp_path / "a.csv")
    assert asm.read_dataset(tmp_path / "a.csv").shapes[0, 0].tolist() == [1, -2]
    with pytest.raises(asm.ActiveShapeError, match=r"size of every image.*a\.png: image not found"):
        asm.write_dataset(dataset, tmp_path / "a.xml")


def test_pts_is_one_based_unless_named_otherwise(put):
    for text in "version: 1\nn_points:  2\n{\n1 1\n10.5 20\n}", "1\t1\r\n10,5 20\r\n\r\n", "1,1\n10.5,20\n":
        assert asm.read_dataset(put("a.pts", text)).shapes.tolist() == [[[0, 0], [9.5, 19]]]
        assert asm.read_dataset(put("a.pts", text), "pts0").shapes.tolist() == [[[1, 1], [10.5, 20]]]


def test_the_one_file_with_another_count_is_named(put, tmp_path):
    for number in range(21):
        put(f"{number}.pts", "1 2\n" * (11 if number == 0 else 12))
    with pytest.raises(asm.ActiveShapeError, match=r"\b0\.pts: expected 12 points like the others, found 11"):
        asm.read_dataset(tmp_path)


def test_asf_is_in_fractions_with_its_contours(put, tmp_path):
    rows = ["0 4 0.5 0.5 0 0 1", "0\t4\t0.25\t1\t1\t0\t1", "1 0 0 0 2 4 3", "1 0 0 0 3 2 4", "1 0 0 0 4 3 2"]
    path = put("a.asf", "\n".join(["# comment", "5", *rows, "# host image", "a.bmp"]))
    with pytest.raises(asm.ActiveShapeError, match=r"size of every image.*a\.bmp"):
        asm.write_dataset(asm.read_dataset(path), tmp_path / "a.csv")
    put("a.jpg")
    dataset = asm.read_dataset(path)
    assert (dataset.shapes[0, :2].tolist(), dataset.scheme.contours) == ([[20, 15], [10, 30]], ((0, 1), (2, 3, 4, 2)))


def test_dlib_parts_are_sorted_as_numbers(put):
    parts = "<part name='10' x='5' y='6'/><part name='2' x='3.5' y='4'/>"
    text = "<?xml version='1.0' encoding='ISO-8859-1'?><dataset><images><image file='sub\\a&b é.png'>"
    text += f"<box top='2' left='1' width='8' height='9'>{parts}</box><box ignore='1'>{parts}</box>"
    text += "<box top='0' left='0' width='1' height='1'><part name='2' x='7' y='8'/></box></image></images></dataset>"
    image = put("sub/a&b é.png")
    dataset = asm.read_dataset(put("a.xml", text.encode("latin-1")))
    np.testing.assert_equal(dataset.shapes, [[[3.5, 4], [5, 6]], [[7, 8], NONE]])
    assert (dataset.sources, dataset.boxes[0].tolist()) == ((image, image), [1, 2, 8, 9])


def test_coco_visibility_and_categories(put):
    content = {
        "images": [{"id": 7, "file_name": "a.png"}],
        "categories": [
            {"id": 1, "name": "cat", "keypoints": ["a", "b"], "skeleton": [[1, 2]]},
            {"id": 2, "name": "ball"},
        ],
        "annotations": [
            {"image_id": 7, "category_id": 1, "keypoints": [1, 2, 1, 3, 4, 0], "bbox": [0, 0, 5, 5]},
            {"image_id": 7, "category_id": 2, "bbox": [0, 0, 5, 5]},
        ],
    }
    dataset = asm.read_dataset(put("a.json", json.dumps(content)))
    np.testing.assert_equal(dataset.shapes, [[[1, 2], NONE]])
    assert dataset.scheme.contours == ((0, 1),)
    content["annotations"][1]["keypoints"] = [5, 6, 2]
    with pytest.raises(asm.ActiveShapeError, match="'cat' or 'ball' with --only"):
        asm.read_dataset(path := put("a.json", json.dumps(content)))
    assert asm.read_dataset(path, only="ball").shapes.tolist() == [[[5, 6]]]


def test_labelme_points_are_matched_by_label(put):
    shapes = [("p10", [[1, 2]], 1, "point"), ("p2", [[5, 6]], 2, "point"), ("p2", [[3, 4]], 1, "point")]
    path = put("a.json", labelme(*shapes, ("ruler", [[0, 0], [9, 9]], None, "line")))
    np.testing.assert_equal(asm.read_dataset(path).shapes, [[[3, 4], [1, 2]], [[5, 6], NONE]])
    own = asm.Scheme(names=("p10", "new", "p2"))
    np.testing.assert_equal(asm.read_dataset(path, scheme=own).shapes[0], [[1, 2], NONE, [3, 4]])
    with pytest.raises(asm.ActiveShapeError, match="names of the scheme's points, found 'p2'"):
        asm.read_dataset(path, scheme=asm.Scheme(names=("tip", "base")))


def test_a_repeated_label_needs_an_outline_to_tell_the_objects_apart(put):
    points = [("tip", [[1, 1]], None, "point"), ("tip", [[21, 1]], None, "point")]
    with pytest.raises(asm.ActiveShapeError, match=r"a\.json.*'tip' 2 times"):
        asm.read_dataset(put("a.json", labelme(*points)))
    outlines = [("a", [[0, 0], [9, 9]], None, "rectangle"), ("b", [[15, 0], [30, 0], [20, 9]], None, "polygon")]
    assert asm.read_dataset(put("a.json", labelme(*points, *outlines))).shapes.tolist() == [[[1, 1]], [[21, 1]]]


def test_ljson_is_y_then_x(put):
    group = {"labels": [], "landmarks": {"points": [[1, 2], [None, None]], "connectivity": [[0, 1]]}}
    for content in {"version": 2, **group}, {"version": 3, "groups": {"LJSON": group}}:
        np.testing.assert_equal(asm.read_dataset(put("a.ljson", json.dumps(content))).shapes, [[[2, 1], NONE]])


def test_the_content_outranks_the_extension(put):
    assert len(asm.read_dataset(put("wings.txt", CURVES)).scheme) == 5


def test_a_folder_with_two_sets_is_not_guessed(put, tmp_path):
    put("a.tps", CURVES), put("b.csv", "image,x0,y0\na.png,1,2\n"), put("notes.txt", "hello"), put("._a.tps", "\0")
    with pytest.raises(asm.ActiveShapeError, match=r"found a\.tps and b\.csv"):
        asm.read_dataset(tmp_path)
    assert len(asm.read_dataset(tmp_path, "tps").scheme) == 5


def test_a_damaged_file_in_a_folder_is_not_passed_over(put, tmp_path):
    put("a.json", labelme(("tip", [[1, 1]], None, "point"))), put("b.png"), put("b.json", '{"vers')
    with pytest.raises(asm.ActiveShapeError, match=r"b\.json: expected JSON"):
        asm.read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.tps", "", "an empty file"),
        ("a.tps", "LM=3\n1 2\n3 4\nID=1\n", "line 1: expected 3 points after LM=3, found 2"),
        ("a.tps", "LM=1\n1 2\nLM=1\n1 2\nLM=2\n1 2\n3 4\n", "line 5: expected 1 points like the others, found 2"),
        ("a.tps", "LM3=1\n1 2 3\n", "3-D"),
        ("a.tps", "LM=1\n1 2 3\n", "3-D"),
        ("a.tps", "LM=1\n1 2\nSCALE=big\n", "'big'"),
        ("a.pts", "version: 1\nn_points: 2\n{\n1 2\n", "expected 2 points"),
        ("a.pts", "version: 1\nn_points: 1\n{\n1 2", "cut short"),
        ("a.pts", "point\n1\n1 2\n", "elastix"),
        ("a.pts", "Version 1.0\n1\nS000 1 2 3\n", "IDAV"),
        ("a.asf", "2\n1 2 3\n4 5 6\n", "another format"),
        ("a.asf", "2\n0 4 0.5 0.5 0 0 0\n", "expected 2 points"),
        ("a.xml", "<annotations/>", "<annotations>"),
        ("a.xml", "<dataset><images>", "expected XML"),
        ("a.json", '{"images": [', "expected JSON"),
        ("a.json", '{"name": "package"}', '"images"'),
        ("a.ljson", '{"version": 2, "landmarks": {"points": [[1, 2, 3]]}}', "3-D"),
        ("a.xlsx", "PK\3\4", "save it as CSV"),
        ("a.doc", "hello", "one of the formats"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(put, name, text, cause):
    with pytest.raises(asm.ActiveShapeError, match=f"{name}.*{cause}"):
        asm.read_dataset(put(name, text))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "image,x0,y0\na.png,1,2\n".encode("utf-16"), "UTF-16"),
        ("a.xml", b"<annotation></annotation>", "Pascal VOC"),
    ],
    ids=["encoding", "format"],
)
def test_a_folder_without_landmarks_says_why_its_files_do_not_count(put, name, content, cause):
    with pytest.raises(asm.ActiveShapeError, match=f"found none. {name}: .*{cause}"):
        asm.read_dataset(put(name, content).parent)


def test_an_absent_file_or_format_is_named(tmp_path):
    with pytest.raises(asm.ActiveShapeError, match=r"no\.tps: cannot be read"):
        asm.read_dataset(tmp_path / "no.tps")
    with pytest.raises(asm.ActiveShapeError, match="in this folder, found none"):
        asm.read_dataset(tmp_path)
    with pytest.raises(asm.ActiveShapeError, match=r"among csv, .* found 'xls'"):
        asm.read_dataset(tmp_path, "xls")
