"""The XML of dlib, imglab and ml-morph: images hold boxes, and boxes hold parts in whole pixels."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from xml.sax.saxutils import escape

import numpy as np

from .._core.errors import ActiveShapeError, warn
from .._core.limits import MAX_OBJECTS, MAX_POINTS
from ..model.dataset import Dataset, indices_by
from ..model.scheme import Scheme, check_point_count
from .interface import NO_POINTS, SHOWN, STORED, Entry, Format, Holds, Source, Target, bounding_box, given_box
from .numbers import loose_number, numbers
from .trees import parse_xml, stated_size

# dlib orders parts by sorting their names, so parts are numbered, and the scheme travels in the comment.
SCHEME_COMMENT = "activeshape scheme: "
BOX = ("left", "top", "width", "height")
ON_STORED = " (marked on the stored pixels)"  # dlib ignores EXIF; without this, a file of ours is on those shown


class _Reader:
    """Collects entries from the parser's events."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.entries: list[Entry] = []
        self.open: list[tuple[str, dict[str, str], int]] = []
        self.comment: list[str] = []
        self.parts: list[dict[str, str]] = []
        self.box_count = 0

    def text(self, text: str) -> None:
        if len(self.open) == 2 and self.open[1][0] == "comment":
            self.comment.append(text)

    def start(self, tag: str, attributes: dict[str, str], line: int) -> None:
        if tag == "part" and self.open[-1][0] == "box":
            self.parts.append(attributes)
            if len(self.parts) > MAX_POINTS:
                check_point_count(len(self.parts))
        self.open.append((tag, attributes, line))

    def end(self, tag: str) -> None:
        _, attributes, line = self.open.pop()
        if tag == "part":
            return
        if len(self.entries) > MAX_OBJECTS:
            raise ActiveShapeError(f"expected at most {MAX_OBJECTS:,} objects, found more")
        if tag == "image":
            self.entries += [] if self.box_count else [Entry(attributes.get("file", ""), NO_POINTS, f"line {line}")]
            self.box_count = 0
        elif tag == "label":
            self.source.notes.unkept.add("the labels of boxes")
        elif tag == "box":
            parts, self.parts, self.box_count = self.parts, [], self.box_count + 1
            if attributes.get("ignore", "0").lower() in ("1", "true"):
                self.source.skip("boxes marked ignore")
                return
            try:
                self.entries.append(_entry(self.open[-1][1], attributes, parts, f"line {line}"))
            except KeyError as error:
                self.source.refuse(f"line {line}", f"expected the attribute {error.args[0]}, found none")
            except ActiveShapeError as error:
                self.source.refuse(f"line {line}", error)


def _entry(image: dict[str, str], box: dict[str, str], parts: list[dict[str, str]], where: str) -> Entry:
    if any("z" in part for part in parts):
        raise ActiveShapeError("expected 2-D points, found 3-D ones")
    points = numbers([part[axis].replace(",", ".") for part in parts for axis in "xy"]).reshape(-1, 2)
    entry = Entry(_as_typed(image["file"]), points, where, labels=[part["name"].strip() for part in parts])
    entry.size, entry.alias = stated_size(image.get("width"), image.get("height")), image["file"]
    if "from_parts" not in box:
        entry.box = [loose_number(box.get(key, "")) for key in BOX]
    return entry


def _as_typed(name: str) -> str:
    """imglab declares ISO-8859-1 but copies the system's bytes, which are nearly always UTF-8."""
    with suppress(UnicodeError):
        return name.encode("latin-1").decode()
    return name


def read(source: Source) -> list[Entry]:
    reader = _Reader(source)
    parse_xml(source, "dataset", reader.start, reader.end, reader.text)
    comment = "".join(reader.comment).strip()
    scheme = _commented_scheme(comment)
    names = dict(zip(part_names(scheme), scheme.names, strict=True)) if scheme else {}
    for entry in reader.entries:
        entry.scheme, entry.marked_on = scheme, "" if not scheme else STORED if ON_STORED in comment else SHOWN
        entry.labels = [names.get(label) or _as_typed(label) for label in entry.labels or ()]
    return reader.entries


def _commented_scheme(comment: str) -> Scheme | None:
    if not comment.startswith(SCHEME_COMMENT):
        return None
    try:
        return Scheme.from_dict(json.JSONDecoder().raw_decode(comment, len(SCHEME_COMMENT))[0])
    except (ValueError, RecursionError) as error:
        raise ActiveShapeError(f"expected a scheme in JSON as the comment: {error}") from error


def part_names(scheme: Scheme) -> list[str]:
    return [str(index).zfill(max(2, len(str(len(scheme) - 1)))) for index in range(len(scheme))]


def _quoted(image: str) -> str:
    """An image's name as an attribute. dlib takes it letter for letter, so nothing can be escaped."""
    quote = '"' if "'" in image else "'"
    if re.search(f"[<{quote}\0-\x1f\ufffe\uffff]|&#?\\w+;", image):
        raise ActiveShapeError(f"expected an image's name that both dlib and XML allow, found {image!r}")
    if "&" in image:
        warn("an image's name has an &, which is written as dlib needs it: strict XML readers will refuse the file")
    return quote + image + quote


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    names, scheme = part_names(dataset.scheme), json.dumps(dataset.scheme.to_dict()) + ON_STORED * any(target.sizes)
    yield f"<?xml version='1.0' encoding='UTF-8'?>\n<dataset>\n<comment>{escape(SCHEME_COMMENT + scheme)}</comment>\n"
    yield "<images>\n"
    for image, objects in indices_by(target.images).items():
        size = target.sizes[objects[0]]
        yield f"  <image file={_quoted(image)}" + (f" width='{size[0]}' height='{size[1]}'>\n" if size else ">\n")
        for index in objects:
            shape, given = np.floor(dataset.shapes[index] + 0.5), given_box(dataset, index)
            box = given or np.add(bounding_box(shape), (0, 0, 1, 1))  # dlib counts both edge pixels
            sides = " ".join(f"{key}='{round(value)}'" for key, value in zip(BOX, box, strict=True))
            yield f"    <box {sides}>\n" if given else f"    <box {sides} from_parts='1'>\n"
            for name, (x, y) in zip(names, shape.tolist(), strict=True):
                if x == x:  # not NaN
                    yield f"      <part name='{name}' x='{int(x)}' y='{int(y)}'/>\n"
            yield "    </box>\n"
        yield "  </image>\n"
    yield "</images>\n</dataset>\n"


FORMAT = Format(
    name="dlib",
    title="dlib XML",
    suffixes=(".xml",),
    recognise=re.compile(r"<dataset[\s>]").search,
    read=read,
    write=write,
    holds=(Holds.ANY_POINTS & ~Holds.FRACTIONS)
    | Holds.WHOLE_SCHEME
    | Holds.BOXES
    | Holds.IMAGE_NAMES
    | Holds.IMAGE_SIZES,
    marked_on=STORED,
)
