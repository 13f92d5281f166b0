"""Writing specimens: afresh, or in the lines that they were read from, with only what has changed replaced."""

import re
from collections.abc import Iterator
from math import isclose, isnan
from pathlib import PurePosixPath

import numpy as np

from ..._core.errors import ActiveShapeError
from ...model.dataset import Dataset
from ..interface import Target, cells_of
from ..numbers import marking_missing, without_comments, written_rows
from .curves import blocks_of, evenly_spaced
from .reader import AS_SHOWN, COMMENT, PADDED, VARIABLES, Section, entry_of, points_of, sections

# geomorph takes any line with "lm=" in it for the start of a specimen.
_RESERVED = re.compile(r"[%,=\r\n]|^\s|\s$|(?<=[lL])[mM]$")


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    blocks, scales = blocks_of(dataset.scheme), dataset.all_scales().tolist()
    for index, (image, name) in enumerate(zip(target.images, _ids(dataset, target), strict=True)):
        if re.search("[\r\n]", image + name):
            raise ActiveShapeError(f"expected names of one line, found {image!r} with the id {name!r}")
        shape, cells = dataset.shapes[index], cells_of(dataset, index)
        points = [shape[block] for block in blocks] if len(blocks) > 1 else [shape]
        if text := target.texts[index]:
            yield _patched(text, points, image, name, scales[index], cells)
        else:
            lines = _key_lines(image, name, scales[index], cells)
            yield _point_lines(points) + "".join(lines.values()) + f"COMMENT={AS_SHOWN}\n" * target.turned[index]


def _ids(dataset: Dataset, target: Target) -> list[str]:
    """The objects' own, or else their images' names. No made one repeats, nor any within an image."""
    given = dataset.ids or [""] * len(dataset)
    ids, taken, uses = [], set(given), dict[tuple[str, str], int]()
    for index, (image, own, text) in enumerate(zip(target.images, given, target.texts, strict=True)):
        name = stem = own or ("" if text else PurePosixPath(image).stem or str(index))
        key = stem, image if own else ""
        while not text and (key in uses if own and name == own else name in taken):
            uses[key] = uses.get(key, 1) + 1
            name = f"{stem}#{uses[key]}"
        uses.setdefault(key, 1)
        taken.add(name)
        ids.append(name)
    return ids


def _point_lines(blocks: list[np.ndarray]) -> str:
    landmarks, *curves = (marking_missing(block, -1) for block in blocks)
    lines = f"LM={len(landmarks)}\n{written_rows(landmarks)}" + f"CURVES={len(curves)}\n" * bool(curves)
    return lines + "".join(f"POINTS={len(curve)}\n{written_rows(curve)}" for curve in curves)


def _key_lines(image: str, name: str, scale: float, cells: dict[str, str]) -> dict[str, str]:
    """By key, the lines that follow the points; empty where there is nothing to say."""
    comments = [line for heading, cell in cells.items() if heading.lower() == COMMENT for line in cell.splitlines()]
    others = {heading: cell for heading, cell in cells.items() if heading.lower() != COMMENT}
    variables = ",".join(f"{_escaped(heading)}={_escaped(cell)}" for heading, cell in others.items())
    if list(others) == [VARIABLES] and not _RESERVED.search(others[VARIABLES].replace(",", "")):
        variables = others[VARIABLES]
    values = {"IMAGE": [image], "ID": [name], "SCALE": [] if isnan(scale) else [f"{scale:.10g}"]}
    values |= {"VARIABLES": [variables], "COMMENT": comments}
    return {key: "".join(f"{key}={value}\n" for value in these if value) for key, these in values.items()}


def _escaped(text: str) -> str:
    return _RESERVED.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), text)


def _patched(text: str, blocks: list[np.ndarray], image: str, name: str, scale: float, cells: dict[str, str]) -> str:
    placed = list(sections(text))
    first = next(place for place, (_, section) in enumerate(placed) if section.key == "LM")
    own = [section for _, section in placed[first:]]
    old, ending = entry_of(own, 0), "\r\n" if own[0].line.endswith("\r\n") else "\n"
    scale = old.scale if isclose(scale, old.scale, rel_tol=1e-9) else scale
    before, after = _key_lines(old.image, old.id, old.scale, old.columns or {}), _key_lines(image, name, scale, cells)
    changed = {key: lines for key, lines in after.items() if lines != before[key]}
    if "COMMENT" in changed and old.marked_on:
        changed["COMMENT"] += f"COMMENT={AS_SHOWN}\n"
    pieces, replaced = [text[: placed[first][0]]], set(changed)
    for section, lines in zip(own, _patched_points(own, blocks, ending, bool(PADDED.search(text))), strict=True):
        pieces.append(changed.pop(section.key, "").replace("\n", ending) if section.key in replaced else lines)
    specimen = "".join(pieces)
    end = len(specimen.rstrip("\r\n")) + len(ending)  # new lines go before any blank ones
    return specimen[:end] + "".join(changed.values()).replace("\n", ending) + specimen[end:]


def _patched_points(own: list[Section], blocks: list[np.ndarray], ending: str, padded: bool) -> list[str]:
    """The lines of each section."""
    lines = [section.line + section.body for section in own]
    old = {place: points_of(section) for place, section in enumerate(own) if section.key in ("LM", "POINTS")}
    old = {place: points for place, points in old.items() if len(points) or not place}
    counts = [len(points) for points in old.values()]
    if not any(map(np.any, old.values())) and all(np.isnan(block).all() for block in blocks):
        return lines
    if len(blocks) == 1 and len(blocks[0]) == sum(counts):  # under other names, the curves keep their places
        blocks = np.split(blocks[0], np.cumsum(counts[:-1], dtype=int))
    elif len(blocks) == 1 and len(blocks[0]) < sum(counts):  # the curves were left out on reading
        old = {0: old[0]}
    if len(blocks) != len(old):
        rest = ("" if section.key in ("POINTS", "CURVES") else text for section, text in zip(own, lines, strict=True))
        return [_point_lines(blocks).replace("\n", ending), *list(rest)[1:]]
    for (place, points), block in zip(old.items(), blocks, strict=True):
        if not (place and _same(evenly_spaced(points, len(block)), block).all()):
            lines[place] = _patched_block(own[place], points, block, ending, padded)
    return lines


def _patched_block(section: Section, old: np.ndarray, new: np.ndarray, ending: str, padded: bool) -> str:
    shared = min(len(old), len(new))
    same = _same(old[:shared], new[:shared])
    if len(old) == len(new) and same.all():
        return section.line + section.body
    marked = marking_missing(new, -1)
    rows = [f"{x:.5f} {y:.5f}" for x, y in marked.round(4).tolist()] if padded else written_rows(marked).splitlines()
    lines = section.body.splitlines(keepends=True)
    places = [place for place, line in enumerate(lines) if without_comments(line).strip()]
    for index, place in enumerate(places):
        if index >= shared or not same[index]:
            lines[place] = rows[index] + ending if index < shared else ""
    lines.insert(places[-1] + 1 if places else 0, "".join(row + ending for row in rows[shared:]))
    return re.sub("[0-9]+", str(len(new)), section.line, count=1) + "".join(lines)


def _same(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """For each point, but for the rounding of the way there and back."""
    return ((np.abs(old - new) < 1e-9) | (np.isnan(old) & np.isnan(new))).all(1)
