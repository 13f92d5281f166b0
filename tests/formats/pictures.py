"""One picture in every encoding."""

import cv2
import numpy as np
import pillow_heif
import pydicom
from drawn import drawn_dataset
from PIL import Image

GREY = drawn_dataset(1, seed=5).image(0)
DEEP = GREY.astype(np.uint16)
RGB = np.dstack([GREY] * 3)


def pillow(image, **options):
    return lambda path: image.save(path, **options)


def item(**tags):
    content = pydicom.Dataset()
    content.update(tags)
    return content


def dicom(pixels, interpretation, bits, **tags):
    def save(path):
        content = pydicom.Dataset()
        content.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
        content.set_pixel_data(pixels, interpretation, bits)
        content.update(tags)
        content.save_as(path, enforce_file_format=True)

    return save


def shuffled_palette():
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    image = Image.fromarray(order[GREY])
    image.putpalette(np.repeat(np.argsort(order), 3).tolist())
    return image


def turned(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


FILES = {
    "grey.png": pillow(Image.fromarray(GREY)),
    "rgb.bmp": pillow(Image.fromarray(RGB)),
    "grey.pgm": pillow(Image.fromarray(GREY)),
    "lossless.webp": pillow(Image.fromarray(RGB), lossless=True),
    "packed.tif": pillow(Image.fromarray(RGB), compression="tiff_lzw"),
    "misnamed.jpg": pillow(Image.fromarray(GREY), format="PNG"),
    "rgba.png": pillow(Image.fromarray(RGB).convert("RGBA")),
    "grey-alpha.png": pillow(Image.fromarray(GREY).convert("LA")),
    "palette.png": pillow(shuffled_palette()),
    "palette.gif": pillow(shuffled_palette()),
    "cmyk.tif": pillow(Image.fromarray(RGB).convert("CMYK")),
    "12-bit.png": pillow(Image.fromarray(DEEP * 16)),
    "12-bit.tif": pillow(Image.fromarray((GREY * (4095 / 255)).round().astype(np.uint16))),
    "12-bit.pgm": lambda path: path.write_bytes(b"P5 240 200 4095\n" + (DEEP * 16 + 8).astype(">u2").tobytes()),
    "16-bit.png": pillow(Image.fromarray(DEEP * 257)),
    "big-endian.tif": pillow(Image.fromarray((DEEP * 257).astype(">u2"))),
    "12-bit-rgb.png": lambda path: cv2.imwrite(path, np.dstack([DEEP * 16] * 3)),
    "12-bit-rgb.tif": lambda path: cv2.imwrite(path, np.dstack([DEEP * 16] * 3)),
    "white-is-zero.tif": pillow(Image.fromarray(4095 - DEEP * 16), tiffinfo={262: 0}),
    "float.tif": pillow(Image.fromarray(GREY / np.float32(255))),
    "turned.png": pillow(Image.fromarray(np.rot90(GREY)), exif=turned(6)),
    "monochrome2.dcm": dicom(DEEP * 16, "MONOCHROME2", 12),
    "monochrome1.dcm": dicom(4095 - DEEP * 16, "MONOCHROME1", 12),
    "monochrome1-in-16-bits.dcm": dicom(4095 - DEEP * 16, "MONOCHROME1", 16),
    "windowed.dcm": dicom(
        DEEP * 4 + 2000,
        "MONOCHROME2",
        12,
        RescaleSlope=1,
        RescaleIntercept=-1000,
        WindowCenter=1510.5,
        WindowWidth=1021,
    ),
    "IM0001": dicom(RGB, "RGB", 8),
}
LOSSY_FILES = {
    "rgb.jpg": pillow(Image.fromarray(RGB), quality=100),
    "progressive.jpg": pillow(Image.fromarray(RGB), quality=100, progressive=True),
    "cmyk.jpg": pillow(Image.fromarray(RGB).convert("CMYK"), quality=100),
    "phone.heic": lambda path: pillow_heif.from_pillow(Image.fromarray(RGB)).save(path, quality=-1),
    "turned.heic": lambda path: pillow_heif.from_pillow(Image.fromarray(np.rot90(RGB))).save(
        path, quality=-1, exif=turned(6).tobytes()
    ),
}
ARRAYS = {
    "float 0-1": GREY / 255,
    "float 0-255": GREY.astype(np.float32),
    "half float": (GREY / 255).astype(np.float16),
    "12 bits": DEEP * 16,
    "16 bits": DEEP * 257,
    "int64": GREY.astype(int),
    "big-endian": (DEEP * 16).astype(">u2"),
    "strided": np.repeat(GREY, 2, axis=1)[:, ::2],
    "reversed": GREY[::-1].copy()[::-1],
    "column-major": np.asfortranarray(GREY),
    "read-only": np.frombuffer(GREY.tobytes(), np.uint8).reshape(GREY.shape),
    "one channel": GREY[..., None],
    "channels first": np.stack([GREY / 255] * 3),
    "rgb": RGB,
    "rgba": np.dstack([RGB, np.full_like(GREY, 255)]),
    "padded rgb": np.dstack([RGB, np.zeros_like(GREY)]),
    "nested lists": GREY.tolist(),
    "PIL": Image.fromarray(RGB),
    "PIL palette": shuffled_palette(),
    "PIL 16 bits": Image.fromarray(DEEP * 16),
}
