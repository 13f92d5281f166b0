import pytest
from drawn import drawn_dataset
from tiny import tiny_tensors

import activeshape as asm
from activeshape.pretrained import weights
from activeshape.pretrained.settings import SETTINGS


@pytest.fixture(scope="package")
def tiny_backbone():
    return weights.backbone_from(tiny_tensors(), (1, 2))


@pytest.fixture(scope="package")
def brief(tiny_backbone):
    """Training on the tiny backbone, and for fewer steps. Gives a function that puts that in place of the real one."""

    def arrange(patch):
        patch.setattr(weights, "load_backbone", lambda progress: tiny_backbone)
        smaller = {"windows": 60, "tokens": 256, "components": 48, "slopes": 32, "hidden_units": 96}
        for name, value in (smaller | {"steps": 500, "fold_steps": 450, "trials": 48, "sample": 2000}).items():
            patch.setitem(vars(SETTINGS), name, value)

    return arrange


@pytest.fixture
def briefly(brief, monkeypatch):
    brief(monkeypatch)


@pytest.fixture(scope="package")
def model(brief):
    with pytest.MonkeyPatch.context() as patch:
        brief(patch)
        return asm.train(drawn_dataset(10), "pretrained")
