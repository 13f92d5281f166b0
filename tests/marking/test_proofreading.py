"""Proofreading tracks: the import and the export, and the whole way from a video in a browser."""

import json
from pathlib import Path

import numpy as np
import pytest
from command import assert_refused, points_of, run, table, wait_until
from marking.films import FOUND, GHOST, LENGTH, LOST, MEETING, SCHEME, faulty_tracks, one_fish, two_fish
from marking.projects import mark, marks, serving
from marking.tab import gap

import activeshape as asm
from activeshape.formats import TRACK_FORMATS
from activeshape.marking import read_project
from activeshape.marking.store import Store
from activeshape.marking.tracks import Change, Rows
from activeshape.model.dataset import PlacedBy

END = LENGTH - 1
MENDING = [
    {"first": MEETING, "last": END, "pairs": [[0, 1], [1, 0]]},
    {"first": 0, "last": END, "pairs": [[2, 0]]},
    {"first": 0, "last": END, "pairs": [[3, -1]]},
]


@pytest.fixture
def video(folder):
    return folder / "tank.mp4"


@pytest.fixture
def fish(video, untaught):
    """The true shapes of a video whose faulty tracks are in its project."""
    shapes = two_fish(video)
    outcome = mark(video, "--annotations", faulty_tracks(video, shapes, video.with_name("tracks.csv")))
    assert "Took in the tracks of 1 video" in outcome.err
    return shapes


def change(client, changes, revision=0):
    return client.post(
        "api/save", json={"sheets": [], "tracks": [{"tracks": 1, "revision": revision, "changes": changes}]}
    )


def exported(client, format="csv"):
    return Path(client.ask("export", format=format, tracks=1)["file"])


def assert_mended(file, fish):
    rows = table(file.read_text())
    expected = [(frame, n) for frame in range(LENGTH) for n in (0, 1) if n or not LOST <= frame < FOUND]
    assert [(int(row["frame"]), int(row["object"])) for row in rows] == expected
    assert [row["time"] for row in rows] == [f"{frame / 30:.6f}" for frame, _ in expected]
    assert "encounter" not in rows[0]
    assert gap(list(map(points_of, rows)), [fish[place] for place in expected]) < 0.002


def test_changes_are_saved_once_and_never_over_those_of_another_tab(video, fish):
    original = video.with_name("tracks.csv").read_bytes()
    with serving(video) as client:
        assert change(client, MENDING).json()["tracks"] == change(client, MENDING).json()["tracks"] == [1]
        assert change(client, MENDING[:1]).status_code == 409
        assert change(client, [{"first": -1, "last": 3, "pairs": [[0, 1]]}], 1).status_code == 400
    assert "Took in" not in mark(video, "--annotations", video.with_name("tracks.csv")).err
    with serving(video) as client:
        assert_mended(exported(client), fish)
    assert video.with_name("tracks.csv").read_bytes() == original


@pytest.mark.parametrize("format", TRACK_FORMATS)
def test_mended_tracks_are_written_in_each_format_for_tracks(video, fish, format):
    for module in TRACK_FORMATS[format].needs:
        pytest.importorskip(module)
    with serving(video) as client:
        change(client, MENDING)
        dataset = asm.read_dataset(exported(client, format), images=video.parent)
    second = dataset.subset(np.array(dataset.columns["object"]) == "1")
    assert [source.index for source in second.sources] == list(range(LENGTH)) and gap(second.shapes, fish[:, 1]) < 0.002
    assert len(dataset) == 2 * LENGTH - (FOUND - LOST)


def test_new_results_replace_earlier_tracks_only_if_nobody_has_worked_on_those(video, fish):
    def ids_after(shift):
        mark(video, "--annotations", faulty_tracks(video, fish + shift, video.with_name("tracks.csv")))
        with Store(video.parent) as store:
            assert store.view().tracks == max(store.tracks())
            return list(store.tracks())

    with serving(video) as client:
        change(client, MENDING)
    assert ids_after(1) == [1, 2] and ids_after(2) == [1, 3]
    with serving(video) as client:
        image = client.ask("frame", tracks=3, frame=5)["sheet"]["image"]
        item = {"accepted": True, "row": [3, 10], "points": {"#eye": {"state": "placed", "x": 1, "y": 2}}}
        client.mark(image, {"objects": [item]})
    assert ids_after(3) == [1, 3, 4]


def test_the_tracks_open_again_unless_another_video_is_named(video, fish):
    def is_proofreading(source):
        assert mark(source).status == 0
        with Store(video.parent) as store:
            return store.view().proofreading

    one_fish(other := video.with_name("other.mp4"), 3)
    assert is_proofreading(video) and not is_proofreading(other)


def test_tracks_need_their_video_and_review_takes_them_as_images(video, fish, tmp_path):
    one_fish(other := tmp_path / "elsewhere/other.mp4", 5)
    assert_refused(mark(other, "--annotations", video.with_name("tracks.csv")), "expected the video of these tracks")
    assert "as predictions to review" in mark(video, "--annotations", video.with_name("tracks.csv"), "--review").err


def test_the_page_and_the_server_agree_on_random_changes(video, fish, visit):
    rng = np.random.default_rng(0)
    with serving(video) as client:
        tab, rows = visit(client), Rows.unpacked(client.store.packed_tracks(1, "array"), len(SCHEME))
        for _ in range(10):
            spans, ids = (
                np.sort(rng.integers(0, LENGTH, (8, 2))).tolist(),
                [rng.permutation(6).tolist() for _ in range(8)],
            )
            pairs = [[[a, b], [b, a]] if c < 3 else [[a, b if c < 5 else -1]] for a, b, c, *_ in ids]
            changes = [{"first": a, "last": b, "pairs": each} for (a, b), each in zip(spans, pairs, strict=True)]
            body = """const { player: { rows } } = await load("proofreading");
                return [...(await load("tracks")).changedTracks(rows, rows.tracks, argument)]"""
            assert tab.script(body, changes) == rows.changed_tracks([Change(**each) for each in changes]).tolist()


def frame(tab):
    return tab.script('return (await load("proofreading")).player.shown')


def on_screen(tab, place):
    body = """
        const { x, y } = toScreen((await load("proofreading")).player.view, { x: argument[0], y: argument[1] });
        const { left, top } = document.getElementById("screen").getBoundingClientRect();
        return [x + left, y + top];
    """
    return np.array(tab.script(body, list(map(float, place))))


def choose(tab, shape, holding=None):
    return tab.mouse(on_screen(tab, shape.mean(0)), "down", "up", holding=holding).settle()


def export_tracks(tab):
    tab.press("e").push("#export-marks").shows("#export-result code", ".csv")
    file = Path(tab.text("#export-result code"))
    tab.press("Escape")
    return file


def test_every_fault_is_reached_and_mended_with_the_keys(video, fish, visit):
    with serving(video) as client:
        tab = visit(client)
        assert tab.texts("#kinds b") == ["4", "1", "2"] and tab.text("#track-count") == "4 tracks"
        tab.press("n").shows("#track-advice", "Tracks 0 and 1 are close")
        assert MEETING - 12 < frame(tab) < MEETING - 3
        tab.press("j").shows("#toast", "both are in frame 0").press("n", "n").shows("#track-advice", "jumps here")
        assert frame(tab) == MEETING
        tab.press("x", "n")
        assert frame(tab) == LOST and tab.text("#track-advice") == f"Track 0 is missing from frame {LOST} to {END}."
        choose(tab.press("n", "i", "i", "i"), fish[FOUND, 0]).shows("#chosen", "Chosen: 2")
        tab.mouse(tab.centre("#lanes") * (0, 1) + (30, -24), "down", "up", holding="Shift").shows("#chosen", "2 and 0")
        tab.press("j", "n").shows("#chosen", "Chosen: 3")
        assert frame(tab) == GHOST
        tab.press("Delete", "ArrowRight", "ArrowRight", "s").shows("#chosen", "Chosen: 4").press("Shift+Delete")
        tab.press("Control+z", "Control+z", "Control+z").shows("#change-count", "2 changes")
        assert frame(tab) == GHOST
        tab.press("Escape", "i", "i", "i", "Shift+Delete").reload()
        assert frame(tab) == GHOST and tab.texts("#kinds b") == ["1", "1", "0"]
        assert_mended(export_tracks(tab), fish)


def test_changes_outlast_a_stopped_server_and_a_second_tab_is_asked(video, fish, visit):
    with serving(video) as client:
        tab, other = visit(client).press("n", "n"), visit(client, beside=True).press("Escape", "i")
    tab.front().press("x").shows("#saving", "Not saved")
    with serving(video) as client:
        tab.shows("#saving", "Saved")
        other.front().press("Shift+Delete").shows("#banner-text", "changed in another tab").push("#take-theirs")
        other.shows("#saving", "Saved").shows("#track-count", "4 tracks")
        assert client.read("tracks/1/changes")["changes"] == MENDING[:1]


def test_the_whole_way_from_a_video_to_proofread_tracks(video, visit, tmp_path):
    shapes, (model, tracks) = one_fish(video), (tmp_path / "fish.asm", tmp_path / "tracks.csv")
    (tmp_path / "fish.json").write_text(json.dumps(SCHEME.to_dict()))
    assert mark(video, "--scheme", tmp_path / "fish.json").status == 0
    with serving(video) as client:
        tab, ids = visit(client), client.store.landmarks().ids
        (_, *_, first), *others = client.read("project")["images"]
        tab.press(">", ">").shows(".standing", "2 frames later").click(shapes[first, 0])
        assert set(tab.states()) == {"open"}  # that click only went back
        for place in shapes[first]:
            tab.click(place)
        tab.press("Enter")
        for image, *_, number in others[2::4]:
            own = {
                id: {"state": "placed", "x": x, "y": y} for id, (x, y) in zip(ids, shapes[number].tolist(), strict=True)
            }
            client.mark(image, marks(own))
        client.server.learner.caught_up()
        tab.reload().shows("#leader", "Your quick model").command("more").shows("#tally", "8 of 40 done")
        assert "the model is least sure of" in tab.text("#toast")
    assert run("train", video.parent, "-o", model, "--method", "cascade").status == 0
    assert run("locate", video, "-m", model, "-o", tracks).status == 0
    assert mark(video, "--annotations", tracks).status == 0
    found = {int(row["frame"]): row for row in table(tracks.read_text())}
    with serving(video) as client:
        tab = visit(client).press("Space")
        wait_until(lambda: frame(tab) > 20)
        tab.press("Space", "g").type(
            str(number := max(set(range(200)) - {row[-1] for row in client.read("project")["images"]}))
        )
        tab.press("Enter")
        snout, true = points_of(found[number])[0], points_of(found[number])[0] + (-9, 6)
        tab.drag_on_screen(on_screen(tab, snout), on_screen(tab, true))
        wait_until(lambda: client.read("tracks/1/corrected"))
        tab.press("ArrowLeft", "Control+z")
        assert frame(tab) == number and not client.read("tracks/1/corrected")
        rows = {int(row["frame"]): row for row in table(export_tracks(tab.press("Control+y").reload()).read_text())}
        assert gap(points_of(rows[number]), [true, *points_of(found[number])[1:]]) < 1
        assert (rows[number]["snout_confidence"], rows[number]["score"]) == ("", "")
        assert all(rows[n][key] == found[n][key] for n in (0, 77) for key in ("object", "score", "time"))
        assert gap([points_of(rows[n]) for n in (0, 77)], [points_of(found[n]) for n in (0, 77)]) == 0
        tab.press("m")
        wait_until(lambda: not tab.texts("#player"))  # the frame's marks are fetched first
        assert tab.settle().states() == ["placed", *["unchecked"] * 8]
    labels = read_project(video.parent)
    [corrected] = [index for index, source in enumerate(labels.sources) if source.index == number]
    assert labels.placed_by[corrected].tolist() == [PlacedBy.PERSON, *[PlacedBy.MODEL] * 8]
    assert run("train", video.parent, "-o", tmp_path / "better.asm", "--method", "cascade").status == 0
