"""Messages and progress. All go to standard error, which leaves standard output to the results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._core.errors import printable


def say(message: str) -> None:
    """Print one line."""
    print(printable(message), file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    """Such as "1 image" or "1,521 images"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress_bar(wanted: bool = True) -> Iterator[Callable[[str, float | None], None]]:
    """Yield `show(what, fraction done or None if unknown)`. The bar is drawn on a terminal only, and then cleared."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda what, fraction: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=5) as bar:
        task = bar.add_task("", total=None)

        def show(what: str, fraction: float | None) -> None:
            bar.update(task, description=what, completed=fraction, total=None if fraction is None else 1)

        yield show


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Explain the wait, once, if Numba has to compile a kernel inside the block."""
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                self.announced = True
                say("Compiling for this processor. The result is cached, so later runs start at once.")

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
