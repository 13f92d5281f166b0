"""What a scheme asks to be measured. analysis/measuring/kinds.py computes it."""

import re
from collections.abc import Container, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from .._core.errors import ActiveShapeError, about
from .._core.limits import MAX_POINTS

if TYPE_CHECKING:
    from .scheme import Scheme

# The fewest and the most arguments of each kind of measurement.
OF_POINTS = {
    "distance": (2, 2),
    "signed_distance": (4, 4),
    "angle": (3, 4),
    "signed_angle": (3, 4),
    "angle_to_vertical": (2, 2),
    "angle_to_horizontal": (2, 2),
    "distance_from_line": (3, 4),
    "length": (2, MAX_POINTS + 1),
    "area": (3, MAX_POINTS + 1),
    "midpoint": (2, MAX_POINTS),
}
EXTREMES = ("largest", "smallest")
OF_MEASUREMENTS = {"ratio": (2, 2), "difference": (2, 2), "sum": (2, 10)} | dict.fromkeys(EXTREMES, (2, MAX_POINTS))
# A measurement is a column of the tables of `locate` and `measure`, so it cannot be named like one of their own.
_OWN_COLUMN = re.compile(
    r"image|frame|time|object|id|subject|side|ok|score|reason|scale|tolerance_px|measurement_notes|reflected"
    r"|estimated_points|centroid_size(_px)?|procrustes_distance|pc\d+|.*_(x|y|confidence|uncertainty)",
    re.I,
)


class Measurement(NamedTuple):
    """A named number or midpoint that follows from a shape. Its arguments are point indices, or earlier ones' names."""

    name: str
    kind: str
    arguments: tuple[Any, ...]


def checked_measurements(given: Any, scheme: Scheme) -> tuple[Measurement, ...]:
    """From their definitions as a scheme file has them, or from a tuple of Measurement."""
    if isinstance(given, tuple):
        names = [name for name, _, _ in given]
        if len(given := definitions(given)) < len(names):
            raise ActiveShapeError(f"expected each name once, found {max(names, key=names.count)!r:.40} more often")
    if not isinstance(given, Mapping) or len(given) > MAX_POINTS:
        raise ActiveShapeError(
            f'expected at most {MAX_POINTS:,} measurements such as {{"ab": {{"distance": ["a", "b"]}}}}, '
            f"found {given!r:.40}"
        )
    kinds = {name: next(iter(each), None) if isinstance(each, Mapping) else None for name, each in given.items()}
    winners = {winner_column(name) for name, kind in kinds.items() if kind in EXTREMES}
    midpoints = {name for name, kind in kinds.items() if kind == "midpoint"}
    if clashes := midpoints.intersection(scheme.names):
        raise ActiveShapeError(f"expected a new name for a midpoint, found the point {min(clashes)!r:.40}")
    numbers = given.keys() - midpoints
    checked: dict[str, Measurement] = {}
    for name, definition in given.items():
        with about(f"measurement {name!r:.40}"):
            if _OWN_COLUMN.fullmatch(str(name)) or name in winners:
                raise ActiveShapeError("expected a name of its own, found one that the tables use: rename it")
            checked[name] = Measurement(name, *_kind_and_arguments(definition, scheme, numbers, midpoints))
    measurements = _parts_first(list(checked.values()))
    units(measurements)  # they must agree
    return measurements


def winner_column(name: str) -> str:
    """The heading of the column that says which of several measurements was the largest or smallest."""
    return f"{name}_from"


def _kind_and_arguments(
    definition: Any, scheme: Scheme, others: Container[str], midpoints: Container[str]
) -> tuple[str, tuple[Any, ...]]:
    counts = OF_POINTS | OF_MEASUREMENTS
    if not isinstance(definition, Mapping) or len(definition) != 1 or not definition.keys() <= counts.keys():
        raise ActiveShapeError(f"expected one of the keys {', '.join(counts)}, found {definition!r:.60}")
    [(kind, given)] = definition.items()
    if kind in ("length", "area") and isinstance(given, int):
        if not 0 <= given < len(scheme.contours):
            raise ActiveShapeError(f"expected a contour's index below {len(scheme.contours)}, found {given}")
        given = scheme.contours[given]
    if not isinstance(given, list | tuple | range):
        raise ActiveShapeError(f"expected a list for {kind!r}, found {given!r:.40}")
    arguments, (fewest, most) = tuple(given), counts[kind]
    if not fewest <= len(arguments) <= most:
        count = fewest if fewest == most else f"{fewest} to {most:,}"
        what = "points" if kind in OF_POINTS else "measurements"
        raise ActiveShapeError(f"expected {count} {what} for {kind!r}, found {len(arguments)}")
    if kind in OF_POINTS:
        return kind, tuple(
            each if isinstance(each, str) and each in midpoints else scheme.index(each) for each in arguments
        )
    if unknown := [name for name in arguments if not isinstance(name, str) or name not in others]:
        raise ActiveShapeError(f"expected the name of another measurement, found {unknown[0]!r:.40}")
    return kind, arguments


def units(measurements: Iterable[Measurement]) -> dict[str, tuple[int, int]]:
    """For each measurement, the powers of length and of degrees in its unit: (2, 0) for an area.

    Midpoints are no numbers, and are left out.
    """
    units: dict[str, tuple[int, int]] = {}
    for name, kind, arguments in measurements:
        if kind in OF_POINTS:
            if kind != "midpoint":
                units[name] = (0, 1) if "angle" in kind else (2 if kind == "area" else 1, 0)
            continue
        first, *others = (units[argument] for argument in arguments)
        if kind != "ratio" and set(others) != {first}:
            raise ActiveShapeError(f"measurement {name!r:.40}: expected like units for {kind!r}, found unlike ones")
        units[name] = (first[0] - others[0][0], first[1] - others[0][1]) if kind == "ratio" else first
    return units


def parts_of_others(measurements: Iterable[Measurement]) -> set[str]:
    """The names of those that others are made of."""
    return {part for each in measurements for part in each.arguments if isinstance(part, str)}


def _parts_first(pending: list[Measurement]) -> tuple[Measurement, ...]:
    """In their own order, but that each comes after those that it is made of."""
    placed: dict[str, Measurement] = {}
    while pending:
        for each in pending:
            if all(part in placed for part in each.arguments if isinstance(part, str)):
                placed[each.name] = each
        if len(waiting := [each for each in pending if each.name not in placed]) == len(pending):
            raise ActiveShapeError(f"measurement {waiting[0].name!r:.40}: expected other parts, found a circle of them")
        pending = waiting
    return tuple(placed.values())


def definitions(measurements: Iterable[tuple[str, str, Any]]) -> dict[str, dict[str, Any]]:
    """As a scheme file has them."""
    return {name: {kind: arguments} for name, kind, arguments in measurements}
