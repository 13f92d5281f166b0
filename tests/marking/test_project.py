"""The project file: what it keeps, and what is read from it as labels."""

import json
import shutil
import sqlite3
import subprocess
import sys
import unicodedata
from contextlib import closing, nullcontext
from pathlib import Path

import msgspec
import numpy as np
import pytest
from drawn import NAMES
from formats.pictures import dicom
from marking.projects import IDS, landmarks, mark, marks, points, serving
from PIL import Image

import activeshape as asm
from activeshape.marking import PROJECT_FILE, is_project, read_project
from activeshape.marking.landmarks import Landmarks, from_scheme, to_scheme
from activeshape.marking.store import Store
from activeshape.model.scheme import BUILT_IN

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("opened", [False, True])
def test_a_project_of_format_version_1_gives_the_same_points(tmp_path, opened):
    folder = shutil.copytree(FIXTURES / "project-v1", tmp_path / "copy")
    expected = json.loads((FIXTURES / "project-v1.json").read_text())
    if opened:
        with serving(folder) as client:
            assert client.statuses() == expected["statuses"] and client.store.view().contrast["shallow"].high == 220
            assert client.store.landmarks().points[8].removed and "id-eye" in client.objects(1)[0]["points"]
    before = (folder / PROJECT_FILE).read_bytes()
    with pytest.warns(asm.ActiveShapeWarning, match="fish_3.png"):
        dataset = read_project(folder)
    assert (folder / PROJECT_FILE).read_bytes() == before
    assert [source.name for source in dataset.sources] == expected["images"]
    assert dataset.scheme == asm.Scheme.from_dict(expected["scheme"])
    np.testing.assert_array_equal(dataset.shapes, np.array(expected["shapes"], float))


@pytest.mark.parametrize("opened", [False, True])
def test_a_project_of_format_version_2_opens_whole(tmp_path, opened, untaught):
    folder = shutil.copytree(FIXTURES / "project-v2", tmp_path / "copy")
    expected = json.loads((FIXTURES / "project-v2.json").read_text())
    if opened:
        with serving(folder) as client:
            assert client.server.learner.caught_up().starter.ids[:2] == ["#snout", "#fin"]
            assert client.read("project")["origin"]["name"] == "found.csv"
    before = (folder / PROJECT_FILE).read_bytes()
    with Store(folder) as store:
        imports = store.imports().items()
        found = {
            "statuses": {name: status for _, name, status in store.images()},
            "landmarks": store.landmarks(),
            "view": store.view(),
            "errors": store.setting("errors"),
            "imports": {file: {key: getattr(it, key) for key in expected["imports"][file]} for file, it in imports},
            "marks": {name: sheet.marks for name, sheet in store.sheets()},
            "records": {name: store.records(image) for image, name, _ in [*store.images(), (None, "", "")]},
        }
    assert json.loads(msgspec.json.encode(found)) == {key: expected[key] for key in found}
    with pytest.warns(asm.ActiveShapeWarning, match="fish_4.png"):
        dataset = read_project(folder)
    assert (folder / PROJECT_FILE).read_bytes() == before
    assert [source.name for source in dataset.sources] == expected["images"]
    assert dataset.scheme == asm.Scheme.from_dict(expected["scheme"])
    assert {heading: list(cells) for heading, cells in dataset.columns.items()} == expected["columns"]
    assert list(dataset.ids) == expected["ids"]
    for field in "shapes", "confidence", "scales", "boxes":
        np.testing.assert_array_equal(getattr(dataset, field), np.array(expected[field], float))


@pytest.mark.parametrize("back", ["never away", "before reading", "before marking", "while marking"])
def test_format_version_1_keeps_what_was_imported_and_moves_marks_on_unequal_pixels(tmp_path, untaught, back):
    folder = shutil.copytree(FIXTURES / "project-v1", tmp_path / "copy")
    names = ["nose", "tail", "fin"]
    origin = {"name": "fish", "names": names, "reference": ["#nose", "#tail"], "detector": None}
    old = {"points": [{"id": f"#{name}", "name": name, "partner": None} for name in names[:2]], "contours": []}
    old |= {"removed": [{"id": "#fin", "name": "fin", "index": 2}], "origin": origin, "revision": 2}
    item = {
        "accepted": True,
        "points": {f"#{name}": {"x": 4, "y": 10 * i, "state": "accepted"} for i, name in enumerate(names)},
    }
    item |= {"id": "a", "group": "b", "scale": 0.5, "box": [1, 2, 3, 4]}
    dicom(np.zeros((40, 40), np.uint16), "MONOCHROME2", 16, PixelSpacing=[0.2, 0.1])(folder / "scan.dcm")
    with closing(sqlite3.connect(folder / PROJECT_FILE, isolation_level=None)) as database:
        database.execute("UPDATE settings SET value = ? WHERE key = 'landmarks'", [json.dumps(old)])
        database.execute("UPDATE images SET marks = ?, status = 'done'", [json.dumps({"objects": [item]})])
        database.execute("UPDATE images SET name = 'scan.dcm' WHERE id = 4")
    (scheme := tmp_path / "scheme.json").write_text(json.dumps({"names": names}))
    if back != "never away":
        away = (folder / "scan.dcm").rename(tmp_path / "scan.dcm")
    assert mark(folder, "--scheme", scheme).status == 0
    if back != "never away":
        with pytest.warns(asm.ActiveShapeWarning, match=r"needed to upgrade their marks \(1\), such as scan.dcm"):
            assert len(read_project(folder)) == 3
        with serving(folder) if back == "while marking" else nullcontext() as client:
            stale = client and client.read("images/4/marks")
            away.rename(folder / "scan.dcm")
            if client:
                assert client.ask("open", image=4)["marks"]["objects"][0]["points"]["#tail"]["y"] == 20.5
                assert client.post("api/save", json={"sheets": [stale]}).status_code == 409
    if back == "before marking":
        assert mark(folder).status == mark(folder).status == 0
    before = (folder / PROJECT_FILE).read_bytes()
    dataset = read_project(folder)
    assert (folder / PROJECT_FILE).read_bytes() == before
    assert (dataset.ids, dataset.groups, dataset.scheme.reference) == (("a",) * 4, ("b",) * 4, (0, 1))
    assert dataset.scales.tolist() == [0.5] * 4 and dataset.boxes[[0, 3]].tolist() == [[1, 2, 3, 4], [1, 4.5, 3, 8]]
    assert dataset.shapes[[0, 3]].tolist() == [[[4, 0], [4, 10]], [[4, 0.5], [4, 20.5]]]


@pytest.mark.parametrize("away", [False, True])
@pytest.mark.parametrize(
    "attributes, down",
    [
        ({"PixelAspectRatio": [2, 1]}, 2),
        ({"PixelSpacing": [0.2, 0.1], "PixelAspectRatio": [2, 1]}, 1),  # format 2 stretched it already
        ({"ImagerPixelSpacing": [0.3, 0.1], "EstimatedRadiographicMagnificationFactor": 1.1}, 1),
        ({}, 1),
    ],
)
def test_marks_of_format_2_follow_an_image_that_is_newly_stretched(tmp_path, attributes, down, away, recwarn):
    folder = shutil.copytree(FIXTURES / "project-v2", tmp_path / "copy")
    dicom(np.zeros((200, 240), np.uint16), "MONOCHROME2", 16, **attributes)(scan := tmp_path / "scan.dcm")
    with closing(sqlite3.connect(folder / PROJECT_FILE, isolation_level=None)) as database:
        [(image,)] = database.execute(
            "SELECT min(image) FROM records JOIN images ON images.id = image AND status = 'done'"
        )
        ruler = json.dumps({"ends": [[0, 0], [0, 10]], "length": 5})
        change = "UPDATE images SET name = 'scan.dcm', marks = json_set(marks, '$.ruler', json(?)) WHERE id = ?"
        database.execute(change, [ruler, image])

    def heights():
        with Store(folder) as store:
            store.waiting()
            marks, records = store.sheet(image).marks, store.records(image).values()
        points = [point for item in [*marks.objects, *records] for point in item.points.values()]
        return np.array([marks.ruler.ends[1][1], *(point.y for point in points if point.y is not None)])

    before = heights()
    if away:
        assert mark(folder).status == 0
        assert "scan.dcm" not in [source.name for source in read_project(folder).sources]
        assert any("needed to upgrade their marks (1)" in str(warning.message) for warning in recwarn)
    scan.rename(folder / "scan.dcm")
    for _ in range(3):  # as other commands read it, and then after each of two starts
        assert heights() == pytest.approx((before + 0.5) * down - 0.5) and len(before) > 10
        assert mark(folder).status == 0


def test_an_import_waits_for_an_image_that_is_away(folder, shapes, tmp_path, recwarn):
    images = [folder / "fish_1.png", folder / "fish_2.png"]
    asm.write_dataset(asm.Dataset.from_arrays(images, shapes[:2]), folder / "old.tps")
    mark(folder)
    away = images[0].rename(tmp_path / "away.png")
    assert "lacks: fish_1.png" in mark(folder, "--annotations", folder / "old.tps").err
    away.rename(images[0])
    mark(folder, "--annotations", folder / "old.tps")
    np.testing.assert_allclose(read_project(folder).shapes, shapes[:2], atol=1e-3)


def test_a_removed_prediction_stays_removed_when_the_same_file_is_imported_again(folder, shapes, untaught):
    dataset = asm.Dataset([folder / "fish_1.png"], shapes[:1], asm.Scheme(names=NAMES), confidence=np.ones((1, 9)))
    asm.write_dataset(dataset, folder / "found.csv", "csv")
    mark(folder, "--annotations", folder / "found.csv")
    with serving(folder) as client:
        client.mark(1, {"objects": []})
    mark(folder, "--annotations", folder / "found.csv")
    with Store(folder) as store:
        assert store.sheet(1).marks.objects == []


def test_pixel_spacing_is_the_scale_unless_a_ruler_says_otherwise(folder, untaught):
    folder.mkdir()
    for name in "IM1", "IM2":
        dicom(np.zeros((40, 40), np.uint16), "MONOCHROME2", 16, PixelSpacing=[0.2, 0.2])(folder / name)
    with serving(folder) as client:
        client.define(landmarks(2) | {"scale": 7})
        client.mark(1, marks(points([(1, 1), (9, 9)])))
        client.mark(2, marks(points([(1, 1), (9, 9)])) | {"ruler": {"ends": [[0, 0], [3, 4]], "length": 10}})
        assert client.ask("open", image=1)["scale"] == 0.2
    assert read_project(folder).scales.tolist() == [0.2, 2]


def test_each_page_of_a_stack_is_an_image(folder, untaught):
    folder.mkdir()
    pages = [Image.new("L", (30, 20), level) for level in (10, 90)]
    pages[0].save(folder / "stack.tif", save_all=True, append_images=pages[1:])
    for _ in range(2):
        with serving(folder) as client:
            assert [(name, present) for _, name, _, present in client.read("project")["images"]] == [
                ("stack.tif", True),
                ("stack.tif#1", True),
            ]
            client.define(landmarks(1))
            client.mark(2, marks(points([(1, 1)])))
    assert read_project(folder).image(0)[0, 0] == 90


def test_only_accepted_points_are_labels(client, shapes, folder):
    client.mark(1, marks(points(shapes[0], "accepted") | points(shapes[0][:2], "predicted")))
    client.mark(2, marks(points(shapes[1], "predicted"), accepted=False))
    client.mark(3, marks(points(shapes[2]), accepted=False))
    client.mark(4, {"empty": True, "objects": []})
    with pytest.warns(asm.ActiveShapeWarning, match=r"not accepted yet \(1\), as in fish_3.png"):
        dataset = read_project(folder)
    assert len(dataset) == 1 and np.isnan(dataset.shapes[0, :2]).all()
    np.testing.assert_array_equal(dataset.shapes[0, 2:], shapes[0, 2:])
    assert client.statuses() == ["started", "unmarked", "started", "done", "unmarked", "unmarked"]
    own = client.server.learner.caught_up().own
    assert own.model.training.shapes == 1 and own.ids == IDS[2:]


def test_a_fifth_landmark_is_open_on_the_images_that_have_four(blank, shapes, folder):
    blank.define(landmarks(4))
    for image in 1, 2, 3:
        blank.mark(image, marks(points(shapes[image - 1, :4])))
    assert blank.statuses()[:3] == ["done"] * 3
    blank.define(landmarks(5))
    assert blank.statuses()[:3] == ["started"] * 3
    dataset = read_project(folder)
    np.testing.assert_array_equal(dataset.shapes[:, :4], shapes[:3, :4])
    assert np.isnan(dataset.shapes[:, 4]).all()


def test_renaming_and_removing_a_landmark_lose_nothing(client, shapes, folder):
    client.mark(1, marks(points(shapes[0])))
    edit = landmarks()
    edit["points"][0]["name"], edit["points"][8]["removed"] = "nose", True
    client.define(edit)
    assert read_project(folder).scheme.names == ("nose", *NAMES[1:8])
    client.define(landmarks())
    np.testing.assert_array_equal(read_project(folder).shapes[0], shapes[0])


def test_a_half_paired_scheme_is_not_mirrored():
    edit = landmarks(3)
    edit["points"][0]["partner"], edit["points"][1]["partner"] = IDS[1], IDS[0]
    assert to_scheme(msgspec.convert(edit, Landmarks), IDS[:3]).mirror is None
    edit["points"][2]["partner"] = IDS[2]
    assert to_scheme(msgspec.convert(edit, Landmarks), IDS[:3]).mirror == (1, 0, 2)
    assert to_scheme(msgspec.convert(edit, Landmarks), IDS[1:3]).mirror is None


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_scheme_comes_back_whole(name):
    scheme = asm.Scheme.load(name)
    stored = msgspec.json.decode(msgspec.json.encode(from_scheme(scheme)), type=Landmarks)
    assert to_scheme(stored, stored.ids, scheme) == scheme


def test_measurements_follow_their_points_through_a_new_order_and_go_with_them():
    measurements = {"ab": {"distance": ["a", "b"]}, "bc": {"distance": ["b", "c"]}, "r": {"ratio": ["ab", "bc"]}}
    original = asm.Scheme.from_dict({"names": ["a", "b", "c"], "measurements": measurements})
    scheme = to_scheme(from_scheme(original), ["#c", "#b"], original)
    assert [tuple(each) for each in scheme.measurements] == [("bc", "distance", (1, 0))]


def test_labels_stay_with_their_images_when_the_folder_moves(folder, shapes, tmp_path):
    (folder / "a").mkdir()
    (folder / "fish_1.png").rename(folder / "a" / "b.png")
    (folder / "fish_2.png").rename(folder / "a&b é.png")
    names = ["a/b.png", "a&b é.png", "fish_3.png", "fish_4.png"]
    with serving(folder) as client:
        for name, shape in zip(names, shapes, strict=False):
            client.mark(client.image(name), marks(points(shape), accepted=True))
        client.define(landmarks())
    assert str(tmp_path).encode() not in (folder / PROJECT_FILE).read_bytes()

    moved = folder.rename(tmp_path / "moved")
    (moved / "a" / "b.png").rename(moved / "a\\b.png")  # as some archives from Windows unpack
    (moved / "a&b é.png").rename(moved / unicodedata.normalize("NFD", "A&B é.PNG"))
    (moved / "fish_3.png").unlink()
    dataset = read_project(moved)
    np.testing.assert_array_equal(dataset.shapes, shapes[[1, 0, 2, 3]])
    assert [source.exists() for source in dataset.sources] == [True, True, False, True]
    with serving(moved) as client:
        assert [name for _, name, _, present in client.read("project")["images"] if not present] == ["fish_3.png"]
        assert client.statuses().count("done") == 4 and len(client.statuses()) == 6
        knowledge = client.server.learner.caught_up()
        assert knowledge.own.model.training.shapes == 3 and "fish_3.png" in knowledge.problem


def test_the_folder_gains_one_file_and_no_image_changes(folder, shapes):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    with serving(folder) as client:
        client.define(landmarks())
        client.mark(1, marks(points(shapes[0]), accepted=False))
        assert set(folder.iterdir()) == {*before, folder / PROJECT_FILE}
    assert is_project(folder) and all(file.read_bytes() == content for file, content in before.items())


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 4", "expected format version 3 at most, found 4"),
        ("PRAGMA application_id = 7", "some other database"),
        ("DROP TABLE images", "no such table"),
        ("UPDATE images SET marks = '{'", "damaged"),
        ("UPDATE images SET marks = '{\"objects\": 3}'", "damaged"),
        ("UPDATE settings SET value = '[]' WHERE key = 'landmarks'", "damaged"),
        ("UPDATE images SET name = '../' || name", "leads out of it"),
        ("UPDATE images SET marks = NULL", "expected accepted marks, found none"),
    ],
)
@pytest.mark.parametrize("upgraded", [False, True])
def test_a_damaged_or_newer_project_gets_one_line(tmp_path, statement, cause, upgraded, recwarn):
    folder = shutil.copytree(FIXTURES / "project-v1", tmp_path / "copy")
    Store(folder, writable=upgraded).close()
    with closing(sqlite3.connect(folder / PROJECT_FILE, isolation_level=None)) as database:
        database.execute(statement)
    with pytest.raises(asm.ActiveShapeError, match=cause):
        read_project(folder)


def test_every_commit_asks_for_a_full_flush(client):
    pragmas = "SELECT * FROM pragma_synchronous, pragma_fullfsync, pragma_journal_mode"
    assert client.store._rows(pragmas) == [(3, 1, "delete")]


def test_a_file_that_is_no_database_is_left_alone(folder, shapes):
    (folder / PROJECT_FILE).write_text("notes " * 100)
    with pytest.raises(asm.ActiveShapeError, match="not a database"), serving(folder):
        pass
    assert (folder / PROJECT_FILE).read_text() == "notes " * 100


def test_reading_a_project_needs_no_web_server():
    code = "import sys, activeshape.marking; sys.exit(any(name in sys.modules for name in ('starlette', 'uvicorn')))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
