"""The formats by name and by extension."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from ..model.dataset import Dataset
from . import (
    asf,
    coco,
    cvat,
    deeplabcut,
    deeplabcut_results,
    dlib_xml,
    imagej,
    label_studio,
    labelme,
    ljson,
    muct,
    nwb,
    own_csv,
    plain,
    pts,
    sleap,
    slicer,
    stereomorph,
    tps,
    yolo,
)
from .interface import Format, Holds
from .track_table import has_only_frames

# Where formats share an extension, the first that recognises a file reads it.
READABLE: dict[str, Format] = {
    format.name: format
    for format in (
        own_csv.FORMAT,
        muct.FORMAT,
        deeplabcut.FORMAT,
        deeplabcut_results.CSV,
        deeplabcut_results.HDF5,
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
        sleap.ANALYSIS,
        nwb.FORMAT,
        yolo.FORMAT,
        stereomorph.FORMAT,
        imagej.FORMAT,
        plain.FORMAT,
        plain.TAB_SEPARATED,
    )
}
WRITABLE = {name: format for name, format in READABLE.items() if format.write or format.save}
FORMATS = {name: format for name, format in WRITABLE.items() if format.file_for != "video"}  # for any dataset
TRACK_FORMATS = {name: format for name, format in WRITABLE.items() if Holds.FRAMES in format.holds}


def named_format(name: str) -> Format:
    if (format := READABLE.get(name.lower().lstrip("."))) is None:
        raise ActiveShapeError(f"expected a format among {', '.join(READABLE)}, found {name!r}")
    return format


def with_suffix(path: Path) -> list[Format]:
    """The formats that have this extension."""
    return _with_suffix(path.suffix.lower())


@lru_cache
def _with_suffix(suffix: str) -> list[Format]:
    return [format for format in READABLE.values() if suffix in format.suffixes]


def indexed_by(path: Path) -> Format | None:
    """The format whose index has this extension."""
    return next((f for f in READABLE.values() if f.index and path.suffix.lower() in f.index.suffixes), None)


def usual_format(path: Path) -> Format | None:
    """The format that an extension stands for: the first that holds a whole dataset in a file, or else the first."""
    if path.name.lower().endswith(sleap.ANALYSIS.suffixes[0]):
        return sleap.ANALYSIS
    return min(with_suffix(path), key=lambda format: format.file_for != "dataset", default=indexed_by(path))


def output_format(path: PathName, name: str | None = None) -> Format:
    """The format to write: the one named, or the one that the extension stands for."""
    if (format := usual_format(Path(path)) if name is None else named_format(name)) is None:
        suffixes = ", ".join(dict.fromkeys(format.suffixes[0] for format in WRITABLE.values()))
        raise ActiveShapeError(
            f"{path}: expected an extension among {suffixes} or a named format, found {Path(path).suffix or 'neither'}"
        )
    if format.name not in WRITABLE:
        raise ActiveShapeError(
            f"expected a format among {', '.join(WRITABLE)}, found {format.name}, which is only read"
        )
    if format not in (likely := with_suffix(Path(path))):  # deeplabcut or sleap, to a file that ends with .h5
        format = next((other for other in likely if other.name.startswith(f"{format.name}-")), format)
    if missing := [module.replace("_", "-") for module in format.needs if not find_spec(module)]:
        raise ActiveShapeError(f"writing {format.name} needs other packages: pip install {' '.join(missing)}")
    return format


def format_for(dataset: Dataset, kind: Format) -> Format:
    """DeepLabCut has one layout for labels, and another for the results of a video."""
    is_results = kind is deeplabcut.FORMAT and dataset.has_predictions and has_only_frames(dataset)
    return deeplabcut_results.CSV if is_results else kind
