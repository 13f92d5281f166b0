"""An object in one frame of a finished track."""

from typing import NamedTuple

from ..fit import Fit


class Tracked(NamedTuple):
    """A fit, and what tracking adds to it.

    Attributes:
        stretch: the number of its stretch, or None if it is in none.
        encounter: the ids of the objects that it may have been exchanged with here.
        is_filled: whether its points were interpolated across a gap.
    """

    fit: Fit
    stretch: int | None = None
    encounter: tuple[int, ...] = ()
    is_filled: bool = False
