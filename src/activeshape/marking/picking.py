"""Choosing the frames of a video that are worth marking: those that differ, and those that a model is unsure of."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from .._core.errors import ActiveShapeError, warn
from ..images.seeking import VideoReader
from ..images.video import USUAL_RATE

if TYPE_CHECKING:
    from ..model.model import Model

CANDIDATES = 8  # frames that are looked at for each one that is picked
MOST_DECODED = 100  # frames for each one that is picked, however long the video is
UNSTATED_LENGTH = 3000  # frames, assumed of a file that does not say
THUMBNAIL, SCENE = 128, 16  # pixels a side
REACH = 12  # pixels of a thumbnail, within which moving parts count as one pose
WEIGHTS = {"pose": 0.75, "scene": 0.23, "time": 0.02}  # time only spreads the frames that look the same
RARITY = 4  # the power of a distance that is its cost, so that a rare pose gets a frame too
ALIKE = 0.5  # frames that are farther apart are equally new
MOMENT = 1.0  # seconds


class Candidate(NamedTuple):
    """A frame that may be picked.

    Attributes:
        moment: how many frames before and after it show the same moment.
        sureness: for each object that the model finds in it, the share of its points that should be right.
    """

    video: Path
    number: int
    moment: float
    thumbnail: np.ndarray
    sureness: list[float]


def pick(
    marked: Mapping[Path, Sequence[int]], count: int, model: Model | None = None, seed: int = 0
) -> list[tuple[Path, int]]:
    """Up to `count` frames of these videos, at other moments than the frames that each has already.

    A video of which no frame can be read gives a warning, or an error if all are like that.
    """
    rng, candidates = np.random.default_rng([seed, sum(map(len, marked.values()))]), []
    videos, faults = list(marked), []
    for index in sorted(rng.permutation(len(videos))[: CANDIDATES * count]):
        try:
            candidates += _candidates(videos[index], marked[videos[index]], count / len(videos), model, rng)
        except ActiveShapeError as error:
            faults.append(str(error))
    if len(faults) == len(videos):
        raise ActiveShapeError(faults[0])
    for fault in faults:
        warn(fault)
    return sorted((each.video, each.number) for each in _chosen(candidates, count)) if candidates else []


def _candidates(
    video: Path, marked: Sequence[int], share: float, model: Model | None, rng: np.random.Generator
) -> list[Candidate]:
    candidates, faults = [], []
    with closing(VideoReader(video)) as reader:
        length, wanted = reader.count or UNSTATED_LENGTH, ceil(CANDIDATES * share)
        # A short video has too few seconds for each frame to have one of its own.
        moment = min(MOMENT * (reader.rate or USUAL_RATE), length / (len(marked) + share) / 4)
        for number in _sample(reader.key_frames, length, wanted, rng):
            if any(abs(number - other) < moment for other in marked):
                continue
            try:
                pixels = reader.read(number)
            except ActiveShapeError as error:
                faults.append(error)
                continue
            small = Image.fromarray(pixels).convert("L").resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BOX)
            sureness = [float(fit.ok * fit.confidence.mean()) for fit in model.locate(pixels)] if model else []
            candidates.append(Candidate(video, number, moment, np.asarray(small, np.float32), sureness))
    if faults and not candidates:
        raise faults[0]
    if faults and reader.count:
        warn(f"{faults[0]}. Frames were picked from the rest of it")
    return candidates


def _sample(keys: list[int], length: int, count: int, rng: np.random.Generator) -> list[int]:
    """Frames from all over a video. Each is soon after a key frame, so that little has to be decoded to reach it."""
    if len(keys) == 1:  # all that lies before a frame has to be decoded anyway
        return _spread(length, count, rng)
    runs, ends = _spread(len(keys), count, rng), [*keys[1:], length]
    longest = ceil(MOST_DECODED * count / CANDIDATES / len(runs))
    reachable = np.concatenate([np.arange(keys[run], min(ends[run], keys[run] + longest)) for run in runs])
    return reachable[_spread(len(reachable), count, rng)].tolist()


def _spread(stop: int, count: int, rng: np.random.Generator) -> list[int]:
    """A stratified sample of the numbers below `stop`, in rising order."""
    edges = np.unique(np.linspace(0, stop, count + 1).astype(int))
    return rng.integers(edges[:-1], edges[1:]).tolist()


def _chosen(candidates: list[Candidate], count: int) -> Iterator[Candidate]:
    """With no model, by greedy k-medoids: each brings the other frames nearest to one that is chosen.

    With one, by its doubt, which counts for less in a frame that looks like one that is chosen.
    """
    distances, doubts = _distances(candidates), _doubts(candidates)
    costs = distances**RARITY
    nearest, is_free = np.full(len(candidates), distances.max() + 1), np.ones(len(candidates), bool)
    for _ in range(count):
        if not is_free.any():
            return
        merits = -np.minimum(costs, nearest**RARITY).sum(1) if doubts is None else doubts * nearest.clip(max=ALIKE)
        yield (best := candidates[index := int(np.where(is_free, merits, -np.inf).argmax())])
        nearest = np.minimum(nearest, distances[index])
        is_free &= [each.video != best.video or abs(each.number - best.number) >= best.moment for each in candidates]


def _doubts(candidates: list[Candidate]) -> np.ndarray | None:
    """The share of points that should be wrong. So is an object that many frames have, and this one lacks."""
    if not any(each.sureness for each in candidates):
        return None
    counts = {each.video: [len(it.sureness) for it in candidates if it.video == each.video] for each in candidates}
    usual = {video: np.quantile(found, 0.75, method="higher") for video, found in counts.items()}
    return np.array([1.001 - sum(it.sureness) / max(len(it.sureness), usual[it.video], 1) for it in candidates])


def _distances(candidates: list[Candidate]) -> np.ndarray:
    """Between all frames, in scene and in pose. It is about 1 between two that are taken at random."""
    thumbnails, videos = (
        np.array([each.thumbnail for each in candidates]),
        np.array([each.video for each in candidates]),
    )
    scenes = thumbnails.reshape(-1, SCENE, THUMBNAIL // SCENE, SCENE, THUMBNAIL // SCENE).mean((2, 4))
    poses = np.empty((len(candidates), 2 * REACH + 1, REACH + 1), np.float32)
    for video in set(videos):
        own = thumbnails[videos == video]
        # The autocorrelation of what moves shows its shape and direction, wherever in the picture it is.
        overlaps = np.fft.irfft2(abs(np.fft.rfft2(abs(own - np.median(own, axis=0)))) ** 2)
        overlaps -= np.median(overlaps, (1, 2), keepdims=True)
        near = np.roll(overlaps, REACH, axis=1)[:, : 2 * REACH + 1, : REACH + 1]
        poses[videos == video] = near / (near.max((1, 2), keepdims=True) + 1e-6)
    parts = {"pose": poses, "scene": scenes, "time": np.array([each.number for each in candidates])}
    return np.sum([WEIGHTS[name] * _relative_distances(values) for name, values in parts.items()], axis=0)


def _relative_distances(values: np.ndarray) -> np.ndarray:
    rows = (values - values.mean(0)).reshape(len(values), -1).astype(float)
    products = rows @ rows.T
    distances = np.sqrt((products.diagonal() + products.diagonal()[:, None] - 2 * products).clip(0))
    return distances / (distances.mean() + 1e-9)
