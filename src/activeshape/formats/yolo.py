"""YOLO pose, of Ultralytics and Roboflow: a text file an image, in fractions of its size, and a data.yaml for them all.

A row is a class, a box's centre and size, and then x, y and perhaps a visibility for each point. As in Ultralytics:

- `train`, `val` (or `validation`) and `test` each name folders of images, or text files that list images, from `path`.
  Only their labels are read, with that split. A label's path is its image's, with the last images/ as labels/.
- `kpt_shape` says how many numbers a point has. A visibility of 0, or else a negative coordinate, is a missing point.
- A prediction has confidences as visibilities, and may end with its box's confidence and its track's id.
- A row that is repeated counts once.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import yaml

from .._core.errors import ActiveShapeError, about
from .._core.files import natural, visible_files
from .._core.limits import MAX_POINT_TABLE_BYTES
from ..model.dataset import Dataset
from ..model.scheme import Scheme, check_point_count
from .interface import (
    CATEGORY,
    HIDDEN_POINTS,
    IN_FRACTIONS,
    NO_POINTS,
    SPLIT,
    Entry,
    Format,
    Holds,
    Index,
    Project,
    Source,
    Target,
    categories,
    given_box,
)
from .notes import naming
from .numbers import numbers, written
from .trees import YAML_SUFFIXES, read_yaml

SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
LEVELS = 4  # data.yaml is looked for this many folders above a label file
MOST_CLASSES = 10_000  # that keep their numbers
FURTHEST = 2  # a coordinate beyond this is no fraction of the image
MARGIN = 0.1  # of the points' extent, on each side of a box that we make from them
NO_LABELS = re.compile(r"(readme|license|classes|train|val|test)\b", re.I)  # text files that lie among them


class Config(msgspec.Struct, dict=True):
    """What we use of a data.yaml. `scheme` is our own addition."""

    kpt_shape: tuple[int, int]
    flip_idx: list[int] | None = None
    names: list[Any] | dict[int, Any] | None = None
    kpt_names: dict[int, list[Any]] | None = None
    path: str | None = None
    train: str | list[str] | None = None
    val: str | list[str] | None = None
    validation: str | list[str] | None = None
    test: str | list[str] | None = None
    scheme: Any = None

    @cached_property
    def classes(self) -> dict[int, str]:
        names = dict(enumerate(self.names)) if isinstance(self.names, list) else self.names or {}
        return {number: str(name) for number, name in names.items()}

    @cached_property
    def classes_text(self) -> str:
        return json.dumps(self.classes)

    def scheme_of(self, number: int) -> Scheme:
        names = tuple(str(name).strip() for name in (self.kpt_names or {}).get(number, ()))
        scheme = Scheme(names=names) if names else Scheme.numbered(self.kpt_shape[0])
        if self.scheme is not None and (whole := Scheme.from_dict(self.scheme)).names == scheme.names:
            return whole
        is_paired = self.flip_idx and self.flip_idx != list(range(len(self.flip_idx)))  # that is Roboflow's "not set"
        return replace(scheme, mirror=tuple(self.flip_idx or ())) if is_paired else scheme


def read(source: Source) -> Iterator[Entry]:
    config, lines = _config_of(source), source.text(MAX_POINT_TABLE_BYTES).splitlines()
    image, split = _image_and_split(source.path)
    listed, splits = source.memory.get(members, {}).get(source.path, ("", ()))
    image, split = listed or image, splits[0] if splits and split not in splits else split
    if not any(map(str.strip, lines)):
        yield Entry(image, NO_POINTS, columns={SPLIT: split} if split else None)
    seen: set[tuple[str, ...]] = {()}
    for at, cells in enumerate((tuple(line.split()) for line in lines), 1):
        if cells in seen:
            source.skip("rows that repeat another", bool(cells))
            continue
        seen.add(cells)
        try:
            entry = _entry(numbers(cells, "," if "," in "".join(cells) else "."), config, source)
        except ActiveShapeError as error:
            source.refuse(f"line {at}", error)
            continue
        entry.image, entry.where = image, f"line {at}"
        entry.columns = (entry.columns or {}) | ({SPLIT: split} if split else {})
        yield entry


def _entry(row: np.ndarray, config: Config | None, source: Source) -> Entry:
    values = row[5:]
    if config:
        count, width = config.kpt_shape
    else:
        count, width = max(len(values) // 3, 1), 3
        if len(values) and not len(values) % 2 and (len(values) % 3 or not np.isin(values[2::3], (0, 1, 2)).all()):
            raise ActiveShapeError(
                "expected a data.yaml with the kpt_shape, found none: without it, these numbers could be points, "
                "points with confidences, or an outline"
            )
    check_point_count(count)
    values, ending = values[: count * width], values[count * width :].tolist()
    if len(values) != count * width or (ending and not _ends_a_prediction(ending, values, width)):
        expected = f"{5 + count * width} numbers: a class, a box and {count} points"
        raise ActiveShapeError(f"expected {expected}, found {len(row)}" + ": a box without points" * (len(row) == 5))
    if not (0 <= row[0] < 1e6 and row[0] % 1 == 0 and (np.abs(row[1:5]) <= FURTHEST).all()):
        raise ActiveShapeError(f"expected a class and a box in fractions of the image, found {written(row[:5], ' ')}")
    values = values.reshape(count, width)
    is_predicted = width == 3 and (bool(ending) or any(0 < visibility < 1 for visibility in values[:, 2].tolist()))
    if width == 3 and not is_predicted and 1 in values[:, 2].tolist():
        source.notes.unkept.add(HIDDEN_POINTS)
    points = values[:, :2].copy()
    is_missing = values[:, 2] <= 0 if width == 3 else (points < 0).any(1) | (points == 0).all(1)
    points[is_missing | (is_predicted & (points == 0).all(1))] = np.nan
    if (far := abs(points) > FURTHEST).any():
        raise ActiveShapeError(f"expected points in fractions of the image, found {points[far][0]:g}")
    entry = Entry("", points, part=str(int(row[0])))
    if is_predicted or ending:
        entry.confidence = values[:, 2].clip(0, 1) if is_predicted else np.full(count, min(ending[0], 1))
    entry.columns = {"track": f"{ending[-1]:.0f}"} if ending and ending[-1] >= 1 else {}
    if np.abs(row[1:5] - _made_box(points)).max() > 1e-8:
        entry.box = [*(row[1:3] - row[3:5] / 2), *row[3:5]]
    if config:
        entry.part, entry.text = config.classes.get(int(row[0]), entry.part), config.classes_text
        key = id(config), int(row[0])
        entry.scheme = source.memory.get(key) or source.memory.setdefault(key, config.scheme_of(int(row[0])))
    if not (config and config.scheme and entry.scheme and entry.part == (entry.scheme.name or "object")):
        entry.columns[CATEGORY] = entry.part
    return entry


def _ends_a_prediction(ending: list[float], values: np.ndarray, width: int) -> bool:
    """Whether the numbers after the points are a confidence, a track's id or both, and not more points."""
    *before, last = ending
    is_id = last >= 1 and last % 1 == 0
    could_be_points = width == 2 and len(ending) == len(values) // 2 and last <= 2  # with a visibility each
    is_whole = (is_id or 0 < last < 1) if not before else is_id and len(before) == 1 and 0 < before[0] <= 1
    return is_whole and not could_be_points and bool(((values >= 0) & (values <= 1)).all())


def _image_and_split(path: Path) -> tuple[str, str]:
    """Images lie as their labels do, under images/ in place of labels/. The split is the folder below or above that."""
    folders = path.parent.absolute().parts[-LEVELS:]
    if "labels" not in folders:
        return "", ""
    at = max(place for place, name in enumerate(folders) if name == "labels")
    above, below = folders[:at], folders[at + 1 :]
    split = next((SPLITS[name] for name in map(str.lower, below[:1] + above[-1:]) if name in SPLITS), "")
    return "../" * (len(below) + 1) + "/".join(["images", *below, path.stem]) if below else "", split


def _config_of(source: Source) -> Config | None:
    """The index that was named, or else the nearest that has a kpt_shape."""
    folder = source.path.parent
    if Config not in source.memory and folder not in source.memory:
        nearest = [folder, *folder.absolute().parents[:LEVELS]]
        index = next((path for near in nearest for path in _indexes_in(near, source)), None)
        with naming(index or folder):
            source.memory[folder] = index and _config(source.at(index))
    return source.memory.get(Config) or source.memory[folder]


def _indexes_in(folder: Path, source: Source) -> list[Path]:
    files = [path for suffix in YAML_SUFFIXES for path in folder.glob(f"*{suffix}") if path.is_file()]
    return sorted((path for path in files if "kpt_shape" in source.at(path).head()), key=lambda p: p.stem != "data")


def _config(source: Source) -> Config:
    config = read_yaml(source, Config, "the data.yaml of a YOLO pose dataset, with a kpt_shape")
    if config.kpt_shape[1] not in (2, 3):
        raise ActiveShapeError(f"expected 2 or 3 numbers a point in kpt_shape, found {config.kpt_shape[1]}")
    with about("kpt_shape"):
        check_point_count(config.kpt_shape[0])
    return config


def members(index: Source) -> list[Path]:
    """The label files of the splits that the index names or, if none is there, all that lie under its folder."""
    config = index.memory[Config] = _config(index)
    labels: dict[Path, tuple[str, list[str]]] = index.memory.setdefault(members, {})
    home, absent = index.path.parent, []
    for split, places in ("train", config.train), ("val", config.val or config.validation), ("test", config.test):
        for place in [places] if isinstance(places, str) else places or []:
            if not (files := _labels_of(place.replace("\\", "/"), [home / (config.path or ""), home], index)):
                absent += [f"the split {split}, since no labels are found for {place:.80}"] * (split != "test")
            for file, image in files:
                labels.setdefault(file, (image, []))[1].append(split)
    for what in absent if labels else ():
        index.skip(what)
    return sorted(labels or _label_files(home, index), key=lambda path: natural(str(path.with_suffix(""))))


def _labels_of(place: str, roots: list[Path], index: Source) -> list[tuple[Path, str]]:
    """The label files of a folder or a list of images, each with its image's name if that is listed."""
    for way, root in product(_ways(place), roots):
        if os.path.isfile(listing := root / way):  # noqa: PTH113 - never raises
            with naming(listing):
                return list(_listed(index.at(listing), root))
        if os.path.isdir(folder := os.path.normpath(root / _for_labels(way))):  # noqa: PTH112
            return [(file, "") for file in _label_files(Path(folder), index)]
    return []


def _listed(listing: Source, root: Path) -> Iterator[tuple[Path, str]]:
    for line in filter(None, map(str.strip, listing.text().replace("\\", "/").splitlines())):
        ways = (folder / way for way, folder in product(_ways(line), (listing.path.parent, root)))
        labels = ((os.path.normpath(_for_labels(way.as_posix().rpartition(".")[0]) + ".txt"), way) for way in ways)
        if found := next(((label, way) for label, way in labels if os.path.isfile(label)), None):  # noqa: PTH113
            yield Path(found[0]), os.path.relpath(found[1], Path(found[0]).parent)
        else:
            listing.skip("listed images that have no label file")


def _ways(path: str) -> Iterator[str]:
    """A path, and then its ends, since it may be another computer's, and Roboflow puts ../ before it."""
    yield from dict.fromkeys([path, path.removeprefix("../")])
    parts = path.split("/")[-LEVELS - 2 :]
    for end in (parts[start:] for start in range(len(parts))):
        if end[0] and (("images" in end and any(end[1:])) or end[-1].endswith(".txt")):
            yield "/".join(end)


def _for_labels(path: str) -> str:
    return re.sub(r"(.*)(?<![^/])images(?![^/])", r"\1labels", path)


def _label_files(folder: Path, index: Source) -> list[Path]:
    files = (path for path in visible_files(folder) if path.suffix.lower() == ".txt")
    return [path for path in files if not NO_LABELS.match(path.name) or FORMAT.recognise(index.at(path).head())]


def _made_box(points: np.ndarray) -> np.ndarray:
    """Centre and size. Training drops objects whose box has no area."""
    low, high = np.fmin.reduce(points), np.fmax.reduce(points)
    margin = max(MARGIN * (high - low).max(), 0.01)
    low, high = np.maximum(low - margin, 0), np.minimum(high + margin, 1)
    return np.concatenate([(low + high) / 2, high - low])


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    for index, shape in enumerate(dataset.shapes):
        inside = ((shape >= 0) & (shape <= 1)).all(1, keepdims=True)  # Ultralytics drops an image with any other
        if not inside.any():
            continue
        box = _made_box(np.where(inside, shape, np.nan))
        if given := given_box(dataset, index):
            low, high = np.clip([given[:2], np.add(given[:2], given[2:])], 0, 1)
            box = np.concatenate([(low + high) / 2, high - low])
        points = np.where(inside, np.column_stack([shape, np.full(len(shape), 2)]), 0)
        yield f"{target.classes[index]} {written(box, ' ')} {written(points, ' ')}\n"


def _split(dataset: Dataset, index: int) -> str:
    return SPLITS.get(dataset.columns[SPLIT][index].strip().lower(), "train") if SPLIT in dataset.columns else "train"


def _classes(dataset: Dataset) -> list[str]:
    """Those that were read keep their numbers, used or not, since a trained network knows them by these."""
    own = list(dict.fromkeys(categories(dataset)))
    listed = next((origin.text for origin in dataset.origins or () if origin.format == "yolo" and origin.text), "{}")
    names = {int(number): name for number, name in json.loads(listed).items() if 0 <= int(number) < MOST_CLASSES}
    unnamed = (name for name in set(own) - set(names.values()) if re.fullmatch("0|[1-9][0-9]{0,3}", name))
    names = {int(name): name for name in unnamed} | names
    numbered = [names.get(number, str(number)) for number in range(max(names, default=-1) + 1)]
    return list(dict.fromkeys(numbered + own))


def _index_text(dataset: Dataset) -> str:
    """Ultralytics requires `val`: with no such split, it is the training images."""
    scheme, splits = dataset.scheme, {_split(dataset, index) for index in range(len(dataset))}
    fallback = "train" if "train" in splits else min(splits)
    content: dict[str, Any] = {split: f"images/{split if split in splits else fallback}" for split in ("train", "val")}
    content |= {"test": "images/test"} if "test" in splits else {}
    content |= {"kpt_shape": [len(scheme), 3]} | ({"flip_idx": list(scheme.mirror)} if scheme.mirror else {})
    names = dict(enumerate(_classes(dataset)))
    content |= {
        "names": names,
        "kpt_names": {number: list(scheme.names) for number in names},
        "scheme": scheme.to_dict(),
    }
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True)


def _images_in(label: Path) -> Path:
    parts = label.parent.parts
    at = max(i for i, name in enumerate(parts[:-1]) if name == "labels" and parts[i + 1] in SPLITS)
    return Path(*parts[:at], "images", *parts[at + 1 :])


FORMAT = Format(
    name="yolo",
    title="YOLO pose",
    suffixes=(".txt",),
    recognise=re.compile(r"\s*[0-9]+(\.0+)?([ \t]+-?[0-9.,]+([eE]-?[0-9]+)?){4,}+[ \t]*(\n|$)").match,
    believed="own",
    read=read,
    write=write,
    holds=Holds.FRACTIONS | Holds.MISSING_POINTS | Holds.WHOLE_SCHEME | Holds.BOXES | Holds.IMAGE_NAMES,
    own_columns=(CATEGORY, SPLIT),
    file_for="image",
    gathered="*",
    project=Project("data.yaml", "kpt_shape", members),
    index=Index(
        name="data.yaml",
        suffixes=YAML_SUFFIXES,
        folder=lambda dataset, index: f"labels/{_split(dataset, index)}",
        text=_index_text,
        classes=_classes,
    ),
    frame=IN_FRACTIONS,
    boxes_from_points=True,
    images_in=_images_in,
)
