"""CVAT's own XML, for images and for video: skeletons, sets of points, or single labelled points.

What is done with each field that bears on where a point is, or whether it is a label:

- `task_id` chooses the task, whose `source` is the video and whose `original_size` is checked against it.
- `frame`, and an image's `id`, count through all the tasks of a subset. Each task takes up its `start_frame` and its
  `size` times the step of its `frame_filter`, and that is taken off again.
- `subset` is the split, and the folder under images/ in which CVAT saves the pictures.
- `keyframe`: what CVAT has interpolated or held between key frames is left out.
- `outside` is a missing point, and an `occluded` one counts as placed. `source="auto"` is read, and said.
- `group_id` ties points and a box to one object. Rotated boxes, and shapes of other types, are left out.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder

import numpy as np

from .._core.errors import ActiveShapeError
from ..images.names import is_video
from ..model.scheme import Scheme, check_point_count
from .drawings import POINT, POLYGON, RECTANGLE, Drawn, box_around, drawn_objects
from .edges import contours_of
from .interface import CATEGORY, HIDDEN_POINTS, NO_POINTS, SPLIT, Entry, Format, Size, Source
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
    frame: int | None = None


class Task(NamedTuple):
    """`video` is empty for a task of images. `first` is the number that the export gives to the video's frame 0."""

    video: str = ""
    size: Size | None = None
    first: int = 0


def read(source: Source) -> Iterator[Entry]:
    builder = TreeBuilder()
    parse_xml(
        source, "annotations", lambda tag, attributes, _: builder.start(tag, attributes), builder.end, builder.data
    )
    root = builder.close()
    canvases, schemes = list(_canvases(root, source)), _skeletons(root, source)
    if root.find("image") is None and root.find("track") is None:
        raise ActiveShapeError("expected CVAT's <image> or <track> in <annotations>, found neither")
    if root.find(".//points[@occluded='1']") is not None:
        source.notes.unkept.add(HIDDEN_POINTS)
    if automatic := sum(element.get("source") == "auto" for canvas in canvases for element in canvas.elements):
        source.notes.remarks.append(f"{source.path}: shapes that a model placed and nobody has changed: {automatic:,}")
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
            entry.size, entry.alias, entry.page = canvas.size, canvas.alias, canvas.frame
            entry.columns = (entry.columns or {}) | ({SPLIT: canvas.split} if canvas.split else {})
            yield entry


def _canvases(root: Element, source: Source) -> Iterator[Canvas]:
    tasks, saved = _tasks(root), source.path.with_name("images")
    has_folder = cache(lambda subset: bool(subset) and os.path.isdir(saved / subset))  # noqa: PTH112 - never raises
    repeats = Counter(image.get("name") for image in root.iterfind("image"))

    def canvas(holder: Element, name: str, number: int, elements: list[Element]) -> Canvas:
        """The picture that was saved with the export, if there is one, or else the video's frame."""
        if (task := tasks.get(holder.get("task_id", "") if len(tasks) > 1 else next(iter(tasks)))) is None:
            raise ActiveShapeError(f"expected the task_id of one of its tasks, found {holder.get('task_id')!r:.40}")
        subset = holder.get("subset", "")
        if has_folder(subset) or (subset and repeats[name] > 1):
            name = "images/" * has_folder(subset) + f"{subset}/{name}"
        size = stated_size(holder.get("width"), holder.get("height")) or task.size
        if not task.video:
            return Canvas(name, f"{'image' if holder.tag == 'image' else 'frame'} {number}", size, elements, "", subset)
        if number < task.first:
            raise ActiveShapeError(f"expected the frames of {task.video} to start at {task.first}, found {number}")
        first, second = (name, task.video) if has_folder(subset) else (task.video, name)
        return Canvas(first, f"frame {number}", size, elements, second, subset, number - task.first)

    for image in root.iterfind("image"):
        yield canvas(image, image.get("name", ""), count(image.get("id", "0"), "an image's id"), list(image))
    if root.find("image") is not None and any(task.video for task in tasks.values()):
        source.notes.remarks.append(
            f"{source.path}: an export for images does not say which frames of a video CVAT has interpolated, so all "
            'are read. Export "CVAT for video" to read only the key frames'
        )
    for (_, number), (track, elements) in sorted(_tracked(root).items()):
        if marked := _marked(elements, source):
            yield canvas(track, f"frame_{number:06}", number, marked)


def _tasks(root: Element) -> dict[str, Task]:
    """By id. The export of one task or job has one, with some of its fields outside it."""
    tasks: dict[str, Task] = {}
    reached: Counter[str] = Counter()
    listed = root.findall("meta/project/tasks/task") or root.findall("meta") or [Element("meta")]
    starts = Counter((task.findtext(".//source"), task.findtext(".//start_frame")) for task in listed)
    for task in listed:
        video, subset = task.findtext(".//source", "").strip(), task.findtext("subset", "")
        video = video if is_video(video) else ""
        if video and starts[task.findtext(".//source"), task.findtext(".//start_frame")] > 1:
            video = f"{task.findtext('name', '').strip()}/{video}"  # two videos of one name
        size = stated_size(*(task.findtext(f".//original_size/{side}", "").strip() for side in ("width", "height")))
        tasks[task.findtext("id", "").strip()] = Task(video, size, reached[subset])
        start, length = (count(task.findtext(key) or "0", f"a task's {key}") for key in ("start_frame", "size"))
        step = re.search("step *= *([0-9]{1,9})", task.findtext("frame_filter", ""))
        reached[subset] += start + length * int(step[1] if step else 1)
    return tasks


def _tracked(root: Element) -> dict[tuple[str, int], tuple[Element, list[Element]]]:
    """By task and frame: one of the tracks, and the shapes of all that are in sight."""
    frames: dict[tuple[str, int], tuple[Element, list[Element]]] = {}
    for track in root.iterfind("track"):
        inherited = {key: track.get(key, "") for key in ("label", "group_id", "source")}
        inherited["track"] = track.get("id", "")
        for element in track.iterfind("*[@frame]"):
            if any(part.get("outside") != "1" for part in element.findall("points") or [element]):
                element.attrib = inherited | element.attrib
                key = track.get("task_id", ""), count(element.attrib["frame"], "a frame")
                frames.setdefault(key, (track, []))[1].append(element)
    return frames


def _marked(elements: list[Element], source: Source) -> list[Element]:
    """Of one frame, the shapes that are on a key frame. A single point or a box is if another of its object's is."""
    keys = {e for e in elements if any(part.get("keyframe") != "0" for part in [e, *e.iterfind("points")])}
    groups = {_group(element) for element in keys if element.tag in ("points", "skeleton")}
    parts = {e for e in elements if e.tag != "skeleton" and (e.tag != "points" or ";" not in e.get("points", ""))}
    marked = [e for e in elements if (_group(e) in groups if e in parts else e in keys)]
    source.skip("shapes between key frames, which CVAT has interpolated", len(set(elements) - keys - set(marked)))
    return marked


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
