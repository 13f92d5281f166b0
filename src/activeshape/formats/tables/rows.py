"""The rows of a large table, with the numbers of regular stretches parsed by NumPy, at a third of the cost."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from .cells import split_rows
from .headings import ColumnMap

BATCH_LINES = 256
_QUOTED = re.compile('"[^"]*"')


def data_rows(
    lines: Iterator[str], skip: int, delimiter: str, columns: ColumnMap, mark: str
) -> Iterator[tuple[int, list[str], np.ndarray | None]]:
    """Each row after the first `skip` lines: its line number, its cells, and its coordinates and box if known.

    Where those are known, the cells are split only as far as the last column with a role.
    """
    lines, before = islice(lines, skip, None), skip
    last_role = max([0, *columns.roles.values(), *columns.others.values()])
    while batch := list(islice(lines, BATCH_LINES)):
        spans_lines = any('"' in line and line.count('"') % 2 for line in batch)
        values = None if spans_lines else _parsed(batch, delimiter, columns, mark)
        if values is None:
            rows = split_rows(chain(batch, lines) if spans_lines else batch, delimiter, before)
            yield from ((at, row, None) for at, row in rows)
        else:
            for at, (line, numbers) in enumerate(zip(batch, values, strict=True), before + 1):
                if '"' in line or " " in line:
                    yield from ((at, row, numbers) for _, row in split_rows([line], delimiter))
                else:
                    yield at, line.rstrip("\r\n").split(delimiter, last_role + 1), numbers
        before += len(batch)


def _parsed(batch: list[str], delimiter: str, columns: ColumnMap, mark: str) -> np.ndarray | None:
    """None if any line needs a closer look."""
    bare = [_QUOTED.sub("?", line) if '"' in line else line for line in batch]
    blank = f"{delimiter} \r\n"
    if delimiter in (" ", mark) or any(t.count(delimiter) != columns.width - 1 or not t.lstrip(blank) for t in bare):
        return None
    if mark == ",":  # a point in a number is then a thousands separator
        bare = [line.replace(".", "?").replace(",", ".") for line in bare]
    gap, nan = 2 * delimiter, f"{delimiter}nan{delimiter}"
    filled = ((line.rstrip("\r\n") + delimiter).replace(gap, nan).replace(gap, nan) for line in bare)
    for attempt in bare, filled:
        with suppress(ValueError):
            wanted = columns.coordinates + columns.confidences + columns.box
            return np.loadtxt(attempt, delimiter=delimiter, usecols=wanted, comments=None, ndmin=2)
    return None
