"""DICOM, through the optional pydicom: the picture that a viewer opens, with square pixels.

What is done with each attribute that bears on the picture or its scale:

- Functional groups: a frame's own come first, then those that all frames share, then the file's attributes.
- `PixelSpacing`, `ImagerPixelSpacing`, `NominalScannedPixelSpacing`, `SequenceOfUltrasoundRegions`: the first that is
  there is the scale. Ultrasound regions count if all that show tissue have one scale.
- `EstimatedRadiographicMagnificationFactor`, or else the distances from the source: a spacing at the detector is
  divided by it. `PixelSpacing` is at the detector if it equals `ImagerPixelSpacing` (PS3.3 10.7.1.1).
- `PixelAspectRatio`: the pixels' shape, where there is no spacing.
- `ModalityLUTSequence`, `RescaleSlope`, `RescaleIntercept`, then `VOILUTSequence` or the first window: applied.
- MONOCHROME1, `PresentationLUTShape` INVERSE: inverted, once.
- The patient's position and orientation, shutters and overlays: not applied, since they move no pixel.
"""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError
from .grey_levels import inverted
from .picture import Layout, Picture

SQUARE = 1.001  # sides within this ratio count as equal
DECODERS = "pylibjpeg pylibjpeg-libjpeg pylibjpeg-openjpeg"
TISSUE, CENTIMETRES = 1, 3  # the codes of an ultrasound region's format and unit

Sides = tuple[float, float]  # of a pixel: across and down


def dicom_pictures(path: Path) -> Iterator[Picture]:
    """One for each frame."""
    content, layout = _open(path), None
    # A frame takes at least a byte, whatever the header claims.
    for frame in range(max(1, min(int(content.get("NumberOfFrames") or 1), path.stat().st_size))):
        if layout is None or "PerFrameFunctionalGroupsSequence" in content:
            layout = _layout(content, frame)
        yield Picture(layout, partial(_pixels, content, frame, layout))


def stated_spacing(path: Path) -> Sides | None:
    """The spacing as it stands in the file, with no correction for magnification."""
    content = _open(path)
    return _sides(_group(content, 0, "PixelMeasuresSequence"), "PixelSpacing") or _at_detector(content, 0)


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


def _group(content: Any, frame: int, name: str) -> Any:
    """Where a functional group's attributes are for this frame."""
    own = (content.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    holders = [*own, *(content.get("SharedFunctionalGroupsSequence") or [])]
    return next((holder.get(name)[0] for holder in holders if holder.get(name)), content)


def _layout(content: Any, frame: int) -> Layout:
    millimetres = _millimetres(content, frame)
    across, down = millimetres or _sides(content, "PixelAspectRatio") or (1, 1)
    finer = min(across, down)
    stretch = (across / finer, down / finer) if max(across, down) > SQUARE * finer else (1, 1)
    return Layout((content.Columns, content.Rows), stretch=stretch, spacing=finer if millimetres else None)


def _millimetres(content: Any, frame: int) -> Sides | None:
    """In the patient, as far as the file tells."""
    stated = _sides(_group(content, frame, "PixelMeasuresSequence"), "PixelSpacing")
    if (detector := _at_detector(content, frame)) and stated in (None, detector):
        magnification = _magnification(content)
        return detector[0] / magnification, detector[1] / magnification
    return stated or _sides(content, "NominalScannedPixelSpacing") or _of_ultrasound(content)


def _at_detector(content: Any, frame: int) -> Sides | None:
    return _sides(_group(content, frame, "FramePixelDataPropertiesSequence"), "ImagerPixelSpacing")


def _magnification(content: Any) -> float:
    stated, detector, patient = (
        (_positive(content.get(name)) or [0])[0]
        for name in ("EstimatedRadiographicMagnificationFactor", "DistanceSourceToDetector", "DistanceSourceToPatient")
    )
    return max(stated or (patient and detector / patient), 1)


def _of_ultrasound(content: Any) -> Sides | None:
    scales = {
        tuple(_positive([10 * abs(region.get(f"PhysicalDelta{axis}") or 0) for axis in "XY"]))
        for region in content.get("SequenceOfUltrasoundRegions") or ()
        if region.get("RegionSpatialFormat") == TISSUE
        and region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == CENTIMETRES
    }
    return (sides[0], sides[1]) if len(scales) == 1 and (sides := scales.pop()) else None


def _sides(holder: Any, name: str) -> Sides | None:
    """DICOM gives the distance between rows first."""
    return (values[1], values[0]) if len(values := _positive(holder.get(name))) == 2 else None


def _positive(value: Any) -> list[float]:
    """An attribute's numbers, or none if any is missing or impossible."""
    try:
        values = np.array(value, float).ravel().tolist()
    except TypeError, ValueError:
        return []
    return values if all(0 < number < math.inf for number in values) else []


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
        modality = _group(content, frame, "PixelValueTransformationSequence")
        values = _windowed(values, modality, _group(content, frame, "FrameVOILUTSequence"))
        if content.PhotometricInterpretation == "MONOCHROME1" or content.get("PresentationLUTShape") == "INVERSE":
            values = inverted(values)
    return layout.shown(values)


def _windowed(stored: np.ndarray, modality: Any, window: Any) -> np.ndarray:
    """Through the modality's table or slope, and then the first window, by the functions of PS3.3 C.11.2.1."""
    from pydicom import pixels

    for table in (tables := modality.get("ModalityLUTSequence") or []):
        table.LUTDescriptor[2] = 8 if table.LUTDescriptor[2] == 8 else 16  # pydicom takes no other depth
    function = str(window.get("VOILUTFunction") or "LINEAR").upper()
    centre, width = (float(np.ravel(window.get(tag) or 0)[0]) for tag in ("WindowCenter", "WindowWidth"))
    slope, intercept = float(modality.get("RescaleSlope") or 1), float(modality.get("RescaleIntercept") or 0)
    has_window, has_table = width > (function == "LINEAR"), bool(window.get("VOILUTSequence"))
    if not (has_window or has_table or tables):  # a slope then changes nothing but the direction
        return inverted(stored) if slope < 0 else stored
    # pydicom fails on a slope that is there but empty.
    values = pixels.apply_modality_lut(stored, modality) if tables else stored * slope + intercept
    if has_table or not has_window:
        return pixels.apply_voi(values.astype(int), window) if has_table else values
    if function == "LINEAR":
        centre, width = centre - 0.5, width - 1
    offsets = (values.astype(np.float32) - centre) / width
    return (1 + np.tanh(2 * offsets)) / 2 if function == "SIGMOID" else (offsets + 0.5).clip(0, 1)
