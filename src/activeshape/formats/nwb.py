"""Neurodata Without Borders: a `PoseEstimation` for each track, laid out as sleap-io expects.

pynwb and ndx-pose do the work. sleap-io's own writer rounds the frame rate down, and its reader renumbers the frames.
"""

import re
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError, warn
from ..images.containers import reading_hdf5
from ..model.dataset import Dataset
from ..model.scheme import Scheme
from . import track_table
from .edges import contours_of, edges_of
from .interface import Entry, Format, Holds, Source
from .track_table import Tracks, track_columns

MODULE, TRACK = "SLEAP_VIDEO_000", "track="
ORIGIN = "(0, 0) is the centre of the top-left pixel. x runs to the right, and y runs down."


def save(dataset: Dataset, path: Path) -> None:
    from ndx_pose import PoseEstimation, PoseEstimationSeries, Skeleton, Skeletons
    from pynwb import NWBHDF5IO, NWBFile

    video, points = Tracks.of(dataset), dataset.scheme.names
    if bad := next((name for name in (*points, *video.names) if re.search("[/:]", name)), None):
        raise ActiveShapeError(f"expected names without / or :, which NWB does not allow, found {bad!r:.40}")
    if not video.rate:
        warn(f"{video.video}: its frame rate is not known, so NWB's times count one second for each frame")
    file = NWBFile(f"Landmarks in {video.video.name}", str(uuid.uuid4()), datetime.now(UTC))
    edges = np.array(edges_of(dataset.scheme), np.uint16).reshape(-1, 2)
    skeleton = Skeleton(name="skeleton", nodes=list(points), edges=edges)
    file.create_processing_module("behavior", "The skeleton").add(Skeletons(skeletons=[skeleton]))
    module, camera = file.create_processing_module(MODULE, "The tracks"), file.create_device("camera")
    shared = {"unit": "pixels", "reference_frame": ORIGIN, "rate": float(video.rate or 1)}
    for name, values in zip(video.names, np.moveaxis(video.values, 0, 2), strict=True):
        series = [
            PoseEstimationSeries(name=point, data=own[:, :2], confidence=own[:, 2], **shared)
            for point, own in zip(points, values, strict=True)
        ]
        module.add(
            PoseEstimation(
                name=TRACK + name,
                pose_estimation_series=series,
                skeleton=skeleton,
                original_videos=[str(video.video.absolute())],
                devices=[camera],
                source_software="activeshape",
            )
        )
    with NWBHDF5IO(path, "w") as output:
        output.write(file)


def read(source: Source) -> list[Entry]:
    with reading_hdf5(source.path, "poses in NWB") as file:
        groups = (group for module in file.get("processing", {}).values() for group in module.values())
        if not (poses := [group for group in groups if group.attrs.get("neurodata_type") == "PoseEstimation"]):
            raise ActiveShapeError("expected a PoseEstimation in it, found none")
        entries = [entry for pose in poses for entry in _entries(pose, source)]
    return sorted(entries, key=lambda entry: (entry.image, entry.page))


def _entries(pose: Any, source: Source) -> Iterator[Entry]:
    skeleton = next((part for part in pose.values() if part.attrs.get("neurodata_type") == "Skeleton"), pose)
    names = tuple(skeleton["nodes"].asstr()[:])
    edges = skeleton["edges"][:].tolist() if "edges" in skeleton else ()
    scheme = Scheme(names=names, contours=contours_of(edges, len(names), source))
    [video] = pose["original_videos"].asstr()[:] if "original_videos" in pose else [source.path.stem + ".mp4"]
    is_sleaps = "source_software" in pose and pose["source_software"].asstr()[()] == "SLEAP"
    frames = [_frames(pose[name], is_sleaps) for name in names]
    pages = np.unique(np.concatenate(frames))
    values = np.full((len(pages), len(names), 3), np.nan)
    for point, (name, own) in enumerate(zip(names, frames, strict=True)):
        confidence = pose[name]["confidence"][:] if "confidence" in pose[name] else np.ones(len(own))
        values[np.searchsorted(pages, own), point] = np.column_stack([pose[name]["data"][:], confidence])
    columns = track_columns(pose.name.rpartition("/")[2].removeprefix(TRACK))
    for page, row in zip(pages.tolist(), values, strict=True):
        if not np.isnan(row[:, 0]).all():
            yield Entry(video, row[:, :2], f"frame {page}", scheme, columns=columns, confidence=row[:, 2], page=page)


def _frames(series: Any, is_sleaps: bool) -> np.ndarray:
    """NWB has times, and no numbers of frames. SLEAP's times are those numbers. Others must have every frame."""
    if series["data"].shape[1:] != (2,) or not series["data"].attrs["unit"].lower().startswith(("pixel", "px")):
        raise ActiveShapeError(f"{series.name}: expected 2-D points in pixels, found others")
    count, start = len(series["data"]), series.get("starting_time")
    times = series["timestamps"][:] if start is None else start[()] + np.arange(count) / (start.attrs["rate"] or np.nan)
    if is_sleaps and not (times % 1).any():
        return times.astype(int)
    step = np.diff(times).min() if count > 1 else 1e-3
    if not (np.diff(times, prepend=-step) < 1.5 * step).all():
        raise ActiveShapeError(f"{series.name}: expected a time for every frame from the first, found gaps")
    return np.arange(count)


FORMAT = Format(
    name="nwb",
    title="NWB",
    suffixes=(".nwb",),
    recognise=lambda head: head[1:4] == "HDF",
    believed="own",
    read=read,
    save=save,
    needs=("ndx_pose",),
    holds=track_table.HOLDS | Holds.CONTOURS,
    own_columns=track_table.COLUMNS,
    file_for="video",
)
