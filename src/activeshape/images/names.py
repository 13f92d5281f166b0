"""Which files are images, and what to call one page of a file that has several."""

import os
import re
from contextlib import suppress
from pathlib import Path

from .._core.files import PathName

ORDINARY_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pbm", ".pnm"),
    *(".webp", ".gif", ".heic", ".heif"),
)
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
IMAGE_SUFFIXES = ORDINARY_SUFFIXES + DICOM_SUFFIXES
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{0,4}$")
_PAGE = re.compile("(.+)#([0-9]{1,9})", re.S)


def is_image(path: PathName) -> bool:
    """By its extension or, if it has none, by DICOM's signature: scanners name files IM000001 or by a UID."""
    name = os.path.basename(path).lower()  # noqa: PTH119 - a tenth of pathlib's cost
    return name.endswith(IMAGE_SUFFIXES) or (not _EXTENSION.search(name) and name != "dicomdir" and is_dicom(path))


def is_dicom(path: PathName) -> bool:
    """Older files lack the signature, and are known by their extension and their first group of tags."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                start = file.read(132)
            named = os.fspath(path).lower().endswith(DICOM_SUFFIXES)
            return start[128:] == b"DICM" or (named and start[:2] in (b"\2\0", b"\x08\0"))
    return False


def page_of(path: PathName, page: int) -> Path:
    """A path for one page of a file, counted from 0, which does wherever an image's path does: stack.tif#3."""
    return Path(f"{os.fspath(path)}#{page}" if page else path)


def file_and_page(path: PathName) -> tuple[Path, int]:
    """The inverse of `page_of`."""
    if (match := _PAGE.fullmatch(os.fspath(path))) and not os.path.lexists(path):
        return Path(match[1]), int(match[2])
    return path if isinstance(path, Path) else Path(path), 0
