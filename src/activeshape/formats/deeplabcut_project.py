"""The files around DeepLabCut's tables: a project's config.yaml, and the video and the crop of predictions."""

import pickletools
import re
from dataclasses import replace
from itertools import dropwhile, islice, product
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import natural
from ..images.names import PAGED_SUFFIXES, VIDEO_SUFFIXES
from ..model.scheme import Scheme
from .edges import contours_of
from .interface import Entry, Source
from .trees import Name, read_yaml

FRAMES = "labeled-data"  # a project's folder, with a folder of frames and labels for each video
_NETWORK = re.compile("DLC|DeepCut|_superanimal|$")  # what follows the video's name in that of its predictions
_BOOKKEEPING = re.compile("MEMOIZE|.*PUT|FRAME|MARK|EMPTY_LIST")  # steps of a pickle that hold no value


class Config(msgspec.Struct):
    """What we use of a config.yaml."""

    scorer: Name
    video_sets: dict[str, Any] | None
    bodyparts: list[Name] | str | None = None
    multianimalbodyparts: list[Name] | None = None
    skeleton: list[list[Name]] | None = None


def members(project: Source) -> list[Path]:
    """The scorer's tables for the project's videos or, if there is none of those, for any video, as in DeepLabCut."""
    config = read_yaml(project, Config, "the config.yaml of a DeepLabCut project")
    if names := config.bodyparts if isinstance(config.bodyparts, list) else config.multianimalbodyparts:
        scheme = Scheme(names=tuple(str(name).strip() for name in names))
        places = {name: index for index, name in enumerate(scheme.names)}
        edges = [[places.get(str(end).strip(), end) for end in edge] for edge in config.skeleton or ()]
        project.memory[Config] = replace(scheme, contours=contours_of(edges, len(scheme), project))
    videos = {PureWindowsPath(video).stem for video in config.video_sets or ()}
    present = (project.path.parent / FRAMES).glob("*/CollectedData_*")
    tables = {path.with_suffix(".csv") for path in present if path.suffix in (".csv", ".h5")}
    own = {table for table in tables if table.stem == f"CollectedData_{config.scorer}"}
    used = sorted({table for table in own if table.parent.name in videos} or own, key=lambda path: natural(str(path)))
    if not used:
        raise ActiveShapeError(f"expected {FRAMES}/VIDEO/CollectedData_{config.scorer}.csv in its project, found none")
    project.skip("tables of another scorer, or of a video that is not in video_sets", len(tables) - len(used))
    for table in (table for table in used if not table.exists()):
        project.notes.refuse(f"{table}: expected this file, found only the .h5: save the labels again in DeepLabCut")
    return [table for table in used if table.exists()]


def in_project_order(entry: Entry, source: Source) -> Entry:
    """With the project's bodyparts and skeleton, if one is being read. An older table may have others."""
    if (scheme := source.memory.get(Config)) and entry.scheme:
        points = dict(zip(entry.scheme.names, entry.points, strict=True))
        others = [point for name, point in points.items() if name not in scheme.names]
        source.skip("points that are not among the project's bodyparts", sum(not np.isnan(x) for x, _ in others))
        entry.points = np.array([points.get(name, (np.nan, np.nan)) for name in scheme.names])
        entry.scheme, entry.confidence = scheme, None
    return entry


def analysed_video(predictions: Path) -> tuple[str, str]:
    """Its name, and another to try. Predictions lie beside their video: clipDLC_resnet50.csv beside clip.mp4."""
    stems = [predictions.stem[: match.start()] for match in _NETWORK.finditer(predictions.stem)]
    beside = [path for path in predictions.parent.iterdir() if path.stem in stems]
    for suffixes, stem in product((VIDEO_SUFFIXES, PAGED_SUFFIXES), stems[::-1]):
        if len(names := sorted(p.name for p in beside if p.stem == stem and p.suffix.lower() in suffixes)) > 1:
            raise ActiveShapeError(f"expected one video for it, found {names[0]} and {names[1]}: move the other away")
        if names:
            return names[0], ""
    stem = stems[max(len(stems) - 2, 0)]
    return f"{stem}.mp4", f"{stem}.avi"


def crop_origin(predictions: Path) -> tuple[int, int] | None:
    """Where the part of the frames that was analysed starts, by the _meta.pickle. That is scanned, and never run."""
    beside = predictions.parent.glob("*_meta.pickle")
    fitting = (path for path in beside if predictions.stem.startswith(path.name.removesuffix("_meta.pickle")))
    if not (meta := max(fitting, key=lambda path: len(path.name), default=None)):
        return None
    try:
        with meta.open("rb") as file:
            steps = dropwhile(lambda step: step[1] != "cropping_parameters", pickletools.genops(file))
            values = list(islice((step for step in steps if not _BOOKKEEPING.fullmatch(step[0].name)), 1, 5))
    except ValueError as error:
        raise ActiveShapeError(f"expected the crop of the video in {meta.name}, found a damaged file") from error
    sides = [value for step, value, _ in values if "INT" in step.name and isinstance(value, int)]
    if len(sides) != len(values):
        raise ActiveShapeError(f"expected four whole numbers as the crop of the video in {meta.name}, found others")
    return (sides[0], sides[2]) if any(sides[::2]) else None
