"""Reviewing what `locate` found."""

import numpy as np
import pytest
from command import run, table
from drawn import NAMES, background
from marking.projects import mark, marks, points, serving
from marking.tab import gap
from PIL import Image

import activeshape as asm
from activeshape.marking import read_project

CONFIDENCE = np.array([0.9, 0.6, 0.95, 0.3, 0.8])[:, None] - 0.01 * np.arange(9)


@pytest.fixture
def found(folder, shapes, drawn_model):
    """Results for five of the six images. The fourth's last point is the least sure, and is 6 px off."""
    predicted = shapes[:5].round(2)
    predicted[3, 8] += (6, 0)
    sources = [folder / f"fish_{number}.png" for number in range(1, 6)]
    columns = {"site": list("abcde"), "tolerance_px": ["2"] * 5, "length": ["5"] * 5, "length_uncertainty": ["1"] * 5}
    dataset = asm.Dataset(sources, predicted, drawn_model.scheme, columns=columns, confidence=CONFIDENCE)
    asm.write_dataset(dataset, folder / "found.csv", "csv")
    assert "5 images (5 as predictions" in mark(folder, "--annotations", folder / "found.csv").err
    return predicted


def test_what_locate_writes_is_never_trained_on(folder, shapes, drawn_model, tmp_path):
    drawn_model.save(model := tmp_path / "fish.asm")
    for name, options in ("found.csv", []), ("found.tps", ["--review"]):
        assert run("locate", folder, "-m", model, "-o", tmp_path / name).status == 0
        assert mark(folder, "--annotations", tmp_path / name, *options).status == 0
        with serving(folder) as client:
            assert client.statuses() == ["unmarked"] * 6 and client.server.learner.caught_up().own is None
            assert {point["state"] for point in client.objects(2)[0]["points"].values()} == {"predicted"}
        (folder / "activeshape.sqlite").unlink()


def test_the_worst_is_corrected_and_the_rest_accepted_unchecked(found, folder, shapes, visit):
    with serving(folder) as client:
        tab = visit(client)
        assert tab.texts(".tile .path") == [f"fish_{number}.png" for number in (4, 2, 5, 1, 3, 6)]
        assert tab.texts(".tile .note")[:2] == ["26%", "56%"]
        tab.push("#modes [value=points]")
        assert tab.texts(".tile .which")[:2] == ["eye", "belly"]
        body = 'return Object.values((await load("review")).currentTile().toTile({ x: argument[0], y: argument[1] }))'
        corner = tab.script('const { x, y } = document.querySelector(".tile").getBoundingClientRect(); return [x, y]')
        tab.mouse(np.add(tab.script(body, shapes[3, 8].tolist()), corner), "down", "up").settle().press(
            "ArrowRight", "Enter"
        )
        assert tab.texts(".tile .note")[:3] == ["placed", "accepted", "24%"]
        assert client.server.learner.caught_up().own.ids == client.store.landmarks().ids[7:]
        client.server.learner.caught_up(predicted=True)
        second = tab.push("#modes [value=objects]").texts(".tile .path").index("fish_2.png")
        tab.mouse(tab.centre(".tile canvas", second)).push(".tile .yes").command("rest")
        tab.shows("#rest-text", "4 images").shows("#rest-left", "1 image will stay").push("#rest-accept")
        assert client.statuses() == ["unchecked", "done", "unchecked", "unchecked", "unchecked", "unmarked"]

        file = tab.export("csv")
        exported, checked = asm.read_dataset(file), table((file.parent / "checked.csv").read_text())
        by_hand = np.zeros((5, 9), bool)
        by_hand[1], by_hand[3, 7:] = True, True
        np.testing.assert_allclose(exported.confidence, np.where(by_hand, np.nan, CONFIDENCE), atol=1e-3)
        assert [[row[name] == "true" for name in NAMES] for row in checked] == by_hand.tolist()
        assert gap(exported.shapes, shapes[:5]) < 0.2 and exported.columns["site"] == tuple("abcde")
        assert exported.columns["length"] == ("5", "5", "5", "", "5")
        assert client.server.learner.caught_up().own.model.training.shapes == 2

        tab.press("Control+z")
        assert client.statuses() == ["unmarked", "done", "unmarked", "started", "unmarked", "unmarked"]


def test_any_decision_can_be_taken_back(found, folder, untaught, visit):
    with serving(folder) as client:
        tab = visit(client)
        tab.mouse(tab.centre(".tile canvas")).push(".tile .yes", times=2)
        assert client.statuses()[3] == "done"
        tab.press("Control+z")
        assert client.statuses()[3] == "unmarked"
        tab.push(".tile .yes").press("ArrowRight", "s").reload()
        assert tab.texts(".tile .note")[3:] == ["accepted", "no prediction", "skipped"]
        tab.mouse(tab.centre(".tile canvas", 3)).push(".tile .yes")
        tab.mouse(tab.centre(".tile canvas", 5)).push(".tile .no")
        assert client.statuses() == ["unmarked"] * 6
        tab.press("o", "Enter", "g").type("fish_2").press("Enter").shows(".standing", "Accepted").press("Shift+a")
        assert client.statuses() == ["unmarked"] * 6


def test_the_sheet_is_as_it_was_after_a_tile_was_opened(found, folder, untaught, visit):
    with serving(folder) as client:
        tab = visit(client)
        order = tab.texts(".tile .path")
        tab.push(".tile canvas").press("Enter").command("review")
        assert tab.texts(".tile .path") == order and tab.texts(".tile .note")[0] == "accepted"


def test_images_with_nothing_found_come_first_and_points_with_no_place_do_not(folder, shapes, drawn_model, untaught):
    predicted = shapes[:3].copy()
    predicted[0, 4] = predicted[2] = np.nan
    sources = [folder / f"fish_{number}.png" for number in (1, 2, 3)]
    dataset = asm.Dataset(sources, predicted, drawn_model.scheme, confidence=CONFIDENCE[:3] / 2)
    dataset.confidence[0, 4] = 0.01
    asm.write_dataset(dataset, folder / "found.csv", "csv")
    mark(folder, "--annotations", folder / "found.csv")
    with serving(folder) as client:
        assert [image for image, *_ in client.ask("review", name="objects")["tiles"]] == [3, 2, 1, 4, 5, 6]
        assert client.ask("review", name="points")["tiles"][-1] == [1, 0, "#tail_top"]


def test_a_tile_shows_its_object_upright_under_its_marks_and_opens_it(folder, shapes, taught, visit):
    upright = np.array(Image.open(folder / "fish_1.png"))
    Image.fromarray(np.rot90(upright)).save(folder / "fish_1.png")
    taught.mark(1, marks(points(np.c_[shapes[0][:, 1], 239 - shapes[0][:, 0]])))
    Image.fromarray(background(np.random.default_rng(0))).save(folder / "fish_5.png")
    taught.ask("review", name="objects")
    taught.server.learner.caught_up(predicted=True)  # an image that is not yet searched would come last
    tab = visit(taught).command("review").shows(".tile .note", "doubtful")
    assert tab.texts(".tile .path")[::5] == ["fish_5.png", "fish_1.png"]
    tab.mouse(tab.centre(".tile canvas", 5)).press("h")
    snout, tail, eye, grey = tab.script("""
        const tile = (await load("review")).currentTile(), points = Object.values(tile.item.points);
        const [snout, tail, eye] = [0, 4, 8].map((index) => tile.toTile(points[index]));
        return [snout, tail, eye, tile.canvas.getContext("2d").getImageData(eye.x, eye.y, 1, 1).data[1]];
    """)
    assert snout["x"] < eye["x"] < tail["x"] - 80 and grey < 40
    tab.command("rest").shows("#rest-text", "4 images").press("Escape").push(".tile canvas").shows(
        ".pane .name", "fish_5"
    )


@pytest.mark.parametrize("well_known", [False, True])
def test_imported_predictions_stand_until_the_model_does_better(folder, shapes, drawn_model, monkeypatch, well_known):
    monkeypatch.setattr("activeshape.marking.knowledge.WELL_KNOWN", 5 if well_known else 6)
    sources = [folder / f"fish_{number}.png" for number in range(1, 7)]
    predicted, confidence = shapes + 5, np.full((6, 9), 0.5)
    predicted[5, 0], confidence[5, 0] = shapes[5, 0].round(), 0.9
    dataset = asm.Dataset(sources, predicted, drawn_model.scheme, confidence=confidence)
    asm.write_dataset(dataset, folder / "found.csv", "csv")
    mark(folder, "--annotations", folder / "found.csv")
    with serving(folder) as client:
        ids = client.store.landmarks().ids

        def correct(*images):
            for image in images:
                placed = dict(zip(ids, points(shapes[image - 1]).values(), strict=True))
                client.mark(image, {"objects": [client.objects(image)[0] | {"accepted": True, "points": placed}]})
            client.server.learner.caught_up(predicted=True)
            [sheet] = client.ask("sheets", [6])
            return [(p["x"], p["y"]) for p in sheet.get("shown", sheet["marks"])["objects"][0]["points"].values()]

        assert gap(correct(1), predicted[5]) < 0.001
        improved = correct(2, 3, 4, 5)
        assert gap(improved, shapes[5]) < 3 and (gap(improved[0], predicted[5, 0]) > 0) == well_known
        assert client.statuses()[5] == "unmarked" and len(read_project(folder)) == 5
