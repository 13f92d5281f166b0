"""Checking an output before the work starts, so that neither the work nor an earlier result is lost."""

import os
from pathlib import Path
from typing import Annotated

import typer

from .._core.errors import ActiveShapeError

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


def holds_something(path: Path) -> bool:
    """An empty file or folder, such as mktemp makes, is no result."""
    return any(path.iterdir()) if path.is_dir() else path.is_file() and path.stat().st_size > 0
