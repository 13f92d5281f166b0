import io
import os
import struct
import sys
import zlib

import numpy as np
import pytest
from formats.pictures import ARRAYS, DEEP, FILES, GREY, LOSSY_FILES, RGB, turned
from PIL import Image, ImageOps

import activeshape as asm
from activeshape.images import as_grey, image_size, read_colour, read_deep, read_reduced
from activeshape.images.picture import Layout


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
    causes = {tmp_path / "no.jpg": "No such file", put("a.jpg", ""): "an empty file", put("b.jpg", "<html>"): "text"}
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
    ("name", "module", "package"), [("phone.heic", "pillow_heif", "pillow-heif"), ("IM0001", "pydicom", "pydicom")]
)
def test_an_absent_extra_is_named(tmp_path, monkeypatch, name, module, package):
    (FILES | LOSSY_FILES)[name](tmp_path / name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(asm.ActiveShapeError, match=f"pip install {package}"):
        asm.read_image(tmp_path / name)


@pytest.mark.parametrize(
    "clean", [DEEP * 4, DEEP, GREY / np.float32(255), GREY.astype(np.int16) * 8 - 1000], ids=lambda a: str(a.max())
)
@pytest.mark.parametrize("damage", ["one pixel", "scattered", "a column", "letters"])
def test_outlying_pixels_leave_the_rest_as_it_was(clean, damage):
    where, rng = np.zeros(GREY.shape, bool), np.random.default_rng(0)
    places = {"one pixel": (5, 5), "scattered": rng.integers(200, size=(2, 20)), "a column": (slice(None), 9)}
    where[tuple(places.get(damage, (slice(20), slice(30))))] = True
    where &= (clean > clean.min()) & (clean < clean.max())
    values = rng.integers(9_000, 30_000, GREY.shape) if damage == "scattered" else 32_767
    damaged = as_grey(np.where(where, values, clean).astype(clean.dtype))
    assert np.array_equal(damaged[~where], as_grey(clean)[~where]) and (damaged[where] == 255).all()


def test_a_small_bright_object_on_a_dark_ground_is_no_outlier():
    y, x = np.indices((500, 500))
    scene = 4000 * np.exp(-((x - 250) ** 2 + (y - 250) ** 2) / 200) + np.random.default_rng(0).integers(
        20, size=x.shape
    )
    assert np.array_equal(as_grey(scene.astype(np.uint16)), scene // 16)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_stored_point_turns_with_its_pixel(orientation):
    stored, layout = np.arange(12).reshape(3, 4), Layout((4, 3), orientation)
    x, y = (layout.matrix @ (1, 2, 1)).astype(int)
    assert layout.shown(stored)[y, x] == stored[2, 1] and layout.shown(stored).shape[::-1] == layout.size


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(path := tmp_path / "pipe.jpg")
    for read in image_size, asm.read_image:
        with pytest.raises(asm.ActiveShapeError, match="a pipe"):
            read(path)


@pytest.mark.parametrize(
    ("name", "content", "what"),
    [
        ("a.nii", b"\x5c\1\0\0" + bytes(400), "a NIfTI image: save it as TIFF or PNG"),
        ("a.jpg", b"<!DOCTYPE html>", "text"),
        ("a.png", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("a.mp4", b"\0\0\0 ftypisom", "a video"),
        ("a.png", b"\1\2\xfe", "a damaged or unknown file"),
    ],
)
def test_a_file_that_is_no_image_is_called_what_it_seems(put, name, content, what):
    with pytest.raises(asm.ActiveShapeError, match=f"found .*{what}[^\\\\]*$"):
        asm.read_image(put(name, content))
