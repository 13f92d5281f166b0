"""`activeshape inspect`: what is in a model or a set of annotations."""

from pathlib import Path
from typing import Annotated

import typer

from .._core.errors import about
from .annotations import (
    EncodingOption,
    FlipYOption,
    FormatOption,
    ImagesOption,
    MarkedOnOption,
    OnlyOption,
    SchemeOption,
    SkipBadOption,
    read_annotations,
)
from .console import announcing_compilation, progress_bar, say
from .overwriting import OverwriteOption, check_output, protect_inputs


def command(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL|ANNOTATIONS", help="A model file, 'face', 'face68', or annotations in any format."
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "--report",
            "-o",
            metavar="FILE",
            help="Draw the landmarks, shape modes and doubtful labels: a page (.html) or picture (.png, .svg, .pdf).",
        ),
    ] = None,
    modes: Annotated[int, typer.Option(min=0, max=24, metavar="N", help="How many modes to draw.")] = 6,
    audit: Annotated[
        bool, typer.Option(help="Look for labels that are wrong, which takes as long as training.")
    ] = True,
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
    """Describe a model or annotations, list the points, name doubtful labels, and draw it all."""
    from zipfile import is_zipfile

    from ..analysis.reports import facts, wording
    from ..model.model import BUNDLED, load_model
    from ..training.auditing.doubts import Doubt, mended, sentences

    if output:
        check_output(output, overwrite)
    dataset, doubts, errors = None, list[Doubt](), []
    if str(source) in BUNDLED or source.suffix.lower() == ".asm" or (source.is_file() and is_zipfile(source)):
        model = load_model(str(source))
        points, shape_model, rows = model.scheme, model.shape_model, facts.of_model(model)
    else:
        options = {"flip_y": flip_y, "marked_on": marked_on, "skip_bad": skip_bad}
        dataset = read_annotations(source, format, images, scheme, only, encoding, **options)
        points, rows = dataset.scheme, facts.of_dataset(dataset)
    protect_inputs([output], source, scheme, dataset)
    if dataset is not None and audit:
        from ..training import audit as auditing

        with announcing_compilation(), progress_bar() as show:
            doubts, remark = auditing.audit(dataset, show)
        rows += facts.of_audit(doubts, remark)
        errors = facts.of_label_errors(sentences(dataset, doubts))
    print(wording.aligned_text(rows + errors, str.ljust), wording.point_list(points), sep="\n\n")
    if output is None:
        say("To draw the numbered points, the shape modes and doubtful labels, add -o FILE.html")
        return

    from ..analysis.measuring.morphometrics import learn_shape_model
    from ..analysis.reports.inspection import pictured, write_inspection

    shown = []
    if dataset is not None:
        with about(source):
            shape_model = learn_shape_model(mended(dataset, doubts))
        shown = pictured(dataset, doubts)
    write_inspection(shape_model, points, output, source.resolve().name, rows, modes, shown)
    say(f"Wrote {output}.")
