"""What a dataset has that a format cannot hold."""

import numpy as np

from ..dataset import Dataset
from ..scheme import Scheme, only_numbers
from .base import Format
from .matching import completed
from .tps import curve_counts


def losses(dataset: Dataset, kind: Format) -> list[str]:
    """Each as a phrase that follows "cannot hold"."""
    scheme, held = dataset.scheme, set(kind.holds)
    members = [point for contour in scheme.contours for point in set(contour)]
    if "separate contours" in held and len(members) == len(set(members)):
        held.add("contours")
    if "curves" in held and len(counts := curve_counts(scheme)) > 1:
        held |= {"point names"} if only_numbers(scheme.names[: counts[0]]) else set()
        held |= {"contours"} if all(point >= counts[0] for point in members) else set()
    if "point names" in held and completed(Scheme(names=scheme.names)) == scheme:
        held |= {"contours", "the rest of the scheme"}  # a built-in scheme is known again by its names
    if kind.name == "muct" and scheme.name == "muct76":
        held |= {"point names", "contours", "the rest of the scheme"}
    placed = dataset.shapes[~np.isnan(dataset.shapes)]
    missing = (dataset.shapes.size - placed.size) // 2
    features = {
        "fractions": ((placed % 1).any(), "fractions of a pixel (points are rounded)"),
        "missing points": (missing, f"missing points ({missing:,} written as nan, which other programs may refuse)"),
        "point names": (not scheme.is_numbered, "point names"),
        "contours": (scheme.contours, "contours"),
        "the rest of the scheme": (scheme.mirror or scheme.reference, "mirror partners or reference points"),
        "boxes": (dataset.boxes is not None, "boxes"),
        "subjects": (dataset.groups, "subjects"),
        "scales": (dataset.scales is not None, "scales"),
        "ids": (dataset.ids, "ids"),
    }
    return [phrase for feature, (present, phrase) in features.items() if present and feature not in held]
