"""How the person likes to see the images. The project keeps it from one sitting to the next."""

from typing import Annotated, Literal

from msgspec import Meta

from .marks import Plain, Positive

Level = Annotated[float, Meta(ge=-1e39, le=1e39)]


class Window(Plain, frozen=True):
    """The values that are shown as black and as white."""

    low: Level
    high: Level
    gamma: Positive

    def __post_init__(self) -> None:
        if self.low >= self.high:
            raise ValueError("Expected low below high")


class View(Plain, frozen=True):
    """What is on show.

    Attributes:
        review: whether the contact sheet is open.
        proofreading: whether the tracks are, and `tracks` and `frame` which were last seen.
        contrast: a window for 8-bit images, and one for deeper ones.
    """

    image: int | None = None
    order: Literal["name", "doubt"] = "name"
    framing: Literal["image", "shape"] = "image"
    review: bool = False
    proofreading: bool = False
    tracks: int | None = None
    frame: int = 0
    contrast: dict[Literal["shallow", "deep"], Window | None] = {}  # noqa: RUF012 - a Struct copies its defaults
