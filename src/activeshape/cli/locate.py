"""`activeshape locate`."""

import sys
import threading
import zlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .. import __version__
from .._core.errors import ActiveShapeError
from .console import announcing_compilation, counted, progress_bar, say
from .overwriting import OverwriteOption, check_output, holds_something
from .startup import load_numba_quickly

if TYPE_CHECKING:
    from ..batch.running import Batch


def command(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT...",
            help="Images, videos, folders, quoted patterns, .txt lists of paths, or a camera index.",
        ),
    ],
    model: Annotated[str, typer.Option("--model", "-m", metavar="MODEL", help="A model file, or face.")] = "face",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write this file, in the format that its extension names."),
    ] = None,
    format: Annotated[
        str | None, typer.Option(metavar="NAME", help="The format of FILE, if not that of its extension.")
    ] = None,
    overlay: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each image or video here with its landmarks drawn on.")
    ] = None,
    crop: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each object here, aligned.")] = None,
    crop_size: Annotated[int, typer.Option(min=8, max=8192, metavar="PIXELS", help="The side of a crop.")] = 256,
    max_objects: Annotated[int | None, typer.Option(min=1, metavar="N", help="Keep the N largest in an image.")] = None,
    boxes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fit in these boxes instead of searching the images.")
    ] = None,
    search_every: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Look for new objects in a video every N frames.  [default: 5 to 30]"),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish an interrupted run to the same FILE.")] = False,
    overwrite: OverwriteOption = False,
    cores: Annotated[
        int | None, typer.Option(min=1, max=1024, metavar="N", help="How many cores to use.  [default: all]")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit on the workers of this Dask scheduler.")
    ] = None,
) -> None:
    """Find the objects in images or videos, and write their landmarks as CSV."""
    load_numba_quickly()
    from ..batch.inputs import check_arguments
    from ..batch.job import Job
    from ..batch.pictures import Pictures
    from ..batch.running import Batch
    from ..formats import output_format
    from ..formats.boxes import read_boxes
    from ..model import load_model

    check_arguments(inputs)
    if output is None and (resume or format):
        raise ActiveShapeError(f"expected -o FILE with {'--resume' if resume else '--format'}, found none")
    kind = output_format(output or "rows.csv", format)
    if output and not _check_target(output, kind.file_for != "dataset", resume, overwrite):
        say(f"Nothing to resume: {output} is from a run that finished.")
        return

    pictures = Pictures(overlays=overlay and overlay.resolve(), crops=crop and crop.resolve(), crop_size=crop_size)
    job = Job(
        model=load_model(model),
        max_objects=max_objects,
        search_every=search_every,
        pictures=pictures,
        folder=Path.cwd(),
    )
    folder = Path(inputs[0]) if len(inputs) == 1 and Path(inputs[0]).is_dir() else None
    batch = Batch(
        arguments=inputs,
        job=job,
        boxes=read_boxes(boxes, folder) if boxes else None,
        target=output,
        format=kind.name,
        settings={
            "release": __version__,
            "--model": model if model == "face" else _checksum(Path(model)),
            "--max-objects": str(max_objects),
            "--search-every": str(search_every),
            "--boxes": _checksum(boxes) if boxes else "",
            "--overlay or --crop": str(pictures),
        },
        resume=resume,
        overwrite=overwrite,
        cores=cores,
        cluster=cluster,
    )
    tally = _run(batch)
    if tally["inputs"] > 1 or tally["frames"] or (output and not tally["failed"]):
        say(_summary(tally) + (f" Wrote {output}." if output else ""))
    if model == "face" and tally["empty"] and not tally["objects"] and not boxes:
        say("The default model finds faces, and found none. For other objects, name a model with -m.")
    raise typer.Exit(1 if tally["failed"] else 0)


def _check_target(output: Path, may_be_folder: bool, resume: bool, overwrite: bool) -> bool:
    """Refuse to lose a result, whole or partial, unasked. False if there is nothing left to do."""
    from ..batch.output import partial_path

    check_output(output, overwrite or resume, may_be_folder)
    unfinished = partial_path(output).exists()
    if unfinished and not (resume or overwrite):
        raise ActiveShapeError(f"{output}: has an unfinished run: pass --resume to finish it, or --overwrite")
    return unfinished or overwrite or not holds_something(output)


def _run(batch: "Batch") -> Counter[str]:
    from ..batch.output import partial_path

    # Rows on a terminal are their own progress, and a bar would be drawn through them.
    wanted = batch.target is not None or not sys.stdout.isatty()
    try:
        with announcing_compilation(), progress_bar(wanted) as show:
            return batch.run(say, _progress(batch, show) if wanted and sys.stderr.isatty() else lambda *_: None)
    except KeyboardInterrupt:
        if batch.target and partial_path(batch.target).exists():
            say("Interrupted. To finish, run the same command with --resume.")
        raise


def _progress(batch: "Batch", show: Callable[[str, float | None], None]) -> Callable[[Counter[str], float], None]:
    total: list[int] = []  # counted on the side, so that the work need not wait for a large tree to be listed
    threading.Thread(target=lambda: total.append(sum(1 for _ in batch.inputs())), daemon=True).start()

    def update(tally: Counter[str], share: float) -> None:
        show(_found(tally), (tally["inputs"] + share) / total[0] if total and total[0] else None)

    return update


def _found(tally: Counter[str]) -> str:
    seen = " and ".join(counted(tally[f"{kind}s"], kind) for kind in ("image", "frame") if tally[f"{kind}s"])
    return f"{counted(tally['objects'], 'object')} in {seen or '0 images'}"


def _summary(tally: Counter[str]) -> str:
    text = f"Found {_found(tally)}."
    text += f" Nothing was found in {tally['empty']:,}." if tally["empty"] and tally["objects"] else ""
    return text + (f" {counted(tally['failed'], 'file')} could not be read." if tally["failed"] else "")


def _checksum(path: Path) -> str:
    return str(zlib.crc32(path.read_bytes()))
