"""The ANNOTATIONS argument and its options, shared by the commands that read labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from .._core.errors import ActiveShapeError

if TYPE_CHECKING:
    from ..model.dataset import Dataset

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
    str | None, typer.Option("--only", metavar="NAME", help="Keep one category, class, LJSON group or split.")
]
EncodingOption = Annotated[
    str | None, typer.Option("--encoding", metavar="NAME", help="The text's encoding, such as cp1252, if not UTF-8.")
]
FlipYOption = Annotated[
    bool, typer.Option("--flip-y", help="The annotations' y runs the other way: up from the bottom edge, in a table.")
]
MarkedOnOption = Annotated[
    Literal["shown", "stored"] | None,
    typer.Option(
        "--marked-on",
        help="Whether images that EXIF turns were marked as a viewer shows them or as they are stored, if in doubt.",
    ),
]
SkipBadOption = Annotated[bool, typer.Option("--skip-bad", help="Go on without the records that have a problem.")]
ScaleOption = Annotated[
    str | None,
    typer.Option(
        "--scale",
        metavar="UNITS|TABLE|A,B=LENGTH",
        help="Real units a pixel: a number for objects with no scale of their own, a table of image and scale, "
        "or two points and their real distance.",
    ),
]


def read_annotations(
    path: Path,
    format: str | None = None,
    images: Path | None = None,
    scheme: str | None = None,
    only: str | None = None,
    encoding: str | None = None,
    **options: Any,
) -> Dataset:
    """`read_dataset`, but a folder is taken as a marking project if it holds one and no format is named."""
    from ..formats import read_dataset
    from ..marking import is_project, read_project
    from ..model.scheme import Scheme

    if format is not None or not is_project(path):
        return read_dataset(path, format, images, scheme, only, encoding, **options)
    if only is not None:
        raise ActiveShapeError(f"{path}: expected {only!r} in it, found a marking project, which has no splits")
    if options.get("flip_y") or options.get("marked_on") == "stored":
        raise ActiveShapeError(f"{path}: expected a landmark file to flip or turn, found a marking project")
    dataset = read_project(path)
    return dataset if scheme is None else dataset.with_scheme(Scheme.load(scheme))


def with_scale(dataset: Dataset, scale: str | None) -> Dataset:
    from ..analysis.measuring.scales import read_scales

    return dataset if scale is None else read_scales(scale, dataset.scheme).apply(dataset)
