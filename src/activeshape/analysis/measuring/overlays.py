"""Overlays that show more than the points: their numbers, and the lines and values of measurements."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ..._core.errors import ActiveShapeError
from ...geometry import radius, to_complex, to_points
from ...model.fit import Fit
from ...model.measurement import EXTREMES, OF_POINTS, Measurement, parts_of_others, units
from ...model.scheme import Scheme
from ...pictures.drawing import BLACK, draw_lines, draw_numbers, draw_text, pen_width
from .kinds import values_of

NUMBERS, MEASUREMENTS = "numbers", "measurements"
MEASURE_COLOUR = (255, 235, 60)
REACH = 0.4  # in radii of the shape: how far the line of a tilt is drawn either way, so that its slope shows

Segment = tuple[complex, complex]


def checked_details(scheme: Scheme, details: Sequence[str]) -> tuple[str, ...]:
    """NUMBERS and names of measurements. MEASUREMENTS stands for all that are no part of another."""
    known, parts = units(scheme.measurements), parts_of_others(scheme.measurements)
    choices = [NUMBERS, *[MEASUREMENTS] * bool(known), *known]
    if unknown := [name for name in details if name not in choices]:
        raise ActiveShapeError(f"expected something to draw ({', '.join(choices):.300}), found {unknown[0]!r:.40}")
    whole = [name for name in known if name not in parts] if MEASUREMENTS in details else []
    return tuple(dict.fromkeys([*whole, *(name for name in details if name == NUMBERS or name in known)]))


def draw_details(
    picture: np.ndarray, fit: Fit, details: Sequence[str], scale: float | None = None, unit: str = "units"
) -> None:
    """Add to a picture from `draw_fits`, in place. A fit that is not ok gets no measurements.

    Args:
        details: "numbers", the names of measurements, or "measurements" for all that are no part of another.
        scale: real units a pixel. Without it, lengths are in pixels.
    """
    scheme, pen, points = fit.scheme, pen_width(fit.points), to_complex(fit.present_points)
    details, powers = checked_details(scheme, details), units(scheme.measurements)
    values = {name: value[0] for name, value in values_of(scheme.measurements, points[None]).items()}
    shown = [name for name in details if fit.ok and name in powers and np.isfinite(values[name])]
    defined, reach = {each.name: each for each in scheme.measurements}, REACH * float(radius(fit.points))
    drawn = [each for name in shown for each in _drawn_parts(name, defined, values)]
    for _, kind, arguments in dict.fromkeys(drawn):
        places = [values[each] if isinstance(each, str) else points[each] for each in arguments]
        lines = to_points(np.array(list(_segments(kind, places, reach))))
        draw_lines(picture, lines, BLACK, 3 * pen)
        draw_lines(picture, lines, MEASURE_COLOUR, 1.5 * pen)
    if NUMBERS in details:
        draw_numbers(picture, fit.present_points, pen)
    (left, top, _, tall), height = fit.box, max(10, round(5 * pen))
    # Under the object, or over it if there is more room there.
    first = top + tall + height if top < len(picture) - top - tall else top - 1.7 * height * len(shown) - 3 * height
    scale, unit = (scale, unit) if scale and scale > 0 else (1, "px")
    for line, name in enumerate(shown, 1):
        length, degrees = powers[name]
        suffix = {(0, 1): "\N{DEGREE SIGN}", (1, 0): f" {unit}", (2, 0): f" {unit}\N{SUPERSCRIPT TWO}"}
        value = np.format_float_positional(values[name] * scale**length, 3, fractional=False, trim="-")
        text = f"{name} {value}{suffix.get((length, degrees), '')}"
        draw_text(picture, text, (left, max(first, 0) + 1.7 * height * line), height, MEASURE_COLOUR)


def _drawn_parts(name: str, defined: dict[str, Measurement], values: dict[str, np.ndarray]) -> list[Measurement]:
    """The measurements of points that one is made of. Of a largest or smallest, only the winner counts."""
    parts, pending, seen = [], [name], {name}
    while pending:
        each = defined[pending.pop()]
        if each.kind in OF_POINTS:
            parts.append(each)
            continue
        winners = [part for part in each.arguments if values[part] == values[each.name]][:1]
        fresh = set(winners if each.kind in EXTREMES else each.arguments) - seen
        pending += sorted(fresh)
        seen |= fresh
    return parts


def _segments(kind: str, z: list[complex], reach: float) -> Iterator[Segment]:
    if kind.startswith("angle_to"):
        middle, half = (z[0] + z[1]) / 2, (z[1] - z[0]) / 2
        half *= max(1, reach / abs(half))
        yield middle - half, middle + half
    elif "angle" in kind and len(z) == 4:
        yield from ((z[0], z[1]), (z[2], z[3]))
    elif kind == "distance_from_line":
        yield z[1], z[2]
        yield z[0], z[1] + (z[2] - z[1]) * ((z[0] - z[1]) / (z[2] - z[1])).real
    else:
        yield from pairwise(z[:2] if kind == "signed_distance" else z + z[:1] * (kind == "area"))
