"""Pictures inside files that are no images: a video, a SLEAP package, a LabelMe file."""

import io
import subprocess
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from .._core.errors import ActiveShapeError
from .._core.limits import MAX_DATASET_POINTS
from .names import VIDEO_SUFFIXES
from .picture import Picture
from .pillow import file_picture

HDF5_SECONDS, HDF5_RATE = 15, 5e6  # the time to read a file in: this, and so many bytes a second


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
    _try_hdf5(path.absolute(), path.stat().st_mtime_ns)
    with h5py.File(path) as file:
        if sum(len(file.get(table, ())) for table in ("points", "pred_points")) > MAX_DATASET_POINTS:
            raise ActiveShapeError(f"expected at most {MAX_DATASET_POINTS:,} points, found more")
    return sleap_io.load_slp(str(path.absolute()), open_videos=False)


@lru_cache(8)
def _try_hdf5(path: Path, modified: int) -> None:
    """Nothing in a process can interrupt the HDF5 library, so another one goes first."""
    path.open("rb").close()  # a file that may not be read is not damaged
    command = [sys.executable, "-P", str(Path(__file__).with_name("hdf5_trial.py")), str(path)]
    try:
        subprocess.run(command, capture_output=True, check=True, timeout=HDF5_SECONDS + path.stat().st_size / HDF5_RATE)
    except subprocess.TimeoutExpired as error:
        raise ActiveShapeError("expected SLEAP labels, found a damaged file whose reading does not end") from error
    except subprocess.CalledProcessError as error:
        cause = error.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "HDF5 crashed"
        raise ActiveShapeError(f"expected SLEAP labels, found a file that cannot be decoded: {cause:.200}") from error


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
