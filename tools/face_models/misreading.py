"""The mistakes that fits make on mouths. They are too rare for the confidence model to learn from real ones."""

import numpy as np

from activeshape.geometry import to_complex, to_points

SHUT, PARTED = 0.06, (0.12, 0.35)  # the gap between the lips, over the mouth's width
# Points of `muct76`, each line from the left.
MOUTH, LOWER_LIP, CORNERS, CENTRE = slice(48, 67), slice(55, 63), [48, 54], 66
UPPER_TOP, UPPER_BOTTOM = [49, 50, 51, 52, 53], [65, 64, 63]
LOWER_TOP, LOWER_BOTTOM = [60, 61, 62], [59, 58, 57, 56, 55]
ARCH = np.array([0.6, 0.9, 1, 0.9, 0.6])  # how far each point of a lip's outer edge moves with its middle


def misread(points: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """With a shut mouth's lower lip taken for teeth, or a parted mouth's teeth for that lip. None for other mouths."""
    z = to_complex(points)
    (across,), gaps, moves = np.diff(z[CORNERS]), z[LOWER_TOP] - z[UPPER_BOTTOM], np.zeros_like(z)
    openness = (gaps[1] / across).imag
    if openness < SHUT:
        rise = rng.uniform(0, 0.6) * (z[UPPER_TOP[2]] - z[UPPER_BOTTOM[1]])
        moves[UPPER_TOP], moves[UPPER_BOTTOM] = rise * ARCH, rise
        moves[LOWER_TOP] = rng.uniform(0.7, 1.2) * (z[LOWER_BOTTOM[1:-1]] - z[LOWER_TOP])
        moves[LOWER_BOTTOM] = 1j * across * rng.uniform(0.1, 0.22) * ARCH
    elif PARTED[0] < openness < PARTED[1]:
        moves[LOWER_TOP], moves[LOWER_BOTTOM] = -rng.uniform(0.7, 0.95) * gaps, -rng.uniform(0.6, 1) * gaps[1] * ARCH
    else:
        return None
    moves[CENTRE] = (moves[UPPER_BOTTOM[1]] + moves[LOWER_TOP[1]]) / 2
    return to_points(z + moves)
