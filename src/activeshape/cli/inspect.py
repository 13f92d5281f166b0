"""`activeshape inspect`: what is in a model or a set of annotations."""

from pathlib import Path
from typing import Annotated

import typer

from .._core.errors import about
from .annotations import EncodingOption, FormatOption, ImagesOption, OnlyOption, SchemeOption, read_annotations
from .console import say
from .overwriting import OverwriteOption, check_output


def command(
    source: Annotated[
        Path, typer.Argument(metavar="MODEL|ANNOTATIONS", help="A model file, 'face', or annotations in any format.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "--report",
            "-o",
            metavar="FILE",
            help="Draw the numbered landmarks and the shape modes, as a page (.html) or a picture (.png, .svg, .pdf).",
        ),
    ] = None,
    modes: Annotated[int, typer.Option(min=0, max=24, metavar="N", help="How many modes to draw.")] = 6,
    format: FormatOption = None,
    images: ImagesOption = None,
    scheme: SchemeOption = None,
    only: OnlyOption = None,
    encoding: EncodingOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Describe a model or annotations, list the points, and draw them and the shape modes."""
    from zipfile import is_zipfile

    from ..reports import facts, tables

    if output:
        check_output(output, overwrite)
    if str(source) == "face" or source.suffix.lower() == ".asm" or (source.is_file() and is_zipfile(source)):
        from ..model import load_model

        model = load_model(str(source))
        points, shape_model, rows = model.scheme, model.shape_model, facts.of_model(model)
    else:
        dataset = read_annotations(source, format, images, scheme, only, encoding)
        points, shape_model, rows = dataset.scheme, None, facts.of_dataset(dataset)
    print(tables.aligned_text(rows, str.ljust), tables.point_list(points), sep="\n\n")
    if output is None:
        say("To draw the numbered points and the shape modes, add -o FILE.html or -o FILE.png")
        return

    from ..measuring.morphometrics import learn_shape_model
    from ..reports.inspection import write_inspection

    with about(source):
        shape_model = shape_model or learn_shape_model(dataset)
    write_inspection(shape_model, points, output, source.resolve().name, rows, modes)
    say(f"Wrote {output}.")
