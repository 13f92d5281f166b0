"""Real units a pixel, as the user gives them: one number, a table with a row an image, or a ruler in the picture."""

import math
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..._core.errors import ActiveShapeError, about, warn
from ..._core.files import PathName
from ...formats.numbers import loose_number
from ...formats.tables.cells import plain
from ...geometry import radius
from ...images import pixel_size
from ...model.dataset import Dataset
from ...model.scheme import Scheme
from .named import remeasured
from .naming import some_of
from .specimens import Specimens, read_specimens

_SCALE_HEADING = re.compile(
    r"scale(?!bar|unit$|ruler$|.*(px|pixels?)(per)?[mcuµμn]m).*|.+per(px|pixel)|[mcuµμ]mpx|pixel(size|spacing).*"
)
_SURELY_SCALE = re.compile(r"scale(factor|[mcuµμn]m)?|.*(px|pixel).*")
_RULER = re.compile(r"([^,]+),(.+)=([^=]+)")
_ENDS_IN_UNIT = re.compile(r"(?<=\d)\s*([mcuµμn]?m|in)(/(px|pixel))?$")
_UNIT_IN_HEADING = re.compile(r"[mcuµμn]m(?=(per)?(px|pixel)|$)")
UNIT_COLUMN, RULER_COLUMN = "scale_unit", "scale_ruler"
UNIT_GAP = 4  # real sizes that jump by this factor, with none between, suggest centimetres among millimetres


@dataclass(frozen=True)
class Scales:
    """Where the objects' scales come from. With none of its fields set, each object keeps its own.

    Attributes:
        number: the scale of objects that have none of their own.
        table: names images, whose scales are in `listed` under its keys. These replace the objects' own.
        ruler: two points' indices and the real distance between them. It replaces the objects' own scales.
        unit: what they measure in, if the user said.
        ruler_text: the ruler as it was given.
    """

    number: float = math.nan
    table: Specimens | None = None
    listed: dict[str | None, float] = field(default_factory=dict)
    ruler: tuple[int, int, float] | None = None
    unit: str = ""
    ruler_text: str = ""

    def cells(self, scale: float) -> dict[str, str]:
        """What a table says of such a scale besides its number, so that later commands need not be told."""
        ours = bool(scale == self.number or (scale > 0 and (self.table or self.ruler)))
        stated = {UNIT_COLUMN: self.unit, RULER_COLUMN: self.ruler_text}
        return {heading: cell * ours for heading, cell in stated.items() if cell}

    def of(self, image: PathName, points: np.ndarray, own: float | None = None) -> float:
        """One object's scale, or NaN. `own` is what its file or image states."""
        if self.ruler:
            first, second, length = self.ruler
            return length / (math.dist(points[first], points[second]) or math.nan)
        listed = self.listed.get(self.table.key(image)) if self.table else None
        return next((scale for scale in (listed, own) if scale is not None and scale > 0), self.number)

    def apply(self, dataset: Dataset) -> Dataset:
        """The dataset with these scales. Objects that end with none, or that keep another of their own, are named."""
        own = dataset.all_scales()
        scales = np.where(own > 0, own, self.number)
        if self.ruler:
            scales = np.array([self.of("", shape) for shape in dataset.shapes])
        elif self.table:
            scales = np.array(list(map(self.listed.get, self.table.keys_of(dataset), scales, strict=True)))
        missing, other = np.isnan(scales), abs(scales - self.number) > 1e-6 * self.number
        if missing.all() and (self.table or self.ruler):
            where = "a row in the table" if self.table else "both ends of the ruler"
            raise ActiveShapeError(f"--scale: expected images that have {where}, found none, such as {dataset.name(0)}")
        if missing.any() and not missing.all():
            warn(f"no scale for {some_of(dataset, missing)}")
        if other.any():
            warn(f"--scale is not used for {some_of(dataset, other)}: each has another scale of its own")
        changed, columns = ~np.isclose(scales, own, 1e-6, 0, equal_nan=True), dict(dataset.columns)
        if UNIT_COLUMN in columns:
            columns[UNIT_COLUMN] = np.where(changed, "", columns[UNIT_COLUMN]).tolist()
        for heading in self.cells(1):
            columns[heading] = [self.cells(scale)[heading] for scale in scales]
        scaled = replace(dataset, scales=None if missing.all() else scales, columns=columns)
        return remeasured(scaled, dataset) if changed.any() else scaled


def read_scales(given: str | float | PathName | None, scheme: Scheme, encoding: str | None = None) -> Scales:
    """From a number, the path of a table with the columns image and scale, or a ruler such as "a,b=10".

    A number or a ruler may end in its unit, as in "0.1mm".
    """
    if given is None:
        return Scales()
    text = str(given).strip()
    if Path(text).suffix.lower() in (".csv", ".tsv", ".txt", ".tab"):
        return _from_table(read_specimens(text, encoding))
    unit = ending[1] if (ending := _ENDS_IN_UNIT.search(text)) else ""
    text = text.removesuffix(ending[0] if ending else "")
    with about("--scale"):
        if ruler := _RULER.fullmatch(text):
            first, second = (scheme.typed_index(end) for end in ruler.groups()[:2])
            if first == second:
                raise ActiveShapeError(f"expected two different points as the ruler's ends, found {text!r:.60}")
            return Scales(ruler=(first, second, _positive(ruler[3])), unit=unit, ruler_text=text)
        if not re.fullmatch(r"[-+.,\deE]+|nan|inf", text):
            raise ActiveShapeError(
                f"expected a positive number, a table (.csv) or a ruler such as a,b=10, found {text!r:.60}"
            )
        return Scales(number=_positive(text), unit=unit)


def with_joined(scales: Scales, table: Specimens) -> tuple[Scales, Specimens]:
    """The scales with those of a table of specimens, unless a ruler or another table gives them, and its other columns.

    Such a table may count a fish's scales, so the heading must be `scale` alone or name a unit.
    """
    headings = list(map(plain, table.headings))
    columns = [index for index in _scale_columns(table) if _SURELY_SCALE.fullmatch(headings[index])]
    if not columns or scales.ruler or (scales.table and not scales.table.path.samefile(table.path)):
        return scales, table
    own = _from_table(table, columns)
    return replace(own, number=scales.number) if own.listed else scales, table.without(columns[0])


def ruler_ends(dataset: Dataset) -> list[int]:
    """The two points that the scales were measured between, if they were."""
    ruler = _RULER.fullmatch(next(filter(None, dataset.columns.get(RULER_COLUMN, ())), ""))
    with about(RULER_COLUMN):
        return [dataset.scheme.typed_index(end) for end in ruler.groups()[:2]] if ruler else []


def unit_name(dataset: Dataset) -> str:
    """The one that the objects state, or millimetres if the first and last scales are the images' own pixel spacing."""
    rows, cells = np.flatnonzero(dataset.all_scales() > 0), dataset.columns.get(UNIT_COLUMN)
    if len(stated := {cells[row] for row in rows.tolist()} if cells else set()) == 1 and any(stated):
        return stated.pop()
    ends = rows[[0, -1]] if len(rows) else rows
    spacings = np.array([pixel_size(dataset.name(row)) for row in ends], float)
    return "mm" if len(ends) and np.allclose(spacings, dataset.all_scales()[ends], rtol=1e-4) else "units"


def in_another_unit(dataset: Dataset) -> np.ndarray:
    """(N,) the fewer objects, if real sizes fall into two groups far apart while their sizes in pixels are alike."""
    odd, scales = np.zeros(len(dataset), bool), dataset.all_scales()
    rows = np.flatnonzero((scales > 0) & (np.isfinite(dataset.shapes[..., 0]).sum(1) > 1))
    if len(rows) < 2 or scales[rows].max() < UNIT_GAP * scales[rows].min():
        return odd
    pixels = np.maximum(radius(dataset.shapes[rows]), 1e-9)
    order = np.argsort(pixels * scales[rows])
    jumps = np.diff(np.log(pixels * scales[rows])[order])
    small, large = np.split(order, [jumps.argmax() + 1])
    if jumps.max() > np.log(UNIT_GAP) and np.median(pixels[large]) < 2 * np.median(pixels[small]):
        odd[rows[min(large, small, key=len)]] = True
    return odd


def without_other_units(dataset: Dataset) -> Dataset:
    """For figures that average over objects: those `in_another_unit` lose their scales, with a warning."""
    if not (odd := in_another_unit(dataset)).any():
        return dataset
    warn(f"the scales of {some_of(dataset, odd)} seem to be in another unit than the rest, and are not used")
    return replace(dataset, scales=np.where(odd, np.nan, dataset.all_scales()))


def _scale_columns(table: Specimens) -> list[int]:
    return [index for index, heading in enumerate(table.headings) if _SCALE_HEADING.fullmatch(plain(heading))]


def _from_table(table: Specimens, columns: list[int] | None = None) -> Scales:
    columns = columns or _scale_columns(table)
    if len(columns) != 1:
        found = ", ".join(table.headings)
        raise ActiveShapeError(
            f"{table.path}: expected one column named scale, in real units a pixel, found {found!r:.80}"
        )
    listed: dict[str | None, float] = {}
    for key, (line, _, cells) in table.rows.items():
        with about(f"{table.path}, line {line}"):
            if key and not math.isnan(loose_number(cells[columns[0]])):
                listed[key] = _positive(cells[columns[0]])
    unit = _UNIT_IN_HEADING.search(plain(table.headings[columns[0]]))
    return Scales(table=table, listed=listed, unit=unit[0] if unit else "")


def _positive(text: str) -> float:
    if not 0 < (number := loose_number(text)) < math.inf:
        raise ActiveShapeError(f"expected a positive number, found {text:.40}")
    return number
