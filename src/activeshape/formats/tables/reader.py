"""Reading a table: a row an object with x and y columns, as spreadsheets and scripts save them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from operator import itemgetter

import numpy as np

from ..._core.errors import ActiveShapeError
from ..._core.limits import MAX_DATASET_POINTS
from ...model.scheme import Scheme, only_numbers
from ..interface import Entry, Source
from ..numbers import decimal_mark, number, numbers
from .cells import HEAD_ROWS, from_text, split_rows
from .headings import ColumnMap, names_image
from .rows import data_rows
from .sniffing import layout

TRUTH = {
    **dict.fromkeys(("true", "1", "yes", "y", "t", "wahr", "vrai", "verdadero", "vero", "waar"), True),
    **dict.fromkeys(("false", "0", "no", "n", "f", "falsch", "faux", "falso", "onwaar", ""), False),
}
SUMMARIES = {"total", "totals", "sum", "mean", "average"}
SAMPLE_ROWS = 200  # the decimal mark is told from these


def read(source: Source) -> Iterable[Entry]:
    head = source.head()
    if not (found := layout(head)):
        start = head.strip().partition("\n")[0]
        raise ActiveShapeError(f"expected a header with columns such as image, x0, y0, x1, y1, found {start!r:.60}")
    delimiter, header_line, columns = found
    top = list(islice(split_rows(source.lines(), delimiter), HEAD_ROWS + SAMPLE_ROWS))
    header = next((row for at, row in top if at == header_line), [])
    sample = [row for at, row in top if at > header_line]
    columns = with_image_column(columns, sample[0]) if sample else columns
    measured = columns.coordinates + columns.box
    mark = decimal_mark((row[i] for row in sample for i in measured if i < len(row)), delimiter)
    rows = data_rows(source.lines(), header_line, delimiter, columns, mark)
    # Files that were joined end to end repeat their header.
    entries = _entries((item for item in rows if item[1] != header), columns, mark, source)
    return _gathered(entries, source) if "label" in columns.roles else entries


def with_image_column(columns: ColumnMap, row: list[str]) -> ColumnMap:
    """With no heading for it, the image is the cell that looks like one, or else the id."""
    if "image" in columns.roles:
        return columns
    if len(row) == columns.width + 1 and names_image(row[0]):  # R gives row names no heading
        return replace(
            columns,
            coordinates=[index + 1 for index in columns.coordinates],
            box=[index + 1 for index in columns.box],
            roles={role: index + 1 for role, index in columns.roles.items()} | {"image": 0},
            width=len(row),
            confidences=[index + 1 for index in columns.confidences],
            others={heading: index + 1 for heading, index in columns.others.items()},
        )
    index = next((i for i, cell in enumerate(row[: columns.width]) if names_image(cell)), columns.roles.get("id"))
    if index is None and 0 not in (*columns.coordinates, *columns.box, *columns.roles.values()):
        index = 0
    if index is None:
        return columns
    others = {heading: place for heading, place in columns.others.items() if place != index}
    return replace(columns, roles=columns.roles | {"image": index}, others=others)


def _entries(
    rows: Iterable[tuple[int, list[str], np.ndarray | None]], columns: ColumnMap, mark: str, source: Source
) -> Iterator[Entry]:
    scheme, measured = columns.scheme(), itemgetter(*columns.coordinates, *columns.confidences, *columns.box)
    roles, end = list(columns.roles.items()), len(columns.coordinates)
    for at, row, values in rows:
        try:
            if values is None and (row := full_row(row, max(columns.coordinates) + 1, columns.width, source)) == []:
                continue
            cells = {role: from_text(row[index]) for role, index in roles}
            if cells.get("image", "").strip(" :").lower() in SUMMARIES:
                source.skip("rows of totals or means")
                continue
            values = numbers(measured(row), mark) if values is None else values
            if "ok" in cells and not _is_true(cells["ok"]):
                if not source.keep_empty:
                    source.skip("rows that are not ok")
                    continue
                values = np.full_like(values, np.nan)
            entry = _entry(cells, values[:end].reshape(-1, 2), scheme, mark)
            entry.where, entry.box = f"line {at}", values[-4:].tolist() if columns.box else None
            if columns.others:
                entry.columns = {heading: from_text(row[index]) for heading, index in columns.others.items()}
            if columns.confidences:
                entry.confidence = values[end : end + len(columns.confidences)]
        except ActiveShapeError as error:
            source.refuse(f"line {at}", error)
        else:
            yield entry


def full_row(row: list[str], needed: int, width: int, source: Source) -> list[str]:
    """A row with `width` cells, of which `needed` must be there. A lone cell, such as a note, gives no row."""
    if len(row) < needed and not any(map(str.strip, row[1:])):
        source.skip("rows without points")
        return []
    if len(row) < needed or any(map(str.strip, row[width:])):
        raise ActiveShapeError(f"expected {width} cells as in the header, found {len(row)}")
    return row + [""] * (width - len(row))


def _entry(cells: dict[str, str], points: np.ndarray, scheme: Scheme, mark: str) -> Entry:
    entry = Entry(cells.get("image", ""), points, "", scheme)
    if len(cells) == ("image" in cells):  # as in most tables
        return entry
    entry.part, entry.group, entry.id = [cells.get(role, "").strip() for role in ("part", "group", "id")]
    if frame := cells.get("frame", "").strip():
        entry.id = entry.id or (f"frame {frame}" if frame.strip("0") else "")
        entry.page = int(frame) if len(frame) < 10 and only_numbers([frame]) else None
    if "scale" in cells:
        entry.scale = number(cells["scale"], "," if "," in cells["scale"] else mark)
    if "label" in cells:
        entry.scheme, entry.labels = None, [cells["label"].strip(), cells.get("object", "")]
    return entry


def _is_true(cell: str) -> bool:
    if (truth := TRUTH.get(cell.strip().lower())) is None:
        raise ActiveShapeError(f"expected true or false in the column ok, found {cell!r:.40}")
    return truth


def _gathered(rows: Iterable[Entry], source: Source) -> Iterator[Entry]:
    """Objects from a table that has a row for each point."""
    objects: dict[tuple[str, ...], tuple[Entry, list[str], list[list[float]]]] = {}
    varying: set[str] = set()
    for total, row in enumerate(rows):
        if total > MAX_DATASET_POINTS // 10:
            raise ActiveShapeError(f"expected at most {MAX_DATASET_POINTS // 10:,} rows of single points, found more")
        label, number_in_image = row.labels or ()
        first, labels, points = objects.setdefault((row.image, row.id, row.group, number_in_image), (row, [], []))
        if row.columns != first.columns:
            varying |= {heading for heading, _ in (row.columns or {}).items() ^ (first.columns or {}).items()}
        labels.append(label)
        points += row.points.tolist()
    source.notes.unkept |= {f"the column {heading:.40} of single points" for heading in varying}
    for first, labels, points in objects.values():
        columns = {heading: cell for heading, cell in (first.columns or {}).items() if heading not in varying}
        yield replace(first, labels=labels, points=np.array(points), columns=columns, confidence=None)
