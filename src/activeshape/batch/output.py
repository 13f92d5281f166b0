"""Where a batch's rows go: standard output, or a file that survives an interruption."""

import os
import shutil
import sqlite3
import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from .._core.errors import ActiveShapeError
from .._core.files import replacing
from .._core.ledger import NotOursError
from .inputs import Input, Stems, stamp_of
from .journal import Journal, Receipt

CHECKPOINT_SECONDS = 1.0
BLOCK = 1 << 20  # bytes


class Output:
    """Rows on a stream.

    Attributes:
        tally: counts of finished `inputs`, `failed` ones, `images`, `frames`, `empty` ones of both, and `objects`.
    """

    is_resumed = False

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.tally: Counter[str] = Counter()

    def begin(self, items: Iterator[Input], stems: Stems | None) -> None:
        """Take over what an earlier run did that still holds, and leave in `stems` those whose pictures do not."""

    def has(self, item: Input) -> bool:
        """Whether this input is taken over."""
        return False

    def write(self, rows: bytes) -> None:
        self._stream.write(rows)
        self._stream.flush()

    def finish(self, item: Input, receipt: Receipt) -> None:
        """Note that all the rows of an input are written."""
        self.tally.update(receipt.counts)


@contextmanager
def standard_output() -> Iterator[Output]:
    yield Output(sys.stdout.buffer)


@dataclass(frozen=True)
class Target:
    """An output file, and the files beside it that serve to resume.

    Rows gather in `partial` in the order in which they are made, and the `journal` says whose they are. After a run in
    which some inputs failed, the journal stays, so that those can be tried again. So do the `rows`, unless `is_csv`.
    """

    path: Path
    is_csv: bool

    @property
    def partial(self) -> Path:
        return Path(f"{os.path.abspath(self.path)}.partial")  # noqa: PTH100

    @property
    def journal(self) -> Path:
        return self.partial.with_name(f".{self.partial.stem}.journal")

    @property
    def rows(self) -> Path:
        return self.journal.with_suffix(".rows")

    def has_failures(self) -> bool:
        """Whether it is, untouched, what a run in which some inputs failed has left."""
        with suppress(sqlite3.Error):
            if self.journal.exists() and (self.is_csv or self.rows.exists()):
                with closing(Journal(self.journal)) as journal:
                    return journal["delivered"] == stamp_of(self.path) != ""
        return False


@contextmanager
def resumable_file(
    target: Target,
    settings: dict[str, str],
    arguments: list[str],
    resume: bool,
    overwrite: bool,
    deliver: Callable[[Path], None],
) -> Iterator[Output]:
    """Gather rows, and hand a file of them to `deliver` when the block ends well.

    A run that resumes must have the same `settings` as the one that it finishes, and one of the same `arguments`.
    """
    try:
        target.path.parent.mkdir(parents=True, exist_ok=True)
        retry = resume and target.has_failures()
        for file in () if target.journal.exists() else (target.partial, target.rows):
            if os.path.lexists(file):
                raise NotOursError.at(file)
        with closing(Journal(target.journal)) as journal:
            _check_partial(target.partial, journal)
            resume = retry or (resume and target.partial.exists() and journal["length"] and not journal["delivered"])
            if resume:
                _check_same_run(target, journal, settings, arguments)
            if retry:
                shutil.copyfile(target.path if target.is_csv else target.rows, target.partial)
            with closing(_JournalledOutput(target, journal, resume)) as output:
                journal["settings"], journal["arguments"], journal["delivered"] = settings, arguments, None
                if overwrite or retry:
                    journal["may replace"] = stamp_of(target.path)
                if retry:
                    output.checkpoint()
                try:
                    _check_replaceable(target.path, journal)
                    yield output
                except BaseException as error:
                    if not (output.is_worth_resuming or isinstance(error, KeyboardInterrupt)):
                        output.close()
                        _remove(journal, target.partial, target.journal, target.rows)
                    raise
                output.checkpoint()
            _conclude(target, journal, deliver, bool(output.tally["failed"]))
    except OSError as error:
        raise ActiveShapeError(f"{target.path}: cannot be written: {error.strerror or error}") from error
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise ActiveShapeError(f"{target.path}: another run is writing it") from error
        raise ActiveShapeError(f"{target.journal}: expected the journal of a run: {error}") from error


class _JournalledOutput(Output):
    """Whatever stops a run, the next one cuts the rows back to the last checkpoint."""

    def __init__(self, target: Target, journal: Journal, resume: bool) -> None:
        if not resume:
            journal.clear()
            journal.commit()
        self._journal, self._start = journal, journal["length"] or 0
        super().__init__(target.partial.open("ab"))
        self._stream.truncate(self._start)
        self._checksum = self._running_checksum = _checksum(target.partial, self._start)
        self._end, self._due = self._start, time.monotonic() + CHECKPOINT_SECONDS
        self.is_resumed = self.is_worth_resuming = resume

    def begin(self, items: Iterator[Input], stems: Stems | None) -> None:
        if stems is not None:
            self._journal.add_stems(stems)
            for stem in self._journal.stems() if self.is_resumed else ():
                stems.add(stem)
        if self.is_resumed:
            self._journal.keep_only(item for item in items if self._takes_over(item, stems))
        else:
            self._journal["header"] = self._start = self._end
            self._checksum = self._running_checksum
        self._commit()  # before any picture is removed or written

    def _takes_over(self, item: Input, stems: Stems | None) -> bool:
        receipt = self._journal.receipt(item)
        if receipt is None or "failed" in receipt.counts or receipt[:2] != (stamp_of(item.name), item.label):
            return False
        if stems is not None:
            if receipt.stem != item.stem or not all(map(os.path.exists, receipt.pictures)):
                return False
            stems.discard(item.stem)
        self.tally.update(receipt.counts)
        return True

    def has(self, item: Input) -> bool:
        return self.is_resumed and self._journal.receipt(item) is not None

    def write(self, rows: bytes) -> None:
        super().write(rows)
        self._end += len(rows)
        self._running_checksum = zlib.crc32(rows, self._running_checksum)

    def finish(self, item: Input, receipt: Receipt) -> None:
        super().finish(item, receipt)
        self._journal.add(item, self._start, self._end - self._start, receipt)
        self._start, self._checksum = self._end, self._running_checksum
        if time.monotonic() >= self._due:
            self.checkpoint()

    def checkpoint(self) -> None:
        self.is_worth_resuming = True
        self._commit()

    def close(self) -> None:
        with suppress(OSError):  # what a full disk has refused is still in the buffer
            self._stream.close()

    def _commit(self) -> None:
        os.fsync(self._stream.fileno())  # the rows reach the disk before the journal vouches for them
        self._journal["length"], self._journal["checksum"] = self._start, self._checksum
        self._journal.commit()
        self._due = time.monotonic() + CHECKPOINT_SECONDS


def _check_partial(partial: Path, journal: Journal) -> None:
    """The partial file is ours if it begins with the rows that the journal vouches for."""
    length = partial.exists() and journal["length"]
    if length and (journal["delivered"] or _checksum(partial, length) != journal["checksum"]):
        raise NotOursError.at(partial)


def _check_replaceable(path: Path, journal: Journal) -> None:
    if path.is_file() and path.stat().st_size and stamp_of(path) != journal["may replace"]:
        raise ActiveShapeError(
            f"{path}: was made or changed after this run began: move it away and pass --resume, "
            "or pass --resume --overwrite to replace it"
        )


def _checksum(path: Path, length: int) -> int:
    """Of the first `length` bytes."""
    checksum = 0
    with path.open("rb") as file:
        for done in range(0, length, BLOCK):
            checksum = zlib.crc32(file.read(min(BLOCK, length - done)), checksum)
    return checksum


def _check_same_run(target: Target, journal: Journal, settings: dict[str, str], arguments: list[str]) -> None:
    changed = [name for name in settings if settings[name] != journal["settings"].get(name)]
    if changed or set(arguments).isdisjoint(journal["arguments"]):
        what = f"another {changed[0]}" if changed else f"other inputs, such as {journal['arguments'][0]}"
        raise ActiveShapeError(
            f"{target.path}: was begun with {what}: use the same, or --overwrite instead of --resume"
        )


def _conclude(target: Target, journal: Journal, deliver: Callable[[Path], None], has_failures: bool) -> None:
    """The partial file stays as it is until the target is written, so that this can be interrupted too."""
    is_in_order = _is_in_order(journal)
    if not is_in_order:
        _copy_in_order(target, journal)
    rows = target.partial if is_in_order else target.rows
    _check_replaceable(target.path, journal)
    deliver(rows)
    if not has_failures:
        _remove(journal, target.partial, target.journal, target.rows)
        return
    if not is_in_order:
        journal.close_up(journal["header"])
    if not target.is_csv:
        rows.replace(target.rows)
    journal["length"] = (target.path if target.is_csv else target.rows).stat().st_size
    journal["delivered"] = stamp_of(target.path)
    journal.commit()
    target.partial.unlink(missing_ok=True)


def _is_in_order(journal: Journal) -> bool:
    end = journal["header"]
    for _, start, length in journal.spans():
        if start != end:
            return False
        end += length
    return end == journal["length"]


def _copy_in_order(target: Target, journal: Journal) -> None:
    with target.partial.open("rb") as source, replacing(target.rows) as draft, draft.open("wb") as copy:
        copy.write(source.read(journal["header"]))
        for _, start, length in journal.spans():
            source.seek(start)
            for done in range(0, length, BLOCK):
                copy.write(source.read(min(BLOCK, length - done)))
        copy.flush()
        os.fsync(copy.fileno())


def _remove(journal: Journal, *paths: Path) -> None:
    journal.close()
    for path in paths:
        path.unlink(missing_ok=True)
