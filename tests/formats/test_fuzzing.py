"""A damaged file is read or refused in one line. Nothing else happens."""

import json
import random
import warnings
from functools import partial

import h5py
import numpy as np
import pytest
from formats.damage import EFFORT, damaged_bytes, damaged_tree
from formats.pictures import FILES, LOSSY_FILES
from formats.samples import SAMPLES, YOLO_ROWS, sleap_file

import activeshape as asm
from activeshape.formats import FORMATS
from activeshape.images import containers, image_size, read_colour

SCHEME = asm.Scheme(names=("0", "curve1_0", "curve1_1"), contours=((1, 2),), mirror=(0, 2, 1))


def accepted(action, *arguments):
    with warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", asm.ActiveShapeWarning)
        try:
            return action(*arguments)
        except asm.ActiveShapeError:
            return None


@pytest.mark.parametrize("name", [name for name, kind in FORMATS.items() if kind.write])
def test_landmark_files(put, tmp_path, name):
    kind, rng = FORMATS[name], random.Random(name)
    shapes = [[[1.5, 2], [3, 4], [5, 6]], [[7, 8], [np.nan, np.nan], [9, 10]]]
    dataset = asm.Dataset.from_arrays([put("a.png")] * 2, shapes, [[0, 0, 20, 20]] * 2, SCHEME, "st", [0.5, 1], "ab")
    path = tmp_path / f"a{kind.suffixes[0]}"
    accepted(asm.write_dataset, dataset.subset([1]) if kind.file_for == "object" else dataset, path, name)
    fuzz(tmp_path, name, next(path.rglob("a.txt")) if kind.index else path, rng)


@pytest.mark.parametrize("name", SAMPLES)
def test_files_of_other_programs(put, tmp_path, name):
    put("a.png"), put("a.txt", YOLO_ROWS)
    file, text = SAMPLES[name]
    fuzz(tmp_path, name.split()[0], put(file, text), random.Random(name))


def test_sleap_files(put, tmp_path, monkeypatch):
    """They are cut short, or their tables changed."""
    monkeypatch.setattr(containers, "_try_hdf5", lambda *_: None)  # a process for each would take too long
    put("a.png")
    content, rng = sleap_file(path := tmp_path / "a.slp", "a.png").read_bytes(), random.Random(0)
    outcomes = set()
    for _ in range(20 * EFFORT):
        path.write_bytes(content[: rng.randrange(len(content))])
        assert accepted(asm.read_dataset, path) is None
        path.write_bytes(content)
        with h5py.File(path, "r+") as file:
            table = file[rng.choice(["frames", "instances", "points"])]
            rows = table[:]
            rows[rng.choice(rows.dtype.names)] = rng.choice([0, 1, 99])
            table[:] = rows
        outcomes.add(accepted(asm.read_dataset, path) is None)
    assert outcomes == {True, False}


def test_a_sleap_file_on_which_hdf5_loops_is_refused(put, tmp_path, monkeypatch):
    put("a.png")
    sleap_file(path := tmp_path / "a.slp", "a.png")
    with h5py.File(path, "r+") as file:
        file["metadata"].attrs["format_id"] = "text, which lies in a heap"
    start = (content := path.read_bytes()).index(b"GCOL") + 16
    path.write_bytes(content[:start] + bytes(16) + content[start + 16 :])  # a heap's first object, now of no length
    monkeypatch.setattr(containers, "HDF5_SECONDS", 2)
    with pytest.raises(asm.ActiveShapeError, match=r"a\.slp: expected SLEAP labels"):
        asm.read_dataset(path)


def fuzz(tmp_path, name, path, rng):
    content, outcomes = path.read_bytes(), set()
    for turn in range(120 * EFFORT):
        if path.suffix.endswith("json") and turn % 3:
            path.write_text(json.dumps(damaged_tree(json.loads(content), rng)))
        else:
            path.write_bytes(damaged_bytes(content, rng))
        read = accepted(partial(asm.read_dataset, skip_bad=turn % 5 == 0), path, name if turn % 2 else None)
        outcomes.add(read is None)
        if read is not None:
            accepted(read.image, 0)
            accepted(asm.write_dataset, read, tmp_path / "out" / str(turn), rng.choice(list(FORMATS)))
    assert outcomes == {True, False}


def test_scheme_files(put):
    rng = random.Random(0)
    trees = [damaged_tree(SCHEME.to_dict() | {"reference": [0, 1]}, rng) for _ in range(200 * EFFORT)]
    schemes = [accepted(asm.Scheme.load, put("scheme.json", json.dumps(tree))) for tree in trees]
    assert len(set(schemes)) > 1 and None in schemes


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FILES | LOSSY_FILES)
def test_image_files(tmp_path, name):
    (FILES | LOSSY_FILES)[name](path := tmp_path / name)
    content, rng = path.read_bytes(), random.Random(name)
    for _ in range(5 * EFFORT):
        header = bytearray(content[:700])
        for _ in range(3):
            header[int(len(header) * rng.random() ** 2)] = rng.choice([0, 1, 16, 255, rng.randrange(256)])
        path.write_bytes(header + content[700:])
        try:
            assert min(image_size(path)) > 0
            assert asm.read_image(path).shape == read_colour(path).shape[:2]
        except asm.ActiveShapeError as error:
            assert str(error).startswith(str(path))
