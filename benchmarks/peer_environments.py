"""Installing each peer apart from the others, and talking to it as a worker process."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
ROOT = Path(os.environ.get("ACTIVESHAPE_PEERS", HERE / ".peers"))

# The arguments of each `pip install`, in order. Stasm is compiled, against Debian's libopencv-dev.
INSTALLS = {
    "dlib": [["dlib-bin>=20,<21", "face-recognition-models", "numpy", "pillow"]],
    "stasm": [
        ["numpy<2", "opencv-python-headless<4.12", "pillow", "setuptools", "wheel"],
        ["--no-build-isolation", "stasm==2.0.2"],
    ],
    "mediapipe": [["mediapipe==0.10.21", "pillow"]],  # the last release that bundles its face mesh
    "sleap": [["sleap-nn[export,backbones]==0.3.5"]],
}
# Stasm and MediaPipe need NumPy 1, which ends with Python 3.12. sleap-nn refuses any after 3.13.
OLDER_PYTHON = {"stasm": "python3.12", "mediapipe": "python3.12", "sleap": "python3.13"}


class PeerError(Exception):
    """A program could not be installed, or stopped."""


def python_of(name):
    """The interpreter that has this program, which is installed first if need be."""
    if name not in INSTALLS:
        return Path(sys.executable)
    folder, recipe = ROOT / name, json.dumps(INSTALLS[name])
    python, receipt = folder / ("Scripts" if os.name == "nt" else "bin") / "python", folder / "installed.json"
    if not receipt.exists() or receipt.read_text() != recipe:
        print(f"Installing {name} in {folder}", file=sys.stderr)
        environment = {"CPPFLAGS": "-I/usr/include/opencv4", **os.environ}
        if not (base := shutil.which(OLDER_PYTHON.get(name, sys.executable))):
            raise PeerError(f"{name} needs {OLDER_PYTHON[name]} on the PATH")
        steps = [[python, "-m", "pip", "install", "-q", "--no-compile", *arguments] for arguments in INSTALLS[name]]
        for step in [base, "-m", "venv", folder], *steps:
            if subprocess.run(step, env=environment, stdout=sys.stderr).returncode:
                raise PeerError(f"{name} could not be installed")
        receipt.write_text(recipe)
    return python


def start(command, one_core=True, environment=(), **options):
    """Start a process with no setting of threads, as a user would. All that have `one_core` share the same one."""
    if one_core and hasattr(os, "sched_setaffinity"):
        core = max(os.sched_getaffinity(0))
        options["preexec_fn"] = lambda: os.sched_setaffinity(0, {core})
    plain = {name: value for name, value in os.environ.items() if "_THREADS" not in name}
    return subprocess.Popen(command, env={**plain, **dict(environment)}, text=True, **options)


@contextmanager
def busy_process():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


class Worker:
    """A running `peer_<name>.py`. Closing its input ends it."""

    def __init__(self, name, one_core=True):
        self.name, self.log = name, tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        command = [python_of(name), HERE / f"peer_{name}.py"]
        self.process = start(command, one_core, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log)

    def run(self, job, cases):
        try:
            print(json.dumps([job, cases]), file=self.process.stdin, flush=True)
            return json.loads(self.process.stdout.readline())
        except (OSError, ValueError) as error:
            self.process.wait()
            self.log.seek(0)
            sys.stderr.write(self.log.read())
            raise PeerError(f"{self.name} stopped") from error

    def close(self):
        self.process.communicate()
        self.log.close()
