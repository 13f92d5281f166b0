"""From real units to pixels, for the programs that take a scale from an image by themselves."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from ..._core.errors import ActiveShapeError
from ...images.dicom import open_dicom, pixel_sides
from ...images.names import file_and_page, is_dicom
from ...images.opening import one_line
from ...images.picture import Layout
from ..interface import Found, Source, Units

INCH, CENTIMETRE = 2, 3  # TIFF's units of resolution
MILLIMETRES = {INCH: 25.4, CENTIMETRE: 10}
JFIF_UNITS = {1: INCH, 2: CENTIMETRE}


class Resolution(NamedTuple):
    """What a TIFF file states: the sides of a pixel, their unit if any, and ImageJ's own description."""

    sides: np.ndarray
    unit: int | None
    height: int
    imagej: dict


def in_pixels(
    found: Found, shapes: np.ndarray, sources: Sequence[Path], layouts: Sequence[Layout | None], whole: Source
) -> None:
    """Change `shapes` to pixels. Points that would then lie outside their image were in pixels already."""
    changed, units_of = [], cache(lambda program, image: program(image))
    for index, ((file, entry), layout) in enumerate(zip(found, layouts, strict=True)):
        if not (entry.units and layout):
            continue
        try:
            units = units_of(entry.units, file_and_page(sources[index])[0])
        except ActiveShapeError as error:
            whole.notes.refuse(f"{entry.place(file)}: {error}")
            continue
        if units is None:
            continue
        pixels = shapes[index] / units.sides + units.origin
        if not ((pixels < -1) | (pixels > np.add(layout.stored_size, 1))).any():
            shapes[index] = pixels
            changed.append(f"{sources[index].name} ({units.sides[0]:.6g} a pixel)")
    if changed:
        whole.notes.remarks.append(
            f"{whole.path}: objects whose coordinates are taken to be in their image's own units, and changed to "
            f"pixels: {len(changed):,}, such as the one on {changed[0]}. In a table, the headings X (px) and Y (px) "
            "say that they are pixels already"
        )


def imagej_units(image: Path) -> Units | None:
    """ImageJ calibrates a TIFF by its resolution, unless that is 72 dpi, and DICOM by its last spacing."""
    if tiff := _tiff_resolution(image):
        return _as_imagej(tiff)
    if not is_dicom(image):
        return None
    with one_line(image):
        return _unless_pixels(sides[-1]) if (sides := _spacings(open_dicom(image)[:"PixelData"])) else None


def _spacings(content: Any) -> list[tuple[float, float]]:
    """Those that ImageJ meets in a DICOM file. It looks into a sequence only if that states its length."""
    found = []
    for element in content:
        if element.keyword in ("ImagerPixelSpacing", "PixelSpacing") and (sides := pixel_sides(element.value)):
            found.append(sides)
        elif element.VR == "SQ" and not (element.is_undefined_length or element.is_private):
            found += (s for it in element.value if not it.is_undefined_length_sequence_item for s in _spacings(it))
    return found


def _as_imagej(tiff: Resolution) -> Units | None:
    sides, said = tiff.sides, tiff.imagej
    if not (tiff.unit or "unit" in said) or (tiff.unit == INCH and sides[0] == 1 / 72):
        sides = np.ones(2)
    elif tiff.unit == CENTIMETRE and sides[0] <= (0.0001 if said else 0.001):
        sides = sides * 10_000  # micrometres
    x, y = float(said.get("xorigin", 0)), float(said.get("yorigin", 0))
    if said.get("inverty"):
        sides, y = sides * (1, -1), y or tiff.height - 1
    return _unless_pixels(sides, (x, y))


def slicer_units(image: Path) -> Units | None:
    """Slicer takes millimetres from the resolution of a TIFF or a JPEG. Any other pixel is 1 mm wide."""
    if is_dicom(image):
        raise ActiveShapeError("expected an ordinary image, found DICOM, which Slicer places in the patient's space")
    if tiff := _tiff_resolution(image):
        return _unless_pixels(tiff.sides * MILLIMETRES[tiff.unit]) if tiff.unit in MILLIMETRES else None
    if image.suffix.lower() not in (".jpg", ".jpeg"):
        return None
    with one_line(image), JpegImageFile(image) as jpeg:
        unit, density = JFIF_UNITS.get(jpeg.info.get("jfif_unit", 0)), jpeg.info.get("jfif_density", (0, 0))
    return _unless_pixels(MILLIMETRES[unit] / np.array(density)) if unit and all(density) else None


def _tiff_resolution(image: Path) -> Resolution | None:
    if image.suffix.lower() not in (".tif", ".tiff"):
        return None
    import tifffile

    with one_line(image), tifffile.TiffFile(image) as tiff:
        page = tiff.pages.first
        sides = 1 / np.array([density or 1 for density in page.resolution], float)
        return Resolution(sides, page.tags.valueof("ResolutionUnit"), page.imagelength, tiff.imagej_metadata or {})


def _unless_pixels(sides: Sequence[float] | np.ndarray, origin: tuple[float, float] = (0, 0)) -> Units | None:
    units = Units((float(sides[0]), float(sides[1])), origin)
    return None if units == ((1, 1), (0, 0)) else units
