"""What there is to tell of a reading: records with a problem, and what was left out."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .._core.errors import ActiveShapeError, warn

MOST_PROBLEMS = 100  # that are spelled out; the rest are counted
ENCODING_ADVICE = "expected UTF-8 text, found {}: save it as UTF-8, or pass --encoding cp1252 or utf-16"


class BadRecordsError(ActiveShapeError):
    """Several problems at once. A terminal shows `lines` one under another."""

    def __init__(self, *lines: str) -> None:
        super().__init__(*lines)
        self.lines = lines

    def __str__(self) -> str:
        return " | ".join(self.lines)


@dataclass
class Notes:
    """Shared by all the files of one reading.

    Attributes:
        skipped: counts of what is left out, by cause. They are told at once.
        unkept: what no dataset holds and no fit needs. It is told if the dataset is written.
        problems: of the first bad records.
        remarks: warnings that are of use only if the reading succeeds.
    """

    skipped: Counter[str] = field(default_factory=Counter)
    unkept: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)
    problem_count: int = 0
    remarks: list[str] = field(default_factory=list)

    def refuse(self, problem: str) -> None:
        """Note a bad record. The reading goes on, to find the others."""
        self.problem_count += 1
        if len(self.problems) < MOST_PROBLEMS:
            self.problems.append(problem)

    def check(self, path: Path, good: int, skip_bad: bool) -> None:
        """Raise the problems, unless they are to be skipped and some `good` records remain. Then tell the rest."""
        count, more = self.problem_count, self.problem_count - len(self.problems)
        listed = self.problems + [f"{path}: and {more:,} more"] * bool(more)
        if not good:
            others = f" (and all its other records have problems too: {count - 1:,})" * (count > 1)
            nothing = f"{path}: expected landmarks, found {self._left_out() or 'none'}"
            raise ActiveShapeError(self.problems[0] + others if count else nothing)
        if count == 1 and not skip_bad:
            raise ActiveShapeError(f"{listed[0]} (--skip-bad goes on without it)")
        if count and not skip_bad:
            raise BadRecordsError(
                *listed, f"{path}: {count:,} problems; --skip-bad goes on with the {good:,} good objects"
            )
        for remark in self.remarks:
            warn(remark)
        for problem in listed:
            warn(f"left out: {problem}")
        if +self.skipped:
            warn(f"{path}: left out {self._left_out()}")

    def _left_out(self) -> str:
        causes = (+self.skipped).most_common()
        return "; ".join(f"{what}: {count:,}" for what, count in causes[:10]) + "; ..." * (len(causes) > 10)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before whatever goes wrong."""
    try:
        yield
    except ActiveShapeError as error:
        raise ActiveShapeError(f"{path}{', ' if str(error).startswith('line ') else ': '}{error}") from error
    except OSError as error:
        raise ActiveShapeError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeError as error:
        raise ActiveShapeError(f"{path}: {ENCODING_ADVICE.format('another encoding')}") from error
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise ActiveShapeError(f"{path}: {error}") from error
