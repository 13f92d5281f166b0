import multiprocessing
import os
import shutil
import signal
import struct
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from clips import damage, write_clip
from command import assert_refused, points_of, run, table
from drawn import background, draw_fish, fish_shape
from formats.pictures import dicom, item
from PIL import Image

import activeshape as asm
from activeshape.batch import videos
from activeshape.batch.processes import new_process

SHAPES = [fish_shape(np.random.default_rng(3), centre=(90 + 2 * frame, 100)) for frame in range(20)]
FRAMES = [cv2.cvtColor(draw_fish(background(np.random.default_rng(1)), shape), cv2.COLOR_GRAY2RGB) for shape in SHAPES]


def write(path, frames, **options):
    return write_clip(path, frames, rate=25, **options)


@pytest.fixture
def locate(fish_model, photos):
    write("clip.mp4", FRAMES)
    return lambda *arguments: run("locate", "-m", fish_model, *arguments)


def test_a_row_a_frame_an_overlay_and_crops(locate):
    write("gap.mp4", [*FRAMES[:5], np.full_like(FRAMES[0], 70), *FRAMES[6:]])
    rows = table(locate("gap.mp4", "--overlay", "marked", "--crop", "crops").out)
    assert [(row["frame"], row["object"]) for row in rows] == [(str(n), "" if n == 5 else "0") for n in range(20)]
    assert np.abs(points_of(rows[-1]) - SHAPES[-1]).mean() < 1.5
    overlay = asm.Video("marked/gap-overlay.mp4")
    assert (overlay.rate, overlay.length) == (25, 20)
    assert np.ptp(next(iter(overlay)), axis=2).max() > 60  # colour on a grey picture
    assert len(list(Path("crops/gap-crop0").glob("*.png"))) == 19


def test_videos_and_images_keep_their_order(locate):
    rows = table(locate("photos/fish0.png", "clip.mp4", "photos/fish1.png").out)
    assert [Path(row["image"]).stem for row in rows] == ["fish0", *["clip"] * 20, "fish1"]


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_phone_s_rotation_is_honoured(locate, quarters):
    """A phone stores the frames as its sensor lay, and in the track's header a matrix that turns them clockwise."""
    write("phone.mp4", [np.ascontiguousarray(np.rot90(frame, quarters)) for frame in FRAMES[:3]])
    content, turn = bytearray(Path("phone.mp4").read_bytes()), 1j**quarters * 65536
    cosine, sine = round(turn.real), round(turn.imag)
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, cosine, sine, 0, -sine, cosine)
    Path("phone.mp4").write_bytes(content)
    assert np.abs(points_of(table(locate("phone.mp4").out)[0]) - SHAPES[0]).mean() < 1.5


@pytest.mark.parametrize("kept", [0, 500])
def test_a_damaged_video_is_one_line(locate, kept, capfd):
    Path("bad.mp4").write_bytes(Path("clip.mp4").read_bytes()[:kept])
    assert_refused(locate("bad.mp4", "--overlay", "marked"), "bad.mp4")
    assert capfd.readouterr().err == ""  # nothing from FFmpeg or OpenCV
    assert not Path("marked").exists()


@pytest.mark.parametrize("dies", [False, True])
def test_videos_in_processes_give_the_output_of_one_core(locate, monkeypatch, dies):
    damage(write("hole.mp4", FRAMES, bf="0"), 4, 7)
    Path("empty.mp4").touch()
    names = "clip.mp4", "hole.mp4", write("back.mp4", FRAMES[::-1]), "empty.mp4"
    expected, here, begin = locate(*names, "--cores", 1), [], videos.Recording

    def recording(job, item, threads):
        here.append(item.name)
        return begin(job, item, threads)

    def doomed(cleanup):
        process = new_process(cleanup)
        process.submit(os._exit, 1)
        return process

    monkeypatch.setattr(videos, "MANY_FRAMES", 30)
    monkeypatch.setattr(videos, "Recording", recording)
    monkeypatch.setattr(videos, "new_process", doomed if dies else new_process)
    outcome = locate(*names, "--cores", 2, "--overlay", "marked")
    assert (outcome.status, outcome.out) == (expected.status, expected.out) and "are damaged" in outcome.err
    assert asm.Video("marked/hole-overlay.mp4").length >= 14
    assert ("hole.mp4" in here) == dies and not multiprocessing.active_children()


def test_a_video_that_is_cut_short_keeps_its_rows_and_fails(locate):
    write("whole.avi", FRAMES * 3)
    content = Path("whole.avi").read_bytes()
    Path("cut.avi").write_bytes(content[: len(content) // 2])
    outcome = locate("cut.avi")
    *good, last = table(outcome.out)
    assert (outcome.status, good[0]["ok"], last["ok"]) == (1, "true", "false")
    assert "expected 2.40 s" in last["reason"]
    assert float(last["time"]) == pytest.approx(len(good) / 25)


def test_each_row_has_its_time_and_so_has_the_overlay(locate):
    times = [0, 0.04, 0.08, 0.5, 0.52, 1.9]
    rows = table(locate(write("varying.mp4", FRAMES[:6], times=times), "--overlay", "marked").out)
    assert [float(row["time"]) for row in rows] == pytest.approx(times)
    assert [frame.time for frame in asm.Video("marked/varying-overlay.mp4").frames()] == pytest.approx(times)


@pytest.mark.parametrize("name", ["hole.mp4", "hole.mkv"])
def test_damaged_frames_get_rows_of_their_own_and_the_object_keeps_its_id(locate, name):
    damage(write(name, FRAMES, bf="0"), 4, 7)
    outcome = locate(name)
    rows = table(outcome.out)
    assert outcome.status == 1
    assert f"error: {name}: frames 4 to 9, from 0.160 to 0.360 s, are damaged" in outcome.err
    assert [(int(row["frame"]), float(row["time"])) for row in rows] == [(n, n / 25) for n in range(20)]
    assert [row["object"] for row in rows] == ["0"] * 4 + [""] * 6 + ["0"] * 10
    assert np.abs(points_of(rows[10]) - SHAPES[10]).mean() < 1.5


def test_a_folder_of_clips_and_its_own_overlays(locate):
    Path("clips").mkdir()
    for name in "b.mp4", "a.mp4":
        shutil.copy("clip.mp4", Path("clips", name))
    for _ in range(2):
        rows = table(locate("clips", "--overlay", "clips", "--overwrite").out)
        assert [Path(row["image"]).name for row in rows] == ["a.mp4"] * 20 + ["b.mp4"] * 20


def test_a_format_without_frames_takes_a_folder_s_images_and_names_its_videos(locate):
    shutil.copy("clip.mp4", "photos")
    outcome = locate("photos", "-o", "out.tps")
    assert (outcome.status, Path("out.tps").read_text().count("LM="), "clip.mp4" in outcome.err) == (0, 6, True)


@pytest.fixture
def stack(fish, photos):
    first, *others = (Image.fromarray(fish.image(index)) for index in range(5))
    first.save("stack.tif", save_all=True, append_images=others)
    return "stack.tif"


def test_a_tiff_stack_gives_each_page_the_points_of_an_image(locate, stack):
    rows = table(locate(stack, "--overlay", "marked").out)
    assert [(row["image"], row["frame"]) for row in rows] == [(stack, str(page)) for page in range(5)]
    assert np.allclose([*map(points_of, rows)], [*map(points_of, table(locate("photos").out)[:5])], atol=0.01)
    assert len(list(Path("marked/stack-overlay").iterdir())) == 5


def test_each_frame_of_a_dicom_has_its_own_scale(locate, fish):
    frames = [item(PixelMeasuresSequence=[item(PixelSpacing=[side, side])]) for side in (0.5, 0.25)]
    dicom(np.stack([fish.image(0)] * 2), "MONOCHROME2", 8, PerFrameFunctionalGroupsSequence=frames)("a.dcm")
    assert [row["scale"] for row in table(locate("a.dcm").out)] == ["0.5", "0.25"]


def test_a_stack_is_not_cut_down_to_its_first_page_for_another_format(locate, stack):
    outcome = locate(stack, "photos", "-o", "out.tps")
    assert (outcome.status, "error: stack.tif: expected CSV" in outcome.err) == (1, True)


def test_tracks_as_deeplabcut_writes_them(locate):
    write("pair.mp4", [np.vstack([FRAMES[n], FRAMES[9 + n] * (n < 3)]) for n in range(5)])
    assert locate("clip.mp4", "pair.mp4", "-o", "tracks", "--format", "deeplabcut").status == 0
    scorer, parts, coords, *rows = (line.split(",") for line in Path("tracks/clip.csv").read_text().splitlines())
    assert (scorer[0], parts[:5]) == ("scorer", ["bodyparts", "snout", "snout", "snout", "brow"])
    assert coords[:5] == ["coords", "x", "y", "likelihood", "x"]
    values = np.array(rows, float)
    assert values[:, 0].tolist() == list(range(20))
    assert np.abs(values[:, 1:].reshape(20, 9, 3)[..., :2] - SHAPES).mean() < 1.5
    _, individuals, _, _, *rows = (line.split(",") for line in Path("tracks/pair.csv").read_text().splitlines())
    assert individuals == ["individuals", *["individual0"] * 27, *["individual1"] * 27]
    assert [row.count("") for row in rows] == [0, 0, 0, 27, 27]
    assert_refused(locate("clip.mp4", "pair.mp4", "-o", "both.csv", "--format", "deeplabcut"), "expected a folder")
    shutil.copy("clip.mp4", "clip.mov")
    said = locate("clip.mp4", "clip.mov", "-o", "twins", "--format", "deeplabcut").err
    assert f"clip.mov: its tracks are in {Path('twins/clip~2.csv')}" in said


@pytest.mark.parametrize("file", ["pair.h5", "pair.slp", "pair.analysis.h5", "pair.nwb"])
def test_tracks_for_other_programs_have_the_ids_points_and_confidences_of_the_csv(locate, file):
    write("pair.mp4", [np.vstack([FRAMES[n], FRAMES[9 + n] * (n < 3)]) for n in range(5)])
    assert locate("pair.mp4", "-o", "rows.csv").status == locate("pair.mp4", "-o", file).status == 0
    expected, found = asm.read_dataset("rows.csv"), asm.read_dataset(file)
    assert [frame.name for frame in found.sources] == [frame.name for frame in expected.sources]
    assert found.columns["object"] == expected.columns["object"]
    np.testing.assert_allclose(found.shapes, expected.shapes, atol=1e-4)
    np.testing.assert_allclose(found.confidence, expected.confidence, atol=1e-4)


def test_measure_keeps_the_frame_time_and_id(locate):
    locate("clip.mp4", "-o", "out.csv")
    rows = table(run("measure", "out.csv").out)
    assert [(row["frame"], float(row["time"]), row["object"]) for row in rows] == [
        (str(n), n / 25, "0") for n in range(20)
    ]


def test_steadying_can_be_turned_off(locate, drawn_model):
    tracker = asm.Tracker(drawn_model, steady=False)
    raw = [tracker.update(frame)[0].points for frame in asm.Video("clip.mp4")]
    assert np.allclose([*map(points_of, table(locate("clip.mp4", "--no-steady").out))], raw, atol=1e-3)
    assert not np.allclose([*map(points_of, table(locate("clip.mp4").out))], raw, atol=1e-3)


def test_a_format_without_frames_is_refused(locate):
    assert_refused(locate("clip.mp4", "-o", "out.tps"), "clip.mp4", "CSV")
    assert not list(Path().glob("out*"))


def test_ctrl_c_ends_a_camera_s_video_and_keeps_the_result(locate, monkeypatch):
    capture = cv2.VideoCapture

    class Camera:
        """Plays the clip, and the user presses Ctrl-C during its eighth frame."""

        def __init__(self, index):
            assert index == 2
            self.clip, self.frames = capture("clip.mp4"), 0

        def __getattr__(self, name):
            return getattr(self.clip, name)

        def read(self):
            self.frames += 1
            if self.frames == 8:
                signal.raise_signal(signal.SIGINT)
            return self.clip.read()

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    assert locate("2", "-o", "out.csv", "--overlay", "marked").status == 0
    assert [row["ok"] for row in table(Path("out.csv").read_text())] == ["true"] * 7
    assert capture("marked/camera2-overlay.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 7


def test_a_camera_that_is_not_there(locate, monkeypatch):
    closed = cv2.VideoCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: closed)
    assert_refused(locate("0"), "camera 0")


def test_a_camera_without_opencv_names_the_package(locate, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    assert_refused(locate("0"), "camera 0", "pip install --prefer-binary opencv-python-headless")


def test_one_gives_every_frame_its_points_and_smooth_fills_the_gap(locate):
    write("gap.mp4", [*FRAMES[:5], *[np.full_like(FRAMES[0], 70)] * 2, *FRAMES[7:]])
    rows = table(locate("gap.mp4", "--one", "--overlay", "marked").out)
    assert [(row["object"], row["ok"]) for row in rows[4:8]] == [("0", ok) for ok in ("true", "false", "false", "true")]
    assert np.isfinite([*map(points_of, rows)]).all() and all(row["snout_confidence"] for row in rows)
    rows = table((smoothed := locate("gap.mp4", "--smooth")).out)
    assert "Found" in smoothed.err and "one part off" not in smoothed.err
    assert [row["frame"] for row in rows if row["filled"] == row["ok"] == "true"] == ["5", "6"]
    assert np.abs(np.array([*map(points_of, rows)]) - SHAPES).mean() < 1.5


def test_an_animal_that_is_never_found_has_rows_with_no_points(locate):
    write("empty.mp4", [np.full_like(FRAMES[0], 70)] * 3)
    outcome = locate("empty.mp4", "--animals", 3, "--overlay", "marked", "--smooth")
    assert (outcome.status, [row["object"] for row in table(outcome.out)]) == (0, ["0", "1", "2"] * 3)


def test_options_that_disagree_are_refused(locate):
    assert_refused(locate("clip.mp4", "--animals", 2, "--one"), "--one and --animals")
    assert_refused(locate("clip.mp4", "--longest-gap", 2), "--smooth")
    assert_refused(locate("0", "--smooth"), "camera")


def test_videos_that_are_tracked_together_give_the_rows_of_one_at_a_time(locate):
    names = [write(f"{count}.mp4", FRAMES[:count]) for count in (20, 3, 9, 1, 5)]
    assert locate(*names, "--cores", 3).out == locate(*names, "--cores", 1).out
