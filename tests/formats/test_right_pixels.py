"""What a file says of an image is checked against that image."""

import base64
import io
import json

import numpy as np
import pytest
from command import run
from formats.pictures import GREY, dicom, turned
from PIL import Image

import activeshape as asm
from activeshape.formats import FORMATS
from activeshape.formats.boxes import read_boxes

pytestmark = pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")


@pytest.fixture
def spot(tmp_path):
    """Make a.jpg, stored 200 x 100, with a bright spot at (10, 20) of the stored pixels."""

    def make(orientation=6, name="a.jpg"):
        pixels = np.zeros((100, 200), np.uint8)
        pixels[19:22, 9:12] = 255
        Image.fromarray(pixels).save(tmp_path / name, exif=turned(orientation), quality=100)
        return tmp_path / name

    return make


def is_on_the_spot(dataset):
    x, y = dataset.shapes[0, 0].round().astype(int)
    return dataset.image(0)[y - 1 : y + 2, x - 1 : x + 2].min() > 200


def dlib_xml(point=(10, 20), size="width='200' height='100'", comment=""):
    box = f"<box left='5' top='8' width='30' height='40'><part name='00' x='{point[0]}' y='{point[1]}'/></box>"
    return f"<dataset><comment>{comment}</comment><images><image file='a.jpg' {size}>{box}</image></images></dataset>"


def coco(size=(200, 100), keypoints=(10, 20, 2), bbox=None, **category):
    return json.dumps(
        {
            "images": [{"id": 0, "file_name": "a.jpg", "width": size[0], "height": size[1]}],
            "categories": [{"id": 1, "name": "fish", "keypoints": list("abc"[: len(keypoints) // 3]), **category}],
            "annotations": [{"image_id": 0, "category_id": 1, "keypoints": keypoints, "bbox": bbox}],
        }
    )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_points_on_the_stored_pixels_turn_with_the_image(put, spot, orientation):
    spot(orientation)
    files = {"a.xml": dlib_xml(), "b.xml": dlib_xml(size=""), "a.csv": " ,X,Y\n1,10,20\n"}
    for name, text in (files | ({"a.json": coco()} if orientation not in (2, 3, 4) else {})).items():
        assert is_on_the_spot(asm.read_dataset(put(name, text))), name


def test_boxes_turn_too(put, spot):
    image, path = spot(), put("a.xml", dlib_xml())
    assert asm.read_dataset(path).boxes.tolist() == [[52, 5, 40, 30]]
    assert read_boxes(path) == {image: [(52, 5, 40, 30)]}


@pytest.mark.parametrize("orientation", [3, 6])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_comes_back_to_the_same_pixels(put, spot, tmp_path, name, orientation):
    spot(orientation)
    dataset, kind = asm.read_dataset(put("a.xml", dlib_xml())), FORMATS[name]
    asm.write_dataset(dataset, path := tmp_path / ("out" + kind.suffixes[0] * (kind.file_for == "dataset")), name)
    assert is_on_the_spot(asm.read_dataset(path, name, images=None if kind.index else tmp_path))
    if name == "dlib":
        assert "x='10' y='20'" in path.read_text() and "width='200' height='100'" in path.read_text()


@pytest.mark.parametrize(("orientation", "point", "size"), [(6, (79, 10), (100, 200)), (3, (189, 79), (200, 100))])
def test_files_of_the_first_release_are_on_the_shown_pixels(put, spot, orientation, point, size):
    spot(orientation)
    files = {
        "a.xml": dlib_xml(point, "width='{}' height='{}'".format(*size), 'activeshape scheme: {"names": ["a"]}'),
        "a.json": coco(size, (*point, 2), scheme={"names": ["a"]}),
        "a.tps": f"LM=1\n{point[0]} {size[1] - point[1]}\nIMAGE=a.jpg\nID=a\n",
        "a.csv": "image,a_x,a_y\na.jpg,{},{}\n".format(*point),
    }
    for name, text in files.items():
        assert is_on_the_spot(asm.read_dataset(put(name, text))), name


def test_what_is_in_doubt_is_refused_with_the_option(put, spot, tmp_path):
    spot()
    path = put("a.tps", "LM=1\n10 80\nIMAGE=a.jpg\nID=0\n")
    assert "--marked-on stored" in run("convert", path, tmp_path / "a.csv").err
    assert run("convert", path, tmp_path / "a.csv", "--marked-on", "stored").status == 0
    assert is_on_the_spot(asm.read_dataset(tmp_path / "a.csv"))
    assert asm.read_dataset(path, marked_on="shown").shapes.tolist() == [[[10, 120]]]
    spot(3)
    with pytest.raises(asm.ActiveShapeError, match=r"a\.json: cannot tell .* a\.jpg"):
        asm.read_dataset(put("a.json", coco()))


def test_a_point_that_fits_only_one_way_settles_it_for_the_file(put, spot, tmp_path):
    spot(), spot(3, "b.jpg"), spot(6, "c.jpg")
    text = "LM=1\n10 80\nIMAGE=b.jpg\nLM=1\n150 50\nIMAGE=c.jpg\n"
    dataset = asm.read_dataset(put("a.tps", text))
    assert is_on_the_spot(dataset)
    asm.write_dataset(dataset, tmp_path / "b.tps")
    assert (tmp_path / "b.tps").read_text() == text
    assert is_on_the_spot(asm.read_dataset(put("a.tps", "LM=2\n79 190\n5 150\nIMAGE=a.jpg\n")))
    with pytest.warns(asm.ActiveShapeWarning, match="only as stored"):
        assert is_on_the_spot(asm.read_dataset(put("a.csv", "image,x0,y0,x1,y1\na.jpg,10,20,150,50\n")))


def test_another_size_is_an_error_that_gives_both(put, spot):
    spot(1)
    with pytest.raises(asm.ActiveShapeError, match=r"a\.json, annotation 0 \(a\.jpg\): .*100 x 70 .*200 x 100"):
        asm.read_dataset(put("a.json", coco((100, 70))))


def test_flip_y_counts_from_the_other_edge(put, spot, tmp_path):
    spot(1)
    table = put("a.csv", "id,X1,Y1,left,top,width,height\na.jpg,10,80,0,10,5,30\n")
    assert run("convert", table, tmp_path / "b.csv", "--flip-y").status == 0
    assert is_on_the_spot(dataset := asm.read_dataset(tmp_path / "b.csv")) and dataset.boxes.tolist() == [
        [0, 60, 5, 30]
    ]
    assert is_on_the_spot(asm.read_dataset(put("a.tps", "LM=1\n10 20\nIMAGE=a.jpg\n"), flip_y=True))


@pytest.mark.parametrize("name", FORMATS)
def test_labels_on_unequal_pixels_stay_on_their_anatomy(put, tmp_path, name):
    pixels = np.zeros((100, 200), np.uint8)
    pixels[19:22, 9:12] = 255
    dicom(pixels, "MONOCHROME2", 8, PixelSpacing=[0.2, 0.1])(tmp_path / "a.dcm")
    dataset, kind = asm.read_dataset(put("a.csv", "image,x0,y0,x1,y1\na.dcm,10,20,40,40\n")), FORMATS[name]
    assert is_on_the_spot(dataset) and np.hypot(*np.diff(dataset.shapes[0], axis=0)[0]) * dataset.scales[0] == 5
    asm.write_dataset(dataset, path := tmp_path / ("out" + kind.suffixes[0] * (kind.file_for == "dataset")), name)
    after = asm.read_dataset(path, name, images=None if kind.index else tmp_path)
    np.testing.assert_allclose(after.shapes, dataset.shapes)


def labelme(picture, image):
    Image.fromarray(picture).save(content := io.BytesIO(), "JPEG")
    shapes = [{"label": "a", "points": [[1, 2]], "shape_type": "point"}]
    return json.dumps(
        {"shapes": shapes, "imagePath": image, "imageData": base64.b64encode(content.getvalue()).decode()}
    )


def test_an_embedded_image_outranks_a_stale_name(put, tmp_path):
    other = GREY.copy()
    other[90:100, 90:100] += 40
    for name, pixels in ("100.tif", other), ("7.tif", GREY):
        Image.fromarray(pixels).save(tmp_path / name)
    (
        put("093.json", labelme(GREY, "100.tif")),
        put("7.json", labelme(GREY, "7.tif")),
        put("8.json", labelme(GREY, "gone.jpg")),
    )
    with pytest.warns(asm.ActiveShapeWarning, match=r"embedded one: 1, such as 093\.json, which names 100\.tif"):
        dataset = asm.read_dataset(tmp_path)
    assert [source.name for source in dataset.sources] == ["7.tif", "8.json#0", "093.json#0"]
    asm.write_dataset(dataset, tmp_path / "out/a.xml")
    for read in dataset, asm.read_dataset(tmp_path / "out/a.xml"):
        assert all(abs(read.image(i)[90:100, 90:100].mean() - GREY[90:100, 90:100].mean()) < 3 for i in range(3))


def test_a_box_that_is_the_points_own_extent_is_no_detection(put):
    points = (10.2, 20, 2, 0, 0, 0, 30, 50.4, 2)
    assert asm.read_dataset(put("a.json", coco(keypoints=points, bbox=[10, 20, 20, 30]))).boxes is None
    assert asm.read_dataset(put("a.json", coco(keypoints=points, bbox=[5, 20, 25, 30]))).boxes is not None


def test_imglabs_file_names_are_utf_8_whatever_it_declares(put):
    image = put("é.jpg")
    text = "<?xml version='1.0' encoding='ISO-8859-1'?>" + dlib_xml(size="").replace("a.jpg", "é.jpg")
    assert asm.read_dataset(put("a.xml", text)).source(0) == image


@pytest.mark.parametrize("place", [0, 501])
def test_the_order_of_the_records_changes_nothing(put, spot, place):
    plain = put("0.png").read_bytes()
    rows = [f"{put(f'{number}.png', plain).name},1,2,3,4" for number in range(501)]
    rows.insert(place, f"{spot().name},10,20,150,50")
    with pytest.warns(asm.ActiveShapeWarning, match="only as stored"):
        dataset = asm.read_dataset(put("a.csv", "\n".join(["image,x0,y0,x1,y1", *rows])))
    assert is_on_the_spot(dataset.subset([place]))
