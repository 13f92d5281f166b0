"""Fits drawn on their images."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .._core.errors import ActiveShapeError, printable
from .._core.files import PathName, replacing
from ..geometry import to_complex, transform
from ..images import ImageSource, as_grey, read_colour
from ..model.fit import Fit
from ..model.scheme import Scheme
from .crops import framing, resample
from .strokes import draw_strokes

Colour = tuple[int, int, int]

# Blue against orange and red stays apart for colour-blind eyes.
SURE_COLOUR, UNSURE_COLOUR, FAILED_COLOUR = (40, 200, 255), (255, 160, 0), (255, 50, 70)
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
CIRCLE = np.exp(2j * np.pi * np.arange(65) / 64).view(float).reshape(-1, 2)
CAPITALS = 0.75  # their height, as a share of the font's size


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


def draw_numbers(picture: np.ndarray, points: np.ndarray, pen: float) -> None:
    """Write each point's index in place, on the side that is furthest from the other points and numbers."""
    height, taken = max(7, round(4 * pen)), to_complex(points)
    for index in np.flatnonzero(np.isfinite(taken)).tolist():
        rows, columns = _plate(str(index), height, WHITE).shape[:2]
        around = points[index] + CIRCLE[:-1:4] * (0.6 * np.array([columns, rows]) + 2.5 * pen)
        places = to_complex(around)
        best = np.nansum((abs(places[:, None] - taken) / height + 0.1) ** -4, axis=1).argmin()
        taken, (x, y) = np.append(taken, places[best]), around[best]
        draw_text(picture, str(index), (x - columns / 2 + height / 3, y + height / 2), height, WHITE)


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
    draw_strokes(picture, lines, max(0.65, 0.35 * pen + 0.2), colour)


def draw_dots(picture: np.ndarray, points: np.ndarray, colours: Colour | np.ndarray, pen: float) -> None:
    """Draw points in place, rimmed with black where there is room so that they show on any ground."""
    dots = np.stack([points, points], axis=1)
    if pen >= 1:
        draw_strokes(picture, dots, 2.1 * pen + 0.5, BLACK)
    draw_strokes(picture, dots, 1.3 * pen + 0.5, colours)


def draw_ring(picture: np.ndarray, centre: np.ndarray, radius: float, colour: Colour, pen: float) -> None:
    """Draw a circle in place."""
    corners = centre + radius * CIRCLE
    draw_strokes(picture, np.stack([corners[:-1], corners[1:]], axis=1), 0.5 * pen + 0.3, colour)


def draw_text(picture: np.ndarray, text: str, corner: tuple[float, float], height: float, colour: Colour) -> None:
    """Write on a black plate in place, from the bottom-left `corner`, moved if need be to stay in the picture."""
    plate, pad = _plate(text, round(height), colour), round(height / 3)
    rows, columns = plate.shape[:2]
    left = int(max(0, min(corner[0] - pad, picture.shape[1] - columns)))
    top = int(max(0, min(corner[1] + pad, picture.shape[0]) - rows))
    part = picture[top : top + rows, left : left + columns]
    part[:] = plate[: part.shape[0], : part.shape[1]]


@lru_cache(maxsize=512)  # a video has the same labels on frame after frame
def _plate(text: str, height: int, colour: Colour) -> np.ndarray:
    font, pad = ImageFont.truetype(_font_file(), height / CAPITALS), round(height / 3)
    text = printable(text)
    plate = Image.new("RGB", (round(font.getlength(text)) + 2 * pad, height + 2 * pad), BLACK)
    ImageDraw.Draw(plate).text((pad, pad + height), text, colour, font, anchor="ls")
    return np.asarray(plate)


def _font_file() -> Path:
    """Pillow's own font has no accents. Matplotlib's is found without the slow import of that package."""
    package = find_spec("matplotlib")
    assert package and package.origin
    return Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"


def _contours(points: np.ndarray, scheme: Scheme) -> np.ndarray:
    """(k, 2, 2) the segments of the scheme's contours."""
    return points[np.array([pair for contour in scheme.contours for pair in pairwise(contour)], int).reshape(-1, 2)]


def _sheet(pictures: list[np.ndarray], columns: int) -> np.ndarray:
    columns = min(columns, len(pictures))
    pictures = pictures + [np.full_like(pictures[0], 255)] * (-len(pictures) % columns)
    framed = [np.pad(picture, ((2, 2), (2, 2), (0, 0)), constant_values=255) for picture in pictures]
    return np.vstack([np.hstack(framed[start : start + columns]) for start in range(0, len(framed), columns)])
