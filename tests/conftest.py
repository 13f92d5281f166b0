import os
from pathlib import Path

import pytest
from drawn import drawn_dataset
from hypothesis import settings

import activeshape as asm

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# `auto` must find no weights, in this process or a command's, so that no test downloads them unawares.
os.environ["ACTIVESHAPE_WEIGHTS"] = str(Path(__file__).with_name("no-weights"))


@pytest.fixture(scope="session")
def data():
    """The folder of public annotated sets."""
    if not os.environ.get("ACTIVESHAPE_DATA"):
        pytest.skip("set ACTIVESHAPE_DATA to the folder of annotated image sets")
    return Path(os.environ["ACTIVESHAPE_DATA"])


@pytest.fixture(scope="session")
def drawn_model():
    return asm.train(drawn_dataset(16, seed=0), "cascade")


@pytest.fixture(scope="session")
def portrait():
    """Grace Hopper, a public-domain portrait."""
    from matplotlib import cbook

    return Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
