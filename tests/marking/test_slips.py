"""Steps that people take by accident, and that must lose, swap or move no mark."""

from dataclasses import replace

import numpy as np
import pytest
from command import run
from drawn import NAMES, background, draw_fish, fish_shape
from marking.projects import IDS, landmarks, mark, marks, points, serving
from marking.tab import gap
from PIL import Image

import activeshape as asm
from activeshape.marking import read_project
from activeshape.marking.starting import adopt_model

NOWHERE = (15, 185)  # far from any fish


@pytest.fixture
def accepted(client, untaught, shapes):
    """The first image is accepted, and is the one that the page opens."""
    client.mark(1, marks(points(shapes[0])))
    client.ask("view", image=1)
    return client


def write_tps(folder, shapes, numbers=(3, 1, 2), curve=False):
    """As tpsDig writes it, with y up."""
    lines = []
    for number in numbers:
        rows = [f"{x:.5f} {200 - y:.5f}" for x, y in shapes[number - 1].round()]
        lines += ["LM=6", *rows[:6], "CURVES=1", "POINTS=3", *rows[6:]] if curve else ["LM=9", *rows]
        lines += [
            f"IMAGE=fish_{number}.png",
            f"ID=specimen {number}",
            f"SCALE=0.0{number}0000",
            "COMMENT=caught in May",
        ]
    (file := folder / "fish.tps").write_bytes("\r\n".join([*lines, ""]).encode())
    return file


@pytest.mark.parametrize("steps", [["Control+z"], ["r", "Control+z", "Control+z"]])
def test_undoing_the_bin_stores_the_marks_again(taught, accepted, visit, shapes, steps):
    before, tab = accepted.objects(1), visit(accepted).command("discard")
    assert accepted.objects(1) == []
    if len(steps) == 1:
        accepted.server.learner._publish()  # as when the retraining ends
        tab.shows(".standing", "Predicted")
    tab.press(*steps).shows(".standing", "Accepted")
    assert tab.text("#saving") == "Saved" and accepted.objects(1) == before and accepted.statuses()[0] == "done"


def test_restoring_in_any_order_gives_the_first_order(accepted, visit, shapes):
    accepted.define(landmarks() | {"contours": [IDS[:6]]})
    tab = visit(accepted).row(2).command("remove").row(4).command("remove")
    assert tab.texts("#removed button") == [f"Restore {NAMES[2]}", f"Restore {NAMES[5]}"]
    tab.push("#removed button").push("#removed button")
    assert gap(asm.read_dataset(tab.export("tps")).shapes[0], shapes[0]) < 0.001
    assert accepted.names() == list(NAMES) and accepted.store.landmarks().contours == [IDS[:6]]


def test_a_landmark_with_no_marks_can_be_restored(client, visit):
    tab = visit(client).row(3).command("remove").reload().push("#removed button")
    assert tab.texts("#landmarks .name") == client.names() == list(NAMES)


def test_moving_one_point_of_a_tps_changes_one_line(folder, shapes, untaught, visit):
    file = write_tps(folder, shapes)
    before = file.read_bytes()
    mark(folder, "--annotations", file)
    with serving(folder) as client:
        tab = visit(client).push("#queue .row")
        exported = tab.drag(tab.shape()[4], (200, 50)).export("tps").read_bytes()
        changed = [new for old, new in zip(before.split(b"\n"), exported.split(b"\n"), strict=True) if old != new]
        assert [list(map(float, line.split())) for line in changed] == [pytest.approx([200, 150], abs=0.01)]
        tab.press("e").choose("#format", "copy").push("#export-marks").shows("#export-result", "1 changed")
    assert file.read_bytes() == before and [new.read_bytes() for new in folder.glob("exports/*/fish.tps")] == [exported]


def test_an_object_that_is_marked_again_keeps_its_scale_and_id(folder, shapes, untaught, visit):
    mark(folder, "--annotations", write_tps(folder, shapes))
    with serving(folder) as client:
        tab = visit(client).push("#queue .row", 1).command("discard").click(shapes[1][0]).command("accept")
        exported = asm.read_dataset(tab.export("tps"))
    assert exported.ids == ("specimen 3", "specimen 1", "specimen 2") and exported.scales.tolist() == [0.03, 0.01, 0.02]


def test_a_new_landmark_leaves_curves_as_curves_and_its_gaps_are_told_first(folder, shapes, untaught, visit):
    mark(folder, "--annotations", write_tps(folder, shapes, curve=True))
    with serving(folder) as client:
        tab = visit(client).push("#queue .row").command("add").click((120, 100)).press("e")
        tab.shows("#marks-cautions", "landmarks that the file does not have (1), such as 6").choose("#format", "tps")
        tab.shows("#marks-cautions", "Not accepted yet on 2 of 3 objects, and written as missing: 6")
        assert "on 2 of 3 objects" in tab.text("#model-cautions") and not (folder / "exports").exists()
        text = tab.press("Escape").export("tps").read_text()
    assert text.count("LM=7") == text.count("CURVES=1") == text.count("POINTS=3") == 3


def test_a_model_that_would_lack_a_landmark_is_told_first(accepted, visit):
    tab = visit(accepted).press("d", "n").click(NOWHERE).press("e")
    tab.shows("#model-cautions", "The model will lack point_9")


def test_a_double_click_accepts_one_image(taught, visit):
    tab = visit(taught)
    at = tab.centre("[data-command=accept]")
    tab.mouse(at, "down", "up", 0.15, "down", "up").shows(".pane .name", "fish_2.png")
    assert taught.statuses() == ["done"] + ["unmarked"] * 5


def test_an_edit_made_while_the_server_is_down_is_saved_when_it_is_back(folder, shapes, untaught, visit):
    with serving(folder) as client:
        client.define(landmarks())
        client.mark(1, marks(points(shapes[0]), accepted=False))
        tab = visit(client)
    tab.drag(shapes[0][0], (30, 40)).shows("#banner", "does not answer")
    with serving(folder) as client:
        tab.shows("#saving", "Saved")
        assert client.objects(1)[0]["points"][IDS[0]] == {"state": "placed", "x": 30, "y": 40}


def test_rings_on_show_stay_when_a_retraining_ends(client, visit, shapes, drawn_model, untaught):
    client.mark(1, marks(points(shapes[0] + 9)))
    client.server.learner.caught_up()
    tab = visit(client)
    seen = tab.shape()
    adopt_model(client.store, drawn_model, "fish.asm")
    client.server.learner.notify()
    assert gap(tab.shows(".newer", "newer model").shape(), seen) == 0
    assert gap(tab.push(".newer").shape(), shapes[1]) < 3 < gap(seen, shapes[1])
    tab.press("Control+z", "Enter")
    assert gap([(p["x"], p["y"]) for p in client.objects(2)[0]["points"].values()], seen) == 0


def test_a_click_on_the_background_changes_nothing(taught, visit):
    tab = visit(taught)
    seen = tab.shape()
    assert gap(tab.click(seen[2]).click(NOWHERE).shape(), seen) == 0 and taught.objects(1) == []
    assert tab.texts("#landmarks .selected") == []
    assert tab.click(seen[2]).command("missing").click(NOWHERE).states()[2] == "missing"
    tab.press("d").command("empty").press("a").click(NOWHERE).click(seen[0]).shows(".standing", "No object")
    assert taught.read("images/2/marks")["marks"] == {"objects": [], "empty": True}
    assert tab.command("empty").text(".standing") == "Predicted"
    assert tab.press("s", "a", "s").text(".standing") == "Predicted" and taught.statuses()[1] == "unmarked"


def test_a_near_click_and_a_short_drag_move_a_selected_ring(taught, visit):
    tab = visit(taught)
    rings, pixel = tab.shape(), 1 / tab.script("return state.panes[0].view.scale")
    assert gap(tab.click(rings[0]).click(rings[0], off=(7, 0)).shape()[0] - rings[0], (7 * pixel, 0)) < 0.01
    ring = tab.shape()[4]
    assert gap(tab.drag(ring, np.add(ring, (0, 3 * pixel))).shape()[4] - ring, (0, 3 * pixel)) < 0.01
    assert tab.press("w").click(NOWHERE).states().count("placed") == 3


def delete_a_misclick(tab, shapes):
    tab.click(NOWHERE).press("Delete")


def go_next_and_back(tab, shapes):
    tab.command("next").click(NOWHERE).click((200, 20)).command("previous")


def start_again(tab, shapes):
    tab.command("discard").click(shapes[0][0]).click(shapes[0][1])


@pytest.mark.parametrize(
    "slip",
    [delete_a_misclick, go_next_and_back, start_again, lambda tab, _: tab.reload(), lambda tab, _: tab.press("Escape")],
    ids=["delete", "next", "bin", "reload", "escape"],
)
def test_a_slip_on_the_first_image_leaves_the_landmarks_that_were_meant(blank, untaught, visit, shapes, slip):
    tab = visit(blank).click(shapes[0][0]).click(shapes[0][1])
    slip(tab, shapes)
    assert "Click each landmark" in tab.text("#advice")
    assert gap(tab.click(shapes[0][2]).shape(), shapes[0][:3]) < 0.01
    tab.press("Enter").click(NOWHERE)
    assert [point.name for point in blank.store.landmarks().points] == ["point_0", "point_1", "point_2"]
    assert blank.statuses()[0] == "done"


def test_a_click_on_a_marker_of_the_first_image_selects_it(blank, untaught, visit, shapes):
    tab = visit(blank).click(shapes[0][0]).click(shapes[0][1]).click(shapes[0][0], off=(3, 0))
    assert len(blank.names()) == 2 and tab.texts("#landmarks .selected .name") == ["point_0"]


def test_a_second_object_on_the_first_image_defines_no_landmarks(blank, untaught, visit, shapes):
    tab = visit(blank).click((20, 20)).click((60, 20)).press("o").click((120, 150)).click((170, 150))
    assert len(blank.names()) == 2 and len(blank.objects(1)) == 2 and "each landmark" not in tab.text("#advice")


@pytest.mark.parametrize(("then", "left"), [("click", [0, 5, 2]), ("Delete", [0, 2]), ("Enter", [0, 2])])
def test_a_deleted_point_of_the_first_image_keeps_its_place(blank, untaught, visit, shapes, then, left):
    tab = visit(blank).click(shapes[0][0]).click(shapes[0][1]).click(shapes[0][2]).row(1).press("Delete")
    tab.click(shapes[0][5]) if then == "click" else tab.press(then)
    found = [blank.objects(1)[0]["points"][id] for id in blank.store.landmarks().ids]
    assert gap([(point["x"], point["y"]) for point in found], shapes[0][left]) < 0.01


def test_next_to_do_goes_on_before_an_image_has_loaded(client, visit):
    client.ask("view", order="doubt")
    body = """
        const { openNextToMark } = await load("navigation");
        return [1, 2, 3, 4].map(() => (openNextToMark(), page.activePane().wanted));
    """
    assert visit(client).script(body) == [2, 3, 4, 5]


def test_adding_a_landmark_adds_one(accepted, visit):
    visit(accepted).command("add").click((120, 100)).click(NOWHERE).press("d").click((200, 20))
    assert len(accepted.names()) == 10


def test_deleting_a_new_landmarks_first_point_loses_none_of_its_others(accepted, visit, shapes):
    accepted.mark(2, marks(points(shapes[1])))
    tab = visit(accepted).press("n").click((120, 100)).press("d")
    tab.drag(tab.shape()[9], NOWHERE).press("a").reload().row(9).press("Delete")
    assert accepted.statuses()[:2] == ["done", "done"]
    assert gap(tab.push("#removed button").press("d").shape()[9], NOWHERE) < 0.01


@pytest.mark.parametrize("landmark", [0, 5])
def test_a_click_on_any_point_of_a_second_object_finds_it(taught, folder, shapes, visit, landmark):
    rng = np.random.default_rng(0)
    both = [fish_shape(rng, (110, 100)), fish_shape(rng, (330, 110))]
    Image.fromarray(draw_fish(draw_fish(background(rng, 440), both[0]), both[1])).save(folder / "fish_1.png")
    taught.mark(1, marks(points(both[0]), accepted=False))
    tab = visit(taught).press("o").click(both[1][landmark]).shows(".standing", "Object 2 of 2")
    assert gap(tab.shape(), both[1]) < 4
    tab.press("Enter")
    assert gap(read_project(folder).shapes, both) < 4


def test_going_to_a_name_opens_that_very_name(folder, shapes, visit):
    (folder / "z").mkdir()
    for old, new in enumerate(["37.png", "z/7.png", "70.png", "17.png"], 1):
        (folder / f"fish_{old}.png").rename(folder / new)
    with serving(folder) as client:
        assert visit(client).press("g").type("7.png").press("Enter").text(".pane .path") == "z/7.png"


@pytest.mark.parametrize("option", ["--annotations", "--model"])
def test_the_same_command_resumes_after_renaming_and_removing(folder, shapes, drawn_model, untaught, visit, option):
    file = folder / ("fish.csv" if option == "--annotations" else "fish.asm")
    dataset = asm.Dataset.from_arrays([folder / "fish_1.png"], shapes[:1], scheme=drawn_model.scheme)
    asm.write_dataset(dataset, file) if option == "--annotations" else drawn_model.save(file)
    assert mark(folder, option, file).status == 0
    with serving(folder) as client:
        visit(client).row(0).press("F2").type("nose").press("Enter").row(8).command("remove")
    assert mark(folder, option, file).status == 0
    with serving(folder) as client:
        assert visit(client).texts("#landmarks .name") == ["nose", *NAMES[1:8]]


def test_a_numbered_tps_of_more_images_opens_with_a_named_model(folder, shapes, drawn_model, untaught, visit):
    drawn_model.save(folder / "fish.asm")
    file = write_tps(folder, shapes)
    (folder / "fish_3.png").unlink()
    outcome = mark(folder, "--annotations", file, "--model", folder / "fish.asm")
    assert outcome.status == 0 and "of 2 images" in outcome.err and "lacks: fish_3.png" in outcome.err
    with serving(folder) as client:
        tab = visit(client).push("#queue .row")
        assert tab.texts("#landmarks .name") == list(NAMES) and gap(tab.shape(), shapes[0].round()) < 0.001


def test_side_by_side_goes_to_the_last_image_and_then_says_what_is_next(taught, visit):
    for image in 3, 4, 5, 6:
        taught.mark(image, {"objects": [], "empty": True})
    tab = visit(taught).press("p", "Enter")
    assert tab.text(".pane.active .name") == "fish_2.png" and tab.texts("#finished") == []
    tab.press("Enter").shows("#finished", "activeshape train")
    assert taught.statuses() == ["done"] * 6


def test_the_title_and_the_count_agree(accepted, visit, shapes):
    tab = visit(accepted).press("o", "d", "a")
    assert (tab.text(".standing"), tab.text("#tally"), accepted.statuses()[0]) == ("Accepted", "1 of 6 done", "done")
    tab.click(shapes[0][3]).press("Delete")
    assert (tab.text(".standing"), tab.text("#tally")) == ("1 point to do", "0 of 6 done")


def test_a_mouse_alone_finishes_a_folder_with_an_unreadable_image(folder, shapes, untaught, visit):
    deep = folder / ("a very long name of a season, a site and a camera/" * 3)
    deep.mkdir(parents=True)
    (folder / "fish_1.png").rename(deep / "fish_1.png")
    (folder / "fish_2.png").write_text("not an image")
    for number in 4, 5, 6:
        (folder / f"fish_{number}.png").unlink()
    with serving(folder) as client:
        tab = visit(client)
        cut = 'return [...document.querySelectorAll(".path .name")].filter((n) => n.scrollWidth > n.clientWidth).length'
        assert tab.script(cut) == 0 and tab.text(".pane .name") == "/fish_1.png"
        tab.click(shapes[0][0]).click(shapes[0][1]).click(NOWHERE).command("delete")
        tab.push("#landmarks .index", 0).push("#landmarks .index", 1).command("help").push("#help [data-command=join]")
        tab.command("accept").shows(".problem", "skip").command("unmarked").command("empty").command("skip")
        tab.shows("#finished-text", "2 checked, 1 skipped")
        assert client.statuses() == ["done", "skipped", "done"] and len(client.store.landmarks().contours) == 1


def test_some_pairs_reach_the_model(client, shapes, visit):
    client.mark(1, marks(points(shapes[0])))
    tab = visit(client).row(4).row(5, holding="Control").command("pair").press("e").push("#export-model")
    file = tab.shows("#export-result code", ".asm").text("#export-result code")
    scheme = asm.load_model(file).scheme
    assert scheme == replace(scheme, pairs=((4, 5),), mirror=None)
    assert next(line for line in run("inspect", file).out.splitlines() if "Mirror pairs" in line).split()[2][0] == "1"
    tab.press("Escape").command("midline")
    assert read_project(client.store.folder).scheme.mirror == (0, 1, 2, 3, 5, 4, 6, 7, 8)
