"""Whether the labels as a whole lie on their images.

If they do, the image looks alike at one landmark from image to image: more so than under other images' labels, or
under the same labels upside down.
"""

import numpy as np

from ..._core.errors import ActiveShapeError
from ...geometry import procrustes, radius
from ...learners.common.examples import Examples
from ...learners.common.holdout import evenly
from ...learners.oriented.descriptor import OrientedDescriptor
from ...model.scene import Scene
from .settings import SETTINGS

LEAST_IMAGES = 4


def labels_match(examples: Examples) -> bool:
    """Refuses labels that are plainly upside down."""
    rows = evenly([objects[0] for objects in examples.dataset.by_image()], SETTINGS.compared)
    if len(rows) < LEAST_IMAGES:
        return True
    scenes, shapes, sizes = (
        [examples.scene(row) for row in rows],
        examples.shapes[rows],
        examples.image_sizes[rows, None],
    )
    upside_down = np.where([False, True], sizes - 1 - shapes, shapes)
    others, inverted_others = (np.roll(each / sizes, len(rows) // 2, axis=0) * sizes for each in (shapes, upside_down))
    own, swapped = _agreement(scenes, shapes), _agreement(scenes, others)
    inverted, inverted_swapped = _agreement(scenes, upside_down), _agreement(scenes, inverted_others)
    # Blank backgrounds agree too, but then as well under anyone's labels.
    gains_more = (inverted - inverted_swapped).mean() > 2 * (own - swapped).mean()
    if _exceeds(inverted, own) and _exceeds(inverted, inverted_swapped) and gains_more:
        raise ActiveShapeError(
            "expected y to run down from the top of the image, found labels that fit their images far better upside "
            "down: read them with --flip-y (flip_y=True)"
        )
    apart = np.median(np.linalg.norm(others - shapes, axis=2).mean(1) / radius(shapes))
    # A few images prove nothing, nor do shapes that all lie in one place.
    return len(rows) < 2 * LEAST_IMAGES or apart < SETTINGS.suspect_error or _exceeds(own, swapped)


def _agreement(scenes: list[Scene], shapes: np.ndarray) -> np.ndarray:
    """For each image, the mean correlation of its points' descriptors with the other images' at the same landmarks."""
    descriptor = OrientedDescriptor(procrustes(shapes)[0], SETTINGS.resolutions[0])
    steps = radius(shapes) / descriptor.resolution
    seen = np.array(
        [
            descriptor.describe(scene.view(shape, descriptor.resolution, step).pyramid, shape)
            for scene, shape, step in zip(scenes, np.ascontiguousarray(shapes), steps, strict=True)
        ]
    )
    seen[..., :8] -= seen[..., :8].mean(2, keepdims=True)  # that there are edges at all is common to any patches
    seen /= np.linalg.norm(seen, axis=2, keepdims=True) + 1e-6
    return (seen * (seen.sum(0) - seen)).sum(2).mean(1) / (len(seen) - 1)


def _exceeds(these: np.ndarray, those: np.ndarray) -> bool:
    leads = these - those
    standard_error = leads.std(ddof=1) / np.sqrt(len(leads))
    return bool(leads.mean() > max(SETTINGS.significance * standard_error, 0.15 * these.mean()))
