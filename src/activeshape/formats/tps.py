"""TPS, of the tpsDig programs and geomorph: many specimens a file, with y up from the image's bottom edge."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from pathlib import PurePosixPath

import numpy as np

from .._core.errors import ActiveShapeError
from ..dataset import Dataset
from ..limits import MAX_POINTS
from ..scheme import Scheme, check_point_count
from .base import SHIFTED, Entry, Format, Frame, Source
from .numbers import count, loose_number, marking_missing, point_rows, without_comments, written_rows

CURVE_POINT = re.compile(r"curve(\d+)_\d+")


@dataclass
class Specimen:
    """`blocks` has the landmarks and then each curve."""

    line: int
    blocks: list[np.ndarray] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)


def read(source: Source) -> Iterator[Entry]:
    specimen = None
    for at, key, value, body in _sections(source.text().rstrip("\x1a") + "\n"):
        if key == "LM" and specimen:
            yield _entry(specimen)
        try:
            if key in ("LM3", "CHAIN", "RADII"):
                found = "3-D ones (LM3=)" if key == "LM3" else f"an outline coded as {key}="
                raise ActiveShapeError(f"expected 2-D points, found {found}")
            specimen = Specimen(at) if key == "LM" else specimen
            if specimen is None:
                continue
            if key in ("LM", "POINTS"):
                stated, *name = value.split(None, 1) or [""]
                specimen.blocks.append(points := point_rows(body))
                if len(points) != count(stated, f"{key}="):
                    raise ActiveShapeError(f"expected {stated} points after {key}={stated}, found {len(points)}")
                if len(specimen.blocks) > MAX_POINTS:
                    check_point_count(len(specimen.blocks))
                if name and key == "LM":
                    specimen.keys["ID"] = name[0]
            elif key != "COMMENT" and (stray := without_comments(body).strip()):
                raise ActiveShapeError(f"expected LM= or another key after {key}=, found {stray!r:.40}")
            elif key == "IMAGE" and key in specimen.keys:
                raise ActiveShapeError("expected one IMAGE= a specimen, found a second")
            else:
                specimen.keys[key] = value
        except ActiveShapeError as error:
            raise ActiveShapeError(f"line {at}: {error}") from error
    if specimen is None:
        raise ActiveShapeError("expected a TPS file, found no line that starts with LM=")
    yield _entry(specimen)


def _sections(text: str) -> Iterator[tuple[int, str, str, str]]:
    """Each KEY=value line: its number, key and value, and the text up to the next."""
    at, counted, equals = 1, 0, text.find("=")
    start = text.rfind("\n", 0, equals) + 1
    while equals >= 0:
        at, counted = at + text.count("\n", counted, start), start
        end = text.index("\n", equals)
        key, value = text[start:equals].strip("\ufeff \t").upper(), text[equals + 1 : end].strip()
        equals = text.find("=", end)
        start = text.rfind("\n", end, equals) + 1 if equals >= 0 else len(text)
        yield at, key, value, text[end:start]


def _entry(specimen: Specimen) -> Entry:
    points, keys = np.concatenate(specimen.blocks), specimen.keys
    points[(points == -1).all(1)] = np.nan
    name = keys.get("ID", "")
    # geomorph writes no IMAGE=, and the image's name as the ID.
    entry = Entry(keys.get("IMAGE", "" if name.isdigit() else name), points, f"line {specimen.line}", id=name)
    try:
        entry.scale = loose_number(keys.get("SCALE", "")) or np.nan
        if len(specimen.blocks) > 1 and len(points):
            entry.scheme = _with_curves(tuple(map(len, specimen.blocks)))
    except ActiveShapeError as error:
        raise ActiveShapeError(f"{entry.where}: {error}") from error
    return entry


@lru_cache(16)
def _with_curves(counts: tuple[int, ...]) -> Scheme:
    check_point_count(sum(counts))
    names, contours = [str(index) for index in range(counts[0])], []
    for curve, length in enumerate(filter(None, counts[1:]), 1):
        if length > 1:
            contours.append(tuple(range(len(names), len(names) + length)))
        names += [f"curve{curve}_{index}" for index in range(length)]
    return Scheme(names=tuple(names), contours=tuple(contours))


def curve_counts(scheme: Scheme) -> tuple[int, ...]:
    """The number of landmarks, then of each curve's points. Only points named as `read` names them are curves."""
    curves = [match[1] for name in scheme.names if (match := CURVE_POINT.fullmatch(name))]
    counts = (len(scheme) - len(curves), *(len(list(run)) for _, run in groupby(curves)))
    at_end = all(map(CURVE_POINT.fullmatch, scheme.names[counts[0] :]))
    return counts if at_end else (len(scheme),)


def write(dataset: Dataset, images: Sequence[str]) -> Iterator[str]:
    ends = np.cumsum(curve_counts(dataset.scheme))[:-1]
    for index, (image, shape) in enumerate(zip(images, marking_missing(dataset.shapes, -1), strict=True)):
        landmarks, *curves = np.split(shape, ends)
        yield f"LM={len(landmarks)}\n{written_rows(landmarks)}" + (f"CURVES={len(curves)}\n" if curves else "")
        yield from (f"POINTS={len(curve)}\n{written_rows(curve)}" for curve in curves)
        name = (dataset.ids[index] if dataset.ids else "") or PurePosixPath(image).stem or str(index)
        if re.search("[\r\n]", image + name):
            raise ActiveShapeError(f"expected names of one line, found {image!r} with the id {name!r}")
        yield (f"IMAGE={image}\n" if image else "") + f"ID={name}\n"
        if dataset.scales is not None and not np.isnan(dataset.scales[index]):
            yield f"SCALE={dataset.scales[index]:.10g}\n"


FORMAT = Format(
    name="tps",
    title="TPS",
    suffixes=(".tps",),
    recognise=re.compile(r"^[ \t]*LM3?[ \t]*=", re.I | re.M).search,
    read=read,
    write=write,
    holds=("curves", "scales", "ids", "fractions", "missing points", "image names"),
    gathered="*",
    frame=Frame(
        gain_and_offset=lambda width, height: ((1, -1), (0, height)),
        nominal_size=SHIFTED,
        without_size="y counts from the bottom edge, and is negative",
    ),
)
