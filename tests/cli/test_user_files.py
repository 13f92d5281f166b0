"""After any sequence of commands in a folder, each file that the user put there is byte for byte the same.

A step is a function of the `Study`. To try another, write one and add it to `STEPS`.
"""

import io
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from clips import write_clip
from command import run
from drawn import NAMES, drawn_dataset
from marking.projects import correct, mark, serving
from PIL import Image

import activeshape as asm
from activeshape.batch import output
from activeshape.batch.job import Job
from activeshape.marking import is_project

FOLDERS = ["photos", "results", "."]
# What the commands call their own files, and so the most dangerous names for a user to choose.
RISKY_NAMES = [
    *("a-crop0.png", "a-crop1.png", "b-crop0.png", "gone-crop0.png", "a-overlay.png", "b-overlay.png"),
    *("clip-overlay.mp4", "clip-crop0/000001.png", "clip.csv", ".0123456789ab.png", "a-object0-mask0.png"),
    *("a.pts", "a#2.pts", "b#3.pts", "a.json", "data.yaml", "labels/train/a.txt", "images/train/a.png"),
    *("out.csv", "out.csv.partial", "out.tps", "out.tps.partial", ".out.tps.rows", "activeshape-demo.png"),
]


@pytest.fixture(scope="module")
def start(drawn_model, tmp_path_factory):
    folder, fish = tmp_path_factory.mktemp("start"), drawn_dataset(4, seed=5)
    (folder / "photos").mkdir()
    paths = [folder / f"photos/{name}.png" for name in "abcd"]
    for index, path in enumerate(paths):
        Image.fromarray(fish.image(index)).save(path)
    write_clip(folder / "clip.mp4", [fish.image(0)] * 2)
    asm.write_dataset(asm.Dataset.from_arrays(paths, fish.shapes), folder / "marks.csv")
    twice = asm.Dataset.from_arrays([paths[0], *paths[:3]], fish.shapes + 1)
    asm.write_dataset(twice, folder / "twice.csv")
    (folder / "outline.json").write_text(json.dumps({"names": NAMES, "contours": [[0, 1, 2, 3, 0]]}))
    drawn_model.save(folder / "fish.asm")
    return folder, fish.image(3)


class Study:
    """The current folder. `own` holds what each of the user's files must contain."""

    def __init__(self, seed, picture, monkeypatch):
        self.rng, self.picture, self.monkeypatch, self.log = random.Random(seed), picture, monkeypatch, []
        self.folder = self.rng.choice(FOLDERS)  # one for most steps, so that they meet each other's files
        self.own = {path: path.read_bytes() for path in self.files()}
        self.fixed = set(self.own)

    def files(self):
        return sorted(path for path in Path().rglob("*") if path.is_file())

    def place(self, name=""):
        return Path(self.folder if self.rng.random() < 0.8 else self.rng.choice(FOLDERS), name)

    def put(self, path):
        """New content, which is a real image where the name promises one."""
        content = io.BytesIO(self.rng.randbytes(20))
        if path.suffix == ".png":
            Image.fromarray(np.roll(self.picture, self.rng.randrange(1, 20), 0)).save(content, "PNG")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.getvalue())
        self.own[path] = content.getvalue()
        self.log.append(f"put {path}")

    def command(self, *arguments, named=None, options=("", "--overwrite", "--overwrite")):
        """With --overwrite the user gives up a file that they have `named` as the output, but no other."""
        chosen = self.rng.choice(options).split()
        outcome = run(*arguments, *chosen)
        self.log.append(f"{' '.join(map(str, [*arguments, *chosen]))} -> {outcome.status} {outcome.err[-200:]!r}")
        is_given_up = "--overwrite" in chosen and named in self.own and named not in self.fixed
        if is_given_up and not (named.exists() and named.read_bytes() == self.own[named]):
            del self.own[named]

    def check(self):
        changed = [path for path, content in self.own.items() if not path.is_file() or path.read_bytes() != content]
        assert not changed, "\n".join(self.log)


def add_files(study):
    for name in study.rng.sample(RISKY_NAMES, 4):
        study.put(study.place(name))


def edit_a_result(study):
    """Any file that a command or the page has written, but for the hidden records and the project's database."""
    results = [path for path in study.files() if path not in study.own and not path.name.startswith(".")]
    if results := [path for path in results if not path.read_bytes().startswith(b"SQLite")]:
        study.put(study.rng.choice(results))


def remove_a_file(study):
    if paths := sorted(set(study.own) - study.fixed):
        (path := study.rng.choice(paths)).unlink()
        del study.own[path]


def locate(study):
    rng, arguments, named = study.rng, ["--crop", study.place(), "--crop-size", 16], None
    arguments += ["--overlay", study.place()] * (rng.random() < 0.5)
    inputs = rng.choice([["photos"], ["photos"], ["photos/a.png"], ["photos", "clip.mp4"]])
    if rng.random() < 0.7:
        arguments += ["-o", named := study.place(rng.choice(["out.csv", "out.csv", "out.tps"]))]
    options = ("", "--overwrite", "--resume", "--resume --overwrite") if named else ("", "--overwrite")
    study.command("locate", *inputs, "-m", "fish.asm", *arguments, named=named, options=options)


def interrupt_locate(study):
    stop, original = study.rng.randrange(4), Job.run

    def until_stopped(job, items):
        outcomes = original(job, items)
        if items[0].position >= stop:
            raise KeyboardInterrupt
        return outcomes

    with study.monkeypatch.context() as patch:
        patch.setattr(output, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Job, "run", until_stopped)
        locate(study)


def locate_into_a_folder(study):
    source, format = study.rng.choice([("photos", "pts"), ("photos", "yolo"), ("clip.mp4", "deeplabcut")])
    study.command("locate", source, "-m", "fish.asm", "-o", study.place(), "--format", format)


def convert(study):
    source, format = study.rng.choice(["marks.csv", "twice.csv"]), study.rng.choice(["pts", "labelme", "yolo", "tps"])
    target = study.place("out.tps" if format == "tps" else "")
    study.command("convert", source, target, "--format", format, named=target)


def write_one_file(study):
    """The output has the name of one of the user's files, or of an input."""
    named = study.rng.choice(sorted(study.own))
    command = study.rng.choice(
        [
            "train marks.csv -o",
            "measure marks.csv -o",
            "inspect marks.csv --no-audit -o",
            "demo -o",
            "evaluate twice.csv marks.csv --report",
        ]
    )
    is_read = named.name == "marks.csv" and command != "demo -o"
    study.command(*command.split(), named, options=("", "--overwrite") if is_read else ("",))


def write_masks(study):
    study.command("measure", "marks.csv", "--scheme", "outline.json", "--masks", study.place())


def demo(study):
    study.command("demo")


def export_from_the_page(study):
    """The project is opened on the user's marks.csv, and a point is moved before each export."""
    if not is_project(Path("photos")):
        assert mark("photos", "--annotations", "marks.csv").status == 0
    with serving(Path("photos")) as client:
        for format in "copy", study.rng.choice(["csv", "tps", "coco", "pts", "yolo"]):
            correct(client, client.image("a.png"), {0: (study.rng.randrange(30, 60), 90)})
            study.log.append(f"export {client.ask('export', format=format)['file']}")


STEPS = {
    add_files: 3,
    edit_a_result: 4,
    remove_a_file: 1,
    locate: 5,
    interrupt_locate: 2,
    locate_into_a_folder: 1,
    convert: 4,
    write_one_file: 1,
    write_masks: 2,
    demo: 0.3,
    export_from_the_page: 1.5,
}


@pytest.mark.parametrize("seed", range(12))
def test_no_sequence_of_steps_changes_a_file_of_the_user(start, tmp_path, monkeypatch, seed):
    monkeypatch.chdir(shutil.copytree(start[0], tmp_path / "study"))
    study = Study(seed, start[1], monkeypatch)
    for step in study.rng.choices(list(STEPS), list(STEPS.values()), k=25):
        step(study)
        study.check()
    assert any("-> 0" in line for line in study.log), "\n".join(study.log)


@pytest.mark.parametrize(
    "command",
    [
        "measure marks.csv --scheme outline.json --masks",
        "measure marks.csv --figures",
        "evaluate marks.csv marks.csv --figures",
    ],
)
def test_a_mask_or_a_figure_is_replaced_only_until_the_user_edits_it(start, tmp_path, monkeypatch, command):
    monkeypatch.chdir(shutil.copytree(start[0], tmp_path / "study"))
    assert run(*command.split(), "results").status == run(*command.split(), "results", "--overwrite").status == 0
    (edited := min(Path("results").iterdir())).write_text("mine")
    assert f"{edited.name}: is kept" in run(*command.split(), "results", "--overwrite").err
    assert edited.read_text() == "mine"
