"""Our own CSV as a landmark file. results.py has the rows that `locate` streams."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import filterfalse

import numpy as np

from .._core.errors import ActiveShapeError
from ..images import FramePath
from ..model.dataset import Dataset, indices_by
from .interface import SHOWN, Entry, Format, Holds, Source, Target, near_the_top
from .results import SCHEME_COLUMN, header, scheme_cell, scheme_from_cell
from .tables import reader
from .tables.cells import csv_row
from .tables.extras import HOLDS, extra_columns
from .track_table import ID, NAME


def read(source: Source) -> list[Entry]:
    """The columns that every such file has are carried only where they say something."""
    entries = list(reader.read(source))
    for entry in entries:
        entry.marked_on = SHOWN
    _restore_scheme(entries, source)
    rows = [entry.columns for entry in entries if entry.columns]
    headings = rows[0] if rows else ()
    idle = [heading for heading in headings if not any(row.get(heading) for row in rows)]
    if all(row.get("frame") == "0" for row in rows):
        idle += ["frame", "object"]
    for row in rows:
        for heading in idle:
            row.pop(heading, None)
    return entries


def _restore_scheme(entries: list[Entry], source: Source) -> None:
    """The points are of use without their scheme, so one that cannot be trusted is only a warning."""
    cells = {entry.columns.pop(SCHEME_COLUMN, "") for entry in entries if entry.columns} - {""}
    if not cells or not entries[0].scheme:
        return
    try:
        if len(cells) > 1:
            raise ActiveShapeError(f"the rows have {len(cells)} different ones")
        scheme = scheme_from_cell(cells.pop(), entries[0].scheme.names)
    except ActiveShapeError as error:
        source.notes.remarks.append(f"{source.path}: the column {SCHEME_COLUMN} is not used: {error}; see --scheme")
    else:
        for entry in entries:
            entry.scheme = scheme


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    numbers = {index: str(n) for objects in indices_by(target.images).values() for n, index in enumerate(objects)}
    count, extra = len(dataset), extra_columns(dataset)
    pages = [str(source.index) if isinstance(source, FramePath) else "" for source in dataset.sources]
    if any(pages):
        extra.pop("frame", None)
        extra[ID] = _track_ids(extra, [numbers[index] for index in range(count)])
    usual = {
        "image": [
            frame[0] if page and (frame := FramePath.split(name)) else name
            for name, page in zip(target.images, pages, strict=True)
        ],
        "frame": [page or "0" for page in pages],
        "object": [numbers[index] for index in range(count)],
        "ok": ["false" if is_empty else "true" for is_empty in np.isnan(dataset.shapes).all((1, 2))],
        "score": [""] * count,
    }
    before = {heading: extra.pop(heading, cells) for heading, cells in usual.items()}
    after = {"reason": [""] * count} | extra
    if cell := scheme_cell(dataset.scheme):
        after[SCHEME_COLUMN] = [cell] * count
    confidence = np.full(dataset.shapes.shape[:2], np.nan) if dataset.confidence is None else dataset.confidence
    yield csv_row(*header(dataset.scheme)[:-1], *after)
    for cells in zip(*before.values(), np.dstack([dataset.shapes, confidence]), *after.values(), strict=True):
        yield csv_row(*cells)


def _track_ids(columns: dict[str, Sequence[str]], places: list[str]) -> list[str]:
    """A track that has only a name gets one free id for all its frames. An object with neither goes by its place."""
    stated, names = (columns.get(heading, [""] * len(places)) for heading in (ID, NAME))
    ids = [own or ("" if name else place) for own, name, place in zip(stated, names, places, strict=True)]
    free = filterfalse(set(ids).__contains__, map(str, range(2 * len(ids))))
    of_names = defaultdict[str, str](free.__next__)
    return [own or of_names[name] for own, name in zip(ids, names, strict=True)]


FORMAT = Format(
    name="csv",
    title="activeshape CSV",
    suffixes=(".csv",),
    recognise=near_the_top(re.compile(r"image\W+frame\W+object\W+ok\W", re.I)),
    read=read,
    write=write,
    holds=HOLDS | Holds.CONFIDENCE | Holds.WHOLE_SCHEME,
    names_from_here=True,  # it may have come from standard output, with paths as they were typed
)
