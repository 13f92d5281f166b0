"""`activeshape convert`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import ActiveShapeError
from .annotations import AnnotationsArgument, ImagesOption, SchemeOption, read_annotations
from .console import counted, say


def command(
    annotations: AnnotationsArgument,
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="A file; a folder for pts, asf, labelme and ljson.")],
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The format to write, if not the one of OUTPUT's extension: csv, plain, tsv, tps, dlib, coco, "
            "deeplabcut, muct, labelme, ljson, pts, pts0 or asf.",
        ),
    ] = None,
    source_format: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="The format to read, if it is not recognised.")
    ] = None,
    images: ImagesOption = None,
    scheme: SchemeOption = None,
    only: Annotated[
        str | None, typer.Option(metavar="NAME", help="Keep one COCO category, LJSON group or split of a table.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The text's encoding, such as cp1252, if it is not UTF-8.")
    ] = None,
) -> None:
    """Write annotations in another format, and say what it cannot hold."""
    from ..formats import output_format, read_dataset, write_dataset

    kind = output_format(output, format)
    if output.is_file() and annotations.exists() and output.samefile(annotations):
        raise ActiveShapeError(f"{output}: expected another file to write to, found the one that is being read")
    if only is None and encoding is None:
        dataset = read_annotations(annotations, source_format, images, scheme)
    else:
        dataset = read_dataset(annotations, source_format, images, scheme, only, encoding)
    write_dataset(dataset, output, kind.name)
    say(
        f"Wrote {counted(len(dataset), 'shape')} of {counted(len(dataset.scheme), 'point')} to {output} as {kind.name}."
    )
