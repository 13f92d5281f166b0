"""activeshape mark"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._core.devices import use_device
from .annotations import (
    EncodingOption,
    FlipYOption,
    FormatOption,
    MarkedOnOption,
    OnlyOption,
    SchemeOption,
    SkipBadOption,
    read_annotations,
)
from .console import counted, say
from .device import DeviceOption

if TYPE_CHECKING:
    from ..marking.importing import Intake


def command(
    source: Annotated[
        Path,
        typer.Argument(metavar="FOLDER|VIDEO", help="Images and videos, or one video. The marks are kept beside them."),
    ],
    scheme: SchemeOption = None,
    model: Annotated[
        str | None,
        typer.Option("--model", "-m", metavar="MODEL", help="Predict with this model, or face, from the start."),
    ] = None,
    annotations: Annotated[
        Path | None,
        typer.Option(
            "--annotations",
            metavar="FILE",
            help="Take these in, on images with no marks yet. Results with a confidence come in as predictions, "
            "and those of a video as tracks to proofread.",
        ),
    ] = None,
    review: Annotated[
        bool, typer.Option("--review", help="Open the contact sheet, and take annotations as predictions to check.")
    ] = False,
    format: FormatOption = None,
    only: OnlyOption = None,
    encoding: EncodingOption = None,
    flip_y: FlipYOption = False,
    marked_on: MarkedOnOption = None,
    skip_bad: SkipBadOption = False,
    same_frames: Annotated[
        bool, typer.Option("--same-frames", help="A video that has changed since it was marked has the same frames.")
    ] = False,
    device: DeviceOption = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes the last one, or any that is free.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
) -> None:
    """Mark landmarks in a page that learns as you go, or review and proofread what locate found."""
    import threading
    import webbrowser
    from contextlib import suppress

    from msgspec.structs import replace

    from ..marking.importing import adopt_dataset
    from ..marking.proofreading import adopt_tracks, holds_tracks, known_tracks, least_sure_frames, tracks_digest
    from ..marking.server import Server
    from ..marking.starting import adopt_model, adopt_scheme, is_unnamed, open_project, project_folder
    from ..marking.videos import view_of
    from ..model.scheme import Scheme

    use_device(device)
    folder, dataset, starter = project_folder(source), None, None
    options: dict[str, Any] = {"only": only, "encoding": encoding, "marked_on": marked_on}
    digest = tracks_digest(annotations, format, flip_y, options) if annotations and not review else ""
    tracks = known_tracks(folder, digest)  # a long table takes many seconds to read
    if annotations is not None and not tracks:
        dataset = read_annotations(
            annotations, format, folder, scheme, flip_y=flip_y, skip_bad=skip_bad, keep_empty=True, **options
        )
    if model is not None:
        from ..model.model import load_model  # slow to import, so only when needed

        starter = load_model(model)
    has_tracks = bool(dataset and not review and holds_tracks(dataset))
    sources = (least_sure_frames(dataset) if has_tracks else dataset.sources) if dataset else []
    paths = [path for path in sources if isinstance(path, Path)]
    with open_project(source, paths, same_frames, _announce) as (store, present):
        with store.writing():
            if scheme is not None:
                adopt_scheme(store, Scheme.load(scheme), scheme)
            if dataset and starter and is_unnamed(starter.scheme.names):  # the file may have better names
                adopt_scheme(store, dataset.scheme, str(annotations))
            if starter:
                adopt_model(store, starter, str(model))
            if dataset and has_tracks:
                tracks = adopt_tracks(store, dataset, str(annotations), digest)
                say(f"Took in the tracks of {counted(len(tracks), 'video')}. {annotations} will not be changed.")
            elif dataset:
                # A file that was read with a correction, or in part, cannot be copied with changes.
                intake = adopt_dataset(store, dataset, str(annotations), review, not (flip_y or skip_bad), **options)
                _tell(intake, folder)
                review = review or intake.predicted > 0
            view = store.view() if source.is_dir() else view_of(store, source.resolve().name)
            if review:
                view = replace(view, review=True, proofreading=False, order="doubt")
            elif tracks:
                own = [id for id in tracks if store.about(id).video == source.resolve().name] or tracks
                place = {} if view.tracks in own else {"tracks": own[0], "frame": 0}
                view = replace(view, review=False, proofreading=True, **place)
            if view != store.view():
                store.set("view", view)
        lost = [name for _, name, status in store.images() if status != "unmarked" and name not in present]
        if lost:
            say(f"warning: no file for {counted(len(lost), 'marked image')}, such as {lost[0]}. The marks are kept.")
        server = Server(store, present, port)
        print(server.address, flush=True)
        say(f"Marking {counted(len(present), 'image')}. Every edit is saved as you make it. Ctrl-C stops.")
        if browser:  # in a thread, as opening some browsers does not return until they close
            threading.Thread(target=webbrowser.open, args=[server.single_use_address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run()


def _announce(video: str) -> None:
    if sys.stderr.isatty():  # as with a progress bar, a log does not need it
        say(f"Picking frames of {video}...")


def _tell(intake: Intake, folder: Path) -> None:
    predicted = f" ({intake.predicted:,} as predictions to review)" * bool(intake.predicted)
    taken = f"{counted(intake.taken, 'image')}{predicted}"
    say(f"Took in the annotations of {taken}; {intake.kept:,} already had marks and keep them.")
    if names := intake.outside:
        listed = ", ".join(names[:5]) + ", ..." * (len(names) > 5)
        say(f"warning: left out the annotations of {counted(len(names), 'image')} that {folder} lacks: {listed}")
