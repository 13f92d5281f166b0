"""Bringing arrays of any usual type, range and layout to 8 bits."""

import numpy as np
from PIL import Image

from .._core.errors import ActiveShapeError
from .._core.limits import MAX_PIXELS

WHITES = (255, 1023, 4095, 16383, 65535)  # of 8, 10, 12, 14 and 16 bits
SAMPLE = 50_000  # pixels, at least, from which outliers are told
FEW, TAIL = 8, 2_000  # so many of them, or one in so many, may be outliers at either end
LETTERING = 0.02  # and up to this share besides, if they all have the one extreme value
FEWEST_LEVELS = 48  # deep values that would keep fewer grey levels than this are stretched instead


def check_size(width: int, height: int) -> None:
    """Refuse an image with no pixels, or with more than the limit."""
    if not 0 < width * height <= MAX_PIXELS:
        raise ActiveShapeError(f"expected an image of 1 to {MAX_PIXELS:,} pixels, found {width} x {height}")


def channels_last(pixels: np.ndarray) -> np.ndarray:
    """An image as (h, w), or as (h, w, c) with grey and alpha, RGB or RGBA."""
    if pixels.dtype.kind not in "buif":
        raise ActiveShapeError(f"expected a path, a PIL image or an array of numbers, found {pixels.dtype} values")
    if pixels.ndim == 3 and pixels.shape[0] <= 4 < pixels.shape[2]:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim not in (2, 3) or (pixels.ndim == 3 and not 1 <= pixels.shape[2] <= 4):
        raise ActiveShapeError(f"expected an image of shape (height, width[, 1 to 4 channels]), found {pixels.shape}")
    check_size(pixels.shape[1], pixels.shape[0])
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def as_shown(pixels: np.ndarray) -> np.ndarray:
    """The 8-bit grey or RGB picture that a viewer shows, with white behind whatever is transparent."""
    pixels = channels_last(pixels)
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return eight_bit(pixels)
    colour, alpha = eight_bit(pixels[..., :-1]), pixels[..., -1:]
    if alpha.min() < alpha.max():  # a constant fourth channel is padding
        opacity = np.nan_to_num(alpha / np.float32(np.nanmax(alpha))).clip(0, 1)
        colour = (255.5 - (255 - colour) * opacity).astype(np.uint8)
    return channels_last(colour)


def luminance(pixels: np.ndarray) -> np.ndarray:
    """The grey of an RGB image, by JPEG's weights, so that every encoding agrees. Grey passes through."""
    if pixels.ndim == 2:
        return pixels
    if pixels.dtype == np.uint8:
        return np.asarray(Image.fromarray(pixels).convert("L"))
    grey = np.einsum("yxc,c->yx", pixels, np.array([0.299, 0.587, 0.114], np.float32))
    return grey if pixels.dtype.kind == "f" else grey.round().astype(pixels.dtype)


def eight_bit(pixels: np.ndarray) -> np.ndarray:
    """The values of `shown_range` as 0 to 255."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "b":
        return pixels * np.uint8(255)
    black, white = shown_range(pixels)
    if pixels.dtype.kind == "f":
        pixels = np.where(np.isfinite(pixels), pixels, black).clip(black, min(white, np.finfo(pixels.dtype).max))
    if black == 0 and white in WHITES[1:]:
        return (pixels // ((int(white) + 1) // 256)).clip(0, np.uint8(255)).astype(np.uint8)
    if black == 0 and white in (1, 255):
        return _rounded(pixels * np.float32(255 / white))
    return _rounded((pixels / 2 - np.float64(black / 2)) / (white / 2 - black / 2 or 1) * 255)  # halves cannot overflow


def shown_range(pixels: np.ndarray) -> tuple[float, float]:
    """The values that are shown as black and white.

    They are 0 and 1, or the ends of the least of 8, 10, 12, 14 and 16 bits that holds the values. Any other range, and
    a narrow band of deep values, is stretched. A few outlying pixels have no say.
    """
    if pixels.dtype == np.uint8:
        return 0, 255
    low, high = _usual_range(pixels)
    white = _nominal_white(pixels, low, high)
    is_bytes = white == 255 and pixels.dtype.kind != "f"
    if white and (is_bytes or high == low or (high - low) / white * 255 >= FEWEST_LEVELS):
        return 0, white
    return low, high


def inverted(pixels: np.ndarray) -> np.ndarray:
    """The negative, within the range that the values are taken to have."""
    low, high = (0, 255) if pixels.dtype == np.uint8 else _usual_range(pixels)
    white = _nominal_white(pixels, low, high)
    if white and pixels.dtype.kind == "u":
        return white - np.minimum(pixels, white)
    return (white or high) - pixels.astype(np.result_type(pixels, np.float32))


def _nominal_white(pixels: np.ndarray, low: float, high: float) -> int | None:
    if low < 0:
        return None
    return 1 if high <= 1 and pixels.dtype.kind == "f" else next((w for w in WHITES if high < w + 1), None)


def _usual_range(pixels: np.ndarray) -> tuple[float, float]:
    """The least and greatest finite value, leaving out any few that lie further from the rest than the rest span.

    That is Tukey's fence, around all but the tails in place of the quartiles. Hot and dead pixels are such values, and
    so are letters burnt in at full brightness. So is any share of a value that stands for "no data", such as -9999.
    """
    values = pixels.ravel()
    if values.dtype.kind == "f" and not (values := values[np.isfinite(values)]).size:
        raise ActiveShapeError("expected an image of finite numbers, found only NaN or infinity")
    low, high = float(values.min()), float(values.max())
    sample = np.sort(values[:: values.size // SAMPLE | 1])
    tail = min(len(sample) // 100, max(FEW, len(sample) // TAIL))
    at_ends = np.searchsorted(sample, sample[0], "right"), len(sample) - np.searchsorted(sample, sample[-1])
    is_fill = [
        not 0 <= value <= WHITES[-1] and sum(at_ends) + 2 * tail < len(sample) for value in sample[[0, -1]].tolist()
    ]
    below, above = (tail + n * (fill or n <= len(sample) * LETTERING) for n, fill in zip(at_ends, is_fill, strict=True))
    bottom, top = float(sample[below]), float(sample[-1 - above])
    floor, ceiling = np.float64(bottom - (top - bottom)), np.float64(top + (top - bottom))
    if bottom == top or (floor <= low and high <= ceiling):
        return low, high
    kept = values[(values >= floor) & (values <= ceiling)]
    return float(kept.min()), float(kept.max())


def _rounded(levels: np.ndarray) -> np.ndarray:
    return np.rint(levels).clip(0, 255).astype(np.uint8)
