"""The methods by name."""

import dataclasses
import importlib
from typing import TYPE_CHECKING, Any

from .._core.errors import ActiveShapeError

if TYPE_CHECKING:
    from ..learners.recipe import Recipe

# Named here and imported on use, so that listing them costs nothing.
METHODS = {
    "auto": "pretrained.recipe.Auto",
    "cascade": "learners.cascade.recipe.Cascade",
    "network": "learners.network.recipe.Network",
    "pretrained": "pretrained.recipe.Pretrained",
    "classic": "learners.search.recipes.Classic",
    "multires": "learners.search.recipes.Multires",
    "stacked": "learners.search.recipes.Stacked",
    "pca": "learners.search.recipes.Pca",
    "dct": "learners.search.recipes.Dct",
    "gabor": "learners.search.recipes.Gabor",
}


def recipe(name: str, **options: Any) -> Recipe:
    """The method of this name, with some of its options set."""
    if name not in METHODS:
        raise ActiveShapeError(f"expected a method among {', '.join(METHODS)}, found {name!r}")
    module, attribute = METHODS[name].rsplit(".", 1)
    method = getattr(importlib.import_module(f"...{module}", __name__), attribute)
    known = [field.name for field in dataclasses.fields(method)]
    if unknown := sorted(set(options) - set(known)):
        raise ActiveShapeError(f"expected options of {name} among {', '.join(known)}, found {', '.join(unknown)}")
    return method(**options)
