"""Whatever is done in the page, each file that the user put in the folder stays the same, byte for byte."""

import random
from contextlib import ExitStack

import pytest
from marking.projects import edit_marks, mark, serving

import activeshape as asm
from activeshape.formats import FORMATS
from activeshape.marking.patching import PATCHERS

pytestmark = pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")
STAMP = "2020-01-02_03-04-05"


class Run:
    """The clock stands still, so every export wants the folder in which the user keeps files of the same names."""

    def __init__(self, folder, shapes, seed):
        self.folder, self.random, self.server, self.files = folder, random.Random(seed), ExitStack(), []
        dataset = asm.Dataset.from_arrays([folder / f"fish_{number}.png" for number in (1, 2, 3)], shapes[:3])
        for format in self.random.sample(list(PATCHERS), 3):
            self.files.append(file := folder / f"{format}{FORMATS[format].suffixes[0]}")
            asm.write_dataset(dataset, file, format)
        (taken := folder / "exports" / STAMP).mkdir(parents=True)
        for name in "landmarks.csv", "landmarks.tps", "checked.csv", *(file.name for file in self.files):
            (taken / name).write_text("mine")
        self.contents, self.exports = self.listing(), 0
        self.restart()

    def listing(self):
        return {
            file: file.read_bytes() for file in self.folder.rglob("*") if file.is_file() and ".sqlite" not in file.name
        }

    def restart(self):
        self.server.close()
        file = self.random.choice(self.files)
        options = ["--format", file.stem, *["--review"] * self.random.randint(0, 1)]
        assert mark(self.folder, "--annotations", file, *options).status == 0
        self.client = self.server.enter_context(serving(self.folder))

    def place(self):
        def point():
            state = self.random.choice(["placed", "accepted", "unchecked", "placed"])
            return {"state": state, "x": self.random.randrange(240), "y": self.random.randrange(200)}

        image, ids = self.random.randint(1, 6), self.client.store.landmarks().ids
        objects = [*self.client.objects(image), {"points": {id: point() for id in ids}}]
        objects[0] |= {"accepted": True, "points": objects[0]["points"] | {self.random.choice(ids): point()}}
        kept = objects[: self.random.choice([1, 1, 3])]
        self.client.mark(image, {"objects": [{"accepted": True} | item for item in kept]})

    def decide(self):
        ruler = {"ruler": {"ends": [[0, 0], [3, 4]], "length": 10}}
        decisions = {"skipped": True}, {"skipped": False}, {"objects": [], "empty": True}, {"objects": []}, ruler
        edit_marks(self.client, self.random.randint(1, 6), **self.random.choice(decisions))

    def reorder(self):
        edit = self.client.read("landmarks")["landmarks"]
        self.client.define(edit | {"points": self.random.sample(edit["points"], len(edit["points"]))})

    def export(self):
        format = self.random.choice(["copy", self.random.choice(list(FORMATS))])
        answer = self.client.post("api/export", json={"format": format, "unchecked": self.random.random() < 0.7})
        assert answer.is_success or (format != "copy" and "accepted" in answer.text), answer.text
        self.exports += answer.is_success

    def step(self):
        self.random.choices([self.place, self.decide, self.reorder, self.export, self.restart], [6, 4, 1, 6, 1])[0]()
        now = self.listing()
        assert {file: now.get(file) for file in self.contents} == self.contents
        assert all(file.is_relative_to(self.folder / "exports") for file in now.keys() - self.contents.keys())
        self.contents = now  # an export belongs to the user too


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_edits_and_exports_changes_a_file(folder, shapes, untaught, monkeypatch, seed):
    monkeypatch.setattr("activeshape.marking.exporting._stamp", lambda: STAMP)
    run = Run(folder, shapes, seed)
    with run.server:
        for _ in range(40):
            run.step()
    assert run.exports > 3
