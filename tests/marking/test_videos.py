"""Marking the frames of videos, without a browser."""

import io
import json
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from clips import damage, numbered, write_clip
from command import assert_refused, run
from marking.films import film, one_fish
from marking.projects import fish_folder, landmarks, mark, marks, points, serving
from PIL import Image

import activeshape as asm
from activeshape.images import FramePath, read_colour
from activeshape.images.seeking import VideoReader
from activeshape.images.video import Video
from activeshape.marking import PROJECT_FILE, is_project, read_project
from activeshape.marking.picking import pick
from activeshape.marking.store import Store


def listed(client):
    """The id, video and number of each frame that can be marked."""
    return [(id, *frame) for id, _, _, present, *frame in client.read("project")["images"] if frame and present]


def mark_frames(video, shapes, count):
    with serving(video) as client:
        client.define(landmarks())
        for image, _, frame in (chosen := listed(client)[:count]):
            client.mark(image, marks(points(shapes[frame])))
    return [frame for *_, frame in chosen]


@pytest.mark.parametrize(
    "name, options",
    [
        ("a.mp4", {}),
        ("a.mp4", {"x264-params": "open-gop=1:b-adapt=0"}),
        ("a.mkv", {}),
        ("a.avi", {"codec": "mpeg4"}),
        ("a.avi", {"bf": "0"}),
        ("a.ts", {}),
    ],
)
def test_a_reader_gives_the_same_frames_in_any_order(tmp_path, name, options):
    video = write_clip(tmp_path / name, numbered(70), **options)
    frames, reader, rng = list(Video(video)), VideoReader(video), np.random.default_rng(0)
    for number in [*np.cumsum(rng.choice([1, 1, 0, 3, 25, -1, -30], 40)) % 70, *range(30, 17, -1)]:
        np.testing.assert_array_equal(reader.read(int(number)), frames[number])
    with pytest.raises(asm.ActiveShapeError, match="expected frame 70, found that the video ends before it"):
        reader.read(70)
    np.testing.assert_array_equal(reader.read(69), frames[69])
    for number in 21, 29, 30:
        np.testing.assert_array_equal(VideoReader(video).read(number), frames[number])


def test_a_reader_can_start_at_any_key_frame_of_a_real_recording(data):
    video = data / "clips/openfield.mp4"
    np.testing.assert_array_equal(VideoReader(video).read(183), next(islice(Video(video), 183, None)))


def test_rare_poses_and_scenes_are_picked_before_more_of_the_same(tmp_path):
    poses = [[((120, 100), 30, 0)]] * 400
    poses[110:130], poses[310:330] = [[((120, 100), 30, 70)]] * 20, [[((60, 50), 30, 0), ((170, 150), 30, 0)]] * 20
    film(video := tmp_path / "rest.mp4", poses)
    frames = [frame for _, frame in pick({video: []}, 4)]
    assert len(frames) == 4 and sum(110 <= f < 130 for f in frames) == sum(310 <= f < 330 for f in frames) == 1


def test_more_frames_are_the_least_sure_one_for_each_moment(tmp_path):
    levels = np.full(900, 200)
    levels[100:125] = levels[400:425] = levels[700:725] = 100
    noise = np.random.default_rng(0).integers(0, 30, (900, 6, 8)).repeat(8, 1).repeat(8, 2)
    video = write_clip(tmp_path / "dim.mp4", (levels[:, None, None] + noise).astype(np.uint8))
    model = SimpleNamespace(locate=lambda pixels: [SimpleNamespace(ok=True, confidence=pixels.mean((0, 1)) / 230)])
    frames = np.array([frame for _, frame in pick({video: [712]}, 10, model)])
    assert sorted(frames[levels[frames] == 100] // 100) == [1, 4]  # the third moment has a frame already
    assert len(frames) == 10 and np.diff(np.sort([*frames, 712])).min() >= 20


def test_a_long_video_is_sampled_all_over_but_not_decoded_whole(tmp_path, monkeypatch):
    video, decoded, start = (
        write_clip(tmp_path / "long.mp4", numbered(50, (16, 16)) * 100, g="50", preset="ultrafast"),
        [],
        VideoReader._from,
    )
    monkeypatch.setattr(
        VideoReader, "_from", lambda *given: (decoded.append(each[0]) or each for each in start(*given))
    )
    assert len(pick({video: []}, 10)) == 10
    assert len(decoded) <= 1100 and np.diff([0, *decoded, 5000]).max() < 200


def test_marked_frames_reach_training_as_frames_of_their_videos(tmp_path, untaught):
    shapes = {name: one_fish(tmp_path / "study" / name, 120) for name in ("a.mp4", "day 2/b.avi")}
    fish_folder(tmp_path / "study", 1)
    with serving(tmp_path / "study") as client:
        client.define(landmarks())
        frames = listed(client)
        assert len(frames) == 30 and {video for _, video, _ in frames} == set(shapes) and len(client.statuses()) == 31
        for image, video, frame in frames[::3]:
            client.mark(image, marks(points(shapes[video][frame])))
        more = client.ask("more_frames", {})
        assert len(more) == 41 and set(frames) < set(listed(client))
    with serving(tmp_path / "study") as client:
        assert len(listed(client)) == 40
    dataset = read_project(tmp_path / "study")
    assert all(isinstance(source, FramePath) for source in dataset.sources) and dataset.groups is None
    assert run("train", tmp_path / "study", "-o", tmp_path / "fish.asm", "--method", "cascade").status == 0
    [fit] = asm.load_model(tmp_path / "fish.asm").locate(FramePath(tmp_path / "study/a.mp4", 77))
    assert abs(fit.points - shapes["a.mp4"][77]).mean() < 1.5


def test_one_video_leaves_the_rest_of_its_folder_alone(folder, shapes, untaught):
    first, _ = one_fish(folder / "a.mp4", 60), one_fish(folder / "b.mp4", 20)
    mark_frames(folder / "a.mp4", first, 2)
    with serving(folder / "b.mp4") as client:
        videos = [video for _, video, _ in listed(client)]
        assert (videos.count("a.mp4"), videos.count("b.mp4"), len(client.statuses())) == (2, 20, 22)


def test_the_page_gets_runs_of_frames_and_the_reason_for_each_that_is_damaged(folder, untaught):
    one_fish(video := folder / "a.mp4", 60)
    whole = read_colour(FramePath(video, 30))
    damage(video, 23, 25)
    assert "a damaged one. Frames were picked from the rest" in mark(video).err
    with serving(video) as client:
        assert all(client.get(f"api/images/{image}/pixels").is_success for image, *_ in listed(client))
        response = client.post("api/footage", json={"video": "a.mp4", "first": 28, "count": 3})
        *faults, length = json.loads(response.headers["X-Frames"])["frames"]
        assert faults == [f"a.mp4: expected frame {number}, found a damaged one" for number in (28, 29)]
        assert (
            length == len(response.content)
            and abs(Image.open(io.BytesIO(response.content)) - whole.astype(int)).mean() < 2
        )
        one_fish(folder.parent / "other.mp4", 5)
        assert client.post("api/footage", json={"video": "../other.mp4", "first": 0, "count": 1}).status_code == 404


@pytest.mark.parametrize("fault", ["missing", "re-encoded", "cut short"])
def test_a_video_that_has_changed_is_refused_and_its_marks_are_kept(folder, fault, untaught, tmp_path):
    shapes = one_fish(video := folder / "a.mp4", 60)
    frames, original = mark_frames(video, shapes, 3), video.read_bytes()
    with serving(video) as client:
        if fault == "missing":
            video.unlink()
        elif fault == "re-encoded":
            one_fish(video, 60, crf="30")
        else:
            video.write_bytes(original[: len(original) // 2])
        words = "a.mp4", "arks", "kept", *["re-encoded, cut or damaged"] * (fault != "missing")
        error = client.get(f"api/images/{listed(client)[0][0]}/pixels").json()["error"]
        assert all(word in error for word in words)
    for command in mark(video), mark(folder), run("train", folder, "-o", tmp_path / "fish.asm"):
        assert_refused(command, *words)
    np.testing.assert_array_equal(read_project(folder).shapes, shapes[frames])
    if fault == "re-encoded":
        assert mark(video, "--same-frames").status == 0
    else:
        video.write_bytes(original)
    assert mark(video).status == 0 and read_project(folder).image(2).shape == (200, 240)


def test_a_video_that_nobody_has_marked_may_change(folder):
    one_fish(video := folder / "a.mp4", 60)
    mark(video)
    one_fish(video, 10)
    assert "Marking 10 images" in mark(video).err
    with Store(folder) as store:
        assert len(store.images()) == 10


def test_an_unknown_device_is_refused_before_a_project_is_made(folder, shapes):
    assert_refused(mark(folder, "--device", "tpu"), "expected the device cpu, cuda or mps")
    assert not is_project(folder)


def test_a_file_that_is_no_video_is_named_and_leaves_no_project(folder, shapes):
    (folder / "a.mp4").write_text("<html>Not found</html>")
    assert_refused(mark(folder / "a.mp4"), "a.mp4: expected a video, found a damaged or other file")
    assert_refused(mark(folder / "fish_1.png"), "expected a folder or a video")
    assert not is_project(folder)
    with pytest.warns(asm.ActiveShapeWarning, match="a.mp4: expected a video"), serving(folder) as client:
        assert len(client.statuses()) == 6 and (folder / PROJECT_FILE).exists()
