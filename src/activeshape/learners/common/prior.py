"""Learning where objects usually lie, and how many an image has."""

import math

import numpy as np

from ...model.selection import Prior, relative_pose
from .examples import Examples
from .settings import SETTINGS


def learn_prior(examples: Examples, any_angle: bool) -> Prior:
    """The penalties grow with the number of images that agree, by Laplace's rule of succession."""
    mean = examples.shape_model.mean
    poses = np.array([relative_pose(mean, *each) for each in zip(examples.shapes, examples.image_sizes, strict=True)])
    spread = np.hypot(poses.std(0), SETTINGS.least_spread)
    spread[1] += math.pi * any_angle
    counts = np.array([len(objects) for objects in examples.dataset.by_image()])
    elsewhere = min(math.log(len(counts) + 2) / 2, SETTINGS.most_elsewhere)
    another = min(math.log((len(counts) + 2) / ((counts > 1).sum() + 1)), SETTINGS.most_another)
    return Prior(mean, poses.mean(0), spread, SETTINGS.best_of_many, elsewhere, another)
