"""DICOM, through the optional pydicom: the picture that a viewer opens, with square pixels.

What is done with each attribute that bears on the picture or its scale. The sections are those of PS3.3.

- Functional groups: a frame's own come first, then those that all frames share, then the file's attributes.
- `PixelSpacing` is the scale, unless it only repeats a spacing at the detector and has no
  `PixelSpacingCalibrationType` (10.7.1.1). `ObjectPixelSpacingInCenterOfBeam` comes next.
- `AT_DETECTOR`: divided by the `EstimatedRadiographicMagnificationFactor`, or else by a ratio of `DISTANCES`. In a
  photograph the detector is the camera's sensor, so this spacing gives only the pixels' shape (C.8.12.1).
- `SequenceOfUltrasoundRegions`: the scale, if all the regions that show tissue have the same one.
- `PixelAspectRatio`: the pixels' shape, where there is no spacing.
- The encoding, the bits, the planes, YCbCr and palettes are left to pydicom. An embedded video is refused.
- `ModalityLUTSequence` or the slope, then `VOILUTSequence` or the first window: applied. In angiography and
  fluoroscopy the first table leads back to the beam's intensity, and is not for display (C.8.7.1.1.2).
- `PixelPaddingValue` and its range: with no window, they have no say in what is black and white (C.7.5.1.1.2).
- MONOCHROME1, `PresentationLUTShape` INVERSE: inverted, once.
- Position, orientation, shutters, overlays, masks and supplemental palettes: not applied, since they move no pixel.
  Each tile of a slide is a page of its own.
"""

import math
from collections.abc import Callable, Iterator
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
VISIBLE_LIGHT = "1.2.840.10008.5.1.4.1.1.77."  # how the SOP classes of photographs, endoscopes and microscopes start
AT_DETECTOR = ("ImagerPixelSpacing", "ImagePlanePixelSpacing", "NominalScannedPixelSpacing")
DISTANCES = (  # from the source: to the detector, and to the patient
    ("DistanceSourceToDetector", "DistanceSourceToPatient"),
    ("DistanceSourceToDetector", "DistanceSourceToIsocenter"),
    ("RTImageSID", "RadiationMachineSAD"),
)

Sides = tuple[float, float]  # of a pixel: across and down
Attributes = Callable[[str], Any]  # a frame's values by keyword; None for one that is absent or empty


def dicom_pictures(path: Path) -> Iterator[Picture]:
    """One for each frame."""
    content, layout = open_dicom(path), None
    # A frame takes at least a byte, whatever the header claims.
    for frame in range(max(1, min(int(content.get("NumberOfFrames") or 1), path.stat().st_size))):
        if layout is None or "PerFrameFunctionalGroupsSequence" in content:
            layout = _layout(_attributes(content, frame))
        yield Picture(layout, partial(_pixels, content, frame, layout))


def open_dicom(path: Path) -> Any:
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


def _attributes(content: Any, frame: int) -> Attributes:
    own = (content.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    groups = (group for holder in (*own, *(content.get("SharedFunctionalGroupsSequence") or ())) for group in holder)
    holders = [group.value[0] for group in groups if group.VR == "SQ" and group.value and not group.is_private]
    holders.append(content)
    return lambda name: next((it[name].value for it in holders if name in it and not it[name].is_empty), None)


def _layout(stated: Attributes) -> Layout:
    spacing, in_beam = pixel_sides(stated("PixelSpacing")), pixel_sides(stated("ObjectPixelSpacingInCenterOfBeam"))
    detector = next(filter(None, (pixel_sides(stated(name)) for name in AT_DETECTOR)), None)
    is_calibrated = spacing != detector or stated("PixelSpacingCalibrationType")
    millimetres = (spacing if is_calibrated else None) or in_beam or _in_patient(detector, stated)
    across, down = millimetres or detector or pixel_sides(stated("PixelAspectRatio")) or (1, 1)
    return Layout((stated("Columns"), stated("Rows")), 1, squaring(across, down), millimetres and min(millimetres))


def squaring(across: float, down: float) -> tuple[float, float]:
    """The stretch that makes pixels with these sides square."""
    finer = min(across, down)
    return (across / finer, down / finer) if max(across, down) > SQUARE * finer else (1, 1)


def _in_patient(detector: Sides | None, stated: Attributes) -> Sides | None:
    if not detector or str(stated("SOPClassUID")).startswith(VISIBLE_LIGHT):
        return _of_ultrasound(stated("SequenceOfUltrasoundRegions") or ())
    pairs = ((stated("EstimatedRadiographicMagnificationFactor"), 1), *(list(map(stated, pair)) for pair in DISTANCES))
    far, near = next(filter(None, map(_positive, pairs)), (1, 1))
    magnification = max(far / near, 1)
    return detector[0] / magnification, detector[1] / magnification


def _of_ultrasound(regions: Any) -> Sides | None:
    scales = {
        pixel_sides([10 * abs(region.get(f"PhysicalDelta{axis}") or 0) for axis in "YX"])
        for region in regions
        if region.get("RegionSpatialFormat") == TISSUE
        and region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == CENTIMETRES
    }
    return scales.pop() if len(scales) == 1 else None


def pixel_sides(value: Any) -> Sides | None:
    """DICOM gives the distance between rows first."""
    return (values[1], values[0]) if len(values := _positive(value)) == 2 else None


def _positive(value: Any) -> list[float]:
    """An attribute's numbers, or none if any is missing or impossible."""
    try:
        values = np.array(value, float).ravel().tolist()
    except TypeError, ValueError:
        return []
    return values if all(0 < number < math.inf for number in values) else []


def _pixels(content: Any, frame: int, layout: Layout) -> np.ndarray:
    from pydicom import pixels

    syntax, stated = content.file_meta.TransferSyntaxUID, _attributes(content, frame)
    try:
        values = pixels.pixel_array(content, index=frame)
    except NotImplementedError as error:
        found = f"{syntax.name:.80}, which cannot be read: export it as a video, or as uncompressed DICOM"
        raise ActiveShapeError(f"expected a usual DICOM image, found {found}") from error
    except RuntimeError as error:
        if "pylibjpeg" in pixels.get_decoder(syntax).available_plugins:
            raise
        raise ActiveShapeError(f"reading {syntax.name} needs other packages: pip install {DECODERS}") from error
    if content.PhotometricInterpretation == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, content)
    elif values.ndim == 2:
        values = values * np.uint8(255) if content.BitsAllocated == 1 else _grey_levels(values, stated)
        if content.PhotometricInterpretation == "MONOCHROME1" or stated("PresentationLUTShape") == "INVERSE":
            values = inverted(values)
    return layout.shown(values)


def _grey_levels(stored: np.ndarray, stated: Attributes) -> np.ndarray:
    """Through the modality's table or slope, and then through the first table or window for display."""
    modality = None if stated("Modality") in ("XA", "RF") else stated("ModalityLUTSequence")
    slope, intercept = float(stated("RescaleSlope") or 1), float(stated("RescaleIntercept") or 0)
    if not (display := _display(stated)):
        stored = _unpadded(stored, stated)
        if not modality:  # a slope then changes nothing but the direction
            return inverted(stored) if slope < 0 else stored
    # Each level goes through once, and not each pixel.
    low = int(stored.min()) if stored.itemsize <= 2 else None
    levels = stored if low is None else np.arange(low, int(stored.max()) + 1)
    levels = _looked_up(levels, modality[0]) if modality else levels * slope + intercept
    levels = display(levels).astype(np.float32) if display else levels
    return levels if low is None else levels.take(np.subtract(stored, low, dtype=np.intp))


def _display(stated: Attributes) -> Callable[[np.ndarray], np.ndarray] | None:
    """The function from the modality's values to 0 for black and 1 for white, if the file has one."""
    import pydicom

    if tables := stated("VOILUTSequence"):
        return lambda values: _looked_up(values, tables[0]) / (2 ** tables[0].LUTDescriptor[2] - 1)
    function = str(stated("VOILUTFunction")).upper()
    function = function if function in ("LINEAR_EXACT", "SIGMOID") else "LINEAR"
    centre, width = (float(np.ravel(stated(name) or 0)[0]) for name in ("WindowCenter", "WindowWidth"))
    window = pydicom.Dataset()
    window.WindowCenter, window.WindowWidth, window.VOILUTFunction = centre, width, function
    window.PhotometricInterpretation, window.PixelRepresentation, window.BitsStored = "MONOCHROME2", 0, 1  # 0 to 1
    return partial(pydicom.pixels.apply_windowing, ds=window) if width > (function == "LINEAR") else None


def _looked_up(values: np.ndarray, table: Any) -> np.ndarray:
    """C.11.1.1.1. pydicom 3.0 overflows in a table of 8 bits, and cannot read one whose bytes are packed."""
    (count, first, _), entries = table.LUTDescriptor, table.LUTData
    if isinstance(entries, bytes):
        order = ">" if table.original_encoding[1] is False else "<"
        entries = np.frombuffer(entries, f"{order}u2" if len(entries) >= 2 * (count or 1 << 16) else "u1")
    return np.array(entries, np.uint16).take(np.rint(values).astype(int) - first, mode="clip")


def _unpadded(stored: np.ndarray, stated: Attributes) -> np.ndarray:
    """The padding gets the nearest of the picture's own values."""
    ends = [value for name in ("PixelPaddingValue", "PixelPaddingRangeLimit") if isinstance(value := stated(name), int)]
    own = stored[(stored < min(ends)) | (stored > max(ends))] if ends else stored[:0]
    return stored.clip(own.min(), own.max()) if own.size else stored
