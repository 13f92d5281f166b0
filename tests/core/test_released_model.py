"""A model file of each released format must go on giving the same fit. Never regenerate these fixtures."""

import json
from pathlib import Path

import numpy as np
import pytest

import activeshape as asm

FOLDER = Path(__file__).parent.parent / "fixtures" / "models-v1"
EXPECTED = json.loads((FOLDER / "fits.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_format_1_gives_the_same_fit(name):
    fit = asm.load_model(FOLDER / f"{name}.asm").fit(FOLDER / "fish.png")
    assert fit.points == pytest.approx(np.array(EXPECTED[name]["points"]), abs=0.05)
    assert fit.confidence == pytest.approx(EXPECTED[name]["confidence"], abs=0.02)
    assert fit.ok
