"""TIFF, through tifffile, which gives the samples of any layout as they are stored.

Without the large `imagecodecs` it knows few compressions. Pillow then reads 8-bit files, and `tiff_samples` the others.
"""

import logging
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
from .headers import ORIENTATION
from .picture import Layout, Picture
from .pillow import image_picture
from .pixels import inverted

GREY_OR_RGB = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
OWN_COMPRESSIONS = (COMPRESSION.NONE, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.LZMA)

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # what matters is raised, in one line


def tiff_pictures(file: BinaryIO) -> Iterator[Picture]:
    """The pages, without the thumbnails, masks and coarser levels that may lie among them."""
    tiff = tifffile.TiffFile(file, is_lsm=False, is_ndpi=False, is_scanimage=False)  # each would load every page
    for page in map(_whole, tiff.pages):
        if not (page.is_reduced or page.is_mask) or len(tiff.pages) == 1:
            orientation = page.tags.valueof(ORIENTATION)
            layout = Layout((page.imagewidth, page.imagelength), int(orientation) if orientation in range(1, 9) else 1)
            yield Picture(layout, partial(_pixels, file, page, layout))
    file.seek(tiff.pages.next_page_offset or 0)
    if any(file.read(tiff.tiff.offsetsize)):
        raise ActiveShapeError(f"expected another page after {len(tiff.pages):,}, found a file that is cut short")


def _whole(page: tifffile.TiffPage | tifffile.TiffFrame) -> tifffile.TiffPage:
    page = page.aspage()
    if max(page.size, np.prod(page.chunks, dtype=float)) > 4 * MAX_PIXELS:
        raise ActiveShapeError(f"expected an image of 1 to {MAX_PIXELS:,} pixels, found the shape {page.shape}")
    return page


def _pixels(file: BinaryIO, page: tifffile.TiffPage, layout: Layout) -> np.ndarray:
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
    return _meant(layout.shown(np.moveaxis(samples, 0, -1) if page.axes[0] == "S" else samples), page)


def _has_codec(page: tifffile.TiffPage) -> bool:
    is_simple = page.predictor in (PREDICTOR.NONE, PREDICTOR.HORIZONTAL) and page.bitspersample % 8 == 0
    return (is_simple and page.compression in OWN_COMPRESSIONS) or find_spec("imagecodecs") is not None


def _meant(samples: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    """With white high, and without channels that are neither colour nor opacity."""
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return inverted(samples if samples.ndim == 2 else samples[..., 0])
    if samples.ndim == 2 or set(page.extrasamples[:1]) & {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}:
        return samples
    return samples[..., :3] if samples.shape[2] >= 3 else samples[..., 0]
