"""End to end, in headless Chromium."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from command import run
from drawn import NAMES, background, draw_fish, fish_shape
from marking.projects import IDS, landmarks, marks, points, serving
from PIL import Image

import activeshape as asm
from activeshape.marking import PROJECT_FILE, read_project


def gap(a, b):
    return np.linalg.norm(np.subtract(a, b), axis=-1).max()


def test_from_nothing_to_a_trained_model(blank, visit, shapes, folder, tmp_path):
    tab = visit(blank).press("p")
    for point in shapes[0]:
        tab.click(point)
    assert tab.states(0) == ["placed"] * 9 and gap(tab.shape(0), shapes[0]) < 0.01
    assert tab.states(1) == ["predicted"] * 9 and gap(tab.shape(1), shapes[1]) < 3

    tab.press("p", "Enter").shows(".pane.active .name", "fish_2.png").shows("#model-state", "Trained on 1 shape")
    tab.shows("#landmarks .note", "%")
    before, target = tab.shape(), shapes[1][0] + (-12, 6)
    assert gap(before, shapes[1]) < 6
    dragged = tab.drag(before[0], target).shape()
    assert tab.states() == ["placed"] + ["predicted"] * 8
    assert gap(dragged[0], target) < 0.01 and gap(dragged[1:], before[1:]) > 0.01

    assert gap(tab.press("Control+z").shape(), before) == 0 and tab.states() == ["predicted"] * 9
    assert gap(tab.press("Control+Shift+z").shape(), dragged) == 0
    tab.page.reload()
    assert gap(tab.settle().shape(), dragged) == 0 and tab.states() == ["placed"] + ["predicted"] * 8

    tab.drag(target, shapes[1][0]).press("Enter").shows("#tally", "2 of 6").press("e")
    tab.page.select_option("#format", "tps")
    tab.page.click("#export-marks")
    exported = asm.read_dataset(tab.shows("#export-result code", ".tps").text("#export-result code"))
    assert [source.name for source in exported.sources] == ["fish_1.png", "fish_2.png"]
    assert gap(exported.shapes, shapes[:2]) < 6 and exported.image(1).shape == (200, 240)

    tab.page.click("#export-model")
    saved = asm.load_model(tab.shows("#export-result code", ".asm").text("#export-result code"))
    assert run("train", folder, "-o", tmp_path / "fish.asm").status == 0
    for model in saved, asm.load_model(tmp_path / "fish.asm"):
        assert model.training.shapes == 2 and gap(model.fit(folder / "fish_5.png").points, shapes[4]) < 6


def test_either_image_of_the_pair_predicts_the_other(client, visit, shapes):
    tab = visit(client).press("p").click(shapes[0][0], pane=0).click(shapes[1][1], pane=1)
    assert tab.states(0)[:3] == ["placed", "predicted", "open"] and tab.states(1)[:3] == ["predicted", "placed", "open"]
    assert gap(tab.shape(0)[:2], shapes[0][:2]) < 6 < gap(shapes[0][1], shapes[1][1])
    assert gap(tab.shape(1)[:2], shapes[1][:2]) < 6 < gap(shapes[0][0], shapes[1][0])


def test_a_hand_edit_survives_predicting_again_and_closing_the_tab(client, visit, shapes):
    client.mark(1, marks(points(shapes[0])))
    client.server.learner.caught_up()
    tab = visit(client)
    tab.drag(tab.shape()[8], (30, 30)).press("r")
    assert gap(tab.shape()[8], (30, 30)) < 0.01
    tab.page.mouse.move(*tab.on_screen(tab.shape()[0]))
    tab.page.mouse.down()
    tab.page.mouse.move(600, 300)
    tab.page.close()
    again = visit(client)
    assert gap(again.shape()[8], (30, 30)) < 0.01 and again.states() == ["predicted"] * 8 + ["placed"]


def test_a_point_placed_at_high_zoom_stays_where_it_was_put(client, visit):
    tab = visit(client).press("1", *"++++++").shows(".zoom", "800%").click((120.25, 100.625))
    assert gap(tab.press("f").shape()[0], (120.25, 100.625)) < 0.002
    tab.row(0).click()
    tab.press("ArrowRight", "Shift+ArrowDown", "Alt+ArrowLeft")
    stored = client.objects(1)[0]["points"][IDS[0]]
    assert (stored["x"], stored["y"]) == pytest.approx((121.15, 110.625), abs=0.002)
    assert gap(tab.press("Control+z").shape()[0], (120.25, 100.625)) < 0.002


@pytest.mark.parametrize("defined", [0, 9])
def test_close_points_can_be_placed_and_a_double_click_places_one(blank, visit, defined):
    blank.define(landmarks(defined))
    tab = visit(blank).click((100, 100)).click((101, 100))
    tab.page.mouse.dblclick(*tab.on_screen((150, 100)))
    assert tab.settle().states().count("placed") == 3
    assert gap(tab.shape()[:3], [(100, 100), (101, 100), (150, 100)]) < 0.01


def test_a_prediction_outside_the_image_can_be_grabbed(client, visit, shapes):
    client.mark(1, marks(points([(-20, 50), *shapes[0][1:]], "predicted"), accepted=False))
    assert gap(visit(client).drag((-20, 50), (15, 60)).shape()[0], (15, 60)) < 0.01


def test_the_whole_shape_moves_turns_and_scales(client, visit, shapes):
    client.mark(1, marks(points(shapes[0], "predicted"), accepted=False))
    tab = visit(client).press("t").drag(shapes[0].mean(0), np.add(shapes[0].mean(0), (10, -5)))
    assert gap(tab.shape(), shapes[0] + (10, -5)) < 0.01
    handles = 'return (await import("./page/viewport.js")).shapeHandles(state.panes[0])'
    surface = tab.page.locator(".surface").first.bounding_box()
    for pick, factor in (lambda box: box["knob"], 1j), (lambda box: box["corners"][0], 0.5):
        box, before = tab.script(handles), tab.shape() @ [1, 1j]
        centre, grip = (complex(p["x"] + surface["x"], p["y"] + surface["y"]) for p in (box["centre"], pick(box)))
        end = centre + (grip - centre) * factor
        after = tab.drag_on_screen((grip.real, grip.imag), (end.real, end.imag)).shape() @ [1, 1j]
        assert np.diff(after) == pytest.approx(np.diff(before) * factor, abs=0.02)
    assert tab.states() == ["predicted"] * 9


def test_undo_goes_back_to_the_image_that_was_accepted(client, visit, shapes):
    client.mark(1, marks(points(shapes[0], "predicted"), accepted=False))
    tab = visit(client).click(shapes[0][1]).press("Space")
    assert tab.states()[:3] == ["predicted", "accepted", "predicted"]
    tab.press("Enter").shows(".pane .name", "fish_2.png").press("Control+z").shows(".pane .name", "fish_1.png")
    assert tab.states().count("accepted") == 1 and client.statuses()[:2] == ["started", "unmarked"]


def test_missing_and_deleted_points(client, visit, shapes, folder):
    client.mark(1, marks(points(shapes[0]), accepted=False))
    tab = visit(client).click(shapes[0][2]).press("m").click(shapes[0][3]).press("Delete")
    assert tab.states()[1:5] == ["placed", "missing", "open", "placed"]
    tab.press("Enter").shows("#toast", "1 point still open")
    assert np.isnan(read_project(folder).shapes[0, :, 0]).nonzero()[0].tolist() == [2, 3]
    assert client.statuses()[0] == "started"


def test_a_second_object_is_predicted_from_one_click(folder, shapes, visit):
    rng = np.random.default_rng(0)
    both = [fish_shape(rng, (110, 100)), fish_shape(rng, (330, 110))]
    Image.fromarray(draw_fish(draw_fish(background(rng, 440), both[0]), both[1])).save(folder / "fish_7.png")
    with serving(folder) as client:
        client.define(landmarks())
        for image in 1, 2, 3:
            client.mark(image, marks(points(shapes[image - 1])))
        client.mark(7, marks(points(both[0]), accepted=False))
        client.server.learner.caught_up()
        tab = visit(client).press("g")
        tab.page.keyboard.type("_7")
        tab.press("Enter", "o").click(both[1][0]).shows(".standing", "Object 2 of 2")
        assert gap(tab.shape(), both[1]) < 6
        tab.press("Enter")
    assert [source.name for source in read_project(folder).sources][3:] == ["fish_7.png"] * 2


def test_landmarks_are_named_joined_paired_removed_and_restored(client, visit, shapes):
    client.mark(1, marks(points(shapes[0]), accepted=False))
    tab, name = visit(client), '<img src=x onerror="throw 1">&é'
    tab.click(shapes[0][0]).press("F2")
    tab.page.keyboard.type(name)
    tab.press("Tab").page.keyboard.type("crown")
    tab.press("Enter").row(0).click()
    tab.row(2).click(modifiers=["Shift"])
    tab.press("j", "j").click(shapes[0][4]).row(5).click(modifiers=["Control"])
    tab.press("y")
    stored = client.read("landmarks")
    assert [point["name"] for point in stored["points"][:2]] == [name, "crown"] and tab.text("#landmarks .name") == name
    assert stored["contours"] == [[*IDS[:3], IDS[0]]] and stored["points"][4]["partner"] == IDS[5]

    tab.click(shapes[0][6]).press("Shift+Delete")
    assert len(tab.states()) == 8
    tab.page.get_by_text(f"Restore {NAMES[6]}").click()
    assert gap(tab.settle().shape(), shapes[0]) == 0


def test_a_project_can_start_from_a_built_in_scheme(blank, visit):
    tab = visit(blank)
    with tab.page.expect_navigation():
        tab.page.get_by_text("bioid20").click()
    tab.settle().shows("#advice", f"Click to place {asm.Scheme.load('bioid20').names[0]}")
    assert tab.states() == ["open"] * 20


def test_two_tabs_cannot_silently_overwrite_each_other(client, visit):
    first, second = visit(client), visit(client)
    first.page.bring_to_front()
    first.click((50, 50))
    second.page.bring_to_front()
    second.click((90, 90)).shows("#banner", "fish_1.png was changed in another tab")
    assert second.text("#saving") == "Not saved" and client.objects(1)[0]["points"][IDS[0]]["x"] == 50
    second.page.click("#take-theirs")
    assert second.shows("#saving", "Saved").shape()[0].tolist() == [50, 50]

    second.drag((50, 50), (70, 70))
    first.page.bring_to_front()
    first.drag((50, 50), (20, 20)).page.click("#keep-mine")
    first.shows("#saving", "Saved")
    assert client.objects(1)[0]["points"][IDS[0]]["x"] == 20


def test_a_failed_save_is_plain_to_see_and_is_tried_again(client, visit, folder):
    tab = visit(client)
    with closing(sqlite3.connect(folder / PROJECT_FILE, isolation_level=None)) as database:
        database.execute("CREATE TRIGGER full BEFORE UPDATE ON images BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
        tab.click((50, 50)).shows("#banner", "disk is full")
        assert tab.text("#saving") == "Not saved" and client.objects(1) == []
        database.execute("DROP TRIGGER full")
    tab.shows("#saving", "Saved")
    assert tab.page.is_hidden("#banner") and client.objects(1)[0]["points"][IDS[0]]["x"] == 50


@pytest.mark.parametrize(("suffix", "dtype"), [("png", np.uint8), ("tif", np.uint16)])
def test_contrast_holds_across_images_and_reloads(folder, visit, suffix, dtype):
    folder.mkdir()
    for name, level in ("a", 20), ("b", 10):
        pixels = np.zeros((60, 80), dtype)
        pixels[:, 40:], pixels[0, 0] = level, np.iinfo(dtype).max
        Image.fromarray(pixels).save(folder / f"{name}.{suffix}")
    with serving(folder) as client:
        tab = visit(client)
        assert tab.brightness((60, 30)) <= 20
        assert tab.press("c").brightness((60, 30)) == 255
        assert tab.press("d").brightness((60, 30)) == pytest.approx(128, abs=1)
        while client.read("project")["settings"].get("image") != 2:
            tab.settle()
        assert visit(client).brightness((60, 30)) == pytest.approx(128, abs=1)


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
        tab.shows(".problem", "c.png: expected a JPEG").press("Enter", "?").shows(
            "#help", "Next image that is not done"
        )


def test_the_queue_puts_the_least_sure_first(folder, shapes, visit):
    Image.fromarray(background(np.random.default_rng(0))).save(folder / "fish_5.png")
    with serving(folder) as client:
        client.define(landmarks())
        for image in 1, 2, 3:
            client.mark(image, marks(points(shapes[image - 1])))
        tab = visit(client).shows("#error", "px")
        tab.page.select_option("#order", "doubt")
        tab.shows("#queue .name", "fish_5.png").press("u").shows(".pane .name", "fish_5.png").press("Shift+Enter")
        assert client.statuses() == ["done"] * 3 + ["unmarked", "done", "unmarked"]
