"""`activeshape demo`."""

from contextlib import suppress
from itertools import count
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

    from .._core.ledger import NotOursError, guarding
    from ..model.model import locate
    from ..pictures.drawing import draw_fits, save_picture

    if output:
        check_output(output, overwrite)
    portrait = str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    with announcing_compilation():
        fits = locate(portrait)
    drawn = draw_fits(portrait, fits)
    for number in count(1):  # if the default name is taken by a file of the user's, a number is added
        picture = output or Path(f"activeshape-demo{f'-{number}' * (number > 1)}.png")
        with suppress(NotOursError), guarding(picture, named=[output] if output else []):
            save_picture(drawn, picture)
            break
    for fit in fits:
        x, y = fit["nose_tip"]
        print(f"A face: {len(fit.points)} points, score {fit.score:.2f}, nose tip at {x:.1f}, {y:.1f}.")
    say(f"Wrote {picture}. Now try your own: activeshape locate photo.jpg --overlay marked")
