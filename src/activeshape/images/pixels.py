"""Bringing arrays of any usual type, range and layout to 8 bits."""

import cv2
import numpy as np

from .._core.errors import ActiveShapeError
from ..limits import MAX_PIXELS

SHIFTS = (0, 2, 4, 6, 8)  # from 8, 10, 12, 14 and 16 bits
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


def luminance(pixels: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """The grey of an RGB image, by JPEG's weights, so that every encoding agrees. Grey passes through."""
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY, dst=out)


def eight_bit(pixels: np.ndarray) -> np.ndarray:
    """Reduce 0-1, or the least of 8, 10, 12, 14 and 16 bits that holds the values; stretch any other range."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "b":
        return pixels * np.uint8(255)
    if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
        if not finite.any():
            raise ActiveShapeError("expected an image of finite numbers, found only NaN or infinity")
        pixels = np.where(finite, pixels, pixels[finite].min())
    low, high = float(pixels.min()), float(pixels.max())
    if low >= 0 and high < 2**16:
        if pixels.dtype.kind != "f" and high <= 255:
            return pixels.astype(np.uint8)
        shift = next(shift for shift in SHIFTS if high < 256 << shift)
        gain = 255 if high <= 1 else 1 / 2**shift
        if (high - low) * gain >= FEWEST_LEVELS or high == low:
            return _rounded(pixels * np.float32(gain)) if shift == 0 else (pixels // (1 << shift)).astype(np.uint8)
    return _rounded((pixels / 2 - np.float64(low / 2)) / (high / 2 - low / 2 or 1) * 255)  # halves cannot overflow


def inverted(pixels: np.ndarray) -> np.ndarray:
    """The negative, within the range that `eight_bit` would take the values to have."""
    high = pixels.max()
    if pixels.dtype.kind == "f" and high <= 1:
        return 1 - pixels
    if pixels.dtype.kind == "u" and high < 2**16:
        return next((256 << shift) - 1 for shift in SHIFTS if high < 256 << shift) - pixels
    return float(high) - pixels.astype(np.float32)


def _rounded(levels: np.ndarray) -> np.ndarray:
    return np.rint(levels).clip(0, 255).astype(np.uint8)
