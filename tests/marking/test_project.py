"""The project file: what it keeps, and what is read from it as labels."""

import json
import shutil
import sqlite3
import subprocess
import sys
import unicodedata
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from drawn import NAMES
from marking.projects import IDS, landmarks, marks, points, serving

import activeshape as asm
from activeshape.marking import PROJECT_FILE, is_project, read_project
from activeshape.marking.landmarks import from_scheme, ids_of, to_scheme
from activeshape.scheme import BUILT_IN

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_project_of_format_version_1_gives_the_same_points(tmp_path):
    folder = shutil.copytree(FIXTURES / "project-v1", tmp_path / "copy")
    expected = json.loads((FIXTURES / "project-v1.json").read_text())
    with serving(folder) as client:
        assert client.statuses() == expected["statuses"]
    with pytest.warns(asm.ActiveShapeWarning, match="fish_3.png"):
        dataset = read_project(folder)
    assert [source.name for source in dataset.sources] == expected["images"]
    assert dataset.scheme == asm.Scheme.from_dict(expected["scheme"])
    np.testing.assert_array_equal(dataset.shapes, np.array(expected["shapes"], float))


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
    edit = landmarks(8)
    edit["points"][0]["name"] = "nose"
    assert client.define(edit)["removed"] == [{"id": IDS[8], "name": "eye", "index": 8}]
    assert read_project(folder).scheme.names == ("nose", *NAMES[1:8])
    assert client.define(landmarks())["removed"] == []
    np.testing.assert_array_equal(read_project(folder).shapes[0], shapes[0])


def test_a_half_paired_scheme_is_not_mirrored():
    edit = landmarks(3)
    edit["points"][0]["partner"], edit["points"][1]["partner"] = IDS[1], IDS[0]
    assert to_scheme(edit, IDS[:3]).mirror is None
    edit["points"][2]["partner"] = IDS[2]
    assert to_scheme(edit, IDS[:3]).mirror == (1, 0, 2)
    assert to_scheme(edit, IDS[1:3]).mirror is None


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_scheme_comes_back_whole(name):
    stored = json.loads(json.dumps(from_scheme(asm.Scheme.load(name))))
    assert to_scheme(stored, ids_of(stored)) == asm.Scheme.load(name)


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
        ("PRAGMA user_version = 2", "expected format version 1, found 2"),
        ("PRAGMA application_id = 7", "some other database"),
        ("DROP TABLE images", "no such table"),
        ("UPDATE images SET marks = '{'", "cannot be used as a marking project"),
        ("UPDATE images SET marks = '{\"objects\": 3}'", "the marks of fish_1.png are damaged"),
        ("UPDATE settings SET value = '[]' WHERE key = 'landmarks'", "the landmarks are damaged"),
        ("UPDATE images SET name = '../' || name", "leads out of it"),
        ("UPDATE images SET marks = NULL", "expected accepted marks, found none"),
    ],
)
def test_a_damaged_or_newer_project_gets_one_line(tmp_path, statement, cause, recwarn):
    folder = shutil.copytree(FIXTURES / "project-v1", tmp_path / "copy")
    with closing(sqlite3.connect(folder / PROJECT_FILE, isolation_level=None)) as database:
        database.execute(statement)
    with pytest.raises(asm.ActiveShapeError, match=cause):
        read_project(folder)


def test_a_file_that_is_no_database_is_left_alone(folder, shapes):
    (folder / PROJECT_FILE).write_text("notes " * 100)
    with pytest.raises(asm.ActiveShapeError, match="not a database"), serving(folder):
        pass
    assert (folder / PROJECT_FILE).read_text() == "notes " * 100


def test_reading_a_project_needs_no_web_server():
    code = "import sys, activeshape.marking; sys.exit(any(name in sys.modules for name in ('starlette', 'uvicorn')))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
