"""The library starts and wakes no thread but its own, and leaves its caller's thread settings as they were."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from drawn import drawn_dataset
from threadpoolctl import threadpool_info, threadpool_limits

import activeshape as asm
from activeshape._core.threads import cores, one_blas_thread

# A thread of BLAS sleeps until it has work, and Linux counts each time that it goes back to sleep.
WAKINGS = """
import sys, threading, time
from pathlib import Path
import numpy as np
from drawn import drawn_dataset
import activeshape as asm
from activeshape.images import read_colour

def others():
    own = {thread.native_id for thread in threading.enumerate()}
    while True:
        tasks = [task for task in Path("/proc/self/task").iterdir() if int(task.name) not in own]
        states = [(task / "status").read_text() for task in tasks]
        if all("sleeping" in state for state in states):
            return [state.partition("\\nvoluntary_ctxt_switches:")[2].split()[0] for state in states]
        time.sleep(0.02)

def track():
    tracker = asm.Tracker()
    return [tracker.update(photo) for _ in range(3)]

photo, face, fish = read_colour(sys.argv[1]), asm.load_model("face"), drawn_dataset(6)
(fit,) = asm.locate(photo)
rng = np.random.default_rng(0)
shapes = asm.Dataset.from_arrays([photo] * 300, fit.points + rng.normal(size=(300, 76, 2)), scheme=face.scheme)
calls = {
    "crowd": lambda: asm.locate(np.tile(photo[::3, ::3], (6, 6, 1))),
    "turned": lambda: asm.locate(sys.argv[1], rotation=60),
    "pins": lambda: face.fit(photo, pinned=dict(enumerate(fit.points[:60]))),
    "part": lambda: face.fit(photo, start=np.where(np.arange(76)[:, None] < 70, fit.points, np.nan)),
    "track": track,
    "pictures": lambda: (asm.draw_fits(photo, [fit]), asm.aligned_crop(photo, fit.points, face.mean_shape)),
    "measure": lambda: asm.measure(shapes),
    "evaluate": lambda: asm.evaluate(asm.train(fish), fish),
    "search": lambda: asm.train(fish, "dct").locate(fish.image(0)),
    "control": lambda: np.ones((500, 500)) @ np.ones((500, 500)),
}
for name, call in calls.items():
    before = others()
    call()
    time.sleep(0.02)
    if others() != before:
        print(name)
"""


def blas_threads():
    """Of NumPy's own, where it brings one."""
    return [library["num_threads"] for library in threadpool_info() if "numpy.libs" in library["filepath"]]


@pytest.mark.skipif(sys.platform != "linux" or cores() < 2, reason="reads /proc, and needs BLAS to have threads")
def test_no_call_starts_or_wakes_a_thread_of_another_library(portrait):
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    done = subprocess.run([sys.executable, "-c", WAKINGS, portrait], capture_output=True, text=True, env=environment)
    assert done.stdout.split() == ["control"], done.stderr


def test_a_search_never_touches_the_setting_and_training_puts_it_back(portrait):
    with threadpool_limits(2):
        before, during = blas_threads(), []
        asm.locate(portrait, detector=lambda grey: during.append(blas_threads()) or [])
        asm.train(drawn_dataset(3))
        assert during == [before] == [blas_threads()]


def test_the_setting_is_put_back_whichever_thread_leaves_last():
    entered, may_leave = threading.Event(), threading.Event()

    @one_blas_thread
    def outlast():
        entered.set()
        may_leave.wait()

    with threadpool_limits(2):
        before, other = blas_threads(), threading.Thread(target=outlast)
        with one_blas_thread:
            other.start()
            entered.wait()
        meanwhile = blas_threads()
        may_leave.set()
        other.join()
        assert (meanwhile, blas_threads()) == ([1] * len(before), before)
