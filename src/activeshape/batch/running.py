"""A whole batch, from the listed inputs to the last row."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from .._core.errors import ActiveShapeError
from .._core.ledger import NotOursError, guarding
from .._core.threads import cores
from ..formats import TRACK_FORMATS
from ..formats.boxes import Boxes
from ..formats.lookup.namer import ImageNamer
from .checklist import write_checklist
from .delivery import Row, by_input, read_rows, write_landmarks, write_tracks
from .gallery import Gallery
from .inputs import Input, Inputs
from .job import Job, Outcome
from .journal import Receipt
from .local import on_this_machine
from .output import Output, Target, resumable_file, standard_output
from .videos import Frames, with_frames
from .workers import Workers, in_order

REMARKS = ("unscaled", "overruled")  # the counts for which some inputs are named
NAMED = 5


@dataclass(frozen=True, kw_only=True)
class Batch:
    """What to do, and where.

    Attributes:
        arguments: what the user typed for the `inputs`.
        target: the output, or None for standard output.
        checklist: where to list the target's rows, worst first.
        format: the name of the target's format.
        settings: what a resumed run must share with the one that it finishes.
        cluster: the address of a Dask scheduler, to use instead of `cores`.
        say: tells the user a line.
        examples: for each of REMARKS, the first few inputs that it was made of.
    """

    arguments: Sequence[str]
    inputs: Inputs
    job: Job
    gallery: Gallery
    boxes: Boxes | None = None
    target: Target | None = None
    checklist: Path | None = None
    format: str = "csv"
    settings: dict[str, str]
    resume: bool = False
    overwrite: bool = False
    cores: int | None = None
    cluster: str | None = None
    say: Callable[[str], None]
    examples: dict[str, list[str]] = field(default_factory=lambda: {remark: [] for remark in REMARKS})

    def __post_init__(self) -> None:
        for stem in self.gallery.earlier_stems() if self.overwrite else ():
            self.inputs.stems.add(stem)

    def run(self, progress: Callable[[Counter[str], float], None]) -> Counter[str]:
        """Write every input's rows in order, and return the output's tally.

        `progress` is given the tally so far, and the share of the inputs that is done.
        """
        in_the_way = () if self.overwrite or self.resume else self.earlier_pictures()
        if picture := min(in_the_way, key=lambda path: (len(path.parts), path), default=None):
            raise ActiveShapeError(f"{picture}: already exists: pass --overwrite to replace it")
        with ExitStack() as last, self._workers() as workers, self._output() as output:
            last.enter_context(self.gallery.drafting())  # it ends when no worker is writing any more
            if not output.is_resumed:
                output.write(self.job.columns.header())
            output.begin(self._labelled(), self.inputs.stems if self.job.pictures else None)
            self.gallery.remove_earlier(self.inputs.stems)
            remaining = (self._with_boxes(item) for item in self._labelled() if not output.has(item))
            with closing(with_frames(self.job, self.cores or cores(), in_order(workers, remaining))) as inputs:
                for item, outcome, frames in inputs:
                    self._record(item, outcome, frames, output, progress)
        return output.tally

    def earlier_pictures(self) -> Iterator[Path]:
        return self.gallery.earlier(self.inputs.stems)

    def is_up_to_date(self) -> bool:
        """Whether a finished target has no newer input and, as far as it says, no others."""
        assert self.target is not None
        written = self.target.path.stat().st_mtime
        for item in self.inputs:
            if item.fault or (not item.is_camera and _last_change(item.name) > written):
                return False
        try:
            return not self.target.is_csv or all(_is_of(item, next(own)) for item, own in self._rows(self.target.path))
        except ValueError, IndexError:
            return False

    def _record(
        self,
        item: Input,
        first: Outcome,
        frames: Frames | None,
        output: Output,
        progress: Callable[[Counter[str], float], None],
    ) -> None:
        counts, pictures = Counter(inputs=1), set[Path]()

        def write(outcomes: Iterable[Outcome]) -> None:
            for outcome in outcomes:
                output.write(outcome.rows)
                counts.update(outcome.counts)
                if outcome.error:
                    counts["failed"] = 1
                    self.say(f"error: {outcome.error}")
                for picture in outcome.pictures:
                    is_frame = first.has_frames and picture.path.suffix == ".png"
                    pictures.add(picture.path.parent if is_frame else picture.path)
                    try:
                        self.gallery.add(picture, item.stem)
                    except NotOursError as error:  # the rows and the other pictures are still good
                        counts["failed"] = counts["blocked"] = 1
                        self.say(f"error: {error}")
                if outcome.share:
                    so_far = output.tally + counts + Counter(followed=outcome.followed)
                    progress(so_far, (output.tally["inputs"] + outcome.share) / len(self.inputs))

        if frames is None:
            write([first])
        elif self.format in ("csv", *TRACK_FORMATS):
            write(frames)
        else:
            write([self.job.failure(item, f"{item.name}: expected CSV for the pages of a stack, found {self.format}")])
        for remark, names in self.examples.items():
            if remark in counts:
                counts[f"{remark} inputs"] = 1
                names += [item.name] * (len(names) < NAMED)
        output.finish(item, Receipt(first.stamp, item.label, item.stem, counts, list(map(str, pictures))))
        progress(output.tally, output.tally["inputs"] / len(self.inputs))

    def _labelled(self) -> Iterator[Input]:
        # A file names its images from its own folder, so that it can be trained on from anywhere.
        label = ImageNamer(self.target.path.parent) if self.target else str
        for item in self.inputs:
            yield item._replace(
                label=item.name if item.is_camera or Path(item.name).is_absolute() else label(item.name)
            )

    def _with_boxes(self, item: Input) -> Input:
        return (
            item if self.boxes is None else item._replace(boxes=self.boxes.get(Path(os.path.realpath(item.name)), ()))
        )

    def _workers(self) -> AbstractContextManager[Workers]:
        if self.cluster is None:
            return on_this_machine(self.job, self.cores or cores(), len(self.inputs) - self.inputs.video_count)
        from .cluster import on_cluster

        return on_cluster(self.job, self.cluster, self.say)

    def _output(self) -> AbstractContextManager[Output]:
        if self.target is None:
            return standard_output()
        arguments = [os.path.abspath(argument) for argument in self.arguments]  # noqa: PTH100 - some are patterns
        return resumable_file(self.target, self.settings, arguments, self.resume, self.overwrite, self._deliver)

    def _rows(self, path: Path) -> Iterator[tuple[Input, Iterator[Row]]]:
        return by_input(read_rows(path, self.job.model.scheme), self._labelled())

    def _deliver(self, rows: Path) -> None:
        assert self.target is not None
        path, scheme = self.target.path, self.job.model.scheme
        if self.checklist:
            write_checklist(self._rows(rows), self.job.model, self.checklist)
        if self.format == "csv":
            rows.replace(path)
        elif self.format in TRACK_FORMATS:
            with guarding(path, named=[path]):
                write_tracks(lambda: self._rows(rows), scheme, path, self.format, self.job.wanted.limit == 1)
        else:
            write_landmarks(self._rows(rows), scheme, path, self.format, self.job.wanted.one, self.say)


def _is_of(item: Input, row: Row) -> bool:
    return row.image == item.label.encode(errors="backslashreplace").decode()


def _last_change(name: str) -> float:
    try:
        status = Path(name).stat()
    except OSError:
        return float("inf")
    return max(status.st_mtime, status.st_ctime)
