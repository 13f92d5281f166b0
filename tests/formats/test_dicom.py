import imagecodecs
import numpy as np
import pydicom
import pytest
from formats.pictures import DEEP, GREY, dicom, item

import activeshape as asm
from activeshape.images import image_layout, is_image, page_count, page_of, pixel_size, read_deep, shown_range

TWELVE_BITS = DEEP * 16
MAGNIFIED = {"ImagerPixelSpacing": [0.2, 0.2], "EstimatedRadiographicMagnificationFactor": 2}
COMPRESSIONS = {
    "JPEGLosslessSV1": lambda: imagecodecs.jpeg8_encode(TWELVE_BITS, lossless=True, predictor=1, bitspersample=12),
    "JPEGExtended12Bit": lambda: imagecodecs.jpeg8_encode(TWELVE_BITS + 8, level=100, bitspersample=12),
    "JPEGLSLossless": lambda: imagecodecs.jpegls_encode(TWELVE_BITS),
    "JPEG2000Lossless": lambda: imagecodecs.jpeg2k_encode(TWELVE_BITS, codecformat="j2k", bitspersample=12),
}


def region(centimetres, spatial=1):
    units = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3}
    return item(RegionSpatialFormat=spatial, PhysicalDeltaX=centimetres, PhysicalDeltaY=centimetres, **units)


def enhanced(**groups):
    groups["FramePixelDataPropertiesSequence"] = {"ImagerPixelSpacing": [0.2, 0.2]}
    return {"SharedFunctionalGroupsSequence": [item(**{name: [item(**tags)] for name, tags in groups.items()})]}


def table(entries, first=0, bits=16):
    content, is_packed = item(), isinstance(entries, np.ndarray)
    content.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries), first, bits])
    content.add_new("LUTData", "OW" if is_packed else "US", entries.tobytes() if is_packed else list(entries))
    return [content]


@pytest.mark.parametrize("syntax", COMPRESSIONS)
def test_the_usual_compressions(tmp_path, syntax):
    dicom(TWELVE_BITS, "MONOCHROME2", 12)(path := tmp_path / "a.dcm")
    content = pydicom.dcmread(path)
    content.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
    content.PixelData = pydicom.encaps.encapsulate([bytes(COMPRESSIONS[syntax]())])
    content["PixelData"].VR, content["PixelData"].is_undefined_length = "OB", True
    content.save_as(path)
    assert np.array_equal(asm.read_image(path), GREY)


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
@pytest.mark.parametrize("interpretation", ["MONOCHROME2", "MONOCHROME1"])
def test_the_window_is_pydicoms_and_deep_reading_shows_the_same(tmp_path, function, interpretation):
    window = {"WindowCenter": [1800, 5], "WindowWidth": [1500, 9], "VOILUTFunction": function}
    dicom(TWELVE_BITS, interpretation, 12, **window)(path := tmp_path / "a.dcm")
    expected = pydicom.pixels.apply_windowing(TWELVE_BITS, pydicom.dcmread(path)) / 4095 * 255
    expected = 255 - expected if interpretation == "MONOCHROME1" else expected
    assert np.abs(asm.read_image(path) - expected).max() <= 0.51
    deep = read_deep(path)
    assert np.abs(np.interp(deep, shown_range(deep), (0, 255)) - expected).max() <= 0.01


def test_a_file_is_known_without_its_extension(put, tmp_path):
    names = ["IM000001", "1.2.840.113619.2.55.3", "a.IMA", "DICOMDIR"]
    for name in names:
        dicom(GREY, "MONOCHROME2", 8)(tmp_path / name)
    put("README", "notes" * 50)
    assert sorted(path.name for path in tmp_path.iterdir() if is_image(path)) == sorted(names[:3])


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"PixelSpacing": [0.1, 0.1], "ImagerPixelSpacing": [0.11, 0.11]}, 0.1),
        ({"PixelSpacing": [0, 0], "ImagerPixelSpacing": [0.11, 0.11]}, 0.11),
        (MAGNIFIED, 0.1),
        ({"ImagerPixelSpacing": [0.2, 0.2], "DistanceSourceToDetector": 2, "DistanceSourceToPatient": 1}, 0.1),
        ({"PixelSpacing": [1, 1], "ImagerPixelSpacing": [1, 1], "EstimatedRadiographicMagnificationFactor": 2}, 0.5),
        ({"PixelSpacing": [1, 1], "ImagerPixelSpacing": [3, 3], "EstimatedRadiographicMagnificationFactor": 2}, 1),
        ({"SequenceOfUltrasoundRegions": [region(0.02), region(0.5, spatial=3)]}, 0.2),
        ({"SequenceOfUltrasoundRegions": [region(0.02), region(0.04)]}, None),
        ({**MAGNIFIED, "PixelSpacing": [0.2, 0.2], "PixelSpacingCalibrationType": "FIDUCIAL"}, 0.2),
        ({**MAGNIFIED, "SOPClassUID": pydicom.uid.VLPhotographicImageStorage}, None),
        ({"ImagePlanePixelSpacing": [0.3, 0.3], "RTImageSID": 1500, "RadiationMachineSAD": 750}, 0.15),
        ({"NominalScannedPixelSpacing": [0.1, 0.1]}, 0.1),
        (enhanced(XRayGeometrySequence={"DistanceSourceToDetector": 8, "DistanceSourceToIsocenter": 4}), 0.1),
        (enhanced(XRayGeometrySequence={"EstimatedRadiographicMagnificationFactor": 4}), 0.05),
        (enhanced(ProjectionPixelCalibrationSequence={"ObjectPixelSpacingInCenterOfBeam": [0.125] * 2}), 0.125),
        ({"PixelAspectRatio": [4, 3]}, None),
        ({}, None),
    ],
)
def test_the_spacing_is_the_scale_unless_the_labels_have_their_own(put, tmp_path, tags, expected):
    dicom(GREY, "MONOCHROME2", 8, **tags)(path := tmp_path / "IM1")
    assert pixel_size(path) == expected
    dataset = asm.read_dataset(put("a.csv", "image,scale,x0,y0\nIM1,,1,2\nIM1,5,1,2\n"))
    np.testing.assert_equal(dataset.scales, [expected or np.nan, 5])


def test_unequal_spacing_is_shown_with_square_pixels(tmp_path):
    spot = np.zeros((40, 60), np.uint8)
    spot[10:13, 20:23] = 255
    dicom(spot, "MONOCHROME2", 8, PixelSpacing=[0.25, 0.1])(path := tmp_path / "a.dcm")
    shown = asm.read_image(path)
    assert (shown.shape, pixel_size(path)) == ((100, 60), 0.1)
    centre = [np.average(grid, weights=shown) for grid in np.indices(shown.shape)[::-1]]
    assert centre == pytest.approx(image_layout(path).matrix @ (21, 11, 1), abs=0.05)


def test_each_frame_of_a_series_is_a_page(tmp_path):
    dicom(np.stack([GREY, 255 - GREY]), "MONOCHROME2", 8)(path := tmp_path / "IM1")
    assert page_count(path) == 2 and np.array_equal(asm.read_image(page_of(path, 1)), 255 - GREY)


def test_an_empty_slope_is_no_slope(tmp_path):
    tags = {"RescaleSlope": None, "RescaleIntercept": None, "WindowCenter": 128, "WindowWidth": 256}
    dicom(DEEP, "MONOCHROME2", 12, **tags)(path := tmp_path / "a.dcm")
    assert np.array_equal(asm.read_image(path), GREY)


def test_a_frames_own_functional_groups_come_before_the_shared_ones(tmp_path):
    window = item(FrameVOILUTSequence=[item(WindowCenter=128, WindowWidth=256)])
    window.PixelMeasuresSequence = [item(PixelSpacing=[9, 9])]
    frames = [
        item(
            PixelMeasuresSequence=[item(PixelSpacing=[side, side])],
            PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=-shift)],
        )
        for side, shift in [(0.5, 1000), (0.25, 2000)]
    ]
    groups = {"SharedFunctionalGroupsSequence": [window], "PerFrameFunctionalGroupsSequence": frames}
    dicom(np.stack([DEEP + 1000, DEEP + 2000]), "MONOCHROME2", 12, **groups)(path := tmp_path / "a.dcm")
    for page, side in enumerate([0.5, 0.25]):
        assert pixel_size(page_of(path, page)) == side and np.array_equal(asm.read_image(page_of(path, page)), GREY)


@pytest.mark.parametrize(
    ("interpretation", "tags"),
    [
        ("MONOCHROME2", {"RescaleSlope": -1, "RescaleIntercept": 4095}),
        ("MONOCHROME2", {"PresentationLUTShape": "INVERSE"}),
        ("MONOCHROME1", {"PresentationLUTShape": "INVERSE"}),
        ("MONOCHROME2", {"ModalityLUTSequence": table(range(4095, -1, -1), bits=12)}),
    ],
)
def test_what_inverts_a_picture_needs_no_window(tmp_path, interpretation, tags):
    dicom(TWELVE_BITS, interpretation, 12, **tags)(path := tmp_path / "a.dcm")
    assert np.array_equal(asm.read_image(path), 255 - GREY)


SIXTEENTHS = np.arange(4096, dtype=np.uint16) // 16
DISPLAYS = {
    "a table of 8 bits": {"VOILUTSequence": table(SIXTEENTHS.tolist(), bits=8)},
    "in words": {"VOILUTSequence": table(SIXTEENTHS, bits=8)},
    "in packed bytes": {"VOILUTSequence": table(SIXTEENTHS.astype(np.uint8), bits=8)},
    "that starts below 0": {"RescaleIntercept": -1000, "VOILUTSequence": table(SIXTEENTHS * 257, -1000)},
    "before a window": {"VOILUTSequence": table(SIXTEENTHS * 257), "WindowCenter": 5, "WindowWidth": 9},
    "an angiogram's table": {"Modality": "XA", "ModalityLUTSequence": table(SIXTEENTHS**2)},
}


@pytest.mark.parametrize("name", DISPLAYS)
def test_tables_are_applied_as_a_viewer_does(tmp_path, name):
    dicom(TWELVE_BITS, "MONOCHROME2", 12, **DISPLAYS[name])(path := tmp_path / "a.dcm")
    assert np.array_equal(asm.read_image(path), GREY)


@pytest.mark.parametrize("limit", [None, 60_000])
def test_padding_does_not_darken_the_picture(tmp_path, limit):
    pixels = TWELVE_BITS.copy()
    pixels[:30], pixels[30:60] = 65_535, limit or 65_535
    dicom(pixels, "MONOCHROME2", 16)(path := tmp_path / "a.dcm")
    content = pydicom.dcmread(path)
    content.add_new("PixelPaddingValue", "US", 65_535), content.add_new("PixelPaddingRangeLimit", "US", limit)
    content.save_as(path)
    assert np.array_equal(asm.read_image(path)[60:], GREY[60:])


def test_one_bit_is_black_and_white(tmp_path):
    bits = {"BitsAllocated": 1, "BitsStored": 1, "HighBit": 0, "PixelData": pydicom.pixels.pack_bits(GREY > 128)}
    dicom(GREY, "MONOCHROME2", 8, **bits)(path := tmp_path / "a.dcm")
    assert np.array_equal(asm.read_image(path), (GREY > 128) * 255)


def test_an_embedded_video_is_refused_by_name(tmp_path):
    dicom(GREY, "MONOCHROME2", 8)(path := tmp_path / "a.dcm")
    content = pydicom.dcmread(path)
    content.file_meta.TransferSyntaxUID = pydicom.uid.MPEG4HP41
    content.PixelData = pydicom.encaps.encapsulate([bytes(8)])
    content["PixelData"].VR, content["PixelData"].is_undefined_length = "OB", True
    content.save_as(path)
    with pytest.raises(asm.ActiveShapeError, match=r"a\.dcm: .*H\.264.*export it as a video"):
        asm.read_image(path)
