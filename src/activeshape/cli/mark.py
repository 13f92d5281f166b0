"""activeshape mark"""

from pathlib import Path
from typing import Annotated

import typer

from .annotations import FormatOption, SchemeOption, read_annotations
from .console import counted, say


def command(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The images. The marks are kept there too.")],
    scheme: SchemeOption = None,
    model: Annotated[
        str | None,
        typer.Option("--model", "-m", metavar="MODEL", help="Predict with this model, or face, from the start."),
    ] = None,
    annotations: Annotated[
        Path | None, typer.Option("--annotations", metavar="FILE", help="Take these in, on images with no marks yet.")
    ] = None,
    format: FormatOption = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
) -> None:
    """Mark landmarks in a page that learns as you go."""
    import threading
    import webbrowser
    from contextlib import suppress

    from ..marking.server import Server
    from ..marking.starting import adopt_dataset, adopt_model, adopt_scheme, open_project
    from ..scheme import Scheme

    dataset = None if annotations is None else read_annotations(annotations, format, folder, scheme)
    with open_project(folder) as (store, present):
        with store.writing():
            if scheme is not None:
                adopt_scheme(store, Scheme.load(scheme), scheme)
            if model is not None:
                from ..model import load_model  # slow to import, so only when needed

                adopt_model(store, load_model(model), model)
            if dataset is not None:
                taken, kept = adopt_dataset(store, dataset, str(annotations))
                say(f"Took in the annotations of {counted(taken, 'image')}; {kept:,} already had marks and keep them.")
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
