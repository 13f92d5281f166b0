import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import activeshape as asm
from activeshape import faces
from activeshape.faces.measures import face_cells
from activeshape.geometry import to_complex, to_points

MODELS = "face", "face68"


@pytest.fixture(scope="module", params=MODELS)
def fit(request, portrait):
    return asm.locate(portrait, request.param)[0]


@given(yaw=st.floats(-85, 85), pitch=st.floats(-85, 85), roll=st.floats(-179, 179))
def test_the_angles_are_a_turn_then_a_nod_then_a_roll(yaw, pitch, roll):
    rotation = Rotation.from_euler("yxz", [-yaw, -pitch, roll], degrees=True).as_matrix()
    assert faces.HeadPose.of(rotation) == pytest.approx((yaw, pitch, roll), abs=1e-6)


@given(degrees=st.floats(-170, 170), scale=st.floats(0.01, 100))
def test_turning_the_picture_changes_only_the_roll(fit, degrees, scale):
    moved = to_points(to_complex(fit.points) * scale * np.exp(1j * np.radians(degrees)) + 300 - 40j)
    yaw, pitch, roll = faces.head_pose(fit)
    assert faces.head_pose(moved) == pytest.approx((yaw, pitch, roll + degrees), abs=1e-6)
    assert faces.openness(moved) == pytest.approx(faces.openness(fit))


def test_a_mirror_image_has_the_opposite_yaw_and_roll_and_its_eyes_swapped(fit):
    mirrored = fit.points[list(fit.scheme.mirror)] * (-1, 1)
    (yaw, pitch, roll), (left, right, mouth) = faces.head_pose(fit), faces.openness(fit)
    assert faces.head_pose(mirrored) == pytest.approx((-yaw, pitch, -roll), abs=0.01)
    assert faces.openness(mirrored) == pytest.approx((right, left, mouth))


def test_a_portrait_faces_the_camera_with_open_eyes_and_a_shut_mouth(fit):
    columns = faces.columns(fit)
    assert list(columns)[:6] == ["yaw", "pitch", "roll", "left_eye_openness", "right_eye_openness", "mouth_openness"]
    assert columns["left_eye_shut"] == columns["right_eye_shut"] == 0
    assert np.abs(faces.head_pose(fit)).max() < 12
    assert min(columns["left_eye_openness"], columns["right_eye_openness"]) > 0.18
    assert columns["mouth_openness"] < 0.08


@pytest.mark.parametrize(("shift", "angle"), [((1, 0), "yaw"), ((0, -1), "pitch")])
def test_the_angles_grow_as_the_nose_moves_right_and_up(fit, shift, angle):
    """The middle of a face is nearer the camera than its outline, so it moves further."""
    nearer = np.array([0 if "jaw" in name else 2 if "nose" in name else 1 for name in fit.scheme.names])
    turned = faces.head_pose(fit.points + 8 * np.outer(nearer, shift))
    assert getattr(turned, angle) > getattr(faces.head_pose(fit), angle) + 3


def test_openness_is_height_over_width_and_never_negative():
    points = np.zeros((68, 2))
    points[36:42] = (0, 0), (3, -1), (7, -2), (10, 0), (7, 2), (3, 1)
    points[42:48] = (20, 0), (23, 1), (27, 1), (30, 0), (27, 0), (23, 0)
    points[[48, 54, 62, 66]] = (5, 30), (25, 30), (15, 26), (15, 36)
    assert faces.openness(points) == pytest.approx((0.3, 0, 0.5))


def squeezed(fit, left, right, narrowed=1):
    """With each eye's height multiplied by so much, and the left one's width by `narrowed`."""
    points = fit.points.copy()
    for side, scales in ("left", (narrowed, left)), ("right", (1, right)):
        eye = [name.startswith(f"{side}_eye") for name in fit.scheme.names]
        points[eye] = points[eye].mean(0) + (points[eye] - points[eye].mean(0)) * scales
    return points


@pytest.mark.parametrize(
    ("change", "shut"),
    [
        ((0.2, 0.2), (True, True)),
        ((0.7, 0.7), (False, False)),
        ((0.55, 1.1), (True, False)),
        ((1.1, 0.55), (False, True)),
        ((0.55, 1, 0.5), (False, False)),
        ((1, 1, 0.5), (False, False)),
    ],
    ids=["blink", "narrow eyes", "left wink", "right wink", "a far eye is small", "or narrow"],
)
def test_shut_eyes(fit, change, shut):
    points = squeezed(fit, *change)
    assert faces.eyes_shut(points) == shut
    assert tuple(faces.columns(points)[f"{side}_eye_shut"] for side in ("left", "right")) == shut


def test_the_gaze_follows_the_pupils_of_open_eyes(portrait):
    [fit], [without_pupils] = (asm.locate(portrait, name) for name in MODELS)
    assert abs(faces.gaze_yaw(fit)) < 8
    aside = fit.points.copy()
    aside[[31, 36]] += 0.1 * (fit["left_eye_inner"] - fit["left_eye_outer"])
    assert faces.gaze_yaw(aside) - faces.gaze_yaw(fit) == pytest.approx(20, abs=3)
    assert faces.gaze_yaw(aside[list(fit.scheme.mirror)] * (-1, 1)) == pytest.approx(-faces.gaze_yaw(aside), abs=0.02)
    assert np.isnan([faces.gaze_yaw(squeezed(fit, 0.1, 0.1)), faces.gaze_yaw(without_pupils)]).all()


def test_an_eye_that_lacks_a_point_is_neither_open_nor_shut(fit):
    points = fit.points.copy()
    points[fit.scheme.index("left_eye_top_inner")] = np.nan
    assert [face_cells(points)[f"{side}_eye_shut"] for side in ("left", "right")] == ["", "0"]


def test_what_needs_a_missing_point_is_nan(fit):
    points = fit.points.copy()
    points[fit.scheme.index("lower_lip_top")] = np.nan
    assert np.isnan(faces.head_pose(points)).all()
    assert np.isnan(faces.openness(points)).tolist() == [False, False, True]
    assert np.isnan([*faces.head_pose(np.ones((68, 2))), *faces.openness(np.ones((68, 2)))]).all()


@pytest.mark.parametrize("measure", [faces.head_pose, faces.openness, faces.eyes_shut, faces.gaze_yaw])
def test_other_things_are_refused(measure, fit):
    other = asm.Fit(fit.points, fit.confidence, 1, True, "", asm.Scheme.numbered(len(fit.points)))
    for thing in other, [fit], fit.points[:5], fit.points.T, None, "face.jpg":
        with pytest.raises(asm.ActiveShapeError, match="expected"):
            measure(thing)
