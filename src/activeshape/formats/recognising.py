"""Which format a file is, and which files of a folder are one dataset."""

import codecs
import re
from fnmatch import fnmatch
from pathlib import Path

from .._core.errors import ActiveShapeError
from .._core.files import PathName, natural, visible_files
from ..images.names import is_image, is_video
from .interface import Format, Source
from .lookup.image_files import ImageFinder
from .notes import ENCODING_ADVICE, naming
from .registry import READABLE, named_format, usual_format, with_suffix
from .trees import YAML_SUFFIXES

# Formats that we know of and do not read, by the start of a file.
FOREIGN = {
    "PK\3\4": "a zip archive or spreadsheet: unpack it, or save it as CSV",
    "\ufffd{1,2}\x11.{1,3}\x1a": "an Excel 97 workbook: save it as CSV",
    "\ufffdHDF": "HDF5 under another name: the file must end with .slp, .h5 or .nwb",
    "MATLAB ": "a MATLAB file: save it as CSV",
    "Iout": "an ImageJ .roi: press Measure, and save the results as CSV",
    "RD[XA][23]\n": "R data: save it as TPS or CSV",
    r"\s*(<\?.*?>\s*)?<annotation[\s>]": "Pascal VOC XML: export COCO keypoints",
    r"\s*(<\?.*?>\s*)?<!DOCTYPE PickedPoints": "MeshLab's picked points, which are 3-D",
    "# Markups fiducial": "3D Slicer's older .fcsv: save the points as .mrk.json",
    "%PDF": "a PDF document: save the landmarks as CSV",
    "\x1f\ufffd": "a gzip archive: unpack it",
    r"# (Amira|Avizo|Hyper)Mesh": "Amira's landmarks, which are 3-D",
    r"(?i)\s*(['%][^\n]*\s*)*+\[individuals]": "a Morphologika file: save it as TPS",
    r"\s*([\"'][^\n]*\s*)*+1 +\d+[LlBbEe]? +\d+[LlBbEe]? +[01]\b[^\n]*(?i:dim) *=": "an NTSYS file: save it as TPS",
    r'\s*\{.{0,2000}?"(_via_settings|_via_img_metadata|regions)"\s*:|filename,file_size,file_attributes': (
        "an export of the VGG Image Annotator: export COCO"
    ),
    r'\s*\{.{0,100}?"people"\s*:\s*\[': "OpenPose's JSON: convert it to COCO keypoints",
    r'\s*\{.{0,2000}?"categories"\s*:\s*\{': "Datumaro's JSON: export COCO keypoints or CVAT XML",
    r'\s*\{.{0,2000}?"geometryType"\s*:': "Supervisely's JSON: export COCO keypoints",
    r'\s*\{\s*"type"\s*:\s*"dataset"': "Ultralytics' NDJSON: convert it to a YOLO dataset with a data.yaml",
    r'[^\n]*annotation_id[^\n]*\n[^\n]*""original_width""': "Label Studio's CSV: export JSON",
    r"(?i)\s*<(!DOCTYPE )?html": "a web page: if this was downloaded, download the file itself",
    r'\s*\[?\s*\{\s*"data_row"\s*:': "a Labelbox export: convert it to COCO keypoints",
}


def input_format(path: PathName, format: str | None = None, encoding: str | None = None) -> Format:
    """The format that `read_dataset` takes a file or folder to be."""
    return format_and_files(Source(Path(path), encoding), format, ImageFinder())[0]


def format_and_files(whole: Source, name: str | None, finder: ImageFinder) -> tuple[Format, list[Path]]:
    """The format of a file or folder, unless it is named, and the files to read."""
    named = None if name is None else named_format(name)
    with naming(whole.path):
        if whole.encoding:
            codecs.lookup(whole.encoding)
        if project := _project(whole, named):
            return project
        if whole.path.is_dir():
            return _in_folder(whole, named, finder)
        if whole.path.exists() and not whole.path.is_file():
            raise ActiveShapeError("expected a file or a folder, found a pipe or a device")
        return _of_file(whole, named), [whole.path]


def _project(whole: Source, named: Format | None) -> tuple[Format, list[Path]] | None:
    """The files that a project's YAML stands for, if the path is one, or a folder with one that is not in doubt."""
    files = whole.path.glob("*.y*ml") if whole.path.is_dir() else [whole.path]
    heads = {file: whole.at(file).head() for file in files if file.suffix.lower() in YAML_SUFFIXES and file.is_file()}
    for kind in [named] if named else READABLE.values():
        if project := kind.project:
            own = [file for file, head in heads.items() if project.key in head]
            if len(own := [file for file in own if file.name == project.name] or own) == 1:
                return kind, project.members(whole.at(own[0]))
    return None


def recognised(source: Source) -> Format | None:
    """The format that a file's content shows, trying those of its extension first."""
    head, likely = source.head(), with_suffix(source.path)
    beliefs = ("always",) if likely else ("always", "unless another's")
    others = [format for format in READABLE.values() if format not in likely and format.believed in beliefs]
    return next((format for format in likely + others if format.recognise(head)), None)


def _of_file(source: Source, named: Format | None) -> Format:
    head = source.head()
    if not head.strip():
        raise ActiveShapeError("expected landmarks, found an empty file")
    kind = named or recognised(source)
    if kind and kind.recognise(head):
        return kind
    if fault := _foreign(source):
        raise ActiveShapeError(fault)
    if what := _seeming(source, head):
        raise ActiveShapeError(f"expected a landmark file, found {what}")
    # If only the extension is known, its reader can best say what is wrong.
    if kind := kind or usual_format(source.path):
        return kind
    start = "".join(filter(str.isprintable, head.strip().partition("\n")[0][:40]))
    raise ActiveShapeError(
        f"expected one of the formats {', '.join(READABLE)}, found text that starts {start!r}: "
        "name its format with --format, or save it as a table with the columns image, x0, y0, x1, y1 and so on"
    )


def _foreign(source: Source) -> str:
    """Why a file cannot be read, if its encoding or its format is one that we know of."""
    head = source.head()[:5000]
    if head.startswith("\ufffd\ufffd") and head[:40].count("\0") > 10 and source.path.suffix.lower() != ".xml":
        return ENCODING_ADVICE.format("UTF-16")
    known = (what for start, what in FOREIGN.items() if re.match(start, head, re.S))
    return next((f"expected a format that we read, found {what}" for what in known), "")


def _seeming(source: Source, head: str) -> str:
    """What a file that is of no format seems to be, and what to do."""
    suffix = source.path.suffix.lower()
    if is_image(source.path) or is_video(suffix):
        return f"{'a video' if is_video(suffix) else 'an image'}: `activeshape mark` places landmarks on it"
    if suffix in YAML_SUFFIXES:
        return (
            "YAML that is neither a YOLO pose data.yaml (with kpt_shape) nor DeepLabCut's config.yaml (with video_sets)"
        )
    if suffix == ".asm":
        return "a model: name the landmarks that it was trained on"
    if ("\0" in (start := head[:2000]) or start.count("\ufffd") > len(start) / 4) and suffix not in (".slp", ".xml"):
        return "a file that is not text: export it as CSV, TPS or COCO (for text that is not UTF-8, pass --encoding)"
    return ""


def _in_folder(folder: Source, named: Format | None, finder: ImageFinder) -> tuple[Format, list[Path]]:
    """Files of an image each come before all else, if they are unmistakable: any other file can be named by itself."""
    files: dict[str, list[Path]] = {}
    unknown = []
    for path in visible_files(folder.path):
        likely = [kind for kind in with_suffix(path) if kind.file_for != "video"]  # those are named one by one
        if not likely or not path.is_file() or (named and named not in likely):
            continue
        kind = (named or likely[0]) if all(kind.gathered for kind in likely) else recognised(folder.at(path))
        if kind is None:
            unknown.append(path)
        elif kind is (named or kind) and fnmatch(path.name, kind.gathered or "*"):
            files.setdefault(kind.name, []).append(path)
    sure = [name for name in files if READABLE[name].file_for != "dataset" and READABLE[name].believed == "always"]
    files = {name: files[name] for name in sure} or files
    if not files and named and named.file_for != "dataset":
        files = {named.name: []}
    if len(files) == 1 and (kind := READABLE[next(iter(files))]).file_for != "dataset":
        # One that is named after an image is damaged, and its reader says how.
        alike = (path for path in unknown if path.suffix.lower() in kind.suffixes)
        files[kind.name] += [path for path in alike if finder.candidates(path.stem, str(path.parent))[0]]
    if not any(files.values()):
        none = f"expected {named.name if named else 'landmark'} files in this folder, found none"
        for path in unknown:
            if fault := _foreign(folder.at(path)):
                raise ActiveShapeError(f"{none}. {path.relative_to(folder.path)}: {fault}")
        raise ActiveShapeError(none)
    (name, paths), *others = files.items()
    if others or (len(paths) > 1 and not READABLE[name].gathered):
        first, second = (p.relative_to(folder.path) for p in (paths[0], others[0][1][0] if others else paths[1]))
        raise ActiveShapeError(f"expected one set of landmarks, found {first} and {second}: name a file or a format")
    return READABLE[name], sorted(paths, key=lambda path: (natural(str(path).removesuffix(path.suffix)), path.suffix))
