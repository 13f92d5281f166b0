"""Rows of cells, to and from delimited text."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from ..._core.errors import ActiveShapeError
from ..numbers import written

DELIMITERS = ",;\t| "
HEAD_ROWS = 40  # a header is looked for this far down

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_NUMBER = re.compile(r"[-+][0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^ ')


def as_text(name: str) -> str:
    """A name that no spreadsheet will run as a formula."""
    return f"'{name}" if _FORMULA.match(name) and not _NUMBER.fullmatch(name) else name


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def plain(heading: str) -> str:
    """In lower case and without punctuation."""
    return re.sub(r"[\W_]", "", heading.casefold())


def csv_row(*cells: str | np.ndarray, delimiter: str = ",") -> str:
    """One row. Text stays text in a spreadsheet; an array is a cell for each of its numbers, empty for NaN."""
    texts = (_quoted(as_text(cell)) if isinstance(cell, str) else written(cell, delimiter) for cell in cells)
    return delimiter.join(texts) + "\n"


def _quoted(cell: str) -> str:
    """Cells with any delimiter are quoted, since a spreadsheet splits by its locale's, not by ours."""
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def split_rows(lines: Iterable[str], delimiter: str, before: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row that is not blank, counting on from the line `before`."""
    reader = csv.reader(
        map(str.strip, lines) if delimiter == " " else lines, delimiter=delimiter, skipinitialspace=True
    )
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield before + reader.line_num, row
    except csv.Error as error:
        raise ActiveShapeError(f"line {before + reader.line_num}: expected a row of a table: {error}") from error


def first_rows(head: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The top of a table, as far as it parses with this delimiter."""
    rows: list[tuple[int, list[str]]] = []
    with suppress(ActiveShapeError):
        rows.extend(islice(split_rows((text + "\n" for text in head.split("\n")), delimiter), HEAD_ROWS))
    return rows
