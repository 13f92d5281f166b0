"""The `activeshape` command. Each module named in COMMANDS has a `command` function, and imports heavy things in it."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from .. import __version__
from .._core.errors import ActiveShapeError, ActiveShapeWarning
from .console import say

COMMANDS = ["demo", "locate", "mark", "train", "convert", "evaluate", "inspect", "measure", "reproduce"]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 on success, 1 on failure, 2 on wrong usage, 130 on Ctrl-C."""
    # Plain help, because importing Rich would double the wait for it. Typer itself handles Ctrl-C and a closed pipe.
    app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, add_completion=False, no_args_is_help=True)
    app.callback()(_options)
    for name in COMMANDS:
        command = import_module(f".{name}", __name__).command
        app.command(name, cls=_Command, short_help=(command.__doc__ or "").partition("\n")[0])(command)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # as the files are, on every system
    with warnings.catch_warnings():
        warnings.simplefilter("default", ActiveShapeWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        try:
            app(_unexpanded() if arguments is None else arguments, prog_name="activeshape")
        except (ActiveShapeError, OSError) as error:  # the latter such as a full disk behind standard output
            for line in getattr(error, "lines", [error]):
                say(f"error: {line}")
            sys.exit(1)


def _unexpanded() -> list[str] | None:
    """On Windows, Typer expands the patterns of a command line that it reads itself. `locate` has its own rules."""
    if sys.platform == "win32" and sys.argv[1:2] == ["locate"]:
        return [os.path.expanduser(argument) for argument in sys.argv[1:]]  # noqa: PTH111 - it keeps the rest as typed
    return None


class _Command(TyperCommand):
    """Plain help with its options in groups, which Typer has only through Rich."""

    def format_options(self, context: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(context):
            if record := parameter.get_help_record(context):
                title = getattr(parameter, "rich_help_panel", None) or f"{parameter.param_type_name.title()}s"
                groups.setdefault(title, []).append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"activeshape {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Mark a few images, train in seconds, and locate the same landmarks in thousands more."""
