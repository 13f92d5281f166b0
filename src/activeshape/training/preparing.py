"""From a data set to examples."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._core.errors import ActiveShapeError
from .._core.kernels.pyramid import Pyramid
from .._core.threads import Progress, thread_map
from ..geometry import align, to_complex, to_points
from ..geometry.shape_model import ShapeModel
from ..learners.common.examples import Examples
from ..learners.common.folds import thumbnail, training_folds
from ..learners.common.settings import SETTINGS
from ..learners.recipe import Recipe
from ..model.dataset import Dataset, PlacedBy
from ..model.starts import Placement
from ..model.turning import flip
from .auditing.repeats import originals_of


def anchors_for(dataset: Dataset) -> np.ndarray:
    """Offsets of hidden points around a lone landmark, sized by the boxes or else the image. Other shapes need none."""
    if len(dataset.scheme) > 1:
        return np.zeros((0, 2))
    boxes = dataset.all_boxes()
    size = np.nanmedian(boxes[:, 2:]) / 3 if np.isfinite(boxes).any() else min(dataset.size(0)) / 6
    return to_points(size * 1j ** np.arange(4))


def labelled_shapes(dataset: Dataset, anchors: np.ndarray) -> np.ndarray:
    shapes = np.concatenate([dataset.shapes, dataset.shapes[:, :1] + anchors], axis=1)
    if (unseen := np.flatnonzero(np.isnan(shapes[..., 0]).all(0))).size:
        raise ActiveShapeError(
            f"expected the point {dataset.scheme.names[unseen[0]]!r} on some image, found it on none"
        )
    return shapes


def prepare(
    dataset: Dataset, recipe: Recipe, mirror: bool, flipped: np.ndarray, progress: Progress, weights: ArrayLike = 1
) -> tuple[Examples, Placement]:
    """Examples from a data set, with the placement of the mean shape in their boxes.

    Args:
        mirror: add a mirrored copy of each, with the scheme's partners swapped.
        flipped: a mask of the entries that are of the other side, and so are learned from in the mirror.
        weights: how much each entry counts.
    """
    anchors = anchors_for(dataset)
    labelled = labelled_shapes(dataset, anchors)
    signs = np.where(flipped[:, None, None], (-1, 1), 1)
    shapes = np.array(list(map(ShapeModel.learn(labelled * signs).complete, labelled * signs)))
    resolution = recipe.resolution(shapes)
    shapes *= signs
    placed_by = np.pad(dataset.placed_by, ((0, 0), (0, len(anchors))), "edge")
    known, absent = placed_by == PlacedBy.PERSON, placed_by == PlacedBy.NOBODY
    pyramids, sizes, thumbnails = _cut_out(dataset, shapes, resolution, progress)
    boxes = dataset.all_boxes().copy()
    originals = originals_of(dataset)
    folds, scope = training_folds(
        dataset, thumbnails, originals, max(SETTINGS.folds, len(dataset) // SETTINGS.largest_fold)
    )
    scheme = dataset.scheme
    if len(anchors):
        scheme = replace(scheme, names=(*scheme.names, *(f"{scheme.names[0]}+{i}" for i in range(4))), mirror=None)
    if mirror:
        partners = [0, 3, 2, 1, 4] if len(anchors) else list(dataset.scheme.mirror or ())
        shapes, known, absent = (np.concatenate([each, each[:, partners]]) for each in (shapes, known, absent))
        flipped = np.concatenate([flipped, ~flipped])
        boxes, sizes, folds = (np.concatenate([each, each]) for each in (boxes, sizes, folds))
        pyramids *= 2
    last_columns = sizes[flipped, 0] - 1
    shapes[flipped, :, 0] = last_columns[:, None] - shapes[flipped, :, 0]
    boxes[flipped, 0] = last_columns - boxes[flipped, 0] - boxes[flipped, 2]
    for i in np.flatnonzero(flipped):
        pyramids[i] = pyramids[i].transformed(flip(sizes[i, 0]))
    shapes = np.ascontiguousarray(shapes)
    weights = np.resize(weights, len(shapes))
    trusted = weights >= weights.max() / 2
    shape_model = ShapeModel.learn(shapes[trusted])
    starts = align(shape_model.mean, shapes)
    boxed = (boxes[:, 2:] > 0).all(1) & np.isfinite(boxes).all(1)
    if boxed.any():
        placement = Placement(_in_box(shape_model.mean, shapes[boxed], boxes[boxed]), anchors)
        starts[boxed] = [placement.place(box) for box in boxes[boxed]]
    else:
        placement = Placement(_in_box(shape_model.mean, shapes, np.c_[shapes.min(1), np.ptp(shapes, axis=1)]), anchors)
    examples = Examples(
        dataset=dataset,
        scheme=scheme,
        shape_model=shape_model,
        pyramids=pyramids,
        shapes=shapes,
        known=known,
        absent=absent,
        hidden=np.zeros_like(known),
        weights=weights / np.resize(np.bincount(originals)[originals], len(shapes)),
        trusted=trusted,
        starts=starts,
        folds=folds,
        flipped=flipped,
        image_sizes=sizes,
        enough_held_out=recipe.enough_held_out(len(shapes)),
        scope=scope,
    )
    return examples, placement


def _in_box(mean: np.ndarray, shapes: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The mean shape at the usual place and size of the shapes in their boxes."""
    z = (to_complex(shapes) - to_complex(boxes[:, None, :2] + boxes[:, None, 2:] / 2)) / boxes[:, 2:].mean(1)[:, None]
    return mean * np.median(z.std(1)) + np.median(to_points(z.mean(1)), axis=0)


def _cut_out(
    dataset: Dataset, shapes: np.ndarray, resolution: float, progress: Progress
) -> tuple[list[Pyramid], np.ndarray, list[np.ndarray]]:
    """Each image is read once, and let go as soon as its objects are cut out."""
    pyramids: dict[int, Pyramid] = {}
    sizes = np.empty((len(dataset), 2), int)

    def read(objects: list[int]) -> np.ndarray:
        image = dataset.image(objects[0])
        for i in objects:
            pyramids[i], sizes[i] = Pyramid.around(image, shapes[i], resolution), image.shape[::-1]
        progress("Reading images", len(pyramids) / len(dataset))
        return thumbnail(image)

    thumbnails = thread_map(read, dataset.by_image())
    return [pyramids[i] for i in range(len(dataset))], sizes, thumbnails
