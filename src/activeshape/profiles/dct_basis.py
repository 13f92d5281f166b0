"""The discrete cosine transform's basis, and the order of its coefficients from low frequency to high."""

import numpy as np


def dct_basis(size: int) -> np.ndarray:
    """(size, size): row k is the orthonormal DCT-II's kth function."""
    frequency, place = np.ogrid[:size, :size]
    return np.cos((2 * place + 1) * frequency * np.pi / (2 * size)) * np.sqrt(np.where(frequency, 2, 1) / size)


def zigzag(size: int) -> np.ndarray:
    """(size * size, 2) row and column of each coefficient, in JPEG's order."""
    cells = [(row, column) for row in range(size) for column in range(size)]
    return np.array(sorted(cells, key=lambda cell: (sum(cell), cell[1 - sum(cell) % 2])))
