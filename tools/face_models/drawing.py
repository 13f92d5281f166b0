"""Drawing between pixels, on uint8 canvases."""

import cv2
import numpy as np

SHIFT = 4  # bits of a drawn point's coordinates that lie after the binary point


def smooth_noise(cells: int, like: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), like.shape, interpolation=cv2.INTER_CUBIC)


def blank(picture: np.ndarray) -> np.ndarray:
    return np.zeros(picture.shape, np.uint8)


def _fixed(points: np.ndarray) -> list[np.ndarray]:
    return [(np.array(points) * 2**SHIFT).astype(np.int32)]


def filled(canvas: np.ndarray, corners: np.ndarray) -> np.ndarray:
    return cv2.fillPoly(canvas, _fixed(corners), 255, cv2.LINE_AA, SHIFT)


def stroke(canvas: np.ndarray, points: np.ndarray, width: float, level: int = 255) -> None:
    cv2.polylines(canvas, _fixed(points), False, level, max(round(width), 1), cv2.LINE_AA, SHIFT)
