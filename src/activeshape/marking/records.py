"""What a project remembers of the files that it took in, to know them again and to give them back as they were."""

from typing import Literal

from ..model.dataset import Origin
from .marks import Plain, Points


class Import(Plain, frozen=True):
    """A scheme, model or landmark file that was taken in.

    Attributes:
        names: of its points, in its order.
        ids: the landmark that each of them is.
        format: of a landmark file that can be copied with changes; else empty.
        digest: of that file, as it was last read.
        unkept: what it holds that we do not carry.
        only, encoding, marked_on: the options that it was read with.
    """

    names: tuple[str, ...]
    ids: tuple[str, ...]
    format: str = ""
    digest: str = ""
    unkept: tuple[str, ...] = ()
    only: str | None = None
    encoding: str | None = None
    marked_on: Literal["shown", "stored"] | None = None


class Record(Plain, frozen=True):
    """One object as a file gave it, perhaps with no points. It outlives the object, for one marked in its place.

    Attributes:
        file: that file, by its path from the project's folder.
        source: the image, by its path from there too.
        assumed_size: if the image was not found, the size that the points were read for.
    """

    points: Points
    file: str = ""
    source: str = ""
    origin: Origin = Origin()
    id: str = ""
    group: str = ""
    scale: float | None = None
    box: tuple[float, float, float, float] | None = None
    assumed_size: tuple[int, int] | None = None
    columns: dict[str, str] = {}  # noqa: RUF012 - a Struct copies its defaults
