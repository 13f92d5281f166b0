"""The other programs write the files, and the first point of every object must land on its picture's bright spot.

They hold back or replace our own dependencies, so they are not in the extra `test`. The workflow's job "writers"
installs them, and a test is skipped without its program.
"""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from formats.pictures import turned
from formats.spots import CALIBRATED, HEIGHT, WIDTH, assert_on_the_spots, image, picture, regions, shape

import activeshape as asm

pytestmark = pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")
SPLITS = "train", "val"


def datumaro_dataset(folder, orientation=1):
    """Each subset has an image of the same name."""
    dm = pytest.importorskip("datumaro")
    paths = [str(image(folder / subset / "a.jpg", n, exif=turned(orientation))) for n, subset in enumerate(SPLITS)]
    items = [
        dm.DatasetItem(
            "a",
            subset=subset,
            media=dm.Image.from_file(paths[n], (HEIGHT, WIDTH)),
            annotations=[dm.Points(shape(n).ravel(), label=0, group=1), dm.Bbox(1, 1, 90, 60, label=0, group=1)],
        )
        for n, subset in enumerate(SPLITS)
    ]
    points = dm.PointsCategories.from_iterable([(0, ["tip", "base"], {(1, 2)})])
    labels = dm.LabelCategories.from_iterable(["fish"])
    categories = {dm.AnnotationType.label: labels, dm.AnnotationType.points: points}
    return dm.Dataset.from_iterable(items, categories=categories)


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(
    ("format", "file"), [("cvat", "{}.xml"), ("coco_person_keypoints", "annotations/person_keypoints_{}.json")]
)
def test_datumaro_which_exports_for_cvat(tmp_path, format, file, orientation):
    dataset = datumaro_dataset(tmp_path / "photos", orientation)
    for subset in SPLITS:
        dataset.get_subset(subset).as_dataset().export(str(tmp_path / subset), format, save_media=True)
        assert_on_the_spots(asm.read_dataset(tmp_path / subset / file.format(subset)), 1)


@pytest.fixture
def ultralytics(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path_factory.getbasetemp()))
    return pytest.importorskip("ultralytics")


def test_ultralytics_labels(ultralytics, put, tmp_path):
    from ultralytics.data.converter import convert_coco

    datumaro_dataset(tmp_path / "photos").export(str(tmp_path / "coco"), "coco_person_keypoints")
    for subset in SPLITS:
        (tmp_path / f"coco/annotations/person_keypoints_{subset}.json").rename(tmp_path / f"coco/{subset}.json")
    convert_coco(tmp_path / "coco", tmp_path / "yolo", use_keypoints=True, cls91to80=False)
    shutil.copytree(tmp_path / "photos", tmp_path / "yolo/images", dirs_exist_ok=True)
    index = put("yolo/data.yaml", "train: images/train\nval: images/val\nkpt_shape: [2, 3]")
    assert_on_the_spots(dataset := asm.read_dataset(index), 2)
    assert dataset.columns["split"] == SPLITS


@pytest.mark.parametrize("confidence", [[], [0.8], [1]])
@pytest.mark.parametrize("track", [[], [7]])
@pytest.mark.parametrize("save_conf", [False, True])
def test_ultralytics_predictions(ultralytics, put, tmp_path, confidence, track, save_conf):
    import torch
    from ultralytics.engine.results import Results

    boxes, points = torch.tensor([[1, 1, 90, 60, *track, 0.93, 0]]), [[[*point, *confidence] for point in shape(3)]]
    results = Results(picture(3), image(tmp_path / "a.jpg", 3), {0: "fish"}, boxes, keypoints=torch.tensor(points))
    results.save_txt(tmp_path / "labels/a.txt", save_conf)
    put("data.yaml", f"kpt_shape: [2, {2 + len(confidence)}]")
    assert_on_the_spots(dataset := asm.read_dataset(tmp_path / "labels", images=tmp_path), 1)
    assert dataset.columns.get("track") == (("7",) if track else None)


def test_ultralytics_accepts_our_labels(ultralytics, tmp_path):
    from ultralytics.data import YOLODataset

    paths = [image(tmp_path / f"{number}.png", number) for number in range(3)]
    asm.write_dataset(asm.Dataset.from_arrays(paths, [*map(shape, range(3))]), tmp_path / "yolo/data.yaml")
    index = ultralytics.utils.YAML.load(tmp_path / "yolo/data.yaml")
    labels = YOLODataset(str(tmp_path / "yolo" / index["train"]), data=index, task="pose", augment=False).labels
    points = [label["keypoints"][0, :, :2] * (WIDTH, HEIGHT) for label in labels]
    assert np.allclose(points, [*map(shape, range(3))], atol=1e-3)


LABELLING = """<View><Image name="img" value="$image"/>
<KeyPointLabels name="kp" toName="img">
<Label value="p0" model_index="0"/><Label value="p1" model_index="1"/></KeyPointLabels>
<RectangleLabels name="box" toName="img"><Label value="fish"/></RectangleLabels></View>"""


@pytest.mark.parametrize("format", ["JSON", "JSON_MIN", "COCO", "YOLO", "CSV"])
def test_label_studio(put, tmp_path, format):
    converter = pytest.importorskip("label_studio_sdk.converter")
    place = {"to_name": "img", "original_width": WIDTH, "original_height": HEIGHT, "image_rotation": 0}
    sides = {"x": 1, "y": 1, "width": 98, "height": 98, "rotation": 0, "rectanglelabels": ["fish"]}
    box = {"id": "fish", "type": "rectanglelabels", "from_name": "box", "value": sides, **place}
    tasks = [
        {
            "id": number + 1,
            "data": {"image": f"/data/upload/1/{image(tmp_path / f'images/0123abcd-{number}.png', number).name}"},
            "annotations": [{"id": 1, "result": [box, *regions(number, from_name="kp", parentID="fish", **place)]}],
        }
        for number in range(3)
    ]
    exporter = converter.Converter(LABELLING, None, download_resources=False)
    exporter.convert(str(put("tasks.json", json.dumps(tasks))), str(tmp_path / "export"), format, is_dir=False)
    if format == "CSV":
        with pytest.raises(asm.ActiveShapeError, match="Label Studio's CSV: export JSON"):
            asm.read_dataset(tmp_path / "export/result.csv")
        return
    path = tmp_path / "export" / ("labels" if format == "YOLO" else "result.json")
    assert_on_the_spots(asm.read_dataset(path, images=tmp_path / "images"), 3)


@pytest.mark.parametrize("embed", [False, True])
@pytest.mark.parametrize("orientation", [1, 3])
def test_labelme(tmp_path, embed, orientation):
    files = pytest.importorskip("labelme._label_file")
    path = image(tmp_path / "a.jpg", 3, exif=turned(orientation))
    shown = shape(3) if orientation == 1 else (WIDTH - 1, HEIGHT - 1) - shape(3)
    rest = {"shape_type": "point", "flags": {}, "other_data": {}}
    rest |= dict.fromkeys(["group_id", "description", "mask", "locked"])
    shapes = [{"label": f"p{n}", "points": [point], **rest} for n, point in enumerate(shown.tolist())]
    annotation = files.Annotation(path.name, files.read_image_file(filename=str(path)), shapes, {}, {})
    size = {"image_height": HEIGHT, "image_width": WIDTH}
    files.write_label_file(filename=str(tmp_path / "a.json"), annotation=annotation, save_image_data=embed, **size)
    assert_on_the_spots(asm.read_dataset(tmp_path), 1)


IMAGEJ = Path("/usr/share/java/ij.jar")  # Debian's libij-java
# Places the points on the last plane of each image, presses Measure with the labels on, and saves the results.
MEASURE = """
import ij.*; import ij.gui.PointRoi; import ij.measure.*; import ij.plugin.filter.Analyzer;
class Measure {
    public static void main(String[] names) {
        for (String name : names) {
            ImagePlus image = IJ.openImage(name);
            image.setPosition(image.getStackSize());
            image.setRoi(new PointRoi(new float[] {%d, %d}, new float[] {%d, %d}));
            ResultsTable results = new ResultsTable();
            results.showRowNumbers(true);
            new Analyzer(image, Measurements.MEAN | Measurements.LABELS, results).measure();
            results.save(name + ".csv");
        }
    }
}"""


def stack(axes, *counts):
    def save(path):
        planes = np.zeros((*counts, HEIGHT, WIDTH), np.uint8)
        planes[-1] = picture(9)
        tifffile.imwrite(path, planes, imagej=True, metadata={"axes": axes})

    return save


FOR_IMAGEJ = {name: save for name, (save, _) in CALIBRATED.items() if name != "removed.dcm"} | {
    "turned.jpg": lambda path: image(path, 9, exif=turned(6)),
    "dpi.png": lambda path: image(path, 9, dpi=(300, 300)),
    "dpi.jpg": lambda path: image(path, 9, dpi=(300, 300)),
    "slices.tif": stack("ZYX", 3),
    "times.tif": stack("TYX", 3),
    "channels.tif": stack("TCYX", 3, 2),
    "depths.tif": stack("ZCYX", 3, 2),
}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    if not (IMAGEJ.exists() and shutil.which("javac")):
        pytest.skip("needs ImageJ and a Java development kit")
    folder = tmp_path_factory.mktemp("imagej")
    for name, save in FOR_IMAGEJ.items():
        save(folder / name)
    (folder / "Measure.java").write_text(MEASURE % tuple(shape(9).T.ravel()))
    paths = [str(folder / name) for name in FOR_IMAGEJ]
    subprocess.run(["java", "-Djava.awt.headless=true", "-cp", IMAGEJ, folder / "Measure.java", *paths], check=True)
    return folder


@pytest.mark.xdist_group("imagej")
@pytest.mark.parametrize("name", FOR_IMAGEJ)
def test_imagej(measured, name):
    assert_on_the_spots(asm.read_dataset(measured / f"{name}.csv"), 1)
