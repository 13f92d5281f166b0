import struct
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from clips import damage, numbered, write_clip
from hypothesis import given, settings
from hypothesis import strategies as st

import activeshape as asm
from activeshape.images.clips import VideoFile
from activeshape.images.encoding import writing_video

VARYING = [n / 30 for n in range(30)] + [1 + n / 5 for n in range(15)]


def times_of(path):
    frames = list(asm.Video(path).frames())
    assert all(frame.pixels is not None for frame in frames)
    assert [frame.number for frame in frames] == list(range(len(frames)))
    return [frame.time for frame in frames]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "mts"])
def test_a_varying_rate_is_no_damage_and_each_frame_has_its_time(tmp_path, suffix):
    path = write_clip(tmp_path / f"a.{suffix}", numbered(45), VARYING)
    assert times_of(path) == pytest.approx(VARYING, abs=1e-3)


@pytest.mark.parametrize(("suffix", "codec"), [("avi", "libx264"), ("avi", "mjpeg"), ("h264", "libx264")])
def test_files_that_store_no_times_go_by_their_rate(tmp_path, suffix, codec):
    path = write_clip(tmp_path / f"a.{suffix}", numbered(20), rate=25, codec=codec)
    assert times_of(path) == pytest.approx(np.arange(20) / 25)


def test_recordings_that_were_joined_have_one_clock(tmp_path):
    part = write_clip(tmp_path / "a.mts", numbered(10), rate=25).read_bytes()
    (tmp_path / "b.mts").write_bytes(2 * part)
    assert [frame.time for frame in asm.Video(tmp_path / "b.mts").frames()] == pytest.approx(np.arange(20) / 25)


def test_a_longer_sound_track_does_not_make_a_video_short(tmp_path):
    assert len(times_of(write_clip(tmp_path / "a.mkv", numbered(30), sound=3))) == 30


def test_a_trimmed_video_is_what_its_edit_list_shows(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered(60), [n / 30 - 0.5 for n in range(60)], bf="0")
    with av.open(path) as container:
        assert container.streams.video[0].frames == 60
    assert times_of(path) == pytest.approx(np.arange(45) / 30, abs=1e-3)


@settings(max_examples=60)
@given(
    st.sampled_from([("mp4", "libx264"), ("mkv", "libx264"), ("avi", "mjpeg"), ("avi", "mpeg4")]),
    st.sampled_from(["0", "2"]),
    st.integers(1, 30),
    st.integers(1, 15),
)
def test_damage_is_reported_where_it_is_and_shifts_nothing(tmp_path_factory, kind, b_frames, first, count):
    options = {} if kind[0] == "avi" else {"bf": b_frames}  # AVI cannot say where a B-frame belongs
    path = write_clip(tmp_path_factory.mktemp("clip") / f"a.{kind[0]}", numbered(80), codec=kind[1], **options)
    whole = list(asm.Video(path).frames())
    damage(path, first, first + count)
    frames = list(asm.Video(path).frames())
    assert [frame.time for frame in frames] == pytest.approx([frame.time for frame in whole], abs=2e-3)
    lost = [frame.number for frame in frames if frame.pixels is None]
    assert len(lost) >= count and first - 4 <= lost[0] and lost[-1] < first + count + 22
    assert all(np.array_equal(frame.pixels, whole[n].pixels) for n, frame in enumerate(frames) if n not in lost)


def test_plain_iteration_stops_at_damage(tmp_path):
    damage(path := write_clip(tmp_path / "a.mkv", numbered(60), bf="0"), 12, 15)
    with pytest.raises(asm.ActiveShapeError, match=r"a.mkv: frame 12, at 0.400 s, is damaged"):
        list(asm.Video(path))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_file_that_is_cut_short_says_so_after_its_frames(tmp_path, name):
    content = write_clip(tmp_path / name, numbered(60)).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 3 // 4])
    frames = []
    with pytest.raises(asm.ActiveShapeError, match=r"expected 2.00 s of video, found 1.*cut short"):
        frames.extend(asm.Video(tmp_path / name).frames())
    assert len(frames) > 40


def test_pixels_that_are_not_square_are_stretched(tmp_path):
    picture = np.zeros((48, 48), np.uint8)
    picture[:, 24:] = 200
    [shown] = asm.Video(write_clip(tmp_path / "a.mp4", [picture], aspect=Fraction(4, 3)))
    assert shown.shape == (48, 64, 3)
    assert np.argmax(shown[20, :, 0] > 100) == 32


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_picture_is_turned_and_mirrored_as_the_header_asks(tmp_path, quarters, mirrored):
    """The matrix takes a stored x, y to a x + c y, b x + d y."""
    [stored] = asm.Video(path := write_clip(tmp_path / "a.mp4", numbered(1)))
    content, turn = bytearray(path.read_bytes()), 1j**quarters * 65536
    cosine, sine, sign = round(turn.real), round(turn.imag), -1 if mirrored else 1
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, sign * cosine, sine, 0, -sign * sine, cosine)
    path.write_bytes(content)
    [shown] = asm.Video(path)
    assert np.array_equal(shown, np.rot90(stored, -quarters)[:, ::sign])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_one_frame_can_be_had_by_its_number(tmp_path, name):
    frames, file = list(asm.Video(write_clip(tmp_path / name, numbered(35)))), VideoFile(tmp_path / name)
    assert all(np.array_equal(file.picture(number), frames[number]) for number in (34, 0, 10, 9, 17))
    with pytest.raises(asm.ActiveShapeError, match="expected frame 35"):
        file.picture(35)


@pytest.mark.parametrize("rate", [239.873, 30000 / 1001, 0.5])
def test_what_is_written_is_for_browsers_and_keeps_its_times_and_colours(tmp_path, rate):
    times, colour = [0, 1 / rate, 2 / rate, 7 / rate], (200, 60, 30)
    with writing_video(tmp_path / "a.mp4", rate) as add:
        for time in times:
            add(np.full((731, 1281, 3), colour, np.uint8), time)
    with av.open(tmp_path / "a.mp4") as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 1282, 732)
    assert times_of(tmp_path / "a.mp4") == pytest.approx(times, abs=1e-4)
    assert next(iter(asm.Video(tmp_path / "a.mp4")))[9, 9].tolist() == pytest.approx(colour, abs=4)


FULL_DISK = """
import resource, sys, numpy as np
from activeshape.images.encoding import writing_video

resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
with writing_video(sys.argv[1], 30) as add:
    for number in range(int(sys.argv[2])):
        add(np.random.default_rng(number).integers(0, 256, (96, 128, 3), np.uint8), number / 30)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("frames", [4, 100], ids=["at the end", "midway"])
def test_a_full_disk_is_an_error_and_leaves_no_file(tmp_path, frames):
    command = [sys.executable, "-B", "-c", FULL_DISK, tmp_path / "a.mp4", str(frames)]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    assert "ActiveShapeError" in errors.splitlines()[-1] and "a.mp4: cannot be written" in errors.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def coloured_clip(path, space, full):
    """Of the colour (200, 100, 40), if the space is BT.709."""
    planes = np.full((72, 64), 117 if full else 116, np.uint8)
    planes[48:60], planes[60:] = (87, 181) if full else (92, 174)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10, {"qp": "0"}, width=64, height=48)
        stream.codec_context.colorspace, stream.codec_context.color_range = space, 1 + full
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize("full", [False, True])
def test_colours_follow_the_videos_own_space_and_range(tmp_path, full):
    [pixels] = asm.Video(coloured_clip(tmp_path / "a.mkv", 1, full))
    assert pixels[5, 5].tolist() == pytest.approx([200, 100, 40], abs=2)


@pytest.mark.skipif(av.__version__ < "16", reason="its FFmpeg converts any colour space")
def test_a_colour_space_that_cannot_be_converted_is_named(tmp_path):
    with pytest.raises(asm.ActiveShapeError, match=r"a\.mkv: .*YCgCo"):
        list(asm.Video(coloured_clip(tmp_path / "a.mkv", 8, False)))
