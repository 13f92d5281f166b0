"""`activeshape evaluate`: how far models are from annotated truth."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._core.errors import ActiveShapeError, about
from ..training.methods import METHODS
from .annotations import (
    EncodingOption,
    FormatOption,
    ImagesOption,
    OnlyOption,
    ScaleOption,
    SchemeOption,
    read_annotations,
    with_scale,
)
from .console import announcing_compilation, progress_bar, say
from .overwriting import OverwriteOption, check_output

if TYPE_CHECKING:
    from .._core.threads import Progress
    from ..dataset import Dataset
    from ..evaluation.report import Report
    from ..model import Model


def command(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL... ANNOTATIONS",
            help="Model files or 'face', then the annotations. A method's name, or no model at all, cross-validates.",
        ),
    ],
    report: Annotated[
        Path | None, typer.Option("--report", metavar="FILE.html", help="Write a page with charts and the worst cases.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    folds: Annotated[
        int | None,
        typer.Option(min=2, metavar="N", help="Cross-validate in N folds. A model lends only its method and options."),
    ] = None,
    points: Annotated[
        str, typer.Option(metavar="NAME,...", help="Compare only these points, by name or index.", show_default=False)
    ] = "",
    boxes: Annotated[
        bool, typer.Option(help="Start from the annotated boxes, or make the model find every object.")
    ] = True,
    scale: ScaleOption = None,
    unit: Annotated[str, typer.Option(metavar="NAME", help="What the scale measures in, such as mm.")] = "units",
    worst: Annotated[
        int, typer.Option(min=0, max=200, metavar="N", help="Worst cases to show. 0 keeps the images out of the page.")
    ] = 6,
    format: FormatOption = None,
    images: ImagesOption = None,
    scheme: SchemeOption = None,
    only: OnlyOption = None,
    encoding: EncodingOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Measure the errors of one or more models on annotated images."""
    import json
    from dataclasses import replace

    from ..evaluation.report import on_equal_terms
    from ..model import load_model
    from ..reports import tables

    *names, annotations = arguments
    if report:
        if report.suffix.lower() not in (".html", ".htm"):
            raise ActiveShapeError(f"{report}: expected a name ending in .html for the report")
        check_output(report, overwrite)
    if not names and (annotations == "face" or annotations.lower().endswith(".asm")):
        raise ActiveShapeError(f"{annotations}: expected annotations after the model, found none")
    models = {name: name if name in METHODS else load_model(name) for name in names or ["cascade"]}
    dataset = with_scale(read_annotations(Path(annotations), format, images, scheme, only, encoding), scale)
    if not boxes:
        dataset = replace(dataset, boxes=None)

    reports = {}
    with progress_bar() as show, announcing_compilation():
        for name, model in models.items():
            with about(f"{name} on {annotations}"):
                reports[name] = _report(model, dataset, folds, show)
    reports = on_equal_terms(
        reports, [int(point) if point.isdecimal() else point for point in map(str.strip, points.split(",")) if point]
    )

    for name, result in reports.items():
        if result.seen.any():
            say(f"warning: {name} was trained on {result.seen.sum():,} of these shapes; --folds 5 gives a fair figure")
    if as_json:
        summaries = [{"model": name, "unit": unit, **result.summary()} for name, result in reports.items()]
        print(json.dumps(summaries if len(summaries) > 1 else summaries[0], indent=2))
    else:
        print(
            tables.protocol(reports),
            tables.aligned_text([["", *reports], *tables.summary_rows(reports, unit)]),
            sep="\n\n",
        )
    if report:
        from ..reports.pages import write_report

        short = {Path(name).name: result for name, result in reports.items()}
        shown = short if len(short) == len(reports) else reports
        write_report(shown, report, f"{', '.join(shown)} on {Path(annotations).resolve().name}", unit, worst)
        say(f"Wrote {report}.")


def _report(model: "Model | str", dataset: "Dataset", folds: int | None, progress: "Progress") -> "Report":
    from ..evaluation.evaluating import cross_validate, evaluate, in_model_scheme

    if isinstance(model, str):
        return cross_validate(dataset, folds or 5, progress, method=model)
    if folds:
        record = model.training
        settings = {"mirror": record.mirrored, "seed": record.seed, "rotation": record.rotation, **record.options}
        return cross_validate(in_model_scheme(dataset, model.scheme), folds, progress, method=record.method, **settings)
    return evaluate(model, dataset, progress)
