"""Naming images in a landmark file."""

import os
from functools import cache
from pathlib import Path

from ..._core.files import PathName
from .finder import DRIVE


class ImageNamer:
    """Names images so that a landmark file in `folder` finds them again, also if both are moved together."""

    def __init__(self, folder: PathName) -> None:
        self.folder = Path(folder).resolve()
        self._prefix = cache(self._prefix_for)

    def __call__(self, image: PathName) -> str:
        parent, name = os.path.split(image)
        return self._prefix(parent) + name

    def _prefix_for(self, parent: str) -> str:
        if DRIVE.match(parent + "/") and not Path(parent).is_absolute():
            return parent + "/"  # a Windows path that was never found
        real = Path(parent).resolve()
        if real.parts[:2] != self.folder.parts[:2]:
            return real.as_posix().rstrip("/") + "/"
        return "" if real == self.folder else Path(os.path.relpath(real, self.folder)).as_posix() + "/"
