"""StereoMorph's shape files: one a specimen, named after its image, in tags that look like XML but are not."""

import re
from collections.abc import Iterator, Sequence
from math import isclose, isnan

import numpy as np

from .._core.errors import ActiveShapeError
from ..dataset import Dataset
from ..limits import MAX_POINT_TABLE_BYTES
from ..scheme import Scheme, check_point_count
from .base import NO_POINTS, SHOWN, Entry, Format, Holds, Source, Target
from .numbers import loose_number, written

PIXELS, SCALED, SCALING, MARKED_ON = "landmarks.pixel", "landmarks.scaled", "scaling", "marked.on"  # the last is ours
OTHER_TAGS = ("scaling.units", "ruler.points", "checker.pixel")


def read(source: Source) -> Iterator[Entry]:
    entry = _entry(source.text(MAX_POINT_TABLE_BYTES, newline=""))
    source.skip("curves, which are chains of every pixel", _content("curves.pixel", entry.text).count("type=matrix"))
    source.notes.unkept |= {f"<{tag}>" for tag in OTHER_TAGS if f"<{tag} " in entry.text}
    yield entry


def _entry(text: str) -> Entry:
    if "</shapes>" not in text:
        raise ActiveShapeError("expected StereoMorph's <shapes> and </shapes>, found a file without, or cut short")
    content = {tag: _content(tag, text) for tag in (PIXELS, SCALING, MARKED_ON)}
    if not _span(PIXELS, text) and re.search(r"<landmarks(\.pixel)?[ >]", text):
        raise ActiveShapeError("expected 2-D points in <landmarks.pixel>, found 3-D ones or several views")
    entry = Entry("", NO_POINTS, labels=(), marked_on=SHOWN if content[MARKED_ON] == SHOWN else "", text=text)
    entry.scale = loose_number(content[SCALING]) or np.nan
    if lines := list(filter(None, map(str.strip, content[PIXELS].splitlines()))):
        check_point_count(len(lines))
        rows = [line.split("\t") if "\t" in line else line.rsplit(None, 2) for line in lines]
        if odd := next((row for row in rows if len(row) != 3), None):
            found = "3-D ones or several views" if len(odd) > 3 else repr(" ".join(odd))
            raise ActiveShapeError(f"expected 2-D points as a name, x and y, found {found:.60}")
        entry.labels = [name.strip() for name, _, _ in rows]
        entry.points = np.array([(loose_number(x), loose_number(y)) for _, x, y in rows])
        entry.scheme = Scheme(names=tuple(dict.fromkeys(entry.labels)))
    return entry


def _span(tag: str, text: str) -> tuple[int, int] | None:
    """Of an element, with its indentation and its line's ending."""
    start = re.search(rf"<{re.escape(tag)}[ >]", text)
    end = start and re.compile(rf"</{re.escape(tag)}>[ \t]*\r?\n?").search(text, start.end())
    return (len(text[: start.start()].rstrip(" \t")), end.end()) if start and end else None


def _content(tag: str, text: str) -> str:
    return text[slice(*_span(tag, text) or (0, 0))].partition(">")[2].rpartition("</")[0].strip()


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    shape, scale = dataset.shapes[0], float(dataset.all_scales()[0])
    if odd := next((name for name in dataset.scheme.names if re.search("[<>]", name)), None):
        raise ActiveShapeError(f"expected points' names without < or >, which StereoMorph cannot read, found {odd!r}")
    text = target.texts[0] or "<shapes type=list>\n</shapes>\n"
    old = _entry(text)
    is_rescaled = not (isclose(scale, old.scale, rel_tol=1e-9) or (isnan(scale) and isnan(old.scale)))
    elements = {SCALING: "" if isnan(scale) else _vector(SCALING, f"{scale:.10g}")} if is_rescaled else {}
    if is_rescaled or _placed(old.labels or (), old.points) != _placed(dataset.scheme.names, shape):
        elements[PIXELS] = _matrix(PIXELS, dataset.scheme, shape)
        elements[SCALED] = "" if isnan(scale) else _matrix(SCALED, dataset.scheme, shape * (scale, -scale))
    if target.turned[0] and not target.texts[0]:
        elements[MARKED_ON] = _vector(MARKED_ON, SHOWN)
    for tag, lines in elements.items():
        start, end = _span(tag, text) or [text.rindex("</shapes>")] * 2
        text = text[:start] + lines.replace("\n", "\r\n" if "\r\n" in text else "\n") + text[end:]
    yield text


def _placed(names: Sequence[str], points: np.ndarray) -> dict[str, list[float]]:
    return {name: point for name, point in zip(names, points.round(8).tolist(), strict=True) if not isnan(point[0])}


def _vector(tag: str, value: str) -> str:
    numeric = "FALSE" if value.isalpha() else "TRUE"
    return f"\t<{tag} type=vector names=FALSE length=1 as.numeric={numeric} >{value}</{tag}>\n"


def _matrix(tag: str, scheme: Scheme, shape: np.ndarray) -> str:
    named = zip(scheme.names, shape + 0.0, strict=True)  # no negative zero
    rows = "".join("\t\t" + name + "\t" + written(point, "\t", "NA") + "\n" for name, point in named)
    attributes = f"type=matrix rownames=TRUE colnames=FALSE nrow={len(shape)} ncol=2 as.numeric=TRUE"
    return f"\t<{tag} {attributes} >\n{rows}\t</{tag}>\n"


FORMAT = Format(
    name="stereomorph",
    title="StereoMorph",
    suffixes=(".txt",),
    recognise=re.compile(r"\s*<shapes[ >]").match,
    read=read,
    write=write,
    holds=Holds.ANY_POINTS | Holds.POINT_NAMES | Holds.SCALES,
    file_for="object",
    gathered="*",
    marked_on="",
    verbatim=True,
)
