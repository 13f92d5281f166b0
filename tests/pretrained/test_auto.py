"""Which method `auto` keeps, and the fast model for video. Cascades stand in for the slow methods."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from clips import write_clip
from drawn import background, draw_fish, drawn_dataset, fish_shape

import activeshape as asm
from activeshape.learners.cascade.recipe import Cascade
from activeshape.learners.common.holdout import Checked, checked
from activeshape.learners.recipe import Contender
from activeshape.pretrained import contest, weights
from activeshape.training import teaching


@pytest.fixture(scope="module")
def groundwork():
    kept = []

    class Keeping(Cascade):
        def finish(self, groundwork, rng, progress):
            kept.append(groundwork)
            return groundwork.model

    asm.train(drawn_dataset(10), Keeping())
    return kept[0]


@pytest.fixture
def exacting(monkeypatch):
    monkeypatch.setattr(contest, "EXACT", 0)
    monkeypatch.setattr(contest, "has_torch", lambda: True)


def contender(groundwork, restarts, cost=0.1):
    """Its finished model is known by its `restarts`."""
    trial = Checked(groundwork.model, dict.fromkeys(groundwork.costs, cost))
    return lambda: Contender(trial, lambda: replace(groundwork.model, restarts=restarts))


def costing(groundwork, cost):
    return groundwork._replace(costs=dict.fromkeys(groundwork.costs, cost))


def test_a_good_cascade_is_kept_and_no_weights_are_asked_for(monkeypatch):
    monkeypatch.delattr(weights, "load_backbone")
    record = asm.train(drawn_dataset(8)).training
    assert record.method == "cascade" and "does well" in record.choice


def test_a_cascade_that_now_and_then_loses_a_point_is_not_good_enough(groundwork):
    errors = groundwork.errors.copy()
    errors[::3, 2] = 0.5
    assert contest._reason_to_stop(groundwork) and not contest._reason_to_stop(groundwork._replace(errors=errors))


def test_a_poor_cascade_is_kept_if_there_are_no_weights(exacting):
    with pytest.warns(asm.ActiveShapeWarning, match="model.safetensors"):
        record = asm.train(drawn_dataset(4)).training
    assert record.method == "cascade" and "could not be had" in record.choice


@pytest.mark.parametrize(
    ("errors", "method", "restarts", "for_video"),
    [
        ((0.104, 0.1, 0.1), "cascade", 12, False),
        ((0.2, 0.104, 0.1), "network", 1, False),
        ((0.2, 0.11, 0.1), "pretrained", 2, True),
        ((0.2, 0.3, 0.1), "pretrained", 2, False),
    ],
)
def test_the_fastest_of_the_best_is_kept(exacting, groundwork, capsys, errors, method, restarts, for_video):
    methods = {"network": contender(groundwork, 1, errors[1]), "pretrained": contender(groundwork, 2, errors[2])}
    model = contest.best_method(costing(groundwork, errors[0]), methods)
    assert (model.training.method, model.restarts, model.for_video is not None) == (method, restarts, for_video)
    assert f"network {errors[1]:.1%}" in model.training.choice and "minute" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("errors", "method"),
    [
        ((0.02, 0.22) * 5, "network"),
        ((0.118, 0.122) * 5, "pretrained"),
        ((0.09,) * 10, "network"),
        ((0.09,) * 2, "pretrained"),
    ],
    ids=["worse by chance", "worse", "better", "better on too few"],
)
def test_chance_is_allowed_for_between_pretrained_and_the_networks(exacting, groundwork, errors, method):
    network = Contender(Checked(groundwork.model, dict(enumerate(errors))), lambda: groundwork.model)
    methods = {"network": lambda: network, "pretrained": contender(groundwork, 2, 0.1)}
    assert contest.best_method(costing(groundwork, 0.2), methods).training.method == method


def test_with_few_points_a_cascade_that_only_ties_is_not_kept(exacting, groundwork, monkeypatch):
    monkeypatch.setattr(contest, "FEW_POINTS", len(groundwork.model.scheme))
    monkeypatch.setattr(contest, "EXACT_WITH_FEW", 0)
    model = contest.best_method(costing(groundwork, 0.1), {"network": contender(groundwork, 1)})
    assert model.training.method == "network" and "too few images" not in model.training.choice
    record = contest.best_method(costing(groundwork, 0.085), {"network": contender(groundwork, 1)}).training
    assert record.method == "network" and "too few images" in record.choice


def test_specks_are_not_given_to_pretrained(exacting, groundwork, monkeypatch):
    examples = replace(groundwork.examples, image_sizes=30 * groundwork.examples.image_sizes)
    specks = costing(groundwork, 0.2)._replace(examples=examples)
    methods = {"network": contender(groundwork, 1), "pretrained": None}
    assert contest.best_method(specks, methods).training.method == "network"
    monkeypatch.setattr(contest, "has_torch", lambda: False)
    assert "too small" in contest.best_method(specks, methods).training.choice


def test_ctrl_c_keeps_the_best_so_far(exacting, groundwork):
    def interrupted():
        raise KeyboardInterrupt

    methods = {"network": contender(groundwork, 1), "pretrained": interrupted}
    record = contest.best_method(costing(groundwork, 0.2), methods).training
    assert record.method == "network" and "stopped early" in record.choice


def test_without_pytorch_it_says_how_to_get_it(exacting, groundwork, monkeypatch):
    monkeypatch.setattr(contest, "has_torch", lambda: False)
    model = contest.best_method(groundwork, {"network": None, "pretrained": contender(groundwork, 2)})
    assert ".[torch]" in model.training.choice


def test_a_model_that_places_points_roughly_costs_more(groundwork):
    model, examples = groundwork.model, groundwork.examples
    exact, rough = (
        sum(checked([each] * len(examples.subsets), examples).costs.values())
        for each in (model, replace(model, stages=model.stages[:1]))
    )
    assert 0 < 2 * exact < rough


def test_the_networks_are_compared_on_the_one_fold_that_they_hold_out():
    costs = {"cascade": {0: 0.02, 1: 0.16}, "network": {0: 0.03}, "pretrained": {0: 0.02, 1: 0.06}}
    contenders = {name: Contender(Checked(None, each), None) for name, each in costs.items()}
    assert contest._comparable(contenders) == pytest.approx({"cascade": 0.09, "network": 0.06, "pretrained": 0.04})


@dataclass(frozen=True)
class Pretrained(Cascade):
    pass


def test_a_slow_model_teaches_a_fast_one_on_a_video(tmp_path, monkeypatch):
    monkeypatch.setattr(teaching, "FRAMES", 20)
    rng = np.random.default_rng(0)
    shapes = [fish_shape(rng, (100 + number, 100)) for number in range(40)]
    frames = [draw_fish(background(rng), shape) for shape in shapes]
    write_clip(tmp_path / "fish.mp4", frames)
    asm.train(drawn_dataset(8), Pretrained(), videos=[tmp_path / "fish.mp4"]).save(tmp_path / "fish.asm")
    student = asm.load_model(tmp_path / "fish.asm").for_video
    assert student.training.shapes == 8 + 16
    assert abs(student.fit(frames[7]).points - shapes[7]).mean() < 1
    assert asm.train(drawn_dataset(8), "cascade", videos=[tmp_path / "fish.mp4"]).for_video is None
    with pytest.raises(asm.ActiveShapeError, match=r"absent\.mp4"):
        asm.train(drawn_dataset(8), videos=[tmp_path / "absent.mp4"])
