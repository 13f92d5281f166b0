"""Objects that are followed through a video: what their tracks are called, and their points frame by frame."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import natural
from .._core.limits import MAX_DATASET_POINTS
from ..images import FramePath, file_and_page
from ..images.names import is_video
from ..model.dataset import Dataset, PlacedBy
from .interface import Holds

NAME, ID = "track", "object"  # the columns for a track's name and for its number
COLUMNS = ("frame", NAME, ID)
HOLDS = Holds.ANY_POINTS | Holds.POINT_NAMES | Holds.IMAGE_NAMES | Holds.FRAMES | Holds.CONFIDENCE
NUMBERED = re.compile("individual([0-9]+)")  # a track that has a number, and no name


def track_name(name: str, number: str | int) -> str:
    return name or f"individual{number}"


def track_columns(name: str) -> dict[str, str]:
    """The inverse of `track_name`."""
    return {ID: numbered[1]} if (numbered := NUMBERED.fullmatch(name)) else {NAME: name} if name else {}


def track_names(dataset: Dataset) -> list[str]:
    """Each object's: its own name, or else one from its number. If it has neither, its place in its frame counts."""
    names, numbers = (dataset.columns.get(heading, [""] * len(dataset)) for heading in (NAME, ID))
    tracks = [""] * len(dataset)
    for indices in dataset.by_image():
        for place, index in enumerate(indices):
            tracks[index] = track_name(names[index], numbers[index] or place)
        if len(own := {tracks[index] for index in indices}) < len(indices):
            raise ActiveShapeError(
                f"{dataset.name(indices[0])}: expected one object for each track, "
                f"found {len(indices)} objects in the tracks {', '.join(sorted(own)):.100}"
            )
    return tracks


def scored_points(dataset: Dataset) -> np.ndarray:
    """(objects, points, 3) x, y and confidence. A person's point has 1, so that no filter on confidence drops it."""
    confidence = np.nan if dataset.confidence is None else dataset.confidence
    return np.dstack([dataset.shapes, np.where(dataset.placed_by == PlacedBy.PERSON, 1, confidence)])


def has_only_frames(dataset: Dataset) -> bool:
    """Whether every object is in a video or a stack. A stack's own path stands for its first page."""
    files = {source.file for source in dataset.sources if isinstance(source, FramePath)}
    return all(isinstance(s, FramePath) or (isinstance(s, Path) and s in files) for s in dataset.sources)


def rate_and_length(video: Path) -> tuple[float, int]:
    """Frames a second, and the number of frames. Each is 0 if it is not known, as for a stack or an absent video."""
    from ..images.clips import VideoFile

    with suppress(ActiveShapeError):
        if is_video(video):
            return (opened := VideoFile(video)).rate, opened.length
    return 0, 0


class Tracks(NamedTuple):
    """One video's. `values` are (frames, tracks, points, 3), from frame 0 to the last, and NaN where there is none."""

    video: Path
    rate: float
    names: list[str]
    values: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset) -> Tracks:
        video, own = file_and_page(dataset.name(0))[0], track_names(dataset)
        frames = [source.index if isinstance(source, FramePath) else 0 for source in dataset.sources]
        places = {name: place for place, name in enumerate(sorted(set(own), key=natural))}
        rate, length = rate_and_length(video)
        shape = max(length, max(frames) + 1), len(places), len(dataset.scheme)
        if shape[0] * shape[1] * shape[2] > MAX_DATASET_POINTS:
            raise ActiveShapeError(
                f"expected at most {MAX_DATASET_POINTS:,} points in a table of all frames and tracks, found "
                f"{shape[0]:,} frames of {shape[1]:,} tracks: write csv or sleap, which store only what was found"
            )
        values = np.full((*shape, 3), np.nan)
        values[frames, [places[name] for name in own]] = scored_points(dataset)
        return cls(video, rate, list(places), values)
