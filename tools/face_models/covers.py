"""Drawing what people wear or hold in front of their faces. Each takes a face's 68 points, and gives a `Cover`."""

from typing import NamedTuple

import cv2
import numpy as np
from drawing import blank, filled, smooth_noise, stroke

from activeshape.geometry import radius, to_complex, to_points


class Cover(NamedTuple):
    """Float32 pictures: its grey levels, and how far it hides each pixel, from 0 to 1."""

    shade: np.ndarray
    opacity: np.ndarray


def mask(picture: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> Cover:
    """Plain, pleated or patterned cloth from the bridge of the nose, or lower, to the chin."""
    size, ear, bridge = (
        radius(face),
        rng.choice([0, 1, 1, 2, 2, 3]),
        face[27] + rng.uniform(0.2, 1.2) * (face[28] - face[27]),
    )
    top = bridge + rng.uniform(0, 1.05) ** 2.5 * (face[33] - bridge)
    jaw = face[ear : 17 - ear]
    jaw = top + (jaw - top) * rng.uniform(0.94, 1.1, 2) * (1, 0.99 + 0.2 * rng.random() ** 2)
    cheeks = (top + jaw[[-1, 0]]) / 2 + (0, rng.uniform(-0.22, 0.12) * size)
    cheeks[:, 1] = np.maximum(cheeks[:, 1], face[[46, 41], 1] + 0.08 * size)
    nose = cv2.convexHull(np.float32([top, *face[30:36], *face[48:60]]))[:, 0]  # it stands out of a turned face
    jaw[[0, -1], 1] = np.maximum(jaw[[0, -1], 1], cheeks[::-1, 1] + rng.uniform(-0.05, 0.1) * size)
    edge = _rounded(np.array([top, cheeks[1], *jaw, cheeks[0]]), rng.choice([0, 0, 1, 2]))
    outline = filled(filled(blank(picture), edge), nose[nose[:, 1] >= top[1] - 1])
    if rng.random() < 0.6:
        for corner, temple in (jaw[0], face[0]), (jaw[-1], face[16]):
            stroke(outline, [corner, temple + 0.15 * (temple - top)], rng.uniform(0.02, 0.12) * size)
    relief = smooth_noise(8, picture, rng) * rng.uniform(0, 0.2) + _folds(picture, top, jaw, rng)
    hem, middle = blank(picture), edge.mean(0)
    stroke(hem, middle + (np.r_[edge, edge[:1]] - middle) * rng.uniform(0.8, 0.95), rng.uniform(1, 3))
    relief += hem * np.float32(rng.normal(0, 0.1) / 255)
    spots = 60 * np.tanh(3 * smooth_noise(rng.integers(20, 70), picture, rng))
    pattern = (texture - texture.mean() if rng.random() < 0.5 else spots) * (rng.random() < 0.25)
    if rng.random() < 0.25:
        return _cover(rng.uniform(10, 250) * (1 + relief * (rng.random() < 0.3)) + pattern, outline)
    return _solid(rng.uniform(10, 250) * (1 + relief) + pattern, outline, 0.5 * size, rng)


def _rounded(corners: np.ndarray, times: int) -> np.ndarray:
    """A polygon with its corners cut, by Chaikin's method."""
    for _ in range(times):
        step = (np.roll(corners, -1, 0) - corners) / 4
        corners = np.stack([corners + step, corners + 3 * step], 1).reshape(-1, 2)
    return corners


def _folds(picture: np.ndarray, top: np.ndarray, jaw: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The light and shade of pleats across a mask, or of a seam down it."""
    lines, chin, along = blank(picture), jaw[len(jaw) // 2], np.linspace(-1, 1, 9)[:, None]
    if rng.random() < 0.25:
        stroke(lines, [top, chin], 2)
    else:
        for drop in rng.uniform(0.1, 0.95, rng.integers(9)):
            ends = (jaw[0] * (1 - along) + jaw[-1] * (1 + along)) / 2 + 0.45 * drop * (chin - top)
            pleat = ends + (top + drop * (chin - top) - ends[4]) * (1 - along**2) + rng.normal(0, 0.7, (9, 2))
            stroke(lines, pleat[rng.integers(3) : 9 - rng.integers(3)], rng.uniform(1, 4), int(rng.integers(80, 256)))
    ridges = cv2.GaussianBlur(np.float32(lines) / 255, (0, 0), rng.uniform(0.6, 2))
    return rng.uniform(0.05, 0.6) * (rng.uniform(0, 1) * np.roll(ridges, rng.choice([-3, 3]), 0) - ridges)


def fringe(picture: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> Cover:
    """Hair or a hat, down to the brows or over them."""
    up = face[27] - face[8]
    edge = face[[0, 17, 19, 21, 22, 24, 26, 16]] + rng.uniform(-0.09, 0.05) * up
    edge[[0, -1]] += 0.1 * up
    outline = filled(blank(picture), [*edge, edge[-1] + 0.6 * up, edge[0] + 0.6 * up])
    strands = cv2.resize(rng.standard_normal((5, 90), np.float32), picture.shape) * rng.choice([0, 0.2])
    shade = 240 * rng.uniform(0.3, 1) ** 2.5 * (1 + strands)
    return _solid(shade, cv2.blur(outline, (3, int(rng.integers(1, 8)))), 0.4 * radius(face), rng)


def glasses(picture: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> Cover:
    """Clear or dark, with reflections."""
    size, z = radius(face), to_complex(face)
    eyes = z[36:42].mean(), z[42:48].mean()
    across, turns = eyes[1] - eyes[0], np.exp(2j * np.pi * np.arange(25) / 24)
    squareness, height = rng.uniform(0.5, 1), rng.uniform(0.2, 0.36) * size / abs(across) * 1.1
    rim = rng.uniform(0.38, 0.46) * np.sign(turns.real) * abs(turns.real) ** squareness
    rim = across * (rim + 1j * height * (np.sign(turns.imag) * abs(turns.imag) ** squareness + rng.uniform(0, 0.35)))
    lenses, frame, width = blank(picture), blank(picture), rng.uniform(0.015, 0.07) * size
    for eye, temple, hinge in (eyes[0], z[0], 12), (eyes[1], z[16], 0):
        filled(lenses, to_points(eye + rim))
        stroke(frame, to_points(eye + rim), width)
        stroke(frame, to_points(np.array([eye + rim[hinge], temple])), width)
    stroke(frame, to_points(np.array([eyes[0] + rim[23], eyes[1] + rim[13]])), width)
    tint = rng.uniform(0.85, 1) if rng.random() < 0.55 else rng.uniform(0, 0.35)
    shade = np.where(frame > 60, np.float32(200 * rng.random() ** 3), texture * rng.random() ** (1 + 2 * tint))
    return _cover(shade, np.maximum(frame, lenses * np.float32(tint)))


def hand(picture: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> Cover:
    """Of about the face's own shade: upright over one side of it, across the mouth, or reaching in anywhere."""
    size, z, side = radius(face), to_complex(face), rng.choice([-1, 1])
    tip = rng.choice(z)
    tip, angle = (  # of the fingers, and towards the wrist
        (z[27] + size * complex(side * rng.uniform(0.5, 1), rng.uniform(-0.8, 0.2)), np.pi / 2 + rng.normal(0, 0.2)),
        (
            z[66] + size * complex(side * rng.uniform(0.3, 0.8), rng.normal(0, 0.15)),
            np.pi / 2 + side * rng.normal(1.1, 0.3),
        ),
        (tip, np.angle(tip - z[28]) + rng.normal(0, 0.7)),
    )[rng.integers(3)]
    along, length, spread = size * np.exp(1j * angle), rng.uniform(0.6, 1.4), 0.2 * rng.random() ** 2
    thickness, pointing = rng.uniform(0.22, 0.32), rng.random() < 0.2
    outline, creases = blank(picture), blank(picture)
    for finger in rng.permutation(4) - 1.5:
        knuckle = tip + along * (length + 0.95j * thickness * finger)
        reach = length * (1 - 0.09 * finger**2) * (0.3 if pointing and finger != 1.5 else rng.uniform(0.9, 1))
        joints = np.linspace(0, 1, 4)
        bones = to_points(
            knuckle - along * reach * joints * np.exp(-1j * (finger * spread + joints * rng.normal(0, 0.06)))
        )
        stroke(creases, bones, 1.1 * thickness * size)
        stroke(creases, bones, 0.85 * thickness * size, 0)
        stroke(outline, bones, thickness * size)
    palm = to_points(tip + along * (length + np.array([0.35, 0.9, 2.5])))
    thumb = to_points(tip + along * (length + np.array([0.9 + 0.4j * side, 0.1 + rng.uniform(0.6, 1.1) * 1j * side])))
    for part, width in (palm[:2], 3.9), (palm[1:], 3), (thumb, 1.1):
        stroke(outline, part, width * thickness * size)
        stroke(creases, part, width * thickness * size, 0)
    skin = np.median(picture[tuple(face[27:36, ::-1].astype(int).clip(0, len(picture) - 1).T)]) * rng.uniform(0.9, 1.45)
    relief = 0.06 * smooth_noise(14, picture, rng) + 0.03 * smooth_noise(60, picture, rng)
    relief -= cv2.GaussianBlur(creases, (0, 0), rng.uniform(0.8, 2)) * np.float32(rng.uniform(0.2, 0.8) / 255)
    return _solid(skin * (1 + relief), outline, 0.15 * size, rng)


def rod(picture: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> Cover:
    """At the mouth or across it: a cigarette, a straw, a flute, a bottle, or a microphone with its head."""
    size, outline = radius(face), blank(picture)
    width, along = (
        0.07 * size * 8 ** rng.random(),
        size * np.exp(1j * (np.pi / 2 + rng.choice([-1, 1]) * rng.uniform(0, 1.8))),
    )
    place = complex(*face[66]) + size * complex(*rng.normal((0, 0.1), 0.12))
    ends = to_points(place + along * np.array([-rng.choice([0, rng.uniform(0.3, 2)]), rng.uniform(1, 3)]))
    stroke(outline, ends, width)
    if rng.random() < 0.25:
        stroke(outline, ends[[0, 0]], rng.uniform(0.4, 0.9) * size)
    shade, gleam = rng.uniform(10, 240) + (texture - texture.mean()) * rng.choice([0, 0.5, 1]), blank(picture)
    stroke(gleam, ends + rng.normal(0, 0.15 * width, 2), 0.2 * width, int(255 * rng.random() ** 2))
    return _solid(shade + cv2.blur(gleam, (3, 3)) / np.float32(255) * (255 - shade), outline, width / 2, rng)


def thing(picture: np.ndarray, face: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> Cover:
    """A cup, a microphone, a lock of hair, a card: any outline, plain or not."""
    size, corners = radius(face), rng.integers(4, 10)
    ring = np.exp(2j * np.pi * (np.arange(corners) + 0.5) / corners)
    ring = ring.real * rng.uniform(0.3, 1) + 1j * ring.imag * rng.uniform(0.25, 0.75)
    outline = to_points(size * ring * np.exp(1j * rng.normal(0, 0.6))) + rng.choice(face)
    shade = rng.uniform(0, 255) + (texture - texture.mean()) * rng.choice([0, 0.5, 1])
    return _solid(shade, filled(blank(picture), _rounded(outline, rng.integers(3))), 0.2 * size, rng)


def _solid(shade: np.ndarray, outline: np.ndarray, depth: float, rng: np.random.Generator) -> Cover:
    """Rounded off over so many pixels, lit from one side, and casting a shadow."""
    opacity = cv2.GaussianBlur(np.float32(outline) / 255, (0, 0), rng.uniform(0.3, 1.2))
    box, (x, y) = (2 * round(depth / 2) + 1,) * 2, rng.normal((0, 0.6), 0.7)
    height = cv2.blur(cv2.blur(opacity, box), box)
    slope = x * cv2.Sobel(height, -1, 1, 0) + y * cv2.Sobel(height, -1, 0, 1)
    light = 1 + rng.uniform(0, 0.04) * box[0] * slope - rng.uniform(0, 0.5) * (1 - height)
    shadow = np.roll(cv2.blur(opacity, (7, 7)), (round(4 * y), round(4 * x)), (0, 1)) * rng.uniform(0, 0.55)
    both = opacity + (1 - opacity) * shadow
    return Cover(np.float32(shade * light * opacity / np.maximum(both, 1e-6)), np.float32(both))


def _cover(shade: np.ndarray, outline: np.ndarray) -> Cover:
    return Cover(np.float32(shade), np.float32(outline) / 255)
