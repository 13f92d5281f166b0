"""SLEAP's .slp, through the optional sleap-io.

What is done with each field that bears on where a point is:

- A video that is a list of images, or a file that we read, is named. Any other picture (in a package, in another HDF5
  file) is fetched by sleap-io, and goes by the number of its labelled frame in this file.
- A video's crop: its origin is added. A video's shape is checked against the video.
- EXIF orientation and the pixels' aspect ratio: sleap-io ignores both. SLEAP up to 1.4 turned single images.
- User instances are the labels. Predicted instances are read only from a file that has nothing else.
- A point that is not visible is missing. Suggested frames, boxes, regions and masks are no labels, and are not read.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError
from ..images.containers import is_named_directly, load_sleap
from ..model.scheme import Scheme
from .base import SHOWN, STORED, Entry, Format, Source
from .edges import contours_of
from .trees import stated_size


def read(source: Source) -> list[Entry]:
    try:
        return list(_entries(load_sleap(source.path), source))
    except ActiveShapeError, FileNotFoundError, PermissionError:
        raise
    except Exception as error:  # HDF5 and sleap-io raise nearly every kind of exception on damaged data
        cause = " ".join(str(error).split())
        raise ActiveShapeError(f"expected SLEAP labels, found a file that cannot be decoded: {cause:.200}") from error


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
            entry.columns = {"frame": str(frame.frame_idx)} | ({"track": instance.track.name} if instance.track else {})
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


FORMAT = Format(
    name="sleap",
    title="SLEAP",
    suffixes=(".slp",),
    recognise=lambda head: head[1:4] == "HDF",
    believed="own",
    read=read,
    marked_on=STORED,
)
