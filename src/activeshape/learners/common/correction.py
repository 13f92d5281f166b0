"""Learning how the errors of a fit go together, so that one corrected point can mend others."""

import numpy as np

from ...geometry import pose, to_complex, to_points
from ...model.pins import Correction

MOST_PATTERNS = 48


def learn_correction(mean: np.ndarray, found: np.ndarray, truth: np.ndarray) -> Correction:
    """From (count, n, 2) fits and their true shapes."""
    errors = to_points(to_complex(truth - found) / pose(mean, found)[0]).reshape(len(found), -1)
    sizes = np.sqrt((errors**2).mean(1, keepdims=True)) + 1e-12
    errors /= np.maximum(sizes / np.median(sizes), 1)  # so that a lost fit counts no more than a usual one
    _, lengths, patterns = np.linalg.svd(errors / (np.linalg.norm(errors) + 1e-12), full_matrices=False)
    patterns = (patterns * lengths[:, None] * np.sqrt(mean.size))[:MOST_PATTERNS]
    deviation = float(np.sqrt((errors**2).mean()))
    return Correction(mean, np.ascontiguousarray(patterns.reshape(-1, *mean.shape), np.float32), deviation)
