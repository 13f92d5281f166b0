"""Input past a limit is refused before it costs time or memory."""

import json
import os
import tracemalloc
from pathlib import Path

import pytest

import activeshape as asm
from activeshape._core import limits
from activeshape.formats import matching, reading

ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
MANY = limits.MAX_POINTS + 1
FILES = {
    "entities.xml": (f'<!DOCTYPE dataset [<!ENTITY e0 "ha">{ENTITIES}]><dataset>&e9;</dataset>', "not expanded"),
    "external.xml": ('<!DOCTYPE dataset SYSTEM "other.dtd"><dataset/>', "not expanded"),
    "deep.xml": ("<dataset>" * 100_000, "nested at most"),
    "deep.json": ('{"images": ' + "[" * 100_000, "nested at most"),
    "quotes.json": ('{"images": ["' + '\\"' * 300_000, "expected JSON"),
    "claim.tps": ("LM=999999999\n1 2\n", "found 1"),
    "claim.asf": ("999999999\n0 4 0 0 0 0 0\n", "found 1"),
    "many.tps": (f"LM={MANY}\n" + "1 2\n" * MANY, "points a shape"),
    "curves.tps": ("LM=0\n" + "POINTS=1\n1 2\n" * 100_000, "points a shape"),
    "many.pts": ("1 2\n" * MANY, "points a shape"),
    "many.csv": ("image," + ",".join(f"x{i},y{i}" for i in range(MANY)) + "\n", "points a shape"),
    "many.xml": ("<dataset><image file='a'><box>" + "<part name='a' x='1' y='1'/>" * MANY, "points a shape"),
    "many.ljson": (json.dumps({"landmarks": {"points": [[1, 2]] * MANY}}), "points a shape"),
    "deep-cvat.xml": ("<annotations>" * 100_000, "nested at most"),
    "entities-cvat.xml": (f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]><annotations>&e9;</annotations>', "not expanded"),
    "many-cvat.xml": (
        f"<annotations><image><points points='{'1,2;' * MANY}'/></image></annotations>",
        "points a shape",
    ),
    "deep-studio.json": ('[{"result": ' + "[" * 100_000, "nested at most"),
    "deep.yaml": ("kpt_shape: " + "[" * 1_000, "nested at most"),
    "aliases.yaml": ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "aliases"),
    "many.yaml": (f"kpt_shape: [{MANY}, 3]", "points a shape"),
    "many-yolo.txt": ("0 1 1 1 1" + " 1 1 2" * MANY, "points a shape"),
    "many-shapes.txt": (
        "<shapes >\n<landmarks.pixel >" + "a\t1\t2\n" * MANY + "</landmarks.pixel></shapes>",
        "points a",
    ),
    "many-imagej.csv": ("X,Y\n" + "1,2\n" * MANY, "points a shape"),
    "wide.csv": ("image,x0,y0\n" + "," * 5 * limits.MAX_LINE, "characters"),
    "blank.txt": ("\n" * 300_000 + "a", "empty"),
    "spaces.csv": ("a" + " " * 200_000 + "b\n", "expected a header"),
}


def refusal(action, *arguments):
    """The message, and the most memory that was in use."""
    tracemalloc.start()
    try:
        with pytest.raises(asm.ActiveShapeError) as caught:
            action(*arguments)
        return str(caught.value), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", FILES)
def test_an_outsize_file_is_refused_in_little_memory(put, name):
    message, memory = refusal(asm.read_dataset, put(name, FILES[name][0]))
    assert name in message and FILES[name][1] in message and len(message) < 400
    assert memory < 30e6


@pytest.mark.parametrize(
    ("name", "start", "read"),
    [
        ("a.csv", "image,x0,y0\n", asm.read_dataset),
        ("a.tps", "LM=1\n", asm.read_dataset),
        ("a.pts", "1 2\n", asm.read_dataset),
        ("a.json", '{"images": [', asm.read_dataset),
        ("a.xml", "<dataset>", asm.read_dataset),
        ("a.xml", "<annotations>", asm.read_dataset),
        ("a.json", '[{"result": [', asm.read_dataset),
        ("a.txt", "0 1 1 1 1 1 1\n", asm.read_dataset),
        ("a.txt", "<shapes >", asm.read_dataset),
        ("a.csv", "X,Y\n", asm.read_dataset),
        ("data.yaml", "kpt_shape:", asm.read_dataset),
        ("scheme.json", "{", asm.Scheme.load),
        ("a.pgm", "P5 9 9 255\n", asm.read_image),
    ],
)
def test_too_many_bytes_are_not_read(put, name, start, read):
    os.truncate(path := put(name, start), 3_000_000_000)  # sparse: takes no room on the disk
    message, memory = refusal(read, path)
    assert "bytes" in message and memory < 30e6


def test_too_many_objects_or_points_in_all(put, monkeypatch):
    monkeypatch.setattr(reading, "MAX_OBJECTS", 5)
    assert "at most 5 objects" in refusal(asm.read_dataset, put("a.tps", "LM=1\n1 2\n" * 6))[0]
    monkeypatch.setattr(matching, "MAX_DATASET_POINTS", 20)
    scattered = "image,landmark,x,y\n" + "".join(f"{n}.png,{n},1,2\n" for n in range(5))
    assert "found 25" in refusal(asm.read_dataset, put("a.csv", scattered))[0]


def test_the_manual_lists_every_limit():
    manual = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
    assert [name for name in vars(limits) if name.isupper() and f"`{name}`" not in manual] == []
