"""`activeshape reproduce`: the papers' tables, with our figures beside theirs."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .._core.errors import ActiveShapeError
from .console import announcing_compilation, progress_bar


def command(
    muct: Annotated[Path | None, typer.Option(metavar="DIR", help="MUCT: its images and muct76-opencv.csv.")] = None,
    bioid: Annotated[Path | None, typer.Option(metavar="DIR", help="BioID: its images and FGnet's points_20.")] = None,
    imm: Annotated[Path | None, typer.Option(metavar="DIR", help="IMM: its images and .asf files.")] = None,
    count: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="A quick trial, with at most this many images in each set.")
    ] = None,
) -> None:
    """Run the experiments of the two papers, and print their tables as Markdown.

    The thesis's Tables 4.3 and 4.6 need MUCT and BioID. Its Tables 4.4 and 4.7, and Wang's Table I, need IMM.
    """
    if (muct is None) != (bioid is None) or not (muct or imm):
        given = " and ".join(name for name, folder in (("--muct", muct), ("--bioid", bioid), ("--imm", imm)) if folder)
        raise ActiveShapeError(f"expected --muct with --bioid, or --imm, or all three, found {given or 'none'}")

    from ..analysis.papers import sets
    from ..analysis.papers.comparison import reproduce

    with announcing_compilation(), progress_bar() as show:
        show("Reading the sets", None)
        readers = (sets.read_muct, muct), (sets.read_bioid, bioid), (sets.read_imm, imm)
        training, test, both = (None if folder is None else read(folder) for read, folder in readers)
        for table in reproduce(training, test, both, show, count or sys.maxsize):
            print(table, flush=True)
