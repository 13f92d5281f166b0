"""How long a person waits with a video of 102,000 frames, measured in headless Chromium against the real command.

The video is clips/flies-long.mp4 (1024 x 1024 pixels) 34 times over, which is 68 minutes. Its tracks are those in the
table beside it. The browser draws in software and shares the cores with the server, so a desktop waits less.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from frame_picking import answers
from playwright.sync_api import sync_playwright

import activeshape as asm
from activeshape.formats import results
from activeshape.formats.tables.cells import csv_row
from activeshape.marking.picking import pick
from activeshape.marking.videos import FIRST_FRAMES

REPEATS = 34
IN_PAGE = """async () => {
    const { player, seek, swap, survey, togglePlaying, pause } = await import("./page/proofreading.js");
    const timed = async (action, start = performance.now()) => (await action(), (performance.now() - start) / 1000);
    const opening = await timed(async () => {
        do await new Promise(requestAnimationFrame); while (!player.picture);
    }, 0);
    const seeking = await timed(() => seek(70_125));
    const swapping = await timed(() => (swap(), survey()));
    const [first, shown] = [player.frame, new Set()];
    togglePlaying();
    const playing = await timed(async () => {
        while (player.shown < first + 300) shown.add((await new Promise(requestAnimationFrame), player.shown));
    });
    pause();
    return {
        "Open the page, s": opening,
        "Go to a far frame, s": seeking,
        "Swap two ids, s": swapping,
        "Frames played a second": 300 / playing,
        "Frames drawn a second": shown.size / playing,
    };
}"""


def repeat_video(clip, video):
    """The packets are copied as they are. Returns the number of frames in one round."""
    with av.open(clip) as source, av.open(video, "w") as target:
        stream = target.add_stream_from_template(own := source.streams.video[0])
        packets = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in source.demux(own) if p.size]
        for start in range(0, REPEATS * own.duration, own.duration):
            for content, pts, dts, is_key in packets:
                packet = av.Packet(content)
                packet.stream, packet.time_base, packet.is_keyframe = stream, own.time_base, is_key
                packet.pts, packet.dts = start + pts, start + dts
                target.mux(packet)
    return len(packets)


def write_tracks(clip, length, video, table):
    frames = answers(clip)
    cells = {
        frame: [",".join(f"{x:.3f},{y:.3f},0.900" for x, y in shape).replace("nan", "") for shape in shapes]
        for frame, shapes in frames.items()
    }
    with table.open("w") as file:
        file.write(csv_row(*results.header(asm.Scheme.numbered(len(frames[0][0])))))
        for frame in range(REPEATS * length):
            file.writelines(
                f"{video.name},{frame},{n},true,0.9,{row},\n" for n, row in enumerate(cells[frame % length])
            )


@contextmanager
def marking(title, *arguments):
    command = [sys.executable, "-m", "activeshape", "mark", *arguments, "--no-browser"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().strip()
        print(f"| {title}, s | {time.perf_counter() - started:.1f} |", flush=True)
        try:
            yield address
        finally:
            server.terminate()


def main():
    if not os.environ.get("ACTIVESHAPE_DATA"):
        raise SystemExit("Set ACTIVESHAPE_DATA to the folder of annotated image sets.")
    clip = Path(os.environ["ACTIVESHAPE_DATA"]) / "clips/flies-long.mp4"
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        video, table = Path(folder, "hour.mp4"), Path(folder, "tracks.csv")
        write_tracks(clip, repeat_video(clip, video), video, table)
        started = time.process_time()
        pick({video: []}, FIRST_FRAMES)
        print(f"| What | Result |\n|---|--:|\n| Pick the first frames, CPU s | {time.process_time() - started:.1f} |")
        before = sum(os.times()[2:4])
        with marking("Start, taking the tracks in", video, "--annotations", table):
            pass
        print(f"| The same, CPU s | {sum(os.times()[2:4]) - before:.1f} |")
        with marking("Start again", video, "--annotations", table) as address:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(address)
            for what, value in page.evaluate(IN_PAGE).items():
                print(f"| {what} | {np.round(value, 2)} |")


if __name__ == "__main__":
    main()
