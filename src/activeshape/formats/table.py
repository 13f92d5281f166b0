"""Plain CSV and TSV: a row an object with x and y columns, as spreadsheets and scripts save them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import itemgetter

import numpy as np

from .._core.errors import ActiveShapeError
from ..dataset import Dataset
from ..limits import MAX_DATASET_POINTS
from ..scheme import Scheme
from .base import Entry, Format, Source
from .cells import DELIMITERS, HEAD_ROWS, as_text, first_rows, from_text, line, split_rows
from .columns import Columns, from_data, from_header, names_image
from .numbers import decimal_mark, number, numbers, written
from .rows import data_rows

HOLDS = (
    "point names",
    "boxes",
    "subjects",
    "scales",
    "ids",
    "fractions",
    "missing points",
    "image names",
    "shifted shapes",
)
TRUTH = {
    **dict.fromkeys(("true", "1", "yes", "y", "t", "wahr", "vrai", "verdadero", "vero", "waar"), True),
    **dict.fromkeys(("false", "0", "no", "n", "f", "falsch", "faux", "falso", "onwaar", ""), False),
}
SUMMARIES = {"total", "totals", "sum", "mean", "average"}
SAMPLE_ROWS = 200  # the decimal mark is told from these


def layout(head: str) -> tuple[str, int, Columns] | None:
    """The delimiter, the last line before the data, and the columns: of the header that names the most points."""
    tables = [(delimiter, first_rows(head, delimiter)) for delimiter in DELIMITERS if delimiter in head]
    headed = []
    for delimiter, rows in tables:
        for at, row in rows:
            if columns := from_header(row):
                headed.append((delimiter, at, columns))
            elif headed and any(map(names_image, row)):
                break
    if headed:
        return max(headed, key=lambda found: (len(found[2].names), len(found[2].roles), not found[2].fault))
    return next(((d, at - 1, c) for d, rows in tables for at, row in rows[:1] if (c := from_data(row))), None)


def read(source: Source) -> Iterable[Entry]:
    head = source.head()
    if not (found := layout(head)):
        start = head.strip().partition("\n")[0]
        raise ActiveShapeError(f"expected a header with columns such as image, x0, y0, x1, y1, found {start!r:.60}")
    delimiter, header_line, columns = found
    top = list(islice(split_rows(source.lines(), delimiter), HEAD_ROWS + SAMPLE_ROWS))
    header = next((row for at, row in top if at == header_line), [])
    sample = [row for at, row in top if at > header_line]
    if sample and "image" not in columns.roles:
        columns = _with_image_column(columns, sample[0])
    measured = columns.coordinates + columns.box
    mark = decimal_mark((row[i] for row in sample for i in measured if i < len(row)), delimiter)
    rows = data_rows(source.lines(), header_line, delimiter, columns, mark)
    # Files that were joined end to end repeat their header.
    entries = _entries((item for item in rows if item[1] != header), columns, mark, source)
    return _gathered(entries) if "label" in columns.roles else entries


def _with_image_column(columns: Columns, row: list[str]) -> Columns:
    """With no heading for it, the image is the cell that looks like one, or else the id."""
    if len(row) == columns.width + 1 and names_image(row[0]):  # R gives row names no heading
        return replace(
            columns,
            coordinates=[index + 1 for index in columns.coordinates],
            box=[index + 1 for index in columns.box],
            roles={role: index + 1 for role, index in columns.roles.items()} | {"image": 0},
            width=len(row),
        )
    index = next((i for i, cell in enumerate(row[: columns.width]) if names_image(cell)), columns.roles.get("id"))
    if index is None and 0 not in (*columns.coordinates, *columns.box, *columns.roles.values()):
        index = 0
    return columns if index is None else replace(columns, roles=columns.roles | {"image": index})


def _entries(
    rows: Iterable[tuple[int, list[str], np.ndarray | None]], columns: Columns, mark: str, source: Source
) -> Iterator[Entry]:
    scheme, measured = columns.scheme(), itemgetter(*columns.coordinates, *columns.box)
    for at, row, values in rows:
        try:
            if values is None and (row := full_row(row, max(columns.coordinates) + 1, columns.width, source)) == []:
                continue
            cells = {role: from_text(row[index]) for role, index in columns.roles.items()}
            if cells.get("image", "").strip(" :").lower() in SUMMARIES:
                source.skipped["rows of totals or means"] += 1
                continue
            if not _is_true(cells.get("ok", "true")):
                source.skipped["rows that are not ok"] += 1
                continue
            values = numbers(measured(row), mark) if values is None else values
            entry = _entry(cells, values[: len(columns.coordinates)].reshape(-1, 2), scheme, mark)
            entry.where, entry.box = f"line {at}", values[-4:].tolist() if columns.box else None
        except ActiveShapeError as error:
            raise ActiveShapeError(f"line {at}: {error}") from error
        yield entry


def full_row(row: list[str], needed: int, width: int, source: Source) -> list[str]:
    """A row with `width` cells, of which `needed` must be there. A lone cell, such as a note, gives no row."""
    if len(row) < needed and not any(map(str.strip, row[1:])):
        source.skipped["rows without points"] += 1
        return []
    if len(row) < needed or any(map(str.strip, row[width:])):
        raise ActiveShapeError(f"expected {width} cells as in the header, found {len(row)}")
    return row + [""] * (width - len(row))


def _entry(cells: dict[str, str], points: np.ndarray, scheme: Scheme, mark: str) -> Entry:
    entry = Entry(cells.get("image", ""), points, scheme=scheme, part=cells.get("part", "").strip())
    entry.group, entry.id = cells.get("group", "").strip(), cells.get("id", "").strip()
    if not entry.id and (frame := cells.get("frame", "").strip()).strip("0"):
        entry.id = f"frame {frame}"
    if "scale" in cells:
        entry.scale = number(cells["scale"], "," if "," in cells["scale"] else mark)
    if "label" in cells:
        entry.scheme, entry.labels = None, [cells["label"].strip(), cells.get("object", "")]
    return entry


def _is_true(cell: str) -> bool:
    if (truth := TRUTH.get(cell.strip().lower())) is None:
        raise ActiveShapeError(f"expected true or false in the column ok, found {cell!r:.40}")
    return truth


def _gathered(rows: Iterable[Entry]) -> Iterator[Entry]:
    """Objects from a table that has a row for each point."""
    objects: dict[tuple[str, ...], tuple[Entry, list[str], list[list[float]]]] = {}
    for total, row in enumerate(rows):
        if total > MAX_DATASET_POINTS // 10:
            raise ActiveShapeError(f"expected at most {MAX_DATASET_POINTS // 10:,} rows of single points, found more")
        label, number_in_image = row.labels or ()
        _, labels, points = objects.setdefault((row.image, row.id, row.group, number_in_image), (row, [], []))
        labels.append(label)
        points += row.points.tolist()
    for first, labels, points in objects.values():
        yield replace(first, labels=labels, points=np.array(points))


def extra_columns(dataset: Dataset) -> dict[str, Sequence[str]]:
    """The cells of whatever a dataset has besides images and points, by heading."""
    texts = {"subject": dataset.groups, "id": dataset.ids}
    extra: dict[str, Sequence[str]] = {key: list(map(as_text, cells)) for key, cells in texts.items() if cells}
    measures = {} if dataset.scales is None else {"scale": dataset.scales}
    if dataset.boxes is not None:
        measures |= zip(("left", "top", "width", "height"), dataset.boxes.T, strict=True)
    return extra | {key: written(values, ",").split(",") for key, values in measures.items()}


def write(dataset: Dataset, images: Sequence[str], delimiter: str) -> Iterator[str]:
    extra = extra_columns(dataset)
    yield line(["image", *extra, *(as_text(f"{n}_{axis}") for n in dataset.scheme.names for axis in "xy")], delimiter)
    for index, (image, shape) in enumerate(zip(images, dataset.shapes, strict=True)):
        start = line([as_text(image), *(cells[index] for cells in extra.values())], delimiter)
        yield f"{start[:-1]}{delimiter}{written(shape, delimiter)}\n"


FORMAT = Format(
    name="plain",
    title="Plain CSV",
    suffixes=(".csv", ".txt"),
    recognise=layout,
    read=read,
    write=partial(write, delimiter=","),
    holds=HOLDS,
)
TAB_SEPARATED = replace(
    FORMAT, name="tsv", title="Plain TSV", suffixes=(".tsv", ".tab"), write=partial(write, delimiter="\t")
)
