"""What people seldom publish of themselves: winks, stares and grimaces, made from the faces that FairFace has.

Each takes a float32 crop and its points, which are numbered as in photos.py, and gives new ones.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from drawing import blank, filled, smooth_noise, stroke
from warps import Pull, heights, pulled, respaced

from activeshape import Scheme
from activeshape.geometry import to_complex, to_matrix, to_points

Crop = tuple[np.ndarray, np.ndarray]  # and its points

LIDS = ([36, 37, 38, 39], [36, 41, 40, 39]), ([42, 43, 44, 45], [42, 47, 46, 45])  # each eye's upper and lower one
LIPS = [48, 49, 50, 51, 52, 53, 54], [48, 61, 62, 63, 54], [48, 67, 66, 65, 54], [48, 59, 58, 57, 56, 55, 54]
BROWS = 19, 24
NAMES = Scheme.load("ibug68").names + Scheme.load("muct76").names
PUPILS = [NAMES.index(f"{side}_pupil") for side in ("left", "right")]
EYES = [[i for i, name in enumerate(NAMES) if name.startswith((f"{s}_eye", f"{s}_pupil"))] for s in ("left", "right")]
SEEMS_SHUT = 0.075  # the gap that the teacher gives a shut eye at most, over its width
TONGUES = 0.3  # the share of gaping mouths that get one
IRIS = 0.22  # its radius, in widths of the eye


def can_bend(points: np.ndarray, lines: Sequence[list[int]]) -> bool:
    """Not the far eye of a turned head, for one."""
    return all((np.diff(points[line, 0]) > 1.5).all() for line in lines)


def width_of(points: np.ndarray, lines: Sequence[list[int]]) -> float:
    return float(np.linalg.norm(points[lines[0][-1]] - points[lines[0][0]]))


def gap_of(points: np.ndarray, upper: list[int], lower: list[int]) -> float:
    """Between two lines, over their width."""
    return float((points[lower[1:-1], 1] - points[upper[1:-1], 1]).mean() / width_of(points, [upper]))


def with_lids_met(points: np.ndarray) -> np.ndarray:
    """The teacher leaves a shut eye a little open, and so a wink would be learned as a squint."""
    points = points.copy()
    for eye, lids in enumerate(LIDS):
        tops = [i for i in EYES[eye] if "eye_top" in NAMES[i]]
        bottoms = [NAMES.index(NAMES[i].replace("top", "bottom"), i) for i in tops]
        closing = np.interp(gap_of(points[:, :2], *lids), (SEEMS_SHUT, 2 * SEEMS_SHUT), (0.45, 0))
        moves = closing * (points[bottoms, 1] - points[tops, 1])
        points[tops, 1] += moves
        points[bottoms, 1] -= moves
    return points


def shut(crop: np.ndarray, points: np.ndarray, eye: int, share: float, rng: np.random.Generator) -> Crop:
    """By this share. In a blink only the upper lid moves; in a squeeze, the lower one rises too."""
    rise = share * rng.uniform(0, 0.5)
    return respaced(crop, points, LIDS[eye], np.array([[1 - share + rise, share - rise], [rise, 1 - rise]]))


def squeezed(crop: np.ndarray, points: np.ndarray, eye: int, rng: np.random.Generator) -> Crop:
    """The brow down, and the cheek and the corner of the mouth up, as in a wink."""
    z, size = to_complex(points), width_of(points, LIDS[eye])
    places = z[BROWS[eye]], z[PUPILS[eye]] + 1j * size, z[(48, 54)[eye]]
    shifts = 1j * size * rng.random(3) * (0.3, -0.2, -0.25)
    return pulled(crop, points, [Pull(place, 0.55 * size, shift) for place, shift in zip(places, shifts, strict=True)])


def with_eye_of(crop: np.ndarray, points: np.ndarray, eye: int, other: Crop) -> Crop:
    """Another face's eye and the skin around it, in this face's light. A real shut eye has lashes and creases."""
    corners = [LIDS[eye][0][0], LIDS[eye][0][-1]]
    (left, right), (their_left, their_right) = to_complex(points[corners]), to_complex(other[1][corners])
    a = (right - left) / (their_right - their_left)
    b = left - a * their_left
    theirs = cv2.warpAffine(other[0], to_matrix(a, b), crop.shape, borderMode=cv2.BORDER_REPLICATE)
    rows, columns = np.indices(crop.shape, np.float32)
    z = (columns + 1j * rows - np.complex64((left + right) / 2)) / np.complex64(right - left)
    distances = np.hypot(z.real / 0.9, (z.imag + 0.03) / 0.58)
    opacity, rim = np.clip((1 - distances) / 0.35, 0, 1), np.float32((distances > 0.75) & (distances < 1.1))
    ours, others = (cv2.GaussianBlur(each * rim, (0, 0), 0.3 * abs(right - left)) + 1e-3 for each in (crop, theirs))
    points = points.copy()
    points[EYES[eye]] = to_points(a * to_complex(other[1][EYES[eye]]) + b)
    return crop + opacity * (theirs * ours / others - crop), points


def staring(crop: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> Crop:
    """Both eyes opened, perhaps very wide, and drawn anew: looking anywhere, or crossed."""
    wanted, raised, lower_share = rng.uniform(0.3, 0.62), rng.uniform(0, 0.35), rng.uniform(0.05, 0.4)
    gaze = complex(rng.normal(0, 0.13), rng.normal(0, 0.05))
    squint = rng.uniform(0.1, 0.3) * (rng.random() < 0.3)
    seed = rng.integers(2**32)  # so that the two eyes are alike
    for eye, lids in enumerate(LIDS):
        size = width_of(points, lids)
        crop, points = pulled(crop, points, [Pull(complex(*points[BROWS[eye]]), 0.6 * size, -1j * raised * size)])
        if can_bend(points, lids):
            growth = np.clip(wanted / gap_of(points, *lids) - 1, 0, 1.3)
            up, down = growth * (1 - lower_share), growth * lower_share
            crop, points = respaced(crop, points, lids, np.array([[1 + up, -up], [-down, 1 + down]]))
            offset = complex(np.clip(gaze.real + squint * (1 - 2 * eye), -0.3, 0.3), gaze.imag)
            crop, points = _with_eyeball(crop, points, eye, offset, np.random.default_rng(seed))
    return crop, points


def _with_eyeball(crop: np.ndarray, points: np.ndarray, eye: int, gaze: complex, rng: np.random.Generator) -> Crop:
    """`gaze` is the pupil's place from the middle of the eye, in its widths."""
    size, (upper, lower) = width_of(points, LIDS[eye]), _outlines(points, LIDS[eye])
    middle = complex(*np.r_[upper, lower].mean(0))
    inside = np.float32(filled(blank(crop), np.r_[upper, lower[::-1]])) / 255
    if not (inside > 0.5).any():
        return crop, points
    dark, bright = np.percentile(crop[inside > 0.5], (5, 95))
    skin = np.median(cv2.getRectSubPix(np.float32(crop), (15, 7), (middle.real, middle.imag + 0.7 * size)))
    white, pupil = min(max(bright, skin) * rng.uniform(0.85, 1.35), 255), middle + gaze * size
    rows, columns = np.indices(crop.shape, np.float32)
    z = columns + 1j * rows

    def disc(centre: complex, radius: float) -> np.ndarray:
        return np.clip(radius * size + 0.5 - abs(z - centre), 0, 1)

    ball = white * (1 - rng.uniform(0.3, 1.6) * np.minimum(abs(z - middle) / size, 0.6) ** 2)
    iris, colour = IRIS * rng.uniform(0.85, 1.15), dark + (white - dark) * 0.6 * rng.random() ** 2
    for centre, radius, shade in (
        (pupil, iris, (colour + dark) / 2),
        (pupil, 0.8 * iris, colour),
        (pupil, rng.uniform(0.3, 0.6) * iris, 0.7 * dark),
        (pupil + 0.08 * size * complex(*rng.normal((0, -0.5), 0.7)), rng.uniform(-0.02, 0.04), 250),
    ):
        ball += disc(centre, radius) * (shade - ball)
    lashes = blank(crop)
    stroke(lashes, upper, rng.uniform(0.04, 0.13) * size, int(rng.integers(100, 256)))
    stroke(lashes, lower, rng.uniform(0.02, 0.08) * size, int(255 * rng.random() ** 2))
    blur = rng.uniform(0.5, 1.3)
    ball, inside, lashes = (cv2.GaussianBlur(np.float32(each), (0, 0), blur) for each in (ball, inside, lashes / 255))
    crop = crop + inside * (ball * (1 + 0.04 * smooth_noise(60, crop, rng)) - crop)
    points = points.copy()
    points[PUPILS[eye]] = pupil.real, pupil.imag
    return np.float32(crop + lashes * (np.minimum(crop, dark) - crop)), points


def paleness(crop: np.ndarray, points: np.ndarray) -> float:
    """Of the lower lip, against the upper one and the shadow under it. Between those two, it looks much like teeth."""
    upper, _, top, bottom = (line[4:-4] for line in _outlines(points, LIPS))
    places = np.r_[np.linspace(upper, top, 4), np.linspace(top, top + 1.5 * (bottom - top), 7)[1:]]
    shades = cv2.remap(crop, np.float32(places), None, cv2.INTER_LINEAR).mean(1) + 20
    return float(shades[4:7].max() ** 2 / (shades[1:4].mean() * shades[7:].min()))


def with_teethlike_lip(crop: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A shut mouth with a pale or glossy lower lip, a crease under it, and perhaps shade or a moustache over it."""
    size, (upper, upper_inner, lower_inner, lower) = width_of(points, LIPS), _outlines(points, LIPS)
    grain, down = 1 + rng.uniform(0, 0.35) * smooth_noise(90, crop, rng), np.array([0, size])

    def band(top: np.ndarray, bottom: np.ndarray, blur: float) -> np.ndarray:
        inset = rng.integers(4)
        outline = np.r_[top[inset : 16 - inset], bottom[inset : 16 - inset][::-1]]
        return cv2.GaussianBlur(np.float32(filled(blank(crop), outline)) / 255, (0, 0), blur * size) * grain

    edge = lower_inner + (lower - lower_inner) * rng.uniform(0.55, 1)
    pale = band(lower_inner + 0.02 * down, edge, rng.uniform(0.01, 0.035))
    if rng.random() < 0.15:
        pale += band(upper, upper_inner - 0.02 * down, 0.02)
    elif rng.random() < 0.75:
        top = upper + (upper_inner - upper) * rng.uniform(-0.2, 0.5) - rng.choice([0, rng.uniform(0, 0.2)]) * down
        crop = crop * (1 - rng.uniform(0.2, 0.7) * band(top, upper_inner, rng.uniform(0.015, 0.04)))
    crease = lower + (lower.mean(0) + 0.05 * down - lower) * (0, rng.uniform(0, 1.2))
    shadow = band(crease, crease + rng.uniform(0.02, 0.12) * down, rng.uniform(0.015, 0.05))
    lit = np.minimum(crop * rng.uniform(1, 2.1), 255)
    return np.float32((crop + pale * (lit - crop)) * (1 - rng.uniform(0, 0.7) * shadow)).clip(0, 255)


def with_other_lips(crop: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> Crop:
    """Pressed thin, pushed out, or pushed up by the chin."""
    is_pout = rng.random() < 0.25
    top, bottom = rng.uniform(1, 1.6, 2) if is_pout else rng.uniform(0.15, 1.2, 2)
    mixing = np.array([[top, 1 - top, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1 - bottom, bottom]])
    crop, points = respaced(crop, points, LIPS, mixing)
    z, size = to_complex(points), width_of(points, LIPS)
    if is_pout:
        return pulled(crop, points, [Pull(z[62], 0.45 * size, 0, -rng.uniform(0.25, 0.75))])
    drop, rise = 1j * size * rng.uniform(-0.02, 0.16), -1j * size * rng.uniform(0, 0.2)
    corners = (Pull(z[corner], 0.22 * size, drop) for corner in (48, 54))
    chin = Pull(z[8], 0.45 * size, 1j * size * rng.uniform(0, 0.15))
    return pulled(crop, points, [*corners, Pull(z[57], 0.4 * size, rise), chin])


def gaping(crop: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> Crop:
    """An open mouth opened further, and perhaps filled by the tongue, whose top looks much like a lip."""
    z, size = to_complex(points), width_of(points, LIPS)
    if rng.random() < TONGUES:
        (_, top, bottom, _), mouth, tongue = _outlines(points, LIPS), blank(crop), blank(crop)
        filled(mouth, np.r_[top, bottom[::-1]])
        axes = size * rng.uniform(0.6, 0.9), abs(z[66] - z[62]) * rng.uniform(0.9, 1.6)
        cv2.ellipse(tongue, ((z[66].real + rng.normal(0, 0.04 * size), z[66].imag - 1), axes, 0), 255, -1)
        shape, lip = np.float32(np.minimum(mouth, tongue)) / 255, (z[57] + z[66]) / 2
        shade = np.median(cv2.getRectSubPix(np.float32(crop), (9, 3), (lip.real, lip.imag))) * rng.uniform(0.7, 1.25)
        relief = 1 - rng.uniform(0.2, 1) * (1 - cv2.GaussianBlur(shape, (0, 0), 0.05 * size))
        crop = crop + cv2.GaussianBlur(shape, (0, 0), 1) * (
            shade * (relief + 0.05 * smooth_noise(30, crop, rng)) - crop
        )
    return pulled(crop, points, [Pull((z[57] + z[8]) / 2 + 0.1j * size, 0.42 * size, 1j * size * rng.uniform(0, 0.22))])


def grimacing(crop: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> Crop:
    """The mouth, its corners and each brow pulled by themselves."""
    z = to_complex(points)
    size, noise = abs(z[27] - z[57]), to_complex(rng.normal(size=(6, 2)).clip(-2, 2))
    pulls = [Pull(z[66], 0.3 * size, size * (0.06 * noise[0].real + 0.02j * noise[0].imag))]
    pulls += [Pull(z[i], 0.16 * size, 0.035 * size * noise[k]) for k, i in enumerate((48, 54, 57), 1)]
    pulls += [Pull(z[i] - 0.05j * size, 0.17 * size, 0.04j * size * noise[k].imag) for k, i in enumerate(BROWS, 4)]
    return pulled(crop, points, pulls)


def _outlines(points: np.ndarray, lines: Sequence[list[int]]) -> list[np.ndarray]:
    xs = np.linspace(*points[[lines[0][0], lines[0][-1]], 0], 16)
    return [np.c_[xs, ys] for ys in heights([points[line] for line in lines], xs)]
