"""YOLO pose, StereoMorph, ImageJ, CVAT, Label Studio, SLEAP, and DeepLabCut's projects."""

import json
import sys
from dataclasses import replace

import av
import numpy as np
import pytest
import yaml
from formats.samples import (
    POINTS,
    SAMPLES,
    SHAPE,
    SKELETON_LABELS,
    SKELETON_POINTS,
    STEREOMORPH,
    YOLO_INDEX,
    YOLO_ROWS,
    cvat,
    cvat_image,
    key_point,
    markups,
    sleap_file,
    task,
)

import activeshape as asm

pytestmark = pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")
NONE = [np.nan, np.nan]


@pytest.fixture
def clip(tmp_path):
    """Frame n is grey 20 n."""
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("mpeg4", 25, width=40, height=30, bit_rate=1_000_000)
        for number in range(12):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((30, 40, 3), 20 * number, np.uint8))))
        container.mux(stream.encode())
    return tmp_path / "clip.mp4"


def frames_of(dataset):
    return [round(dataset.image(index).mean() / 20) for index in range(len(dataset))]


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_is_the_same_shape_on_its_image(put, name):
    image, _ = put("a.png"), put("a.txt", YOLO_ROWS)
    dataset = asm.read_dataset(put(*SAMPLES[name]))
    np.testing.assert_allclose(dataset.shapes, [SHAPE])
    assert dataset.sources == (image,) and dataset.origins[0].format == name.split()[0]


@pytest.mark.parametrize("layout", ["{split}/{kind}", "{kind}/{split}"])
def test_a_yolo_dataset_by_its_index_its_folder_or_one_split(put, tmp_path, layout):
    images = [put(layout.format(split=split, kind="images") + "/a.png") for split in ("train", "valid")]
    for split in "train", "valid":
        put(layout.format(split=split, kind="labels") + "/a.txt", YOLO_ROWS)
    put(layout.format(split="train", kind="labels") + "/background.txt", ""), put("README.roboflow.txt", "Hello")
    for path in put("data.yaml", YOLO_INDEX), tmp_path:
        dataset = asm.read_dataset(path)
        assert list(dataset.sources) == images and dataset.scheme.mirror is None
        assert dataset.columns == {"category": ("fish", "fish"), "split": ("train", "val")}
        assert dataset.boxes[0] == pytest.approx([2, 1.5, 36, 27])
    assert asm.read_dataset(tmp_path, only="val").sources == (images[1],)


def test_yolo_points_that_are_missing(put):
    put("a.png")
    for row in "0.25 0.2 2 0.1 0.1 0", "0.25 0.2 -1 -1", "0.25 0.2 0 0":
        put("data.yaml", f"kpt_shape: [2, {len(row.split()) // 2}]")
        np.testing.assert_equal(asm.read_dataset(put("a.txt", f"0 0.5 0.5 1 1 {row}")).shapes, [[[10, 6], NONE]])


def test_what_we_write_is_laid_out_as_ultralytics_asks(put, tmp_path):
    scheme = asm.Scheme(names=("left", "right"), mirror=(1, 0))
    dataset = asm.Dataset.from_arrays(
        [put("scans/a.tif"), put("scans/b.jpg")], [SHAPE, [[4, 3], [41, 3]]], scheme=scheme
    )
    with pytest.warns(asm.ActiveShapeWarning, match=r"outside their image \(1 written as missing\)"):
        asm.write_dataset(replace(dataset, columns={"split": ["train", "valid"]}), tmp_path / "out/fish.yaml")
    index = yaml.safe_load((tmp_path / "out/fish.yaml").read_text())
    assert (index["kpt_shape"], index["flip_idx"], index["kpt_names"]) == ([2, 3], [1, 0], {0: ["left", "right"]})
    assert [path.name for split in ("train", "val") for path in (tmp_path / "out" / index[split]).iterdir()] == [
        "a.png",
        "b.jpg",
    ]
    assert (tmp_path / "out/labels/val/b.txt").read_text() == "0 0.1 0.1 0.02 0.02 0.1 0.1 2 0 0 0\n"
    assert asm.read_dataset(tmp_path / "out").boxes is None


def test_stereomorph_keeps_what_we_do_not_read(put, tmp_path):
    put("Images/a.jpg"), put("Images/b.jpg"), put("Shapes/b.txt", STEREOMORPH)
    put("Shapes/a.txt", STEREOMORPH.replace("\t\ttip\t10\t6\n", ""))
    dataset = asm.read_dataset(tmp_path / "Shapes")
    assert (dataset.scheme.names[:2], dataset.scales.tolist()) == (("tip", "base"), [0.5, 0.5])
    np.testing.assert_equal(dataset.shapes[0, 0], NONE)
    dataset.shapes[0, 0] = 10, 6
    asm.write_dataset(dataset, tmp_path / "Again", "stereomorph")
    assert [path.read_text() for path in (tmp_path / "Again").iterdir()] == [STEREOMORPH] * 2


@pytest.mark.parametrize("name", ["a.tps", "a.csv", "a.json"])
def test_stereomorph_curves_survive_conversion(put, tmp_path, name):
    put("images/a.png"), put("images/b.png"), put("Shapes/a.txt", STEREOMORPH)
    put("Shapes/b.txt", STEREOMORPH.replace("back", "belly"))
    dataset = asm.read_dataset(tmp_path / "Shapes")
    np.testing.assert_allclose(dataset.shapes[0, 2:22], np.linspace((10, 6), (11, 6), 20))
    asm.write_dataset(dataset, tmp_path / name)
    again = asm.read_dataset(tmp_path / name)
    np.testing.assert_allclose(again.shapes, dataset.shapes)
    assert name == "a.csv" or again.scheme.contours == (tuple(range(2, 22)), tuple(range(22, 42)))
    asm.write_dataset(again, tmp_path / "Again", "stereomorph")
    np.testing.assert_allclose(asm.read_dataset(tmp_path / "Again").shapes, dataset.shapes)
    assert name == "a.tps" or "<back type=matrix" in (tmp_path / "Again/a.txt").read_text()


def test_a_stereomorph_curve_is_written_back_moved_and_rescaled(put, tmp_path):
    put("a.png")
    dataset = asm.read_dataset(put("a.txt", STEREOMORPH))
    asm.write_dataset(replace(dataset, scales=[2]), path := tmp_path / "b.txt", "stereomorph")
    assert "\t\t\t10\t6\n\t\t\t11\t6\n" in path.read_text() and "\t\t\t20\t-12\n\t\t\t22\t-12\n" in path.read_text()
    dataset.shapes[0, 5] += 3
    asm.write_dataset(dataset, path, "stereomorph")
    np.testing.assert_allclose(asm.read_dataset(path).shapes, dataset.shapes)


@pytest.mark.parametrize("names", [["fish", "frog", "newt", "toad"], None])
def test_yolo_classes_keep_their_numbers(put, tmp_path, names):
    put("in/images/train/a.png"), put("in/labels/train/a.txt", f"2{YOLO_ROWS[1:]}{YOLO_ROWS}")
    if names:
        put("in/data.yaml", f"kpt_shape: [2, 3]\nnames: {names}")
    asm.write_dataset(asm.read_dataset(tmp_path / "in"), index := tmp_path / "out/data.yaml")
    assert [line[0] for line in (tmp_path / "out/labels/train/a.txt").read_text().splitlines()] == ["2", "0"]
    assert list(yaml.safe_load(index.read_text())["names"].values()) == (names or ["0", "1", "2"])


def test_yolo_predictions_are_no_labels(put):
    put("a.png"), put("data.yaml", YOLO_INDEX)
    dataset = asm.read_dataset(put("a.txt", "0 0.5 0.5 0.9 0.9 0.25 0.2 0.98 0 0 0.01\n"))
    np.testing.assert_equal((dataset.shapes.tolist(), dataset.confidence.tolist()), ([[[10, 6], NONE]], [[0.98, 0.01]]))


@pytest.mark.parametrize(
    ("points", "cause"),
    [("0.25 0.2 0.98 0.75 0.5 0.6", "data.yaml"), ("0.9 0.9 0.1 0.9", "data.yaml"), ("10 6 2 30 15 2", "fractions")],
)
def test_yolo_rows_that_could_be_misread_are_refused(put, points, cause):
    with pytest.raises(asm.ActiveShapeError, match=cause):
        asm.read_dataset(put("a.txt", f"0 0.5 0.5 0.9 0.9 {points}\n"))


@pytest.mark.parametrize(("labels", "images"), [("aabb", ["a.png", "b.png"]), ("pqrs", ["c.png"])])
def test_imagej_titles_need_no_extension(put, labels, images):
    put("a.png"), put("b.png"), put("c.png")
    dataset = asm.read_dataset(put("c.csv", " ,Label,X,Y\n" + "".join(f"1,{label},3,4\n" for label in labels)))
    assert [source.name for source in dataset.sources] == images


@pytest.mark.parametrize("page", ["Slice", "Frame"])
def test_an_imagej_table_of_several_images_or_slices(put, tmp_path, page):
    import tifffile

    tifffile.imwrite(tmp_path / "s.tif", np.arange(5, dtype=np.uint8)[:, None, None] * np.full((30, 40), 20, np.uint8))
    put("a.png")
    dataset = asm.read_dataset(put("Results.csv", f" ,Label,X,Y,{page}\n1,a.png,1,2,1\n2,s.tif:b,3,4,3\n"))
    assert (dataset.shapes.tolist(), frames_of(dataset)) == ([[[1, 2]], [[3, 4]]], [0, 2])
    with pytest.raises(asm.ActiveShapeError, match=r"line 2: .* hyperstack"):
        asm.read_dataset(put("s.csv", " ,X,Y,Slice,Frame\n1,1,2,1,2\n"))


def test_cvat_skeletons_have_their_names_edges_boxes_and_attributes(put):
    points = SKELETON_POINTS.replace('outside="0"', 'outside="1"')
    shapes = f'<skeleton label="fish" group_id="1">{points}<attribute name="sex">f</attribute></skeleton>'
    shapes += (
        '<box label="fish" group_id="1" xtl="1" ytl="2" xbr="39" ybr="22"/><polyline label="ruler" points="1,1;2,2"/>'
    )
    with pytest.warns(asm.ActiveShapeWarning, match="'polyline': 1"):
        dataset = asm.read_dataset(put("a.xml", cvat(cvat_image(shapes), SKELETON_LABELS)))
    assert dataset.scheme == asm.Scheme(names=("tip", "base"), contours=((0, 1),))
    np.testing.assert_equal(dataset.shapes, [[[10, 6], NONE]])
    assert (dataset.boxes.tolist(), dataset.columns["sex"]) == ([[1, 2, 38, 20]], ("f",))


def test_cvat_tracks_are_on_the_frames_of_their_video(put, clip):
    frames = "".join(f'<points frame="{n}" outside="{int(n == 9)}" points="1,2;3,4"/>' for n in (7, 2, 9))
    dataset = asm.read_dataset(
        put("a.xml", cvat(f'<track id="0" label="fish">{frames}</track>', "<source>clip.mp4</source>"))
    )
    assert frames_of(dataset) == [2, 7]


def test_label_studio_objects_go_by_their_rectangles_and_the_truth_is_taken(put):
    put("a.png")
    boxes = [{"id": n, "type": "rectanglelabels", "value": {"x": 0, "y": 0, "width": 50, "height": 100}} for n in "ab"]
    truth = {
        "result": [*boxes, key_point("p", 1, 2, parentID="a"), key_point("p", 3, 4, parentID="b")],
        "ground_truth": True,
    }
    content = task() | {"annotations": [truth, {"result": list(POINTS)}], "data": {"img": "a.png", "sex": "f"}}
    with pytest.warns(asm.ActiveShapeWarning, match="other annotations of the same image: 1"):
        dataset = asm.read_dataset(put("a.json", json.dumps([content])))
    np.testing.assert_allclose(dataset.shapes, [[[1, 2]], [[3, 4]]])
    assert (dataset.boxes.tolist(), dataset.columns) == ([[0, 0, 20, 30]] * 2, {"sex": ("f", "f")})


@pytest.mark.parametrize("embed", [False, True])
def test_sleap_labels_on_a_video_or_in_a_package(tmp_path, clip, embed):
    path = sleap_file(tmp_path / "a.pkg.slp", "clip.mp4", (9, 3), embed)
    if embed:
        clip.unlink()
    with pytest.warns(asm.ActiveShapeWarning, match="predictions that nobody has confirmed: 1"):
        dataset = asm.read_dataset(path)
    assert (dataset.shapes[:, 0, 0].tolist(), frames_of(dataset)) == ([19, 13], [9, 3])
    assert dataset.scheme == asm.Scheme(names=("tip", "base"), contours=((0, 1),))
    for name in "a.csv", "a.tsv", "a.json", "a.tps":
        asm.write_dataset(dataset, tmp_path / "out" / name)
        assert frames_of(asm.read_dataset(tmp_path / "out" / name)) == [9, 3]
    assert all(
        image["file_name"].endswith(".png") for image in json.loads((tmp_path / "out/a.json").read_text())["images"]
    )


def test_sleap_names_its_package(tmp_path, put, monkeypatch):
    put("a.png")
    path = sleap_file(tmp_path / "a.slp", "a.png")
    monkeypatch.setitem(sys.modules, "sleap_io", None)
    with pytest.raises(asm.ActiveShapeError, match="pip install sleap-io"):
        asm.read_dataset(path)


def test_deeplabcut_tracks_are_predictions_on_their_video(put, clip):
    dataset = asm.read_dataset(
        put("clipDLC_resnet.csv", "scorer,s,s,s\nbodyparts,a,a,a\ncoords,x,y,likelihood\n4,1,2,0.5\n")
    )
    assert (frames_of(dataset), dataset.confidence.tolist()) == ([4], [[0.5]])


@pytest.mark.parametrize("image", ["labeled-data/v/img0.png", "elsewhere/img0.png"])
def test_deeplabcut_rows_are_named_from_the_projects_root(put, tmp_path, image):
    dataset = asm.Dataset.from_arrays([put(image)], [[[1.5, 2]]])
    asm.write_dataset(dataset, path := tmp_path / "labeled-data/v/CollectedData_me.csv", "deeplabcut")
    assert path.read_text() == "scorer,,,me,me\nbodyparts,,,0,0\ncoords,,,x,y\nlabeled-data,v,img0.png,1.5,2\n"
    assert asm.read_dataset(path).source(0) == path.with_name("img0.png")


def test_a_copy_replaces_no_other_image(put, tmp_path):
    other = put("labeled-data/v/a.png", "another")
    with pytest.raises(asm.ActiveShapeError, match="another image of that name"):
        asm.write_dataset(asm.Dataset.from_arrays([put("a.png")], [SHAPE]), other.with_name("a.csv"), "deeplabcut")
    assert other.read_text() == "another"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "0 0.5 0.5 0.2 0.2\n", "a box without points"),
        ("a.txt", "0 20 15 10 10 1 2 2\n", "fractions of the image"),
        ("data.yaml", "names: [fish]\n", "kpt_shape"),
        ("a.txt", STEREOMORPH[:300], "cut short"),
        ("a.txt", STEREOMORPH.replace("\t10\t6", "\t10\t6\t1"), "3-D"),
        ("a.csv", " ,X,Y\n1,2\n", "line 2: expected 3 cells"),
        ("a.slp", "not HDF5", "expected SLEAP labels"),
        ("a.xml", "<annotation><object/></annotation>", "Pascal VOC"),
        ("a.json", '{"a.png12": {"filename": "a.png", "regions": []}}', "VGG Image Annotator"),
        ("a.json", '{"version": 1.3, "people": []}', "OpenPose"),
        ("a.json", '{"categories": {}, "items": [{"annotations": []}]}', "Datumaro"),
        ("a.fcsv", "# Markups fiducial file version = 4.11\n", "Slicer"),
        ("a.nts", '"wings\n1 2L 4 0 DIM=2\na b\n', "NTSYS"),
        ("a.txt", "[individuals]\n2\n", "Morphologika"),
        ("a.h5", b"\x89HDF\r\n", "DeepLabCut"),
        ("a.mrk.json", markups(SHAPE, z=3), "3-D"),
        ("a.png", None, "an image: `activeshape mark`"),
        ("a.mp4", b"\0\0\0 ftypisom", "a video: `activeshape mark`"),
        ("a.bin", b"\1\0\xfe\2", "not text: export"),
        ("a.csv", b"\1\0\xfe\2", "not text: export"),
        ("a.txt", bytes(range(128, 250)), "not text: export"),
        ("a.ndjson", '{"type": "dataset"}\n{"type": "image"}', "Ultralytics' NDJSON"),
        ("a.csv", 'annotation_id,kp\n1,"[{""original_width"":96}]"', "Label Studio's CSV"),
        ("a.csv", "<!DOCTYPE html><html>", "a web page"),
        ("a.json", '[{"data": {"image": "a.png"}, "predictions": [{"result": []}]}]', "predictions that nobody"),
        ("a.csv", "me,me,me,me\na,a,b,b\nx,y,x,y\n1,2,3,4\n", "twice"),  # DeepLabCut's, without its first column
        ("a.log", "Dear\7 all,\nhello", "starts 'Dear all,': name its format"),
        ("a.roi", "Iout\0", "ImageJ .roi"),
    ],
)
def test_what_cannot_be_read_is_named(put, name, text, cause):
    with pytest.raises(asm.ActiveShapeError, match=f"{name}.*{cause}"):
        asm.read_dataset(put(name, text))


def test_a_folder_with_yolo_files_among_others(put, tmp_path):
    put("a.png"), put("a.txt", YOLO_ROWS), put("all.csv", "image,x0,y0\na.png,1,2\n")
    with pytest.raises(asm.ActiveShapeError, match="expected one set of landmarks"):
        asm.read_dataset(tmp_path)
    assert asm.read_dataset(tmp_path, "yolo").shapes.tolist() == [SHAPE]
    put("a.pts", "4 5\n")
    assert asm.read_dataset(tmp_path).shapes.tolist() == [[[3, 4]]]
