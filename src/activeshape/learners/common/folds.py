"""Dealing objects into folds, so that nothing is tested on what it has learned from."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from ...images import FramePath
from ...model.dataset import Dataset, indices_by

# Runs of neighbours in each fold. With one, a set that is sorted by species would be tested on unseen species alone.
MOST_RUNS = 4
SHORTEST_RUN = 3
LARGEST_GROUP = 0.8  # as a share of the objects: without a larger one, too little would be left to learn from
THUMBNAIL = 48  # pixels along each side
SAME_SCENE = 0.7  # the correlation of two thumbnails' edges: X-rays of different people seldom reach it
COMPARED = 500  # images in a row are compared with each other, which keeps the time linear


def assign_folds(dataset: Dataset, folds: int) -> np.ndarray:
    """Each object's fold, of at most `folds` nearly equal ones. Objects that share a subject or image stay together."""
    clusters = _connected(len(dataset), dataset.by_image() + _subjects(dataset))
    fold_of, filled = np.zeros(len(dataset), int), np.zeros(min(folds, len(clusters)), int)
    for rows in sorted(clusters, key=len, reverse=True):
        fold_of[rows] = emptiest = filled.argmin()
        filled[emptiest] += len(rows)
    return fold_of


def training_folds(
    dataset: Dataset, thumbnails: list[np.ndarray], originals: np.ndarray, folds: int
) -> tuple[np.ndarray, str]:
    """Each object's fold, and what is new about a held-out image: a key of `record.SCOPES`.

    Unless the user names subjects, a video, a folder and a set of near-duplicates each stay in one fold. So do
    neighbouring entries, as one subject's images tend to lie side by side. There is a thumbnail for each image, and
    `originals` says which object each repeats, as a resting animal does.
    """
    images, subjects = dataset.by_image(), _subjects(dataset)
    if len(subjects) > 1:
        return _in_runs(_connected(len(dataset), images + subjects), folds), "subjects"
    links = images + _copies(dataset.shapes) + list(indices_by(originals.tolist()).values())
    scenes = [[images[i][0], images[j][0]] for i, j in _near_duplicates(thumbnails)]
    sources = indices_by(map(_source, dataset.sources))
    for scope, more in ("sources", scenes + [rows for source, rows in sources.items() if source]), ("images", scenes):
        clusters = _connected(len(dataset), links + more)
        if max(map(len, clusters)) <= LARGEST_GROUP * len(dataset) and (scope == "images" or len(sources) > 1):
            is_one_video = len(sources) == 1 and isinstance(dataset.sources[0], FramePath)
            return _in_runs(clusters, folds), "one scene" if is_one_video else scope
    return _in_runs(_connected(len(dataset), links), folds), "one scene"


def thumbnail(grey: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(grey).resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BOX))


def _subjects(dataset: Dataset) -> list[list[int]]:
    return [rows for subject, rows in indices_by(dataset.groups or ()).items() if subject]  # empty is unknown


def _source(image: Path | np.ndarray) -> Path | None:
    """The video or stack that a frame is in, or the folder of an image."""
    return image.file if isinstance(image, FramePath) else image.parent if isinstance(image, Path) else None


def _near_duplicates(thumbnails: list[np.ndarray]) -> Iterator[list[int]]:
    """Pairs of images with the same edges in the same places, as a fixed camera gives."""
    for first in range(0, len(thumbnails), COMPARED):
        block = np.array(thumbnails[first : first + COMPARED], np.float32)
        edges = np.hstack([np.diff(block, axis=axis).reshape(len(block), -1) for axis in (1, 2)])
        edges = np.sign(edges) * np.sqrt(abs(edges))  # so that a few strong edges do not decide
        edges /= np.linalg.norm(edges, axis=1, keepdims=True) + 1e-6
        yield from (first + np.argwhere(np.triu(edges @ edges.T > SAME_SCENE, 1))).tolist()


def _in_runs(clusters: list[list[int]], folds: int) -> np.ndarray:
    folds, count, dealt = min(folds, len(clusters)), sum(map(len, clusters)), 0
    runs = folds * min(max(len(clusters) // (folds * SHORTEST_RUN), 1), MOST_RUNS)
    fold_of = np.zeros(count, int)
    for rows in clusters:
        fold_of[rows], dealt = (dealt + len(rows) // 2) * runs // count % folds, dealt + len(rows)
    # Some methods hold out only the first fold, so that should be of a usual size.
    _, fold_of, sizes = np.unique(fold_of, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(abs(np.log2(sizes * folds / count)).astype(int), stable=True))[fold_of]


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
