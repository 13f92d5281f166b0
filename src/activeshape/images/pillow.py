"""The everyday formats, through Pillow."""

import re
from functools import partial
from importlib import import_module
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from .._core.errors import ActiveShapeError
from .grey_levels import inverted
from .headers import ORIENTATION
from .names import seeming
from .picture import Layout, Picture

# Pillow's plug-ins by signature. Image.open would also try formats that run other programs, and its own pixel limit.
PLUGINS = {
    "Jpeg": (b"\xff\xd8\xff",),
    "Png": (b"\x89PNG",),
    "Bmp": (b"BM",),
    "Ppm": (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"),
    "WebP": (b"RIFF",),
    "Gif": (b"GIF8",),
}
HEIC_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif", b"ftypmsf")
PHOTOMETRIC = 262  # a TIFF tag
DEEP_COLOUR_PNG = (b"\x10\2", b"\x10\6")  # the header's bit depth and colour type
_PPM_HEADER = re.compile(rb"P[56](?:(?:\s|#[^\n]*\n)+([0-9]+)){3}\s")


def file_picture(file: BinaryIO, start: bytes) -> Picture:
    """The picture in an open file that has this start."""
    image = _plugin(start, getattr(file, "name", ""))(file)
    layout = Layout(image.size, _orientation(image))
    if image.format == "PNG" and start[24:26] in DEEP_COLOUR_PNG:
        stored = partial(_deep_png, image, file)
    elif image.format == "PPM" and (header := _PPM_HEADER.match(start)) and int(header[1]) > 255:
        stored = partial(_deep_ppm, image, file, header.end())
    else:
        stored = partial(_jpeg_pixels if image.format == "JPEG" else _stored_pixels, image)
    return Picture(layout, lambda: layout.shown(stored()), jpeg=image if image.format == "JPEG" else None)


def image_picture(image: Image.Image) -> Picture:
    """The picture of a PIL image."""
    layout = Layout(image.size, _orientation(image))
    return Picture(layout, lambda: layout.shown(_stored_pixels(image)))


def _plugin(start: bytes, file_name: str) -> Any:
    for name, signatures in PLUGINS.items():
        if start.startswith(signatures):
            return getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    if not start.startswith(HEIC_BRANDS, 4):
        raise ActiveShapeError(
            f"expected a JPEG, PNG, TIFF, BMP, PGM, WebP, GIF, HEIC or DICOM image, found {seeming(file_name, start)}"
        )
    try:
        return import_module("pillow_heif").HeifImageFile
    except ImportError as error:
        raise ActiveShapeError("reading HEIC needs another package: pip install pillow-heif") from error


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation, 1 to 8, that is still to be applied."""
    if image.format == "TIFF" or not image.info.keys() & {"exif", "xmp", "Raw profile type exif"}:
        return 1  # Pillow turns a TIFF itself
    try:
        value = Image.Image.getexif(image).get(ORIENTATION)  # PNG's own getexif would decode the whole image
    except Exception:  # viewers ignore damaged EXIF too
        return 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def _stored_pixels(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I;16") and getattr(image, "tag_v2", {}).get(PHOTOMETRIC) == 0:
        return inverted(np.asarray(image))  # white is zero, which Pillow undoes only up to 8 bits
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    if image.has_transparency_data:
        return np.asarray(image.convert("RGBA"))
    return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))


def _jpeg_pixels(image: Image.Image) -> np.ndarray:
    """Grey is decoded straight into an array. Copying it out of Pillow would take a third as long again."""
    if image.mode != "L":
        return _stored_pixels(image)
    pixels = np.zeros(image.size[::-1], np.uint8)
    image.im = shared = Image.fromarray(pixels).im
    image.load()
    return pixels if image.im is shared else np.asarray(image)


def _deep_ppm(image: Image.Image, file: BinaryIO, offset: int) -> np.ndarray:
    """Pillow would decode these one pixel at a time."""
    file.seek(offset)
    content = file.read(2 * image.height * image.width * len(image.getbands()))
    return np.frombuffer(content, ">u2").reshape(image.height, image.width, len(image.getbands()))


def _deep_png(image: Image.Image, file: BinaryIO) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour, which leaves 12-bit data with 16 levels."""
    import av

    shallow = _stored_pixels(image)  # reports damage in words
    decoder = av.CodecContext.create("png", "r")
    decoder.thread_count = 1
    file.seek(0)
    try:
        return decoder.decode(av.Packet(file.read()))[0].to_ndarray()
    except av.FFmpegError, IndexError:
        return shallow
