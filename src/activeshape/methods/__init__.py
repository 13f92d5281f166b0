"""A method is a recipe for a list of stages: a frozen dataclass whose fields are its options."""

import dataclasses
import importlib
from typing import TYPE_CHECKING, Any, Protocol

from ..errors import ActiveShapeError

if TYPE_CHECKING:
    import numpy as np

    from ..learning.examples import Examples, Progress
    from ..stages import Stage

# Named here and imported on use, so that listing them costs nothing.
METHODS = {
    "cascade": "cascade.Cascade",
    "classic": "published.Classic",
    "multires": "published.Multires",
    "stacked": "published.Stacked",
    "pca": "published.Pca",
    "dct": "published.Dct",
    "gabor": "published.Gabor",
}


class Recipe(Protocol):
    def resolution(self, shapes: "np.ndarray") -> float:
        """The finest detail that it will read, in pixels per radius, given the complete training shapes.

        Called before any image is read: the place to refuse options that do not suit the data.
        """

    def train(self, examples: "Examples", rng: "np.random.Generator", progress: "Progress") -> "list[list[Stage]]":
        """The stages learned from each of `examples.subsets`. The last are the model; the rest test it."""


def recipe(name: str, **options: Any) -> Recipe:
    """The method of this name, with some of its options set."""
    if name not in METHODS:
        raise ActiveShapeError(f"expected a method among {', '.join(METHODS)}, found {name!r}")
    module, attribute = METHODS[name].split(".")
    method = getattr(importlib.import_module(f".{module}", __name__), attribute)
    known = [field.name for field in dataclasses.fields(method)]
    if unknown := sorted(set(options) - set(known)):
        raise ActiveShapeError(f"expected options of {name} among {', '.join(known)}, found {', '.join(unknown)}")
    return method(**options)
