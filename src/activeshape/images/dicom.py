"""DICOM, through the optional pydicom."""

from pathlib import Path
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError
from .pixels import check_size, inverted


def _open(path: Path) -> Any:
    try:
        import pydicom
    except ImportError as error:
        raise ActiveShapeError("reading DICOM needs another package: pip install pydicom") from error
    content = pydicom.dcmread(path, force=True, defer_size=4096)  # older files lack the preamble
    if "Rows" not in content or "Columns" not in content:
        raise ActiveShapeError("expected a DICOM image, found a file without pixels")
    check_size(content.Columns, content.Rows)
    if (frames := int(content.get("NumberOfFrames") or 1)) > 1:
        raise ActiveShapeError(f"expected a single picture, found a DICOM series of {frames} frames")
    if "TransferSyntaxUID" not in content.file_meta:
        content.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    return content


def dicom_size(path: Path) -> tuple[int, int]:
    """Width and height."""
    content = _open(path)
    return content.Columns, content.Rows


def read_dicom(path: Path, windowed: bool) -> np.ndarray:
    """Grey with white high, or RGB. If `windowed`, seen through the file's own window as a viewer opens it."""
    content = _open(path)
    from pydicom import pixels

    values = content.pixel_array
    if content.PhotometricInterpretation == "PALETTE COLOR":
        return pixels.apply_color_lut(values, content)
    if values.ndim == 3:
        return values
    if windowed and content.get("VOILUTSequence"):
        values = pixels.apply_voi(pixels.apply_modality_lut(values, content).astype(int), content)
    elif windowed and (width := np.ravel(content.get("WindowWidth") or 0)[0]) > 1:
        centre = np.ravel(content.WindowCenter)[0]
        values = ((pixels.apply_modality_lut(values, content) - (centre - 0.5)) / (width - 1) + 0.5).clip(0, 1)
    return inverted(values) if content.PhotometricInterpretation == "MONOCHROME1" else values


def dicom_spacing(path: Path) -> float | None:
    """Millimetres a pixel."""
    content = _open(path)
    spacing = content.get("PixelSpacing") or content.get("ImagerPixelSpacing")
    return float(min(spacing)) if spacing else None
