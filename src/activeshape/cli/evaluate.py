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
from .overwriting import OverwriteOption, check_output, protect_inputs, sparing_user_files

if TYPE_CHECKING:
    from ..analysis.evaluation.report import Report
    from ..model.dataset import Dataset
    from ..model.model import Model

UnitOption = Annotated[
    str | None, typer.Option("--unit", metavar="NAME", help="What the scale measures in.  [default: mm for DICOM]")
]
FiguresOption = Annotated[
    Path | None, typer.Option("--figures", metavar="DIR", help="Write each chart here as SVG and PDF, with its legend.")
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
    figures: FiguresOption = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the landmarks that the model found.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    folds: Annotated[
        int | None,
        typer.Option(min=2, metavar="N", help="Cross-validate in N folds. A model lends only its method and options."),
    ] = None,
    repeated: Annotated[
        bool, typer.Option("--repeats", help="Compare the repeated marks of each image within one file.")
    ] = False,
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

    from ..analysis.evaluation.comparing import compare, repeats
    from ..analysis.evaluation.report import among_all_sets, on_equal_terms
    from ..analysis.measuring.scales import unit_name
    from ..analysis.reports import wording
    from ..formats import output_format
    from ..formats.safe_writing import export
    from ..model.model import BUNDLED, load_model
    from ..training.tolerance import read_limit

    *names, annotations = arguments
    check_page(report, figures, overwrite)
    if repeated and (names or folds):
        raise ActiveShapeError("expected one landmark file and no --folds with --repeats, found more")
    if not names and (annotations in BUNDLED or annotations.lower().endswith(".asm")):
        raise ActiveShapeError(f"{annotations}: expected annotations after the model, found none")
    files = [name for name in names if _is_landmarks(name)]
    names = names or ([] if repeated else ["auto"])
    models = {name: name if name in METHODS else load_model(name) for name in names if name not in files}
    if output:
        if len(models) != 1:
            raise ActiveShapeError(f"expected one model or method with -o, found {len(models)}")
        kind = output_format(output)
        check_output(output, overwrite)
    reading = {"flip_y": flip_y, "marked_on": marked_on, "skip_bad": skip_bad, "keep_empty": not models}
    dataset = with_scale(read_annotations(Path(annotations), format, images, scheme, only, encoding, **reading), scale)
    marks = {
        name: read_annotations(Path(name), images=images, encoding=encoding, skip_bad=skip_bad, keep_empty=True)
        for name in files
    }
    protect_inputs([report, output], *arguments, scheme, scale, dataset, *marks.values())
    if fail_over:
        read_limit(fail_over)  # before the work
    if not boxes:
        dataset = replace(dataset, boxes=None)

    if repeated:
        with about(annotations):
            dataset, *later = repeats(dataset)
        marks = {f"repeat {number}": each for number, each in enumerate(later, 2)}

    reports = {}
    for name in names or marks:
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
        pooled = {"shape_of_all_sets": shape} if (shape := among_all_sets(reports)) else {}
        summaries = [{"model": name, "unit": unit, **result.summary(), **pooled} for name, result in reports.items()]
        print(json.dumps(summaries if len(summaries) > 1 else summaries[0], indent=2))
    else:
        summary = [["", *reports], *wording.summary_rows(reports, unit)]
        parts = (
            summary,
            wording.shape_rows(reports),
            wording.anova_rows(reports),
            wording.agreement_rows(reports, unit),
        )
        print(wording.protocol(reports), *map(wording.aligned_text, filter(None, parts)), sep="\n\n")
    for notice in wording.shrinkage_notices(reports):
        say(notice)
    if output:
        export(reports[next(iter(models))].landmarks(not_ok=kind.name == "csv"), output, kind.name)
    if report or figures:
        from ..analysis.reports.pages import write_report

        short = {Path(name).name: result for name, result in reports.items()}
        shown = short if len(short) == len(reports) else reports
        title = f"{', '.join(shown)} on {Path(annotations).resolve().name}"
        with sparing_user_files(figures, report):
            write_report(shown, report, title, unit, worst, figures)
    for path in filter(None, (output, report, figures)):
        say(f"Wrote {path}.")


def check_page(path: Path | None, figures: Path | None, overwrite: bool) -> None:
    """Refuse a page, or a folder of figures, that could not be written, before the work."""
    if figures:
        if figures.is_file():
            raise ActiveShapeError(f"{figures}: expected a folder for the figures, found a file")
        check_output(figures, overwrite, may_be_folder=True)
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
        settings |= {"both_sides": model.both_sides or None, "tolerance": record.tolerance}
        return cross_validate(in_model_scheme(dataset, model.scheme), folds, progress, method=record.method, **settings)
