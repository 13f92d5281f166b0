"""`activeshape train`."""

import ast
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._core.devices import use_device
from .._core.errors import ActiveShapeError
from ..training.methods import METHODS, recipe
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
from .console import announcing_compilation, counted, progress_bar, say
from .device import DeviceOption
from .overwriting import OverwriteOption, check_output, protect_inputs

if TYPE_CHECKING:
    from ..model.dataset import Dataset
    from ..model.model import Model


def command(
    annotations: Annotated[
        list[Path],
        typer.Argument(
            metavar="ANNOTATIONS...",
            help="Landmark files, folders of them, or marking projects. Several are joined by their point names. "
            "A video among them serves to teach a fast model, if a slow one is kept.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file, such as wings.asm.")],
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")] = "auto",
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="An option of the method; may be given many times."),
    ] = None,
    scheme: SchemeOption = None,
    format: FormatOption = None,
    images: ImagesOption = None,
    only: OnlyOption = None,
    encoding: EncodingOption = None,
    flip_y: FlipYOption = False,
    marked_on: MarkedOnOption = None,
    skip_bad: SkipBadOption = False,
    mirror: Annotated[
        bool | None,
        typer.Option("--mirror/--no-mirror", help="Learn from mirrored copies too.  [default: if partners are known]"),
    ] = None,
    both_sides: Annotated[
        bool | None,
        typer.Option(
            "--both-sides/--one-side",
            help="Locate left and right objects, and say which.  [default: if both are marked]",
        ),
    ] = None,
    rotation: Annotated[
        float | None,
        typer.Option(min=0, max=180, metavar="DEGREES", help="How far either way to search for a turned object."),
    ] = None,
    tolerance: Annotated[
        str | None,
        typer.Option(metavar="LIMIT", help="The mean point error up to which a fit is ok: 20px, 2mm or 10%."),
    ] = None,
    scale: ScaleOption = None,
    learn_predictions: Annotated[
        bool, typer.Option("--learn-predictions", help="Also learn from predictions that nobody has checked.")
    ] = False,
    keep_all_labels: Annotated[
        bool, typer.Option("--keep-all-labels", help="Learn from every label in full, even if it looks impossible.")
    ] = False,
    device: DeviceOption = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same model.")] = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Learn a model from annotated images."""
    from ..images.names import is_video
    from ..model.dataset import Dataset
    from ..training.train import train

    check_output(output, overwrite)
    use_device(device)
    videos = list(filter(is_video, annotations))
    if len(videos) == len(annotations):
        raise ActiveShapeError(
            "expected landmarks to learn from, found only videos: mark some of their frames, and train on their folder"
        )
    chosen = recipe(method, **dict(map(_setting, settings or [])))
    sources = {
        path.resolve(): path for path in annotations if path not in videos
    }.values()  # one that is given twice counts once
    reading = {"flip_y": flip_y, "marked_on": marked_on, "skip_bad": skip_bad}
    dataset = Dataset.join(
        read_annotations(path, format, images, scheme, only, encoding, **reading) for path in sources
    )
    protect_inputs([output], *annotations, dataset, scheme, scale)
    dataset = with_scale(dataset, scale)
    if tolerance:
        _check_unit(tolerance, dataset)
    say(f"Training {method} on {counted(len(dataset), 'shape')} of {counted(len(dataset.scheme), 'point')}.")
    with announcing_compilation(), progress_bar() as show:
        model = train(
            dataset,
            chosen,
            mirror=mirror,
            seed=seed,
            rotation=rotation,
            progress=show,
            both_sides=both_sides,
            learn_predictions=learn_predictions,
            keep_all_labels=keep_all_labels,
            videos=videos,
            tolerance=tolerance,
        )
    model.save(output)
    _describe(model)
    say(f"Wrote {output}.")


def _setting(text: str) -> tuple[str, Any]:
    """`levels=3`, `window=16,8,4`, `pyramid=wavelet` or `exhaustive=false` as a name and a value."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals and value):
        raise ActiveShapeError(f"--set: expected NAME=VALUE, found {text!r}")
    try:
        parsed = ast.literal_eval(value.capitalize())
    except ValueError, SyntaxError, TypeError:
        parsed = tuple(word.strip() for word in value.split(",")) if "," in value else value
    return name.replace("-", "_"), tuple(parsed) if isinstance(parsed, list) else parsed


def _check_unit(tolerance: str, dataset: Dataset) -> None:
    from ..analysis.measuring.scales import unit_name
    from ..training.tolerance import read_limit

    if (unit := read_limit(tolerance)[1]) not in ("", "px", "%") and (own := unit_name(dataset)) not in (unit, "units"):
        raise ActiveShapeError(f"--tolerance: expected it in {own}, as the scale is, found {tolerance}")


def _describe(model: Model) -> None:
    from ..analysis.reports.facts import limit_on_errors

    record = model.training
    if record.mirrored:
        say("Mirrored copies were used too.")
    if model.both_sides:
        say("It locates both sides, and says which each object is.")
    for sentence in record.slips:
        say(f"Likely label error: {sentence}")
    if record.slips:
        say("To see them: activeshape inspect ANNOTATIONS -o audit.html")
    if record.choice:
        say(record.choice)
    if model.for_video:
        say(f"On video it uses a faster model, by the method {model.for_video.training.method}.")
    say(record.outlook)
    if record.basis:
        say(record.basis)
    if limit := limit_on_errors(model):
        say(limit)
    if record.advice:
        say(record.advice)
