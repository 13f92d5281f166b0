"""The bundled models, on a portrait that they have not learned from."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import activeshape as asm
from activeshape.geometry import align
from activeshape.model import restarts
from activeshape.model.protocols import Start
from activeshape.model.scene import Scene


@pytest.fixture(scope="module", params=["face", "face68"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def image(portrait):
    return asm.read_image(portrait)


@pytest.fixture(scope="module")
def ibug(image):
    return asm.locate(image, "face68")[0].points


def confidence(fit, part):
    return fit.confidence[[part in point for point in fit.scheme.names]].mean()


def test_each_is_small_and_carries_its_credit_and_terms(name):
    training = asm.load_model(name).training
    assert (Path(asm.__file__).parent / "model" / "bundled" / f"{name}.asm").stat().st_size <= 3_000_000
    assert "FairFace" in training.credit
    assert "MediaPipe" in training.credit
    assert "CC BY 4.0" in training.terms


def test_face68_is_in_ibugs_order_and_agrees_with_face(image, ibug):
    (fit,) = asm.locate(image)
    assert np.abs(ibug[36:42].mean(0) - fit["left_pupil"]).max() < 3
    assert np.abs(ibug[42:48].mean(0) - fit["right_pupil"]).max() < 3
    assert np.abs(ibug[[8, 30, 48]] - [fit["chin"], fit["nose_tip"], fit["left_mouth_corner"]]).max() < 6


@pytest.mark.parametrize("shade", [30, 225])
def test_a_masked_face_is_found_and_its_covered_points_are_unsure(name, image, ibug, shade):
    masked = cv2.fillPoly(image.copy(), [ibug[[29, *range(2, 15)]].astype(np.int32)], shade)
    (fit,) = asm.locate(masked, name)
    assert np.abs(fit["left_eye_inner"] - ibug[39]).max() < 4
    assert confidence(fit, "lip") < 0.3 < 0.7 < confidence(fit, "eye")
    assert not fit.absent


def test_a_lower_lip_that_is_taken_for_teeth_is_unsure(image):
    model, (fit,) = asm.load_model("face"), asm.locate(image)
    lip = [k for k, point in enumerate(model.scheme.names) if "lower_lip" in point]
    opened = fit.points.copy()
    opened[lip] += fit["lower_lip_bottom"] - fit["lower_lip_top"]
    confidence, score, *_ = model.confidence_model.assess(Scene(image).view(opened, model.resolution), opened)
    assert confidence[lip].max() < 0.5 < fit.confidence[lip].min() and score > 0.9


class TakesTheLipForTeeth:
    """A coarse stage that makes that mistake."""

    resolution, point_count = 28, 76

    def run(self, view, points, pins, steps):
        points = points.copy()
        points[55:63] += points[57] - points[61]
        return points


def test_such_a_mouth_is_shut_again_unless_it_is_pinned_open(name, image):
    model, (right,) = asm.load_model(name), asm.locate(image, name)
    misled = replace(model, stages=(*model.stages, TakesTheLipForTeeth()))
    assert asm.faces.openness(replace(misled, restarts=0).fit(image)).mouth > 0.12
    lip = ["lower_lip" in point for point in model.scheme.names]
    assert np.abs(misled.fit(image).points - right.points)[lip].max() < 2
    pinned = {"lower_lip_top": right["lower_lip_bottom"]}
    assert asm.faces.openness(misled.fit(image, start=right.points, pinned=pinned)).mouth > 0.12


@pytest.mark.parametrize("photo", ["lfpw_image_0629", "helen_2211542693_1"])
def test_real_lips_that_look_like_teeth_are_shut(name, photo, data):
    (fit,) = asm.locate(data / "300w" / "train" / f"{photo}.jpg", name, max_objects=1)
    assert asm.faces.openness(fit).mouth < 0.08


@pytest.mark.parametrize("scale", [0.7, 1.4, 1.6])
def test_a_tight_or_loose_box_gives_the_same_points(name, image, scale):
    (found,) = asm.locate(image, name)
    side = 1.05 * found.box[2] * scale
    fit = asm.load_model(name).fit(image, box=(*(found.points.mean(0) - side / 2), side, side))
    assert np.abs(fit.points - found.points).mean() < 1.5


def test_a_dim_face_and_a_small_one_are_found(name, image, ibug):
    dim = (0.1 * image + np.random.default_rng(0).normal(0, 1.5, image.shape)).clip(0, 255).astype(np.uint8)
    assert np.abs(asm.locate(dim, name)[0]["nose_tip"] - ibug[30]).max() < 6
    small = cv2.resize(image, None, fx=1 / 7, fy=1 / 7, interpolation=cv2.INTER_AREA)
    assert np.abs(asm.locate(small, name, min_size=22)[0]["nose_tip"] - ibug[30] / 7).max() < 2


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_an_overturned_face_is_right_or_not_found_and_rotation_finds_it(name, image, quarters):
    turned = np.rot90(image, -quarters)
    (found,) = asm.locate(turned, name, rotation=180)
    roll = asm.faces.head_pose(found).roll - asm.faces.head_pose(asm.locate(image, name)[0]).roll
    assert roll % 360 == pytest.approx(90 * quarters, abs=2)
    assert all(np.abs(fit.points - found.points).mean() < 3 for fit in asm.locate(turned, name))


def test_faint_proposals_are_fitted_only_while_no_face_is_sure(name, image):
    model = asm.load_model(name)
    wary = replace(model, detector=replace(model.detector, tries_faint=False))
    (own, own_without), (fewest, fewest_without) = (each.candidates([image, image[320:]]) for each in (model, wary))
    assert len(own) == len(fewest) and len(own_without) > len(fewest_without)
    assert not any(fit.ok for fit in own_without)


@pytest.mark.parametrize(("first", "second", "ok"), [(0.3, 0.4, True), (0.2, 0.9, True), (0.8, 0.01, False)])
def test_a_doubtful_fit_stands_or_falls_with_its_second_look(image, first, second, ok):
    fit, mean = asm.locate(image)[0], asm.load_model("face").mean_shape
    fits = [replace(fit, score=score, ok=score > 0.5, points=fit.points + score) for score in (first, second)]
    both = restarts.checked_by(lambda _: fits[1], fits[0], mean)
    assert (both.ok, both.score > 0.5, not both.reason) == (ok, ok, ok)
    assert np.array_equal(both.points, fit.points + max(first, second))


def test_the_look_in_the_mirror_keeps_left_and_right_apart(image, ibug, monkeypatch):
    """One eye is covered, so the confidences show the sides too."""
    model, covered = asm.load_model("face"), cv2.circle(image.copy(), ibug[37].astype(int).tolist(), 32, 90, -1)
    (own,) = model.locate(covered)
    monkeypatch.setattr("activeshape.model.fitting.checked_by", lambda run, fit, _: run(fit.points))
    start = Start(Scene(covered), align(model.mean_shape, own.points), checked=True)
    (fit,) = model.fitter.from_detector([start], keep_steps=True)
    assert 0 < np.abs(fit.points - own.points).mean() < 2 and np.array_equal(fit.steps[-1], fit.points)
    assert confidence(fit, "left_eye_top") < 0.5 < confidence(fit, "right_eye_top") and not fit.mirrored
