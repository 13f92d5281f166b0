"""The tests have OpenCV and SciPy, and a user need have neither."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from clips import write_clip
from drawn import drawn_dataset
from PIL import Image

import activeshape as asm

WITHOUT = "import sys; sys.modules.update(cv2=None, scipy=None); import activeshape.__main__"


def test_only_cameras_and_viola_jones_import_opencv_and_only_when_used():
    root = Path(asm.__file__).parent
    found = {
        (path.relative_to(root).as_posix(), name, "when used" if indent else "always")
        for path in root.rglob("*.py")
        for indent, name in re.findall(r"^( *)(?:import|from) (cv2|scipy)\b", path.read_text("utf-8"), re.MULTILINE)
    }
    assert found == {("images/video.py", "cv2", "when used"), ("analysis/papers/sets.py", "cv2", "when used")}


def test_the_main_jobs_need_neither(tmp_path, portrait):
    write_clip(tmp_path / "clip.mp4", [np.asarray(Image.open(portrait))] * 3)
    asm.write_dataset(drawn_dataset(6), tmp_path / "fish/marks.json")
    for job in (
        "demo",
        "locate activeshape-demo.png clip.mp4 --rotation 180 --overlay marked --crop crops",
        "train fish/marks.json -o fish.asm",
        "evaluate fish.asm fish/marks.json --report errors.html",
        "measure fish/marks.json --report shapes.html",
    ):
        done = subprocess.run([sys.executable, "-c", WITHOUT, *job.split()], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
