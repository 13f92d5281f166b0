import shutil

import pytest
from drawn import drawn_dataset
from PIL import Image


@pytest.fixture(scope="session")
def fish_model(drawn_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "fish.asm"
    drawn_model.save(path)
    return path


@pytest.fixture(scope="session")
def fish():
    return drawn_dataset(6, seed=5)


@pytest.fixture
def photos(fish, tmp_path, monkeypatch):
    """The current folder, with photos/fish0.png to fish5.png in it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    for index in range(len(fish)):
        Image.fromarray(fish.image(index)).save(tmp_path / "photos" / f"fish{index}.png")
    return tmp_path / "photos"


@pytest.fixture
def many(photos):
    """many/0.png to 299.png in the current folder, of which 40.png is empty."""
    folder = photos.with_name("many")
    folder.mkdir()
    for index in range(300):
        shutil.copy(photos / f"fish{index % 6}.png", folder / f"{index}.png")
    (folder / "40.png").write_bytes(b"")
    return folder
