"""SLEAP's .slp, and its analysis file for one video, through the optional sleap-io.

What is done with each field that bears on where a point is:

- A video that is a list of images, or a file that we read, is named. Any other picture (in a package, in another HDF5
  file) is fetched by sleap-io, and goes by the number of its labelled frame in this file.
- A video's crop: its origin is added. A video's shape is checked against the video.
- EXIF orientation and the pixels' aspect ratio: sleap-io ignores both. SLEAP up to 1.4 turned single images.
- User instances are the labels. Predicted instances are read only from a file that has nothing else.
- A point that is not visible is missing. Suggested frames, boxes, regions and masks are no labels, and are not read.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import natural
from ..images import FramePath, file_and_page, image_layout
from ..images.containers import is_named_directly, load_sleap, reading_hdf5
from ..model.dataset import Dataset, PlacedBy
from ..model.scheme import Scheme
from .edges import contours_of, edges_of
from .interface import SHOWN, STORED, Entry, Format, Holds, Source
from .track_table import COLUMNS, HOLDS, NAME, Tracks, rate_and_length, scored_points, track_columns, track_names
from .trees import stated_size


def read(source: Source) -> list[Entry]:
    with reading_hdf5(source.path, "SLEAP labels"):
        return list(_entries(load_sleap(source.path), source))


def read_analysis(source: Source) -> list[Entry]:
    with reading_hdf5(source.path, "results of DeepLabCut or SLEAP") as file:
        import sleap_io

        if "track_occupancy" not in file:
            raise ActiveShapeError("expected results of DeepLabCut or SLEAP, found another kind of HDF5 file")
        video = sleap_io.Video(file["video_path"].asstr()[()] if "video_path" in file else "", open_backend=False)
        video.backend_metadata = json.loads(file.attrs.get("video_backend_metadata", "{}"))
        video.filename = video.filename or f"{source.path.name.partition('.')[0]}.mp4"
        return list(_entries(sleap_io.load_analysis_h5(str(source.path.absolute()), video), source))


def _entries(labels: Any, source: Source) -> Iterator[Entry]:
    schemes = {id(skeleton): _scheme(skeleton, source) for skeleton in labels.skeletons if skeleton.nodes}
    is_labelled = any(frame.user_instances for frame in labels)
    for number, frame in enumerate(labels):
        instances = frame.user_instances if is_labelled else frame.predicted_instances
        if len(instances) < len(frame.instances):
            source.skip("predictions that nobody has confirmed", len(frame.unused_predictions))
        for instance in instances:
            entry = _on_its_picture(instance.numpy(), frame.video, int(frame.frame_idx))
            entry = entry or Entry(source.path.name, instance.numpy(), page=number)
            entry.where, entry.scheme = f"frame {frame.frame_idx}", schemes.get(id(instance.skeleton))
            entry.part = instance.skeleton.name or ""
            entry.columns = {"frame": str(frame.frame_idx)} | track_columns(
                instance.track.name if instance.track else ""
            )
            entry.confidence = None if is_labelled else np.array(instance.points["score"], float)
            yield entry


def _on_its_picture(points: np.ndarray, video: Any, frame: int) -> Entry | None:
    """None if only sleap-io can fetch the picture."""
    if not is_named_directly(video):
        return None
    points, stated = video.to_source_coords(points), video.backend_metadata
    if isinstance(video.filename, list):
        return Entry(str(video.filename[frame]), points, marked_on="" if "type" in stated else SHOWN)
    shape = stated.get("source_shape", stated.get("shape"))
    size = None if shape is None else stated_size(shape[2], shape[1])
    return Entry(str(video.filename), points, page=frame, size=size)


def _scheme(skeleton: Any, source: Source) -> Scheme:
    scheme = Scheme(names=tuple(name.strip() for name in skeleton.node_names))
    partners = {a: b for pair in skeleton.symmetry_inds for a, b in (pair, pair[::-1])}
    mirror = tuple(partners.get(point, point) for point in range(len(scheme))) if partners else None
    return replace(scheme, contours=contours_of(skeleton.edge_inds, len(scheme), source), mirror=mirror)


def save(dataset: Dataset, path: Path) -> None:
    import sleap_io

    sleap_io.save_slp(_labels(dataset), str(path), verbose=False)


def save_analysis(dataset: Dataset, path: Path) -> None:
    import sleap_io

    Tracks.of(dataset)  # refuses a table that would be too large
    sleap_io.save_analysis_h5(_labels(replace(dataset, confidence=scored_points(dataset)[..., 2])), str(path))


def _labels(dataset: Dataset) -> Any:
    """An object with a point that nobody has checked is a predicted instance. The others are a user's instances."""
    import sleap_io

    scheme, values = dataset.scheme, scored_points(dataset)
    pairs = [(a, b) for a, b in enumerate(scheme.mirror or ()) if a < b]
    skeleton = sleap_io.Skeleton(list(scheme.names), edges_of(scheme), pairs, scheme.name or "skeleton")
    images = [file_and_page(source) for source in dataset.sources if isinstance(source, Path)]
    with_frames = {source.file for source in dataset.sources if isinstance(source, FramePath)}
    videos = {file: _video(file, file in with_frames) for file in dict.fromkeys(file for file, _ in images)}
    is_tracked = with_frames and dataset.has_predictions  # otherwise an object's number is no identity
    names = track_names(dataset) if is_tracked else dataset.columns.get(NAME, [""] * len(dataset))
    known = {name: sleap_io.Track(name) for name in sorted(set(names) - {""}, key=natural)}
    is_predicted = (dataset.placed_by == PlacedBy.MODEL).any(1)

    def instance(index: int) -> Any:
        own, track = values[index], known.get(names[index])
        if not is_predicted[index]:
            return sleap_io.Instance.from_numpy(own[:, :2], skeleton, track=track)
        return sleap_io.PredictedInstance.from_numpy(own[:, :2], skeleton, own[:, 2], np.nanmean(own[:, 2]), track)

    frames = [
        sleap_io.LabeledFrame(videos[images[own[0]][0]], images[own[0]][1], list(map(instance, own)))
        for own in dataset.by_image()
    ]
    return sleap_io.Labels(frames, list(videos.values()), [skeleton], list(known.values()))


def _video(file: Path, has_frames: bool) -> Any:
    """By its full path, as is SLEAP's custom. sleap-io is told what it would otherwise open the file for."""
    import sleap_io

    name = file.absolute().as_posix()
    if not has_frames:
        return sleap_io.Video(
            [name], backend_metadata={"type": "ImageVideo", "filename": name, "filenames": [name]}, open_backend=False
        )
    rate, length = rate_and_length(file)
    stated = {"fps": rate, "shape": [length, *image_layout(FramePath(file, 0)).stored_size[::-1], 3]} if length else {}
    return sleap_io.Video(name, backend_metadata=stated, open_backend=False)


FORMAT = Format(
    name="sleap",
    title="SLEAP",
    suffixes=(".slp",),
    recognise=lambda head: head[1:4] == "HDF",
    believed="own",
    read=read,
    save=save,
    needs=("sleap_io",),
    holds=HOLDS | Holds.CONTOURS | Holds.MIRROR,
    own_columns=COLUMNS,
    marked_on=STORED,
)
ANALYSIS = replace(
    FORMAT,
    name="sleap-analysis",
    title="SLEAP analysis (HDF5)",
    suffixes=(".analysis.h5", ".h5"),
    read=read_analysis,
    save=save_analysis,
    file_for="video",
)
