"""DICOM, through the optional pydicom: the picture that a viewer opens, with square pixels."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError
from .picture import Layout, Picture
from .pixels import inverted

SQUARE = 1.001  # sides within this ratio count as equal
DECODERS = "pylibjpeg pylibjpeg-libjpeg pylibjpeg-openjpeg"


def dicom_pictures(path: Path) -> Iterator[Picture]:
    """One for each frame."""
    content = _open(path)
    stretch, spacing = (1.0, 1.0), None
    if sides := _pixel_sides(content):
        spacing = min(sides)
        stretch = (sides[0] / spacing, sides[1] / spacing) if max(sides) > SQUARE * spacing else stretch
    layout = Layout((content.Columns, content.Rows), stretch=stretch, spacing=spacing)
    # A frame takes at least a byte, whatever the header claims.
    for frame in range(max(1, min(int(content.get("NumberOfFrames") or 1), path.stat().st_size))):
        yield Picture(layout, partial(_pixels, content, frame, layout))


def _open(path: Path) -> Any:
    try:
        import pydicom
    except ImportError as error:
        raise ActiveShapeError(f"reading DICOM needs other packages: pip install pydicom {DECODERS}") from error
    content = pydicom.dcmread(path, force=True, defer_size=4096)  # older files lack the preamble
    if "Rows" not in content or "Columns" not in content:
        raise ActiveShapeError("expected a DICOM image, found a file without pixels")
    if "TransferSyntaxUID" not in content.file_meta:
        content.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    return content


def _holder(content: Any, group: str) -> Any:
    """Where a group's tags are: enhanced files keep them in a sequence that their frames share."""
    shared = content.get("SharedFunctionalGroupsSequence")
    return shared[0].get(group)[0] if shared and shared[0].get(group) else content


def _pixel_sides(content: Any) -> tuple[float, float] | None:
    """Millimetres across and down: in the patient if that is stated, and otherwise at the detector."""
    for tag in "PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing":
        try:
            down, across = map(float, _holder(content, "PixelMeasuresSequence").get(tag))
        except TypeError, ValueError:
            continue
        if 0 < down < math.inf and 0 < across < math.inf:
            return across, down
    return None


def _pixels(content: Any, frame: int, layout: Layout) -> np.ndarray:
    from pydicom import pixels

    syntax = content.file_meta.TransferSyntaxUID
    try:
        values = pixels.pixel_array(content, index=frame)
    except RuntimeError as error:
        if "pylibjpeg" in pixels.get_decoder(syntax).available_plugins:
            raise
        raise ActiveShapeError(f"reading {syntax.name} needs other packages: pip install {DECODERS}") from error
    if content.PhotometricInterpretation == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, content)
    elif values.ndim == 2:
        values = _windowed(values, content)
        values = inverted(values) if content.PhotometricInterpretation == "MONOCHROME1" else values
    return layout.shown(values)


def _windowed(stored: np.ndarray, content: Any) -> np.ndarray:
    """Through the file's first window, by the functions of DICOM PS3.3 C.11.2.1; as they are, if it has none."""
    from pydicom import pixels

    window = _holder(content, "FrameVOILUTSequence")
    function = str(window.get("VOILUTFunction") or "LINEAR").upper()
    centre, width = (float(np.ravel(window.get(tag) or 0)[0]) for tag in ("WindowCenter", "WindowWidth"))
    has_table = bool(window.get("VOILUTSequence"))
    if not (has_table or width > (function == "LINEAR")):
        return stored
    values = pixels.apply_modality_lut(stored, _holder(content, "PixelValueTransformationSequence"))
    if has_table:
        return pixels.apply_voi(values.astype(int), window)
    if function == "LINEAR":
        centre, width = centre - 0.5, width - 1
    offsets = (values.astype(np.float32) - centre) / width
    return (1 + np.tanh(2 * offsets)) / 2 if function == "SIGMOID" else (offsets + 0.5).clip(0, 1)
