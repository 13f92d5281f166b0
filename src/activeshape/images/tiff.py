"""TIFF, through tifffile, which gives the samples of any layout as they are stored.

Without the large `imagecodecs` it knows few compressions. Pillow then reads 8-bit files, and `tiff_samples` the others.
"""

import logging
import math
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import BinaryIO

import numpy as np
import tifffile
from PIL.TiffImagePlugin import COMPRESSION_INFO, TiffImageFile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PREDICTOR, SAMPLEFORMAT

from .._core.errors import ActiveShapeError
from .._core.limits import MAX_PIXELS
from .grey_levels import inverted
from .headers import ORIENTATION
from .picture import Layout, Picture
from .pillow import image_picture

GREY_OR_RGB = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
OWN_COMPRESSIONS = (COMPRESSION.NONE, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.LZMA)

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # what matters is raised, in one line


def tiff_pictures(file: BinaryIO) -> Iterator[Picture]:
    """The pages, without the thumbnails, masks and coarser levels that may lie among them."""
    tiff = tifffile.TiffFile(file, is_lsm=False, is_ndpi=False, is_scanimage=False, _multifile=False)  # each is slow
    is_described = tiff.is_imagej or tiff.is_ome or tiff.is_stk or '"axes"' in tiff.pages.first.description
    if is_described and any("C" in _outer_axes(series) or series.is_truncated for series in tiff.series):
        for series in tiff.series:
            yield from _frames(file, series)
        return
    for page in map(_whole, tiff.pages):
        if not (page.is_reduced or page.is_mask) or len(tiff.pages) == 1:
            yield Picture(_layout(page), partial(_pixels, file, page))
    stated = (tiff.imagej_metadata or {}).get("images", 0)
    file.seek(tiff.pages.next_page_offset or 0)
    if any(file.read(tiff.tiff.offsetsize)) or stated > len(tiff.pages) * tiff.pages.first.samplesperpixel:
        raise ActiveShapeError(f"expected another page after {len(tiff.pages):,}, found a file that is cut short")


def _outer_axes(series: tifffile.TiffPageSeries) -> str:
    """Those that run over a series' pages, such as time, depth and channels."""
    return series.axes[: series.ndim - series.keyframe.ndim]


def _frames(file: BinaryIO, series: tifffile.TiffPageSeries) -> Iterator[Picture]:
    """A picture for each time and depth of a microscope's stack, with its channels together."""
    axes, layout = _outer_axes(series), _layout(_whole(series.keyframe))
    counts = series.shape[: len(axes)]
    if math.prod(counts) > series.keyframe.parent.filehandle.size:
        raise ActiveShapeError("expected a whole image, found a file that is cut short")
    numbers = np.arange(math.prod(counts)).reshape(counts)
    numbers = np.moveaxis(numbers, axes.index("C"), -1) if "C" in axes else numbers[..., None]
    for channels in numbers.reshape(-1, numbers.shape[-1]):
        yield Picture(layout, partial(_combined, file, series, channels.tolist()))


def _combined(file: BinaryIO, series: tifffile.TiffPageSeries, channels: list[int]) -> np.ndarray:
    """Three channels are red, green and blue. Any other number is shown as their mean."""
    planes = np.stack([_plane(file, series, number) for number in channels], axis=-1)
    return planes if planes.shape[2:] == (3,) else planes.mean(-1).astype(planes.dtype)


def _plane(file: BinaryIO, series: tifffile.TiffPageSeries, number: int) -> np.ndarray:
    first = series.keyframe
    if series.is_truncated:  # only the first page has a header, and the others' pixels follow its own
        offset = first.dataoffsets[0] + number * first.nbytes
        samples = first.parent.filehandle.read_array(first.parent.byteorder + series.dtype.char, first.size, offset)
        return _meant(samples.reshape(first.shape), first)
    if (page := series[number]) is None:
        raise ActiveShapeError("expected all channels in one file, found only some: save the stack as one TIFF")
    return _pixels(file, _whole(page))


def _layout(page: tifffile.TiffPage) -> Layout:
    orientation = page.tags.valueof(ORIENTATION)
    return Layout((page.imagewidth, page.imagelength), int(orientation) if orientation in range(1, 9) else 1)


def _whole(page: tifffile.TiffPage | tifffile.TiffFrame) -> tifffile.TiffPage:
    page = page.aspage()
    if max(page.size, np.prod(page.chunks, dtype=float)) > 4 * MAX_PIXELS:
        raise ActiveShapeError(f"expected an image of 1 to {MAX_PIXELS:,} pixels, found the shape {page.shape}")
    return page


def _pixels(file: BinaryIO, page: tifffile.TiffPage) -> np.ndarray:
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))) > page.parent.filehandle.size:
        raise ActiveShapeError("expected a whole image, found a file that is cut short")
    is_plain = page.photometric in GREY_OR_RGB and page.bitspersample in (8, 10, 12, 14, 16, 32, 64)
    is_bytes = page.bitspersample == 8 and page.sampleformat == SAMPLEFORMAT.UINT
    if is_plain and _has_codec(page):
        samples = page.asarray(maxworkers=1)
    elif not is_plain or (is_bytes and page.compression in COMPRESSION_INFO):  # palettes, CMYK, YCbCr and faxes too
        file.seek(0)
        image = TiffImageFile(file)
        image.seek(page.index)
        return image_picture(image).decode()
    else:
        from .tiff_samples import page_samples  # it imports Numba

        samples = page_samples(file, page)
    return _meant(samples, page)


def _has_codec(page: tifffile.TiffPage) -> bool:
    is_simple = page.predictor in (PREDICTOR.NONE, PREDICTOR.HORIZONTAL) and page.bitspersample % 8 == 0
    return (is_simple and page.compression in OWN_COMPRESSIONS) or find_spec("imagecodecs") is not None


def _meant(samples: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    """Upright, with white high, and without channels that are neither colour nor opacity."""
    samples = _layout(page).shown(np.moveaxis(samples, 0, -1) if page.axes[0] == "S" else samples)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return inverted(samples if samples.ndim == 2 else samples[..., 0])
    if samples.ndim == 2 or set(page.extrasamples[:1]) & {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}:
        return samples
    return samples[..., :3] if samples.shape[2] >= 3 else samples[..., 0]
