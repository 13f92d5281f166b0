"""The library under threads, in child processes, and where it can write no cache."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from drawn import drawn_dataset

import activeshape as asm

EIGHT_THREADS = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import activeshape as asm

together = threading.Barrier(8)

def first_use(_):
    together.wait()
    (face,) = asm.locate(sys.argv[1])
    return face.points.tobytes().hex()

print(*ThreadPoolExecutor(8).map(first_use, range(8)))
"""

NO_CACHE = """
from numba.core import caching
caching.CacheImpl._locator_classes = []  # as when neither the package's folder nor the home can be written

import numpy as np
from activeshape._core.kernels import jit

def double(numbers):
    return 2 * numbers[0]

print(jit.kernel(double)(np.array([21])))
"""


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_eight_threads_may_all_be_the_first_to_use_the_package(portrait):
    (face,) = asm.locate(portrait)
    results = python("-c", EIGHT_THREADS, portrait).split()
    assert len(results) == 8 and len(set(results)) == 1
    np.testing.assert_allclose(np.frombuffer(bytes.fromhex(results[0])), face.points.ravel(), atol=0.01)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")  # Python's own, as BLAS has threads
@pytest.mark.parametrize("start", ["fork", "spawn"] if sys.platform == "linux" else ["spawn"])
def test_a_child_process_locates_and_trains_as_its_parent_does(start, portrait):
    fish, image = drawn_dataset(4), drawn_dataset(1, seed=5).image(0)
    model, (face,) = asm.train(fish), asm.locate(portrait)
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as child:
        (found,) = child.submit(asm.locate, portrait).result(600)
        fit = child.submit(model.fit, image).result(600)
        trained = child.submit(asm.train, fish).result(600)
    np.testing.assert_allclose(found.points, face.points, atol=0.01)
    np.testing.assert_allclose(fit.points, model.fit(image).points, atol=0.01)
    np.testing.assert_allclose(trained.fit(image).points, fit.points, atol=0.1)


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "script.py").write_text(NO_CACHE)
    assert python(tmp_path / "script.py").strip() == "42"
    assert not list(tmp_path.rglob("*.nbi"))
