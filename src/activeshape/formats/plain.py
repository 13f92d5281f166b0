"""Plain CSV and TSV: a row an object with x and y columns, as spreadsheets and scripts save them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..model.dataset import Dataset
from .interface import Format, Target
from .tables.cells import csv_row
from .tables.extras import HOLDS, extra_columns
from .tables.reader import read
from .tables.sniffing import layout


def write(dataset: Dataset, target: Target, delimiter: str) -> Iterator[str]:
    extra = extra_columns(dataset)
    yield csv_row("image", *extra, *(f"{n}_{axis}" for n in dataset.scheme.names for axis in "xy"), delimiter=delimiter)
    for cells in zip(target.images, *extra.values(), dataset.shapes, strict=True):
        yield csv_row(*cells, delimiter=delimiter)


FORMAT = Format(
    name="plain",
    title="Plain CSV",
    suffixes=(".csv", ".txt"),
    recognise=layout,
    believed="unless another's",  # any text might pass for a table
    read=read,
    write=partial(write, delimiter=","),
    holds=HOLDS,
    keeps_names=True,
)
TAB_SEPARATED = replace(
    FORMAT, name="tsv", title="Plain TSV", suffixes=(".tsv", ".tab"), write=partial(write, delimiter="\t")
)
