"""The one way in for images: files, arrays and PIL images all become the picture that a viewer shows."""

import os
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from ..limits import MAX_PIXELS
from .decoding import decode, opened, orientation, plain_jpeg_size
from .dicom import dicom_size, dicom_spacing, read_dicom
from .names import IMAGE_SUFFIXES, ORDINARY_SUFFIXES, file_and_page, is_dicom, is_image, page_of
from .pixels import as_shown, channels_last, check_size, luminance

ImageSource = PathName | np.ndarray | Image.Image

__all__ = [
    "IMAGE_SUFFIXES",
    "ImageSource",
    "as_grey",
    "file_and_page",
    "image_size",
    "is_image",
    "page_count",
    "page_of",
    "pixel_size",
    "read_colour",
    "read_deep",
    "read_image",
    "read_pages",
    "read_reduced",
]


def read_image(path: PathName) -> np.ndarray:
    """An image file as upright 8-bit grey, of shape (height, width)."""
    return read_reduced(path, 1)[0]


def read_reduced(path: PathName, factor: float) -> tuple[np.ndarray, int]:
    """Grey reduced by up to `factor` where decoding less is quicker (JPEG, by 2, 4 or 8), and the factor used.

    Pixel i of the result covers the pixels from i * used to (i + 1) * used - 1 of the full image.
    """
    with opened(path) as image:
        used = 1
        if image is None:
            return _grey(read_dicom(Path(path), windowed=True)), used
        if image.format == "JPEG":
            width, height = image.size
            # A flip would move the part-filled last row or column of a reduced image to the front.
            flipped = orientation(image) != 1
            fitting = (f for f in (8, 4, 2) if f <= min(factor, width, height))
            wanted = next((f for f in fitting if not (flipped and (width % f or height % f))), 1)
            drafted = image.draft("L", (width // wanted, height // wanted))  # luminance alone: colour is not decoded
            used = round(width / drafted[1][2]) if drafted else 1
        return _grey(decode(image)), used


def as_grey(source: ImageSource) -> np.ndarray:
    """Any image as a writable, C-contiguous uint8 (height, width) array: itself, if it already is one."""
    if type(source) is np.ndarray and source.ndim == 2 and source.dtype == np.uint8 and 0 < source.size <= MAX_PIXELS:
        return source if source.flags.carray else source.copy()
    return read_image(source) if isinstance(source, str | PathLike) else _grey(_in_memory(source))


def read_colour(source: ImageSource) -> np.ndarray:
    """Any image as a new, upright uint8 (height, width, 3) RGB array."""
    if isinstance(source, str | PathLike):
        with opened(source) as image:
            pixels = as_shown(read_dicom(Path(source), windowed=True) if image is None else decode(image))
    else:
        pixels = as_shown(_in_memory(source))
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels.copy()


def read_deep(path: PathName) -> np.ndarray:
    """An image file as upright grey in its own depth, with white high and no window applied."""
    with opened(path) as image:
        pixels = channels_last(read_dicom(Path(path), windowed=False) if image is None else decode(image))
        if pixels.dtype == np.uint8:
            return _grey(pixels)
        return luminance(pixels[..., :3] if pixels.ndim == 3 else pixels).astype(pixels.dtype.newbyteorder("="))


def image_size(path: PathName) -> tuple[int, int]:
    """The upright width and height of an image file, from its header."""
    if size := plain_jpeg_size(path):
        return size
    with opened(path) as image:
        if image is None:
            return dicom_size(Path(path))
        return (image.height, image.width) if orientation(image) >= 5 else image.size


def page_count(path: PathName) -> int:
    """How many pictures a file holds: see `page_of`. It is 1 for a file that cannot be read."""
    if os.fspath(path).lower().endswith((".tif", ".tiff")):
        with suppress(ActiveShapeError), opened(path) as image:
            return getattr(image, "n_frames", 1)
    return 1


def read_pages(path: PathName) -> Iterator[np.ndarray]:
    """Each picture of a file as it is shown, in 8-bit grey or RGB, one at a time."""
    return (read_colour(page_of(path, page)) for page in range(page_count(path)))


def pixel_size(path: PathName) -> float | None:
    """Millimetres a pixel of the picture that we show, if the file can be read and states that, as DICOM does."""
    if not os.fspath(path).lower().endswith(ORDINARY_SUFFIXES) and is_dicom(path):
        with suppress(ActiveShapeError), opened(path):
            return dicom_spacing(Path(path))
    return None


def _grey(pixels: np.ndarray) -> np.ndarray:
    return np.require(luminance(as_shown(pixels)), requirements=["C", "W"])


def _in_memory(source: np.ndarray | Image.Image) -> np.ndarray:
    try:
        if isinstance(source, Image.Image):
            check_size(*source.size)
            return decode(source)
        return np.asarray(source)
    except (OSError, ValueError, TypeError) as error:
        raise ActiveShapeError(f"expected an image, found a {type(source).__name__} that is none: {error}") from error
