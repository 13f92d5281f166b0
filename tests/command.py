"""Running the command inside the test's own process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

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
