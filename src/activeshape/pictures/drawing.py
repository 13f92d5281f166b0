"""Fits drawn on their images, with OpenCV alone so that an overlay costs no slow import."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from .._core.errors import ActiveShapeError
from .._core.files import PathName, replacing
from ..fit import Fit
from ..geometry import transform
from ..images import ImageSource, as_grey, read_colour
from ..scheme import Scheme
from .crops import framing, resample

Colour = tuple[int, int, int]

# Blue against orange and red stays apart for colour-blind eyes.
SURE_COLOUR, UNSURE_COLOUR, FAILED_COLOUR = (40, 200, 255), (255, 160, 0), (255, 50, 70)
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
FRACTION_BITS = 4
CIRCLE = np.exp(2j * np.pi * np.arange(16) / 16).view(float).reshape(-1, 2)  # OpenCV's own small circles are diamonds


def draw_fits(image: ImageSource, fits: Sequence[Fit], labels: Sequence[str] | None = None) -> np.ndarray:
    """A copy of the image, as RGB, with each fit on it and a label over each if `labels` are given.

    Points run from blue (confident) to orange (unsure). A fit that is not `ok` is red, and says so.
    """
    picture = read_colour(image)
    for fit, label in zip(fits, labels or [""] * len(fits), strict=True):
        pen = pen_width(fit.points)
        draw_fit(picture, fit, pen)
        if text := (label if fit.ok else f"{label} not ok".strip()):
            left, top, _, _ = fit.box
            draw_text(picture, text, (left, top - 4 * pen), max(10, 8 * pen), SURE_COLOUR if fit.ok else FAILED_COLOUR)
    return picture


def draw_steps(image: ImageSource, fit: Fit, panels: int = 12, size: int = 360) -> np.ndarray:
    """An RGB sheet of close-ups from the start of a search to its end, each with the way that its points just came.

    The fit must have been made with `keep_steps=True`. Of more steps than `panels`, an even choice is shown.
    """
    if not fit.steps:
        raise ActiveShapeError("expected a fit made with keep_steps=True, found one without steps")
    matrix = framing(np.concatenate(fit.steps), size, margin=0.12)
    backdrop, shapes = resample(as_grey(image), matrix, size), transform(np.array(fit.steps), matrix)
    shown = np.linspace(0, len(shapes) - 1, min(max(panels, 2), len(shapes))).round().astype(int)
    pen, pictures = pen_width(shapes[-1]), []
    for before, step in pairwise([0, *shown]):
        picture = read_colour(backdrop)
        draw_lines(picture, np.stack([shapes[before], shapes[step]], axis=1), UNSURE_COLOUR, pen)
        draw_shape(picture, shapes[step], fit.scheme, SURE_COLOUR, pen)
        moved = np.linalg.norm(fit.steps[step] - fit.steps[before], axis=1).mean()
        draw_text(picture, f"step {step}: moved {moved:.2f} px" if step else "start", (6, 18), 11, WHITE)
        pictures.append(picture)
    return _sheet(pictures, columns=4 if len(pictures) not in (5, 6, 9) else 3)


def save_picture(picture: np.ndarray, path: PathName) -> None:
    """Write a grey or RGB uint8 array in the format that the extension names."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"):
        raise ActiveShapeError(f"{path}: expected .png, .jpg, .tif, .bmp or .webp, found {suffix or 'no extension'}")
    options: dict[str, Any] = {"quality": 95} if suffix in (".jpg", ".jpeg", ".webp") else {"compress_level": 3}
    with replacing(path) as draft:
        Image.fromarray(picture).save(draft, **options)


def pen_width(points: np.ndarray) -> float:
    """A line width that suits the shape's size and the crowding of its points."""
    extent = (np.nanmax(points, 0) - np.nanmin(points, 0)).max()
    return float(np.clip(extent / (19 * np.sqrt(max(len(points), 76))), 0.7, 200))


def draw_fit(picture: np.ndarray, fit: Fit, pen: float) -> None:
    """Draw one fit in place."""
    if not fit.ok:
        draw_shape(picture, fit.present_points, fit.scheme, FAILED_COLOUR, pen)
        return
    draw_lines(picture, _contours(fit.present_points, fit.scheme), SURE_COLOUR, pen)
    # By way of white, since the plain mean of blue and orange is a green that reads as "good".
    colours = [
        np.interp(fit.confidence, (0.3, 0.6, 0.9), channel)
        for channel in zip(UNSURE_COLOUR, WHITE, SURE_COLOUR, strict=True)
    ]
    draw_dots(picture, fit.present_points, np.transpose(colours), pen)


def draw_shape(picture: np.ndarray, points: np.ndarray, scheme: Scheme, colour: Colour, pen: float) -> None:
    """Draw contours and points in place, in one colour."""
    draw_lines(picture, _contours(points, scheme), colour, pen)
    draw_dots(picture, points, colour, pen)


def draw_lines(picture: np.ndarray, lines: np.ndarray, colour: Colour, pen: float) -> None:
    """Draw (k, 2, 2) segments in place, leaving out those with a missing end."""
    segments = _fixed(lines[np.isfinite(lines).all((1, 2))])
    cv2.polylines(picture, list(segments), False, colour, max(1, int(0.7 * pen)), cv2.LINE_AA, FRACTION_BITS)


def draw_dots(picture: np.ndarray, points: np.ndarray, colours: Colour | np.ndarray, pen: float) -> None:
    """Draw points in place, rimmed with black where there is room so that they show on any ground."""
    known = np.isfinite(points).all(1)
    centres, fills = points[known, None], np.broadcast_to(colours, (len(points), 3))[known].tolist()
    if pen >= 1:
        for rim in _fixed(centres + 2.1 * pen * CIRCLE):
            cv2.fillConvexPoly(picture, rim, BLACK, cv2.LINE_AA, FRACTION_BITS)
    for dot, fill in zip(_fixed(centres + 1.3 * pen * CIRCLE), fills, strict=True):
        cv2.fillConvexPoly(picture, dot, fill, cv2.LINE_AA, FRACTION_BITS)


def draw_ring(picture: np.ndarray, centre: np.ndarray, radius: float, colour: Colour, pen: float) -> None:
    """Draw a circle in place."""
    x, y, size = _fixed(np.array([*centre, radius])).tolist()
    cv2.circle(picture, (x, y), size, colour, max(1, round(pen)), cv2.LINE_AA, FRACTION_BITS)


def draw_text(picture: np.ndarray, text: str, corner: tuple[float, float], height: float, colour: Colour) -> None:
    """Write on a black plate in place, from the bottom-left `corner`, moved if need be to stay in the picture."""
    font, thickness, pad = cv2.FONT_HERSHEY_SIMPLEX, max(1, round(height / 12)), round(height / 3)
    scale = cv2.getFontScaleFromHeight(font, round(height), thickness)
    (width, rise), _ = cv2.getTextSize(text, font, scale, thickness)
    x = int(max(pad, min(corner[0], picture.shape[1] - width - pad)))
    y = int(max(rise + pad, min(corner[1], picture.shape[0] - pad)))
    cv2.rectangle(picture, (x - pad, y - rise - pad), (x + width + pad, y + pad), BLACK, -1)
    cv2.putText(picture, text, (x, y), font, scale, colour, thickness, cv2.LINE_AA)


def _contours(points: np.ndarray, scheme: Scheme) -> np.ndarray:
    """(k, 2, 2) the segments of the scheme's contours."""
    return points[np.array([pair for contour in scheme.contours for pair in pairwise(contour)], int).reshape(-1, 2)]


def _fixed(points: np.ndarray) -> np.ndarray:
    """OpenCV's fixed-point coordinates, kept clear of overflow."""
    return np.round(np.clip(points, -1e6, 1e6) * 2**FRACTION_BITS).astype(np.int32)


def _sheet(pictures: list[np.ndarray], columns: int) -> np.ndarray:
    columns = min(columns, len(pictures))
    pictures = pictures + [np.full_like(pictures[0], 255)] * (-len(pictures) % columns)
    framed = [np.pad(picture, ((2, 2), (2, 2), (0, 0)), constant_values=255) for picture in pictures]
    return np.vstack([np.hstack(framed[start : start + columns]) for start in range(0, len(framed), columns)])
