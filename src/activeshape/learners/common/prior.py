"""Learning where objects usually lie, and how many an image has."""

import math

import numpy as np

from ...model.selection import Prior, setting
from .examples import Examples
from .settings import SETTINGS


def learn_prior(examples: Examples, any_angle: bool) -> Prior:
    """Evidence grows with the images that agree, by Laplace's rule of succession."""
    mean = examples.shape_model.mean
    settings_seen = np.array([setting(mean, *each) for each in zip(examples.shapes, examples.image_sizes, strict=True)])
    spread = np.hypot(settings_seen.std(0), SETTINGS.least_spread)
    spread[1] += math.pi * any_angle
    counts = np.array([len(objects) for objects in examples.dataset.by_image()])
    elsewhere = min(math.log(len(counts) + 2) / 2, SETTINGS.most_elsewhere)
    another = min(math.log((len(counts) + 2) / ((counts > 1).sum() + 1)), SETTINGS.most_another)
    return Prior(mean, settings_seen.mean(0), spread, SETTINGS.best_of_many, elsewhere, another)
