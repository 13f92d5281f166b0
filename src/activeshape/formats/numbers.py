"""Numbers as people, spreadsheets and other programs write them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.limits import MAX_LINE

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "."}
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?"),
}
_OTHER = {".": ",", ",": "."}


def number(cell: str, mark: str = ".") -> float:
    """A number with this decimal mark and perhaps thousands separators; NaN for the usual ways to say "missing"."""
    text = unicodedata.normalize("NFKC", cell).strip().replace("\u2212", "-")
    if text.lower() in MISSING:
        return np.nan
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^-\d{mark}]", "", text)
    try:
        if _OTHER[mark] not in text:
            return float(text.replace(",", "."))
    except ValueError:
        pass
    raise ActiveShapeError(f"expected a number such as 12{mark}5, found {cell!r:.40}")


def loose_number(cell: str) -> float:
    """A number from a program that never groups thousands, but writes the decimal mark of its locale."""
    return number(cell.replace(",", "."))


def numbers(cells: Sequence[str], mark: str = ".") -> np.ndarray:
    """`number` for a whole row, quickly when every cell is plain."""
    try:
        if mark == ".":
            return np.fromiter(map(float, cells), float, len(cells))
        if "." not in (joined := "\0".join(cells)):
            return np.fromiter(map(float, joined.replace(",", ".").split("\0")), float, len(cells))
    except ValueError:
        pass
    return np.array([number(cell, mark) for cell in cells])


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """The decimal mark of a table, from a sample of its numbers."""
    doubtful = ""
    for cell in map(str.strip, cells):
        marks = [c for c in cell if c in _OTHER]
        if marks and re.fullmatch(r"[-+\u2212\d\s.,'eE]{2,}", cell):
            last = marks[-1]
            if marks.count(last) > 1:
                return _OTHER[last]
            if not _GROUPED[_OTHER[last]].fullmatch(cell):
                return last
            doubtful = doubtful or cell
    if doubtful and ("," in doubtful) != (delimiter == ";"):
        raise ActiveShapeError(
            f"cannot tell whether {doubtful!r} has three decimals or a thousands separator: "
            "save the table with commas between columns, decimal points and no thousands separators"
        )
    return "," if "," in doubtful else "."


def point_rows(text: str) -> np.ndarray:
    """An (n, 2) shape from lines of "x y". Blank lines and comments are passed over."""
    if len(text) > MAX_LINE:
        raise ActiveShapeError(f"expected a shape in at most {MAX_LINE:,} characters, found {len(text):,}")
    lines = without_comments(text).strip().splitlines()
    if lines:
        with suppress(ValueError):
            if (points := np.loadtxt(lines, comments=None, ndmin=2)).shape[1] == 2:
                return points
    return np.array([_point(" ".join(line.split())) for line in lines if line.strip()]).reshape(-1, 2)


def without_comments(text: str) -> str:
    return re.sub("#.*", "", text) if "#" in text else text


def _point(line: str) -> list[float]:
    cells = re.split(r" ?; ?| ?, | ", line.strip(";, "))
    cells = cells[0].split(",") if len(cells) == 1 else cells
    if len(cells) == 3 and all(re.fullmatch(r"[-+\d.,eE]+", cell) for cell in cells):
        raise ActiveShapeError(f"expected 2-D points, found 3-D ones such as {line!r:.60}")
    if len(cells) != 2:
        raise ActiveShapeError(f"expected a point as 'x y', found {line!r:.60}")
    return [loose_number(cell) for cell in cells]


def count(text: str, what: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text.strip()):
        raise ActiveShapeError(f"expected a whole number as {what}, found {text.strip()!r:.40}")
    return int(text.strip())


def written(values: np.ndarray, between: str, missing: str = "") -> str:
    """Numbers to ten significant digits."""
    return (between.join(["%.10g"] * values.size) % tuple(values.ravel().tolist())).replace("nan", missing)


def written_rows(points: np.ndarray) -> str:
    """A line of "x y" for each point."""
    return "%.10g %.10g\n" * len(points) % tuple(points.ravel().tolist())


def marking_missing(shapes: np.ndarray, marker: float) -> np.ndarray:
    """Shapes with the missing points at (marker, marker), and any real point there moved by a millionth."""
    clash = (np.abs(shapes - marker) < 1e-7).all(-1, keepdims=True)
    return np.nan_to_num(np.where(clash, marker + 1e-6, shapes), nan=marker)
