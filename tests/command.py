"""Running the command inside the test's own process."""

import csv
import io
import time
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np

from activeshape.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            return Outcome(stop.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
    raise AssertionError("the command always exits")


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def points_of(row):
    return np.array([float(row[column]) for column in row if column.endswith(("_x", "_y"))]).reshape(-1, 2)


def assert_refused(outcome, *words):
    """It failed with one line, which has these words."""
    assert outcome.status == 1
    [line] = [line for line in outcome.err.splitlines() if not line.startswith(("Compiling", "Training"))]
    assert line.startswith("error: ")
    assert all(word in line for word in words), line


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
