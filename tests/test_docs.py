"""Runs the examples in the README and the docs: each page's blocks in order, in a folder of sample files."""

import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from clips import write_clip
from command import run
from drawn import drawn_dataset

import activeshape as asm

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def samples(tmp_path_factory, portrait, drawn_model):
    folder = tmp_path_factory.mktemp("samples")
    shutil.copy(portrait, folder / "photo.jpg")
    fish = drawn_dataset(12)
    with pytest.warns(asm.ActiveShapeWarning):  # TPS holds no point names
        asm.write_dataset(fish, folder / "wings.tps")
    drawn_model.save(folder / "wings.asm")
    asm.save_picture(drawn_dataset(1, seed=7).image(0), folder / "wing.png")
    swimming = write_clip(folder / "tank.mp4", [np.roll(fish.image(0), 2 * step, 1) for step in range(5)])
    options = "-m", folder / "wings.asm", "--scale", "0.5mm", "-o", folder / "tracks.csv"
    assert run("locate", swimming, *options).status == 0
    frame = cv2.imread(str(portrait))
    video = cv2.VideoWriter(str(folder / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 25, frame.shape[1::-1])
    for _ in range(5):
        video.write(frame)
    video.release()
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if python_blocks(page)], ids=lambda page: page.name)
def test_python_examples_run(page, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "work"))
    names = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(compile(block, str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
