"""No command replaces a file that it reads."""

import os
import shutil
from pathlib import Path

import pytest
from command import assert_refused, run
from drawn import drawn_dataset
from PIL import Image

import activeshape as asm


@pytest.fixture(scope="module")
def study(drawn_model, tmp_path_factory):
    folder, fish = tmp_path_factory.mktemp("study"), drawn_dataset(4)
    paths = [folder / f"{name}.png" for name in ("a", "b", "c", "a-overlay")]
    for index, path in enumerate(paths):
        Image.fromarray(fish.image(index)).save(path)
    dataset = asm.Dataset.from_arrays(paths, fish.shapes)
    for name in "hand.tps", "hand.csv", "hand.html":
        asm.write_dataset(dataset, folder / name, "tps" if name == "hand.html" else None)
    with pytest.warns(asm.ActiveShapeWarning):
        asm.write_dataset(asm.Dataset.from_arrays(paths, fish.shapes, scheme=fish.scheme), folder / "points", "pts")
    drawn_model.save(folder / "fish.asm")
    (folder / "list.txt").write_text("a.png\n")
    (folder / "boxes.csv").write_text("image,left,top,width,height\na.png,60,60,120,70\n")
    (folder / "scales.csv").write_text("image,scale\na.png,2\nb.png,2\nc.png,2\na-overlay.png,2\n")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "train hand.tps -o hand.tps",
        "train hand.tps -o b.png",
        "train points -o points/b.pts",
        "train hand.tps -o linked.csv",
        "convert hand.tps hand.tps",
        "convert hand.tps b.png --format tps",
        "convert points points --format pts",
        "measure hand.csv -o hand.csv",
        "measure hand.tps --scale scales.csv -o scales.csv",
        "inspect hand.tps -o b.png",
        "inspect hand.html -o hand.html",
        "evaluate fish.asm hand.html --report hand.html",
        "locate -m fish.asm list.txt -o list.txt --format csv",
        "locate -m fish.asm list.txt -o a.png --format csv",
        "locate -m fish.asm . -o ./points/../b.png --format csv",
        "locate -m fish.asm a.png -o fish.asm --format csv",
        "locate -m fish.asm a.png --boxes boxes.csv -o boxes.csv",
        "locate -m fish.asm a.png --scale scales.csv -o scales.csv",
        "locate -m fish.asm a.png a-overlay.png --overlay .",
    ],
)
def test_an_input_is_not_replaced_even_when_asked(study, tmp_path, monkeypatch, command):
    monkeypatch.chdir(shutil.copytree(study, tmp_path / "study"))
    os.link("hand.tps", "linked.csv")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert_refused(run(*command.split(), "--overwrite"), "found one that is read")
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
