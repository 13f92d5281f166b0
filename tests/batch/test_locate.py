import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from command import assert_refused, points_of, run, table
from PIL import Image

import activeshape as asm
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


def test_an_image_with_nothing_in_it_gets_a_row_and_is_no_failure(locate):
    Image.new("L", (200, 200), 90).save("wall.png")
    outcome = locate("wall.png")
    [row] = table(outcome.out)
    assert (outcome.status, row["ok"], row["snout_x"], row["reason"]) == (0, "false", "", "nothing found")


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


def test_a_list_names_its_missing_files_and_goes_on(locate):
    Path("list.txt").write_text("typo.png\n")
    assert_refused(locate("list.txt"), "typo.png", "list.txt")
    Path("list.txt").write_text("typo.png\nphotos/fish0.png\n")
    assert [row["ok"] for row in table(locate("list.txt").out)] == ["false", "true"]
