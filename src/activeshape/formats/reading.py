"""From a file or a folder of files to a Dataset."""

import codecs
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatch
from math import isnan
from pathlib import Path

import numpy as np

from .._core.errors import ActiveShapeError, warn
from .._core.files import PathName, natural, visible_files
from ..dataset import Dataset
from ..images import pixel_size
from ..limits import MAX_DATASET_POINTS, MAX_OBJECTS
from ..scheme import Scheme, check_point_count
from .base import Entry, Format, Source
from .lookup.finder import ImageFinder
from .lookup.frames import to_pixels
from .lookup.pairing import paired
from .matching import Found, matched
from .registry import FORMATS, named_format, recognised, with_suffix

FOREIGN = {"PK\3\4": "a zip archive or spreadsheet: unpack it, or save it as CSV", "\ufffdHDF": "HDF5: use the CSV"}


def read_dataset(
    path: PathName,
    format: str | None = None,
    images: PathName | None = None,
    scheme: Scheme | PathName | None = None,
    only: str | None = None,
    encoding: str | None = None,
    *,
    flip_y: bool = False,
    marked_on: str | None = None,
    skip_bad: bool = False,
    keep_empty: bool = False,
) -> Dataset:
    """Read a landmark file, or a folder of them. No image is needed yet; a missing one is reported when it is.

    Args:
        format: a key of FORMATS, if the content is not enough to tell.
        images: the folder that the images are under, if they are not near the file.
        scheme: a Scheme, a built-in name or a scheme file, to use instead of what the file says.
        only: the one COCO category, LJSON group or value of a table's `split` column to keep.
        encoding: of the text, if it is not UTF-8.
    """
    whole, finder = Source(Path(path), encoding, only), ImageFinder(images)
    wanted = None if scheme is None else Scheme.load(scheme)
    named = None if format is None else named_format(format)
    with naming(whole.path):
        if encoding:
            codecs.lookup(encoding)
        kind, files = (
            _in_folder(whole, named, finder) if whole.path.is_dir() else (_of_file(whole, named), [whole.path])
        )
    found = _entries(kind, [replace(whole, path=file) for file in files], whole)
    shapes, scheme = matched(found, wanted)
    sources, faults = paired(found, kind, finder, whole.path)
    entries = [entry for _, entry in found]
    sizes = {source: entry.size for source, entry in zip(sources, entries, strict=True) if entry.size}
    if kind.frame:
        sizes = to_pixels(shapes, sources, faults, kind.frame, whole.path)
    boxes = np.array([entry.box or [np.nan] * 4 for entry in entries])
    scales = np.array([entry.scale for entry in entries])
    spacings = {source: pixel_size(source) for source in set(sources) - faults.keys()}
    scales = np.where(np.isnan(scales), [spacings.get(source) or np.nan for source in sources], scales)
    headings = dict.fromkeys(heading for entry in entries if entry.columns for heading in entry.columns)
    columns = {heading: [(entry.columns or {}).get(heading, "") for entry in entries] for heading in headings}
    predicted = all(e.confidence is not None and e.scheme and e.scheme.names == scheme.names for e in entries)
    confidence = np.array([entry.confidence for entry in entries]) if predicted else np.full(1, np.nan)
    groups, ids = [entry.group for entry in entries], [entry.id for entry in entries]
    with naming(whole.path):
        dataset = Dataset(
            sources=sources,
            shapes=shapes,
            scheme=scheme,
            boxes=None if np.isnan(boxes).all() else boxes,
            # An object of no stated subject is not the same subject as every other such.
            groups=[group or str(s) for group, s in zip(groups, sources, strict=True)] if any(groups) else None,
            scales=None if np.isnan(scales).all() else scales,
            ids=ids if any(ids) else None,
            columns=columns,
            confidence=None if np.isnan(confidence).all() else confidence,
            files=tuple(files),
            faults=faults,
            sizes=sizes,
        )
    if +whole.skipped:
        warn(f"{path}: left out {_listed(whole.skipped)}")
    return dataset


def _listed(skipped: Counter[str]) -> str:
    return "; ".join(f"{what}: {count:,}" for what, count in (+skipped).most_common(5))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before whatever goes wrong."""
    try:
        yield
    except ActiveShapeError as error:
        raise ActiveShapeError(f"{path}{', ' if str(error).startswith('line ') else ': '}{error}") from error
    except OSError as error:
        raise ActiveShapeError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeError as error:
        raise ActiveShapeError(f"{path}: {_encoding_advice(error)}") from error
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise ActiveShapeError(f"{path}: {error}") from error


def _encoding_advice(found: object) -> str:
    return f"expected UTF-8 text, found {found}: save it as UTF-8, or pass --encoding cp1252 or utf-16"


def _of_file(source: Source, named: Format | None) -> Format:
    if source.path.exists() and not source.path.is_file():
        raise ActiveShapeError("expected a file or a folder, found a pipe or a device")
    head = source.head()
    if not head.strip():
        raise ActiveShapeError("expected landmarks, found an empty file")
    for start, what in FOREIGN.items():
        if head.startswith(start):
            raise ActiveShapeError(f"expected a text file of landmarks, found {what}")
    if head.startswith("\ufffd\ufffd") and head[:40].count("\0") > 10 and source.path.suffix.lower() != ".xml":
        raise ActiveShapeError(_encoding_advice("UTF-16"))
    # If only the extension is known, its reader can best say what is wrong.
    if kind := named or recognised(source) or next(iter(with_suffix(source.path)), None):
        return kind
    raise ActiveShapeError(f"expected one of the formats {', '.join(FORMATS)}, found a file starting {head[:20]!r}")


def _in_folder(folder: Source, named: Format | None, finder: ImageFinder) -> tuple[Format, list[Path]]:
    """Files of an image each come before a file of a whole dataset, which can be named by itself."""
    files: dict[str, list[Path]] = {}
    candidates = filter(with_suffix, visible_files(folder.path))
    for path in sorted(candidates, key=lambda path: (natural(str(path.with_suffix(""))), path.suffix)):
        likely = with_suffix(path)
        if not path.is_file() or (named and named not in likely):
            continue
        if all(kind.gathered for kind in likely):
            kind: Format | None = named or likely[0]
        else:
            kind = recognised(replace(folder, path=path))
        if kind is None and FORMATS["labelme"] in likely and finder.candidates(path.stem, str(path.parent))[0]:
            kind = FORMATS["labelme"]  # named after an image, so damaged: its reader says how
        if kind and kind is (named or kind) and fnmatch(path.name, kind.gathered or "*"):
            files.setdefault(kind.name, []).append(path)
    if not files:
        raise ActiveShapeError(f"expected {named.name if named else 'landmark'} files in this folder, found none")
    files = {name: paths for name, paths in files.items() if FORMATS[name].file_for != "dataset"} or files
    (name, paths), *others = files.items()
    if others or (len(paths) > 1 and not FORMATS[name].gathered):
        first, second = (p.relative_to(folder.path) for p in (paths[0], others[0][1][0] if others else paths[1]))
        raise ActiveShapeError(f"expected one set of landmarks, found {first} and {second}: name a file or a format")
    return FORMATS[name], paths


def _entries(kind: Format, sources: list[Source], whole: Source) -> Found:
    found: list[tuple[Path, Entry]] = []
    total, parts = 0, set()
    for source in sources:
        with naming(source.path):
            for entry in kind.read(source):
                parts.add(entry.part)
                if whole.only is not None and entry.part != whole.only:
                    continue
                if not entry.points.size or (isnan(entry.points[0, 0]) and np.isnan(entry.points[:, 0]).all()):
                    whole.skipped["objects without points"] += 1
                    continue
                check_point_count(len(entry.points))
                total += len(entry.points)
                if total > MAX_DATASET_POINTS or len(found) == MAX_OBJECTS:
                    raise ActiveShapeError(
                        f"expected at most {MAX_OBJECTS:,} objects and {MAX_DATASET_POINTS:,} points, found more"
                    )
                found.append((source.path, entry))
    if not found and parts and whole.only is not None and whole.only not in parts:
        known = ", ".join(sorted(parts - {""})) or "no categories, groups or splits"
        raise ActiveShapeError(f"{whole.path}: expected {whole.only!r} in it, found {known:.100}")
    if not found:
        raise ActiveShapeError(f"{whole.path}: expected landmarks, found {_listed(whole.skipped) or 'none'}")
    return found
