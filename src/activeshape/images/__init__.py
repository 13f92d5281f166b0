"""The one way in for images: files, arrays and PIL images all become the picture that a viewer shows."""

import os
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike

import numpy as np
from PIL import Image

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from .._core.limits import MAX_PIXELS
from .grey_levels import as_shown, channels_last, luminance, shown_range
from .headers import quick_layout
from .names import IMAGE_SUFFIXES, PAGED_SUFFIXES, FramePath, file_and_page, image_path, is_dicom, is_image, page_of
from .opening import opened, opened_pages
from .picture import Layout
from .pillow import image_picture

ImageSource = PathName | np.ndarray | Image.Image

__all__ = [
    "IMAGE_SUFFIXES",
    "FramePath",
    "ImageSource",
    "as_grey",
    "file_and_page",
    "image_layout",
    "image_path",
    "image_size",
    "is_image",
    "page_count",
    "page_of",
    "pixel_size",
    "pixel_sizes",
    "read_colour",
    "read_deep",
    "read_image",
    "read_pages",
    "read_reduced",
    "shown_range",
]


def read_image(path: PathName) -> np.ndarray:
    """An image file as upright 8-bit grey, of shape (height, width)."""
    return read_reduced(path, 1)[0]


def read_reduced(path: PathName, factor: float, colour: bool = False) -> tuple[np.ndarray, int]:
    """Grey reduced by up to `factor` where decoding less is quicker (JPEG, by 2, 4 or 8), and the factor used.

    Pixel i of the result covers the pixels from i * used to (i + 1) * used - 1 of the full image.
    With `colour`, it is RGB if the image has any.
    """
    with opened(path) as picture:
        used = 1
        if picture.jpeg:
            width, height = picture.layout.stored_size
            # A flip would move the part-filled last row or column of a reduced image to the front.
            fitting = (f for f in (8, 4, 2) if f <= min(factor, width, height))
            wanted = next((f for f in fitting if not (picture.layout.is_turned and (width % f or height % f))), 1)
            drafted = picture.jpeg.draft("RGB" if colour else "L", (width // wanted, height // wanted))
            used = round(width / drafted[1][2]) if drafted else 1
        return (as_shown if colour else _grey)(picture.decode()), used


def as_grey(source: ImageSource) -> np.ndarray:
    """Any image as a writable, C-contiguous uint8 (height, width) array: itself, if it already is one."""
    if type(source) is np.ndarray and source.ndim == 2 and source.dtype == np.uint8 and 0 < source.size <= MAX_PIXELS:
        return source if source.flags.carray else source.copy()
    return read_image(source) if isinstance(source, str | PathLike) else _grey(_in_memory(source))


def read_colour(source: ImageSource) -> np.ndarray:
    """Any image as a new, upright uint8 (height, width, 3) RGB array."""
    if isinstance(source, str | PathLike):
        pixels, _ = read_reduced(source, 1, colour=True)
    else:
        pixels = as_shown(_in_memory(source))
    return np.stack([pixels] * 3, axis=2) if pixels.ndim == 2 else pixels.copy()


def read_deep(path: PathName) -> np.ndarray:
    """An image file as upright grey in its own depth, with white high. `shown_range` says what 8 bits show of it."""
    with opened(path) as picture:
        pixels = channels_last(picture.decode())
        if pixels.dtype == np.uint8:
            return _grey(pixels)
        if pixels.ndim == 3:
            samples = pixels if pixels.dtype == np.uint16 else pixels.astype(np.float32)
            pixels = luminance(samples[..., :3]) if pixels.shape[2] >= 3 else samples[..., 0]
        return pixels.astype(pixels.dtype.newbyteorder("="))


def read_pages(path: PathName) -> Iterator[np.ndarray]:
    """Each picture of a file as it is shown, in 8-bit grey or RGB, one at a time."""
    with opened_pages(path) as pictures:
        for picture in pictures:
            yield as_shown(picture.decode())


def page_count(path: PathName) -> int:
    """How many pictures a TIFF or DICOM file holds: see `page_of`. The first that cannot be opened counts too."""
    count = 0
    if not (os.fspath(path).lower().endswith(PAGED_SUFFIXES) or is_dicom(path)):
        return 1
    try:
        with opened_pages(path) as pictures:
            for _ in pictures:
                count += 1
    except ActiveShapeError:
        count += 1
    return max(count, 1)


def image_size(path: PathName) -> tuple[int, int]:
    """The width and height of an image file as it is shown, from its header."""
    return image_layout(path).size


def image_layout(path: PathName) -> Layout:
    """How an image file is stored, from its header."""
    if layout := quick_layout(path):
        return layout
    with opened(path) as picture:
        return picture.layout


def pixel_size(path: PathName) -> float | None:
    """Millimetres a pixel of the picture that we show, if the file can be read and states that, as DICOM does."""
    return next(pixel_sizes(path), None)


def pixel_sizes(path: PathName) -> Iterator[float | None]:
    """`pixel_size` of each page, for as long as the file can tell."""
    if is_dicom(path):
        with suppress(ActiveShapeError), opened_pages(path) as pictures:
            yield from (picture.layout.spacing for picture in pictures)


def _grey(pixels: np.ndarray) -> np.ndarray:
    return np.require(luminance(as_shown(pixels)), requirements=["C", "W"])


def _in_memory(source: np.ndarray | Image.Image) -> np.ndarray:
    try:
        return image_picture(source).decode() if isinstance(source, Image.Image) else np.asarray(source)
    except (OSError, ValueError, TypeError) as error:
        raise ActiveShapeError(f"expected an image, found a {type(source).__name__} that is none: {error}") from error
