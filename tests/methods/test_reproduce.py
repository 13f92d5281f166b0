"""`activeshape reproduce`, on sets laid out as their publishers ship them."""

from dataclasses import replace

import numpy as np
import pytest
from command import assert_refused, run
from PIL import Image

import activeshape as asm
from activeshape import metrics
from activeshape.analysis.papers import sets

pytestmark = pytest.mark.filterwarnings("ignore:.*cannot hold")


@pytest.fixture(scope="module")
def shipped(tmp_path_factory, portrait):
    """Three tiny sets of one portrait, with points from the bundled model."""
    root = tmp_path_factory.mktemp("sets")
    picture = Image.open(portrait).convert("L").reduce(2)
    face = asm.locate(np.array(picture))[0]

    def write(names, scheme, points, output, format):
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            picture.save(root / name)
        (root / output).parent.mkdir(exist_ok=True)
        dataset = asm.Dataset.from_arrays([root / name for name in names], [points] * len(names), scheme=scheme)
        asm.write_dataset(dataset, root / output, format)

    muct = [f"muct/jpg/i00{subject}q{camera}-fn.jpg" for subject in "01" for camera in "ab"]
    write(muct, "muct76", face.points, "muct/jpg/muct76-opencv.csv", "muct")
    (root / "muct/muct-landmarks").mkdir()
    (root / "muct/jpg/muct76-opencv.csv").rename(root / "muct/muct-landmarks/muct76-opencv.csv")

    twenty = [face[name] if name in face.scheme.names else face.points[0] for name in asm.Scheme.load("bioid20").names]
    write(["bioid/BioID_0000.pgm", "bioid/BioID_0001.pgm"], "bioid20", twenty, "bioid/points_20", "pts0")
    for path in (root / "bioid/points_20").glob("*.pts"):
        path.rename(path.with_name(path.name.lower()))

    imm = [f"imm/{person}-{pose}m.jpg" for person in ("01", "21") for pose in "13"]
    write(imm, "imm58", face.points[:58], "imm/marks", "asf")
    for path in (root / "imm/marks").glob("*.asf"):
        path.rename(root / "imm" / path.name)
    return root, face


def test_sets_are_read_as_shipped(shipped):
    root, face = shipped
    muct, bioid, imm = sets.read_muct(root / "muct"), sets.read_bioid(root / "bioid"), sets.read_imm(root / "imm")
    assert [source.name for source in muct.sources] == ["i000qa-fn.jpg", "i001qa-fn.jpg"]
    assert (len(bioid), len(imm)) == (2, 4)
    assert metrics.me17(muct.shapes[0], bioid.shapes[0], muct.scheme, bioid.scheme) < 1e-3
    left, top, width, height = imm.boxes[0]
    assert 0 < face["nose_tip"][0] - left < width < 150
    assert 0 < face["nose_tip"][1] - top < height


def test_a_mirrored_face_keeps_its_place_in_its_box(shipped):
    muct = sets.read_muct(shipped[0] / "muct")
    both = sets.in_memory(replace(muct, boxes=np.c_[muct.shapes.min(1), np.ptp(muct.shapes, axis=1)]), mirrored=True)
    np.testing.assert_allclose(both.boxes[2, :2], both.shapes[2].min(0))
    np.testing.assert_array_equal(both.image(2), both.image(0)[:, ::-1])
    assert both.shapes[2, 31, 0] < both.shapes[2, 36, 0]  # the left pupil is still on the left


def test_every_table_is_printed_beside_the_papers(shipped):
    outcome = run(
        "reproduce", *(word for name in ("muct", "bioid", "imm") for word in (f"--{name}", shipped[0] / name))
    )
    assert outcome.status == 0
    for words in "Table 4.3", "Table 4.4", "Table 4.6", "Table 4.7", "Table I: frontal", "future work":
        assert words in outcome.out
    row = next(line for line in outcome.out.splitlines() if line.startswith("| dct | ") and "1.522" in line)
    assert float(row.split("|")[2]) < 1.5  # the test face is the training face


def test_wrong_folders_are_refused(tmp_path):
    assert_refused(run("reproduce"), "--imm", "found none")
    assert_refused(run("reproduce", "--muct", tmp_path), "--bioid", "found --muct")
    assert_refused(run("reproduce", "--imm", tmp_path / "absent"), "absent", ".asf")
    assert_refused(run("reproduce", "--muct", tmp_path, "--bioid", tmp_path), "muct76-opencv.csv")


def test_dct_beats_the_thesis_on_imm(data):
    imm = sets.read_imm(data / "imm")
    training, test = sets.named(imm, sets.FIRST_TWENTY), sets.named(imm, sets.LAST_TWENTY)
    model = asm.train(training, "dct")
    found = np.array([model.fit(test.image(i), box=box).points for i, box in enumerate(test.boxes)])
    assert metrics.thesis_errors(found, test.shapes, (13, 21)).mean() < 2.7
