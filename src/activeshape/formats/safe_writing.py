"""Writing landmarks for a command, so that no file of the user's is replaced unless they have named it."""

from pathlib import Path

from .._core.files import visible_files
from .._core.ledger import guarding
from ..model.dataset import Dataset
from .interface import Format
from .lookup.image_files import first_object_file
from .registry import output_format
from .writing import write_dataset


def export(dataset: Dataset, output: Path, format: str) -> None:
    kind = output_format(output, format)
    with guarding(folder_of(output, kind), named=[output]) as ledger:
        ledger.check(file for file in at_risk(dataset, output, kind) if file != output)  # before any is written
        write_dataset(dataset, output, format)


def folder_of(output: Path, kind: Format) -> Path:
    """The output itself, unless it names the index of a folder, such as YOLO's data.yaml."""
    return output.parent if kind.index and output.suffix.lower() in kind.index.suffixes else output


def same_format_files(output: Path, kind: Format) -> list[Path]:
    """A format with a file for each image belongs among the images, so other files are not in its way."""
    folder, suffixes = folder_of(output, kind), (kind.suffixes[0], *(kind.index.suffixes if kind.index else ()))
    return [f for f in visible_files(folder) if f.name.lower().endswith(suffixes)] if folder.is_dir() else [output]


def at_risk(dataset: Dataset, output: Path, kind: Format) -> list[Path]:
    """The files that are named after the dataset's images. photo#2 is the second object of photo."""
    images = (Path(dataset.name(index)) for index in range(len(dataset)))
    stems = {name for image in images for name in (image.stem, image.name)}
    return [file for file in same_format_files(output, kind) if first_object_file(file).stem in stems]
