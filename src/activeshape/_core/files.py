"""Writing files so that none is ever left half written."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from .errors import ActiveShapeError

PathName = str | PathLike[str]


@contextmanager
def replacing(path: PathName) -> Iterator[Path]:
    """Yield a temporary path with the same extension, which takes the place of `path` if the block succeeds."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with suppress(OSError):  # a private file stays private
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ActiveShapeError(f"{path}: cannot be written: {error.strerror or error}") from error
