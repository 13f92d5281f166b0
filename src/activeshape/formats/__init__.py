"""Landmark files. A format is one module with a `FORMAT`, and one line in registry.py."""

from .reading import read_dataset
from .registry import FORMATS, output_format
from .writing import write_dataset

__all__ = ["FORMATS", "output_format", "read_dataset", "write_dataset"]
