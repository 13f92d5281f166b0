"""Labels that disagree with their images.

Each label is compared with an out-of-fold fit: one by stages that have not learned from it. Distance from that fit is
no evidence by itself, because fits fail on rare poses. The image must also look right at the fit, and not at the label.
"""

import numpy as np

from ...geometry import pose, radius, to_complex
from ...learners.common.examples import Examples
from ...learners.oriented.descriptor import OrientedDescriptor
from ...learners.oriented.ridge import describe_all
from .doubts import Doubt, of_points
from .settings import SETTINGS
from .similarity import similarities

LEAST_SHAPES = 5
LEAST_POINTS = 3  # with fewer, one wrong point would be most of the shape
COARSE, FINE = 28, 80  # pixels a radius


def label_errors(examples: Examples, found: np.ndarray) -> list[Doubt]:
    """`found` is a fit of each example."""
    dataset = examples.dataset
    count, points = len(dataset), len(dataset.scheme)
    if count < LEAST_SHAPES or not examples.held_out.any():
        return []
    known, found = examples.known[:count], found[:count]
    at_labels, at_fits = np.where(known, _similarities(examples, found), np.nan)
    quality, leads = np.nanmean(at_fits, axis=1), at_fits - at_labels
    credible = quality > SETTINGS.credible * np.median(quality)

    sizes = abs(pose(examples.shape_model.mean, found)[0])
    errors = abs(to_complex(examples.labels[:count] - found)) / sizes
    offsets = np.nanmedian(errors, axis=1)
    foreign = (np.nanmedian(leads, axis=1) > SETTINGS.shape_lead) & (offsets > 2 * np.quantile(offsets, 0.25))
    foreign &= known[:, :points].sum(1) >= LEAST_POINTS

    # A point's usual error is drawn a little towards that of all points. Some images are harder all over.
    pooled = np.nanmedian(errors) + 1e-4
    excess = errors / (0.75 * np.nanmedian(errors, axis=0) + 0.25 * pooled)
    excess /= np.maximum(np.nanmedian(excess, axis=1, keepdims=True), 1) * SETTINGS.point_error
    doubtful = ((excess > 1) & (leads > SETTINGS.point_lead))[:, :points]
    # With Huber's weight a larger error pulls no harder. The bound is wide for a point that fits often miss, such as
    # a paw, because its far labels are more likely to be rare poses.
    bounds = SETTINGS.huber * np.nanquantile(errors, 0.9, axis=0)
    huber = bounds / (errors + 1e-9)

    doubts = []
    for row in np.flatnonzero(credible & (foreign | doubtful.any(1))).tolist():
        neighbours = examples.companions[row]
        if neighbours[examples.errors(found[row, None], neighbours).argmin()] != row:
            continue  # the fit has moved to another object
        expected = examples.as_in_file(row, found[row])[:points]
        if foreign[row]:
            finding = "the shape does not match its image, and may belong to another"
            weight = 0 if np.median(quality) > SETTINGS.plain else SETTINGS.shape_weight
            doubts.append(Doubt(row, (), finding, np.nanmax(errors[row]), weight, expected))
        else:
            # One wild point disturbs the fit of the others, so only the worst are named.
            worst = excess[row, :points][doubtful[row]].max()
            wrong = np.flatnonzero(doubtful[row] & (excess[row, :points] > worst / 4)).tolist()
            weight = np.clip(huber[row, wrong].min(), SETTINGS.least_weight, 1)
            doubts.append(of_points(dataset, row, wrong, expected, sizes[row, 0], weight))
    return doubts


def _similarities(examples: Examples, found: np.ndarray) -> np.ndarray:
    """(2, count, n) at the labels and at the fits."""
    count, results = len(found), []
    for resolution in COARSE, float(np.clip(np.median(radius(found)), COARSE, FINE)):
        descriptor = OrientedDescriptor(examples.shape_model.mean, resolution)
        at_labels, at_fits = (
            describe_all([descriptor], examples.pyramids, shapes)[..., :-1].swapaxes(0, 1)
            for shapes in (examples.shapes[:count], found)
        )
        results.append(similarities(at_labels, examples.known[:count], at_fits))
    return np.mean(results, axis=0)
