"""Which files are images, and what to call one page of a file that has several."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._core.files import PathName

ORDINARY_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pbm", ".pnm"),
    *(".webp", ".gif", ".heic", ".heif"),
)
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
IMAGE_SUFFIXES = ORDINARY_SUFFIXES + DICOM_SUFFIXES
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts", ".wmv", ".3gp", ".ogv"),
    *(".flv", ".mxf", ".h264", ".h265", ".hevc", ".ts", ".m2t", ".vob", ".3g2", ".mjpeg", ".mjpg", ".dv", ".y4m"),
)
UNREAD = {  # pictures that we know of and do not read
    "a camera's raw file": (".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".raf", ".rw2"),
    "a microscope's own file": (".czi", ".nd2", ".lif", ".lsm", ".svs", ".ndpi"),
    "a NIfTI image": (".nii", ".nii.gz"),
    "an NRRD or MetaImage file": (".nrrd", ".mha"),
    "an image in another format": (".avif", ".jp2", ".j2k", ".jxl", ".psd", ".exr", ".tga"),
}
UNREAD_SUFFIXES = tuple(suffix for suffixes in UNREAD.values() for suffix in suffixes)
CONTAINER_SUFFIXES = (*VIDEO_SUFFIXES, ".slp", ".json")
PAGED_SUFFIXES = (".tif", ".tiff", *DICOM_SUFFIXES)
_FRAME = re.compile("(.+)#([0-9]{1,9})", re.S)
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{0,4}$")


def is_image(path: PathName) -> bool:
    """By its extension or, if it has none, by DICOM's signature: scanners name files IM000001 or by a UID."""
    name = os.path.basename(path).lower()  # noqa: PTH119 - a tenth of pathlib's cost
    return name.endswith(IMAGE_SUFFIXES) or (not _EXTENSION.search(name) and name != "dicomdir" and is_dicom(path))


def is_video(path: PathName) -> bool:
    return os.fspath(path).lower().endswith(VIDEO_SUFFIXES)


def is_dicom(path: PathName) -> bool:
    """Whether there is such a file, and it is DICOM. One that is named as another image is not opened."""
    if os.fspath(path).lower().endswith(ORDINARY_SUFFIXES):
        return False
    with suppress(OSError, ValueError):
        if (file := file_and_page(path)[0]).is_file():
            with file.open("rb") as content:
                return starts_dicom(content.read(132), file)
    return False


def starts_dicom(start: bytes, path: Path) -> bool:
    """Older files lack the signature, and are known by their name and their first group of tags."""
    name = path.name.lower()
    is_named = name.endswith(DICOM_SUFFIXES) or not _EXTENSION.search(name)
    return start[128:132] == b"DICM" or (is_named and start[:2] in (b"\2\0", b"\x08\0") and start[3:4] == b"\0")


def seeming(name: str, start: bytes) -> str:
    """What a file that is no image of ours seems to be, and what to do."""
    name = name.lower()
    if is_video(name):
        return "a video: name one of its frames, such as clip.mp4#0"
    if start.startswith(b"version https://git-lfs"):
        return "a pointer of Git LFS: fetch the image with git lfs pull"
    if re.fullmatch(rb"[\t\n\r -~]+", start) and not name.endswith(UNREAD_SUFFIXES):
        return "text: if this was downloaded, it may be an error page"
    what = next((what for what, suffixes in UNREAD.items() if name.endswith(suffixes)), "a damaged or unknown file")
    return f"{'a PDF document' if start.startswith(b'%PDF') else what}: save it as TIFF or PNG"


class FramePath(Path):
    """A frame of a video or a page of a stack, counted from 0. It is also a path, such as clip.mp4#12."""

    def __init__(self, file: PathName, index: int) -> None:
        super().__init__(f"{os.fspath(file)}#{index}")
        self.file, self.index = Path(file), index

    @staticmethod
    def split(name: str) -> tuple[str, int] | None:
        """The file's name as it is written and the index, if a text is spelled like a frame. No disk is read."""
        return (match[1], int(match[2])) if (match := _FRAME.fullmatch(name)) else None

    def with_segments(self, *segments: PathName) -> Any:
        return Path(*segments)  # a path that is made from this one, such as its parent, is no frame

    def __reduce__(self) -> tuple[type, tuple[Path, int]]:
        return FramePath, (self.file, self.index)


def image_path(name: PathName) -> Path:
    """The path that a text means: a `FramePath` if it ends with # and a number, and no file has that very name."""
    text = "" if isinstance(name, FramePath) else os.fspath(name)
    if "#" in text and (frame := FramePath.split(text)) and not os.path.lexists(text):
        return FramePath(*frame)
    return name if isinstance(name, Path) else Path(name)


def page_of(path: PathName, page: int) -> Path:
    """The path of one page or frame of a file, such as stack.tif#3. An image's own path stands for its first page."""
    return FramePath(path, page) if page or os.fspath(path).lower().endswith(CONTAINER_SUFFIXES) else Path(path)


def file_and_page(path: PathName) -> tuple[Path, int]:
    """The inverse of `page_of`."""
    return (image.file, image.index) if isinstance(image := image_path(path), FramePath) else (image, 0)


def is_contained(image: Path) -> bool:
    """Whether it is a picture in a file that is no image, such as clip.mp4#12."""
    return isinstance(image, FramePath) and image.file.suffix.lower() in CONTAINER_SUFFIXES
