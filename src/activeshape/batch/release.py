"""Telling whether two installations give the same rows."""

import functools
import zlib
from pathlib import Path

from .. import __version__


@functools.cache
def release() -> str:
    """The version and a checksum of the code, since clones from between two releases state the same version."""
    checksum = 0
    for file in sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix):
        checksum = zlib.crc32(file.read_bytes().replace(b"\r", b""), checksum)
    return f"{__version__} ({checksum:08x})"
