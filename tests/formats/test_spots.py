"""The first point of every object must land on its picture's bright spot.

SLEAP's files are written by sleap-io, DeepLabCut's by pandas as DeepLabCut does it, and the images by Pillow, tifffile,
pydicom and FFmpeg. Other files are laid out here, and test_their_writers.py has their own programs write them.
"""

import json
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io
import tifffile
import yaml
from formats.pictures import dicom, turned
from formats.samples import markups
from formats.spots import (
    CALIBRATED,
    FRAMES,
    HEIGHT,
    WIDE,
    WIDTH,
    assert_on_the_spots,
    image,
    picture,
    regions,
    shape,
    values,
    video,
)
from PIL import Image

import activeshape as asm
from activeshape.formats import FORMATS

pytestmark = pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")


def sleap(path, *parts, predicted=False, origin=(0, 0), **options):
    """Each part is a video, the number of its first picture, and its labelled frames."""
    skeleton, frames = sleap_io.Skeleton(["tip", "base"]), []
    for source, first, numbers in parts:
        for number in numbers:
            points = shape(first + number) - origin
            instance = sleap_io.Instance.from_numpy(points, skeleton)
            if predicted:
                instance = sleap_io.PredictedInstance.from_numpy(points, skeleton, np.ones(2), score=1)
            frames.append(sleap_io.LabeledFrame(source, number, [instance]))
    sleap_io.Labels(frames).save(str(path), verbose=False, **options)
    return path


@pytest.mark.parametrize("predicted", [False, True])
@pytest.mark.parametrize("aspect", [None, WIDE])
def test_sleap_on_several_videos(tmp_path, predicted, aspect):
    parts = [(sleap_io.Video(str(video(tmp_path / f"{n}.mp4", n, aspect))), n, (4, 1)) for n in (0, 10)]
    assert_on_the_spots(asm.read_dataset(sleap(tmp_path / "a.slp", *parts, predicted=predicted)), 4)


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("crop", [None, (6, 4, 90, 60)])
def test_sleap_on_images(tmp_path, orientation, crop):
    source = sleap_io.Video([str(image(tmp_path / f"{n}.jpg", n, exif=turned(orientation))) for n in range(FRAMES)])
    path = sleap(tmp_path / "a.slp", (source.crop(crop) if crop else source, 0, (5, 2)), origin=(crop or (0, 0))[:2])
    assert_on_the_spots(asm.read_dataset(path), 2)


@pytest.mark.parametrize("embed", [False, True])
def test_sleap_on_a_cropped_video(tmp_path, embed):
    source = sleap_io.Video(str(video(tmp_path / "a.mp4"))).crop((6, 4, 90, 60))
    assert_on_the_spots(asm.read_dataset(sleap(tmp_path / "a.slp", (source, 0, (5, 2)), origin=(6, 4), embed=embed)), 2)


def test_sleap_on_the_frames_of_another_file(tmp_path):
    (folder := tmp_path / "before").mkdir()
    parts = [(sleap_io.Video(str(video(tmp_path / f"{n}.mp4", n))), n, (4, 1, 3)) for n in (0, 10)]
    first, second = sleap_io.load_slp(str(sleap(folder / "a.pkg.slp", *parts, embed=True))).videos
    with h5py.File(folder / "a.h5", "w") as file:
        file["box"] = np.stack([picture(n)[..., None] for n in range(FRAMES)])
    parts = (first, 0, (1,)), (second, 10, (3, 4)), (sleap_io.Video(str(folder / "a.h5")), 0, (5,))
    sleap(folder / "b.slp", *parts, restore_original_videos=False)
    for source, _, _ in parts:
        source.close()
    folder = folder.rename(tmp_path / "after")
    assert_on_the_spots(asm.read_dataset(folder / "b.slp"), 4)
    (folder / "b.slp").rename(tmp_path / "b.slp")
    with pytest.raises(asm.ActiveShapeError, match=r"a\.pkg\.slp, which is not found"):
        asm.read_dataset(tmp_path / "b.slp").image(0)


def test_sleap_on_a_package_whose_first_video_was_removed(tmp_path):
    parts = [(sleap_io.Video(str(video(tmp_path / f"{n}.mp4", n))), n, (4,)) for n in (0, 6, 12)]
    labels = sleap_io.load_slp(str(sleap(tmp_path / "a.pkg.slp", *parts, embed=True)))
    fewer = sleap_io.Labels([labels[1]], videos=labels.videos[1:])
    fewer.save(str(tmp_path / "b.slp"), restore_original_videos=False, verbose=False)
    assert_on_the_spots(asm.read_dataset(tmp_path / "b.slp"), 1)


def cvat_task(id, subset, source, start=0, step=1):
    size = f"<original_size><width>{WIDTH}</width><height>{HEIGHT}</height></original_size>"
    return (
        f"<task><id>{id}</id><name>t{id}</name><size>{len(range(start, FRAMES, step))}</size><subset>{subset}</subset>"
        f"<start_frame>{start}</start_frame><frame_filter>step={step}</frame_filter>{size}<source>{source}</source></task>"
    )


def skeleton(number, attributes="", **each):
    more = " ".join(f'{key}="{value}"' for key, value in each.items())
    points = "".join(f'<points label="p{n}" points="{x},{y}" {more}/>' for n, (x, y) in enumerate(shape(number)))
    return f'<skeleton label="fish" {attributes}>{points}</skeleton>'


def cvat(put, tasks, content):
    return put("a.xml", f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{content}</annotations>")


@pytest.mark.parametrize("aspect", [None, WIDE])
@pytest.mark.parametrize("for_video", [True, False])
def test_cvat_on_the_videos_of_a_project(put, tmp_path, aspect, for_video):
    for first in 0, 6, 12:
        video(tmp_path / f"{first}.mp4", first, aspect)
    tasks = cvat_task(1, "Train", "0.mp4", 1, 2) + cvat_task(2, "Train", "6.mp4") + cvat_task(3, "Val", "12.mp4")
    content = ""
    for task, subset, frame, number in (1, "Train", 3, 3), (2, "Train", 7 + 2, 8), (3, "Val", 3, 15):
        place = f'task_id="{task}" subset="{subset}"'
        if for_video:
            content += f'<track id="{task}" label="fish" {place}>{skeleton(number, f"frame='{frame}' keyframe='1'")}'
            content += skeleton(number, f'frame="{frame + 1}" keyframe="0"', keyframe=0)
            content += skeleton(number, f'frame="{frame + 2}" keyframe="1"', outside=1) + "</track>"
        else:
            content += f'<image id="{frame}" name="frame_{frame:06}" {place}>{skeleton(number)}</image>'
    assert_on_the_spots(dataset := asm.read_dataset(cvat(put, tasks, content)), 3)
    assert dataset.columns["split"] == ("Train", "Train", "Val")


def test_cvat_on_two_videos_of_one_name_is_no_guess(put, tmp_path):
    video(tmp_path / "a.mp4")
    tracks = (f'<track task_id="{n + 1}">{skeleton(n, f"frame='{6 * n}'")}</track>' for n in (0, 1))
    dataset = asm.read_dataset(cvat(put, cvat_task(1, "", "a.mp4") + cvat_task(2, "", "a.mp4"), "".join(tracks)))
    with pytest.raises(asm.ActiveShapeError, match=r"t1/a\.mp4 or .*t2/a\.mp4"):
        dataset.image(1)


@pytest.mark.parametrize("folder", ["images", "elsewhere"])
def test_cvat_on_the_images_of_each_subset(put, tmp_path, folder):
    content = ""
    for number, subset in enumerate(["Train", "Val"]):
        image(tmp_path / folder / subset / "1.jpg", number, exif=turned(6))
        content += f'<image name="1.jpg" subset="{subset}" width="{WIDTH}" height="{HEIGHT}">{skeleton(number)}</image>'
    assert_on_the_spots(asm.read_dataset(cvat(put, "", content), images=tmp_path if folder != "images" else None), 2)


def test_cvat_single_points_are_kept_on_a_frame_where_one_of_them_is_moved(put):
    tracks = {"a": (1, 0, 0), "b": (1, 1, 0)}
    content = "".join(
        f'<track label="{label}">'
        + "".join(f'<points frame="{n}" keyframe="{key}" points="1,{n}"/>' for n, key in enumerate(keys))
        + "</track>"
        for label, keys in tracks.items()
    )
    assert asm.read_dataset(cvat(put, "", content)).shapes.tolist() == [[[1, 0]] * 2, [[1, 1]] * 2]


def yolo_row(number, visibility=2, ending=""):
    points = " ".join(f"{x} {y} {visibility}" for x, y in shape(number) / (WIDTH, HEIGHT))
    return f"0 0.5 0.5 0.9 0.9 {points} {ending}\n"


@pytest.mark.parametrize(
    ("train", "val"),
    [
        ("images/day1", "images/day2"),
        ("near.txt", "images/day2"),
        (["images/day1"], "far.txt"),
        ("near.txt", "far.txt"),
        ("/content/fish/images/day1", "D:\\fish\\images\\day2"),
        ("/content/fish/near.txt", "../images/day2"),
    ],
)
def test_yolo_splits_are_what_the_index_names(put, tmp_path, train, val):
    for number, name in enumerate(["day1/a", "day1/b", "day2/a", "rejected/a"]):
        image(tmp_path / f"images/{name}.jpg", number), put(f"labels/{name}.txt", yolo_row(number) * 2)
    put("near.txt", "./images/day1/a.jpg\r\n./images/day1/b.jpg\r\n./images/day1/background.jpg\r\n")
    put("far.txt", "D:\\fish\\images\\day2\\a.jpg\n")
    for path in put("fish.yaml", yaml.dump({"train": train, "val": val, "kpt_shape": [2, 3]})), tmp_path:
        assert_on_the_spots(dataset := asm.read_dataset(path), 3)
        assert dataset.columns["split"] == ("train", "train", "val")


def test_a_yolo_list_from_another_computer_may_have_a_folder_for_each_split(put, tmp_path):
    for number, split in enumerate(["train", "valid"]):
        image(tmp_path / f"{split}/images/a.jpg", number), put(f"{split}/labels/a.txt", yolo_row(number))
        put(f"{split}.txt", f"D:\\fish\\{split}\\images\\a.jpg\n")
    index = put("data.yaml", "train: train.txt\nval: valid.txt\ntest: test/images\nkpt_shape: [2, 3]")
    assert_on_the_spots(dataset := asm.read_dataset(index), 2)
    assert dataset.columns["split"] == ("train", "val")


def test_a_yolo_split_that_is_gone_is_said(put):
    put("labels/val/a.txt", yolo_row(0))
    with pytest.warns(asm.ActiveShapeWarning, match="the split train, since no labels are found for gone.txt"):
        asm.read_dataset(put("data.yaml", "train: gone.txt\nval: images/val\nkpt_shape: [2, 3]"))


@pytest.mark.parametrize(("ending", "track"), [("", None), ("0.93", None), ("7", ("7",)), ("0.93 7", ("7",))])
def test_yolo_predictions(put, tmp_path, ending, track):
    image(tmp_path / "a.jpg", 3), put("data.yaml", "kpt_shape: [2, 3]")
    assert_on_the_spots(dataset := asm.read_dataset(put("a.txt", yolo_row(3, 0.8, ending))), 1)
    assert (dataset.confidence.tolist(), dataset.columns.get("track")) == ([[0.8, 0.8]], track)


@pytest.mark.parametrize("kpt_shape", [[2, 2], [1, 3], [1, 2]])
def test_yolo_points_beyond_the_kpt_shape_are_no_confidences(put, kpt_shape):
    put("data.yaml", f"kpt_shape: {kpt_shape}")
    with pytest.raises(asm.ActiveShapeError, match="numbers: a class, a box and"):
        asm.read_dataset(put("a.txt", yolo_row(3, 1)))


def deeplabcut(path, rows, index, parts=("tip", "base"), coords=("x", "y"), individuals=()):
    levels = {"scorer": ["me"], "individuals": individuals, "bodyparts": parts, "coords": coords}
    levels = {name: values for name, values in levels.items() if values}
    columns = pd.MultiIndex.from_product(levels.values(), names=list(levels))
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(np.reshape(rows, (len(index), -1)), index, columns).to_csv(path)
    return path


@pytest.mark.parametrize("aspect", [None, WIDE])
@pytest.mark.parametrize("origin", [(0, 0), (6, 4)])
def test_deeplabcut_predictions(tmp_path, aspect, origin):
    video(tmp_path / "my.mp4", 10), video(tmp_path / "myDLCtest.mp4", 0, aspect)
    meta = {"data": {"cropping": any(origin), "cropping_parameters": [origin[0], 300, origin[1], 60]}}
    (tmp_path / "myDLCtestDLC_resnet50_meta.pickle").write_bytes(pickle.dumps(meta, pickle.HIGHEST_PROTOCOL))
    rows = [[np.column_stack([shape(n) - origin, (0.9, 0.8)]), np.full((2, 3), -1)] for n in range(FRAMES)]
    rows[2][0][1] = -1
    options = {"coords": ("x", "y", "likelihood"), "individuals": ("a", "b")}
    dataset = asm.read_dataset(deeplabcut(tmp_path / "myDLCtestDLC_resnet50_el.csv", rows, range(FRAMES), **options))
    assert_on_the_spots(dataset, FRAMES)
    assert np.argwhere(np.isnan(dataset.shapes[..., 0])).tolist() == [[2, 1]]
    asm.write_dataset(dataset, tmp_path / "again.csv")
    assert_on_the_spots(asm.read_dataset(tmp_path / "again.csv"), FRAMES)


def test_deeplabcut_predictions_beside_two_videos_of_their_name_are_refused(put, tmp_path):
    put("a.avi", ""), put("a.mp4", "")
    path = deeplabcut(tmp_path / "aDLC_x.csv", np.ones(6), [0], coords=("x", "y", "likelihood"))
    with pytest.raises(asm.ActiveShapeError, match=r"a\.avi and a\.mp4"):
        asm.read_dataset(path)


def test_deeplabcuts_config_opens_its_project(put, tmp_path):
    for number, name in enumerate(["one", "two", "dropped"]):
        index = pd.MultiIndex.from_tuples([("labeled-data", name, "img0.png")])
        folder, step = image(tmp_path / f"labeled-data/{name}/img0.png", number).parent, -1 if number else 1
        deeplabcut(folder / "CollectedData_me.csv", shape(number)[::step], index, ("tip", "base")[::step])
        deeplabcut(tmp_path / "training-datasets/iteration-0/CollectedData_me.csv", shape(number), index)
    videos = {"C:\\p\\videos\\one.avi": {"crop": "0, 96, 0, 64"}, "/p/videos/two.mp4": {}, "/p/unlabelled.mp4": {}}
    config = {"scorer": "me", "video_sets": videos, "bodyparts": ["tip", "base", "new"], "skeleton": [["tip", "base"]]}
    for path in put("config.yaml", yaml.dump(config)), tmp_path:
        with pytest.warns(asm.ActiveShapeWarning, match="not in video_sets: 1"):
            assert_on_the_spots(dataset := asm.read_dataset(path), 2)
        assert dataset.scheme == asm.Scheme(names=("tip", "base", "new"), contours=((0, 1),))
    put("labeled-data/unlabelled/CollectedData_me.h5", "")
    with pytest.raises(asm.ActiveShapeError, match=r"unlabelled.CollectedData_me\.csv: .* only the \.h5"):
        asm.read_dataset(tmp_path)


def test_label_studio_on_several_images_of_a_task(put, tmp_path):
    names = [image(tmp_path / f"{number}.png", number).name for number in range(4)]
    first = regions(1, to_name="side_img") + regions(0, to_name="front")
    second = regions(3, to_name="all", item_index=1) + regions(2, to_name="all", item_index=0)
    tasks = [
        {"data": {"front": names[0], "side": names[1]}, "annotations": [{"result": first}]},
        {"data": {"images": names[2:]}, "annotations": [{"result": second}]},
    ]
    assert_on_the_spots(asm.read_dataset(put("a.json", json.dumps(tasks))), 4)
    tasks[0]["data"] = {"left": names[0], "right": names[1]}
    with pytest.raises(asm.ActiveShapeError, match="'side_img' are on left or right"):
        asm.read_dataset(put("a.json", json.dumps(tasks)))


@pytest.mark.parametrize("step", [1, -1])
def test_label_studio_has_the_latest_annotation_in_either_export(put, tmp_path, step):
    data, dates = {"image": image(tmp_path / "a.png", 2).name}, [(1, "2026-01-01"), (2, "2026-01-02")][::step]
    full = [{"id": 1, "data": data, "annotations": [{"result": regions(n), "created_at": day} for n, day in dates]}]
    for content in full, [data | {"id": 1, "kp": values(n), "created_at": day} for n, day in dates]:
        assert_on_the_spots(asm.read_dataset(put("a.json", json.dumps(content))), 1)


@pytest.mark.parametrize("name", CALIBRATED)
def test_imagej_measures_in_an_images_own_units(put, tmp_path, name):
    save, measured = CALIBRATED[name]
    save(tmp_path / name)
    rows = "".join(f"{n},{name},{x:.3f},{y:.3f}\n" for n, (x, y) in enumerate(measured(shape(9)), 1))
    assert_on_the_spots(dataset := asm.read_dataset(put("Results.csv", " ,Label,X,Y\n" + rows)), 1)
    asm.write_dataset(dataset, path := (tmp_path / name).with_suffix(".csv"), "imagej")
    assert_on_the_spots(asm.read_dataset(path), 1)


def test_imagej_on_a_stack_with_channels(put, tmp_path):
    stack = np.stack([[picture(number)] * 2 for number in range(4)])
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    rows = "".join(f"1,{x},{y},2,{number + 1}\n" for number in (1, 3) for x, y in shape(number))
    assert_on_the_spots(asm.read_dataset(put("a.csv", " ,X,Y,Ch,Frame\n" + rows)), 2)


@pytest.mark.parametrize("selection", ["", "0001-0010:"])
def test_imagej_on_a_sequence_of_files(put, tmp_path, selection):
    names = [image(tmp_path / f"fish{number}.png", number).stem for number in range(3)]
    rows = "".join(f"1,day1:{selection}{names[n]},{x},{y},{n + 1}\n" for n in (0, 2) for x, y in shape(n))
    assert_on_the_spots(asm.read_dataset(put("Results.csv", " ,Label,X,Y,Slice\n" + rows)), 2)


@pytest.mark.parametrize(("name", "millimetres"), [("a.png", 1), ("a.jpg", 0.254), ("a.tif", 0.254)])
def test_slicer_measures_in_millimetres(put, tmp_path, name, millimetres):
    Image.fromarray(picture(7)).save(tmp_path / name, dpi=(100, 100))
    put("a.mrk.json", markups(shape(7) * millimetres))
    assert_on_the_spots(asm.read_dataset(tmp_path), 1)


@pytest.mark.parametrize("source", ["a.dcm", "a.mp4#3"])
@pytest.mark.parametrize("name", FORMATS)
def test_pixels_that_are_not_square_and_have_no_scale_survive_every_format(tmp_path, name, source):
    dicom(picture(3), "MONOCHROME2", 8, PixelAspectRatio=[2, 3])(tmp_path / "a.dcm")
    video(tmp_path / "a.mp4", 0, WIDE)
    dataset, kind = asm.Dataset.from_arrays([tmp_path / source], [shape(3) * (1.5, 1) + (0.25, 0)]), FORMATS[name]
    assert_on_the_spots(dataset, 1)
    asm.write_dataset(dataset, path := tmp_path / ("out" + kind.suffixes[0] * (kind.file_for == "dataset")), name)
    assert_on_the_spots(asm.read_dataset(path, name, images=None if kind.index else tmp_path), 1)
