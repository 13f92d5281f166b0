"""A script that reads all of an HDF5 file. If damage makes the library crash or loop, only this process is lost."""

import sys
from contextlib import suppress
from typing import Any

ROWS = 256  # of any length, such as encoded pictures
MOST_BYTES = 1 << 30  # of a table that is tried


def read_whole(name: str, node: Any) -> None:
    with suppress(Exception):  # the reader proper meets the same, and says what it is
        dict(node.attrs)
        if node.nbytes <= MOST_BYTES:
            step = ROWS if node.dtype.hasobject else len(node)
            for start in range(0, len(node), step):
                node[start : start + step]


if __name__ == "__main__":
    import h5py

    with h5py.File(sys.argv[1]) as file:
        file.visititems(read_whole)
