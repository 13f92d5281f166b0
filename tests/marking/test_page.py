"""The page's main paths, end to end in each browser."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from command import run, wait_until
from drawn import NAMES, background
from marking.projects import IDS, landmarks, mark, marks, points, serving
from marking.tab import gap
from PIL import Image

import activeshape as asm
from activeshape.marking import PROJECT_FILE, read_project
from activeshape.marking.starting import adopt_model


def test_from_nothing_to_a_trained_model(blank, visit, shapes, folder, tmp_path):
    tab = visit(blank).press("p")
    for point in shapes[0]:
        tab.click(point)
    assert tab.states(0) == ["placed"] * 9 and gap(tab.shape(0), shapes[0]) < 0.01
    assert tab.states(1) == ["predicted"] * 9 and gap(tab.shape(1), shapes[1]) < 3

    tab.press("p", "Enter").shows(".pane.active .name", "fish_2.png").shows("#leader", "learned from 1 object.")
    tab.press("r").shows("#landmarks .note", "%")
    before, target = tab.shape(), shapes[1][0] + (-12, 6)
    assert gap(before, shapes[1]) < 6
    dragged = tab.drag(before[0], target).shape()
    assert tab.states() == ["placed"] + ["predicted"] * 8
    assert gap(dragged[0], target) < 0.01 and gap(dragged[1:], before[1:]) > 0.01

    assert gap(tab.press("Control+z").shape(), before) == 0 and tab.states() == ["predicted"] * 9
    assert gap(tab.press("Control+Shift+z").shape(), dragged) == 0
    assert gap(tab.reload().shape(), dragged) == 0 and tab.states() == ["placed"] + ["predicted"] * 8

    tab.drag(target, shapes[1][0]).press("Enter").shows("#tally", "2 of 6")
    exported = asm.read_dataset(tab.export("tps"))
    assert [source.name for source in exported.sources] == ["fish_1.png", "fish_2.png"]
    assert gap(exported.shapes, shapes[:2]) < 6 and exported.image(1).shape == (200, 240)

    tab.press("e").push("#export-model").shows("#export-result code", ".asm")
    saved = asm.load_model(tab.text("#export-result code"))
    assert run("train", folder, "-o", tmp_path / "fish.asm", "--method", "cascade").status == 0
    for model in saved, asm.load_model(tmp_path / "fish.asm"):
        assert model.training.shapes == 2 and gap(model.fit(folder / "fish_5.png").points, shapes[4]) < 6


def test_the_page_says_what_locate_will_give(client, visit, shapes):
    for image in 1, 2, 3, 4:
        client.mark(image, marks(points(shapes[image - 1])))
    record, tab = client.server.learner.caught_up().own.model.training, visit(client)
    tab.shows("#leader", "Your quick model predicts. It learned from 4 objects.")
    assert tab.text("#error") == f"{record.held_out_error:.1f} px"
    assert f"finds {record.held_out_found:.0%} of" in tab.text("#outlook")
    tab.drag(tab.shape()[8], (30, 30)).press("Enter").shows("#effort", "you corrected 1 of 9 points")


def test_no_error_is_shown_for_a_model_that_does_not_predict(client, visit, shapes, drawn_model):
    adopt_model(client.store, drawn_model, "fish.asm")
    for image in 1, 2, 3:
        client.mark(image, marks(points(shapes[image - 1])))
    assert client.server.learner.caught_up().own.model.training.held_out_error
    assert not visit(client).shows("#leader", "The starting model predicts.").texts("#error, #chart")


def test_either_image_of_the_pair_predicts_the_other(client, visit, shapes):
    tab = visit(client).press("p").click(shapes[0][0], pane=0).click(shapes[1][1], pane=1)
    assert tab.states(0)[:3] == ["placed", "predicted", "open"] and tab.states(1)[:3] == ["predicted", "placed", "open"]
    assert gap(tab.shape(0)[:2], shapes[0][:2]) < 6 < gap(shapes[0][1], shapes[1][1])
    assert gap(tab.shape(1)[:2], shapes[1][:2]) < 6 < gap(shapes[0][0], shapes[1][0])


def test_a_hand_edit_survives_predicting_again_and_leaving_in_mid_drag(taught, visit):
    tab = visit(taught)
    tab.drag(tab.shape()[8], (30, 30)).press("r")
    assert gap(tab.shape()[8], (30, 30)) < 0.01
    tab.mouse(tab.on_screen(tab.shape()[0]), "down", (600, 300)).reload().mouse("up")
    assert gap(tab.shape()[8], (30, 30)) < 0.01 and tab.states() == ["predicted"] * 8 + ["placed"]


def test_a_point_placed_at_high_zoom_stays_where_it_was_put(client, visit):
    tab = visit(client).press("1", *"======").shows(".zoom", "800%").click((120.25, 100.625))
    assert gap(tab.press("f").shape()[0], (120.25, 100.625)) < 0.002
    tab.row(0).press("ArrowRight", "Shift+ArrowDown", "Alt+ArrowUp")
    stored = client.objects(1)[0]["points"][IDS[0]]
    assert (stored["x"], stored["y"]) == pytest.approx((121.25, 110.525), abs=0.002)
    assert gap(tab.press("Control+z").shape()[0], (120.25, 100.625)) < 0.002


@pytest.mark.parametrize("defined", [0, 9])
def test_close_points_can_be_placed_and_a_double_click_places_one(blank, visit, defined):
    blank.define(landmarks(defined))
    tab, near = visit(blank), (101 if defined else 103, 100)
    tab.click((100, 100)).click(near)
    tab.mouse(tab.aim((150, 100)), "down", "up", "down", "up")
    assert tab.settle().states().count("placed") == 3
    assert gap(tab.shape()[:3], [(100, 100), near, (150, 100)]) < 0.01


def test_a_prediction_outside_the_image_can_be_grabbed(client, visit, shapes):
    client.mark(1, marks(points([(-20, 50), *shapes[0][1:]], "predicted"), accepted=False))
    assert gap(visit(client).drag((-20, 50), (15, 60)).shape()[0], (15, 60)) < 0.01


def test_the_whole_shape_moves_turns_and_scales(client, visit, shapes):
    client.mark(1, marks(points(shapes[0], "predicted"), accepted=False))
    tab = visit(client).press("t").drag(shapes[0].mean(0), np.add(shapes[0].mean(0), (10, -5)))
    assert gap(tab.shape(), shapes[0] + (10, -5)) < 0.01
    handles = 'return (await load("viewport")).shapeHandles(state.panes[0])'
    corner = complex(
        *tab.script('const { x, y } = document.querySelector(".surface").getBoundingClientRect(); return [x, y]')
    )
    for pick, factor in (lambda box: box["knob"], 1j), (lambda box: box["corners"][0], 0.5):
        box, before = tab.script(handles), tab.shape() @ [1, 1j]
        centre, grip = (complex(p["x"], p["y"]) + corner for p in (box["centre"], pick(box)))
        grip, end = np.round([grip, centre + (grip - centre) * factor])
        exact = (end - centre) / (grip - centre)
        factor = exact / abs(exact) if factor == 1j else abs(exact)
        after = tab.drag_on_screen((grip.real, grip.imag), (end.real, end.imag)).shape() @ [1, 1j]
        assert np.diff(after) == pytest.approx(np.diff(before) * factor, abs=0.02)
    assert tab.states() == ["predicted"] * 9


def test_undo_goes_back_to_the_image_that_was_accepted(taught, visit):
    tab = visit(taught)
    tab.click(tab.shape()[1]).press("Space")
    assert tab.states()[:3] == ["predicted", "accepted", "predicted"]
    tab.press("Enter").shows(".pane .name", "fish_2.png").press("Control+z").shows(".pane .name", "fish_1.png")
    assert tab.states().count("accepted") == 1 and taught.statuses()[:2] == ["started", "unmarked"]


def test_missing_and_deleted_points(client, untaught, visit, shapes, folder):
    client.mark(1, marks(points(shapes[0]), accepted=False))
    tab = visit(client).click(shapes[0][2]).press("m").click(shapes[0][3]).press("Delete")
    assert tab.states()[1:5] == ["placed", "missing", "open", "placed"]
    tab.press("Enter").shows("#toast", "1 point still open")
    assert np.isnan(read_project(folder).shapes[0, :, 0]).nonzero()[0].tolist() == [2, 3]
    assert client.statuses()[0] == "started"


def test_a_point_predicted_absent_is_accepted_as_missing(client, untaught, visit, shapes):
    predicted = points(shapes[0], "predicted")
    predicted[IDS[8]]["absent"] = True
    client.mark(1, marks(predicted, accepted=False))
    tab = visit(client)
    assert tab.texts("#landmarks .note")[8] == "absent?"
    tab.press("Enter")
    assert client.objects(1)[0]["points"][IDS[8]] == {"state": "missing"} and client.statuses()[0] == "done"


def test_landmarks_are_named_joined_paired_and_reordered(client, visit, shapes):
    client.mark(1, marks(points(shapes[0]), accepted=False))
    tab, name = visit(client), '<img src=x onerror="throw 1">&é'
    tab.click(shapes[0][0]).press("F2").type(name).press("Tab").type("crown").press("Enter")
    tab.row(0).row(2, holding="Shift").press("j", "j").click(shapes[0][4]).row(5, holding="Control").press("y")
    stored = client.store.landmarks()
    assert client.names()[:2] == [name, "crown"] and tab.text("#landmarks .name") == name
    assert stored.contours == [[*IDS[:3], IDS[0]]] and stored.points[4].partner == IDS[5]

    tab.row(8).command("up").drag_on_screen(
        tab.centre("#landmarks .name", 0), np.add(tab.centre("#landmarks .name", 2), (0, 9))
    )
    order = [1, 2, 0, 3, 4, 5, 6, 8, 7]
    assert client.store.landmarks().ids == [IDS[i] for i in order] and gap(tab.shape(), shapes[0][order]) == 0
    assert tab.press("Control+z", "Control+z").texts("#landmarks .name")[2:] == list(NAMES[2:])


def test_a_project_can_start_from_a_built_in_scheme(blank, visit):
    tab = visit(blank)
    tab.mouse(tab.centre("#starts button", tab.texts("#starts button").index("bioid20")), "down", "up")
    wait_until(blank.names)
    tab.reload().shows("#advice", f"Click to place {asm.Scheme.load('bioid20').names[0]}")
    assert tab.states() == ["open"] * 20


def test_the_ruler_gives_the_scale_of_one_image_or_of_all(client, untaught, visit, shapes, folder):
    for image in 1, 2, 3:
        client.mark(image, marks(points(shapes[image - 1])))
    tab = visit(client).push("#queue .row").command("ruler").click((20, 20)).click((120, 20))
    tab.type("0").press("Enter").shows("#ruler-problem", "above zero")
    tab.press("Control+a").type("2,5").press("Enter").shows(".scale", "0.025 a pixel")
    np.testing.assert_allclose(read_project(folder).scales, [0.025, np.nan, np.nan], rtol=1e-4)
    tab.press("d", "k").click((20, 20)).click((20, 70)).type("10").push("#ruler [value=all]")
    dataset = read_project(folder)
    np.testing.assert_allclose(dataset.scales, [0.025, 0.2, 0.2], rtol=1e-4)
    assert gap(dataset.shapes, shapes[:3]) == 0
    tab.push(".unscale")
    assert np.isnan(read_project(folder).scales[1:]).all()


@pytest.mark.parametrize("replaced", [True, False])
def test_the_ruler_for_all_can_replace_imported_scales_also_from_review(folder, shapes, untaught, visit, replaced):
    images = [folder / "fish_1.png", folder / "fish_2.png"]
    asm.write_dataset(asm.Dataset.from_arrays(images, shapes[:2], scales=[0.5, 0.5]), folder / "old.csv")
    mark(folder, "--annotations", folder / "old.csv")
    with serving(folder) as client:
        tab = visit(client).command("review")
        tab.mouse(tab.centre(".tile canvas", tab.texts(".tile .path").index("fish_2.png"))).press("k")
        tab.shows("#advice", "first end").click((20, 20)).click((20, 70)).type("10")
        if not replaced:
            tab.push("#replace-scales")
        tab.push("#ruler [value=all]").shows(".pane .name", "fish_2").shows(".scale", "0.2 a pixel")
        tab.press("g").type("fish_1").press("Enter").shows(".pane .name", "fish_1")
        tab.shows(".scale", "0.2 a pixel" if replaced else "0.5 a pixel")
        np.testing.assert_allclose(asm.read_dataset(tab.export("csv")).scales, [0.2 if replaced else 0.5, 0.2])


def test_two_fingers_pan_and_a_wheel_zooms(client, visit):
    tab = visit(client)
    before = tab.on_screen((0, 0), (100, 0))
    assert tab.scroll((600, 300), 0, -120).on_screen((0, 0), (100, 0))[:, 0] @ [-1, 1] > 1.2 * (before[:, 0] @ [-1, 1])
    before = tab.reload().on_screen((0, 0), (100, 0))
    np.testing.assert_allclose(tab.scroll((600, 300), 12, 30).on_screen((0, 0), (100, 0)), before - (12, 30))


def test_two_tabs_cannot_silently_overwrite_each_other(client, visit):
    first, second = visit(client), visit(client, beside=True)
    first.front().click((50, 50))
    second.front().click((90, 90)).shows("#banner", "fish_1.png was changed in another tab")
    assert second.text("#saving") == "Not saved" and client.objects(1)[0]["points"][IDS[0]]["x"] == 50
    assert second.push("#take-theirs").shows("#saving", "Saved").shape()[0].tolist() == [50, 50]

    second.drag((50, 50), (70, 70))
    first.front().drag((50, 50), (20, 20)).push("#keep-mine").shows("#saving", "Saved")
    assert client.objects(1)[0]["points"][IDS[0]]["x"] == 20


def test_a_failed_save_is_plain_to_see_and_is_tried_again(client, visit, folder):
    tab = visit(client)
    with closing(sqlite3.connect(folder / PROJECT_FILE, isolation_level=None)) as database:
        database.execute("CREATE TRIGGER full BEFORE UPDATE ON images BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
        tab.click((50, 50)).shows("#banner", "disk is full")
        assert tab.text("#saving") == "Not saved" and client.objects(1) == []
        database.execute("DROP TRIGGER full")
    tab.shows("#saving", "Saved")
    assert tab.texts("#banner") == [] and client.objects(1)[0]["points"][IDS[0]]["x"] == 50


def test_a_save_whose_answer_is_lost_can_be_undone(client, visit):
    tab = visit(client)
    tab.script("""
        const { fetch } = window;
        window.fetch = async (path, options) => {
            const response = await fetch.call(window, path, options);
            if (path !== "api/save") return response;
            window.fetch = fetch;
            throw new TypeError("lost");
        };
    """)
    tab.click((50, 50)).press("Control+z").shows("#saving", "Saved")
    assert client.read("images/1/marks") == {"image": 1, "revision": 2, "marks": {"objects": []}}


@pytest.mark.parametrize(("suffix", "dtype"), [("png", np.uint8), ("tif", np.uint16)])
def test_contrast_starts_as_the_model_sees_it_and_holds_across_images_and_reloads(folder, visit, suffix, dtype):
    folder.mkdir()
    for name, level in ("a", 20), ("b", 10):
        pixels = np.zeros((60, 80), dtype)
        pixels[:, 40:], pixels[0, 0] = level, np.iinfo(dtype).max
        Image.fromarray(pixels).save(folder / f"{name}.{suffix}")
    with serving(folder) as client:
        tab = visit(client)
        assert tab.brightness((60, 30)) == pytest.approx(asm.read_image(folder / f"a.{suffix}")[30, 60], abs=1)
        assert tab.press("c").brightness((60, 30)) == 255
        assert tab.press("d").brightness((60, 30)) == pytest.approx(128, abs=1)
        wait_until(lambda: client.store.view().image == 2)
        assert tab.reload().brightness((60, 30)) == pytest.approx(128, abs=1)


def test_turned_damaged_and_oddly_named_images(folder, visit):
    folder.mkdir()
    upright, exif = np.zeros((80, 48), np.uint8), Image.Exif()
    upright[:24, :24], exif[274] = 255, 6
    names = ["a&b é.jpg", "b&lt;i&gt;.png"]
    for name in names:
        Image.fromarray(np.rot90(upright)).save(folder / name, exif=exif)
    Path(folder / "c.png").write_text("not an image")
    with serving(folder) as client:
        tab = visit(client)
        for name in names:
            assert tab.text(".pane .name") == name and asm.read_image(folder / name)[10, 10] > 240
            assert tab.brightness((10, 10)) > 240 and tab.brightness((38, 10)) < 15 and tab.brightness((10, 70)) < 15
            tab.press("d")
        tab.shows(".problem", "c.png: expected a JPEG").press("Enter", "?").shows("#help", "Next image to do")


def test_the_queue_puts_the_least_sure_first_and_goes_down_the_list(taught, folder, visit):
    Image.fromarray(background(np.random.default_rng(0))).save(folder / "fish_5.png")
    tab = visit(taught).choose("#order", "doubt").shows("#queue .name", "fish_5.png")
    taught.server.learner.caught_up(predicted=True)
    tab.script('await until(() => state.queue.every(({ score }) => score !== undefined), () => "scores")')
    listed = [name for name in tab.texts("#queue .name") if name != "fish_1.png"]
    assert [tab.press("u").text(".pane .name") for _ in listed] == listed
    tab.push("#queue .row").shows(".standing", "Doubtful").press("Shift+Enter")
    assert taught.statuses() == ["unmarked"] * 4 + ["done", "unmarked"]
