"""Opening image files and decoding their pixels the right way up."""

import math
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import cv2
import numpy as np
from PIL import Image

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from ..limits import MAX_IMAGE_BYTES, MAX_PIXELS
from .names import DICOM_SUFFIXES, file_and_page
from .pixels import check_size, inverted

# Pillow's plug-ins by signature. Image.open would also try formats that run other programs, and its own pixel limit.
PLUGINS = {
    "Jpeg": (b"\xff\xd8\xff",),
    "Png": (b"\x89PNG",),
    "Tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "Bmp": (b"BM",),
    "Ppm": (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"),
    "WebP": (b"RIFF",),
    "Gif": (b"GIF8",),
}
HEIC_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif", b"ftypmsf")
ORIENTATION, PHOTOMETRIC = 274, 262  # EXIF and TIFF tags


@contextmanager
def opened(path: PathName) -> Iterator[Image.Image | None]:
    """Yield the undecoded image, or None for DICOM. Any failure in the block becomes one line that names the file."""
    try:
        where, page = file_and_page(path)
        size = where.stat().st_size
        if not 0 < size <= MAX_IMAGE_BYTES:
            found = f"{size:,} bytes, over the limit of {MAX_IMAGE_BYTES:,}" if size else "an empty file"
            raise ActiveShapeError(f"expected an image, found {found}")
        with where.open("rb") as file:
            start = file.read(132)
            file.seek(0)
            if start[128:] == b"DICM" or (start[:2] in (b"\2\0", b"\x08\0") and where.suffix.lower() in DICOM_SUFFIXES):
                yield None
            else:
                image = _plugin(start)(file)
                if page:
                    image.seek(page)
                check_size(*image.size)
                yield image
    except ActiveShapeError as error:
        raise ActiveShapeError(f"{path}: {error}") from error
    except Exception as error:  # decoders raise nearly every kind of exception on damaged data
        if isinstance(error, FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError):
            raise ActiveShapeError(f"{path}: cannot be read: {error.strerror}") from error
        cause = " ".join(str(error).split())[:200]
        raise ActiveShapeError(f"{path}: expected a whole image, found one that cannot be decoded: {cause}") from error


def plain_jpeg_size(path: PathName) -> tuple[int, int] | None:
    """Width and height of a JPEG without EXIF or XMP, at a fifth of Pillow's cost; None for any other file."""
    if not os.path.isfile(path):  # noqa: PTH113 - opening a pipe would wait for ever
        return None
    with suppress(OSError, ValueError, struct.error), open(path, "rb", buffering=0) as file:  # noqa: PTH123
        start, at = file.read(2048), 2
        while start.startswith(b"\xff\xd8"):
            marker, length, _, height, width = struct.unpack_from(">HHBHH", start, at)
            if marker in (0xFFC0, 0xFFC1, 0xFFC2):  # start of frame
                exif_follows = start.startswith(b"\xff\xe1", at + 2 + length)
                return (width, height) if 0 < width * height <= MAX_PIXELS and not exif_follows else None
            if marker not in (0xFFE0, 0xFFDB, 0xFFC4, 0xFFFE):  # JFIF, tables and comments
                break
            at += 2 + length
    return None


def _plugin(start: bytes) -> Any:
    for name, signatures in PLUGINS.items():
        if start.startswith(signatures):
            return getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    if not start.startswith(HEIC_BRANDS, 4):
        raise ActiveShapeError(
            f"expected a JPEG, PNG, TIFF, BMP, PGM, WebP, GIF, HEIC or DICOM image, found a file starting {start[:8]!r}"
        )
    try:
        return import_module("pillow_heif").HeifImageFile
    except ImportError as error:
        raise ActiveShapeError("reading HEIC needs another package: pip install pillow-heif") from error


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, 1 to 8, that is still to be applied."""
    if image.format == "TIFF" or not image.info.keys() & {"exif", "xmp", "Raw profile type exif"}:
        return 1  # Pillow turns a TIFF itself
    try:
        value = Image.Image.getexif(image).get(ORIENTATION)  # PNG's own getexif would decode the whole image
    except Exception:  # viewers ignore damaged EXIF too
        return 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def decode(image: Image.Image) -> np.ndarray:
    """Upright pixels in their own depth: grey or RGB, and perhaps alpha."""
    turn = orientation(image)
    pixels = _stored_pixels(image)
    if turn == 1:
        return pixels
    pixels = pixels.swapaxes(0, 1) if turn >= 5 else pixels
    return pixels[:: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1]


def _stored_pixels(image: Any) -> np.ndarray:
    if image.format == "PPM" and image.tile and image.tile[0][0] == "ppm" and image.tile[0][3][-1] > 255:
        shape = image.height, image.width, len(image.getbands())  # Pillow would decode these one pixel at a time
        image.fp.seek(image.tile[0][2])
        return np.frombuffer(image.fp.read(2 * math.prod(shape)), ">u2").reshape(shape)
    if image.mode in ("RGB", "RGBA") and (deep := _deep_colour(image)) is not None:
        return deep
    if image.mode.startswith("I;16") and getattr(image, "tag_v2", {}).get(PHOTOMETRIC) == 0:
        return inverted(np.asarray(image))  # white is zero, which Pillow undoes only up to 8 bits
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    if image.has_transparency_data:
        return np.asarray(image.convert("RGBA"))
    return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))


def _deep_colour(image: Any) -> np.ndarray | None:
    """16-bit colour from OpenCV: Pillow keeps the high byte only, which leaves 12-bit data with 16 levels."""
    if image.format not in ("PNG", "TIFF") or not image.tile or ";16" not in str(image.tile[0][3]) or not image.fp:
        return None
    image.fp.seek(0)
    content = np.frombuffer(image.fp.read(), np.uint8)
    image.load()  # reports damage in words, where OpenCV prints to the terminal
    pixels = cv2.imdecode(content, cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.shape[:2] != (image.height, image.width) or pixels.ndim == 2:
        return None
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
