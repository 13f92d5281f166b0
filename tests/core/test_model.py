import json
import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from drawn import background, drawn_dataset
from hypothesis import given
from hypothesis import strategies as st

import activeshape as asm
from activeshape.geometry import transform

UNSEEN = drawn_dataset(6, seed=1)
IMAGE, SHAPE = UNSEEN.image(0), UNSEEN.shapes[0]
BOX = (*SHAPE.min(0), *np.ptp(SHAPE, axis=0))


def error(fit, truth):
    return np.linalg.norm(fit.points - truth, axis=1).mean()


@pytest.fixture(scope="module")
def face(portrait):
    """The bundled model, the portrait, its fit, and a box like a detector's."""
    model, image = asm.load_model("face"), asm.read_image(portrait)
    return model, image, model.locate(image)[0], np.array([155.0, 105, 220, 220])


def test_every_way_to_start_reaches_the_same_points(drawn_model):
    two = {"snout": SHAPE[0], 4: SHAPE[4]}
    partial = np.where(np.arange(9)[:, None] % 2, np.nan, SHAPE + 4)
    for how in {}, {"box": BOX}, {"start": SHAPE + 5}, {"start": partial}, {"pinned": two}, {"pinned": {0: SHAPE[0]}}:
        fit = drawn_model.fit(IMAGE, **how)
        assert fit.ok
        assert error(fit, SHAPE) < 0.7
    assert error(drawn_model.refine(IMAGE, SHAPE + 1.5), SHAPE) < 0.7


def test_pins_are_kept_exactly_and_draw_their_neighbours(face):
    model, image, _, box = face
    fit, chin = model.fit(image, box=box), model.scheme.index("chin")
    pinned = model.fit(image, box=box, pinned={chin: fit[chin] + (0.25, 14.5)})
    assert pinned[chin].tolist() == (fit[chin] + (0.25, 14.5)).tolist()
    assert pinned.confidence[chin] == 1
    assert pinned[chin + 1][1] > fit[chin + 1][1] + 1
    assert pinned["left_pupil"] == pytest.approx(fit["left_pupil"], abs=1.5)


def test_the_portrait(face):
    _, _, fit, _ = face
    assert fit["left_pupil"] == pytest.approx((223, 191), abs=4)
    assert fit["right_pupil"] == pytest.approx((306, 187), abs=4)
    assert fit.score > 0.9


@pytest.mark.parametrize(
    "change", [(44, 44, 0, 0), (-44, 44, 0, 0), (33, 33, -66, -66), (-44, -44, 88, 88), (20, -20, -40, 40)]
)
def test_a_poor_box_gives_the_same_points(face, change):
    model, image, fit, box = face
    assert error(model.fit(image, box=box + change), fit.points) < 2.5


@pytest.mark.parametrize("degrees", [30, -30, 60, 90, 180])
def test_a_turned_face_is_right_or_not_ok(face, degrees):
    model, image, fit, box = face
    matrix = cv2.getRotationMatrix2D((265, 215), degrees, 1)
    turned = model.fit(cv2.warpAffine(image, matrix, image.shape[::-1]), box=box)
    assert turned.ok == (error(turned, transform(fit.points, matrix)) < 5)
    assert turned.ok or abs(degrees) > 30


def test_a_covered_mouth_loses_confidence_and_the_eyes_stay(face):
    model, image, fit, box = face
    hidden = image.copy()
    hidden[255:310, 210:325] = 90
    covered = model.fit(hidden, box=box)
    assert covered.confidence[48:67].mean() < 0.5 < 0.8 < covered.confidence[27:37].mean()
    assert np.linalg.norm(covered.points - fit.points, axis=1)[27:37].mean() < 2


@pytest.mark.parametrize("name", ["face", "drawn"])
def test_a_box_on_nothing_is_not_ok_and_says_why(name, drawn_model):
    model, rng = drawn_model if name == "drawn" else asm.load_model("face"), np.random.default_rng(0)
    for image in (
        np.full((200, 240), 128, np.uint8),
        rng.integers(256, size=(200, 240), dtype=np.uint8),
        background(rng),
    ):
        fit = model.fit(image, box=BOX)
        assert not fit.ok
        assert "does not look like" in fit.reason
        assert fit.confidence.mean() < 0.3
    assert "outside the image" in model.fit(IMAGE, box=(900, 900, 100, 100)).reason


@given(st.integers(1, 40), st.integers(1, 40), st.floats(-1e8, 1e8), st.floats(1e-9, 1e8))
def test_any_box_on_any_image_gives_finite_numbers(drawn_model, width, height, corner, side):
    fit = drawn_model.fit(np.ascontiguousarray(IMAGE[:height, :width]), box=(corner, corner, side, side))
    assert np.isfinite(fit.points).all()
    assert ((fit.confidence >= 0) & (fit.confidence <= 1)).all()
    assert not fit.ok


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"box": (0, 0, -5, 5)}, "positive size"),
        ({"box": (0, 0, np.nan, 5)}, "positive size"),
        ({"box": (1, 2, 3)}, "left, top, width, height"),
        ({"start": SHAPE[:5]}, r"\(9, 2\), found \(5, 2\)"),
        ({"start": np.zeros((9, 2))}, "different points"),
        ({"start": SHAPE, "box": BOX}, "found both"),
        ({"pinned": {"gill": (1, 2)}}, "gill"),
        ({"pinned": {0: (1, np.nan)}}, "NaN"),
        ({"pinned": [(1, 2)]}, "index or name"),
    ],
)
def test_a_bad_start_is_refused(drawn_model, how, message):
    with pytest.raises(asm.ActiveShapeError, match=message):
        drawn_model.fit(IMAGE, **how)


def test_a_users_detector_replaces_the_models_own(drawn_model):
    fits = drawn_model.locate(IMAGE, detector=lambda grey: [(900, 900, 50, 50), BOX, np.add(BOX, 3)])
    assert [round(error(fit, SHAPE)) for fit in fits] == [0]


def test_steps_run_from_the_start_to_the_answer(drawn_model):
    fit = drawn_model.fit(IMAGE, start=SHAPE + 5, keep_steps=True)
    assert len(fit.steps) == len(drawn_model.stages) + 1
    assert np.array_equal(fit.steps[0], SHAPE + 5)
    assert np.array_equal(fit.steps[-1], fit.points)


def test_threads_files_and_pickles_all_give_the_same_fit(drawn_model, tmp_path):
    drawn_model.save(tmp_path / "fish.asm")
    models = [drawn_model, asm.load_model(tmp_path / "fish.asm"), pickle.loads(pickle.dumps(drawn_model))] * 16
    with ThreadPoolExecutor(8) as pool:
        fits = list(pool.map(lambda model: model.fit(IMAGE), models))
    assert len({(fit.points.tobytes(), fit.confidence.tobytes()) for fit in fits}) == 1
    assert models[1].training == drawn_model.training


def test_a_newer_or_damaged_file_is_one_clear_sentence(drawn_model, tmp_path):
    path = tmp_path / "fish.asm"
    drawn_model.save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(asm.ActiveShapeError, match=r"fish\.asm: .*damaged"):
        asm.load_model(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps({"version": 2}))
    with pytest.raises(asm.ActiveShapeError, match="found 2: upgrade"):
        asm.load_model(path)
    with pytest.raises(asm.ActiveShapeError, match=r"absent\.asm"):
        asm.load_model(tmp_path / "absent.asm")
