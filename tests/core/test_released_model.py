"""A model file of each released format must go on giving the same fit. Never regenerate these fixtures."""

import json
from pathlib import Path

import numpy as np
import pytest

import activeshape as asm

FOLDER = Path(__file__).parent.parent / "fixtures" / "models-v1"
EXPECTED = json.loads((FOLDER / "fits.json").read_text())
CALLS = json.loads((FOLDER / "calls.json").read_text())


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
