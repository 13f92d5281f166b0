"""`activeshape convert`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from .._core.errors import ActiveShapeError
from .annotations import (
    AnnotationsArgument,
    EncodingOption,
    FlipYOption,
    ImagesOption,
    MarkedOnOption,
    OnlyOption,
    ScaleOption,
    SchemeOption,
    SkipBadOption,
    read_annotations,
    with_scale,
)
from .console import counted, say
from .overwriting import OverwriteOption, check_output, protect_inputs


def command(
    annotations: AnnotationsArgument,
    output: Annotated[
        Path, typer.Argument(metavar="OUTPUT", help="A file; a folder for formats with a file for each image or video.")
    ],
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The format to write, if not the one of OUTPUT's extension, such as plain, labelme or yolo.",
        ),
    ] = None,
    source_format: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="The format to read, if it is not recognised.")
    ] = None,
    images: ImagesOption = None,
    scheme: SchemeOption = None,
    only: OnlyOption = None,
    encoding: EncodingOption = None,
    flip_y: FlipYOption = False,
    marked_on: MarkedOnOption = None,
    skip_bad: SkipBadOption = False,
    scale: ScaleOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write annotations in another format, and say what it cannot hold."""
    from ..formats.registry import format_for, output_format
    from ..formats.safe_writing import at_risk, export, folder_of, same_format_files

    kind = output_format(output, format)
    check_output(folder_of(output, kind), overwrite or not same_format_files(output, kind), may_be_folder=True)
    keep_empty = kind.verbatim and _is_of(kind.name, annotations, source_format, encoding)
    options = {"flip_y": flip_y, "marked_on": marked_on, "skip_bad": skip_bad, "keep_empty": keep_empty}
    dataset = with_scale(read_annotations(annotations, source_format, images, scheme, only, encoding, **options), scale)
    kind = format_for(dataset, kind)
    protect_inputs([output, *at_risk(dataset, output, kind)], annotations, dataset, scheme, scale)
    export(dataset, output, kind.name)
    say(
        f"Wrote {counted(len(dataset), 'shape')} of {counted(len(dataset.scheme), 'point')} to {output} as {kind.name}."
        + " Whatever was not read is copied as it was." * keep_empty
    )


def _is_of(name: str, annotations: Path, format: str | None, encoding: str | None) -> bool:
    """Whether the annotations are of this format. If they cannot be read, reading them will say why."""
    from ..formats import input_format

    with suppress(ActiveShapeError):
        return input_format(annotations, format, encoding).name == name
    return False
