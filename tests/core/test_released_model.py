"""A model file of each released format must go on giving the same fit. Never regenerate these fixtures."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

import activeshape as asm
from activeshape._core.storage import BUILT_IN

FOLDER = Path(__file__).parent.parent / "fixtures" / "models-v1"
EXPECTED = json.loads((FOLDER / "fits.json").read_text())
CALLS = json.loads((FOLDER / "calls.json").read_text())
LATER = FOLDER.with_name("models-v1-later")  # the kinds that were added to format 1
LATER_CALLS = json.loads((LATER / "calls.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_format_1_gives_the_same_fit(name):
    fit = asm.load_model(FOLDER / f"{name}.asm").fit(FOLDER / "fish.png")
    assert fit.points == pytest.approx(np.array(EXPECTED[name]["points"]), abs=0.05)
    assert fit.confidence == pytest.approx(EXPECTED[name]["confidence"], abs=0.02)
    assert fit.ok


@pytest.mark.parametrize("name", CALLS)
def test_format_1_answers_every_kind_of_call_as_it_did(name):
    model, image, given = asm.load_model(FOLDER / f"{name}.asm"), FOLDER / "fish.png", CALLS[name]
    fits = {
        "fit": model.fit(image),
        "box": model.fit(image, box=given["box"]),
        "pinned": model.fit(image, start=given["start"], pinned={0: given["pin"]}),
        "refine": model.refine(image, given["start"]),
    }
    for call, fit in fits.items():
        expected = given["fits"][call]
        assert fit.points == pytest.approx(np.array(expected["points"]), abs=0.05), call
        assert fit.confidence == pytest.approx(expected["confidence"], abs=0.02), call
        assert (fit.score, fit.ok) == (pytest.approx(expected["score"], abs=0.02), expected["ok"]), call
    assert len(model.locate(image)) == given["located"]


def assert_same(fit, expected, name):
    # The backbone's 8-bit products round differently from one processor to another.
    pixels, chance = (0.3, 0.05) if name in ("pretrained", "thrifty") else (0.05, 0.02)
    assert fit.points == pytest.approx(np.array(expected["points"]), abs=pixels)
    assert fit.confidence == pytest.approx(expected["confidence"], abs=chance)
    assert fit.score == pytest.approx(expected["score"], abs=chance)
    assert (fit.ok, fit.mirrored, list(fit.absent)) == (expected["ok"], expected["mirrored"], expected["absent"])


@pytest.mark.parametrize("name", LATER_CALLS)
def test_later_kinds_fit_and_refine_as_they_did(name):
    model, image, given = asm.load_model(LATER / f"{name}.asm"), LATER / "fish.png", LATER_CALLS[name]
    expected = given["fits"]
    assert_same(model.fit(image), expected["fit"], name)
    assert_same(model.fit(image, box=given["box"]), expected["box"], name)
    assert_same(model.fit(image, start=given["start"], pinned={0: given["pin"]}), expected["pinned"], name)
    assert_same(model.refine(image, given["start"]), expected["refine"], name)


@pytest.mark.parametrize("image", ["fish.png", "mirrored.png", "two.png"])
@pytest.mark.parametrize("name", LATER_CALLS)
def test_later_kinds_locate_as_they_did(name, image):
    fits = asm.load_model(LATER / f"{name}.asm").locate(LATER / image)
    for fit, expected in zip(fits, LATER_CALLS[name]["located"][image], strict=True):
        assert_same(fit, expected, name)


def test_every_released_kind_has_a_fixture():
    stored = set()
    for path in FOLDER.parent.glob("models-*/*.asm"):
        with zipfile.ZipFile(path) as archive:
            stored |= set(re.findall('"kind": "([^"]+)"', archive.read("model.json").decode()))
    unreleased = "learners.network.", "model.accuracy", "model.readout"
    assert stored == {kind for module, kinds in BUILT_IN.items() for kind in kinds if not module.startswith(unreleased)}
