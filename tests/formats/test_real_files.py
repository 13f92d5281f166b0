"""Files as their authors saved them."""

import numpy as np
import pytest

import activeshape as asm

pytestmark = pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")

# Shapes, points, and the first point that is placed; or the cause of the refusal.
FILES = {
    "asf/01_01.asf": (1, 73, (0.3125, 0.3709)),
    "asf/c4480h_s1.asf": (1, 66, (0.5213, 0.3995)),
    "asf/shapes.asf": "another format",
    "coco/coco.json": (2, 4, (288.5706, 124.7669)),
    "coco/test_300w.json": (2, 68, (268, 398.882)),
    "deeplabcut/CollectedData.csv": (90, 17, (77.25, 36.25)),
    "deeplabcut/CollectedData_scorer1.csv": (55, 5, (185.2517, 610.3623)),
    "dlib-xml/testing_with_face_landmarks.xml": (25, 68, (277, 194)),
    "dlib-xml/training_with_face_landmarks.xml": (2, 83, (130.248, 335.153)),
    "labelme/img_dog_cat.json": (2, 4, (288.5706, 124.7669)),
    "labelme/primitives.json": (1, 1, (345, 174)),
    "ljson/bunny_no_nose.ljson": "3-D",
    "ljson/lenna.ljson": (1, 68, (200.5345, 268.6207)),
    "pts/1051618982_1.pts": (1, 68, (481.8663, 267.0094)),
    "pts/Izd2-29-041-w35_HE.pts": "elastix",
    "pts/landmarks.pts": "3-D",
    "pts/tongue.pts": (1, 19, (323.77, 672.85)),
    "tps/Phacops_flat_20230619.tps": "3-D",
    "tps/Test_tps_file.TPS": (101, 11, (1283, -1424)),
    "tps/bee_wings2.TPS": (346, 9, (5184, -363)),
    "tps/data.TPS": (3, 64, (271, -730)),
    "tps/data1.tps": (2, 107, (1404, -707)),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_read_or_refused_with_its_cause(data, name):
    if isinstance(FILES[name], str):
        with pytest.raises(asm.ActiveShapeError, match=FILES[name]):
            asm.read_dataset(data / "formats" / name)
    else:
        shapes = asm.read_dataset(data / "formats" / name).shapes
        assert shapes.shape[:2] == FILES[name][:2]
        assert shapes[~np.isnan(shapes)][:2] == pytest.approx(FILES[name][2], abs=1e-4)


@pytest.mark.parametrize(
    ("native", "scheme"),
    [("imm", "imm58"), ("muct/muct76-opencv.csv", "muct76"), ("wings/wings.tps", ""), ("300w/test", "")],
)
def test_native_files_agree_with_the_index(data, native, scheme):
    dataset, index = asm.read_dataset(data / native), asm.read_dataset(data / native.split("/")[0] / "index.csv")
    listed = dict(zip(index.sources, index.shapes, strict=True))
    np.testing.assert_allclose(dataset.shapes, [listed[source] for source in dataset.sources], atol=0.011)
    assert dataset.scheme.name == scheme
