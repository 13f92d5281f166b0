import sys

import numpy as np
import pytest
import tifffile
from formats.pictures import DEEP, GREY, RGB
from PIL import Image

import activeshape as asm
from activeshape.images import image_size, page_count, page_of, read_colour, read_deep, read_pages, tiff

FULL = GREY.copy()
FULL[:20], FULL[-20:] = 0, 255  # so that stretching changes nothing
WIDE = FULL.astype(np.int64)
COLOUR = np.dstack([FULL, FULL // 2, 255 - FULL])
PLANES = {"photometric": "rgb", "planarconfig": "separate"}
LAYOUTS = {
    "big-endian floats": (FULL.astype(np.float32), {"byteorder": ">"}),
    "big-endian and signed": ((WIDE * 16 - 1000).astype(np.int16), {"byteorder": ">"}),
    "big-endian BigTIFF": ((WIDE * 16).astype(np.uint16), {"byteorder": ">", "bigtiff": True}),
    "doubles": (FULL.astype(float), {}),
    "signed bytes": ((WIDE - 128).astype(np.int8), {}),
    "32 bits": ((WIDE << 24).astype(np.uint32), {}),
    "white is zero": (255 - FULL, {"photometric": "miniswhite"}),
    "white is zero, in floats": (255 - FULL.astype(np.float32), {"photometric": "miniswhite"}),
    "tiles": (FULL.astype(np.uint16) * 257, {"tile": (64, 64)}),
    "planes": (np.moveaxis(COLOUR, 2, 0), PLANES),
    "deep planes": (np.moveaxis(COLOUR, 2, 0) * np.uint16(16), PLANES),
    "deep colour": (COLOUR * np.uint16(16), {"photometric": "rgb"}),
    "colour in floats": (COLOUR.astype(np.float32), {"photometric": "rgb"}),
    "a fourth band": (np.dstack([COLOUR, FULL]), {"photometric": "rgb", "extrasamples": ["unspecified"]}),
}
NEED_CODECS = {"32 bits", "signed bytes", "deep planes"}


@pytest.fixture(params=["with codecs", "without"])
def has_codecs(request, monkeypatch):
    if request.param == "without":
        monkeypatch.setattr(tiff, "find_spec", lambda name: None)
    return request.param != "without"


@pytest.mark.parametrize("compression", [None, "zlib", "lzw", "packbits"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_is_the_same_picture_or_names_the_package(tmp_path, name, compression, has_codecs, capfd):
    samples, options = LAYOUTS[name]
    tifffile.imwrite(path := tmp_path / "a.tif", samples, compression=compression, **options)
    if not has_codecs and compression in ("lzw", "packbits") and name in NEED_CODECS:
        with pytest.raises(asm.ActiveShapeError, match="pip install imagecodecs"):
            asm.read_image(path)
        return
    assert np.array_equal(read_colour(path), COLOUR if samples.ndim == 3 else np.dstack([FULL] * 3))
    assert read_deep(path).shape == FULL.shape and capfd.readouterr().err == ""


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("samples", [GREY, DEEP * 16], ids=["8 bits", "12 bits"])
def test_orientation_is_applied_once(tmp_path, samples, orientation, has_codecs):
    tifffile.imwrite(path := tmp_path / "a.tif", samples, compression="lzw", extratags=[(274, "H", 1, orientation)])
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(GREY).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(asm.read_image(path), asm.read_image(tmp_path / "a.png"))
    assert image_size(path) == image_size(tmp_path / "a.png")


def test_jpeg_inside_tiff(tmp_path, has_codecs):
    tifffile.imwrite(path := tmp_path / "a.tif", RGB, compression="jpeg", compressionargs={"level": 100})
    assert np.abs(asm.read_image(path).astype(int) - GREY).max() <= 2


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_each_page_has_a_path_and_a_thumbnail_is_no_page(tmp_path, dtype, has_codecs):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        for page in range(5):
            file.write(np.full((30, 40), page, dtype), compression="lzw")
            file.write(np.full((3, 4), 99, dtype), subfiletype=1)
    assert page_count(path) == 5 and page_of(path, 0) == path
    assert [pixels[0, 0] for pixels in read_pages(path)] == list(range(5))
    assert [asm.read_image(page_of(path, page))[0, 0] for page in range(5)] == list(range(5))
    with pytest.raises(asm.ActiveShapeError, match=r"a\.tif#5: .*no such page"):
        asm.read_image(page_of(path, 5))


def test_pages_that_are_cut_off_do_not_vanish_in_silence(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        for _ in range(4):
            file.write(GREY)
    with tifffile.TiffFile(path) as file:
        end = file.pages[2].offset
    path.write_bytes(path.read_bytes()[:end])
    assert page_count(path) == 3
    with pytest.raises(asm.ActiveShapeError, match="after 2, found a file that is cut short"):
        list(read_pages(path))


def test_an_ordinary_image_does_not_wait_for_tifffile(put, monkeypatch):
    monkeypatch.setitem(sys.modules, "activeshape.images.tiff", None)
    assert asm.read_image(put("a.png")).shape == (30, 40)
