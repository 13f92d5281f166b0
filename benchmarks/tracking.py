"""The tracker's jitter beside dlib's, its recovery from a sudden move, and its speed, on scenes with known motion."""

import subprocess
import time

import cv2
import dlib
import numpy as np
from annotated import load, spread
from peer_environments import python_of

import activeshape as asm

NOISE = 4  # grey levels
FRAMES = 40
FACES = 6


def film(image, shifts, rng, size=(640, 480), noise=NOISE):
    """Grey frames of an image moved by each shift, with fresh noise in each."""
    for x, y in shifts:
        matrix = np.array([[1, 0, x], [0, 1, y]], float)
        moved = cv2.warpAffine(np.float32(image), matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        yield (moved + noise * rng.standard_normal(moved.shape, np.float32)).round().clip(0, 255).astype(np.uint8)


def tracked(frames, **options):
    """(frames, n, 2) the points of the first object; NaN where it is lost."""
    tracker = asm.Tracker(**options)
    fits = [tracker.update(frame).get(0) for frame in frames]
    return np.array([fit.points if fit else np.full((76, 2), np.nan) for fit in fits])


def jitter(points, shifts):
    """The root mean square distance of the points from their own mean place, once the known motion is taken out."""
    still = points - shifts[:, None]
    return np.sqrt(still.var(0).sum(1).mean())


def dlib_tracker():
    """dlib at its steadiest: it detects once, and its box is then moved by the true motion."""
    find = "import importlib.util as u; print(u.find_spec('face_recognition_models').submodule_search_locations[0])"
    folder = subprocess.check_output([python_of("dlib"), "-c", find], text=True).strip()
    predictor = dlib.shape_predictor(f"{folder}/models/shape_predictor_68_face_landmarks.dat")
    detector = dlib.get_frontal_face_detector()

    def follow(frames, shifts):
        box = max(detector(frames[0]), key=dlib.rectangle.area)
        boxes = [dlib.translate_rect(box, dlib.point(round(x), round(y))) for x, y in shifts]
        shapes = [predictor(frame, moved) for frame, moved in zip(frames, boxes, strict=True)]
        return np.array([[(point.x, point.y) for point in shape.parts()] for shape in shapes])

    return follow


def print_jitter(images, rng):
    by_dlib = dlib_tracker()
    print("| Scene | Jitter, px | Without steadying | dlib | Ratio to dlib | Worst face's ratio | Lag, px |")
    print("|---|---|---|---|---|---|---|")
    for scene, speed, noise in ("Still", 0, NOISE), ("Still, twice the noise", 0, 2 * NOISE), ("Slow pan", 0.4, NOISE):
        shifts, rows = np.arange(FRAMES)[:, None] * [speed, speed / 3], []
        for image in images:
            frames = list(film(image, shifts, rng, noise=noise))
            steady, raw = tracked(frames), tracked(frames, steady=False)
            lag = np.linalg.norm((raw - steady)[FRAMES // 2 :].mean((0, 1)))
            rows.append([*(jitter(points, shifts) for points in (steady, raw, by_dlib(frames, shifts))), lag])
        (ours, raw, peer, lag), worst = np.mean(rows, 0), max(row[0] / row[2] for row in rows)
        print(f"| {scene} | {ours:.3f} | {raw:.3f} | {peer:.3f} | {ours / peer:.2f} | {worst:.2f} | {lag:.3f} |")


def print_recovery(images, rng):
    print("\n| Sudden move, px | Usual distance from a still's fit, px | In that frame | 1 later | 2 later |")
    print("|---|---|---|---|---|")
    for jump in 3, 15, 60, 300:
        shifts, rows = np.where(np.arange(13)[:, None] < 10, [0, 0], [0.96 * jump, 0.28 * jump]), []
        for image in images:
            points = tracked(film(image, shifts, rng, (960, 600))) - shifts[:, None]
            errors = np.linalg.norm(points - asm.locate(image)[0].points, axis=2).mean(1)
            rows.append([errors[:10].mean(), *errors[10:]])
        print(f"| {jump} | {' | '.join(f'{error:.2f}' for error in np.mean(rows, 0))} |")


def print_speed(images, rng):
    turns = np.linspace(0, 2 * np.pi, FRAMES, endpoint=False)
    shifts = np.c_[320 + 30 * np.cos(turns), 120 + 15 * np.sin(turns)]
    cases = {"RGB": (True, None), "Grey": (False, None), "RGB, `max_objects=1`": (True, 1)}
    rates = {name: [] for name in cases}
    for image in images:
        grey = list(film(image, shifts, rng, (1280, 720)))
        colour = [cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) for frame in grey]
        for name, (in_colour, max_objects) in cases.items():
            frames, tracker = 6 * (colour if in_colour else grey), asm.Tracker("face", max_objects)
            start = time.process_time()
            assert all(tracker.update(frame) for frame in frames)
            rates[name].append(len(frames) / (time.process_time() - start))
    print("\n| One face at 720p, one core, searches included | Frames a second |\n|---|---|")
    for name, values in rates.items():
        print(f"| {name} | {np.median(values):.0f} |")


def main():
    faces, rng = spread(load("imm", "test"), FACES), np.random.default_rng(0)
    images = [faces.image(index) for index in range(len(faces))]
    for table in print_jitter, print_recovery, print_speed:
        table(images, rng)


if __name__ == "__main__":
    main()
