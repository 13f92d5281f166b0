"""Pictures that each have one bright spot, in a place of their own, and shapes whose first point is on it."""

from fractions import Fraction

import numpy as np
import pytest
import tifffile
from clips import write_clip
from formats.pictures import dicom, item
from PIL import Image

WIDTH, HEIGHT, FRAMES = 96, 64, 6
WIDE = Fraction(3, 2)


def shape(number):
    """On the stored pixels of picture `number`. No two of the first twenty spots touch."""
    x, y = 12 + 14 * (number % 5), 10 + 13 * (number // 5)
    return np.array([(x, y), (x + 8, y + 3)], float)


def picture(number):
    pixels = np.full((HEIGHT, WIDTH), 30, np.uint8)
    x, y = shape(number)[0].astype(int)
    pixels[y - 2 : y + 3, x - 2 : x + 3] = 255
    return pixels


def image(path, number, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture(number)).save(path, quality=100, **options)
    return path


def video(path, first=0, aspect=None):
    return write_clip(path, [picture(first + number) for number in range(FRAMES)], aspect=aspect, qp="0")


def assert_on_the_spots(dataset, count):
    assert len(dataset) == count
    for index in range(count):
        rows, columns = np.nonzero(dataset.image(index) > 140)
        assert dataset.shapes[index, 0] == pytest.approx([columns.mean(), rows.mean()], abs=0.6), dataset.name(index)


def values(number):
    points = enumerate(shape(number) * 100 / (WIDTH, HEIGHT))
    return [{"x": x, "y": y, "keypointlabels": [f"p{n}"]} for n, (x, y) in points]


def regions(number, **place):
    return [{"type": "keypointlabels", "value": value, **place} for value in values(number)]


def tiff(**options):
    return lambda path: tifffile.imwrite(path, picture(9), **options)


def scan(**tags):
    return dicom(picture(9), "MONOCHROME2", 8, **tags)


def enhanced(has_lengths):
    groups = item(PixelMeasuresSequence=[item(PixelSpacing=[2, 2])])
    groups["PixelMeasuresSequence"].is_undefined_length = not has_lengths
    return scan(SharedFunctionalGroupsSequence=[groups])


MICRONS = {"imagej": True, "resolution": (0.5, 0.5)}
# How to save each image, and what ImageJ makes of pixels on it.
CALIBRATED = {
    "dpi.tif": (tiff(resolution=(300, 300), resolutionunit="inch"), lambda points: points / 300),
    "screen.tif": (tiff(resolution=(72, 72), resolutionunit="inch"), lambda points: points),
    "cm.tif": (tiff(resolution=(5000, 5000), resolutionunit="centimeter"), lambda points: points * 2),
    "micron.tif": (tiff(**MICRONS, metadata={"unit": "um"}), lambda points: points * 2),
    "origin.tif": (tiff(**MICRONS, metadata={"unit": "um", "xorigin": 9}), lambda points: (points - (9, 0)) * 2),
    "up.tif": (tiff(**MICRONS, metadata={"unit": "um", "inverty": True}), lambda p: (p - (0, HEIGHT - 1)) * (2, -2)),
    "plain.tif": (tiff(), lambda points: points),
    "unequal.dcm": (scan(PixelSpacing=[0.5, 0.25]), lambda points: points * (0.25, 0.5)),
    "film.dcm": (scan(ImagerPixelSpacing=[0.5, 0.5], EstimatedRadiographicMagnificationFactor=2), lambda p: p / 2),
    "removed.dcm": (scan(PixelSpacing=[0.5, 0.5]), lambda points: points),
    "enhanced.dcm": (enhanced(has_lengths=True), lambda points: points * 2),
    "unread.dcm": (enhanced(has_lengths=False), lambda points: points),
    "aspect.dcm": (scan(PixelAspectRatio=[4, 3]), lambda points: points),
}
