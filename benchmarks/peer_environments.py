"""Installing each peer apart from the others, and talking to it as a worker process."""

import json
import os
import subprocess
import sys
import tempfile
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
}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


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
        steps = [[python, "-m", "pip", "install", "-q", "--no-compile", *arguments] for arguments in INSTALLS[name]]
        for step in [sys.executable, "-m", "venv", folder], *steps:
            if subprocess.run(step, env=environment, stdout=sys.stderr).returncode:
                raise PeerError(f"{name} could not be installed")
        receipt.write_text(recipe)
    return python


def on_one_core(command, environment=(), **options):
    """Start a process on the same single core as every other that is timed, where the system allows."""
    if hasattr(os, "sched_setaffinity"):
        core = max(os.sched_getaffinity(0))
        options["preexec_fn"] = lambda: os.sched_setaffinity(0, {core})
    return subprocess.Popen(command, env={**os.environ, **ONE_THREAD, **dict(environment)}, text=True, **options)


class Worker:
    """A running `peer_<name>.py`. Closing its input ends it."""

    def __init__(self, name):
        self.name, self.log = name, tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        command = [python_of(name), HERE / f"peer_{name}.py"]
        self.process = on_one_core(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log)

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
