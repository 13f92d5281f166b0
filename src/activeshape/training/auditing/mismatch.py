"""Whether the labels as a whole lie on their images.

If they do, the images look alike at each landmark. They look much less alike under each other's labels.
"""

import numpy as np

from ..._core.errors import ActiveShapeError
from ...geometry import procrustes, radius
from ...learners.common.examples import Examples
from ...learners.oriented.descriptor import OrientedDescriptor
from ...model.scene import Scene
from .label_errors import COARSE
from .settings import SETTINGS
from .similarity import similarities

LEAST_IMAGES, MOST_IMAGES = 4, 16


def labels_match(examples: Examples, refuse: bool) -> bool:
    """With `refuse`, it is an error if the labels would fit upside down or enlarged."""
    firsts = [objects[0] for objects in examples.dataset.by_image()]
    rows = firsts[:: -(-len(firsts) // MOST_IMAGES)]
    if len(rows) < LEAST_IMAGES:
        return True
    scenes, shapes, sizes = [*map(examples.scene, rows)], examples.shapes[rows], examples.image_sizes[rows, None]
    own = _agreement(scenes, shapes)

    def exchanged(labels: np.ndarray) -> np.ndarray:
        return np.roll(labels / sizes, len(rows) // 2, axis=0) * sizes

    upside_down = "upside down. Their y seems to run up from the bottom: read them with --flip-y (flip_y=True)"
    remedies = {upside_down: np.where([False, True], sizes - 1 - shapes, shapes)}
    for factor in 2, 3, 4:
        if (shapes.mean(1, keepdims=True) * factor < sizes).all():
            enlarged = f"at {factor} times their size. If they were marked on smaller copies, train on those copies"
            remedies[enlarged] = shapes * factor
    for remedy, labels in remedies.items():
        mended = _agreement(scenes, labels)
        # Blank backgrounds look alike too, but they do so under any image's labels.
        if _better(mended, max(own, 0)) and _better(mended, _agreement(scenes, exchanged(labels))):
            if refuse:
                raise ActiveShapeError(f"the labels do not match the images. They fit far better {remedy}")
            return False
    apart = np.median(np.linalg.norm(exchanged(shapes) - shapes, axis=2).mean(1) / radius(shapes))
    cannot_tell = len(rows) < 2 * LEAST_IMAGES or apart < SETTINGS.apart
    return bool(cannot_tell or own > SETTINGS.plain or _better(own, _agreement(scenes, exchanged(shapes))))


def _better(agreement: float, other: float) -> bool:
    return agreement > SETTINGS.better * other + SETTINGS.chance


def _agreement(scenes: list[Scene], shapes: np.ndarray) -> float:
    """The mean similarity of the shapes' points."""
    descriptor = OrientedDescriptor(procrustes(shapes)[0], COARSE)
    seen = [
        descriptor.describe(scene.view(shape, COARSE, radius(shape).item() / COARSE).pyramid, shape)
        for scene, shape in zip(scenes, np.ascontiguousarray(shapes), strict=True)
    ]
    return float(similarities(np.array(seen), np.ones(shapes.shape[:2], bool))[0].mean())
