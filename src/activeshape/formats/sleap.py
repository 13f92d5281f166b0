"""SLEAP's .slp, through the optional sleap-io: instances on the frames of videos, or on those that a package embeds."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError
from ..images.containers import load_sleap
from ..model.scheme import Scheme
from .base import Entry, Format, Source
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
    """What people have placed; or the predictions, in a file that has nothing else."""
    schemes = {id(skeleton): _scheme(skeleton, source) for skeleton in labels.skeletons if skeleton.nodes}
    is_labelled = any(frame.user_instances for frame in labels)
    for number, frame in enumerate(labels):
        image, page = _image(frame, number, source.path)
        shape = frame.video.backend_metadata.get("shape")
        size = stated_size(shape[2], shape[1]) if shape is not None and page is not None else None
        source.skip("predictions that nobody has confirmed", len(frame.unused_predictions) * is_labelled)
        for instance in frame.user_instances if is_labelled else frame.predicted_instances:
            entry = Entry(image, instance.numpy(), f"frame {frame.frame_idx}", schemes.get(id(instance.skeleton)))
            entry.part, entry.page, entry.size = instance.skeleton.name or "", page, size
            entry.columns = {"frame": str(frame.frame_idx)} | ({"track": instance.track.name} if instance.track else {})
            entry.confidence = None if is_labelled else np.array(instance.points["score"], float)
            yield entry


def _image(frame: Any, number: int, package: Path) -> tuple[str, int | None]:
    """A name, and a frame in it. An embedded picture goes by the number of its labelled frame."""
    name = frame.video.filename
    if isinstance(name, list):
        return str(name[frame.frame_idx]), None
    return (package.name, number) if Path(name) == package.absolute() else (str(name), int(frame.frame_idx))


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
)
