import pickle
import sys

import numpy as np
import pytest
import tifffile
from formats.pictures import DEEP, GREY, RGB
from PIL import Image

import activeshape as asm
from activeshape.images import (
    FramePath,
    image_path,
    image_size,
    page_count,
    page_of,
    read_colour,
    read_deep,
    read_pages,
    tiff,
)
from activeshape.images.opening import opened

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


@pytest.fixture(params=["with codecs", "without"])
def has_codecs(request, monkeypatch):
    if request.param == "without":
        monkeypatch.setattr(tiff, "find_spec", lambda name: None)
    return request.param != "without"


@pytest.mark.parametrize("compression", [None, "zlib", "lzw", "packbits"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_is_the_same_picture(tmp_path, name, compression, has_codecs, capfd):
    samples, options = LAYOUTS[name]
    tifffile.imwrite(path := tmp_path / "a.tif", samples, compression=compression, **options)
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


@pytest.mark.parametrize("pieces", [{"rowsperstrip": 7}, {"rowsperstrip": 99}, {"tile": (16, 32)}], ids=str)
@pytest.mark.parametrize("planes", [None, "contig", "separate"])
@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        *((t, {"compression": "lzw", "predictor": True, "byteorder": o}) for t in ("u2", "i4", "f4") for o in "<>"),
        ("f8", {"compression": "zlib", "predictor": True}),
        *(("u2", {"bitspersample": bits}) for bits in (10, 12, 14)),
    ],
    ids=str,
)
def test_deep_samples_need_no_codecs(tmp_path, monkeypatch, dtype, options, planes, pieces):
    if "bitspersample" in options:
        pytest.importorskip("tifffile", "2026.3.3")  # to write the file
    shape = {None: (37, 45), "contig": (37, 45, 3), "separate": (3, 37, 45)}[planes]
    samples = np.random.default_rng(0).uniform(0, 2 ** options.get("bitspersample", 16), shape).astype(dtype)
    colour = {"photometric": "rgb", "planarconfig": planes} if planes else {}
    tifffile.imwrite(path := tmp_path / "a.tif", samples, **options, **colour, **pieces)
    monkeypatch.setattr(tiff, "find_spec", lambda name: None)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with opened(path) as picture:
        assert np.array_equal(picture.decode(), np.moveaxis(samples, 0, 2) if planes == "separate" else samples)


@pytest.mark.parametrize("compression", ["lzw", "packbits"])
def test_damaged_deep_samples_are_refused_or_read_in_silence(tmp_path, monkeypatch, compression, capfd):
    tifffile.imwrite(path := tmp_path / "a.tif", DEEP, compression=compression)
    monkeypatch.setattr(tiff, "find_spec", lambda name: None)
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for at in rng.integers(400, len(whole) - 200, 50):
        path.write_bytes(whole[:at] + rng.bytes(200) + whole[at + 200 :])
        try:
            assert read_deep(path).shape == DEEP.shape
        except asm.ActiveShapeError as error:
            refused += "found damage" in str(error)
    assert (refused or compression != "lzw") and capfd.readouterr().err == ""


def test_a_rare_compression_names_the_package(tmp_path, monkeypatch):
    tifffile.imwrite(path := tmp_path / "a.tif", DEEP, compression="jpeg2000")
    monkeypatch.setattr(tiff, "find_spec", lambda name: None)
    with pytest.raises(asm.ActiveShapeError, match="pip install imagecodecs"):
        asm.read_image(path)


@pytest.mark.parametrize("kind", [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}, {}], ids=str)
@pytest.mark.parametrize("channels", [1, 2, 3])
def test_a_microscopes_channels_are_one_picture(tmp_path, kind, channels):
    levels = np.arange(4)[:, None] * 40 + np.arange(channels) * 10
    stack = np.broadcast_to(levels[..., None, None], (4, channels, 30, 40)).astype(np.uint8)
    tifffile.imwrite(path := tmp_path / "a.tif", stack, photometric="minisblack", metadata={"axes": "TCYX"}, **kind)
    expected = levels.tolist() if channels == 3 else levels.mean(1).tolist()
    assert page_count(path) == 4 and [pixels[5, 5].tolist() for pixels in read_pages(path)] == expected


def test_a_stack_with_one_header_that_is_cut_short_is_refused(tmp_path):
    tifffile.imwrite(
        path := tmp_path / "a.tif", np.stack([GREY] * 5), imagej=True, truncate=True, metadata={"axes": "TYX"}
    )
    path.write_bytes(path.read_bytes()[: -GREY.size * 3 // 2])
    with pytest.raises(asm.ActiveShapeError, match=r"a\.tif"):
        list(read_pages(path))


@pytest.mark.parametrize("fill", [-9999, -3.4e38, 9.97e36])
def test_rows_without_data_do_not_flatten_the_picture(tmp_path, fill):
    pixels = GREY.astype(np.float32)
    pixels[:60] = fill
    tifffile.imwrite(path := tmp_path / "a.tif", pixels)
    assert np.array_equal(asm.read_image(path)[60:], GREY[60:])


def test_a_frame_is_a_path_with_its_file_and_index(tmp_path):
    frame = image_path(f"{tmp_path}/a#1.tif#3")
    assert (frame.file, frame.index, frame) == (tmp_path / "a#1.tif", 3, tmp_path / "a#1.tif#3")
    assert pickle.loads(pickle.dumps(frame)).index == 3 and not isinstance(frame.parent, FramePath)
    frame.touch()  # a file of that very name is no frame
    assert not isinstance(image_path(str(frame)), FramePath)
