"""What the columns of a table mean."""

import re
from dataclasses import dataclass, field

from ..._core.errors import ActiveShapeError
from ..._core.files import natural
from ...images import IMAGE_SUFFIXES
from ...model.scheme import Scheme, only_numbers
from .cells import from_text, plain

# For each role its headings, best first, in lower case and without punctuation.
HEADINGS = {
    "image": (
        *("image", "imagepath", "imagefile", "imagename", "imagefilename", "filepath", "file", "filename", "path"),
        *("img", "photo", "picture", "imageid"),
    ),
    "group": ("subject", "subjectid", "group", "individual", "person", "patient", "patientid"),
    "id": ("id", "specimen", "specimenid"),
    "label": ("landmark", "point", "bodypart", "keypoint", "label"),
    "part": ("split",),
    "scale": ("scale",),
    "ok": ("ok",),
    "frame": ("frame",),
    "object": ("object",),
}
CARRIED = ("part", "frame", "object")  # roles that a dataset has no field for
BOXES = [
    (f"{prefix}{left}", f"{prefix}{top}", f"{prefix}{width}", f"{prefix}{height}")
    for prefix in ("", "box", "bbox", "face")
    for left, top in (("left", "top"), ("x", "y"))
    for width, height in (("width", "height"), ("w", "h"))
    if prefix or left == "left"
]
_UNIT = re.compile(r"[(\[](px|pixels?)[)\]]$", re.I)
_COORDINATES = [
    re.compile(pattern, re.I)
    for pattern in (
        r"(?P<name>.+)[_.\- ](?P<axis>[xyz])",
        r"(?P<axis>[xyz])(?:[_.\- ]|(?=\d)|$)(?P<name>.*)",
        r"(?P<name>.*\d)(?P<axis>[xyz])",
        r"(?P<name>.*(?-i:[a-z]))(?P<axis>(?-i:[XYZ]))",
    )
]


@dataclass(frozen=True)
class ColumnMap:
    """Column indices: `coordinates` is x, y, x, y and so on, and `roles` has keys of HEADINGS."""

    coordinates: list[int]
    names: list[str]
    roles: dict[str, int]
    box: list[int]
    width: int
    fault: str = ""
    confidences: list[int] = field(default_factory=list)
    others: dict[str, int] = field(default_factory=dict)

    def scheme(self) -> Scheme:
        if self.fault:
            raise ActiveShapeError(self.fault)
        return Scheme(names=tuple(name or "point" for name in self.names))


def from_header(header: list[str]) -> ColumnMap | None:
    """The columns that a row of headings names; None if it has no pair of x and y."""
    headings = [_UNIT.sub("", re.sub(r"\s", " ", from_text(cell)).strip()).strip() for cell in header]
    places = {plain(heading): i for i, heading in reversed(list(enumerate(headings)))}
    box = next(([places[key] for key in keys] for keys in BOXES if all(key in places for key in keys)), [])
    # Our own CSV has its points before `reason`, and after it measurements, which may be called anything.
    end = places.get("reason", len(header)) if headings[:4] == ["image", "frame", "object", "ok"] else len(header)
    axes = [
        (match["name"].strip(), match["axis"].lower(), index)
        for index, heading in enumerate(headings)
        if index not in box
        and index < end
        and not heading.lower().endswith("_confidence")
        and (match := next(filter(None, (p.fullmatch(heading) for p in _COORDINATES)), None))
    ]
    caseless = len({(name.casefold(), axis) for name, axis, _ in axes}) == len(axes)
    points: dict[str, dict[str, int]] = {}
    names: dict[str, str] = {}
    fault = ""
    for name, axis, index in axes:
        key = name.casefold() if caseless else name
        if axis in points.setdefault(key, {}):
            fault = f"expected each column once, found {headings[index]!r:.40} twice"
        points[key][axis] = index
        names.setdefault(key, name)
    pairs = {key: point for key, point in points.items() if "x" in point and "y" in point}
    if not pairs:
        return None
    for key, point in points.items():
        heading = headings[max(point.values())]
        if key not in pairs and "z" not in point:
            fault = f"expected an x and a y column for each point, found {heading!r:.40} alone"
        elif key in pairs and "z" in point:
            fault = f"expected 2-D points, found 3-D ones: the column {headings[point['z']]!r:.40}"
    # Tools that sort columns as text put x10 before x2.
    if only_numbers(pairs) and all(headings[point["x"]][0] in "xX" for point in pairs.values()):
        pairs = dict(sorted(pairs.items(), key=lambda pair: natural(pair[0])))
    coordinates = [point[axis] for point in pairs.values() for axis in "xy"]
    roles = {role: places[key] for role, keys in HEADINGS.items() for key in reversed(keys) if key in places}
    roles = {role: index for role, index in roles.items() if index not in coordinates}
    if "image" not in roles and "name" in places:
        roles["image"] = places["name"]
    if list(pairs) != [""]:
        roles.pop("label", None)  # a row a point has one bare x and y
    places = {heading: index for index, heading in enumerate(headings)}
    confidences = [places[heading] for key in pairs if (heading := f"{names[key]}_confidence") in places]
    confidences = confidences if len(confidences) == len(pairs) else []
    taken = {*coordinates, *confidences, *box, *(index for role, index in roles.items() if role not in CARRIED)}
    others: dict[str, int] = {}
    for index, heading in enumerate(from_text(cell).strip() for cell in header):
        if heading and index not in taken:
            others[f"{heading} ({index + 1})" if heading in others else heading] = index
    return ColumnMap(coordinates, [names[key] for key in pairs], roles, box, len(header), fault, confidences, others)


def from_data(row: list[str]) -> ColumnMap | None:
    """The columns of a table with no header: an image's name, then x, y, x, y and so on."""
    if len(row) < 3 or len(row) % 2 == 0 or not names_image(row[0]):
        return None
    return ColumnMap(list(range(1, len(row))), [str(i) for i in range(len(row) // 2)], {"image": 0}, [], len(row))


def names_image(cell: str) -> bool:
    return cell.strip().lower().endswith(IMAGE_SUFFIXES)
