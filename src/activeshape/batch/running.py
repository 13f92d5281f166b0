"""A whole batch, from the arguments to the last row."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from .._core.errors import ActiveShapeError, ActiveShapeWarning, warn
from .._core.threads import cores
from ..dataset import Dataset
from ..formats import read_dataset, write_dataset
from ..formats.boxes import Boxes
from ..formats.lookup.namer import ImageNamer
from .inputs import Input, find_inputs
from .job import Job, Outcome
from .local import on_this_machine
from .output import Output, resumable_file, standard_output
from .workers import Workers, in_order


@dataclass(frozen=True, kw_only=True)
class Batch:
    """What to do, and where.

    Attributes:
        arguments: images, videos, folders, patterns, list files and camera indices.
        target: the output, or None for standard output.
        format: the name of the target's format.
        settings: what a resumed run must share with the one that it finishes.
        cluster: the address of a Dask scheduler, to use instead of `cores`.
    """

    arguments: Sequence[str]
    job: Job
    boxes: Boxes | None = None
    target: Path | None = None
    format: str = "csv"
    settings: dict[str, str]
    resume: bool = False
    overwrite: bool = False
    cores: int | None = None
    cluster: str | None = None

    def run(self, say: Callable[[str], None], progress: Callable[[Counter[str], float], None]) -> Counter[str]:
        """Write every input's rows in order, and return the output's tally.

        `progress` is given the tally so far, and the share that is done of the input in hand.
        """
        with self._workers(say) as workers, self._output() as output:

            def record(outcome: Outcome, kind: str) -> None:
                output.write(outcome.rows)
                if outcome.error:
                    output.tally["failed"] += 1
                    say(f"error: {outcome.error}")
                else:
                    output.tally.update({kind: 1}, objects=outcome.objects, empty=not outcome.objects)
                progress(output.tally, outcome.share)

            for is_video, items in groupby(self._remaining(output), lambda item: item.is_video and not item.fault):
                if is_video:
                    # Each frame starts from the last, so a video cannot be shared out; here its rows can stream.
                    for item in items:
                        with closing(self.job.track(item)) as frames:
                            for outcome in frames:
                                record(outcome, "frames")
                        output.finish(item.name)
                else:
                    for outcome in in_order(workers, items):
                        record(outcome, "images")
                        output.finish(outcome.name)
        return output.tally

    def inputs(self) -> Iterator[Input]:
        return find_inputs(self.arguments, self.job.pictures.includes)

    def _remaining(self, output: Output) -> Iterator[Input]:
        # A file names its images from its own folder, so that it can be trained on from anywhere.
        label = ImageNamer(self.target.parent) if self.target else str
        for item in self.inputs():
            if output.has(item.name):
                continue
            if item.is_video and self.format != "csv":
                raise ActiveShapeError(f"{item.name}: expected CSV for a video's frames, found {self.format}")
            if not (self.overwrite or self.resume):
                self.job.pictures.refuse_existing(item)
            as_typed = item.is_camera or Path(item.name).is_absolute()
            boxes = None if self.boxes is None else self.boxes.get(Path(os.path.realpath(item.name)), ())
            yield replace(item, label=item.name if as_typed else label(item.name), boxes=boxes)

    def _workers(self, say: Callable[[str], None]) -> AbstractContextManager[Workers]:
        if self.cluster is None:
            return on_this_machine(self.job, self.cores or cores())
        from .cluster import on_cluster

        return on_cluster(self.job, self.cluster, say)

    def _output(self) -> AbstractContextManager[Output]:
        if self.target is None:
            return standard_output(self.job.header())
        return resumable_file(self.target, self.job.header(), self.settings, self.resume, self._deliver)

    def _deliver(self, rows: Path, tally: Counter[str]) -> None:
        assert self.target is not None
        if self.format == "csv":
            rows.replace(self.target)
            return
        scheme = self.job.model.scheme
        with warnings.catch_warnings(action="ignore", category=ActiveShapeWarning):  # about the rows that are not ok
            found = read_dataset(rows, "csv", scheme=scheme) if tally["objects"] else None
        write_dataset(found or Dataset([], np.zeros((0, len(scheme), 2)), scheme), self.target, self.format)
        warn(f"{self.target}: unlike csv, {self.format} keeps no scores, confidences or rows that are not ok")
