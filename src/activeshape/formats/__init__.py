"""Landmark files. A format is one module with a `FORMAT`, and one line in registry.py."""

from .reading import read_dataset
from .recognising import input_format
from .registry import FORMATS, READABLE, output_format
from .writing import write_dataset

__all__ = ["FORMATS", "READABLE", "input_format", "output_format", "read_dataset", "write_dataset"]
