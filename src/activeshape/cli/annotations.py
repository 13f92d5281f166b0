"""The ANNOTATIONS argument and its options, shared by the commands that read labels."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._core.errors import ActiveShapeError

if TYPE_CHECKING:
    from ..dataset import Dataset

AnnotationsArgument = Annotated[
    Path, typer.Argument(metavar="ANNOTATIONS", help="A landmark file, a folder of them, or a marking project.")
]
FormatOption = Annotated[
    str | None, typer.Option("--format", metavar="NAME", help="The annotations' format, if it is not recognised.")
]
ImagesOption = Annotated[
    Path | None, typer.Option("--images", metavar="DIR", help="Where the images are, if not beside the annotations.")
]
SchemeOption = Annotated[
    str | None,
    typer.Option("--scheme", metavar="NAME|FILE", help="Point names, contours and mirror partners, such as muct76."),
]
OnlyOption = Annotated[
    str | None, typer.Option("--only", metavar="NAME", help="Keep one COCO category, LJSON group or split of a table.")
]
EncodingOption = Annotated[
    str | None, typer.Option("--encoding", metavar="NAME", help="The text's encoding, such as cp1252, if not UTF-8.")
]
ScaleOption = Annotated[
    float | None, typer.Option(metavar="UNITS", help="Real units a pixel, for objects that have no scale of their own.")
]


def read_annotations(
    path: Path,
    format: str | None = None,
    images: Path | None = None,
    scheme: str | None = None,
    only: str | None = None,
    encoding: str | None = None,
) -> "Dataset":
    """Read any supported format. A folder is taken as a marking project if it holds one and no format is named."""
    from ..formats import read_dataset
    from ..marking import is_project, read_project
    from ..scheme import Scheme

    if format is not None or not is_project(path):
        return read_dataset(path, format, images, scheme, only, encoding)
    if only is not None:
        raise ActiveShapeError(f"{path}: expected {only!r} in it, found a marking project, which has no splits")
    dataset = read_project(path)
    return dataset if scheme is None else dataset.with_scheme(Scheme.load(scheme))


def with_scale(dataset: "Dataset", scale: float | None) -> "Dataset":
    from dataclasses import replace

    import numpy as np

    if scale is None:
        return dataset
    if not 0 < scale < math.inf:
        raise ActiveShapeError(f"--scale: expected a positive number, found {scale}")
    return replace(dataset, scales=np.nan_to_num(dataset.all_scales(), nan=scale))
