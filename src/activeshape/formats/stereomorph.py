"""StereoMorph's shape files: one a specimen, named after its image, in tags that look like XML but are not."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import isclose, isnan

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.limits import MAX_COORDINATE, MAX_POINT_TABLE_BYTES
from ..model.dataset import Dataset
from ..model.scheme import Scheme, check_point_count
from .interface import NO_POINTS, SHOWN, Entry, Format, Found, Holds, Source, Target
from .numbers import loose_number, numbers, written
from .tps.curves import resampled

PIXELS, SCALED, SCALING, MARKED_ON = "landmarks.pixel", "landmarks.scaled", "scaling", "marked.on"  # the last is ours
CURVES, SCALED_CURVES, CONTROLS = "curves.pixel", "curves.scaled", "curves.control"
OTHER_TAGS = ("scaling.units", "ruler.points", "checker.pixel", CONTROLS)
CURVE_POINTS = 20  # a curve is a chain of every pixel. So many are taken from it, equally spaced
FIRST_OF_CURVE = re.compile(r"curve_([^\s/]+)_0")


def read(source: Source) -> Iterator[Entry]:
    entry = _entry(source.text(MAX_POINT_TABLE_BYTES, newline=""))
    source.notes.unkept |= {f"<{tag}>" for tag in OTHER_TAGS if f"<{tag} " in entry.text}
    if entry.scheme and entry.scheme.contours:
        source.notes.unkept.add(f"all but {CURVE_POINTS} points of each curve")
    yield entry


def reconcile(found: Found, whole: Source) -> None:
    """One scheme for all, since no specimen need have every curve."""
    schemes = sorted({id(e.scheme): e.scheme for _, e in found if e.scheme}.values(), key=len, reverse=True)
    if any(scheme.contours for scheme in schemes):
        names = dict.fromkeys(name for scheme in schemes for name in scheme.names)
        check_point_count(len(names))
        shared = _scheme(tuple(sorted(names, key=lambda name: name.startswith("curve_"))))
        for _, entry in found:
            entry.scheme = shared


def _entry(text: str) -> Entry:
    if "</shapes>" not in text:
        raise ActiveShapeError("expected StereoMorph's <shapes> and </shapes>, found a file without, or cut short")
    content = {tag: _content(tag, text) for tag in (PIXELS, SCALING, MARKED_ON)}
    if not _span(PIXELS, text) and re.search(r"<landmarks(\.pixel)?[ >]", text):
        raise ActiveShapeError("expected 2-D points in <landmarks.pixel>, found 3-D ones or several views")
    entry = Entry("", NO_POINTS, labels=(), marked_on=SHOWN if content[MARKED_ON] == SHOWN else "", text=text)
    entry.scale = loose_number(content[SCALING]) or np.nan
    labels, points = _landmarks(content[PIXELS])
    for name, chain in _chains(_content(CURVES, text)):
        labels += _curve_labels(name)
        check_point_count(len(labels))
        points = np.concatenate([points, resampled(chain, CURVE_POINTS)])
    if labels:
        entry.labels, entry.points, entry.scheme = labels, points, _scheme(tuple(dict.fromkeys(labels)))
    return entry


def _landmarks(content: str) -> tuple[list[str], np.ndarray]:
    if not (lines := list(filter(None, map(str.strip, content.splitlines())))):
        return [], NO_POINTS
    check_point_count(len(lines))
    rows = [line.split("\t") if "\t" in line else line.rsplit(None, 2) for line in lines]
    if odd := next((row for row in rows if len(row) != 3), None):
        found = "3-D ones or several views" if len(odd) > 3 else repr(" ".join(odd))
        raise ActiveShapeError(f"expected 2-D points as a name, x and y, found {found:.60}")
    return [name.strip() for name, _, _ in rows], np.array([(loose_number(x), loose_number(y)) for _, x, y in rows])


def _chains(content: str) -> Iterator[tuple[str, np.ndarray]]:
    """Each curve's name and pixels."""
    for name, attributes, rows in re.findall(r"<([^\s/<>]++)([^<>]*+)>([^<]*+)", content):
        cells = rows.replace(",", ".").split()
        if "type=list" in attributes:
            raise ActiveShapeError("expected the curves of one view, found several views")
        if "type=matrix" in attributes and cells:
            if len(cells) % 2 or "ncol=2" not in attributes or (abs(chain := numbers(cells)) > MAX_COORDINATE).any():
                raise ActiveShapeError(f"expected the curve {name!r:.40} as rows of x and y, found other numbers")
            yield name, chain.reshape(-1, 2)


def _curve_labels(name: str) -> list[str]:
    return [f"curve_{name}_{index}" for index in range(CURVE_POINTS)]


def _curves(names: Sequence[str]) -> dict[str, list[int]]:
    """The indices of the points of each whole curve among these, by its name."""
    places = {name: index for index, name in enumerate(names)}
    curves = {match[1]: _curve_labels(match[1]) for match in map(FIRST_OF_CURVE.fullmatch, names) if match}
    return {name: [places[label] for label in own] for name, own in curves.items() if places.keys() >= set(own)}


@lru_cache(16)
def _scheme(names: tuple[str, ...]) -> Scheme:
    return Scheme(names=names, contours=tuple(map(tuple, _curves(names).values())))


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
    if is_rescaled:
        text = _with(text, SCALING, "" if isnan(scale) else _vector(SCALING, f"{scale:.10g}"))
    (names, landmarks, curves), (old_names, old_landmarks, old_curves) = (
        _parts(dataset.scheme.names, shape),
        _parts(old.labels or (), old.points),
    )
    if is_rescaled or _placed(old_names, old_landmarks) != _placed(names, landmarks):
        text = _with(text, PIXELS, _matrix(PIXELS, landmarks, names))
        text = _with(text, SCALED, "" if isnan(scale) else _matrix(SCALED, landmarks * (scale, -scale), names))
    text = _with_curves(text, curves, old_curves, scale, is_rescaled)
    if target.turned[0] and not target.texts[0]:
        text = _with(text, MARKED_ON, _vector(MARKED_ON, SHOWN))
    yield text


def _parts(names: Sequence[str], shape: np.ndarray) -> tuple[list[str], np.ndarray, dict[str, np.ndarray]]:
    """The landmarks' names and points, and the curves that have any point."""
    curves = _curves(names)
    rest = sorted(set(range(len(names))).difference(*curves.values()))
    placed = {name: shape[points] for name, points in curves.items() if not np.isnan(shape[points]).all()}
    return [names[index] for index in rest], shape[rest], placed


def _with_curves(
    text: str, curves: dict[str, np.ndarray], old: dict[str, np.ndarray], scale: float, is_rescaled: bool
) -> str:
    """A curve that has not moved keeps its pixels, and the handles that StereoMorph drew it with."""
    kept = {name for name in old.keys() & curves if np.allclose(old[name], curves[name], 0, 1e-6, equal_nan=True)}
    if len(kept) == len(old) == len(curves) and not (is_rescaled and curves):
        return text
    for tag, factor in (CONTROLS, None), (CURVES, (1, 1)), (SCALED_CURVES, (scale, -scale)):
        chains = dict(_chains(_content(CURVES if factor else tag, text)))
        chains = {name: chains[name] for name in curves if name in kept and name in chains}
        chains = {name: chains.get(name, curve) * factor for name, curve in curves.items()} if factor else chains
        rows = "".join(_matrix(name, chain, depth=2) for name, chain in chains.items() if not np.isnan(chain).all())
        text = _with(text, tag, rows and f"\t<{tag} type=list>\n{rows}\t</{tag}>\n")
    return text


def _with(text: str, tag: str, lines: str) -> str:
    """With these lines in place of an element, or else at the end."""
    start, end = _span(tag, text) or [text.rindex("</shapes>")] * 2
    return text[:start] + lines.replace("\n", "\r\n" if "\r\n" in text else "\n") + text[end:]


def _placed(names: Sequence[str], points: np.ndarray) -> dict[str, list[float]]:
    return {name: point for name, point in zip(names, points.round(8).tolist(), strict=True) if not isnan(point[0])}


def _vector(tag: str, value: str) -> str:
    numeric = "FALSE" if value.isalpha() else "TRUE"
    return f"\t<{tag} type=vector names=FALSE length=1 as.numeric={numeric} >{value}</{tag}>\n"


def _matrix(tag: str, points: np.ndarray, names: Sequence[str] = (), depth: int = 1) -> str:
    if not len(points):
        return ""
    indent, labels = "\t" * depth, [f"{name}\t" for name in names] or [""] * len(points)
    cells = (written(point, "\t", "NA") for point in points + 0.0)  # no negative zero
    rows = "".join(f"{indent}\t{label}{point}\n" for label, point in zip(labels, cells, strict=True))
    layout = f"rownames={'TRUE' if names else 'FALSE'} colnames=FALSE nrow={len(points)} ncol=2"
    return f"{indent}<{tag} type=matrix {layout} as.numeric=TRUE >\n{rows}{indent}</{tag}>\n"


def _also_holds(scheme: Scheme) -> Holds:
    return Holds.CONTOURS if set(scheme.contours) <= set(map(tuple, _curves(scheme.names).values())) else Holds.NOTHING


FORMAT = Format(
    name="stereomorph",
    title="StereoMorph",
    suffixes=(".txt",),
    recognise=re.compile(r"\s*<shapes[ >]").match,
    read=read,
    reconcile=reconcile,
    write=write,
    holds=Holds.ANY_POINTS | Holds.POINT_NAMES | Holds.SCALES,
    also_holds=_also_holds,
    file_for="object",
    gathered="*",
    marked_on="",
    verbatim=True,
)
