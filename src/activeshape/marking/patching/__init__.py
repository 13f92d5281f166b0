"""Changing some objects in the text of a landmark file, and nothing else in it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..._core.files import replacing
from . import coco, dlib_xml, tables, tps
from .amendment import Amendment, Original

PATCHERS: dict[str, Callable[[Original, Sequence[Amendment]], str]] = {
    **dict.fromkeys(("csv", "plain", "tsv", "muct"), tables.patched),
    "deeplabcut": tables.patched_deeplabcut,
    "coco": coco.patched,
    "dlib": dlib_xml.patched,
    "tps": tps.patched,
}


def write_patched(original: Original, changes: Sequence[Amendment], target: Path) -> None:
    text = PATCHERS[original.kind.name](original, changes) if changes else original.text
    with replacing(target) as draft:
        draft.write_bytes(text.encode(original.encoding, "surrogateescape"))


__all__ = ["PATCHERS", "Amendment", "Original", "write_patched"]
