"""`activeshape convert`."""

from pathlib import Path
from typing import Annotated

import typer

from .annotations import AnnotationsArgument, EncodingOption, ImagesOption, OnlyOption, SchemeOption, read_annotations
from .console import counted, say
from .overwriting import OverwriteOption, check_output


def command(
    annotations: AnnotationsArgument,
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="A file; a folder for pts, asf, labelme and ljson.")],
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The format to write, if not the one of OUTPUT's extension, such as plain, deeplabcut or labelme.",
        ),
    ] = None,
    source_format: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="The format to read, if it is not recognised.")
    ] = None,
    images: ImagesOption = None,
    scheme: SchemeOption = None,
    only: OnlyOption = None,
    encoding: EncodingOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write annotations in another format, and say what it cannot hold."""
    from .._core.files import visible_files
    from ..formats import output_format, write_dataset

    kind = output_format(output, format)
    # Files of an image each belong among the images, so only files of the same format are in the way.
    in_the_way = not output.is_dir() or any(file.suffix.lower() in kind.suffixes for file in visible_files(output))
    check_output(output, overwrite or not in_the_way, may_be_folder=kind.file_for != "dataset")
    dataset = read_annotations(annotations, source_format, images, scheme, only, encoding)
    write_dataset(dataset, output, kind.name)
    say(
        f"Wrote {counted(len(dataset), 'shape')} of {counted(len(dataset.scheme), 'point')} to {output} as {kind.name}."
    )
