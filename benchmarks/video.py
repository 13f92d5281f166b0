"""Decoding beside OpenCV's, and the command's memory on a short and a long video."""

import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np
from annotated import load
from batch import measured, peak_megabytes

import activeshape as asm

FRAMES = 300


def write_clip(path, face, size, count):
    """A face that circles, in H.264 as cameras write it."""
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", 30, {"preset": "veryfast"})
        (stream.codec_context.width, stream.codec_context.height), zoom = size, size[1] / len(face)
        for turn in np.arange(count) / 20:
            matrix = np.array([[zoom, 0, size[0] / 8 + 20 * np.cos(turn)], [0, zoom, 10 * np.sin(turn)]])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.warpAffine(face, matrix, size), "rgb24")))
        container.mux(stream.encode(None))
    return path


def by_opencv(path):
    capture = cv2.VideoCapture(str(path))
    while (frame := capture.read()[1]) is not None:
        yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB, dst=frame)


def rate(frames, path):
    began = time.perf_counter()
    return sum(1 for _ in frames(path)) / (time.perf_counter() - began)


def main():
    face = load("imm", "test").colour(0)
    with tempfile.TemporaryDirectory() as scratch:
        print("| Decoding to RGB, frames a second | `Video` | OpenCV |\n|---|---|---|")
        for size in (640, 360), (1280, 720):
            clip = write_clip(Path(scratch, f"{size[1]}.mp4"), face, size, FRAMES)
            ours, theirs = np.median([[rate(asm.Video, clip), rate(by_opencv, clip)] for _ in range(3)], axis=0)
            print(f"| {size[0]} x {size[1]} | {ours:.0f} | {theirs:.0f} |")
        print("\n| `locate --overlay` at 640 x 360 | Peak memory, MB |\n|---|---|")
        measured("locate", Path(scratch, "360.mp4"))  # compiles, if need be
        for count in FRAMES, 10 * FRAMES:
            clip = write_clip(Path(scratch, f"{count}.mp4"), face, (640, 360), count)
            peak = peak_megabytes("locate", clip, "-o", clip.with_suffix(".csv"), "--overlay", scratch)
            print(f"| {count:,} frames | {peak:.0f} |")


if __name__ == "__main__":
    main()
