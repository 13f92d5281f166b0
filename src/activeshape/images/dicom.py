"""DICOM, through the optional pydicom."""

from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ActiveShapeError
from .pixels import check_size


def _open(path: Path) -> Any:
    try:
        import pydicom
    except ImportError as error:
        raise ActiveShapeError("reading DICOM needs an extra: pip install 'activeshape[dicom]'") from error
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
    white = 2**content.BitsStored - 1 if content.get("PixelRepresentation") == 0 else 0
    if windowed and (content.get("WindowWidth") or content.get("VOILUTSequence")):
        values = pixels.apply_voi_lut(pixels.apply_modality_lut(values, content), content)
        values, white = (values - values.min()) / (np.ptp(values) or 1), 1
    if content.PhotometricInterpretation != "MONOCHROME1":
        return values
    return white - values if white else -values.astype(np.float32)
