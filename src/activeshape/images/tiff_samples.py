"""The samples of a TIFF page that tifffile cannot decode without `imagecodecs`, and that Pillow cannot hold."""

import zlib
from itertools import product
from typing import BinaryIO

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, FILLORDER, PREDICTOR

from .._core.errors import ActiveShapeError
from .._core.kernels.jit import kernel

COMPRESSIONS = (COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE)
PREDICTORS = (PREDICTOR.NONE, PREDICTOR.HORIZONTAL, PREDICTOR.FLOATINGPOINT)
CLEAR, END = 256, 257  # of LZW's codes
CODES = 5120  # only 4096 can be named, but some writers are late to clear the table
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def page_samples(file: BinaryIO, page: tifffile.TiffPage) -> np.ndarray:
    """What `page.asarray` would give."""
    planes, depth, height, width, channels = page.shaped
    if depth > 1 or page.dtype is None or page.compression not in COMPRESSIONS or page.predictor not in PREDICTORS:
        raise ActiveShapeError("reading this TIFF needs another package: pip install imagecodecs")
    rows, columns = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, width)
    samples = np.empty((planes, height, width, channels), page.dtype)
    corners = product(range(planes), range(0, height, rows), range(0, width, columns))
    for (plane, top, left), offset, count in zip(corners, page.dataoffsets, page.databytecounts, strict=True):
        part = samples[plane, top : top + rows, left : left + columns]
        file.seek(offset)
        content = file.read(count)
        content = content.translate(REVERSED_BITS) if page.fillorder == FILLORDER.LSB2MSB else content
        lines = np.empty((len(part), -(-columns * channels * page.bitspersample // 8)), np.uint8)
        if _decompress(content, page.compression, lines.ravel()) < lines.size:
            raise ActiveShapeError(f"expected a whole image, found damage from row {top:,} on")
        part[:] = _numbers(lines, columns, page)[:, : part.shape[1]]
    return samples.reshape(page.shape)


def _decompress(content: bytes, compression: int, out: np.ndarray) -> int:
    """Into `out`, as far as both go. Gives the count of bytes."""
    if compression == COMPRESSION.LZW:
        return _lzw(np.frombuffer(content, np.uint8), out, np.empty(CODES + 1, np.int64))
    if compression == COMPRESSION.PACKBITS:
        content = Image.frombytes("L", (len(out), 1), content, "packbits", "L").tobytes()
    elif compression != COMPRESSION.NONE:
        content = zlib.decompressobj().decompress(content, len(out))
    plain = content[: len(out)]
    out[: len(plain)] = np.frombuffer(plain, np.uint8)
    return len(plain)


@kernel
def _lzw(content: np.ndarray, out: np.ndarray, starts: np.ndarray) -> int:
    """Each new code is what was last written and one byte more, so the table need only say where in `out` it starts.

    FFmpeg's decoder takes up to twice as long.
    """
    read = written = held = bits = 0
    free, width = END + 1, 9
    while written < len(out):
        while bits < width and read < len(content):
            held, bits, read = (held << 8 | content[read]) & 0xFFFFFF, bits + 8, read + 1
        if bits < width:
            break
        bits -= width
        code = held >> bits & (1 << width) - 1
        if code == CLEAR:
            free, width = END + 1, 9
            continue
        if code == END or code >= free or free > CODES:
            break
        starts[free] = written
        if code < CLEAR:
            out[written] = code
            written += 1
        else:
            for source in range(starts[code], starts[code + 1] + 1):
                if written < len(out):
                    out[written] = out[source]
                    written += 1
        free += 1
        width += free == 1 << width and width < 12
    return written


def _numbers(lines: np.ndarray, columns: int, page: tifffile.TiffPage) -> np.ndarray:
    """(rows, columns, channels) samples from the bytes of each row."""
    dtype, bits, shape = np.dtype(page.dtype), page.bitspersample, (len(lines), columns, page.shaped[-1])
    if page.predictor == PREDICTOR.FLOATINGPOINT:  # differences of bytes, with all the highest of a row first
        lines = lines.reshape(len(lines), -1, shape[2]).cumsum(1, np.uint8).reshape(len(lines), dtype.itemsize, -1)
        return lines.swapaxes(1, 2).copy().view(dtype.newbyteorder(">")).astype(dtype).reshape(shape)
    if bits % 8:  # packed with the highest bit first. Of 10, 12 or 14, each lies within three bytes
        byte, bit = np.divmod(np.arange(columns * shape[2], dtype=np.uint32) * bits, 8)
        spans = sum(lines.take(byte + k, 1, mode="clip").astype(np.uint32) << (24 - 8 * k) for k in range(3))
        words = (spans << bit >> (32 - bits)).astype(np.uint16).reshape(shape)
    else:
        words = lines.view(f"{page.parent.byteorder}u{dtype.itemsize}").astype(f"u{dtype.itemsize}").reshape(shape)
    return (words.cumsum(1, words.dtype) if page.predictor == PREDICTOR.HORIZONTAL else words).view(dtype)
