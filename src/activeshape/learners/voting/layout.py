"""What the training shapes say of how to look at an object: which way up, and by which points."""

import numpy as np

from ...geometry import pose, to_complex
from ..common.examples import Examples

MOST_PAIRED = 24  # points among which the steadiest pair is sought
STEADY = 0.5  # a window is upright if two points' direction varies under this share of what the pose's does
NO_WAY_UP = 0.3  # the circular variance of the objects' direction from which they have none
LEANS = 20, 60  # degrees either way, at the least and the most, if the objects have a way up
LEAST_ROTATION = 30  # which a detector then copes with


def turning(examples: Examples, rotation: float | None) -> tuple[bool, float]:
    """Whether windows should turn with the shape, and by how many degrees either way the detector's images are turned.

    A swinging needle or paw turns the shape's pose, but not the object. Its steadiest pair of points shows that.
    """
    shapes = to_complex(examples.shapes)[:, key_points(examples, MOST_PAIRED)]
    first, second = np.triu_indices(shapes.shape[1], 1)
    pairs = shapes[:, first] - shapes[:, second]
    steadiest = np.exp(1j * np.angle(pairs[:, _circular_variance(pairs).argmin()]))
    of_pairs = _circular_variance(steadiest)
    of_poses = _circular_variance(pose(examples.shape_model.mean, examples.shapes)[0]).item()
    if rotation is not None and rotation > LEAST_ROTATION:
        return True, rotation
    if rotation is None and of_pairs > NO_WAY_UP:
        return True, 180
    lean = np.quantile(abs(np.angle(steadiest * steadiest.sum().conj(), deg=True)), 0.98)
    degrees = np.clip(lean if rotation is None else rotation, *LEANS)
    return bool(of_pairs >= STEADY * of_poses), float(degrees)


def _circular_variance(directions: np.ndarray) -> np.ndarray:
    return 1 - abs(np.exp(1j * np.angle(directions)).mean(0))


def key_points(examples: Examples, most: int) -> np.ndarray:
    """Points that are spread over the shape, by farthest point sampling."""
    mean = to_complex(examples.shape_model.mean)
    keys = [int(examples.known.sum(0).argmax())]
    while len(keys) < min(most, len(mean)):
        gaps = abs(mean[:, None] - mean[keys]).min(1)
        gaps[keys] = -1
        keys.append(int(gaps.argmax()))
    return np.sort(keys).astype(np.int64)
