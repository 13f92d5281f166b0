"""Predicting by geometry, by appearance and by the model that learns in the background."""

import threading

import numpy as np
import pytest
from drawn import FISH, drawn_dataset
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from marking.projects import IDS, landmarks, marks, points, serving

import activeshape as asm
from activeshape.marking import prediction
from activeshape.marking.marks import coordinates
from activeshape.marking.starting import adopt_model
from activeshape.marking.transfer import by_geometry, transfer


def errors(predicted, truth):
    return np.linalg.norm(coordinates(predicted, IDS, ["predicted"]) - truth, axis=1)


@given(st.complex_numbers(min_magnitude=0.2, max_magnitude=5), st.sets(st.integers(0, 8), min_size=2))
def test_geometry_recovers_a_similarity_from_any_two_points(turn, shared):
    moved = (FISH @ [1, 1j] * turn + 3 - 2j).view(float).reshape(-1, 2)
    target = np.where(np.isin(range(9), list(shared))[:, None], moved, np.nan)
    np.testing.assert_allclose(by_geometry(FISH, target), moved, atol=1e-9)


def test_appearance_improves_on_geometry():
    fish = drawn_dataset(2, seed=4)
    target = np.where(np.arange(9)[:, None] % 4 == 0, fish.shapes[1], np.nan)
    refined = transfer(fish.image(0), fish.shapes[0], fish.image(1), target)
    plain = by_geometry(fish.shapes[0], target)
    np.testing.assert_array_equal(refined[::4], target[::4])
    assert abs(refined - fish.shapes[1]).mean() < 0.5 * abs(plain - fish.shapes[1]).mean()


def test_on_a_blank_image_geometry_stands():
    fish = drawn_dataset(1)
    carried = transfer(fish.image(0), fish.shapes[0], np.zeros((400, 480), np.uint8), np.full((9, 2), np.nan))
    np.testing.assert_allclose(carried, fish.shapes[0] * 2)


PLACE = st.sampled_from([0, 100, 100.5, -1e6, 1e6])
POINT = st.fixed_dictionaries({"x": PLACE, "y": PLACE, "state": st.sampled_from(["placed", "accepted", "predicted"])})
POINTS = st.dictionaries(st.sampled_from(IDS), POINT | st.just({"state": "missing"}))


@settings(suppress_health_check=[HealthCheck.too_slow])
@given(now=POINTS, start=POINTS, trained=st.booleans())
def test_whatever_the_points_exactly_the_unsettled_are_predicted(drawn_model, now, start, trained):
    fish = drawn_dataset(1)
    predictors = [prediction.Predictor(drawn_model, IDS)] * trained
    guides = [prediction.Guide(fish.image(0), points(fish.shapes[0]))]
    predicted = prediction.predict(predictors, fish.image(0), guides, now, start)
    assert set(predicted) == {name for name in IDS if name not in now or now[name]["state"] == "predicted"}
    assert np.isfinite(coordinates(predicted, list(predicted), ["predicted"])).all()


def test_one_drag_brings_a_lost_shape_onto_the_object(drawn_model):
    fish = drawn_dataset(1, seed=5)
    truth, predictors = fish.shapes[0], [prediction.Predictor(drawn_model, IDS)]
    start = points(truth + np.array([70, -50]), "predicted")
    assert np.nanmax(errors(prediction.predict(predictors, fish.image(0), [], points(truth[:1]), start), truth)) < 2


def test_a_new_landmark_is_predicted_from_its_first_example(blank, shapes):
    blank.define(landmarks(8))
    for image in 1, 2, 3:
        blank.mark(image, marks(points(shapes[image - 1, :8])))
    blank.define(landmarks())
    blank.server.learner.caught_up()
    assert set(blank.ask("find", image=4)["objects"][0]) == set(IDS[:8])
    blank.mark(1, marks(points(shapes[0])))
    blank.server.learner.caught_up()
    predicted = blank.ask("predict", image=2, points=points(shapes[1, :8]))["points"]
    assert list(predicted) == [IDS[8]] and errors(predicted, shapes[1])[8] < 6
    assert blank.objects(4) == [] and IDS[8] not in blank.objects(2)[0]["points"]


def test_the_server_answers_during_training_and_survives_its_failure(client, shapes, monkeypatch):
    started, finish = threading.Event(), threading.Event()

    def train(*_, **__):
        started.set()
        finish.wait(60)
        raise asm.ActiveShapeError("out of luck")

    monkeypatch.setattr("activeshape.training.train.train", train)
    client.mark(1, marks(points(shapes[0])))
    assert started.wait(60) and client.read("learner")["training"]
    assert errors(client.ask("find", image=2)["objects"][0], shapes[1]).max() < 4  # carried over from the first
    finish.set()
    assert "out of luck" in client.post("api/model", json={}).json()["error"]
    monkeypatch.undo()
    client.mark(2, marks(points(shapes[1])))
    assert asm.load_model(client.ask("model")["file"]).training.shapes == 2
    assert client.read("learner")["problem"] == ""


def test_the_held_out_error_is_kept_from_one_sitting_to_the_next(folder, shapes):
    with serving(folder) as client:
        client.define(landmarks())
        for image in 1, 2, 3, 4:
            client.mark(image, marks(points(shapes[image - 1])))
        error = client.server.learner.caught_up().own.model.training.held_out_error
    with serving(folder) as client:
        assert client.read("learner")["history"][-1] == [4, pytest.approx(error)]


@pytest.mark.parametrize(("offset", "leads"), [(0, True), (8, False)])
def test_a_starting_model_leads_for_as_long_as_it_does_better(client, shapes, drawn_model, offset, leads):
    adopt_model(client.store, drawn_model, "fish.asm")
    client.server.learner.notify()
    assert client.server.learner.caught_up().own is None
    assert errors(client.ask("find", image=6)["objects"][0], shapes[5]).max() < 2
    for image in 1, 2, 3:
        client.mark(image, marks(points(shapes[image - 1] + offset)))
    assert client.server.learner.caught_up().starter_leads is leads


def test_a_damaged_starting_model_does_not_stop_the_learning(client, shapes):
    with pytest.warns(asm.ActiveShapeWarning, match="its starting model is not used"):
        client.store.set("starter", b"cut short")
        client.store.set("starter_ids", IDS)
        client.mark(1, marks(points(shapes[0])))
        assert client.server.learner.caught_up().own.ids == IDS


def test_mirror_partners_are_proposed_for_a_symmetric_shape_only(client):
    assert client.ask("mirror", points=points([(10, 10), (50, 10), (30, 70)]))["partners"] == {
        IDS[0]: IDS[1],
        IDS[1]: IDS[0],
        IDS[2]: IDS[2],
    }
    assert client.ask("mirror", points=points(FISH * 40))["partners"] is None


@pytest.mark.parametrize("count", [1, 2])
def test_a_project_of_one_or_two_landmarks_learns(blank, shapes, count):
    blank.define(landmarks(count))
    for image in 1, 2, 3:
        blank.mark(image, marks(points(shapes[image - 1, :count])))
    assert blank.server.learner.caught_up().problem == ""
    [found] = blank.ask("find", image=4)["objects"]
    refitted = blank.ask("predict", image=4, points=points(shapes[3, : count - 1]), start=found)["points"]
    assert errors(found, shapes[3])[0] < 8 and list(refitted) == [IDS[count - 1]]
