"""From a data set to examples."""

from dataclasses import replace

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.threads import Progress, thread_map
from ..dataset import Dataset
from ..fitting.starts import Placement
from ..geometry import align, to_complex, to_points
from ..kernels.pyramid import Pyramid
from ..shape_model import ShapeModel
from .examples import Examples
from .folds import assign_folds

FOLDS = 5
LARGEST_FOLD = 300
MIRROR = np.array([[-1.0, 0, 0], [0, 1, 0]])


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
    dataset: Dataset, shapes: np.ndarray, anchors: np.ndarray, resolution: float, mirror: bool, progress: Progress
) -> tuple[Examples, Placement]:
    """Examples from a data set and its completed shapes, with the placement of the mean shape in their boxes."""
    known = np.isfinite(labelled_shapes(dataset, anchors)[..., 0])
    pyramids, sizes = _cut_out(dataset, shapes, resolution, progress)
    boxes = dataset.all_boxes()
    origins, scheme = np.arange(len(dataset)), dataset.scheme
    if len(anchors):
        scheme = replace(scheme, names=(*scheme.names, *(f"{scheme.names[0]}+{i}" for i in range(4))), mirror=None)
    if mirror:
        partners = [0, 3, 2, 1, 4] if len(anchors) else list(dataset.scheme.mirror or ())
        pyramids += [pyramid.transformed(MIRROR) for pyramid in pyramids]
        shapes = np.concatenate([shapes, shapes[:, partners] * (-1, 1)])
        known = np.concatenate([known, known[:, partners]])
        boxes, origins = np.concatenate([boxes, np.c_[-boxes[:, 0] - boxes[:, 2], boxes[:, 1:]]]), np.tile(origins, 2)
    shapes = np.ascontiguousarray(shapes)
    shape_model = ShapeModel.learn(shapes)
    starts = align(shape_model.mean, shapes)
    boxed = (boxes[:, 2:] > 0).all(1) & np.isfinite(boxes).all(1)
    if boxed.any():
        placement = Placement(_in_box(shape_model.mean, shapes[boxed], boxes[boxed]), anchors)
        starts[boxed] = [placement.place(box) for box in boxes[boxed]]
    else:
        placement = Placement(_in_box(shape_model.mean, shapes, np.c_[shapes.min(1), np.ptp(shapes, axis=1)]), anchors)
    folds = assign_folds(dataset, max(FOLDS, len(dataset) // LARGEST_FOLD), guess_subjects=True)[origins]
    return Examples(scheme, shape_model, pyramids, shapes, known, starts, folds, origins, sizes[origins]), placement


def _in_box(mean: np.ndarray, shapes: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The mean shape at the usual place and size of the shapes in their boxes."""
    z = (to_complex(shapes) - to_complex(boxes[:, None, :2] + boxes[:, None, 2:] / 2)) / boxes[:, 2:].mean(1)[:, None]
    return mean * np.median(z.std(1)) + np.median(to_points(z.mean(1)), axis=0)


def _cut_out(
    dataset: Dataset, shapes: np.ndarray, resolution: float, progress: Progress
) -> tuple[list[Pyramid], np.ndarray]:
    """Each image is read once, and let go as soon as its objects are cut out."""
    pyramids: dict[int, Pyramid] = {}
    sizes = np.empty((len(dataset), 2), int)

    def read(objects: list[int]) -> None:
        image = dataset.image(objects[0])
        for i in objects:
            if not ((shapes[i] > -1) & (shapes[i] < image.shape[::-1])).all(1).any():
                raise ActiveShapeError(
                    f"{dataset.name(i)}: expected points in the {image.shape[1]} x {image.shape[0]} image, found none"
                )
            pyramids[i], sizes[i] = Pyramid.around(image, shapes[i], resolution), image.shape[::-1]
        progress("Reading images", len(pyramids) / len(dataset))

    thread_map(read, dataset.by_image())
    return [pyramids[i] for i in range(len(dataset))], sizes
