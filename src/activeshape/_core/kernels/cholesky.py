"""Solving positive definite systems in single precision, several times quicker than NumPy's double-precision LU.

References:
    Golub and Van Loan, "Matrix computations", section 4.2: the blocked, left-looking Cholesky factorisation.
"""

import math

import numpy as np

from .intrinsics import after
from .jit import kernel
from .simd import LANES, broadcast, load, splat, store

BLOCK = 4 * LANES


def solve(symmetric: np.ndarray, right: np.ndarray) -> np.ndarray:
    """float32 x for which `symmetric @ x` is `right`. Both may be stacks of matrices."""
    size = symmetric.shape[-1]
    upper, solution = np.empty(symmetric.shape, np.float32), np.array(right, np.float32, order="C")
    blocks, inverses = [slice(start, min(start + BLOCK, size)) for start in range(0, size, BLOCK)], []
    for block in blocks:
        done, rest = slice(block.start), slice(block.start, None)
        above = upper[..., done, block].mT
        rows = symmetric[..., block, rest] - above @ upper[..., done, rest]
        inverses.append(inverse := _inverse_factor(rows[..., : rows.shape[-2]]))
        np.matmul(inverse, rows, out=upper[..., block, rest])
        solution[..., block, :] = inverse @ (solution[..., block, :] - above @ solution[..., done, :])
    for block, inverse in zip(blocks[::-1], inverses[::-1], strict=True):
        known = upper[..., block, block.stop :] @ solution[..., block.stop :, :]
        solution[..., block, :] = inverse.mT @ (solution[..., block, :] - known)
    return solution


def _inverse_factor(symmetric: np.ndarray) -> np.ndarray:
    """The inverse of the lower Cholesky factor, for matrices of up to BLOCK rows."""
    size = symmetric.shape[-1]
    both = np.zeros((*symmetric.shape[:-2], BLOCK, 2 * BLOCK), np.float32)
    both[..., :size, :size] = symmetric
    if not _eliminate(both.reshape(-1, BLOCK, 2 * BLOCK), size):
        raise np.linalg.LinAlgError("a regression is not positive definite")
    return both[..., :size, BLOCK : BLOCK + size]


@kernel
def _eliminate(systems: np.ndarray, size: int) -> bool:
    """Turn the left half into the upper factor, and with it an identity on the right into the lower's inverse."""
    width = 2 * BLOCK
    for number in range(systems.shape[0]):
        system = after(systems, number * BLOCK * width)
        for i in range(size):
            system[i * width + BLOCK + i] = 1
            for at in range(i // LANES * LANES, BLOCK + i + 1, LANES):
                value = load(system, i * width + at)
                for k in range(i):
                    value = value - broadcast(system, k * width + i) * load(system, k * width + at)
                store(system, i * width + at, value)
            pivot = system[i * width + i]
            if not pivot > 0:
                return False
            for at in range(i * width, (i + 1) * width, LANES):
                store(system, at, load(system, at) * splat(1 / math.sqrt(pivot)))
    return True
