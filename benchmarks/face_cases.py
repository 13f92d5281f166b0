"""The bundled models on hard faces, and on FairFace's groups of people.

    python benchmarks/face_cases.py                     covers, open mouths, small and dim faces, blinks, winks and gaze
    python benchmarks/face_cases.py FAIRFACE CACHE      FairFace's `val`, against the teacher: see tools/face_models

Errors are in % of the distance between the outer eye corners or, as that vanishes in profile, of FairFace's radius.
"""

import csv
import os
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from annotated import load
from peer_cases import NINE, nine

import activeshape as asm
from activeshape.geometry import radius

sys.path.append(str(Path(__file__).parents[1] / "tools" / "face_models"))
from meshes import head_axes, labels, meshes_of

MODELS = "face", "face68"
VALIDATION = 5000
MARGIN = 45  # pixels of repeated edge around each of FairFace's tight crops


def masked(image, shape, rng):
    outline = shape[[29, *range(2, 15)]].round().astype(np.int32)
    return cv2.fillPoly(image.copy(), [outline], int(rng.integers(20, 240)), cv2.LINE_AA), 1


def dim(image, shape, rng):
    return (0.12 * image + rng.normal(0, 1.5, image.shape)).clip(0, 255).astype(np.uint8), 1


def small(image, shape, rng):
    scale = 28 / np.ptp(shape[:, 0])
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), scale


def print_changed(faces):
    """A face is found if an ok fit has its eye corners within 10%."""
    cases = {
        "As they are": lambda image, shape, rng: (image, 1),
        "With a plain mask from nose to chin": masked,
        "At an eighth of the brightness, with noise": dim,
        "28 px wide": small,
    }
    print("| 300-W's test faces | Model | Found | Error of nine points | Confidence of eyes; of lips |")
    print("|---|---|--:|--:|--:|")
    for case, change in cases.items():
        for name in MODELS:
            rng, rows = np.random.default_rng(0), []
            for i, truth in enumerate(nine(faces)):
                image, scale = change(faces.image(i), faces.shapes[i], rng)
                for fit in asm.load_model(name).locate(image):
                    found = (np.array([fit[point] for point in NINE]) + 0.5) / scale - 0.5
                    errors = np.linalg.norm(found - truth, axis=1) / np.linalg.norm(truth[0] - truth[3])
                    if errors[:4].mean() < 0.1:
                        parts = ([part in point for point in fit.scheme.names] for part in ("eye", "lip"))
                        rows.append([errors.mean(), *(fit.confidence[part].mean() for part in parts)])
            error, eyes, lips = np.mean(rows, 0)
            print(f"| {case} | {name} | {len(rows) / len(faces):.1%} | {error:.2%} | {eyes:.2f}; {lips:.2f} |")


def print_open_mouths(faces):
    gaps = np.linalg.norm(faces.shapes[:, 62] - faces.shapes[:, 66], axis=1)
    wide = np.flatnonzero(gaps >= 0.2 * np.linalg.norm(faces.shapes[:, 36] - faces.shapes[:, 45], axis=1))
    print(f"\n| {len(wide)} open mouths | Gap, over the true one | Mean miss |\n|---|--:|--:|")
    for name in MODELS:
        fits = [asm.load_model(name).fit(faces.image(i)) for i in wide]
        ratios = [np.linalg.norm(fit["upper_lip_bottom"] - fit["lower_lip_top"]) for fit in fits] / gaps[wide]
        print(f"| {name} | {ratios.mean():.2f} | {abs(ratios - 1).mean():.1%} |")


def print_misjudged_mouths(faces):
    """Those whose `openness` is out by more than 0.1."""
    truth = np.array([asm.faces.openness(shape).mouth for shape in faces.shapes])
    print(f"\n| {len(faces)} mouths | Too open | Too shut |\n|---|--:|--:|")
    for name in MODELS:
        fits = (asm.load_model(name).fit(faces.image(i)) for i in range(len(faces)))
        errors = [asm.faces.openness(fit).mouth for fit in fits] - truth
        print(f"| {name} | {(errors > 0.1).sum()} | {(errors < -0.1).sum()} |")


def print_eyes(folder):
    """On clips of people who talk to the camera. Their closures are model-labelled, by MediaPipe."""
    with (folder / "closures.csv").open(newline="") as file:
        closures = list(csv.DictReader(file))
    print("\n| Talking | Clear closures seen | Frames shut elsewhere | Mean gaze from the camera |\n|---|--:|--:|--:|")
    for name in MODELS:
        seen, elsewhere, gazes = [], [], []
        for clip in sorted(folder.glob("*.mp4")):
            tracker = asm.Tracker(name, max_objects=1)
            fits = [tracker.update(frame)[0] for frame in asm.Video(clip)]
            shut, near = np.array([any(asm.faces.eyes_shut(fit)) for fit in fits]), np.zeros(len(fits), bool)
            for row in (row for row in closures if row["clip"] == clip.name):
                first, last = int(row["first"]), int(row["last"])
                near[max(first - 1, 0) : last + 2] = True
                seen += [shut[first : last + 1].any()] * (row["kind"] == "clear")
            elsewhere += shut[~near].tolist()
            gazes += [abs(gaze) for gaze in map(asm.faces.gaze_yaw, fits) if not np.isnan(gaze)]
        gaze = f"{np.mean(gazes):.1f} degrees" if gazes else ""
        print(f"| {name} | {sum(seen)} of {len(seen)} | {sum(elsewhere)} of {len(elsewhere)} | {gaze} |")


def print_winks(folder):
    """Each is one side of a face in a blink, joined to the other side of it a fifth of a second earlier or later."""
    with (folder / "closures.csv").open(newline="") as file:
        blinks = [row for row in csv.DictReader(file) if row["kind"] == "clear"]
    print("\n| Winks | The shut eye's openness over the other's: median, greatest | Seen as winks |\n|---|--:|--:|")
    for name in MODELS:
        model, rows = asm.load_model(name), []
        for blink in blinks:
            frames, first, last = list(asm.Video(folder / blink["clip"])), int(blink["first"]), int(blink["last"])
            shut = min(frames[first : last + 1], key=lambda frame: sum(asm.faces.openness(model.fit(frame))[:2]))
            wide = frames[first - 5 if first >= 5 else last + 5]
            left = ((model.fit(wide)["nose_tip"][0] - np.arange(wide.shape[1])[:, None]) / 8 + 0.5).clip(0, 1)
            for eye, share in enumerate((left, 1 - left)):
                fit = model.fit(np.uint8(share * shut + (1 - share) * wide))
                opening, is_shut = asm.faces.openness(fit), asm.faces.eyes_shut(fit)
                rows.append((opening[eye] / opening[1 - eye], is_shut[eye] and not is_shut[1 - eye]))
        ratios, seen = np.transpose(rows)
        print(f"| {name} | {np.median(ratios):.2f}, {ratios.max():.2f} | {seen.sum():.0f} of {len(seen)} |")


def against_teacher(model, paths, meshes):
    """For each image: whether the teacher found it, whether we did, our error and our angles'. And its true yaw."""
    labelled = np.isfinite(meshes).all((1, 2, 3))
    shapes, poses = np.full((len(paths), len(model.scheme), 2), np.nan), np.full((len(paths), 3), np.nan)
    shapes[labelled] = labels(meshes[labelled], model.scheme)[0] + MARGIN
    poses[labelled] = [asm.faces.HeadPose.of(axes) for axes in head_axes(meshes[labelled])]
    rows = np.c_[labelled, np.zeros(len(paths)), np.full((len(paths), 4), np.nan)]
    for row, path, shape, pose in zip(rows, paths, shapes, poses, strict=True):
        image = np.pad(asm.read_image(path), MARGIN, mode="edge")
        for fit in model.locate(image, max_objects=1):
            if abs(fit.points.mean(0) - len(image) / 2).max() < 60 and fit.box[3] > 90:
                error = np.linalg.norm(fit.points - shape, axis=1).mean() / radius(shape) if row[0] else np.nan
                row[1:] = 1, error, *abs(asm.faces.head_pose(fit) - pose)
    return rows, poses[:, 0]


def print_groups(fairface, cache):
    with (fairface / "fairface_label_val.csv").open(newline="") as file:
        people = list(csv.reader(file))[1 : VALIDATION + 1]
    paths, groups = [fairface / person[0] for person in people], defaultdict(list)
    for column in 1, 2, 3:
        for i in sorted(range(len(people)), key=lambda i: people[i][column]):
            groups[people[i][column]].append(i)
    meshes = meshes_of(paths, cache / "val.npy")
    (first, yaws), (second, _) = (against_teacher(asm.load_model(name), paths, meshes) for name in MODELS)
    groups = {"All": np.arange(len(people)), **groups, "Turned over 30 degrees": np.flatnonzero(abs(yaws) > 30)}
    print("| Group | Images | Teacher found | `face` found | Its error | `face68` found | Its error |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for group, members in groups.items():
        cells = [*np.nanmean(first[members, :3], 0), *np.nanmean(second[members, 1:3], 0)]
        print(f"| {group} | {len(members)} | {' | '.join(f'{cell:.1%}' for cell in cells)} |")
    print("\n| Mean distance from the teacher, degrees | Yaw | Pitch | Roll |\n|---|--:|--:|--:|")
    for name, rows in zip(MODELS, (first, second), strict=True):
        print(f"| {name} | {' | '.join(f'{angle:.1f}' for angle in np.nanmean(rows[:, 3:], 0))} |")


def main(*folders):
    if folders:
        print_groups(*map(Path, folders))
    else:
        faces = load("300w", "test")
        print_changed(faces)
        print_open_mouths(faces)
        print_misjudged_mouths(faces)
        print_eyes(talking := Path(os.environ["ACTIVESHAPE_DATA"]) / "talking")
        print_winks(talking)


if __name__ == "__main__":
    main(*sys.argv[1:])
