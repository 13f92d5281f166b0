"""Handing work out and taking the results back in order, with only a few in flight."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol

from .inputs import Input
from .job import Outcome

Pending = Callable[[], list[Outcome]]  # waits for them


class Workers(Protocol):
    """This machine's cores or a cluster. `chunk` is how many images are worth one hand-over."""

    chunk: int

    def count(self) -> int: ...

    def submit(self, items: Sequence[Input]) -> Pending: ...


def in_order(workers: Workers, items: Iterable[Input]) -> Iterator[tuple[Input, Outcome]]:
    """Each input with its outcome. Chunks start small, so that a short batch is shared out too."""
    remaining = iter(items)
    pending: deque[tuple[list[Input], Pending]] = deque()
    sent = 0

    def oldest() -> Iterator[tuple[Input, Outcome]]:
        chunk, outcomes = pending.popleft()
        return zip(chunk, outcomes(), strict=True)

    while chunk := list(islice(remaining, min(workers.chunk, 1 + sent // (4 * workers.count())))):
        pending.append((chunk, workers.submit(chunk)))
        sent += len(chunk)
        while len(pending) > 4 * workers.count():
            yield from oldest()
    while pending:
        yield from oldest()
