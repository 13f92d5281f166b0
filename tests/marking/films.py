"""Drawn videos of fish, and tracks of them with the faults that a tracker makes."""

import numpy as np
from clips import write_clip
from drawn import NAMES, background, draw_fish, fish_shape

import activeshape as asm
from activeshape.images import FramePath

SCHEME = asm.Scheme(names=NAMES, contours=((*range(8), 0),))
LENGTH, MEETING, LOST, FOUND, GHOST = 120, 40, 80, 90, 100


def film(path, poses, size=(240, 200), **options):
    """`poses` has, for each frame, the centre, radius and degrees of each fish. Returns their shapes."""
    water = background(np.random.default_rng(0), *size)
    shapes = [[fish_shape(np.random.default_rng(n), *pose) for n, pose in enumerate(each)] for each in poses]
    frames = [water.copy() for _ in poses]
    for frame, own in zip(frames, shapes, strict=True):
        for shape in own:
            draw_fish(frame, shape)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_clip(path, frames, preset="veryfast", **options)
    return shapes


def one_fish(path, count=240, **options):
    """It swims round and round. Returns its shape in each frame."""
    turns = np.arange(count) / 17
    poses = [[((120 + 25 * np.cos(t), 100 + 25 * np.sin(0.7 * t)), 40, 10 * np.sin(2.3 * t))] for t in turns]
    return np.array(film(path, poses, **options))[:, 0]


def two_fish(path):
    """They pass each other at the frame MEETING. Returns (frames, fish, points, 2)."""
    steps = np.arange(LENGTH) - MEETING
    poses = [[((300 - 2.8 * t, 168 - t * t / 90), 26, 0), ((300 + 3.2 * t, 200 + t * t / 70), 26, 180)] for t in steps]
    return np.array(film(path, poses, (640, 360)))


def faulty_tracks(video, shapes, file):
    """The ids are swapped at the meeting. The first fish is lost, and comes back as 2. Track 3 is a false find."""
    rows = []
    for frame, (first, second) in enumerate(shapes):
        if not LOST <= frame < FOUND:
            rows.append((frame, 2 if frame >= FOUND else int(frame >= MEETING), first))
        rows.append((frame, int(frame < MEETING), second))
        rows += [(frame, 3, shapes[0, 0] + (60, -80))] * (GHOST <= frame < GHOST + 3)
    dataset = asm.Dataset(
        sources=[FramePath(video, frame) for frame, *_ in rows],
        shapes=np.array([shape for *_, shape in rows]),
        scheme=SCHEME,
        columns={"object": [track for _, track, _ in rows], "time": [f"{frame / 30:.6f}" for frame, *_ in rows]}
        | {"encounter": [str(1 - track) * (frame == MEETING) for frame, track, _ in rows]},
        confidence=np.full((len(rows), len(NAMES)), 0.9),
    )
    asm.write_dataset(dataset, file)
    return file
