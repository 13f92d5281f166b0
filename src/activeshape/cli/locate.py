"""`activeshape locate`: its options, and the batch that they describe."""

import hashlib
import os
import zlib
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import __version__
from .._core.errors import ActiveShapeError, about
from .._core.startup import start_lightly
from .console import say
from .overwriting import check_output, holds_something, protect_inputs

if TYPE_CHECKING:
    from ..batch.job import Job
    from ..batch.output import Target
    from ..batch.running import Batch
    from ..formats.interface import Format

OUTPUT, OBJECTS, COLUMNS, PICTURES, VIDEO, BATCH = "Output", "Objects", "Columns", "Pictures", "Video", "Long runs"
LONGEST_GAP = 10  # frames


def _option(group: str, metavar: str | None, help: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=group, show_default=False, **limits)


def command(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT...",
            help="Images, videos, folders, quoted patterns, .txt lists of paths, or a camera index.",
        ),
    ],
    model: Annotated[
        str, typer.Option("--model", "-m", metavar="MODEL", help="A model file, face or face68.")
    ] = "face",
    output: Annotated[
        Path | None, _option(OUTPUT, "FILE", "Write this file, in the format of its extension.", "--output", "-o")
    ] = None,
    format: Annotated[str | None, _option(OUTPUT, "NAME", "The format of FILE, if not that of its extension.")] = None,
    check: Annotated[
        Path | None, _option(OUTPUT, "LIST.csv", "Also list the objects in the order to check by eye, worst first.")
    ] = None,
    overwrite: Annotated[bool, _option(OUTPUT, None, "Replace an earlier output and pictures.", "--overwrite")] = False,
    one: Annotated[bool, _option(OBJECTS, None, "One record an image: the best fit, ok or not.", "--one")] = False,
    max_objects: Annotated[int | None, _option(OBJECTS, "N", "Keep the N largest in an image.", min=1)] = None,
    min_score: Annotated[float, _option(OBJECTS, "SCORE", "Ask for at least this score too.", min=0, max=1)] = 0,
    min_size: Annotated[float | None, _option(OBJECTS, "PIXELS", "The smallest to look for, across.", min=1)] = None,
    rotation: Annotated[
        float | None, _option(OBJECTS, "DEGREES", "How far either way they may be turned.", min=0, max=180)
    ] = None,
    explain: Annotated[
        bool, _option(OBJECTS, None, "Add a row for each dropped fit in an image, with its reason.", "--explain")
    ] = False,
    boxes: Annotated[Path | None, _option(OBJECTS, "FILE", "Fit in these boxes instead of searching.")] = None,
    scale: Annotated[
        str | None, _option(COLUMNS, "SCALE", "Real units a pixel: a number, a table, or a ruler such as a,b=10mm.")
    ] = None,
    scheme: Annotated[str | None, _option(COLUMNS, "NAME|FILE", "Add the measurements of this scheme.")] = None,
    face_columns: Annotated[
        bool, _option(COLUMNS, None, "Add head pose, gaze, shut eyes and openness.", "--face-columns")
    ] = False,
    overlay: Annotated[Path | None, _option(PICTURES, "DIR", "Write each input here with its landmarks on.")] = None,
    draw: Annotated[
        str, _option(PICTURES, "WHAT,...", "Add to the overlays: numbers, measurements, or measurements by name.")
    ] = "",
    crop: Annotated[Path | None, _option(PICTURES, "DIR", "Write each object here, aligned.")] = None,
    crop_size: Annotated[
        int | None, _option(PICTURES, "PIXELS", "The side of a crop.  [default: 256]", min=8, max=8192)
    ] = None,
    crop_template: Annotated[
        str | None, _option(PICTURES, "NAME|FILE", "Align crops to arcface, dlib or a template file.")
    ] = None,
    animals: Annotated[
        int | None,
        _option(VIDEO, "N", "How many there are. Each gets one id, and a row in every frame.", min=1, max=1000),
    ] = None,
    smooth: Annotated[bool, _option(VIDEO, None, "Smooth the tracks, and fill their short gaps.", "--smooth")] = False,
    longest_gap: Annotated[
        int | None, _option(VIDEO, "FRAMES", f"The longest gap that --smooth fills.  [default: {LONGEST_GAP}]", min=0)
    ] = None,
    search_every: Annotated[
        int | None, _option(VIDEO, "N", "Look for new objects every N frames.  [default: 5 to 30]", min=1)
    ] = None,
    no_steady: Annotated[
        bool, _option(VIDEO, None, "Give each frame's own fit, jitter and all.", "--no-steady")
    ] = False,
    resume: Annotated[
        bool, _option(BATCH, None, "Finish a run to FILE, and try failed files again.", "--resume")
    ] = False,
    cores: Annotated[int | None, _option(BATCH, "N", "How many cores to use.  [default: all]", min=1, max=1024)] = None,
    device: Annotated[
        str | None, _option(BATCH, "NAME", "Run networks on cpu, cuda or mps.  [default: a GPU, if there is one]")
    ] = None,
    cluster: Annotated[str | None, _option(BATCH, "ADDRESS", "Fit on the workers of this Dask scheduler.")] = None,
) -> None:
    """Find the objects in images or videos, and write their landmarks as CSV."""
    for name, value in {"--resume": resume, "--format": format, "--check": check}.items():
        if value and output is None:
            raise ActiveShapeError(f"expected -o FILE with {name}, found none")
    if check and output and (check.suffix.lower() != ".csv" or check.resolve() == output.resolve()):
        raise ActiveShapeError(f"--check: expected a name of its own that ends in .csv, found {check}")
    if crop_template and (crop is None or crop_size):
        raise ActiveShapeError("--crop-template: expected --crop DIR, and no --crop-size, since a template has its own")
    if draw and overlay is None:
        raise ActiveShapeError("expected --overlay DIR with --draw, found none")
    limits = {"--one": one, "--animals": animals, "--max-objects": max_objects}
    if len({int(count) for count in limits.values() if count}) > 1:
        given = " and ".join(name for name, count in limits.items() if count)
        raise ActiveShapeError(f"expected one number of objects, found {given}")
    if one and explain:
        raise ActiveShapeError("expected --one or --explain, found both")
    if longest_gap is not None and not smooth:
        raise ActiveShapeError("expected --smooth with --longest-gap, found none")

    start_lightly()
    from dataclasses import replace

    from .._core.devices import use_device
    from ..analysis.measuring.overlays import checked_details
    from ..analysis.measuring.scales import read_scales
    from ..batch.checklist import is_checklist
    from ..batch.columns import Columns
    from ..batch.drafts import Pictures
    from ..batch.gallery import Gallery
    from ..batch.job import Job
    from ..batch.output import Target
    from ..batch.planning import has_pixel_sizes, listed
    from ..batch.running import Batch
    from ..batch.wanted import Wanted
    from ..faces.points import face_scheme
    from ..formats import output_format
    from ..formats.boxes import read_boxes
    from ..model.model import BUNDLED, load_model
    from ..pictures.templates import Template
    from .batch_progress import run_and_report

    if device:
        use_device(device)
    kind = output_format(output or "rows.csv", format)
    pictures = Pictures(
        overlays=overlay and overlay.resolve(),
        crops=crop and crop.resolve(),
        details=tuple(filter(None, map(str.strip, draw.split(",")))),
        crop_size=crop_size or 256,
        template=Template.load(crop_template) if crop_template else None,
        job=hashlib.sha256(os.fsencode("\0".join(sorted(map(os.path.abspath, arguments))))).hexdigest()[:16],
    )
    with closing(Gallery(pictures)) as gallery, listed(arguments, gallery, kind.name, bool(boxes)) as (inputs, format):
        if smooth and any(item.is_camera for item in inputs):
            raise ActiveShapeError("--smooth: expected a video file, found a camera. Record the video first")
        fitter = load_model(model)
        if scheme:
            fitter = replace(fitter, scheme=fitter.scheme.measured_as(scheme))
        if face_columns:
            face_scheme(fitter.scheme)
        if pictures.template:
            pictures.template.indices(fitter.scheme)
        with about("--draw"):
            checked_details(fitter.scheme, pictures.details)
        scales = read_scales(scale, fitter.scheme)
        if scales.table:
            scales.table.check(item.name for item in inputs)
        has_scale = scale is not None or has_pixel_sizes(inputs)
        job = Job(
            model=fitter,
            wanted=Wanted(max_objects, one, min_score, min_size, rotation, explain, animals),
            scales=scales,
            columns=Columns(
                model=fitter, time=inputs.video_count > 0, scale=has_scale, scales=scales, face=face_columns
            ),
            pictures=pictures,
            search_every=search_every,
            steady=not no_steady,
            smooth=smooth,
            longest_gap=LONGEST_GAP if longest_gap is None else longest_gap,
            folder=Path.cwd(),
        )
        files = {"--model": model, "--boxes": boxes, "--scale": scale, "--scheme": scheme}
        files["--crop-template"] = crop_template
        folder = Path(arguments[0]) if len(arguments) == 1 and Path(arguments[0]).is_dir() else None
        batch = Batch(
            arguments=arguments,
            inputs=inputs,
            job=job,
            gallery=gallery,
            boxes=read_boxes(boxes, folder) if boxes else None,
            target=Target(output, is_csv=format == "csv") if output else None,
            checklist=check,
            format=format,
            settings=_settings(job, format, files) if output else {},
            resume=resume,
            overwrite=overwrite,
            cores=cores,
            cluster=cluster,
            say=say,
        )
        kind = output_format(output or "rows.csv", format)
        _protect(batch, kind.suffixes, *files.values())
        if batch.target and not _is_left_to_do(batch, batch.target, kind):
            say(f"Nothing to resume: {output} is from a run that finished.")
            return
        if check:
            check_output(check, overwrite or (resume and is_checklist(check)))
        tally = run_and_report(batch)
    if model in BUNDLED and (tally["empty"] or tally["doubtful"]) and not tally["objects"] and not boxes:
        say("The default model finds faces, and found none. For other objects, name a model with -m.")
    raise typer.Exit(1 if tally["failed"] else 0)


def _settings(job: Job, format: str, files: dict[str, str | Path | None]) -> dict[str, str]:
    """What a resumed run must share with the one that it finishes, by the name that the user is told."""
    return {
        "release": __version__,
        **{name: _checksum(file) for name, file in files.items()},
        **{f"--{name.replace('_', '-')}": str(value) for name, value in vars(job.wanted).items()},
        "--format": format,
        "--draw": str(job.pictures.details),
        "--search-every or --no-steady": str((job.search_every, job.steady)),
        "--smooth or --longest-gap": str((job.smooth, job.longest_gap)),
        "--overlay or --crop": str((job.pictures.overlays, job.pictures.crops, job.pictures.crop_size)),
        "set of columns, to which videos and pixel sizes add": job.columns.header().decode(),
    }


def _protect(batch: Batch, suffixes: tuple[str, ...], *files: str | Path | None) -> None:
    from itertools import chain

    from .._core.files import visible_files

    outputs: list[Path] = []
    if target := batch.target:
        within = visible_files(target.path) if target.path.is_dir() else ()
        outputs = [target.path, target.partial, *(file for file in within if file.suffix.lower() in suffixes)]
    outputs += [batch.checklist] if batch.checklist else []
    pictures = batch.earlier_pictures() if batch.overwrite or batch.resume else ()
    protect_inputs(chain(outputs, pictures), *files, *batch.arguments, (item.name for item in batch.inputs))
    overlays = (batch.job.pictures.overlay(item) for item in batch.inputs if item.is_named)
    protect_inputs((overlay and overlay.path for overlay in overlays), *batch.arguments)


def _is_left_to_do(batch: Batch, target: Target, kind: Format) -> bool:
    """Refuse to lose a result, whole or partial, unasked, and to call one finished that its inputs have outgrown."""
    if kind.file_for == "video" and len(batch.inputs) > 1 and target.path.suffix.lower() in kind.suffixes:
        raise ActiveShapeError(
            f"{target.path}: expected a folder for the tracks of several videos, found a file's name"
        )
    check_output(target.path, batch.overwrite or batch.resume, kind.file_for != "dataset")
    unfinished = target.partial.exists() and target.journal.exists()
    if unfinished and not (batch.resume or batch.overwrite):
        raise ActiveShapeError(f"{target.path}: has an unfinished run: pass --resume to finish it, or --overwrite")
    if unfinished or batch.overwrite or not holds_something(target.path) or target.has_failures():
        return True
    if not batch.is_up_to_date():
        raise ActiveShapeError(f"{target.path}: is finished, but it or its inputs have changed since: pass --overwrite")
    return False


def _checksum(option: str | Path | None) -> str:
    """Of the file that an option names, or else the option itself."""
    return str(zlib.crc32(Path(option).read_bytes()) if option and Path(option).is_file() else option)
