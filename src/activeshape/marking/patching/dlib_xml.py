"""Changes to dlib's XML. Only the tags of the changed parts and boxes are touched."""

import re
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import quoteattr

import numpy as np

from ..._core.files import natural
from ...formats.dlib_xml import part_names
from ...formats.interface import NO_POINTS, bounding_box
from .amendment import Amendment, Original

_ATTRIBUTES = r"""(?:\s+[^\s=/>]+\s*=\s*(?:'[^']*'|"[^"]*"))*\s*"""


def _elements(tag: str, text: str) -> Iterator[re.Match[str]]:
    """Those outside comments, each with the space before it. The group `start` is its first tag, without the end."""
    pattern = rf"<!--.*?-->|(?<!\s)\s*(?P<start><{tag}{_ATTRIBUTES})(?:/>|>.*?</{tag}\s*>)"
    return (match for match in re.finditer(pattern, text, re.S) if match["start"])


def _attribute(element: re.Match[str], name: str) -> str:
    found = re.search(rf"""\s{name}\s*=\s*(['"])(.*?)\1""", element["start"], re.S)
    return found[2].strip() if found else ""


def _with_attributes(element: str, **values: int) -> str:
    for name, value in values.items():
        element = re.sub(rf"""(\s{name}\s*=\s*(['"])).*?\2""", rf"\g<1>{value}\2", element, count=1)
    return element


def _with_child(element: str, tag: str, child: str) -> str:
    opened = element[:-2] + f"></{tag}>" if element.endswith("/>") else element
    end = len(opened[: opened.rindex(f"</{tag}")].rstrip())
    return opened[:end] + child + opened[end:]


def _replaced(text: str, replacements: dict[tuple[int, int], str]) -> str:
    pieces, done = [], 0
    for (start, end), new in sorted(replacements.items()):
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])


def patched(original: Original, changes: Sequence[Amendment]) -> str:
    text, newline = original.text, original.newline
    names = sorted({_attribute(part, "name") for part in _elements("part", text)}, key=natural)
    if len(names) != len(original.scheme):  # only a file of ours can lack one, and there the parts are numbered
        names = part_names(original.scheme)
    boxes = [box for box in _elements("box", text) if _attribute(box, "ignore").lower() not in ("1", "true")]
    box_of = dict(zip((id(entry) for entry in original.entries if entry.points is not NO_POINTS), boxes, strict=True))
    changed = {box_of[id(change.entry)]: change for change in changes if id(change.entry) in box_of}
    text = _replaced(text, {box.span(): _box(box[0], change, names, newline) for box, change in changed.items()})

    added: dict[str, str] = {}
    written = {entry.image: entry.alias or entry.image for entry in original.entries}
    for change in changes:
        if id(change.entry) not in box_of:
            blank = f"{newline}    <box top='0' left='0' width='0' height='0' from_parts='1'>{newline}    </box>"
            added[change.image] = added.get(change.image, "") + _box(blank, change, names, newline)
    images = {_attribute(image, "file"): image for image in _elements("image", text)}
    listed = {name: image for name in added if (image := images.get(name) or images.get(written.get(name, "")))}
    text = _replaced(text, {image.span(): _with_child(image[0], "image", added[n]) for n, image in listed.items()})
    new = (f"{newline}  <image file={quoteattr(n)}>{added[n]}{newline}  </image>" for n in added if n not in listed)
    return _with_child(text, "images", "".join(new))


def _box(box: str, change: Amendment, names: list[str], newline: str) -> str:
    if change.shape is None:
        return ""
    shape, parts = np.floor(change.shape + 0.5), {_attribute(part, "name"): part for part in _elements("part", box)}
    replacements, added = {}, ""
    for point in change.points:
        part = parts.get(names[point])
        old = part[0] if part else f"{newline}      <part name='{names[point]}' x='' y=''/>"
        new = "" if np.isnan(shape[point, 0]) else _with_attributes(old, x=int(shape[point, 0]), y=int(shape[point, 1]))
        if part:
            replacements[part.span()] = new
        else:
            added += new
    box = _with_child(_replaced(box, replacements), "box", added)
    if change.points and "from_parts" in box:
        left, top, width, height = map(int, bounding_box(shape))
        box = _with_attributes(box, left=left, top=top, width=width + 1, height=height + 1)
    return box
