import io
import struct
import sys
import zlib

import cv2
import numpy as np
import pillow_heif
import pydicom
import pytest
from drawn import drawn_dataset
from PIL import Image, ImageOps

import activeshape as asm
from activeshape.images import as_grey, image_size, read_colour, read_deep, read_reduced

GREY = drawn_dataset(1, seed=5).image(0)
DEEP = GREY.astype(np.uint16)
RGB = np.dstack([GREY] * 3)


def pillow(image, **options):
    return lambda path: image.save(path, **options)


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


@pytest.mark.parametrize("name", FILES | LOSSY_FILES)
def test_every_encoding_gives_the_same_picture(tmp_path, name):
    (FILES | LOSSY_FILES)[name](path := tmp_path / name)
    for picture in asm.read_image(path), read_colour(path)[..., 1]:
        assert np.abs(picture.astype(int) - GREY).max() <= (0 if name in FILES else 2)
    assert image_size(path) == (240, 200)
    assert np.corrcoef(read_deep(path).ravel(), GREY.ravel())[0, 1] > 0.999


@pytest.mark.parametrize("name", ARRAYS)
def test_every_array_gives_the_same_picture_in_the_layout_of_the_kernels(name):
    grey = as_grey(ARRAYS[name])
    assert np.array_equal(grey, GREY)
    assert grey.dtype == np.uint8 and grey.flags.c_contiguous and grey.flags.writeable


def test_every_encoding_gives_the_same_points(tmp_path, drawn_model):
    expected = drawn_model.fit(GREY).points
    for name, save in (FILES | LOSSY_FILES).items():
        save(tmp_path / name)
        assert np.abs(drawn_model.fit(tmp_path / name).points - expected).max() <= (0 if name in FILES else 0.2), name
    for name, array in ARRAYS.items():
        assert np.array_equal(drawn_model.fit(array).points, expected), name


def test_a_grey_array_is_not_copied():
    assert as_grey(GREY) is GREY


def test_the_luminance_of_a_jpeg_is_the_grey_of_its_colours(portrait):
    difference = np.abs(asm.read_image(portrait).astype(int) - as_grey(Image.open(portrait)))
    assert difference.mean() < 0.1


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_agrees_with_a_viewer(tmp_path, suffix, orientation):
    stored = Image.fromarray(GREY)
    options = {} if suffix == "tif" else {"quality": 100, "lossless": True}
    stored.save(path := tmp_path / f"a.{suffix}", exif=turned(orientation), **options)
    stored.getexif()[274] = orientation
    shown = np.array(ImageOps.exif_transpose(stored)).astype(int)
    for picture in (
        asm.read_image(path),
        read_colour(path)[..., 0],
        read_deep(path),
        as_grey(Image.open(io.BytesIO(path.read_bytes()))),
    ):
        assert np.abs(picture - shown).max() <= 2
    assert image_size(path) == shown.shape[::-1]


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize(("width", "height"), [(240, 200), (236, 196), (237, 199)])
def test_a_reduced_jpeg_lines_up_with_the_full_one(tmp_path, orientation, width, height):
    Image.fromarray(RGB[:height, :width]).save(path := tmp_path / "a.jpg", exif=turned(orientation), quality=95)
    small, used = read_reduced(path, 9.5)
    assert used == (8 if orientation == 1 else {240: 8, 236: 4, 237: 1}[width])
    means = np.array(Image.fromarray(asm.read_image(path)).reduce(used))
    assert np.abs(means.astype(int) - small)[:-1, :-1].mean() < 1


def test_what_is_transparent_is_white():
    pixels = np.zeros((5, 5, 4), np.uint8)
    pixels[0, :3, 3] = 255, 128, 0
    assert as_grey(pixels)[0, :3].tolist() == [0, 127, 255]


@pytest.mark.parametrize("pixels", [GREY / 127.5 - 1, GREY.astype(np.int16) * 8 - 1000, DEEP + 30_000, GREY * 1e300])
def test_an_unusual_range_is_stretched(pixels):
    assert np.abs(as_grey(pixels) - (GREY - GREY.min()) / np.ptp(GREY) * 255).max() <= 0.51


def test_deep_reading_keeps_the_values(tmp_path):
    Image.fromarray(DEEP // 10).save(path := tmp_path / "dark.png")
    assert np.array_equal(read_deep(path), DEEP // 10) and read_deep(path).dtype == np.uint16


@pytest.mark.parametrize(
    "pixels",
    [
        np.zeros(5),
        np.zeros((0, 5)),
        np.zeros((9, 9, 5)),
        np.zeros((2, 9, 9, 3)),
        np.full((9, 9), np.nan),
        None,
        [[1], []],
    ],
)
def test_what_is_no_image_is_refused(pixels):
    with pytest.raises(asm.ActiveShapeError, match="expected"):
        as_grey(pixels)


@pytest.mark.parametrize("name", FILES | LOSSY_FILES)
def test_a_truncated_file_gets_one_line(tmp_path, name, capfd, recwarn):
    (FILES | LOSSY_FILES)[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(asm.ActiveShapeError, match=rf"{name}: expected [^\n]*\Z"):
        asm.read_image(path)
    assert capfd.readouterr().err == ""


def test_missing_empty_and_other_files_are_named(put, tmp_path):
    causes = {tmp_path / "no.jpg": "No such file", put("a.jpg", ""): "an empty file", put("b.jpg", "<html>"): "<html>"}
    for path, cause in (causes | {tmp_path: "directory"}).items():
        with pytest.raises(asm.ActiveShapeError, match=f"{path.name}: .*{cause}"):
            asm.read_image(path)


def test_too_many_pixels_are_refused_from_the_header(put):
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    content = put("small.png").read_bytes()
    path = put("huge.png", content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(asm.ActiveShapeError, match=r"huge\.png: .* pixels, found 60000 x 60000"):
        asm.read_image(path)


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("phone.heic", "pillow_heif", "heic"), ("IM0001", "pydicom", "dicom")]
)
def test_an_absent_extra_is_named(tmp_path, monkeypatch, name, module, extra):
    (FILES | LOSSY_FILES)[name](tmp_path / name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(asm.ActiveShapeError, match=rf"activeshape\[{extra}\]"):
        asm.read_image(tmp_path / name)
