from dataclasses import replace

import numpy as np
import pytest
from drawn import background, draw_fish, drawn_dataset, fish_shape

import activeshape as asm
from activeshape.learners.cascade.recipe import Cascade
from activeshape.learners.detection import training
from activeshape.learners.detection.detector import LIKELY
from activeshape.model.scene import Scene


class WithNetwork(Cascade):
    def learn_detectors(self, examples, rotation, rng):
        return training.learn_detectors(examples, rotation, rng, replace(training.SETTINGS, classifier_from=16))


@pytest.fixture(scope="module")
def model():
    return asm.train(drawn_dataset(16), WithNetwork())


def test_it_learns_what_no_line_separates():
    rng = np.random.default_rng(0)
    objects, others = rng.standard_normal((2, 2000, 8), np.float32)
    objects[:, 0] += rng.choice([-8, 8], 2000)
    network = training.learn_classifier(objects[:1500], others[:1500], rng)
    assert (network.log_odds(objects[1500:]) > 0).mean() > 0.95
    assert (network.log_odds(others[1500:]) < 0).mean() > 0.9


@pytest.mark.parametrize(("degrees", "count"), [(0, 1), (25, 1), (180, 0)])
def test_it_rates_look_alikes_too_low_for_a_fit(model, degrees, count):
    rng = np.random.default_rng(1)
    pyramid = Scene(draw_fish(background(rng, 400, 300), fish_shape(rng, (220, 140), 45, degrees))).pyramid(1)
    scanner = model.detector.scanner
    proposals = scanner.correct(pyramid, scanner.scan(pyramid, 400, 300, [57, 40, 28]))
    assert (max(score for score, _, _ in proposals) >= LIKELY) == bool(count)


def test_it_survives_the_model_file(model, tmp_path):
    model.save(tmp_path / "fish.asm")
    network = asm.load_model(tmp_path / "fish.asm").detector.scanner.classifier
    assert np.array_equal(network.weights, model.detector.scanner.classifier.weights)


def test_one_of_another_size_is_refused(model):
    detector = model.detector.scanner
    with pytest.raises(asm.ActiveShapeError, match="expected a classifier of"):
        replace(detector, classifier=replace(detector.classifier, weights=detector.classifier.weights[:5]))
