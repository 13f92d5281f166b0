import dataclasses
import json
import math
import os
import re
import shutil
import sqlite3
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from command import assert_refused, points_of, run, table
from drawn import NAMES
from PIL import Image

import activeshape as asm
from activeshape import cli
from activeshape.batch.inputs import find_inputs
from activeshape.batch.job import Job
from activeshape.formats import FORMATS


@pytest.fixture
def locate(fish_model, photos):
    return lambda *arguments: run("locate", "-m", fish_model, *arguments)


def test_a_folder_gives_a_row_an_object_with_its_points(locate, fish):
    outcome = locate("photos")
    rows = table(outcome.out)
    assert outcome.status == 0
    assert outcome.out.startswith("image,frame,object,ok,score,snout_x,snout_y,snout_confidence,")
    assert [Path(row["image"]).name for row in rows] == [f"fish{index}.png" for index in range(6)]
    assert np.abs(np.array([points_of(row) for row in rows]) - fish.shapes).mean() < 1.5
    assert "Found 6 objects in 6 images." in outcome.err


def test_an_image_with_nothing_in_it_gets_a_row_and_is_no_failure(locate, drawn_model):
    Image.new("L", (200, 200), 90).save("wall.png")
    outcome = locate("wall.png")
    [row] = table(outcome.out)
    assert (outcome.status, row["ok"], row["snout_x"]) == (0, "false", "")
    [dropped] = drawn_model.candidates(["wall.png"])
    assert row["reason"] == f"nothing found. The likeliest fit was dropped because {dropped[0].reason}"


def test_explain_adds_the_dropped_fits_after_the_objects(locate, fish, drawn_model):
    Image.fromarray(np.hstack([fish.image(0), fish.image(1)])).save("two.png")
    rows = table(locate("two.png", "--explain", "--max-objects", 1, "--min-score", 0.5).out)
    assert [row["ok"] for row in rows[:2]] == ["true", "false"]
    assert "only 1 were asked for" in [row["reason"] for row in rows]
    assert all(row["snout_x"] for row in rows)


def test_images_reach_a_gpu_in_batches_and_a_bad_one_fails_alone(locate, many, monkeypatch):
    singly, sizes, candidates = locate("many").out, [], asm.Model.candidates

    def counted(model, scenes, *given, **more):
        sizes.append(len(scenes))
        return candidates(model, scenes, *given, **more)

    monkeypatch.setattr(Job, "is_on_gpu", True)
    monkeypatch.setattr(asm.Model, "candidates", counted)
    assert (locate("many").out, max(sizes)) == (singly, 8)


def test_an_unknown_device_is_refused(locate):
    assert_refused(locate("photos", "--device", "abacus"), "cpu, cuda or mps")


@pytest.mark.parametrize("kept", [0, 30, 3000, "text"])
def test_a_bad_file_gets_a_line_and_a_row_and_the_run_goes_on(locate, photos, kept):
    bad = photos / "fish2.png"
    bad.write_bytes(b"plain words" if kept == "text" else bad.read_bytes()[:kept])
    assert_refused(locate("photos/fish2.png"), "error: photos/fish2.png")
    outcome = locate("photos", "-o", "out.csv")
    rows = table(Path("out.csv").read_text())
    assert outcome.status == 1
    assert [row["ok"] for row in rows] == ["true", "true", "false", "true", "true", "true"]
    assert f"error: {rows[2]['reason']}\n" in outcome.err
    assert "1 file could not be read" in outcome.err


@pytest.mark.parametrize("argument", ["typo.png", "typo/*.png", "bare", "x" * 5000], ids=lambda text: text[:10])
def test_an_argument_that_names_nothing_leaves_no_output(locate, argument):
    Path("bare").mkdir()
    assert_refused(locate(argument, "-o", "out.csv"), argument)
    assert not list(Path().glob("out*"))


def test_a_missing_file_among_others_gets_its_row(locate):
    outcome = locate("typo.png", "photos/fish0.png")
    assert (outcome.status, [row["ok"] for row in table(outcome.out)]) == (1, ["false", "true"])


def test_a_damaged_model_is_one_line(photos, fish_model):
    Path("half.asm").write_bytes(fish_model.read_bytes()[:2000])
    assert_refused(run("locate", "photos", "-m", "half.asm", "-o", "out.csv"), "half.asm")
    assert not list(Path().glob("out*"))


@pytest.mark.parametrize("target", ["out.docx", "photos/fish0.png/out.csv", "folder.csv"])
def test_an_impossible_output_is_refused(locate, target):
    Path("folder.csv").mkdir()
    assert_refused(locate("photos", "-o", target, "--overwrite"), str(Path(target)))


def test_a_result_is_replaced_only_when_asked(locate):
    Path("out.csv").write_text("earlier")
    assert_refused(locate("photos", "-o", "out.csv"), "out.csv", "--overwrite")
    assert Path("out.csv").read_text() == "earlier"
    assert locate("photos", "-o", "out.csv", "--overwrite").status == 0
    assert len(table(Path("out.csv").read_text())) == 6
    assert [path.name for path in Path().glob("out*")] == ["out.csv"]


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"muct"}))
@pytest.mark.filterwarnings("ignore:.*rows that are not ok")
def test_every_format_leads_back_to_the_images_and_points(locate, photos, format):
    expected = [points_of(row) for row in table(locate("photos").out)]
    Image.new("L", (200, 200), 90).save("photos/wall.png")
    target = f"results/out{FORMATS[format].suffixes[0]}"
    assert locate("photos", "-o", target, "--format", format).status == 0
    dataset = asm.read_dataset(target, format, images=photos if FORMATS[format].file_for != "dataset" else None)
    assert np.abs(dataset.shapes - expected).max() < (0.51 if format == "dlib" else 0.01)
    assert Path(dataset.sources[3]).samefile("photos/fish3.png")


def test_another_format_with_nothing_found(locate):
    Image.new("L", (200, 200), 90).save("wall.png")
    assert locate("wall.png", "-o", "out.xml").status == 0
    assert "<dataset>" in Path("out.xml").read_text()


@pytest.mark.skipif(os.name == "nt", reason="such names cannot exist")
def test_names_stay_text(locate):
    for name in "=1+1.png", 'a,"b"\n é.png':
        shutil.copy("photos/fish0.png", name)
    Path("\x1b[2J.png").touch()
    outcome = locate("=1+1.png", 'a,"b"\n é.png', "\x1b[2J.png")
    assert [row["image"] for row in table(outcome.out)][:2] == ["'=1+1.png", 'a,"b"\n é.png']
    assert "\x1b" not in outcome.err


def test_overlays_and_crops_mirror_the_folder(locate, photos):
    (photos / "deep").mkdir()
    Image.open(photos / "fish1.png").save(photos / "deep" / "fish0.jpg")
    assert locate("photos", "--overlay", "marked", "--crop", "crops", "--crop-size", 64).status == 0
    overlay = np.array(Image.open("marked/fish0-overlay.png"))
    assert overlay.shape == (200, 240, 3)
    assert np.ptp(overlay, axis=2).max() > 100  # colour on a grey picture
    assert Path("marked/deep/fish0-overlay.jpg").exists()
    assert Image.open("crops/deep/fish0-crop0.png").size == (64, 64)
    assert len(list(Path("crops").rglob("*.png"))) == 7


def test_pictures_beside_the_images_replace_nothing_and_are_not_read_back(locate, photos):
    before = (photos / "fish0.png").read_bytes()
    arguments = "photos", "--overlay", "photos", "--crop", "photos/crops"
    first = locate(*arguments)
    assert_refused(locate(*arguments), "fish0-overlay.png", "--overwrite")
    assert locate(*arguments, "--overwrite").out == first.out
    assert (photos / "fish0.png").read_bytes() == before


@pytest.mark.parametrize("argument", ["photos", "photos/*"])
def test_pictures_of_an_unread_kind_are_named(locate, photos, argument):
    (photos / "fish0.NEF").touch(), (photos / "notes.pdf").touch()
    outcome = locate(argument)
    assert (outcome.status, len(table(outcome.out))) == (0, 6)
    assert f"cannot be read: 1, such as {Path('photos/fish0.NEF')}" in outcome.err


def test_a_lone_landmark_is_cropped_with_its_surroundings(locate, fish):
    eyes = asm.Dataset.from_arrays(fish.sources, fish.shapes[:, 8:])
    asm.train(eyes, method="cascade").save("eye.asm")
    outcome = run("locate", "photos/fish0.png", "-m", "eye.asm", "--one", "--crop", "crops", "--crop-size", 32)
    crop = asm.read_image("crops/fish0-crop0.png")
    x, y = fish.shapes[0, 8].round().astype(int)
    assert outcome.status == 0 and abs(int(crop[16, 16]) - int(fish.image(0)[y, x])) < 30 < np.ptp(crop)


def box_around(shape):
    return [*shape.min(0).round(1), *np.ptp(shape, axis=0).round(1)]


@pytest.mark.parametrize("style", ["plain", "spreadsheet", "corners", "dlib"])
def test_boxes_from_a_file(locate, fish, style):
    x, y, w, h = box_around(fish.shapes[1])
    xml = f"<box left='{x:.0f}' top='{y:.0f}' width='{w:.0f}' height='{h:.0f}'/>"
    name, text = {
        "plain": ("boxes.csv", f"image,left,top,width,height\nphotos/fish1.png,{x},{y},{w},{h}\n"),
        "spreadsheet": (
            "boxes.csv",
            "\ufeffBoxes\r\nX;Y;W;H;File\r\n" + f"{x};{y};{w};{h};".replace(".", ",") + "fish1.png",
        ),
        "corners": ("boxes.csv", f"filename,xmin,ymin,xmax,ymax\nfish1.png,{x},{y},{x + w},{y + h}\n"),
        "dlib": ("boxes.xml", f"<dataset><images><image file='photos/fish1.png'>{xml}</image></images></dataset>"),
    }[style]
    Path(name).write_bytes(text.encode())
    rows = table(locate("photos", "--boxes", name).out)
    assert np.abs(points_of(rows[1]) - fish.shapes[1]).mean() < 1.5
    assert rows[0]["reason"] == "no box was given"


def test_a_box_with_nothing_in_it_is_reported_as_not_ok(locate):
    Image.new("L", (200, 200), 90).save("wall.png")
    Path("boxes.csv").write_text("image,left,top,width,height\nwall.png,40,60,120,70\n")
    [row] = table(locate("wall.png", "--boxes", "boxes.csv", "--crop", "crops").out)
    assert row["ok"] == "false"
    assert row["reason"]
    assert not Path("crops").exists()


@pytest.mark.parametrize(
    ("row", "words"),
    [("fish1.png,1,2,-3,4", "line 2"), ("fish1.png,1,2,wide,4", "line 2"), ("no.png,1,2,3,4", "no.png")],
)
def test_bad_boxes_are_one_line(locate, row, words):
    Path("boxes.csv").write_text(f"image,left,top,width,height\n{row}\n")
    assert_refused(locate("photos", "--boxes", "boxes.csv"), "boxes.csv", words)


def two_fish(fish, path):
    Image.fromarray(np.hstack([fish.image(0), fish.image(1)])).save(path)


def test_overwriting_leaves_no_picture_of_an_earlier_run(locate, photos, fish):
    two_fish(fish, photos / "fish0.png")
    locate("photos", "--crop", "crops")
    (photos / "fish5.png").unlink()
    assert locate("photos", "--crop", "crops", "--overwrite", "--max-objects", 1).status == 0
    assert sorted(path.name for path in Path("crops").iterdir()) == [f"fish{n}-crop0.png" for n in range(5)]


def test_overwriting_spares_another_jobs_pictures_in_a_shared_folder(locate, photos):
    Path("more").mkdir()
    shutil.copy(photos / "fish0.png", "more/other.png")
    locate("photos", "--crop", "crops"), locate("more", "--crop", "crops")
    (photos / "fish4.png").unlink()
    shutil.move(photos / "fish5.png", "fish5.png")
    locate("fish5.png", "--crop", "crops", "--overwrite")
    assert locate("photos", "--crop", "crops", "--overwrite").status == 0
    stems = sorted(path.name.removesuffix("-crop0.png") for path in Path("crops").iterdir())
    assert stems == ["fish0", "fish1", "fish2", "fish3", "fish5", "other"]


@pytest.mark.parametrize(("argument", "own"), [("photos/fish0.png", []), ("photos", ["logo.png"])])
def test_overwriting_spares_what_may_not_be_of_these_inputs(locate, argument, own):
    locate(argument, "--overlay", "marked")
    kept = [Path("marked", name) for name in ("logo-overlay.png", *own)]
    for path in kept:
        path.write_text("mine")
    assert locate(argument, "--overlay", "marked", "--overwrite").status == 0
    assert all(path.read_text() == "mine" for path in kept)


@pytest.mark.skipif(os.name == "nt", reason="such files cannot exist")
def test_a_pipe_and_a_name_too_long_for_its_crop_get_a_row_each(locate, photos):
    os.mkfifo(photos / "pipe.jpg")
    shutil.copy(photos / "fish0.png", photos / f"{'a' * 248}.png")
    outcome = locate("photos", "--crop", "crops")
    first, *others, last = table(outcome.out)
    assert (outcome.status, [row["ok"] for row in others]) == (1, ["true"] * 6)
    assert "rename it" in first["reason"] and "found a pipe" in last["reason"]


def test_no_statement_needs_a_recent_sqlite(locate, monkeypatch):
    """Debian 11 has 3.34, and RHEL 8 has 3.26."""
    statements, connect = [], sqlite3.connect

    def traced(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_trace_callback(statements.append)
        return database

    monkeypatch.setattr(sqlite3, "connect", traced)
    Path("photos/fish0.jpg").touch()
    for more in [], ["--resume"]:
        locate("photos", "-o", "out.csv", "--crop", "crops", *more)
    assert len(statements) > 50
    assert not re.search(r"RETURNING|ON CONFLICT DO|STRICT|DROP COLUMN|UPDATE .* FROM", "\n".join(statements))


def test_on_windows_patterns_are_left_to_us(photos, monkeypatch):
    monkeypatch.setattr(cli, "sys", SimpleNamespace(platform="win32", argv=["activeshape", "locate", "photos/*"]))
    assert cli._unexpanded() == ["locate", "photos/*"]  # Typer expands only a command line that it is not given
    (photos / "Thumbs.db").touch()
    assert len(list(find_inputs(["photos/*"]))) == 6


@pytest.mark.parametrize("target", ["out.tps", "out.json", "points"])
def test_an_image_that_yields_nothing_is_named_in_any_format(locate, target):
    for name in "wall", "floor":
        Image.new("L", (200, 200), 90).save(f"photos/{name}.png")
    errors = locate("photos", "-o", target, *["--format", "pts"] * (target == "points")).err
    assert all(f"{name}.png: not in {target}: nothing found" in errors for name in ("wall", "floor"))


@pytest.fixture
def mixed(photos, fish):
    """fish1.png has two fish, fish2.png none, and fish3.png is damaged."""
    two_fish(fish, photos / "fish1.png")
    Image.new("L", (200, 200), 90).save(photos / "fish2.png")
    (photos / "fish3.png").write_bytes(b"")


def test_one_gives_exactly_a_row_an_image(locate, mixed):
    rows = table(locate("photos", "--one").out)
    assert [Path(row["image"]).name for row in rows] == [f"fish{index}.png" for index in range(6)]
    assert [row["ok"] for row in rows] == ["true", "true", "false", "false", "true", "true"]
    assert rows[2]["snout_x"] and rows[2]["reason"]


def test_one_gives_other_formats_missing_points_and_scales(locate, mixed):
    locate("photos", "--one", "--scale", 0.003, "-o", "out.tps")
    records = Path("out.tps").read_text().split("LM=9\n")[1:]
    assert [f"fish{index}.png" in record for index, record in enumerate(records)] == [True] * 6
    assert [record.count("-1 -1") for record in records] == [0, 0, 9, 9, 0, 0]
    assert "SCALE=0.003" in records[0]


def test_a_least_score(locate, fish, drawn_model):
    noisy = (fish.image(0) + np.random.default_rng(0).normal(0, 25, (200, 240))).clip(0, 255).astype(np.uint8)
    Image.fromarray(noisy).save("noisy.png")
    score = drawn_model.locate(noisy)[0].score
    assert table(locate("noisy.png", "--min-score", score - 0.01).out)[0]["ok"] == "true"
    assert table(locate("noisy.png", "--min-score", (1 + score) / 2).out)[0]["reason"].count("score is below") == 1
    assert "score is below" in table(locate("noisy.png", "--min-score", (1 + score) / 2, "--one").out)[0]["reason"]


def test_scales_from_a_table_or_a_ruler_and_measurements_in_them(locate):
    scheme = {"names": NAMES, "measurements": {"length": {"distance": ["snout", "tail_top"]}}}
    Path("scheme.json").write_text(json.dumps(scheme))
    Path("scales.csv").write_text("image,scale\nfish0.png,0.5\nfish1.png,2\n")
    outcome = locate("photos", "--scheme", "scheme.json", "--scale", "scales.csv")
    rows = table(outcome.out)
    assert [row["scale"] for row in rows] == ["0.5", "2", "", "", "", ""]
    assert float(rows[0]["length"]) == pytest.approx(0.5 * math.dist(*points_of(rows[0])[[0, 4]]), abs=0.01)
    assert float(rows[0]["length_uncertainty"]) > 0 and rows[2]["length"] == ""
    assert "no scale for 4 objects, in photos/fish2.png" in outcome.err.replace(os.sep, "/")
    rows = table(locate("photos", "--scheme", "scheme.json", "--scale", "snout,tail_top=10").out)
    assert [float(row["length"]) for row in rows] == pytest.approx([10] * 6)


def test_sides_and_absent_points(locate, drawn_model, monkeypatch):
    [fit] = drawn_model.locate("photos/fish0.png")
    dataclasses.replace(drawn_model, both_sides=True).save("both.asm")
    monkeypatch.setattr(
        asm.Model, "candidates", lambda *_, **__: [[dataclasses.replace(fit, mirrored=True, absent=(1,))]]
    )
    [row] = table(locate("photos/fish0.png", "-m", "both.asm").out)
    assert (row["side"], row["brow_x"], row["brow_y"]) == ("mirrored", "", "")
    assert "side" not in table(locate("photos/fish0.png").out)[0]


def test_face_columns_and_a_crop_template(locate, portrait):
    outcome = run("locate", portrait, "--face-columns", "--crop", "crops", "--crop-template", "arcface")
    [row] = table(outcome.out)
    assert abs(float(row["yaw"])) < 15 and abs(float(row["gaze_yaw"])) < 15
    assert row["left_eye_shut"] == row["right_eye_shut"] == "0"
    assert Image.open(next(Path("crops").iterdir())).size == (112, 112)
    assert_refused(locate("photos", "--face-columns"))
    assert_refused(locate("photos", "--crop-template", "dlib"), "--crop DIR")


def test_a_list_names_its_missing_files_and_goes_on(locate):
    Path("list.txt").write_text("typo.png\n")
    assert_refused(locate("list.txt"), "typo.png", "list.txt")
    Path("list.txt").write_text("typo.png\nphotos/fish0.png\n")
    assert [row["ok"] for row in table(locate("list.txt").out)] == ["false", "true"]
