"""How much an image looks like each landmark, compared with the other images."""

import numpy as np


def similarities(labelled: np.ndarray, known: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    """(count, n) correlations with each landmark's mean descriptor in the other shapes.

    Args:
        labelled: (count, n, length) descriptors at the labels. The first result is theirs.
        known: (count, n) which of them count towards the means.
        others: descriptors at other places in the same images. Each gives one more result.
    """
    # Whitening takes out what all patches have in common, which would make any two of them alike.
    centre = labelled.mean((0, 1))
    patches = (labelled - centre).reshape(-1, len(centre))
    variances, axes = np.linalg.eigh(patches.T @ patches / len(patches))
    whitening = axes / np.sqrt(abs(variances) + variances.mean() / 2 + 1e-9)
    directions = [_unit((descriptors - centre) @ whitening) for descriptors in (labelled, *others)]
    own = directions[0] * known[..., None]
    templates = _unit(own.sum(0) - own)
    return [(each * templates).sum(2) for each in directions]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
