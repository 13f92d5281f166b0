"""Checking an output before the work starts, so that no work, input or earlier result is lost."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._core.errors import ActiveShapeError
from .._core.files import PathName

if TYPE_CHECKING:
    from ..model.dataset import Dataset

    Read = PathName | Iterator[PathName] | Dataset | None

OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace output that already exists.")]


def check_output(path: Path, overwrite: bool, may_be_folder: bool = False) -> None:
    """Refuse a file that could not be written, or that exists and may not be replaced."""
    try:
        existing = next(place for place in (path, *path.absolute().parents) if place.exists())
    except OSError as error:
        raise ActiveShapeError(f"{path}: cannot be written: {error.strerror}") from error
    if existing != path:
        if not (existing.is_dir() and os.access(existing, os.W_OK)):
            raise ActiveShapeError(f"{path}: cannot be written: {existing} is not a writable folder")
    elif not (path.is_file() or (may_be_folder and path.is_dir())):
        raise ActiveShapeError(f"{path}: expected the name of a file to write, found a folder or a device")
    elif holds_something(path) and not overwrite:
        raise ActiveShapeError(f"{path}: already exists: pass --overwrite to replace it")


def sparing_user_files(folder: Path | None, named: Path | None = None) -> AbstractContextManager[object]:
    """For a block that writes files under names of its own choice in `folder`, and perhaps one `named` file."""
    from .._core.ledger import guarding

    return guarding(folder, [named] if named else []) if folder else nullcontext()


def holds_something(path: Path) -> bool:
    """An empty file or folder, such as mktemp makes, is no result."""
    return any(path.iterdir()) if path.is_dir() else path.is_file() and path.stat().st_size > 0


def protect_inputs(outputs: Iterable[PathName | None], *inputs: Read) -> None:
    """Refuse to replace a file that the command reads, under any name or link, whatever --overwrite says.

    A dataset stands for its landmark files and images. None, and a name that is no file's, are passed over.
    """
    at_risk = {identity: output for output in outputs if output and (identity := _identity(output))}
    if not at_risk:
        return
    for path in _paths(inputs):
        if (identity := _identity(path)) in at_risk:
            raise ActiveShapeError(f"{at_risk[identity]}: expected another file to write to, found one that is read")


def _paths(inputs: Iterable[Read]) -> Iterator[PathName]:
    from ..images import file_and_page

    for given in inputs:
        if isinstance(given, str | os.PathLike):
            yield given
        elif isinstance(given, Iterator):
            yield from given
        elif given is not None:
            yield from given.files
            yield from {file_and_page(source)[0] for source in given.sources if isinstance(source, Path)}


def _identity(path: PathName) -> tuple[int, int | str] | None:
    """What all the names of one file share, or None if there is no such file."""
    try:
        status = Path(path).stat()
    except OSError, ValueError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return status.st_dev, status.st_ino or os.path.realpath(path)  # some network drives number no files
