"""How long a person waits in the marking page, measured in headless Chromium against the real command.

The browser draws in software and shares the cores with the server, so a desktop waits less. Ends with what
simulated_marker.py and simulated_reviewer.py count.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import annotated
import numpy as np
import simulated_marker
import simulated_reviewer
from playwright.sync_api import sync_playwright

import activeshape as asm

IN_PAGE = """async () => {
    const { get, post } = await import("./page/api.js");
    const { activePane, pointsOf } = await import("./page/state.js");
    const frame = () => new Promise(requestAnimationFrame);
    const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
    const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const timed = async (action) => {
        const start = performance.now();
        await action();
        return performance.now() - start;
    };
    const shown = async () => {
        do await frame(); while (document.querySelector(".pane.active").ariaBusy !== "false");
    };
    const trainedOn = async (count, meanwhile) => {
        for (let learner; (learner = await get("learner")).examples < count; await meanwhile()) {
            if (learner.problem || performance.now() > 180_000) throw new Error(learner.problem || "never trained");
        }
    };
    const refit = async (round) => {
        await pause(30);
        const start = pointsOf(activePane()), ids = Object.keys(start), id = ids[round % ids.length];
        const points = { ...start, [id]: { x: start[id].x + 6, y: start[id].y - 4, state: "placed" } };
        return timed(() => post("predict", { image: activePane().sheet.id, item: { accepted: false, points }, start }));
    };

    const times = { refit: [], next: [], busy: [] };
    await trainedOn(19, () => pause(100));
    await pause(1000);
    for (let round = 0; round < 40; round++) times.refit.push(await refit(round));
    for (let round = 0; round < 10; round++) {
        await pause(300);
        times.next.push(await timed(() => (press("d"), shown())));
    }
    times.training = await timed(async () => {
        press("Enter");
        await shown();
        await trainedOn(20, async () => times.busy.push(await refit(times.busy.length)));
    });
    return times;
}"""
IN_SHEET = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const shown = async () => {
        const start = performance.now();
        do await frame(); while (document.getElementById("review").ariaBusy !== "false");
        return performance.now() - start;
    };
    const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await shown();
    press("b");
    await new Promise((resolve) => setTimeout(resolve, 1000));
    press("b");
    await frame();
    const times = { opening: await shown(), frames: [] }, sheet = document.getElementById("sheet");
    for (let last = await frame(); times.frames.length < 300; ) {
        sheet.scrollTop += 25;
        const now = await frame();
        times.frames.push(now - last);
        last = now;
    }
    await shown();
    sheet.scrollTop = sheet.scrollHeight / 2;
    await frame();
    times.jump = await shown();
    const start = performance.now(), accept = document.getElementById("rest-accept");
    document.querySelector("footer [data-command=rest]").click();
    do await frame(); while (accept.disabled);
    accept.click();
    do await frame(); while (document.getElementById("saving").className !== "saved");
    return { ...times, accepting: performance.now() - start };
}"""


@contextmanager
def page_of(browser, folder, *options):
    """Yield the page once its first image is shown, and the seconds since the command started."""
    page = browser.new_page(viewport={"width": 1440, "height": 860})
    command = [sys.executable, "-m", "activeshape", "mark", folder, "--no-browser", *options]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            page.goto(process.stdout.readline().strip())
            page.wait_for_selector(".pane.active[aria-busy=false]", state="attached")
            yield page, time.perf_counter() - start
        finally:
            page.close()
            process.terminate()


def waits(browser, name, folder):
    """With 19 images accepted, and then the twentieth."""
    dataset = annotated.spread(annotated.load(name, "train"), 32)
    dataset = replace(dataset, sources=simulated_marker.copied(dataset.sources, folder), boxes=None)
    asm.write_dataset(dataset.subset(range(19)), folder / "accepted.csv")
    scheme = ["--scheme", dataset.scheme.name] if dataset.scheme.name else []
    with page_of(browser, folder, "--annotations", folder / "accepted.csv", *scheme) as (page, _):
        times = page.evaluate(IN_PAGE)
    cells = [f"{np.median(times[key]):.0f} ({max(times[key]):.0f})" for key in ("refit", "busy", "next")]
    return f"| {name} | {' | '.join(cells)} | {times['training'] / 1000:.2f} |"


def opening(browser, folder, count=10_000):
    first = Path(shutil.copy(annotated.load("wings", "train").sources[0], folder))
    for number in range(1, count):
        (folder / f"{number}{first.suffix}").hardlink_to(first)
    with page_of(browser, folder) as (_, seconds):
        return f"A new folder of {count:,} images, from the command's start to the first image on show: {seconds:.2f} s"


def contact_sheet(browser, folder, count=10_000):
    """Of imported predictions. The images are links to the 150 test skulls."""
    skulls = annotated.load("skulls", "test")
    copies = list(map(Path, simulated_marker.copied(skulls.sources, folder)))
    sources = [folder / f"skull_{number}.jpg" for number in range(count)]
    for number, source in enumerate(sources):
        source.hardlink_to(copies[number % len(copies)])
    shapes = skulls.shapes[np.arange(count) % len(copies)]
    confidence = np.random.default_rng(0).uniform(0.3, 1, shapes.shape[:2])
    asm.write_dataset(asm.Dataset(sources, shapes, skulls.scheme, confidence=confidence), folder / "found.csv", "csv")
    with page_of(browser, folder, "--annotations", folder / "found.csv") as (page, seconds):
        times = page.evaluate(IN_SHEET)
    median, slow = np.percentile(times["frames"], (50, 99))
    return (
        f"A contact sheet of {count:,} objects: taken in after {seconds:.1f} s, opens with every picture in "
        f"{times['opening'] / 1000:.2f} s, and fills {times['jump'] / 1000:.2f} s after a jump. "
        f"Scrolling 25 px a frame, a frame takes {median:.0f} ms (99th percentile {slow:.0f}). "
        f"Accepting them all takes {times['accepting'] / 1000:.1f} s."
    )


def timings():
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("The marking benchmark needs chromium on PATH.")
    print("| Set | Refit, ms (worst) | Refit while training | Next image, ms (worst) | Retraining on 20 images, s |")
    print("|---|---|---|---|---|")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        browser = playwright.chromium.launch(executable_path=chromium)
        for name in "wings", "skulls", "imm":
            print(waits(browser, name, Path(tempfile.mkdtemp(dir=scratch))), flush=True)
        print(f"\n{opening(browser, Path(tempfile.mkdtemp(dir=scratch)))}\n", flush=True)
        print(f"{contact_sheet(browser, Path(tempfile.mkdtemp(dir=scratch)))}\n", flush=True)


def main():
    timings()
    simulated_marker.main()
    print()
    simulated_reviewer.main()


if __name__ == "__main__":
    main()
