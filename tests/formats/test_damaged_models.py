"""A damaged model is refused in one line, or else is safe to fit. NUMBA_BOUNDSCHECK=1 makes that a strict test."""

import io
import json
import random
import zipfile

import numpy as np
import pytest
from drawn import drawn_dataset
from formats.damage import EFFORT, damaged_bytes, damaged_tree

import activeshape as asm
from activeshape._core.limits import MAX_MODEL_BYTES


def damaged_array(content, rng):
    array = np.load(io.BytesIO(content))
    spoiled = array.copy()
    spoiled.flat[[rng.randrange(array.size)] if array.size else []] = np.array(rng.choice([-1, 0, 99, 3e4])).astype(
        array.dtype
    )
    changes = [
        lambda: array[:-1],
        lambda: array[..., :-1],
        lambda: array[:0],
        lambda: np.concatenate([array, array], rng.randrange(array.ndim)),
        lambda: array.T,
        lambda: array.ravel(),
        lambda: array.astype(rng.choice(["f4", "f8", "i4", "i8", ">f4", "O"])),
        lambda: (array * np.float64(rng.choice([0, -1, 1e-30, 1e30, 1e300, np.nan]))).astype(array.dtype),
        lambda: spoiled,
    ]
    np.save(stream := io.BytesIO(), rng.choice(changes)())
    return stream.getvalue()


def damaged_model(content, rng):
    """Mostly a sound archive with a wrong value or array in it, since checksums catch damage to the bytes."""
    if rng.random() < 0.1:
        return damaged_bytes(content, rng)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name, other = rng.sample(sorted(members.keys() - {"model.json"}), 2)
    choice = rng.random()
    if choice < 0.5:
        members["model.json"] = json.dumps(damaged_tree(json.loads(members["model.json"]), rng))
    else:
        members[name] = members[other] if choice < 0.6 else damaged_array(members[name], rng)
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for member in members.items():
            archive.writestr(*member)
    return stream.getvalue()


@pytest.fixture
def content(drawn_model, tmp_path):
    drawn_model.save(tmp_path / "whole.asm")
    return (tmp_path / "whole.asm").read_bytes()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_whatever_loads_can_be_fitted(content, put):
    image, fitted, turns = drawn_dataset(1, seed=9).image(0), 0, 80 * EFFORT
    for seed in range(turns):
        try:
            model = asm.load_model(put("damaged.asm", damaged_model(content, random.Random(seed))))
            fits = [model.fit(image, box=(60, 60, 120, 70)), *model.locate(image)]
        except asm.ActiveShapeError:
            continue
        fitted += 1
        assert all(np.isfinite(fit.points).all() for fit in fits if fit.ok), seed
    assert 0 < fitted < turns


def test_half_a_model_gets_one_sentence(content, put):
    with pytest.raises(asm.ActiveShapeError, match=r"half\.asm: expected a model file"):
        asm.load_model(put("half.asm", content[: len(content) // 2]))


def test_the_unpacked_size_is_checked_before_unpacking(content, put):
    with zipfile.ZipFile(path := put("large.asm", content), "a") as archive:
        archive.writestr("large.npy", b"")
        archive.getinfo("large.npy").file_size = MAX_MODEL_BYTES
    with pytest.raises(asm.ActiveShapeError, match="bytes unpacked"):
        asm.load_model(path)
