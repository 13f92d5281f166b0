"""Use an installed activeshape as a new user would, from an empty folder.

Run it with the Python of an environment that holds only the wheel and its dependencies.
"""

import csv
import io
import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import urllib.request
from contextlib import chdir
from pathlib import Path

import numpy as np

import activeshape as asm
from activeshape.pretrained.weights import backbone_from

ROOT = Path(__file__).resolve().parent.parent
COMMAND = shutil.which("activeshape", path=sysconfig.get_path("scripts"))

sys.path.append(str(ROOT / "tests"))
from drawn import drawn_dataset  # noqa: E402
from tiny import WIDTH, tiny_tensors  # noqa: E402


def activeshape(*arguments: str) -> str:
    """The command's standard output."""
    done = subprocess.run([COMMAND, *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and "Warning" not in done.stderr, f"activeshape {' '.join(arguments)}:\n{done.stderr}"
    return done.stdout


def files_under(folder: Path) -> set[Path]:
    return {file.relative_to(folder) for file in folder.rglob("*.*") if "__pycache__" not in file.parts}


def check_files() -> None:
    source, installed = ROOT / "src" / "activeshape", Path(asm.__file__).resolve().parent
    assert installed != source, "expected an installed wheel, found the checkout"
    differences = files_under(source) ^ files_under(installed)
    assert not differences, f"only in the checkout or only installed: {sorted(differences)}"


def check_demo() -> None:
    assert "76 points" in activeshape("demo")
    assert asm.read_image("activeshape-demo.png").std() > 10


def check_locate() -> None:
    from matplotlib import cbook

    shutil.copy(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False), "photo.jpg")
    (face,) = csv.DictReader(io.StringIO(activeshape("locate", "photo.jpg", "--crop", "crops")))
    assert np.hypot(float(face["nose_tip_x"]) - 268, float(face["nose_tip_y"]) - 237) < 15, face
    assert asm.read_image("crops/photo-crop0.png").shape == (256, 256)


def check_train() -> None:
    new = drawn_dataset(3, seed=1)
    asm.write_dataset(drawn_dataset(8), "fish/marks.json")
    asm.write_dataset(new, "new/marks.json")
    activeshape("train", "fish/marks.json", "-o", "fish.asm")
    activeshape("locate", "new", "-m", "fish.asm", "-o", "found.csv")
    error = np.linalg.norm(asm.read_dataset("found.csv").shapes - new.shapes, axis=2).mean()
    assert error < 2, f"{error:.1f} px"


def check_network() -> None:
    """With random weights, so that nothing is downloaded."""
    assert backbone_from(tiny_tensors(), (1,)).describe(np.zeros((28, 28, 3), np.uint8)).shape == (2, 2, WIDTH)


def check_report() -> None:
    activeshape("evaluate", "fish.asm", "new/marks.json", "--report", "report.html")
    assert "snout" in Path("report.html").read_text(encoding="utf-8")


def check_mark() -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    arguments = [COMMAND, "mark", "new", "--model", "fish.asm", "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:"), "mark did not start"

            def fetch(path: str, body: bytes | None = None) -> bytes:
                request = urllib.request.Request(address + path, body, {"Content-Type": "application/json"})
                with direct.open(request, timeout=300) as response:
                    return response.read()

            files = re.findall(r'"(page/[\w.]+)', fetch("").decode())
            assert files and all(map(fetch, files))
            for _ in range(600):  # the model is loaded in the background
                if objects := json.loads(fetch("api/find", b'{"image": 1}')):
                    break
                time.sleep(0.1)
            assert len(objects) == 1
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, chdir(scratch):
        for check in check_files, check_demo, check_locate, check_train, check_network, check_report, check_mark:
            began = time.monotonic()
            check()
            print(f"{check.__name__}: passed in {time.monotonic() - began:.1f} s", flush=True)


if __name__ == "__main__":
    main()
