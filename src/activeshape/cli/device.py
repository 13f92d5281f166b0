"""The option `--device`."""

from typing import Annotated

import typer

DeviceOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Where networks run: cpu, cuda or mps.  [default: a GPU if PyTorch sees one]"),
]
