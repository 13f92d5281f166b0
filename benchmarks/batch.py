"""`activeshape locate` as a whole process: start-up, one core against all, a cluster, and with --memory its memory."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from annotated import load
from peer_environments import start
from PIL import Image

from activeshape._core.threads import cores

COMMAND = [sys.executable, "-m", "activeshape"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


def measured(*arguments, one_core=False):
    began = time.perf_counter()
    process = start([*COMMAND, *map(str, arguments)], one_core, **QUIET)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit(f"activeshape {arguments[0]} failed")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime)


def peak_megabytes(*arguments):
    """Of the largest process, on Linux. A child's figure starts from its parent's, so a small one stands between."""
    between = "import resource as r, subprocess as s, sys; s.check_call(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"
    command = [sys.executable, "-c", between, *COMMAND, *map(str, arguments)]
    return int(subprocess.check_output(command, stderr=subprocess.DEVNULL)) / 1024


def print_start_up(photo):
    measured("locate", photo)  # compiles, if need be
    print("| Whole process | Seconds | CPU seconds |\n|---|---|---|")
    for name, arguments in {"--help": ["--help"], "locate photo.jpg": ["locate", photo]}.items():
        seconds, cpu_seconds = np.median([measured(*arguments) for _ in range(5)], axis=0)
        print(f"| `{name}` | {seconds:.2f} | {cpu_seconds:.2f} |")


def start_cluster(stack, scratch, processes):
    """The address of a scheduler on loopback with a thread for each core, in so many worker processes."""
    import distributed

    file, threads = scratch / f"scheduler{processes}.json", str(cores() // processes)
    shared = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    for role in [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", threads]] * processes]:
        process = stack.enter_context(subprocess.Popen([sys.executable, "-m", "dask", *role, *shared], **QUIET))
        stack.callback(process.kill)
    with distributed.Client(scheduler_file=file) as client:
        client.wait_for_workers(processes, timeout=60)
    return json.loads(file.read_text())["address"]


def print_rates(images, scratch):
    listing = scratch / "images.txt"
    listing.write_text("\n".join(map(str, images)))
    arguments = "locate", listing, "-o", scratch / "rates.csv", "--overwrite"
    costs = {"One core": measured(*arguments, one_core=True), f"{cores()} cores": measured(*arguments)}
    for name, processes in ("one worker with a thread a core", 1), ("a worker a core", cores()):
        with ExitStack() as stack:
            address = start_cluster(stack, scratch, processes)
            few = measured("locate", *images[:20], "--cluster", address)  # the workers import and load their kernels
            costs[f"Dask, {name}"] = whole = measured(*arguments, "--cluster", address)
    print(f"\n| {len(images):,} faces, start-up included | Images a second | Against one core |")
    print("|---|---|---|")
    for name, cost in costs.items():
        rate = len(images) / cost.seconds
        print(f"| {name} | {rate:.0f} | {costs['One core'].seconds / cost.seconds:.2f} |")
    own = (whole.cpu_seconds - few.cpu_seconds) / (len(images) - 20)
    row = (scratch / "rates.csv").stat().st_size / len(images)
    print(f"\nWith a cluster the command itself spends {own * 1e3:.2f} ms on an image, and writes {row:.0f} bytes.")


def print_memory(photo, shape, scratch):
    """All in one folder, which is the worst case for listing, and tiny, so that the run is short."""
    low, high = shape.min(0), shape.max(0)
    margin = (high - low) / 6
    Image.open(photo).crop((*(low - margin), *(high + margin))).resize((60, 60)).save(scratch / "a.jpg")
    folder = scratch / "many"
    folder.mkdir()
    print("\n| Images in one folder | Peak memory, MB |\n|---|---|")
    for first, count in (0, 10_000), (10_000, 100_000):
        for index in range(first, count):
            shutil.copyfile(scratch / "a.jpg", folder / f"{index}.jpg")
        print(f"| {count:,} | {peak_megabytes('locate', folder, '-o', scratch / 'memory.csv', '--overwrite'):.0f} |")


def main():
    faces, portraits = load("bioid", "test"), load("muct", "test")
    with tempfile.TemporaryDirectory() as folder:
        if "--memory" in sys.argv:
            print_memory(faces.sources[0], faces.shapes[0], Path(folder))
        else:
            print_start_up(portraits.sources[0])
            images = [*faces.sources, *portraits.sources]
            copies = [shutil.copyfile(image, f"{folder}/{n}{image.suffix}") for n, image in enumerate(images * 4)]
            print_rates(copies, Path(folder))


if __name__ == "__main__":
    main()
