"""A slow model teaches a fast one for video, by labelling frames that nobody has marked (knowledge distillation)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._core.threads import Progress, thread_map
from ..images import page_of
from ..images.video import Video
from ..learners.common.out_of_fold import WRONG
from ..model.dataset import Dataset
from ..model.model import Model

FRAMES = 200  # in all the videos together
TESTED_EVERY = 5  # of those frames, to choose the fast model
MOST_LOST = 0.1  # the share of the teacher's objects that it may miss


def with_student(
    teacher: Model, dataset: Dataset, videos: Sequence[Path], learn: Callable[[Dataset], Model], progress: Progress
) -> Model:
    """The teacher with the better model for video: the one that it has, or one that `learn` makes of its labels."""
    lengths = {video: Video(video).length for video in videos}
    count = -(-FRAMES // len(lengths))
    frames = [
        page_of(video, number)
        for video, length in lengths.items()
        for number in np.unique(
            ((np.arange(count) + 0.5) / count * (length - 1 if length else FRAMES)).astype(int)
        ).tolist()
    ]
    fractions = iter(np.linspace(0, 1, len(frames)).tolist())

    def label(frame: Path) -> list[np.ndarray]:
        progress("Labelling frames for a faster model", next(fractions))
        return [fit.present_points for fit in teacher.locate(frame)]

    labelled = [each for each in zip(frames, thread_map(label, frames), strict=True) if each[1]]
    tested = labelled[::TESTED_EVERY]
    del labelled[::TESTED_EVERY]
    if not labelled:
        return teacher
    images, shapes = zip(*((frame, shape) for frame, shapes in labelled for shape in shapes), strict=True)
    student = learn(Dataset.join([dataset, Dataset.from_arrays(images, shapes, scheme=dataset.scheme)]))
    errors = {model: _errors(model, tested) for model in (student, teacher.for_video) if model}
    best = min(errors, key=lambda model: errors[model].mean())
    return replace(teacher, for_video=best if (errors[best] > WRONG).mean() <= MOST_LOST else teacher.for_video)


def _errors(model: Model, labelled: Sequence[tuple[Path, list[np.ndarray]]]) -> np.ndarray:
    """How far from each of the teacher's objects the model's nearest is, in radii."""
    errors = []
    for frame, shapes in labelled:
        fits = model.locate(frame)
        for shape in shapes:
            size = model.radius(shape)
            apart = (np.nanmean(np.linalg.norm(fit.points - shape, axis=1)) / size for fit in fits)
            errors.append(min([2 * WRONG, *apart]))
    return np.array(errors)
