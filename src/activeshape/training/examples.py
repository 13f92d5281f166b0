"""A data set made ready for training: each object cut out at its working size, mirrored, and dealt into folds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..kernels.pyramid import Pyramid
from ..scheme import Scheme
from ..shape_model import ShapeModel

ENOUGH_HELD_OUT = 24


@dataclass(frozen=True, eq=False)
class Examples:
    """What every method learns from.

    Attributes:
        pyramids: each example's image, reaching two radii beyond its points.
        shapes: (count, n, 2), complete: the shape model has filled in the missing points.
        known: (count, n), false for those.
        starts: (count, n, 2), the mean shape placed in each example's box, or on its shape if it has none.
        folds: (count,) from 0. A subject, and an image with its mirror, stay in one fold.
        origins: (count,) the entry of the data set that each example comes from.
        image_sizes: (count, 2) the width and height of each whole image. A mirrored one lies left of x = 0.
    """

    scheme: Scheme
    shape_model: ShapeModel
    pyramids: list[Pyramid]
    shapes: np.ndarray
    known: np.ndarray
    starts: np.ndarray
    folds: np.ndarray
    origins: np.ndarray
    image_sizes: np.ndarray

    def __len__(self) -> int:
        return len(self.shapes)

    @cached_property
    def original_count(self) -> int:
        """How many there are without the mirrored copies."""
        return len(np.unique(self.origins))

    @cached_property
    def subsets(self) -> list[np.ndarray]:
        """Masks of what each model learns from: all but fold 0, all but fold 1, ..., and last, every example.

        A large set holds out only as many folds as give enough examples, and a single fold none.
        """
        sizes = np.bincount(self.folds)
        count = min(len(sizes), int(np.searchsorted(sizes.cumsum(), ENOUGH_HELD_OUT)) + 1) if len(sizes) > 1 else 0
        return [self.folds != fold for fold in range(count)] + [np.ones(len(self), bool)]

    @property
    def held_out(self) -> np.ndarray:
        """A mask of the examples that one of the `subsets` leaves out."""
        return self.folds < len(self.subsets) - 1

    @property
    def like_new(self) -> np.ndarray:
        """A mask of those that stand in for new images: the held-out ones or, with a single fold, all."""
        return self.held_out if self.held_out.any() else self.subsets[-1]

    def subset_testing(self, i: int) -> int:
        """The number of the subset that leaves example `i` out or, if none does, of the last."""
        return min(self.folds[i], len(self.subsets) - 1)

    @cached_property
    def shape_models(self) -> list[ShapeModel]:
        """One for each of the `subsets`."""
        return [ShapeModel.learn(self.shapes[subset]) for subset in self.subsets[:-1]] + [self.shape_model]
