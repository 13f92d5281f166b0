"""Predicting by geometry, by appearance and by the model that learns in the background."""

import threading
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from command import wait_until
from drawn import FISH, drawn_dataset
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from marking.projects import IDS, landmarks, marks, points, serving
from tiny import tiny_tensors

import activeshape as asm
from activeshape._core.downloads import WeightsError
from activeshape.marking import prediction
from activeshape.marking.marks import SETTLED, Points, coordinates, having
from activeshape.marking.starting import adopt_model
from activeshape.marking.thorough import ThoroughLearner
from activeshape.marking.transfer import by_geometry, transfer
from activeshape.model.scene import Scene
from activeshape.pretrained.recipe import Pretrained
from activeshape.pretrained.weights import backbone_from


def typed(points):
    return msgspec.convert(msgspec.to_builtins(points), Points)


def errors(predicted, truth):
    return np.linalg.norm(coordinates(typed(predicted), IDS, ["predicted"]) - truth, axis=1)


def predict(sources, image, now, start):
    return having(prediction.completed(sources, Scene(image), having(typed(now), SETTLED), typed(start)), ["predicted"])


def found(client, image):
    return client.ask("find", image=image)[0]["points"]


def refit(client, image, points, start=None):
    return client.ask("predict", image=image, item={"accepted": False, "points": points}, start=start or {})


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
    guides = [prediction.Guide(fish.image(0), typed(points(fish.shapes[0])))]
    predicted = predict(prediction.Sources(predictors, guides), fish.image(0), now, start)
    assert set(predicted) == {name for name in IDS if name not in now or now[name]["state"] == "predicted"}
    assert np.isfinite([(point.x, point.y) for point in predicted.values()]).all()


def test_one_drag_brings_a_lost_shape_onto_the_object(drawn_model):
    fish = drawn_dataset(1, seed=5)
    truth, predictors = fish.shapes[0], [prediction.Predictor(drawn_model, IDS)]
    start = points(truth + np.array([70, -50]), "predicted")
    assert (
        np.nanmax(errors(predict(prediction.Sources(predictors), fish.image(0), points(truth[:1]), start), truth)) < 2
    )


def test_a_new_landmark_is_predicted_from_its_first_example(blank, shapes):
    blank.define(landmarks(8))
    for image in 1, 2, 3:
        blank.mark(image, marks(points(shapes[image - 1, :8])))
    blank.define(landmarks())
    blank.server.learner.caught_up()
    assert set(found(blank, 4)) == set(IDS[:8])
    blank.mark(1, marks(points(shapes[0])))
    blank.server.learner.caught_up()
    predicted = refit(blank, 2, points(shapes[1, :8]))
    assert list(predicted) == [IDS[8]] and errors(predicted, shapes[1])[8] < 6
    assert blank.objects(4) == [] and IDS[8] not in blank.objects(2)[0]["points"]


def test_the_server_answers_during_training_and_survives_its_failure(client, shapes, monkeypatch):
    started, finish = threading.Event(), threading.Event()

    def train(*_, **__):
        started.set()
        finish.wait(60)
        raise asm.ActiveShapeError("out of luck")

    monkeypatch.setattr("activeshape.training.train.train", train)
    client.server.learner.caught_up()
    client.mark(1, marks(points(shapes[0])))
    assert started.wait(60) and client.read("learner")["training"]
    assert errors(found(client, 2), shapes[1]).max() < 4  # carried over from the first
    finish.set()
    assert "out of luck" in client.post("api/export", json={"format": "model"}).json()["error"]
    monkeypatch.undo()
    client.mark(2, marks(points(shapes[1])))
    assert asm.load_model(client.ask("export", format="model")["file"]).training.shapes == 2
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
    assert errors(found(client, 6), shapes[5]).max() < 2
    for image in 1, 2, 3:
        client.mark(image, marks(points(shapes[image - 1] + offset)))
    assert client.server.learner.caught_up().starter_leads is leads


def test_a_stronger_model_comes_in_behind_a_poor_one_and_stays_while_that_is_poor(
    client, shapes, drawn_model, monkeypatch
):
    def model(method, advice):
        return replace(drawn_model, training=replace(drawn_model.training, method=method, advice=advice))

    quick, finish, learner = [model("cascade", "It is poor.")], threading.Semaphore(0), client.server.learner
    monkeypatch.setattr("activeshape.training.train.train", lambda *_, **__: quick[0])
    monkeypatch.setattr(ThoroughLearner, "_train", lambda *_: finish.acquire(timeout=60) and model("pretrained", ""))

    def method(**options):
        return learner.caught_up(**options).own.model.training.method

    for image in 1, 2, 3, 4, 5:
        client.mark(image, marks(points(shapes[image - 1])))
    assert method() == "cascade" and client.read("learner")["leader"] == "quick"
    finish.release()
    assert method(thoroughly=True) == "pretrained"
    client.mark(6, marks(points(shapes[5])))
    assert method() == "pretrained" and client.read("learner")["leader"] == "stronger"
    quick[0] = model("cascade", "")
    client.mark(6, marks(points(shapes[5] + 1)))
    assert method() == "cascade"
    finish.release()
    assert method(thoroughly=True) == "cascade"


@pytest.mark.parametrize(
    "is_fatal, problem",
    [
        (True, "The stronger model could not be trained: the disk is full"),
        (False, "The quick model stays. Chose cascade: no weights could be had."),
    ],
)
def test_the_page_hears_how_a_download_goes_and_why_it_failed(
    client, shapes, drawn_model, monkeypatch, is_fatal, problem
):
    poor = replace(drawn_model, training=replace(drawn_model.training, method="cascade", advice="It is poor."))
    finish = threading.Event()

    def train(_, method, progress):
        if method == "cascade":
            return poor
        progress("Downloading", 0.25)
        finish.wait(60)
        if is_fatal:
            raise WeightsError("the disk is full")
        return replace(poor, training=replace(poor.training, choice="Chose cascade: no weights could be had."))

    monkeypatch.setattr("activeshape.training.train.train", train)
    monkeypatch.setattr("activeshape.pretrained.weights.load_backbone", None)  # it is for `auto` to ask for them
    for image in 1, 2, 3, 4, 5:
        client.mark(image, marks(points(shapes[image - 1])))
    wait_until(lambda: client.read("learner")["thorough"] == "Downloading a stronger model: 25%")
    finish.set()
    client.server.learner.caught_up(thoroughly=True)
    assert client.read("learner")["problem"] == problem


def test_a_fit_that_is_not_ok_and_an_absent_point_are_passed_on(drawn_model, monkeypatch):
    scene = Scene(drawn_dataset(1).image(0))
    fit = replace(drawn_model.fit(scene), ok=False, absent=(8,))
    monkeypatch.setattr(asm.Model, "fit", lambda *_: fit)
    [item] = prediction.find(prediction.Sources([prediction.Predictor(drawn_model, IDS)]), scene, several=False)
    assert item.doubtful and [point.absent for point in item.points.values()] == [False] * 8 + [True]


def test_a_damaged_starting_model_does_not_stop_the_learning(client, shapes):
    with pytest.warns(asm.ActiveShapeWarning, match="its starting model is not used"):
        client.store.set("starter", b"cut short")
        client.store.set("starter_ids", IDS)
        client.mark(1, marks(points(shapes[0])))
        assert client.server.learner.caught_up().own.ids == IDS


def test_mirror_partners_are_proposed_for_a_symmetric_shape_only(client):
    assert client.ask("mirror", points([(10, 10), (50, 10), (30, 70)])) == {
        IDS[0]: IDS[1],
        IDS[1]: IDS[0],
        IDS[2]: IDS[2],
    }
    assert client.ask("mirror", points(FISH * 40)) is None


@pytest.mark.parametrize("count", [1, 2])
def test_a_project_of_one_or_two_landmarks_learns(blank, shapes, count):
    blank.define(landmarks(count))
    for image in 1, 2, 3:
        blank.mark(image, marks(points(shapes[image - 1, :count])))
    assert blank.server.learner.caught_up().problem == ""
    start = found(blank, 4)
    refitted = refit(blank, 4, points(shapes[3, : count - 1]), start)
    assert errors(start, shapes[3])[0] < 8 and list(refitted) == [IDS[count - 1]]


def test_the_stronger_model_is_really_trained_and_predicts(folder, shapes, monkeypatch):
    monkeypatch.setattr("activeshape.pretrained.weights.load_backbone", lambda _: backbone_from(tiny_tensors(), (1, 2)))
    # `auto` would keep the cascade, which is good on these.
    monkeypatch.setattr("activeshape.pretrained.recipe.Auto", lambda cache, effort: Pretrained(cache=cache))
    sources = [folder / f"fish_{number}.png" for number in (1, 2, 3)]
    learner, models = ThoroughLearner(lambda: None), []
    learner.teach(asm.Dataset.from_arrays(sources, shapes[:3]), models.append)
    learner.wait()
    [item] = prediction.find(
        prediction.Sources([prediction.Predictor(models[0], IDS)]), Scene(sources[0]), several=False
    )
    assert models[0].training.method == "pretrained" and list(item.points) == IDS
