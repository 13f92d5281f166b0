"""Changes to a TPS file. Its writer keeps the lines of a specimen that are still right."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...formats.interface import Entry, Target
from ...model.dataset import Dataset
from .amendment import Amendment, Original


def patched(original: Original, changes: Sequence[Amendment]) -> str:
    changed = {id(change.entry): change for change in changes}
    kept = (_specimen(original, changed[id(it)]) if id(it) in changed else it.text for it in original.entries)
    added = (_specimen(original, change).replace("\n", original.newline) for change in changes if not change.entry)
    return "\ufeff" * original.text.startswith("\ufeff") + "".join([*kept, *added]).removeprefix("\ufeff")


def _specimen(original: Original, change: Amendment) -> str:
    entry = change.entry or Entry(change.image, np.empty(0))
    if change.shape is None:  # the text of the first specimen includes the file's heading
        return re.split(r"^[ \t]*LM[ \t]*=", entry.text, maxsplit=1, flags=re.I | re.M)[0]
    columns = {heading: [cell] for heading, cell in {**(entry.columns or {}), **change.cells}.items()}
    scales = np.array([change.scale or entry.scale])
    one = Dataset([Path()], change.shape[None], original.scheme, scales=scales, ids=[entry.id], columns=columns)
    assert original.kind.write
    return "".join(original.kind.write(one, Target(Path(), [entry.image], [change.size], [False], [entry.text], [0])))
