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
    """`review` says whether the contact sheet is open. `contrast` has a window for 8-bit images and one for deeper."""

    image: int | None = None
    order: Literal["name", "doubt"] = "name"
    framing: Literal["image", "shape"] = "image"
    review: bool = False
    contrast: dict[Literal["shallow", "deep"], Window | None] = {}  # noqa: RUF012 - a Struct copies its defaults
