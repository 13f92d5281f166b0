"""What a dataset has that a format cannot hold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..model.dataset import Dataset
from ..model.scheme import Scheme
from .interface import Format, Holds, Size
from .matching import completed


def losses(dataset: Dataset, kind: Format, sizes: Sequence[Size | None]) -> list[str]:
    """Each as a phrase that follows "cannot hold"."""
    scheme = dataset.scheme
    held = kind.holds | (kind.also_holds(scheme) if kind.also_holds else Holds.NOTHING)
    if Holds.POINT_NAMES in held and completed(Scheme(names=scheme.names)) == scheme:
        held |= Holds.WHOLE_SCHEME  # a built-in scheme is known again by its names
    bare = Scheme(names=scheme.names, contours=scheme.contours, mirror=scheme.mirror)
    placed = dataset.shapes[~np.isnan(dataset.shapes)]
    missing = (dataset.shapes.size - placed.size) // 2
    outside = 0 if Holds.POINTS_OUTSIDE in held else _outside(dataset.shapes, sizes)
    columns = [heading for heading, cells in dataset.columns.items() if heading not in kind.own_columns and any(cells)]
    is_written_back = kind.verbatim and all(origin.format == kind.name for origin in dataset.origins or ())
    features = {
        Holds.FRACTIONS: ((placed % 1).any(), "fractions of a pixel (points are rounded)"),
        Holds.MISSING_POINTS: (
            missing,
            f"missing points ({missing:,} written as nan, which other programs may refuse)",
        ),
        Holds.POINTS_OUTSIDE: (outside, f"points outside their image ({outside:,} written as missing)"),
        Holds.POINT_NAMES: (not scheme.is_numbered, "point names"),
        Holds.CONTOURS: (scheme.contours, "contours"),
        Holds.MIRROR: (scheme.mirror, "mirror partners"),
        Holds.REST_OF_SCHEME: (
            replace(scheme, name="", detector=None) != bare,
            "reference points, measurements or semilandmarks",
        ),
        Holds.BOXES: (dataset.boxes is not None, "boxes"),
        Holds.SUBJECTS: (dataset.groups, "subjects"),
        Holds.SCALES: (dataset.scales is not None, "scales"),
        Holds.IDS: (
            any(id and not (Holds.FRAMES in held and id.startswith("frame ")) for id in dataset.ids or ()),
            "ids",
        ),
        Holds.CONFIDENCE: (dataset.has_predictions, "confidences"),
        Holds.COLUMNS: (columns, f"columns ({', '.join(columns):.200})"),
    }
    lost = [phrase for feature, (present, phrase) in features.items() if present and feature not in held]
    if dataset.unkept and not is_written_back:
        lost.append(f"what we do not carry from the original ({', '.join(dataset.unkept):.300})")
    return lost


def _outside(shapes: np.ndarray, sizes: Sequence[Size | None]) -> int:
    extents = np.reshape([size or (np.inf, np.inf) for size in sizes], (-1, 1, 2))
    return int(((shapes < 0) | (shapes > extents)).any(2).sum())
