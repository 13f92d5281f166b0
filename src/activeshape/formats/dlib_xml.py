"""The XML of dlib, imglab and ml-morph: images hold boxes, and boxes hold parts in whole pixels."""

import json
import re
from collections.abc import Iterator, Sequence
from xml.parsers import expat
from xml.sax.saxutils import escape

import numpy as np

from .._core.errors import ActiveShapeError, warn
from ..dataset import Dataset, indices_by
from ..limits import MAX_NESTING, MAX_OBJECTS, MAX_POINTS, MAX_TREE_BYTES
from ..scheme import Scheme, check_point_count
from .base import Entry, Format, Source, bounding_box, given_box, known_size
from .numbers import loose_number
from .trees import stated_size

# dlib orders parts by sorting their names, so parts are numbered, and the scheme travels in the comment.
SCHEME_COMMENT = "activeshape scheme: "
BOX = ("left", "top", "width", "height")
_BARE_AMPERSAND = re.compile(rb"&(?!#?\w+;|\0)")  # imglab does not escape file names


class _Reader:
    """Collects entries from expat's events."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.entries: list[Entry] = []
        self.open: list[tuple[str, dict[str, str]]] = []
        self.comment: list[str] = []
        self.labels: list[str] = []
        self.points: list[tuple[float, float]] = []
        self.parser = expat.ParserCreate(source.encoding)
        self.parser.StartElementHandler, self.parser.EndElementHandler = self.start, self.end
        self.parser.CharacterDataHandler, self.parser.StartDoctypeDeclHandler = self.text, self.doctype

    def doctype(self, name: str, system: str | None, public: str | None, has_declarations: bool) -> None:
        if has_declarations or system:
            raise ActiveShapeError("expected plain XML, found a DOCTYPE: entities are not expanded")

    def text(self, text: str) -> None:
        if len(self.open) == 2 and self.open[1][0] == "comment":
            self.comment.append(text)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self.open and tag != "dataset":
            raise ActiveShapeError(f"expected dlib's <dataset>, found <{tag:.40}>")
        if len(self.open) == MAX_NESTING:
            raise ActiveShapeError(f"expected XML nested at most {MAX_NESTING} deep, found deeper")
        if tag == "part" and self.open[-1][0] == "box":
            if "z" in attributes:
                raise ActiveShapeError("expected 2-D points, found 3-D ones")
            self.labels.append(_attribute(attributes, "name").strip())
            self.points.append((loose_number(_attribute(attributes, "x")), loose_number(_attribute(attributes, "y"))))
            if len(self.points) > MAX_POINTS:
                check_point_count(len(self.points))
        self.open.append((tag, attributes))

    def end(self, tag: str) -> None:
        _, box = self.open.pop()
        if tag != "box":
            return
        labels, points, self.labels, self.points = self.labels, self.points, [], []
        if box.get("ignore", "0").lower() in ("1", "true"):
            self.source.skipped["boxes marked ignore"] += 1
            return
        if len(self.entries) == MAX_OBJECTS:
            raise ActiveShapeError(f"expected at most {MAX_OBJECTS:,} objects, found more")
        image, where = self.open[-1][1], f"line {self.parser.CurrentLineNumber}"
        entry = Entry(_attribute(image, "file"), np.array(points).reshape(-1, 2), where, labels=labels)
        entry.size = stated_size(image.get("width"), image.get("height"))
        if "from_parts" not in box:
            entry.box = [loose_number(box.get(key, "")) for key in BOX]
        self.entries.append(entry)


def _attribute(attributes: dict[str, str], key: str) -> str:
    if key not in attributes:
        raise ActiveShapeError(f"expected the attribute {key}, found only {list(attributes)!s:.60}")
    return attributes[key]


def read(source: Source) -> list[Entry]:
    source.check_size(MAX_TREE_BYTES)
    reader = _Reader(source)
    try:
        reader.parser.Parse(_BARE_AMPERSAND.sub(b"&amp;", source.path.read_bytes().lstrip()), True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two for encodings that expat lacks
        raise ActiveShapeError(f"expected XML: {error}") from error
    except ActiveShapeError as error:
        raise ActiveShapeError(f"line {reader.parser.CurrentLineNumber}: {error}") from error
    scheme = _commented_scheme("".join(reader.comment).strip())
    names = dict(zip(_part_names(scheme), scheme.names, strict=True)) if scheme else {}
    for entry in reader.entries:
        entry.scheme = scheme
        entry.labels = [names.get(label, label) for label in entry.labels or ()]
    return reader.entries


def _commented_scheme(comment: str) -> Scheme | None:
    if not comment.startswith(SCHEME_COMMENT):
        return None
    try:
        return Scheme.from_dict(json.JSONDecoder().raw_decode(comment, len(SCHEME_COMMENT))[0])
    except (ValueError, RecursionError) as error:
        raise ActiveShapeError(f"expected a scheme in JSON as the comment: {error}") from error


def _part_names(scheme: Scheme) -> list[str]:
    return [str(index).zfill(max(2, len(str(len(scheme) - 1)))) for index in range(len(scheme))]


def _quoted(image: str) -> str:
    """An image's name as an attribute. dlib takes it letter for letter, so nothing can be escaped."""
    quote = '"' if "'" in image else "'"
    if re.search(f"[<{quote}\0-\x1f\ufffe\uffff]|&#?\\w+;", image):
        raise ActiveShapeError(f"expected an image's name that both dlib and XML allow, found {image!r}")
    if "&" in image:
        warn("an image's name has an &, which is written as dlib needs it: strict XML readers will refuse the file")
    return quote + image + quote


def write(dataset: Dataset, images: Sequence[str]) -> Iterator[str]:
    names, scheme = _part_names(dataset.scheme), json.dumps(dataset.scheme.to_dict())
    yield f"<?xml version='1.0' encoding='UTF-8'?>\n<dataset>\n<comment>{escape(SCHEME_COMMENT + scheme)}</comment>\n"
    yield "<images>\n"
    for image, objects in indices_by(images).items():
        size = known_size(dataset, objects[0])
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
    holds=("point names", "contours", "the rest of the scheme", "boxes", "missing points", "image names"),
)
