"""`activeshape measure`: size and shape as a table, and regions as masks."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .._core.errors import ActiveShapeError, about
from .annotations import (
    AnnotationsArgument,
    EncodingOption,
    FormatOption,
    ImagesOption,
    OnlyOption,
    ScaleOption,
    SchemeOption,
    read_annotations,
    with_scale,
)
from .console import counted, say
from .overwriting import OverwriteOption, check_output


def command(
    annotations: AnnotationsArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.csv", help="The table.  [default: standard output]")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", "-m", metavar="MODEL", help="Use this model's mean, modes and contours, not the data's."
        ),
    ] = None,
    modes: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="How many modes to score.  [default: all]")
    ] = None,
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a mask of each closed contour. The table then needs -o.")
    ] = None,
    scale: ScaleOption = None,
    format: FormatOption = None,
    images: ImagesOption = None,
    scheme: SchemeOption = None,
    only: OnlyOption = None,
    encoding: EncodingOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Tabulate centroid size, mode scores and Procrustes coordinates, or write masks."""
    from .._core.files import replacing
    from ..evaluation.evaluating import in_model_scheme
    from ..measuring.morphometrics import measure
    from ..measuring.writing import mask_paths, table_lines, write_masks
    from ..model import load_model
    from ..pictures.masks import closed_contours

    if output:
        if output.suffix.lower() != ".csv":
            raise ActiveShapeError(f"{output}: expected a name ending in .csv for the table")
        if output.resolve() == annotations.resolve():
            raise ActiveShapeError(f"{output}: expected another file to write to, found the one that is being read")
        check_output(output, overwrite)
    fitter = load_model(model) if model else None
    dataset = with_scale(read_annotations(annotations, format, images, scheme, only, encoding), scale)
    with about(annotations):
        dataset = in_model_scheme(dataset, fitter.scheme) if fitter else dataset
        if masks and not closed_contours(dataset.scheme):
            raise ActiveShapeError("expected a closed contour to make masks from, found none: give one with --scheme")
        measured = measure(dataset, fitter.shape_model if fitter else None) if output or not masks else None

    if masks:
        paths = mask_paths(dataset, masks)
        files = [path for files in paths.values() for path in files]
        for path in files:
            check_output(path, overwrite)
        write_masks(dataset, paths)
        say(f"Wrote {counted(len(files), 'mask')} to {masks}.")
    if measured and output:
        with replacing(output) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines(table_lines(dataset, measured, modes))
        say(f"Wrote {counted(len(dataset), 'row')} to {output}.")
    elif measured:
        sys.stdout.writelines(table_lines(dataset, measured, modes))
    if measured and len(shares := measured.variance_shares[:modes][:5]):
        say("Variance: " + ", ".join(f"pc{mode} {share:.1%}" for mode, share in enumerate(shares, 1)))
