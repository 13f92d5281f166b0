"""Time activeshape beside dlib, Stasm and MediaPipe: in one run, in alternating blocks of images, with default threads.

    python benchmarks/peers.py                   every row; dlib's training on the large sets takes many minutes
    python benchmarks/peers.py face "dct-*"      rows by name or pattern; --list shows the names
    python benchmarks/peers.py --machine busy    on every core beside a busy process; or idle; by default, on one core

The peers are installed on first use under benchmarks/.peers, or $ACTIVESHAPE_PEERS. Stasm needs a C++ compiler and
OpenCV's headers (Debian's libopencv-dev). The annotated sets are read from $ACTIVESHAPE_DATA.
"""

import argparse
import functools
import subprocess
import sys
import tempfile
import time
from contextlib import closing, nullcontext
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import peer_cases as cases
from annotated import load, spread
from peer_environments import PeerError, Worker, busy_process, start

import activeshape as asm
from activeshape import metrics
from activeshape.training.methods import METHODS

US = "activeshape"
BLOCK = cases.CLIP
NOTE = """
Times are medians. The ratio is the peer's time over ours. Errors of face models are means over nine points that all
of them have, in % of the distance between the outer eye corners, over the images where both programs found a face.
The bundled model may have been trained on the MUCT portraits of the rows that start from a file or a frame, so only
the rows given a box, which use BioID, compare accuracy fairly. Errors after training are on that set's test split."""


class Bench:
    """One run. Each public method is a kind of row, and returns the cells that follow the row's name."""

    def __init__(self, count, training_count, folder, one_core):
        self.count, self.training_count, self.folder, self.one_core = count, training_count, Path(folder), one_core
        self._model = functools.cache(self._train)

    def given_box(self, method, peer):
        faces, truth = cases.boxed_faces(self.count)
        ours = [{**face, "model": self._model(method)} for face in faces]
        return self._race(peer, ("given_box", ours), ("given_box", faces), truth)

    def from_file(self, job, peer):
        files, truth = cases.portraits(self.count)
        return self._race(peer, (job, files), (job, files), truth)

    def large_photo(self, faces):
        files, truth = cases.large_photos(max(2, self.count // 25), self.folder, faces)
        return ["Pillow, decoding", *self._race(US, ("all_faces", files), ("decode", files), truth, block=1)[1:]]

    def tracking(self):
        frames, truth = cases.clips(self.count, self.folder)
        return self._race("mediapipe", ("track", frames), ("track", frames), truth)

    def training(self, name, few=None):
        dataset, test = load(name, "train"), spread(load(name, "test"), self.count)
        case = cases.training_case(spread(dataset, min(few or len(dataset), self.training_count)))
        seconds, errors, reference = [], [], test.scheme.reference
        for program in US, "dlib":
            with closing(Worker(program, self.one_core)) as worker:
                seconds.append(worker.run("train", [case])[0]["cpu"])
                found = np.array([reply["points"] for reply in worker.run("fit_trained", cases.with_boxes(test))])
            if reference:
                errors.append(f"{metrics.relative_errors(found, test.shapes, reference).mean():.2%}")
            else:
                errors.append(f"{metrics.mean_errors(found, test.shapes).mean():.2f} px")
        return ["dlib", "", "", "", *_compared(seconds, "s"), *errors]

    def process(self, *arguments, compiled=True):
        """A whole command, with a new portrait for each `FILE`."""
        seconds = []
        for case in cases.portraits(1 + min(self.count, 9) if compiled else 1)[0]:
            command = [sys.executable, "-m", US, *(case["path"] if word == "FILE" else word for word in arguments)]
            environment = {} if compiled else {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=self.folder)}
            began = time.perf_counter()
            process = start(command, self.one_core, environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            _, messages = process.communicate()
            seconds.append(time.perf_counter() - began)
            if process.returncode:
                raise PeerError(messages.strip().rpartition("\n")[2])
        return ["", f"{np.median(seconds[1:] if compiled else seconds):.2f} s", *[""] * 7]

    def _train(self, method):
        """The path of a model of this method, learned from MUCT's three frontal cameras."""
        if method == "face":
            return method
        faces, path = load("muct", "train"), self.folder / f"{method}.asm"
        frontal = faces.subset([source.name[5] in "ade" for source in faces.sources])
        asm.train(spread(frontal, self.training_count), method=method).save(path)
        return str(path)

    def _race(self, peer, ours, theirs, truth, block=BLOCK):
        """Each side is a job and its cases. The two take turns, a block at a time, and turns at going first."""
        with closing(Worker(US, self.one_core)) as us, closing(Worker(peer, self.one_core)) as them:
            sides = [(us, *ours, []), (them, *theirs, [])]
            for worker, job, inputs, _ in sides:
                worker.run(job, inputs[:3])  # loads models and compiled code
            for number, first in enumerate(range(0, len(truth), block)):
                for worker, job, inputs, replies in sides[:: -1 if number % 2 else 1]:
                    replies += worker.run(job, inputs[first : first + block])
        wall, cpu = np.median([[[reply["seconds"], reply["cpu"]] for reply in side[3]] for side in sides], axis=1).T
        found = np.array([[reply["points"] or truth[0] * np.nan for reply in side[3]] for side in sides])
        errors = metrics.relative_errors(found, truth, cases.EYE_CORNERS)
        located = np.isfinite(errors)
        common = located[located.any(1)].all(0)
        reached = [
            f"{values[common].mean():.2%}" + f" ({(~hits).sum()} missed)" * (not hits.all()) if hits.any() else ""
            for values, hits in zip(errors, located, strict=True)
        ]
        return [peer, *_compared(1000 * wall, "ms"), *_compared(1000 * cpu, "ms"), *reached]


def _compared(times, unit):
    return *(f"{value:.2f} {unit}" for value in times), f"{times[1] / times[0]:.2f}"


ROWS = {
    "face": lambda bench: bench.given_box("face", "dlib"),
    "dct-dlib": lambda bench: bench.given_box("dct", "dlib"),
    **{
        f"{name}-stasm": functools.partial(Bench.given_box, method=name, peer="stasm")
        for name in METHODS
        if ".search." in METHODS[name]
    },
    "portrait": lambda bench: bench.from_file("one_face", "mediapipe"),
    "all-faces": lambda bench: bench.from_file("all_faces", "dlib"),
    "24-megapixels": lambda bench: bench.large_photo(faces=True),
    "24-megapixels-empty": lambda bench: bench.large_photo(faces=False),
    "tracking": Bench.tracking,
    "train-300w": lambda bench: bench.training("300w"),
    "train-muct": lambda bench: bench.training("muct"),
    "few-imm": lambda bench: bench.training("imm", few=10),
    "few-wings": lambda bench: bench.training("wings", few=5),
    "few-skulls": lambda bench: bench.training("skulls", few=10),
    "few-chests": lambda bench: bench.training("chests", few=10),
    "command-locate": lambda bench: bench.process("locate", "FILE"),
    "command-help": lambda bench: bench.process("--help"),
    "command-first-run": lambda bench: bench.process("locate", "FILE", compiled=False),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", default=["*"], metavar="ROW")
    parser.add_argument("--list", action="store_true", help="print the rows' names")
    parser.add_argument("--count", type=int, default=200, help="images to time in each row (default 200)")
    parser.add_argument("--training-count", type=int, default=sys.maxsize, help="images to train on (default all)")
    parser.add_argument("--machine", choices=("one-core", "idle", "busy"), default="one-core")
    options = parser.parse_args()
    if unknown := [pattern for pattern in options.rows if not any(fnmatch(name, pattern) for name in ROWS)]:
        parser.error(f"expected rows among {', '.join(ROWS)}, found {unknown[0]}")
    names = [name for name in ROWS if any(fnmatch(name, pattern) for pattern in options.rows)]
    if options.list:
        print(*names, sep="\n")
        return 0

    failed = False
    print("| Row | Peer | Ours | Theirs | Ratio | Our CPU | Their CPU | Ratio | Our error | Their error |")
    print("|---|---|" + "--:|" * 8, flush=True)
    with tempfile.TemporaryDirectory() as folder, busy_process() if options.machine == "busy" else nullcontext():
        bench = Bench(options.count, options.training_count, folder, options.machine == "one-core")
        for name in names:
            try:
                cells = ROWS[name](bench)
            except (PeerError, asm.ActiveShapeError) as error:
                cells, failed = [f"not measured: {error}", *[""] * 8], True
            print("|", " | ".join([name, *cells]), "|", flush=True)
    print(NOTE)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
