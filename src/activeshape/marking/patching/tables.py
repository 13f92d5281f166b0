"""Changes to a table. Every cell that does not change keeps its spelling and its quotes."""

import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import batched, islice

import numpy as np

from ..._core.files import natural
from ...formats.deeplabcut import COORDS
from ...formats.interface import HEAD_BYTES, Holds
from ...formats.numbers import number, written
from ...formats.tables.cells import csv_row, split_rows
from ...formats.tables.reader import with_image_column
from ...formats.tables.sniffing import layout
from ...images import FramePath
from ...model.dataset import indices_by
from .amendment import Amendment, Original, place_of

REJECTED = "rejected by a person"
DECIMAL = re.compile(r"-?[0-9]*\.[0-9]+(e[-+][0-9]+)?")


class Table:
    """`rows` has the cells of each row that is not blank, by the number of its last line. New rows come after all."""

    def __init__(self, original: Original, delimiter: str) -> None:
        self.delimiter, self.newline, self.start = delimiter, original.newline, original.text[:1] == "\ufeff"
        self.lines: dict[int, str] = {}
        lines, row = io.StringIO(original.text[self.start :], newline="").readlines(), ""
        self.rows = dict(split_rows(lines, delimiter))
        for at, line in enumerate(lines, 1):
            row += line
            if at in self.rows or not row.strip(f'{delimiter}" \t\r\n'):  # or else a cell goes on in the next line
                self.lines[at], row = row, ""
        self.end, self.mark = len(lines), "."
        self.changes: dict[int, dict[int, str]] = {}

    def find_decimal_mark(self, columns: Sequence[int]) -> None:
        cells = [row[column] for row in islice(self.rows.values(), 500) for column in columns if column < len(row)]
        marks = {found[1] for cell in cells if (found := re.fullmatch(r"[-\d\s.,]*([.,])\d+", cell.strip()))}
        self.mark = "," if marks == {","} or (not marks and self.delimiter == ";") else "."

    def cell(self, at: int, column: int) -> str:
        return self.changes.get(at, {}).get(column, [*self.rows[at][column:], ""][0])

    def set(self, at: int, column: int, value: str | float) -> None:
        text = value if isinstance(value, str) else written(np.round(np.array(value), 10), "")
        self.changes.setdefault(at, {})[column] = text.replace(".", self.mark) if DECIMAL.fullmatch(text) else text

    def set_point(self, at: int, columns: Sequence[int], point: np.ndarray) -> None:
        for column, value in zip(columns, point.round(3).tolist(), strict=True):
            self.set(at, column, value)

    def add(self, width: int, cells: Mapping[int, str]) -> int:
        self.end += 1
        self.rows[self.end], self.lines[self.end] = [], ""
        self.changes[self.end] = dict.fromkeys(range(width), "") | dict(cells)
        return self.end

    def remove(self, at: int) -> None:
        del self.lines[at]

    def text(self) -> str:
        lines = [self._line(line, self.changes[at]) if at in self.changes else line for at, line in self.lines.items()]
        ended = (line if line.endswith(("\r", "\n")) else line + self.newline for line in lines)
        return "\ufeff" * self.start + "".join(ended)

    def _line(self, line: str, changes: dict[int, str]) -> str:
        body, between = line.rstrip("\r\n"), re.escape(self.delimiter)
        cells = re.findall(rf'( *(?:"(?:[^"]|"")*")?[^{between}]*){between}', body + self.delimiter)
        cells = [cell for cell in cells if cell.strip()] if self.delimiter == " " else cells
        cells += [""] * (max(changes) + 1 - len(cells))
        for column, text in changes.items():
            is_plain = re.fullmatch("[-0-9,]*", text) and self.delimiter not in text
            cells[column] = (text if is_plain else csv_row(text)[:-1]) or '""' * (self.delimiter == " ")
        return self.delimiter.join(cells) + line[len(body) :]


def patched(original: Original, changes: Sequence[Amendment]) -> str:
    found = layout(original.text.lstrip("\ufeff")[:HEAD_BYTES].replace("\r\n", "\n").replace("\r", "\n"))
    assert found
    delimiter, header, headed = found
    table = Table(original, delimiter)
    columns = with_image_column(headed, table.rows[place_of(original.entries[0]) or 0])
    roles, width, coordinates = dict(columns.roles), columns.width, list(batched(columns.coordinates, 2, strict=True))
    table.find_decimal_mark(columns.coordinates)
    if header in table.rows and "scale" not in roles and any(change.scale for change in changes):
        roles["scale"], width = width, width + 1
        for at in (at for at in table.rows if at > header):
            table.set(at, roles["scale"], "")
        table.set(header, headed.width, "scale")
    by_point = PointRows(table, roles, width, header) if "label" in roles else None
    objects = Counter((entry.image, entry.page or 0) for entry in original.entries)
    for change in changes:
        at = change.place or (by_point or table).add(width, _naming(change.image, roles, objects))
        rows = by_point.of(at) if by_point else [at]
        if change.shape is None and "ok" not in roles:
            for row in rows:
                table.remove(row)
            continue
        if change.shape is not None:
            shape = change.shape if Holds.POINT_NAMES in original.kind.holds else np.nan_to_num(change.shape)  # MUCT
            for point, confidence in change.points.items():
                row = by_point.row(at, point) if by_point else at
                table.set_point(row, coordinates[0 if by_point else point], shape[point])
                if columns.confidences:
                    table.set(row, columns.confidences[0 if by_point else point], confidence)
        for row in by_point.of(at) if by_point else rows:
            _set_cells(table, row, change, roles, columns.others)
    return table.text()


def _naming(image: str, roles: dict[str, int], objects: Counter[tuple[str, int]]) -> dict[int, str]:
    """The cells that say which image and object a new row is. The object is added to the count of its image."""
    name, frame = page if "frame" in roles and (page := FramePath.split(image)) else (image, 0)
    cells = {"image": name, "frame": str(frame), "object": str(objects[name, frame])}
    objects[name, frame] += 1
    return {roles[role]: cell for role, cell in cells.items() if role in roles}


def _set_cells(table: Table, at: int, change: Amendment, roles: dict[str, int], others: dict[str, int]) -> None:
    verdict = {"reason": REJECTED if change.shape is None else ""}
    is_decided = "ok" in roles and (change.shape is None or change.points)
    cells = {**change.cells, **(verdict if is_decided else {})}
    for heading in cells.keys() & others.keys():
        table.set(at, others[heading], cells[heading])
    if change.scale and "scale" in roles:
        table.set(at, roles["scale"], f"{change.scale:.10g}")
    if is_decided:
        table.set(at, roles["ok"], "false" if change.shape is None else "true")


class PointRows:
    """The rows of each object, in a table that has a row for each point."""

    def __init__(self, table: Table, roles: dict[str, int], width: int, header: int) -> None:
        self.table, self.label, self.width = table, roles["label"], width
        keys = [roles[role] for role in ("image", "id", "group", "object") if role in roles]
        rows = [at for at, row in table.rows.items() if at > header and len(row) > 1 and row != table.rows[header]]
        objects = indices_by(tuple(table.cell(at, key).strip() for key in keys) for at in rows).values()
        self.objects = {rows[own[0]]: [rows[index] for index in own] for own in objects}
        self.names = sorted({table.cell(at, self.label).strip() for at in rows}, key=natural)

    def add(self, width: int, cells: Mapping[int, str]) -> int:
        at = self.table.add(width, {**cells, self.label: self.names[0]})
        self.objects[at] = [at]
        return at

    def of(self, first: int) -> list[int]:
        return self.objects[first]

    def row(self, first: int, point: int) -> int:
        """It is added if the object has none."""
        name, own = self.names[point], self.objects[first]
        if not (at := next((at for at in own if self.table.cell(at, self.label).strip() == name), 0)):
            like = {column: self.table.cell(first, column) for column in range(self.width)}
            own.append(at := self.table.add(self.width, like | {self.label: name}))
        return at


def patched_deeplabcut(original: Original, changes: Sequence[Amendment]) -> str:
    """A row is an image, with columns for each individual."""
    found = COORDS.search(original.text)
    table = Table(original, found[1] if found else ",")
    header = {next(filter(None, row), "").strip().lower(): row for row in reversed(list(table.rows.values())[:40])}
    axes, width = [cell.strip().lower() for cell in header["coords"]], len(header["coords"])
    starts, owners = [i for i, axis in enumerate(axes) if axis == "x"], header.get("individuals", []) + [""] * width
    groups = indices_by(owners[start].strip() for start in starts)
    slots = [[starts[i] for i in own] for owner, own in groups.items() if owner != "single" or len(groups) == 1]
    table.find_decimal_mark(range(starts[0], width))

    def is_taken(at: int, slot: list[int]) -> bool:
        return not all(np.isnan(number(table.cell(at, column), table.mark)) for column in slot)

    slot_of: dict[int, list[int]] = {}
    rows = {entry.image: place_of(entry) or 0 for entry in original.entries}
    for at, own in indices_by(place_of(entry) or 0 for entry in original.entries).items():
        taken = [slot for slot in slots if is_taken(at, slot)] or slots[:1]
        slot_of |= {id(original.entries[index]): slot for index, slot in zip(own, taken, strict=True)}
    for change in changes:
        at = change.place or rows.get(change.image, 0)
        slot = slot_of.get(id(change.entry)) or next((slot for slot in slots if at and not is_taken(at, slot)), None)
        if not slot:
            name = str(page[1]) if "likelihood" in axes and (page := FramePath.split(change.image)) else change.image
            at, slot = table.add(width, dict(enumerate(name.split("/", starts[0] - 1)))), slots[0]
            rows[change.image] = at
        shape = np.full((len(slot), 2), np.nan) if change.shape is None else change.shape
        for point in range(len(slot)) if change.shape is None else change.points:
            table.set_point(at, (slot[point], slot[point] + 1), shape[point])
            if axes[slot[point] + 2 :][:1] == ["likelihood"]:
                table.set(at, slot[point] + 2, change.points.get(point, np.nan))
    return table.text()
