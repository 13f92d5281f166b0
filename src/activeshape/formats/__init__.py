"""Landmark files. A format is one module with a `FORMAT`, and one line in registry.py."""

from .reading import read_dataset
from .recognising import input_format
from .registry import FORMATS, READABLE, TRACK_FORMATS, output_format
from .writing import write_dataset

__all__ = ["FORMATS", "READABLE", "TRACK_FORMATS", "input_format", "output_format", "read_dataset", "write_dataset"]
