"""A TPS file as specimens, and a specimen as sections that each start with a line KEY=value."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from ..._core.errors import ActiveShapeError
from ..._core.limits import MAX_POINTS
from ...model.scheme import check_point_count
from ..interface import SHOWN, Entry, Source
from ..numbers import count, loose_number, point_rows, without_comments
from .curves import curved_scheme

COMMENT, VARIABLES = "comment", "variables"  # the columns for COMMENT=, and for VARIABLES= that are not name=value
AS_SHOWN = "marked on the image as a viewer shows it"  # our comment, where EXIF turns an image
KNOWN_KEYS = {"LM", "CURVES", "OUTLINES", "POINTS", "IMAGE", "ID", "SCALE", "COMMENT", "VARIABLES"}
CODED_OUTLINES = ("CHAIN", "RADII", "RADIIXY")
PADDED = re.compile(r"\.([0-9]*0)?\s")  # tpsDig pads its numbers with zeros, and we do not


class Section(NamedTuple):
    """`line` has its ending; `body` is all the lines up to the next with a key."""

    key: str
    value: str
    line: str
    body: str


def read(source: Source) -> Iterator[Entry]:
    text = source.text(newline="").rstrip("\x1a")
    text = text if "\n" in text else text.replace("\r", "\n")
    text += "" if text.endswith("\n") else "\r\n" if "\r\n" in text else "\n"
    at, is_first = 1, True
    for specimen, own in _specimens(text):
        preamble = specimen.count("\n", 0, specimen.index(own[0].line)) if is_first else 0
        try:
            entry = entry_of(own, at + preamble)
        except ActiveShapeError as error:
            source.notes.refuse(f"{source.path}, {error}")
        else:
            entry.text = specimen
            if not entry.marked_on and _was_written_by_us(entry):
                entry.marked_on = SHOWN
            for key in (section.key for section in own if section.key not in KNOWN_KEYS):
                if key in CODED_OUTLINES:
                    source.skip("outlines coded as CHAIN= or RADII=")
                else:
                    source.notes.unkept.add(f"{key:.20}=")
            yield entry
        at, is_first = at + specimen.count("\n"), False
    if is_first:
        raise ActiveShapeError("expected a TPS file, found no line that starts with LM=")


def sections(text: str) -> Iterator[tuple[int, Section]]:
    """Each with its place in a text that ends with a line break."""
    equals = text.find("=")
    start = text.rfind("\n", 0, equals) + 1
    while equals >= 0:
        end = text.index("\n", equals) + 1
        key, value = text[start:equals].strip("\ufeff \t").upper(), text[equals + 1 : end].strip()
        equals = text.find("=", end)
        following = text.rfind("\n", end - 1, equals) + 1 if equals >= 0 else len(text)
        yield start, Section(key, value, text[start:end], text[end:following])
        start = following


def _specimens(text: str) -> Iterator[tuple[str, list[Section]]]:
    """The text of each, and its sections. Whatever comes before the first is part of that one's text."""
    own: list[Section] = []
    begin = 0
    for start, section in sections(text):
        if section.key in ("LM", "LM3"):
            if own:
                yield text[begin:start], own
                begin = start
            own = [section]
        elif 0 < len(own) <= 2 * MAX_POINTS:
            own.append(section)
    if own:
        yield text[begin:], own


def points_of(section: Section) -> np.ndarray:
    """Those of an LM= or POINTS= section, with NaN for the missing ones."""
    stated, points = (section.value.split() or [""])[0], point_rows(section.body)
    if len(points) != count(stated, f"{section.key}="):
        raise ActiveShapeError(f"expected {stated} points after {section.key}={stated}, found {len(points)}")
    if "-1" in section.body:
        points[(points == -1).all(1)] = np.nan
    return points


def entry_of(own: list[Section], at: int) -> Entry:
    """A specimen whose first section is on this line."""
    blocks, keys, comments = [], {}, []
    for section in own:
        key, value, _, body = section
        try:
            if key in ("LM", "POINTS"):
                blocks.append(points_of(section))
                if key == "LM" and len(words := value.split(None, 1)) > 1:
                    keys["ID"] = words[1]
            elif key == "LM3":
                raise ActiveShapeError("expected 2-D points, found 3-D ones (LM3=)")
            elif key == "COMMENT":
                comments += [value, *filter(None, map(str.strip, body.splitlines()))]
            elif body and key not in CODED_OUTLINES and (stray := without_comments(body).strip()):
                raise ActiveShapeError(f"expected LM= or another key after {key}=, found {stray!r:.40}")
            elif key == "IMAGE" and key in keys:
                raise ActiveShapeError("expected one IMAGE= a specimen, found a second")
            else:
                keys[key] = value
        except ActiveShapeError as error:
            earlier = own[: next(place for place, other in enumerate(own) if other is section)]
            at += sum(1 + other.body.count("\n") for other in earlier)
            raise ActiveShapeError(f"line {at}: {error}") from error
    name = keys.get("ID", "")
    # geomorph writes no IMAGE=, and the image's name as the ID.
    entry = Entry(keys.get("IMAGE", "" if name.isdigit() else name), blocks[0], f"line {at}", id=name)
    try:
        if "SCALE" in keys:
            entry.scale = loose_number(keys["SCALE"]) or np.nan
        if len(blocks) > 1 and len(points := np.concatenate(blocks)):
            check_point_count(len(blocks))
            entry.points, entry.scheme = points, curved_scheme(tuple(map(len, blocks)))
    except ActiveShapeError as error:
        raise ActiveShapeError(f"{entry.where}: {error}") from error
    if comments or "VARIABLES" in keys:
        entry.marked_on = SHOWN if AS_SHOWN in comments else ""
        comment = "\n".join(line for line in comments if line != AS_SHOWN)
        entry.columns = ({COMMENT: comment} if comment else {}) | _variables(keys.get("VARIABLES", ""))
    return entry


def _variables(text: str) -> dict[str, str]:
    pairs = [pair.split("=") for pair in text.split(",")]
    if all(len(pair) == 2 and pair[0].strip() for pair in pairs):
        return {unquote(name.strip()): unquote(value.strip()) for name, value in pairs}
    return {VARIABLES: text} if text else {}


def _was_written_by_us(entry: Entry) -> bool:
    """The first release had no comment for turned images. Its ids were its images' names; its exports lay two deep."""
    stem = entry.image.rpartition("/")[2].rpartition(".")[0]
    is_named_so = stem == entry.id or entry.image.startswith("../../")
    return bool(stem) and is_named_so and "\r" not in entry.text and not PADDED.search(entry.text, 0, 200)
