"""The formats by name, and which one a file is."""

from pathlib import Path

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from . import asf, coco, deeplabcut, dlib_xml, labelme, ljson, muct, own_csv, plain, pts, tps
from .base import Format, Source

# Where formats share an extension, the first is written, and the first that recognises a file reads it.
FORMATS: dict[str, Format] = {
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
        coco.FORMAT,
        labelme.FORMAT,
        ljson.FORMAT,
        plain.FORMAT,
        plain.TAB_SEPARATED,
    )
}


def named_format(name: str) -> Format:
    if name.lower().lstrip(".") not in FORMATS:
        raise ActiveShapeError(f"expected a format among {', '.join(FORMATS)}, found {name!r}")
    return FORMATS[name.lower().lstrip(".")]


def with_suffix(path: Path) -> list[Format]:
    return [format for format in FORMATS.values() if path.suffix.lower() in format.suffixes]


def output_format(path: PathName, name: str | None = None) -> Format:
    """The format to write: the one named, or the one that the extension stands for."""
    if name is not None:
        return named_format(name)
    if not (formats := with_suffix(Path(path))):
        suffixes = ", ".join(dict.fromkeys(format.suffixes[0] for format in FORMATS.values()))
        raise ActiveShapeError(
            f"{path}: expected an extension among {suffixes} or a named format, found {Path(path).suffix or 'neither'}"
        )
    return formats[0]


def recognised(source: Source) -> Format | None:
    """The format that a file's content shows, trying those of its extension first."""
    head, likely = source.head(), with_suffix(source.path)
    # Any text might pass for a table, so a table is believed only where the extension does not say otherwise.
    others = [
        f for f in FORMATS.values() if f not in likely and (f.recognise is not plain.FORMAT.recognise or not likely)
    ]
    return next((format for format in likely + others if format.recognise(head)), None)
