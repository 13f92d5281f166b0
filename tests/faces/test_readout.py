"""`face68` reads its points from the fits of `face`."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import activeshape as asm

FACE, FACE68 = map(asm.load_model, ("face", "face68"))


@pytest.fixture(scope="module")
def image(portrait):
    return asm.read_image(portrait)


@pytest.fixture(scope="module")
def found(image):
    return FACE68.locate(image)[0]


def test_both_models_give_the_same_faces_the_same_scores(image):
    rng, scores = np.random.default_rng(0), []
    for _ in range(30):
        matrix = cv2.getRotationMatrix2D((100, 100), rng.normal(0, 30), rng.uniform(0.2, 0.6))
        hard = cv2.warpAffine(image, matrix, (320, 320))
        cv2.circle(hard, rng.integers(100, 200, 2).tolist(), int(rng.integers(60)), int(rng.integers(255)), -1)
        own, others = ([(fit.score, fit.ok) for fit in model.candidates([hard])[0]] for model in (FACE, FACE68))
        assert own == others
        scores += own
    assert any(0.05 < score < 0.95 for score, _ in scores) and {ok for _, ok in scores} == {True, False}


def test_a_box_gives_both_the_same_fit(image, found):
    own, other = (model.fit(image, box=found.box, keep_steps=True) for model in (FACE, FACE68))
    assert other.points == pytest.approx(FACE68.readout.outward @ own.points, abs=0.05)
    assert np.array_equal(other.steps[-1], other.points) and len(other.steps) == len(own.steps)
    assert other.confidence[30] == pytest.approx(own.confidence[own.scheme.index("nose_tip")], abs=0.05)


def test_the_points_move_with_the_image():
    assert FACE68.readout.outward.sum(1) == pytest.approx(1) and FACE68.readout.inward.sum(1) == pytest.approx(1)


@pytest.mark.parametrize("point", [4, 28, 60])
def test_a_pin_is_kept_and_its_neighbours_follow(image, found, point):
    """These are among the points that `face` lacks."""
    place = found.points[point] + (6, 5)
    for fit in FACE68.fit(image, pinned={point: place}), FACE68.refine(image, found.points, {point: place}):
        assert np.array_equal(fit.points[point], place) and fit.confidence[point] == 1
        moves = (fit.points - found.points) @ (6, 5) / 61
        assert 0.15 < moves[{60: 48}.get(point, point + 1)] < 1.1 and abs(moves[26]) < 0.4


def test_two_pins_or_part_of_a_shape_are_start_enough(image, found):
    part = np.where(np.arange(68)[:, None] < 36, np.nan, found.points + 8)
    for fit in FACE68.fit(image, pinned={36: found[36], 45: found[45]}), FACE68.fit(image, start=part):
        assert fit.ok and np.abs(fit.points - found.points).mean() < 1.5


def test_it_is_tracked_and_saved(image, found, tmp_path):
    FACE68.save(tmp_path / "copy.asm")
    tracker = asm.Tracker(tmp_path / "copy.asm")
    for shift in 0, 3, 6:
        ((number, fit),) = tracker.update(np.roll(image, shift, 1)).items()
        assert number == 0 and np.abs(fit.points - (shift, 0) - found.points).mean() < 1


def test_parts_of_another_size_are_refused():
    readout = FACE68.readout
    for make in (
        lambda: replace(FACE68, readout=None),
        lambda: replace(FACE, readout=readout),
        lambda: replace(readout, inward=readout.outward),
        lambda: replace(FACE68, readout=replace(readout, correction=FACE68.correction)),
    ):
        with pytest.raises(asm.ActiveShapeError, match="expected"):
            make()
