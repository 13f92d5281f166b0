from dataclasses import replace

import numpy as np
import pytest
from drawn import background, draw_fish, drawn_dataset, fish_shape

import activeshape as asm
from activeshape.learners.cascade.recipe import Cascade
from activeshape.learners.detection import training
from activeshape.model.choosing import distinct
from activeshape.model.scene import Scene


class WithNetwork(Cascade):
    def learn_finders(self, examples, rotation, rng):
        return training.learn_finders(examples, rotation, rng, replace(training.SETTINGS, network_from=16))


@pytest.fixture(scope="module")
def model():
    return asm.train(drawn_dataset(16), WithNetwork())


def test_it_learns_what_no_line_separates():
    rng = np.random.default_rng(0)
    objects, others = rng.standard_normal((2, 2000, 8), np.float32)
    objects[:, 0] += rng.choice([-8, 8], 2000)
    network = training.learn_network(objects[:1500], others[:1500], rng)
    assert (network.log_odds(objects[1500:]) > 0).mean() > 0.95
    assert (network.log_odds(others[1500:]) < 0).mean() > 0.9


@pytest.mark.parametrize(("degrees", "count"), [(0, 1), (25, 1), (180, 0)])
def test_it_rejects_look_alikes_that_a_lax_fit_accepts(model, degrees, count):
    def accept(start, step):
        return asm.Fit(start, np.ones(len(start)), 0.9, True, "", model.scheme)

    rng = np.random.default_rng(1)
    image = draw_fish(background(rng, 400, 300), fish_shape(rng, (220, 140), 45, degrees))
    assert len(distinct(model.finder.find(Scene(image), accept, None, None), None)) == count
    assert model.finder.best(Scene(image), accept).ok == bool(count)


def test_it_survives_the_model_file(model, tmp_path):
    model.save(tmp_path / "fish.asm")
    network = asm.load_model(tmp_path / "fish.asm").finder.detector.network
    assert np.array_equal(network.weights, model.finder.detector.network.weights)


def test_one_of_another_size_is_refused(model):
    detector = model.finder.detector
    with pytest.raises(asm.ActiveShapeError, match="expected a network of"):
        replace(detector, network=replace(detector.network, weights=detector.network.weights[:5]))
