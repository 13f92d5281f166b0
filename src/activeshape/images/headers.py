"""The size and orientation of ordinary JPEG and PNG files, at a fraction of Pillow's cost.

Every image that a landmark file names has its header checked, and there may be a million of them.
"""

import os
import struct

from .._core.files import PathName
from .._core.limits import MAX_PIXELS
from .picture import Layout

ORIENTATION = 274  # the tag, in EXIF and TIFF
FRAME_MARKERS = (0xFFC0, 0xFFC1, 0xFFC2)
APP1, START_OF_SCAN = 0xFFE1, 0xFFDA
BLOCK = 4096
OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)  # a pipe is not waited for

_last_jpeg: tuple[bytes, Layout | None] = b"\xff\xd8\0", None  # the frames of a video all have the same header


def quick_layout(path: PathName) -> Layout | None:
    """None for any file that needs a closer look."""
    try:
        file = os.open(path, OPEN_FLAGS)
        try:
            start, (header, layout) = os.read(file, BLOCK), _last_jpeg
            if start.startswith(header):
                return layout
            return _jpeg(file, start) if start.startswith(b"\xff\xd8") else _png(start)
        finally:
            os.close(file)
    except OSError, ValueError, KeyError, struct.error:
        return None


def _within_limit(size: tuple[int, int], orientation: int = 1) -> Layout | None:
    return Layout(size, orientation) if 0 < size[0] * size[1] <= MAX_PIXELS else None


def _jpeg(file: int, start: bytes) -> Layout | None:
    global _last_jpeg
    size, orientation, at = (0, 0), None, 2
    while True:
        if len(start) < at + 9:
            start += os.read(file, at + BLOCK - len(start))
        marker, length, _, height, width = struct.unpack_from(">HHBHH", start, at)
        if marker == START_OF_SCAN:
            _last_jpeg = start[: at + 2], (layout := _within_limit(size, orientation or 1))
            return layout
        if marker < 0xFFC0 or length < 2 or at > 1 << 20:
            return None
        if marker in FRAME_MARKERS:
            size = width, height
        elif marker == APP1:
            start += os.read(file, max(at + 2 + length - len(start), 0))
            segment = start[at + 4 : at + 2 + length]
            if orientation is None and segment.startswith(b"Exif\0\0"):
                orientation = _exif_orientation(segment[6:])
            elif orientation is None and b"tiff:Orientation" in segment:
                return None
        at += 2 + length


def _exif_orientation(exif: bytes) -> int | None:
    order = {b"II": "<", b"MM": ">"}[exif[:2]]
    (directory,) = struct.unpack_from(f"{order}I", exif, 4)
    (count,) = struct.unpack_from(f"{order}H", exif, directory)
    for tag, kind, _, value in struct.iter_unpack(f"{order}HHIH2x", exif[directory + 2 :][: 12 * count]):
        if tag == ORIENTATION:
            if kind != 3:
                raise ValueError("not a short")
            return value if 1 <= value <= 8 else 1
    return None


def _png(start: bytes) -> Layout | None:
    """If no chunk before the pixels could hold an orientation."""
    at = 8
    while start.startswith(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"):
        length, kind = struct.unpack_from(">I4s", start, at)
        if kind == b"IDAT":
            return _within_limit(struct.unpack_from(">II", start, 16))
        if kind == b"eXIf" or start.startswith((b"XML:", b"Raw profile", b"exif"), at + 8):
            break
        at += length + 12
    return None
