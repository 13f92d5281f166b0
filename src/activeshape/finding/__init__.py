"""Finding objects without a box: a learned detector proposes poses, and the model's own fit confirms them."""

from .finder import Finder

__all__ = ["Finder"]
