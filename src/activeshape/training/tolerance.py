"""The user's limit on the error of a fit that is ok."""

import re
from dataclasses import replace

import numpy as np

from .._core.errors import ActiveShapeError, warn
from ..geometry import radius
from ..model.dataset import Dataset
from ..model.model import Model

STEADY = 0.1  # the deviation of the log of the objects' real sizes, under which each object can be its own ruler


def read_limit(text: str) -> tuple[float, str]:
    """A number and its unit: "px", "%", or that of the scale, which may be empty."""
    parts = re.fullmatch(r"\s*(\d*[.,]?\d+)\s*(%|[^\W\d]*)\s*", str(text).lower())
    if not parts or not 1e-6 <= (number := float(parts[1].replace(",", "."))) <= 1e6:
        raise ActiveShapeError(f"expected a limit such as 5%, 3px or 2mm, found {text!r:.40}")
    return number, "px" if parts[2] in ("px", "pixel", "pixels") else parts[2]


def limit_of(tolerance: str, dataset: Dataset) -> tuple[float, bool]:
    """The limit, and whether it is in pixels and not in radii. A model is never told the scale of a new image."""
    number, unit = read_limit(tolerance)
    if not unit:
        raise ActiveShapeError(f"expected a tolerance with its unit, such as 5%, 3px or 2mm, found {tolerance!r:.40}")
    if unit == "px":
        return number, True
    sizes, scales = radius(dataset.shapes), dataset.all_scales()
    if unit == "%":
        if len(dataset.scheme) == 1:
            raise ActiveShapeError(f"expected a tolerance in px or real units for a single point, found {tolerance}")
        ends = dataset.shapes[:, list(dataset.scheme.reference or ())]
        shares = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) / sizes if ends.size else np.ones(1)
        return number / 100 * float(np.median(shares[shares > 0]) if (shares > 0).any() else 1), False
    if not (known := scales > 0).any():
        raise ActiveShapeError(
            f"expected a scale for a tolerance of {tolerance:.40}, found none: give --scale, or a tolerance in px or %"
        )
    sizes, scales = sizes[known] * scales[known], scales[known]
    if len(dataset.scheme) > 1 and np.log(sizes).std() < max(STEADY, np.log(scales).std()):
        return number / float(np.median(sizes)), False
    return number / float(np.median(scales)), True


def held_within(model: Model, tolerance: str, limit: float, in_pixels: bool) -> Model:
    """The model, and its model for video, with a fit not ok if it is likely to be further off than the limit."""
    if model.error_model is None:
        warn("the tolerance is not applied, because the model found none of the held-out objects")
        return model
    return replace(
        model,
        error_model=replace(model.error_model, limit=limit, in_pixels=in_pixels, is_strict=True),
        training=replace(model.training, tolerance=tolerance),
        for_video=model.for_video and held_within(model.for_video, tolerance, limit, in_pixels),
    )
