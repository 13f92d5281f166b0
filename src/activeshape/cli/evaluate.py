"""`activeshape evaluate`: how far models, or other sets of marks, are from annotated truth."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._core.errors import ActiveShapeError, about
from .._core.startup import start_lightly
from ..training.methods import METHODS
from .annotations import (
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
    with_scale,
)
from .console import announcing_compilation, progress_bar, say
from .overwriting import OverwriteOption, check_output, protect_inputs

if TYPE_CHECKING:
    from ..analysis.evaluation.report import Report
    from ..model.dataset import Dataset
    from ..model.model import Model

UnitOption = Annotated[
    str | None, typer.Option("--unit", metavar="NAME", help="What the scale measures in.  [default: mm for DICOM]")
]


def command(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL... ANNOTATIONS",
            help="Models, or landmark files to compare, then the true annotations. "
            "A method's name, or no model at all, cross-validates.",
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
    unit: UnitOption = None,
    fail_over: Annotated[
        str | None,
        typer.Option(metavar="LIMIT", help="The mean error that is a failure: 5%, 3px or 2mm.  [default: 10%]"),
    ] = None,
    worst: Annotated[
        int, typer.Option(min=0, max=200, metavar="N", help="Worst cases to show. 0 keeps the images out of the page.")
    ] = 6,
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
    """Measure the errors of models on annotated images, or of other sets of marks."""
    start_lightly()
    import json
    from dataclasses import replace

    from ..analysis.evaluation.comparing import compare
    from ..analysis.evaluation.report import on_equal_terms, read_limit
    from ..analysis.measuring.scales import unit_name
    from ..analysis.reports import tables
    from ..model.model import BUNDLED, load_model

    *names, annotations = arguments
    check_page(report, overwrite)
    if not names and (annotations in BUNDLED or annotations.lower().endswith(".asm")):
        raise ActiveShapeError(f"{annotations}: expected annotations after the model, found none")
    files = [name for name in names if _is_landmarks(name)]
    models = {name: name if name in METHODS else load_model(name) for name in names or ["auto"] if name not in files}
    reading = {"flip_y": flip_y, "marked_on": marked_on, "skip_bad": skip_bad, "keep_empty": not models}
    dataset = with_scale(read_annotations(Path(annotations), format, images, scheme, only, encoding, **reading), scale)
    marks = {
        name: read_annotations(Path(name), images=images, encoding=encoding, skip_bad=skip_bad, keep_empty=True)
        for name in files
    }
    protect_inputs([report], *arguments, scheme, scale, dataset, *marks.values())
    if fail_over:
        read_limit(fail_over)  # before the work
    if not boxes:
        dataset = replace(dataset, boxes=None)

    reports = {}
    for name in names or models:
        with about(f"{name} on {annotations}"):
            reports[name] = compare(marks[name], dataset) if name in marks else _report(models[name], dataset, folds)
    known = next(iter(reports.values())).scheme
    reports = on_equal_terms(reports, [known.typed_index(point) for point in points.split(",") if point.strip()])
    if fail_over:
        reports = {name: result.failing_over(fail_over) for name, result in reports.items()}

    unit = unit or unit_name(next(iter(reports.values())).dataset)
    for name, result in reports.items():
        if result.seen.any():
            say(f"warning: {name} was trained on {result.seen.sum():,} of these shapes; --folds 5 gives a fair figure")
    if as_json:
        summaries = [{"model": name, "unit": unit, **result.summary()} for name, result in reports.items()]
        print(json.dumps(summaries if len(summaries) > 1 else summaries[0], indent=2))
    else:
        parts = [["", *reports], *tables.summary_rows(reports, unit)], tables.agreement_rows(reports, unit)
        print(tables.protocol(reports), *map(tables.aligned_text, filter(None, parts)), sep="\n\n")
    if report:
        from ..analysis.reports.pages import write_report

        short = {Path(name).name: result for name, result in reports.items()}
        shown = short if len(short) == len(reports) else reports
        write_report(shown, report, f"{', '.join(shown)} on {Path(annotations).resolve().name}", unit, worst)
        say(f"Wrote {report}.")


def check_page(path: Path | None, overwrite: bool) -> None:
    """Refuse a page that could not be written, before the work."""
    if path:
        if path.suffix.lower() not in (".html", ".htm"):
            raise ActiveShapeError(f"{path}: expected a name ending in .html for the report")
        check_output(path, overwrite)


def _is_landmarks(name: str) -> bool:
    """Model files are zip archives, under any name."""
    import zipfile

    from ..model.model import BUNDLED

    if name in (*METHODS, *BUNDLED) or name.lower().endswith(".asm"):
        return False
    return Path(name).exists() and not zipfile.is_zipfile(name)


def _report(model: Model | str, dataset: Dataset, folds: int | None) -> Report:
    from ..analysis.evaluation.correspondence import in_model_scheme
    from ..analysis.evaluation.evaluating import cross_validate, evaluate

    with progress_bar() as progress, announcing_compilation():
        if isinstance(model, str):
            return cross_validate(dataset, folds or 5, progress, method=model)
        if not folds:
            return evaluate(model, dataset, progress)
        record = model.training
        settings = {"mirror": record.mirrored, "seed": record.seed, "rotation": record.rotation, **record.options}
        settings["both_sides"] = model.both_sides or None
        return cross_validate(in_model_scheme(dataset, model.scheme), folds, progress, method=record.method, **settings)
