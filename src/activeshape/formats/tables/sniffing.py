"""Finding a table's delimiter and header."""

from collections.abc import Iterator

from .cells import DELIMITERS, first_rows
from .headings import ColumnMap, from_data, from_header, names_image


def possible_headers(head: str) -> Iterator[tuple[str, int, list[str]]]:
    """Each row that could be the header of a table that starts so: its delimiter, its line and its cells."""
    for delimiter in filter(head.__contains__, DELIMITERS):
        yield from ((delimiter, at, row) for at, row in first_rows(head, delimiter))


def layout(head: str) -> tuple[str, int, ColumnMap] | None:
    """The delimiter, the last line before the data, and the columns: of the header that names the most points."""
    tables = [(delimiter, first_rows(head, delimiter)) for delimiter in DELIMITERS if delimiter in head]
    headed = []
    for delimiter, rows in tables:
        for at, row in rows:
            if columns := from_header(row):
                headed.append((delimiter, at, columns))
            elif headed and any(map(names_image, row)):
                break
    if headed:
        return max(headed, key=lambda found: (len(found[2].names), len(found[2].roles), not found[2].fault))
    return next(((d, at - 1, c) for d, rows in tables for at, row in rows[:1] if (c := from_data(row))), None)
