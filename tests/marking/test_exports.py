"""An export is one consistent table, and the dialog counts what it leaves out."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from command import run, table
from drawn import NAMES, background
from marking.projects import correct, edit_marks, mark, marks, points, serving
from PIL import Image

import activeshape as asm
from activeshape import faces
from activeshape.formats import FORMATS
from activeshape.marking import read_project
from activeshape.marking.exporting import LISTING

pytestmark = [pytest.mark.usefixtures("untaught"), pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")]
MEASUREMENTS = {"length": {"distance": ["snout", "tail_top"]}, "nose": {"angle": ["brow", "snout", "belly"]}}
RULER = {"ends": [[0, 0], [3, 4]], "length": 10}


@pytest.fixture
def located(folder, shapes, drawn_model, tmp_path):
    """Imports the results of `locate`, which finds nothing in the sixth image."""
    scheme = asm.Scheme.from_dict(drawn_model.scheme.to_dict() | {"measurements": MEASUREMENTS})
    replace(drawn_model, scheme=scheme).save(model := tmp_path / "fish.asm")
    Image.fromarray(background(np.random.default_rng(0))).save(folder / "fish_6.png")

    def locate(*options, name="found.csv", start=()):
        assert run("locate", folder, "-m", model, "-o", folder / name, *options).status == 0
        assert mark(folder, "--annotations", folder / name, *start).status == 0
        return folder / name

    return locate


def exported(client, format, **options):
    return Path(client.ask("export", format=format, **options)["file"])


def assert_consistent(row):
    snout, tail, brow, belly = (
        complex(float(row[f"{name}_x"]), float(row[f"{name}_y"])) for name in ("snout", "tail_top", "brow", "belly")
    )
    assert float(row["nose"]) == pytest.approx(abs(np.angle((brow - snout) / (belly - snout), deg=True)), abs=0.01)
    if row.get("scale") == "":
        assert row["length"] == ""
    else:
        assert float(row["length"]) == pytest.approx(abs(tail - snout) * float(row.get("scale", 1)), abs=0.01)


@pytest.mark.parametrize("format", ["csv", "copy"])
@pytest.mark.parametrize("options", [[], ["--scale", "0.5"]])
@pytest.mark.parametrize("ruler", ["none", "one", "all"])
def test_measurements_follow_the_points_and_the_scale(located, folder, format, options, ruler):
    located(*options)
    with serving(folder) as client:
        for image in 1, 2, 3:
            correct(client, image, {0: (40, 90)} if image == 1 else {}, "unchecked")
        if ruler == "one":
            edit_marks(client, 2, ruler=RULER)
        elif ruler == "all":
            client.define(client.read("landmarks")["landmarks"] | {"scale": 2, "scale_replaces": True})
        rows = [row for row in table(exported(client, format).read_text()) if row["ok"] == "true"]
    usual = "2" if ruler == "all" else "0.5" if options else "" if ruler == "one" else None
    assert [row.get("scale") for row in rows[:3]] == [usual, usual if ruler == "none" else "2", usual]
    assert (rows[0]["snout_x"], rows[0]["snout_confidence"], rows[0]["score"]) == ("40", "", "")
    assert rows[0]["eye_confidence"] and rows[1]["score"] and len(rows) == (5 if format == "copy" else 3)
    assert rows[1]["nose_uncertainty"] and rows[1]["length_uncertainty"]
    for row in rows:
        assert_consistent(row)
        assert ("in pixels" in row.get("measurement_notes", "")) == ("scale" not in row)


def test_a_measurement_that_cannot_be_computed_is_never_stale(located, folder, tmp_path):
    """Earlier releases wrote results that do not say how they were measured."""
    results = asm.read_dataset(file := located())
    (folder / "activeshape.sqlite").unlink()
    asm.write_dataset(replace(results, scheme=asm.Scheme(names=NAMES)), file, "csv")
    mark(folder, "--annotations", file)
    with serving(folder) as client:
        correct(client, 1, {0: (40, 90)}, "unchecked")
        correct(client, 2, {}, "unchecked")
        assert "how to measure length, nose" in " ".join(client.ask("cautions", format="csv"))
        first, second = table(exported(client, "csv").read_text())
    assert first["length"] == "" != second["length"]
    mark(folder, "--model", tmp_path / "fish.asm")
    assert read_project(folder).columns["length"][0]


@pytest.mark.parametrize("format", ["csv", "copy"])
def test_face_columns_follow_the_points(folder, shapes, format):
    scheme, face = asm.Scheme.load("ibug68"), np.random.default_rng(0).uniform(20, 180, (68, 2)).round()
    headings = faces.COLUMNS[:6]  # those of the first tables, which must still follow
    columns = {heading: ["9"] for heading in ("tolerance_px", *headings)}
    dataset = asm.Dataset([folder / "fish_1.png"], face[None], scheme, columns=columns, confidence=np.ones((1, 68)))
    asm.write_dataset(dataset, folder / "found.csv", "csv")
    mark(folder, "--annotations", folder / "found.csv")
    face[66] = 100, 190
    with serving(folder) as client:
        correct(client, 1, {66: (100, 190)}, "unchecked")
        [row] = table(exported(client, format).read_text())
    assert [float(row[heading]) for heading in headings] == pytest.approx([*faces.columns(face).values()][:6], abs=1e-3)


def test_a_rejected_fit_is_never_ok_and_a_marked_one_is(located, folder, shapes):
    before = (file := located()).read_text().splitlines()
    with serving(folder) as client:
        edit_marks(client, 1, skipped=True)
        edit_marks(client, 2, objects=[])
        placed = dict(zip(client.store.landmarks().ids, points(shapes[5]).values(), strict=True))
        client.mark(6, marks(placed))
        text = exported(client, "copy").read_text()
    assert [row["ok"] for row in table(text)] == ["false", "false", "true", "true", "true", "true"]
    assert [row["reason"] for row in table(text)] == ["rejected by a person"] * 2 + [""] * 4
    assert [bool(row["length"]) for row in table(text)] == [False] * 2 + [True] * 4
    assert text.splitlines()[3:6] == before[3:6] and file.read_text().splitlines() == before
    assert_consistent(table(text)[5])


@pytest.mark.parametrize("format", ["csv", "tps", "coco"])
def test_unchecked_points_are_marked_or_left_out_and_counted(located, folder, format):
    located()
    with serving(folder) as client:
        correct(client, 1, {0: (40, 90)}, "unchecked")
        if format != "csv":
            assert "include the unchecked" in client.post("api/export", json={"format": format}).json()["error"]
        correct(client, 2, {}, "accepted")
        cautions, dataset = client.ask("cautions", format=format), asm.read_dataset(exported(client, format))
        whole = exported(client, format, unchecked=True)
    assert len(asm.read_dataset(whole)) == 2 and (whole.parent / "checked.csv").exists()
    checked = np.isnan(read_project(folder).confidence)
    assert checked.sum(1).tolist() == [1, 9]
    if format == "csv":
        np.testing.assert_array_equal(np.isnan(dataset.confidence), checked)
    else:
        assert [source.name for source in dataset.sources] == ["fish_2.png"]
        assert any("unchecked points" in line and "(1), such as fish_1.png" in line for line in cautions)


def test_a_copy_that_cannot_mark_unchecked_points_gets_none_unless_asked(located, folder):
    file = located(name="found.tps", start=["--review"])
    with serving(folder) as client:
        correct(client, 1, {0: (40, 90), 1: (70, 70)}, "unchecked")
        item = client.objects(1)[0]
        item["points"][client.store.landmarks().ids[1]]["state"] = "unchecked"
        edit_marks(client, 1, objects=[item])
        assert "unchecked points of 1 " in " ".join(client.ask("cautions", format="copy"))
        for unchecked, moved in (False, 1), (True, 2):
            shapes = asm.read_dataset(exported(client, "copy", unchecked=unchecked)).shapes
            assert (abs(shapes - asm.read_dataset(file).shapes) > 0.01).any(2).sum() == moved


@pytest.mark.parametrize("format", FORMATS)
def test_an_image_with_no_object_is_listed_or_counted_and_so_is_all_that_is_left_out(client, shapes, folder, format):
    client.mark(1, marks(points(shapes[0])))
    client.mark(2, {"objects": [], "empty": True})
    client.mark(3, marks(points(shapes[2])) | {"skipped": True})
    client.mark(4, marks(points(shapes[3]), accepted=False))
    cautions, file = " ".join(client.ask("cautions", format=format)), exported(client, format)
    for words in "skipped images (1), such as fish_3", "accepted yet (1), such as fish_4", "yet (2), such as fish_5":
        assert words in cautions
    assert ("cannot list (1), such as fish_2" in cautions) == (format not in LISTING)
    options = {"format": format, "images": None if format == "yolo" else folder}
    assert len(asm.read_dataset(file, **options)) == 1
    if format == "yolo":
        assert [path.read_text() for path in file.rglob("fish_2.txt")] == [""]
    elif format in LISTING:
        assert [it.name for it in asm.read_dataset(file, **options, keep_empty=True).sources][1:] == ["fish_2.png"]
    if format == "coco":
        assert len(json.loads(file.read_text())["annotations"]) == 1
    if format == "dlib":
        assert file.read_text().count("<box") == 1


def test_an_added_object_has_the_scale_that_the_page_shows_for_its_image(folder, shapes):
    dataset = asm.Dataset([folder / "fish_1.png"], shapes[:1], asm.Scheme(names=NAMES), scales=[0.5])
    asm.write_dataset(dataset, folder / "fish.csv")
    mark(folder, "--annotations", folder / "fish.csv")
    with serving(folder) as client:
        [item] = client.objects(1)
        edit_marks(client, 1, objects=[item, item | {"record": None}])
        assert client.ask("open", image=1)["scale"] == 0.5
    assert read_project(folder).scales.tolist() == [0.5, 0.5]
