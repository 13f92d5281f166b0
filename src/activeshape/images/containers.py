"""Pictures inside files that are no images: a video, a SLEAP package, a LabelMe file."""

import io
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from .._core.errors import ActiveShapeError
from ..limits import MAX_DATASET_POINTS
from .names import VIDEO_SUFFIXES
from .picture import Picture
from .pillow import file_picture


class _Embedding(msgspec.Struct, rename="camel"):
    image_data: bytes


def contained_picture(path: Path, number: int) -> Picture:
    """A video's frame, the picture of a package's labelled frame, or the one that a LabelMe file embeds."""
    if path.suffix.lower() == ".json":
        return embedded_picture(msgspec.json.decode(path.read_text("utf-8-sig"), type=_Embedding).image_data)
    container = _opened(path, path.stat().st_mtime_ns)
    return Picture.of(container.picture(number) if path.suffix.lower() in VIDEO_SUFFIXES else container[number].image)


def embedded_picture(content: bytes) -> Picture:
    return file_picture(io.BytesIO(content), content[:512])


def load_sleap(path: Path) -> Any:
    """A SLEAP file's labels. The videos that it names are not opened until a frame is asked for."""
    try:
        import h5py
        import sleap_io
    except ImportError as error:
        raise ActiveShapeError("reading SLEAP needs another package: pip install sleap-io") from error
    with h5py.File(path) as file:
        if sum(len(file.get(table, ())) for table in ("points", "pred_points")) > MAX_DATASET_POINTS:
            raise ActiveShapeError(f"expected at most {MAX_DATASET_POINTS:,} points, found more")
    return sleap_io.load_slp(str(path.absolute()), open_videos=False)


@lru_cache(8)
def _opened(path: Path, modified: int) -> Any:
    if path.suffix.lower() in VIDEO_SUFFIXES:
        from .clips import VideoFile

        return VideoFile(path)
    labels = load_sleap(path)
    for video in labels.videos:
        if Path(str(video.filename)) == path.absolute():
            video.open()
    return labels
