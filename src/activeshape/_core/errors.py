"""What the product raises and warns."""

import contextlib
import sys
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path


class ActiveShapeError(Exception):
    """Something that the user can mend. Its message is one line: the file, what was expected and what was found."""


class ActiveShapeWarning(UserWarning):
    """The job was done, but with a loss or a doubt that the user should hear of."""


def warn(message: str) -> None:
    """Issue an ActiveShapeWarning, at the line of the user's program that led to it."""
    inside = str(Path(__file__).parents[1]), contextlib.__file__
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    level = next((level for level, file in enumerate(files, 1) if not file.startswith(inside)), 1)
    warnings.warn(message, ActiveShapeWarning, stacklevel=level)


@contextlib.contextmanager
def about(subject: object) -> Iterator[None]:
    """Put a file's name, or a place in it, before the message of any ActiveShapeError in the block."""
    try:
        yield
    except ActiveShapeError as error:
        raise ActiveShapeError(f"{subject}: {error}") from error


def printable(text: str) -> str:
    """For a terminal: line breaks and escapes, which a file's name may hold, are spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
