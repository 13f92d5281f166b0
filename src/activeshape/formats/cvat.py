"""CVAT's own XML, for images and for video: skeletons, sets of points, or single labelled points."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element, TreeBuilder

import numpy as np

from .._core.errors import ActiveShapeError
from ..images.names import VIDEO_SUFFIXES
from ..model.scheme import Scheme, check_point_count
from .base import CATEGORY, HIDDEN_POINTS, NO_POINTS, SPLIT, Entry, Format, Size, Source
from .drawings import POINT, POLYGON, RECTANGLE, Drawn, box_around, drawn_objects
from .edges import contours_of
from .numbers import count, loose_number, numbers
from .trees import parse_xml, stated_size

_EDGE = re.compile(r'data-node-from="([0-9]{1,4})"[^>]{0,300}?data-node-to="([0-9]{1,4})"')
_NODE = re.compile(r'data-node-id="([0-9]{1,4})"[^>]{0,300}?data-label-name="([^"]{0,300})"')


@dataclass
class Canvas:
    """An image or a frame, and the elements that are drawn on it."""

    name: str
    where: str
    size: Size | None
    elements: list[Element] = field(default_factory=list)
    alias: str = ""
    split: str = ""


def read(source: Source) -> Iterator[Entry]:
    builder = TreeBuilder()
    parse_xml(
        source, "annotations", lambda tag, attributes, _: builder.start(tag, attributes), builder.end, builder.data
    )
    root = builder.close()
    canvases, schemes = list(_canvases(root, source)), _skeletons(root, source)
    if not canvases:
        raise ActiveShapeError("expected CVAT's <image> or <track> in <annotations>, found neither")
    if root.find(".//points[@occluded='1']") is not None:
        source.notes.unkept.add(HIDDEN_POINTS)
    sets = [element for canvas in canvases for element in canvas.elements if element.tag == "points"]
    tallies = Counter((element.get("label"), element.get("points", "").count(";") + 1) for element in sets)
    usual = {label: length for (label, length), _ in reversed(tallies.most_common())}
    for canvas in canvases:
        try:
            entries = list(_objects(canvas, schemes, usual, source))
        except ActiveShapeError as error:
            source.refuse(f"{canvas.where} ({canvas.name:.80})", error)
            continue
        for entry in entries:
            entry.size, entry.alias = canvas.size, canvas.alias
            entry.columns = (entry.columns or {}) | ({SPLIT: canvas.split} if canvas.split else {})
            yield entry


def _canvases(root: Element, source: Source) -> Iterator[Canvas]:
    video = (root.findtext("meta//source") or "").strip()
    video = video if video.lower().endswith(VIDEO_SUFFIXES) else ""
    for image in root.iterfind("image"):
        size, place = stated_size(image.get("width"), image.get("height")), image.get("id", "")
        alias = f"{video}#{place}" if video else ""
        yield Canvas(image.get("name", ""), f"image {place:.20}", size, list(image), alias, image.get("subset", ""))
    size = stated_size(*(root.findtext(f"meta//original_size/{side}", "").strip() for side in ("width", "height")))
    frames: dict[int, list[Element]] = {}
    for track in root.iterfind("track"):
        for element in track:
            if "frame" in element.attrib and element.get("outside") != "1":
                element.attrib = {key: track.get(key, "") for key in ("label", "group_id")} | element.attrib
                element.set("track", track.get("id", ""))
                frames.setdefault(count(element.attrib["frame"], "a frame"), []).append(element)
    for number, elements in sorted(frames.items()):
        names = [f"{video}#{number}"] * bool(video) + [f"frame_{number:06}", ""]
        yield Canvas(names[0], f"frame {number}", size, elements, names[1])


def _skeletons(root: Element, source: Source) -> dict[str, Scheme]:
    """By label: the points are the labels that have it as their parent, and the edges are in a drawing."""
    labels = {
        (label.findtext("parent", ""), label.findtext("name", "")): label for label in root.iterfind("meta//label")
    }
    children: dict[str, list[str]] = {}
    for parent, name in labels:
        children.setdefault(parent, []).append(name.strip())
    schemes = {}
    for name in children.keys() - {""}:
        scheme = Scheme(names=tuple(children[name]))
        drawing = "".join(svg.text or "" for svg in labels.get(("", name), Element("")).iterfind("svg"))
        nodes = {node: scheme.names.index(label) for node, label in _NODE.findall(drawing) if label in scheme.names}
        edges = [[nodes.get(end, int(end) - 1) for end in edge] for edge in _EDGE.findall(drawing)]
        schemes[name] = replace(scheme, contours=contours_of(edges, len(scheme), source))
    return schemes


def _objects(
    canvas: Canvas, schemes: dict[str, Scheme], usual: dict[str | None, int], source: Source
) -> Iterator[Entry]:
    """A skeleton is an object. So is a set of points, if all have one label; otherwise each is a part of one."""
    are_objects = len(usual) == 1 and max(usual.values()) > 1
    wholes = [e for e in canvas.elements if e.tag == "skeleton" or (e.tag == "points" and are_objects and not schemes)]
    taken = set(wholes)
    drawn = [shape for element in canvas.elements if element not in taken for shape in _drawn(element, usual)]
    if not wholes and not schemes and not are_objects:
        yield from drawn_objects(canvas.name, drawn, source, canvas.where)
        return
    rectangles, boxed = [shape for shape in drawn if shape.kind == RECTANGLE], 0
    for element in wholes:
        entry = _skeleton(element, schemes) if element.tag == "skeleton" else Entry("", _corners(element))
        entry.image, entry.where, entry.part = canvas.name, canvas.where, element.get("label", "")
        entry.columns = {CATEGORY: entry.part} | {
            it.get("name", ""): it.text or "" for it in element.iterfind("attribute")
        }
        entry.columns |= {"track": element.attrib["track"]} if "track" in element.attrib else {}
        own = [one for one in rectangles if one.group == _group(element)] if len(wholes) * len(rectangles) < 1e4 else []
        entry.box = box_around(entry.points, own)
        boxed += bool(entry.box)
        yield entry
    source.skip("rectangles that are not one object's box", max(len(rectangles) - boxed, 0))
    for kind in (shape.kind for shape in drawn if shape.kind != RECTANGLE):
        source.skip(f"shapes of the type {kind!r:.40}")
    if not wholes:
        yield Entry(canvas.name, NO_POINTS, canvas.where)


def _skeleton(element: Element, schemes: dict[str, Scheme]) -> Entry:
    marks = list(element.iterfind("points"))
    scheme = Scheme(names=tuple(mark.get("label", "").strip() for mark in marks))
    points = np.array([(np.nan, np.nan) if mark.get("outside") == "1" else _corners(mark)[0] for mark in marks])
    known = schemes.get(element.get("label", ""), scheme)
    if not set(scheme.names) <= set(known.names):
        return Entry("", points, scheme=scheme)
    shape = np.full((len(known), 2), np.nan)
    shape[[known.names.index(name) for name in scheme.names]] = points
    return Entry("", shape, scheme=known)


def _drawn(element: Element, usual: dict[str | None, int]) -> list[Drawn]:
    label, group = element.get("label", "").strip(), _group(element)
    if element.tag == "box" and not loose_number(element.get("rotation", "0")):
        sides = [loose_number(element.get(key, "")) for key in ("xtl", "ytl", "xbr", "ybr")]
        return [Drawn(RECTANGLE, label, np.reshape(sides, (2, 2)), group)]
    if element.tag != "points":
        return [Drawn(element.tag, label, _corners(element) if element.tag == POLYGON else NO_POINTS, group)]
    points, expected = _corners(element), usual[element.get("label")]
    if len(points) != expected:
        raise ActiveShapeError(f"expected {expected} points in {label!r:.40} like the others, found {len(points)}")
    return [
        Drawn(POINT, f"{label}_{i}" if expected > 1 else label, point[None], group) for i, point in enumerate(points)
    ]


def _group(element: Element) -> str | None:
    return element.get("group_id", "").lstrip("0") or None


def _corners(element: Element) -> np.ndarray:
    pairs = [pair.split(",") for pair in element.get("points", "").strip("; ").split(";")]
    if set(map(len, pairs)) != {2}:
        raise ActiveShapeError(f"expected points as x,y;x,y, found {element.get('points')!r:.60}")
    check_point_count(len(pairs) if element.tag == "points" else 1)
    return numbers([cell for pair in pairs for cell in pair]).reshape(-1, 2)


FORMAT = Format(
    name="cvat",
    title="CVAT XML",
    suffixes=(".xml",),
    recognise=re.compile(r"<annotations[\s>/]").search,
    read=read,
    boxes_from_points=True,
)
