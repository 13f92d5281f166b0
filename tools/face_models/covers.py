"""Drawing what people wear or hold in front of their faces. Each takes a face's 68 points, and gives a `Cover`."""

from typing import NamedTuple

import cv2
import numpy as np

from activeshape.geometry import radius, to_complex, to_points

SHIFT = 4  # bits of a drawn point's coordinates that lie after the binary point


class Cover(NamedTuple):
    """Float32 pictures: its grey levels, and how far it hides each pixel, from 0 to 1."""

    shade: np.ndarray
    opacity: np.ndarray


def smooth_noise(cells: int, like: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), like.shape, interpolation=cv2.INTER_CUBIC)


def mask(picture: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> Cover:
    """Plain, pleated or patterned cloth from the bridge of the nose, or lower, to the chin."""
    size, ear, bridge = radius(face), rng.integers(1, 4), (face[27] + face[28]) / 2
    top = bridge + rng.uniform(0, 1.05) ** 2.5 * (face[33] - bridge)
    jaw = face[ear : 17 - ear]
    jaw = top + (jaw - top) * rng.uniform(0.97, 1.1, 2) * (1, rng.uniform(1, 1.12))
    cheeks = (top + jaw[[-1, 0]]) / 2 + (0, rng.uniform(-0.14, 0.1) * size)
    cheeks[:, 1] = np.maximum(cheeks[:, 1], face[[46, 41], 1] + 0.08 * size)
    nose = cv2.convexHull(np.float32([top, *face[30:36], *face[48:60]]))[:, 0]  # it stands out of a turned face
    outline = _filled(_filled(_blank(picture), [top, cheeks[1], *jaw, cheeks[0]]), nose[nose[:, 1] >= top[1] - 1])
    if rng.random() < 0.6:
        for corner, temple in (jaw[0], face[0]), (jaw[-1], face[16]):
            _stroke(outline, [corner, temple + 0.15 * (temple - top)], rng.uniform(0.02, 0.12) * size)
    relief = smooth_noise(8, picture, rng) * rng.uniform(0, 0.2) + _folds(picture, top, jaw, rng)
    pattern = (texture - texture.mean()) if rng.random() < 0.5 else 60 * np.tanh(3 * smooth_noise(48, picture, rng))
    return _cover(rng.uniform(10, 250) * (1 + relief * (rng.random() < 0.85)) + pattern * (rng.random() < 0.2), outline)


def _folds(picture: np.ndarray, top: np.ndarray, jaw: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The light and shade of pleats across a mask, or of a seam down it."""
    lines, chin, along = _blank(picture), jaw[len(jaw) // 2], np.linspace(-1, 1, 9)[:, None]
    if rng.random() < 0.25:
        _stroke(lines, [top, chin], 2)
    else:
        for drop in rng.uniform(0.1, 0.95, rng.integers(9)):
            ends = (jaw[0] * (1 - along) + jaw[-1] * (1 + along)) / 2 + 0.45 * drop * (chin - top)
            pleat = ends + (top + drop * (chin - top) - ends[4]) * (1 - along**2) + rng.normal(0, 0.7, (9, 2))
            _stroke(lines, pleat[rng.integers(3) : 9 - rng.integers(3)], rng.uniform(1, 4), int(rng.integers(80, 256)))
    ridges = cv2.GaussianBlur(np.float32(lines) / 255, (0, 0), rng.uniform(0.6, 2))
    return rng.uniform(0.05, 0.6) * (rng.uniform(0, 1) * np.roll(ridges, rng.choice([-3, 3]), 0) - ridges)


def fringe(picture: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> Cover:
    """Hair or a hat, down to the brows or over them."""
    up = face[27] - face[8]
    edge = face[[0, 17, 19, 21, 22, 24, 26, 16]] + rng.uniform(-0.09, 0.05) * up
    edge[[0, -1]] += 0.1 * up
    outline = _filled(_blank(picture), [*edge, edge[-1] + 0.6 * up, edge[0] + 0.6 * up])
    strands = cv2.resize(rng.standard_normal((5, 90), np.float32), picture.shape) * rng.choice([0, 0.2])
    return _cover(220 * rng.uniform(0.3, 1) ** 2.5 * (1 + strands), cv2.blur(outline, (3, int(rng.integers(1, 8)))))


def glasses(picture: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> Cover:
    """Clear or dark, with reflections."""
    size, z = radius(face), to_complex(face)
    eyes = z[36:42].mean(), z[42:48].mean()
    across, turns = eyes[1] - eyes[0], np.exp(2j * np.pi * np.arange(25) / 24)
    squareness, height = rng.uniform(0.5, 1), rng.uniform(0.2, 0.36) * size / abs(across) * 1.1
    rim = rng.uniform(0.38, 0.46) * np.sign(turns.real) * abs(turns.real) ** squareness
    rim = across * (rim + 1j * height * (np.sign(turns.imag) * abs(turns.imag) ** squareness + rng.uniform(0, 0.35)))
    lenses, frame, width = _blank(picture), _blank(picture), rng.uniform(0.015, 0.07) * size
    for eye, temple, hinge in (eyes[0], z[0], 12), (eyes[1], z[16], 0):
        _filled(lenses, to_points(eye + rim))
        _stroke(frame, to_points(eye + rim), width)
        _stroke(frame, to_points(np.array([eye + rim[hinge], temple])), width)
    _stroke(frame, to_points(np.array([eyes[0] + rim[23], eyes[1] + rim[13]])), width)
    tint = rng.uniform(0.85, 1) if rng.random() < 0.55 else rng.uniform(0, 0.35)
    shade = np.where(frame > 60, np.float32(200 * rng.random() ** 3), texture * rng.random() ** (1 + 2 * tint))
    return _cover(shade, np.maximum(frame, lenses * np.float32(tint)))


def hand(picture: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> Cover:
    """A palm and up to four fingers, of about the face's own shade."""
    size, z = radius(face), to_complex(face)
    tip = rng.choice(z) + 0.1 * size * complex(*rng.normal(size=2))
    along = size * np.exp(1j * (np.angle(tip - z[28]) + rng.normal(0, 0.7)))  # towards the wrist
    outline, creases, length = _blank(picture), _blank(picture), rng.uniform(0.5, 1.1)
    for finger in np.arange(4) - 1.5:
        knuckle = tip + along * (length + 0.22j * finger)
        reach = length * rng.uniform(0.75, 1) * np.exp(-1j * finger * rng.uniform(0, 0.15))
        ends = to_points(np.array([knuckle, knuckle - along * reach]))
        _stroke(creases, ends, 0.27 * size)
        _stroke(creases, ends, 0.19 * size, 0)
        _stroke(outline, ends, 0.24 * size)
    palm = to_points(tip + along * (length + np.array([0.3, 1.6])))
    _stroke(outline, palm, 0.9 * size)
    _stroke(creases, palm, 0.9 * size, 0)
    skin = np.median(picture[tuple(face[27:36, ::-1].astype(int).clip(0, len(picture) - 1).T)]) * rng.uniform(0.75, 1.2)
    relief = 0.1 * smooth_noise(12, picture, rng) - cv2.blur(creases, (4, 4)) * rng.uniform(0.2, 0.7) / 255
    return _cover(skin * (1 + relief), outline)


def thing(picture: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> Cover:
    """A cup, a microphone, a lock of hair, a card: any outline, plain or not."""
    size, corners = radius(face), rng.integers(4, 10)
    ring = np.exp(2j * np.pi * (np.arange(corners) + 0.5) / corners)
    ring = ring.real * rng.uniform(0.25, 0.85) + 1j * ring.imag * rng.uniform(0.2, 0.6)
    outline = to_points(size * ring * np.exp(1j * rng.normal(0, 0.6))) + rng.choice(face)
    shade = rng.uniform(0, 255) + (texture - texture.mean()) * rng.choice([0, 0.5, 1])
    return _cover(shade, _filled(_blank(picture), outline))


def _cover(shade: np.ndarray, outline: np.ndarray) -> Cover:
    return Cover(np.float32(shade), np.float32(outline) / 255)


def _blank(picture: np.ndarray) -> np.ndarray:
    return np.zeros(picture.shape, np.uint8)


def _fixed(points: np.ndarray) -> list[np.ndarray]:
    return [(np.array(points) * 2**SHIFT).astype(np.int32)]


def _filled(canvas: np.ndarray, corners: np.ndarray) -> np.ndarray:
    return cv2.fillPoly(canvas, _fixed(corners), 255, cv2.LINE_AA, SHIFT)


def _stroke(canvas: np.ndarray, points: np.ndarray, width: float, level: int = 255) -> None:
    cv2.polylines(canvas, _fixed(points), False, level, max(round(width), 1), cv2.LINE_AA, SHIFT)
