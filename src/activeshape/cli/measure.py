"""`activeshape measure`: size, shape and named measurements as a table or a page, and regions as masks."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._core.errors import ActiveShapeError, about, warn
from .._core.startup import start_lightly
from .annotations import (
    AnnotationsArgument,
    EncodingOption,
    FlipYOption,
    FormatOption,
    ImagesOption,
    MarkedOnOption,
    OnlyOption,
    ScaleOption,
    SchemeOption,
    SkipBadOption,
    read_annotations,
)
from .console import counted, say
from .evaluate import FiguresOption, UnitOption, check_page
from .overwriting import OverwriteOption, check_output, protect_inputs, sparing_user_files

if TYPE_CHECKING:
    from ..analysis.measuring.morphometrics import Measurements
    from ..model.dataset import Dataset


def command(
    annotations: AnnotationsArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.csv", help="The table.  [default: standard output]")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option("--report", metavar="FILE.html", help="Write a page of modes, deformation grids and outliers."),
    ] = None,
    figures: FiguresOption = None,
    join: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Add the columns of your table of images, and apply its scales."),
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What the page groups by.  [default: the first that suits]")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option("--model", "-m", metavar="MODEL", help="Use this model's mean, modes and scheme, not the data's."),
    ] = None,
    modes: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="How many modes to score.  [default: all]")
    ] = None,
    slide: Annotated[
        bool | None,
        typer.Option(
            help="Slide the points inside contours.  [default: the scheme's semilandmarks]", show_default=False
        ),
    ] = None,
    reflect: Annotated[bool, typer.Option(help="Flip the shapes that are mirror images of the rest.")] = True,
    without: Annotated[
        str | None, typer.Option(metavar="NAME,...", help="Points that are no part of the shape.  [default: a ruler's]")
    ] = None,
    keep_empty: Annotated[
        bool, typer.Option("--keep-empty", help="Give a row to records that are empty or not ok, too.")
    ] = False,
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a mask of each closed contour. The table then needs -o.")
    ] = None,
    scale: ScaleOption = None,
    unit: UnitOption = None,
    format: FormatOption = None,
    images: ImagesOption = None,
    scheme: SchemeOption = None,
    only: OnlyOption = None,
    encoding: EncodingOption = None,
    flip_y: FlipYOption = False,
    marked_on: MarkedOnOption = None,
    skip_bad: SkipBadOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Tabulate named measurements, centroid size, mode scores and Procrustes coordinates, or write masks."""
    start_lightly()
    from .._core.files import replacing
    from ..analysis.evaluation.correspondence import in_model_scheme
    from ..analysis.measuring.mask_files import mask_paths, write_masks
    from ..analysis.measuring.measurement_table import table_lines
    from ..analysis.measuring.morphometrics import measure
    from ..analysis.measuring.scales import read_scales, ruler_ends, unit_name, with_joined
    from ..analysis.measuring.specimens import read_specimens
    from ..model.model import load_model

    if output:
        if output.suffix.lower() != ".csv":
            raise ActiveShapeError(f"{output}: expected a name ending in .csv for the table")
        protect_inputs([output], annotations, scheme, model, scale, join)
        check_output(output, overwrite)
    check_page(report, figures, overwrite)
    charted = report or figures
    if group and not charted:
        raise ActiveShapeError("expected --report FILE.html or --figures DIR with --group, found neither")
    fitter = load_model(model) if model else None
    reading = {"flip_y": flip_y, "marked_on": marked_on, "skip_bad": skip_bad, "keep_empty": keep_empty}
    dataset = read_annotations(annotations, format, images, scheme, only, encoding, **reading)
    inputs = annotations, dataset, scheme, model, scale, join
    protect_inputs([output, report], *inputs)
    with about(annotations):
        dataset = in_model_scheme(dataset, fitter.scheme) if fitter else dataset
    scales = read_scales(scale, dataset.scheme, encoding)
    if join:
        scales, specimens = with_joined(scales, read_specimens(join, encoding))
        dataset = specimens.joined(dataset)
    dataset = scales.apply(dataset)

    left_out = [dataset.scheme.typed_index(point) for point in (without or "").split(",") if point.strip()]
    if without is None and not fitter and len(dataset.scheme) > 4 and (left_out := ruler_ends(dataset)):
        say("The ruler's two points are left out of size and shape. If they are on the object, pass --without ''.")
    with about(annotations):
        paths = mask_paths(dataset, masks) if masks else {}
        measured = None
        if output or charted or not masks:
            shape_model = fitter.shape_model if fitter else None
            left_out += [] if fitter else _unmarked(dataset, left_out)
            measured = measure(dataset, shape_model, reflect=reflect, slide=slide, without=left_out, located_by=fitter)

    files = [path for files in paths.values() for path in files]
    protect_inputs(files, *inputs)
    for path in files:
        check_output(path, overwrite)
    if measured and charted:
        from ..analysis.reports.shapes import write_shape_report

        title = f"Shapes of {annotations.resolve().name}"
        with sparing_user_files(figures, report):
            write_shape_report(dataset, measured, report, title, group, unit or unit_name(dataset), figures)
        say(f"Wrote {' and '.join(str(path) for path in (report, figures) if path)}.")
    if masks:
        with sparing_user_files(masks):
            write_masks(dataset, paths)
        say(f"Wrote {counted(len(files), 'mask')} to {masks}.")
    if measured and output:
        with replacing(output) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines(table_lines(dataset, measured, modes))
        say(f"Wrote {counted(len(dataset), 'row')} to {output}.")
    elif measured and not (charted or masks):
        sys.stdout.writelines(table_lines(dataset, measured, modes))
    if measured:
        _sum_up(dataset, measured, modes)


def _unmarked(dataset: Dataset, left_out: list[int]) -> list[int]:
    """The other points that no shape has. Nothing says where they lie, but the rest can still be measured."""
    import numpy as np

    absent = np.isnan(dataset.shapes[..., 0]).all(0)
    points = [] if absent.all() else sorted(set(np.flatnonzero(absent).tolist()) - set(left_out))
    if points:
        names = ", ".join(dataset.scheme.names[point] for point in points)
        warn(f"left out of size and shape, since no object has them: the points {names:.300}")
    return points


def _sum_up(dataset: Dataset, measured: Measurements, modes: int | None) -> None:
    import numpy as np

    from ..analysis.measuring.named import NEEDS_MODEL, has_lengths
    from ..analysis.measuring.naming import some_of
    from ..analysis.measuring.scales import in_another_unit

    if len(shares := measured.variance_shares[:modes][:5]):
        say("Variance: " + ", ".join(f"pc{mode} {share:.1%}" for mode, share in enumerate(shares, 1)))
    if dataset.scales is None and has_lengths(dataset.scheme):
        say("Lengths and areas are in pixels. --scale gives real units.")
    if (odd := in_another_unit(dataset)).any():
        warn(f"the scales of {some_of(dataset, odd)} seem to be in another unit than the rest: check them")
    named = measured.named
    if (empty := np.isnan(list(named.values.values())).any(0)).any():
        warn(f"some measurements are empty for {some_of(dataset, empty)}: measurement_notes says why")
    if any(NEEDS_MODEL in note for note in named.notes):
        names = ", ".join(name for name, rows in named.lacks_uncertainty().items() if rows.any())
        warn(f"locate stated no uncertainty for {names:.300}: pass --model with the model that located the points")
