"""How far a model is from the truth."""

from . import metrics

__all__ = ["metrics"]
