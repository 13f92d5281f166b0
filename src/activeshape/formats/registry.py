"""The formats by name and by extension."""

from pathlib import Path

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from . import (
    asf,
    coco,
    cvat,
    deeplabcut,
    dlib_xml,
    imagej,
    label_studio,
    labelme,
    ljson,
    muct,
    own_csv,
    plain,
    pts,
    sleap,
    slicer,
    stereomorph,
    tps,
    yolo,
)
from .base import Format

# Where formats share an extension, the first that recognises a file reads it.
READABLE: dict[str, Format] = {
    format.name: format
    for format in (
        own_csv.FORMAT,
        muct.FORMAT,
        deeplabcut.FORMAT,
        tps.FORMAT,
        pts.FORMAT,
        pts.ZERO_BASED,
        asf.FORMAT,
        dlib_xml.FORMAT,
        cvat.FORMAT,
        slicer.FORMAT,
        coco.FORMAT,
        labelme.FORMAT,
        label_studio.FORMAT,
        ljson.FORMAT,
        sleap.FORMAT,
        yolo.FORMAT,
        stereomorph.FORMAT,
        imagej.FORMAT,
        plain.FORMAT,
        plain.TAB_SEPARATED,
    )
}
FORMATS = {name: format for name, format in READABLE.items() if format.write}


def named_format(name: str) -> Format:
    if (format := READABLE.get(name.lower().lstrip("."))) is None:
        raise ActiveShapeError(f"expected a format among {', '.join(READABLE)}, found {name!r}")
    return format


def with_suffix(path: Path) -> list[Format]:
    """The formats that have this extension."""
    suffix = path.suffix.lower()
    return [format for format in READABLE.values() if suffix in format.suffixes]


def indexed_by(path: Path) -> Format | None:
    """The format whose index has this extension."""
    return next((f for f in READABLE.values() if f.index and path.suffix.lower() in f.index.suffixes), None)


def usual_format(path: Path) -> Format | None:
    """The format that an extension stands for: the first that holds a whole dataset in a file, or else the first."""
    return min(with_suffix(path), key=lambda format: format.file_for != "dataset", default=indexed_by(path))


def output_format(path: PathName, name: str | None = None) -> Format:
    """The format to write: the one named, or the one that the extension stands for."""
    if (format := usual_format(Path(path)) if name is None else named_format(name)) is None:
        suffixes = ", ".join(dict.fromkeys(format.suffixes[0] for format in FORMATS.values()))
        raise ActiveShapeError(
            f"{path}: expected an extension among {suffixes} or a named format, found {Path(path).suffix or 'neither'}"
        )
    if not format.write:
        raise ActiveShapeError(f"expected a format among {', '.join(FORMATS)}, found {format.name}, which is only read")
    return format
