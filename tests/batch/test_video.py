import signal
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
from command import assert_refused, points_of, run, table
from drawn import background, draw_fish, fish_shape

import activeshape as asm
from activeshape.video.frames import writing_video

SHAPES = [fish_shape(np.random.default_rng(3), centre=(90 + 2 * frame, 100)) for frame in range(20)]
FRAMES = [cv2.cvtColor(draw_fish(background(np.random.default_rng(1)), shape), cv2.COLOR_GRAY2RGB) for shape in SHAPES]


def write(path, frames):
    with writing_video(path, 25) as add:
        for frame in frames:
            add(frame)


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
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, cosine, sine, 0, -sine, cosine)
    Path("phone.mp4").write_bytes(content)
    assert np.abs(points_of(table(locate("phone.mp4").out)[0]) - SHAPES[0]).mean() < 1.5


@pytest.mark.parametrize("kept", [0, 2000])
def test_a_damaged_video_is_one_line(locate, kept, capfd):
    Path("bad.mp4").write_bytes(Path("clip.mp4").read_bytes()[:kept])
    assert_refused(locate("bad.mp4", "--overlay", "marked"), "bad.mp4")
    assert capfd.readouterr().err == ""  # nothing from FFmpeg or OpenCV
    assert not Path("marked").exists()


def test_a_video_that_is_cut_short_keeps_its_rows_and_fails(locate):
    write("whole.avi", FRAMES * 3)
    content = Path("whole.avi").read_bytes()
    Path("cut.avi").write_bytes(content[: len(content) // 2])
    outcome = locate("cut.avi")
    *good, last = table(outcome.out)
    assert (outcome.status, good[0]["ok"], last["ok"]) == (1, "true", "false")
    assert "expected 60 frames" in last["reason"]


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
