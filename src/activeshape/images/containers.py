"""Pictures inside files that are no images: a video, a SLEAP package, a LabelMe file."""

import io
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec

from .._core.errors import ActiveShapeError
from .._core.limits import MAX_DATASET_POINTS
from .names import IMAGE_SUFFIXES, VIDEO_SUFFIXES, is_video
from .picture import Picture
from .pillow import file_picture

HDF5_SECONDS, HDF5_RATE = 15, 5e6  # the time to read a file in: this, and so many bytes a second
TOO_MANY = f"expected at most {MAX_DATASET_POINTS:,} points, found more"
_EMBEDDED = re.compile(rb'"dataset": ?"video([0-9]+)/')


class _Embedding(msgspec.Struct, rename="camel"):
    image_data: bytes


def contained_picture(path: Path, number: int) -> Picture:
    """A video's frame, the picture of a package's labelled frame, or the one that a LabelMe file embeds."""
    if path.suffix.lower() == ".json":
        return embedded_picture(msgspec.json.decode(path.read_text("utf-8-sig"), type=_Embedding).image_data)
    container = _opened(path, path.stat().st_mtime_ns)
    if is_video(path):
        return Picture(container.layout, partial(container.picture, number))
    if container[number].video.backend is None:
        _open_frames(container[number].video, path)
    return Picture.of(container[number].image)


def embedded_picture(content: bytes) -> Picture:
    return file_picture(io.BytesIO(content), content[:512])


@contextmanager
def reading_hdf5(path: Path, expected: str) -> Iterator[Any]:
    """The open file, once it is known not to crash the library. Any failure in the block becomes a plain error."""
    try:
        import h5py

        _try_hdf5(path.absolute(), path.stat().st_mtime_ns)
        with h5py.File(path) as file:
            if path.suffix.lower() != ".slp" and file.visititems(_is_too_large):  # a package holds pictures too
                raise ActiveShapeError(TOO_MANY)
            yield file
    except ActiveShapeError, FileNotFoundError, PermissionError:
        raise
    except ModuleNotFoundError as error:
        raise ActiveShapeError(f"reading {expected} needs another package: pip install sleap-io") from error
    except Exception as error:  # HDF5 and its libraries raise nearly every kind of exception on damaged data
        cause = " ".join(str(error).split())
        raise ActiveShapeError(f"expected {expected}, found a file that cannot be decoded: {cause:.200}") from error


def _is_too_large(name: str, node: Any) -> bool | None:
    """None lets h5py go on to the next table. Only tables of points count, and not NWB's other recordings."""
    is_points = "reference_frame" in node.parent or not name.startswith(("acquisition/", "processing/"))
    return (is_points and getattr(node, "nbytes", 0) > 24 * MAX_DATASET_POINTS) or None


def load_sleap(path: Path) -> Any:
    """A SLEAP file's labels. The videos that it names are not opened until a frame is asked for."""
    with reading_hdf5(path, "SLEAP labels") as file:
        import sleap_io

        if sum(len(file.get(table, ())) for table in ("points", "pred_points")) > MAX_DATASET_POINTS:
            raise ActiveShapeError(TOO_MANY)
        videos = [bytes(video) for video in file.get("videos_json", ())]
        # After a video was removed, the others keep their numbers in a package. sleap-io needs open videos for that.
        has_gaps = any((own := _EMBEDDED.search(video)) and int(own[1]) != at for at, video in enumerate(videos))
        if has_gaps and any(b"://" in video for video in videos):
            raise ActiveShapeError("expected videos on this computer, found an address: export a package from SLEAP")
        return sleap_io.load_slp(str(path.absolute()), open_videos=has_gaps)


def is_named_directly(video: Any) -> bool:
    """Whether one of SLEAP's videos is in files that we read, and count the frames of as SLEAP does."""
    is_known = isinstance(video.filename, list) or video.filename.lower().endswith(VIDEO_SUFFIXES + IMAGE_SUFFIXES)
    return is_known and not str(video.backend_metadata.get("format")).endswith("HWT")  # a TIFF with time last


def _open_frames(video: Any, labels: Path) -> None:
    """The file that holds them is where the labels say, or else beside them. An address is never followed."""
    name = str(video.filename)
    places = labels.parent / name, labels.with_name(PureWindowsPath(name).name)
    if not (file := next(filter(Path.is_file, places), None)):
        raise ActiveShapeError(f"its pictures are in {name}, which is not found: put that file beside it")
    if file.suffix.lower() in (".slp", ".h5", ".hdf5"):
        _try_hdf5(file.absolute(), file.stat().st_mtime_ns)
    video.open(str(file))


@lru_cache(8)
def _try_hdf5(path: Path, modified: int) -> None:
    """Nothing in a process can interrupt the HDF5 library, so another one goes first."""
    path.open("rb").close()  # a file that may not be read is not damaged
    command = [sys.executable, "-P", str(Path(__file__).with_name("hdf5_trial.py")), str(path)]
    try:
        subprocess.run(command, capture_output=True, check=True, timeout=HDF5_SECONDS + path.stat().st_size / HDF5_RATE)
    except subprocess.TimeoutExpired as error:
        raise OSError("it is damaged, and its reading does not end") from error
    except subprocess.CalledProcessError as error:
        raise OSError(error.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "HDF5 crashed") from error


@lru_cache(8)
def _opened(path: Path, modified: int) -> Any:
    if is_video(path):
        from .clips import VideoFile

        return VideoFile(path)
    return load_sleap(path)
