"""Affine warps and reductions of 8-bit pictures, grey or RGB. A pixel's centre is at whole coordinates."""

import numpy as np

from .._core.kernels.jit import helper, kernel, read_only

RIM = 4  # pixels: room for the four of a cubic, with none of the picture among them
SHARPNESS = -0.75  # the `a` of Keys's cubic, as in PyTorch. Pretrained models depend on it


def warped(
    pixels: np.ndarray,
    matrix: np.ndarray,
    size: tuple[int, int],
    outside: int | tuple[int, int, int] | None = None,
    cubic: bool = False,
) -> np.ndarray:
    """A picture whose pixel (x, y) is `pixels` at `matrix @ (x, y, 1)`, by linear or cubic interpolation.

    Args:
        size: its width and height.
        outside: the colour beyond the edges. Without one, they are repeated.
    """
    width, height = size
    (xx, xy, x0), (yx, yy, y0) = np.asarray(matrix, float).tolist()
    columns = _span(x0, xx * width, xy * height, pixels.shape[1])
    rows = _span(y0, yx * width, yy * height, pixels.shape[0])
    rimmed = _rimmed(np.atleast_3d(pixels[rows, columns]), outside)
    out = np.empty((height, width, rimmed.shape[2]), np.uint8)
    moved = xx, xy, x0 - columns.start + RIM, yx, yy, y0 - rows.start + RIM
    (_cubic if cubic else _linear)(rimmed.ravel(), rimmed.shape, moved, out)
    return out.reshape(height, width, *pixels.shape[2:])


def inverse(matrix: np.ndarray) -> np.ndarray:
    """The 2 x 3 matrix that undoes another. If that one takes everything to a line, all goes to the origin."""
    (a, b, x), (c, d, y) = matrix.tolist()
    return np.array([[d, -b, b * y - d * x], [-c, a, c * x - a * y]]) / (a * d - b * c or np.inf)


def halved(pixels: np.ndarray) -> np.ndarray:
    """Every other pixel, from the first, after Burt and Adelson's blur of 1 4 6 4 1 with the edges mirrored."""
    source = read_only(np.ascontiguousarray(np.atleast_3d(pixels)))
    height, width, channels = source.shape
    out = np.empty(((height + 1) // 2, (width + 1) // 2, channels), np.uint8)
    rows, columns = (np.pad(np.arange(side), 2, "reflect") for side in (height, width))
    _halve(source.reshape(height, -1), rows, columns * channels, np.empty(width * channels, np.uint16), out)
    return out.reshape(*out.shape[:2], *pixels.shape[2:])


def reduced(pixels: np.ndarray, factor: int, rows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
    """The means of square blocks, in a part of an RGB picture. Its edges are repeated to fill the last ones."""
    (top, bottom, _), (left, right, _) = rows.indices(pixels.shape[0]), columns.indices(pixels.shape[1])
    out = np.empty((-((top - bottom) // factor), -((left - right) // factor), 3), np.uint8)
    lines = read_only(np.ascontiguousarray(pixels).reshape(len(pixels), -1))
    _reduce(lines, (top, bottom, 3 * left, 3 * right), factor, np.empty(3 * factor * out.shape[1], np.uint32), out)
    return out


def _span(start: float, across: float, down: float, length: int) -> slice:
    """The pixels along one axis that a parallelogram reads: at least one, even if it is NaN."""
    ends = start + min(across, 0) + min(down, 0) - RIM, start + max(across, 0) + max(down, 0) + RIM
    first, last = (int(min(end, length - 1)) if end > 0 else 0 for end in ends)
    return slice(first, max(first, last) + 1)


def _rimmed(pixels: np.ndarray, colour: int | tuple[int, int, int] | None) -> np.ndarray:
    """A copy with a rim, which spares the kernels a test for each pixel that they read. `np.pad` is slower."""
    height, width, channels = pixels.shape
    out = np.empty((height + 2 * RIM, width + 2 * RIM, channels), np.uint8)
    out[RIM:-RIM, RIM:-RIM] = pixels
    for lines in out, out.swapaxes(0, 1):
        lines[:RIM], lines[-RIM:] = (lines[RIM], lines[-RIM - 1]) if colour is None else (colour, colour)
    return out


@helper
def _place(shape: tuple[int, ...], matrix: tuple[float, ...], column: int, row: int) -> tuple[int, float, float]:
    """The flat index of the pixel up and left of where a matrix leads, and the fractions beyond it."""
    x, y = matrix[0] * column + matrix[1] * row + matrix[2], matrix[3] * column + matrix[4] * row + matrix[5]
    x, y = x if x > 1 else 1.0, y if y > 1 else 1.0
    x, y = x if x < shape[1] - 3 else shape[1] - 3.0, y if y < shape[0] - 3 else shape[0] - 3.0
    return (int(y) * shape[1] + int(x)) * shape[2], x - int(x), y - int(y)


@kernel
def _linear(pixels: np.ndarray, shape: tuple[int, ...], matrix: tuple[float, ...], out: np.ndarray) -> None:
    # Unsigned indices spare the test for negative ones.
    right, down = np.uint64(shape[2]), np.uint64(shape[1] * shape[2])
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            first, x, y = _place(shape, matrix, column, row)
            for channel in range(shape[2]):
                at = np.uint64(first + channel)
                upper = (1 - x) * pixels[at] + x * pixels[at + right]
                lower = (1 - x) * pixels[at + down] + x * pixels[at + down + right]
                out[row, column, channel] = int(upper + y * (lower - upper) + 0.5)


@helper
def cubic_weights[Number: (float, np.ndarray)](t: Number) -> tuple[Number, Number, Number, Number]:
    """Of the four samples around a place that is the fraction `t` beyond the second."""
    s = 1 - t
    before, after = SHARPNESS * t * s * s, SHARPNESS * s * t * t
    blend = t * t * (3 - 2 * t)
    return before, 1 - blend - after, blend - before, after


@kernel
def _cubic(pixels: np.ndarray, shape: tuple[int, ...], matrix: tuple[float, ...], out: np.ndarray) -> None:
    right, down = np.uint64(shape[2]), shape[1] * shape[2]
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            first, x, y = _place(shape, matrix, column, row)
            (a, b, c, d), weights = cubic_weights(x), cubic_weights(y)
            for channel in range(shape[2]):
                total = 0.5
                for k in range(4):
                    at = np.uint64(first + channel + (k - 1) * down)
                    line = a * pixels[at - right] + b * pixels[at] + c * pixels[at + right]
                    total += weights[k] * (line + d * pixels[at + right + right])
                out[row, column, channel] = 255 if total > 255 else int(total) if total > 0 else 0


@kernel
def _reduce(pixels: np.ndarray, box: tuple[int, ...], factor: int, sums: np.ndarray, out: np.ndarray) -> None:
    top, bottom, left, right = box
    share = 1 / (factor * factor)
    for y in range(out.shape[0]):
        sums[:] = 0
        for row in range(top + y * factor, top + (y + 1) * factor):
            line = pixels[row if row < bottom else bottom - 1, left:right]
            for i in range(len(line)):
                sums[i] += line[i]
        for i in range(right - left, len(sums)):
            sums[i] = sums[i - 3]
        for x in range(out.shape[1]):
            red = green = blue = 0
            for k in range(x * factor, (x + 1) * factor):
                at = np.uint64(3 * k)
                red, green, blue = red + sums[at], green + sums[at + np.uint64(1)], blue + sums[at + np.uint64(2)]
            out[y, x, 0], out[y, x, 1], out[y, x, 2] = red * share + 0.5, green * share + 0.5, blue * share + 0.5


@kernel
def _halve(pixels: np.ndarray, rows: np.ndarray, columns: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    for y in range(out.shape[0]):
        r0, r1, r2, r3, r4 = rows[2 * y], rows[2 * y + 1], rows[2 * y + 2], rows[2 * y + 3], rows[2 * y + 4]
        for i in range(len(sums)):
            sums[i] = pixels[r0, i] + pixels[r4, i] + 4 * (pixels[r1, i] + pixels[r3, i]) + 6 * pixels[r2, i]
        for channel in range(out.shape[2]):
            line = sums[channel:]
            a, b, c = line[columns[0]], line[columns[1]], line[columns[2]]
            for x in range(out.shape[1]):
                d, e = line[np.uint64(columns[2 * x + 3])], line[np.uint64(columns[2 * x + 4])]
                out[y, x, channel] = (a + e + 4 * (b + d) + 6 * c + 128) >> 8
                a, b, c = c, d, e
