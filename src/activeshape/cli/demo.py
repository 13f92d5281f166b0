"""`activeshape demo`."""

from pathlib import Path
from typing import Annotated

import typer

from .._core.startup import start_lightly
from .console import announcing_compilation, say
from .overwriting import OverwriteOption, check_output


def command(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="The picture to write.  [default: activeshape-demo.png]"),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Locate the landmarks on a public-domain portrait, and write them as a picture."""
    start_lightly()
    from matplotlib import cbook

    from ..model.model import locate
    from ..pictures.drawing import draw_fits, save_picture

    picture = output or Path("activeshape-demo.png")
    check_output(picture, overwrite or output is None)  # a file of the default name is an earlier demo
    portrait = str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    with announcing_compilation():
        fits = locate(portrait)
    save_picture(draw_fits(portrait, fits), picture)
    for fit in fits:
        x, y = fit["nose_tip"]
        print(f"A face: {len(fit.points)} points, score {fit.score:.2f}, nose tip at {x:.1f}, {y:.1f}.")
    say(f"Wrote {picture}. Now try your own: activeshape locate photo.jpg --overlay marked")
