"""Dealing objects into folds, so that nothing is tested on what it has learned from."""

import numpy as np

from ...model.dataset import Dataset, indices_by

# Runs of neighbours in each fold. With one, a set that is sorted by species would be tested on unseen species alone.
MOST_RUNS = 4
SHORTEST_RUN = 3


def assign_folds(dataset: Dataset, folds: int, guess_subjects: bool = False) -> np.ndarray:
    """Each object's fold, of at most `folds` nearly equal ones. Objects that share a subject or image stay together.

    Args:
        guess_subjects: keep neighbouring entries together too, as one subject's images tend to lie side by side. If
            the dataset does not name two subjects, take copies of a shape for one.
    """
    subjects = [rows for subject, rows in indices_by(dataset.groups or ()).items() if subject]  # empty is unknown
    if guess_subjects and len(subjects) < 2:
        subjects = _copies(dataset.shapes)
    clusters = _connected(len(dataset), dataset.by_image() + subjects)
    folds = min(folds, len(clusters))
    fold_of = np.zeros(len(dataset), int)
    if guess_subjects:
        runs = folds * min(max(len(clusters) // (folds * SHORTEST_RUN), 1), MOST_RUNS)
        for number, rows in enumerate(clusters):
            fold_of[rows] = number * runs // len(clusters) % folds
        return fold_of
    filled = np.zeros(folds, int)
    for rows in sorted(clusters, key=len, reverse=True):
        fold_of[rows] = emptiest = filled.argmin()
        filled[emptiest] += len(rows)
    return fold_of


def _copies(shapes: np.ndarray) -> list[list[int]]:
    """The heights of its points are the same in a copy of a shape, mirrored or not. A few may agree by chance."""
    if shapes.shape[1] <= 4:
        return []
    return list(indices_by(np.sort(shape[:, 1]).round(3).tobytes() for shape in shapes).values())


def _connected(count: int, links: list[list[int]]) -> list[list[int]]:
    """The connected components of `count` items, in order of their first, by union-find."""
    parents = list(range(count))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    for first, *others in links:
        for other in others:
            parents[root(other)] = root(first)
    return list(indices_by(map(root, range(count))).values())
