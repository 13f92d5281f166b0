"""A data set made ready for training: each object cut out at its working size, mirrored, and dealt into folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._core.kernels.pyramid import Pyramid
from ...geometry import radius, to_complex, to_points, transform
from ...geometry.shape_model import ShapeModel
from ...model.dataset import Dataset, indices_by
from ...model.scene import Scene
from ...model.scheme import Scheme, propose_mirror
from ...model.turning import flip, mirrored


@dataclass(frozen=True, eq=False)
class Examples:
    """What every method learns from.

    Attributes:
        dataset: what they come from. Its entries are the first examples, and their mirrored copies follow.
        pyramids: each example's image, reaching two radii beyond its points.
        shapes: (count, n, 2), complete: the shape model has filled in the missing points.
        known: (count, n), false for those, and for predictions that nobody has checked.
        absent: (count, n), true for the missing ones.
        hidden: (count, n), true for points whose place is known, but which something covers.
        weights: (count,) how much each counts in learning: 1, or less if it has a doubtful label.
        trusted: (count,) false for those with a very doubtful label. The shape models and the tests leave those out.
        starts: (count, n, 2), the mean shape placed in each example's box, or on its shape if it has none.
        folds: (count,) from 0. A subject, and an image with its mirror, stay in one fold.
        flipped: (count,) true for those that are seen in the mirror image of their file.
        image_sizes: (count, 2) the width and height of each whole image.
        enough_held_out: folds are held out in turn until so many examples have been.
        scope: what is new about a held-out image: a key of `record.SCOPES`.
    """

    dataset: Dataset
    scheme: Scheme
    shape_model: ShapeModel
    pyramids: list[Pyramid]
    shapes: np.ndarray
    known: np.ndarray
    absent: np.ndarray
    hidden: np.ndarray
    weights: np.ndarray
    trusted: np.ndarray
    starts: np.ndarray
    folds: np.ndarray
    flipped: np.ndarray
    image_sizes: np.ndarray
    enough_held_out: int
    scope: str = ""

    def __len__(self) -> int:
        return len(self.shapes)

    @property
    def original_count(self) -> int:
        """How many there are without the mirrored copies."""
        return len(self.dataset)

    @cached_property
    def labels(self) -> np.ndarray:
        """`shapes`, with NaN where a point is missing."""
        return np.where(self.known[..., None], self.shapes, np.nan)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The radius of the points that each has."""
        return radius(np.where(self.absent[..., None], np.nan, self.shapes))

    def errors(self, shapes: np.ndarray, objects: np.ndarray) -> np.ndarray:
        """(objects, shapes) mean distances from the labelled points of these examples, in their radii."""
        distances = np.linalg.norm(shapes - self.shapes[objects, None], axis=3) * self.known[objects, None]
        return distances.sum(2) / (self.known[objects].sum(1) * self.sizes[objects])[:, None]

    def as_in_file(self, i: int, points: np.ndarray) -> np.ndarray:
        """Points of an example, in the coordinates of its file."""
        return transform(points, flip(self.image_sizes[i, 0])) if self.flipped[i] else points

    @cached_property
    def symmetric(self) -> bool:
        """Whether the shape is its own mirror image, about either of its principal axes or an upright one."""
        z = to_complex(self.shape_model.mean)
        along = np.exp(-0.5j * np.angle(z @ z))
        turns = 1, along, 1j * along
        return len(self) > len(self.dataset) or any(propose_mirror(to_points(z * turn)) for turn in turns)

    @cached_property
    def companions(self) -> dict[int, np.ndarray]:
        """For each example, all that are in its `scene`, itself among them."""
        scenes = indices_by((self._image_of[i % len(self.dataset)], self.flipped[i]) for i in range(len(self)))
        return {i: rows for rows in map(np.array, scenes.values()) for i in rows.tolist()}

    def scene(self, i: int) -> Scene:
        """The whole image of an example, in its coordinates."""
        scene = self.scene_as_in_file(i)
        return mirrored(scene) if self.flipped[i] else scene

    def scene_as_in_file(self, i: int) -> Scene:
        return Scene(self.dataset.source(i % len(self.dataset)), self._features[self._image_of[i % len(self.dataset)]])

    @cached_property
    def _image_of(self) -> dict[int, int]:
        return {i: objects[0] for objects in self.dataset.by_image() for i in objects}

    @cached_property
    def _features(self) -> dict[int, dict]:
        """Of each image, so that a second search of it does not run a backbone again."""
        return {first: {} for first in self._image_of.values()}

    @cached_property
    def subsets(self) -> list[np.ndarray]:
        """Masks of what each model learns from: all but fold 0, all but fold 1, ..., and last, every example.

        A large set holds out only as many folds as give enough examples, and a single fold none.
        """
        sizes = np.bincount(self.folds)
        count = min(len(sizes), int(np.searchsorted(sizes.cumsum(), self.enough_held_out)) + 1) if len(sizes) > 1 else 0
        return [self.folds != fold for fold in range(count)] + [np.ones(len(self), bool)]

    def with_first_fold_only(self) -> Examples:
        """The same, but holding out one fold. The two share the features of their images."""
        other = replace(self, enough_held_out=1)
        vars(other)["_features"] = self._features
        return other

    def with_mirror_images(self, partners: list[int]) -> Examples:
        """These examples, and then their mirrored copies, in which each point takes its partner's place."""
        copies = {name: getattr(self, name) for name in ("weights", "trusted", "folds", "image_sizes")}
        for name in "shapes", "starts", "known", "absent", "hidden":
            copies[name] = getattr(self, name)[:, partners]
        for points in copies["shapes"], copies["starts"]:
            points[..., 0] = self.image_sizes[:, :1] - 1 - points[..., 0]
        copies["flipped"] = ~self.flipped
        joined: dict = {name: np.concatenate([getattr(self, name), copy]) for name, copy in copies.items()}
        pairs = zip(self.pyramids, self.image_sizes[:, 0], strict=True)
        return replace(
            self, pyramids=self.pyramids + [each.transformed(flip(width)) for each, width in pairs], **joined
        )

    @property
    def held_out(self) -> np.ndarray:
        """A mask of the examples that one of the `subsets` leaves out."""
        return self.folds < len(self.subsets) - 1

    @property
    def like_new(self) -> np.ndarray:
        """A mask of those that are used as if they were new images: the held-out ones or, with a single fold, all."""
        return self.held_out if self.held_out.any() else self.subsets[-1]

    def subset_testing(self, i: int) -> int:
        """The number of the subset that leaves example `i` out or, if none does, of the last."""
        return min(self.folds[i], len(self.subsets) - 1)

    @cached_property
    def shape_models(self) -> list[ShapeModel]:
        """One for each of the `subsets`."""
        masks = (subset & self.trusted if self.trusted[subset].any() else subset for subset in self.subsets[:-1])
        return [ShapeModel.learn(self.shapes[mask]) for mask in masks] + [self.shape_model]
