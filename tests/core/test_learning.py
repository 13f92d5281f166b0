"""The optimiser, the two networks' gradients and the folds."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from drawn import draw_fish, drawn_dataset, fish_shape
from hypothesis import given
from hypothesis import strategies as st

import activeshape as asm
from activeshape.learners.cascade.network import StageNetwork
from activeshape.learners.cascade.regression import Regression, Samples
from activeshape.learners.cascade.settings import SETTINGS
from activeshape.learners.common.folds import assign_folds, thumbnail, training_folds
from activeshape.learners.common.optimiser import Adam
from activeshape.learners.detection.training import classifier_gradients
from activeshape.learners.oriented.ridge import covariances, local_weights


def test_adam_follows_its_paper():
    rng = np.random.default_rng(0)
    weights = rng.standard_normal((5, 7), np.float32)
    expected, first, second, optimiser = weights.astype(float), 0, 0, Adam([weights], weight_decay=0.3)
    for step in range(1, 6):
        gradient = rng.standard_normal(weights.shape, np.float32)
        optimiser.step([gradient], 0.1)
        first, second = 0.9 * first + 0.1 * gradient, 0.99 * second + 0.01 * gradient**2
        expected -= 0.1 * np.sqrt(1 - 0.99**step) * (first / np.sqrt(second) + 0.3 * expected)
    assert weights == pytest.approx(expected, abs=1e-4)


def assert_gradients_agree(layers, gradients, loss, step, rng):
    """With central differences, along a few random directions in each layer."""
    for layer, gradient in zip(layers, gradients, strict=True):
        for _ in range(3):
            direction = rng.random(layer.shape) * np.sign(gradient + (gradient == 0))
            direction /= np.linalg.norm(direction)
            original, losses = layer.copy(), []
            for sign in 1, -1:
                layer[...] = original + sign * step * direction
                losses.append(loss())
            layer[...] = original
            assert (losses[0] - losses[1]) / (2 * step) == pytest.approx(np.vdot(gradient, direction), rel=0.02)


def bent_samples(rng, rows):
    """Moves that no linear map can predict: each is the absolute value of one number of the descriptor."""
    descriptors = np.concatenate([rng.standard_normal((3, rows, 6)), np.ones((3, rows, 1))], 2).astype(np.float32)
    moves = 3 * abs(descriptors[..., :2]).transpose(1, 2, 0)
    shapes = rng.standard_normal(moves.shape, np.float32)
    return Samples(descriptors, shapes, np.ascontiguousarray(moves), np.ones((rows, 3), np.float32))


def begun_network(samples, rng):
    rows = len(samples.moves)
    [(gram, moments)] = covariances(samples.descriptors, samples.moves.transpose(2, 0, 1), np.zeros(rows, int), 0)
    regression = Regression.learn(samples, local_weights(gram, moments, 0.1), np.ones(rows, bool), 0.1)
    network = StageNetwork(3, 6, rng)
    network.begin(regression, gram, samples)
    return network, regression


def test_the_cascades_gradients_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    samples = bent_samples(rng, 200)
    samples.weights[::3, 1] = 0
    network, _ = begun_network(samples, rng)
    network.output += 0.1 * rng.standard_normal(network.output.shape, np.float32)

    def loss():
        errors = (network.backpropagate(samples)[0].astype(float) - samples.moves) / network.usual_error
        return (samples.weights * np.sqrt((errors**2).sum(1) + SETTINGS.loss_smoothing)).sum()

    layers = network.local, network.hidden, network.output
    assert_gradients_agree(layers, network.backpropagate(samples)[1], loss, 3e-3, rng)


def test_the_classifiers_gradients_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    layers = [rng.normal(size=shape) for shape in ((6, 5), 5, 5)]
    inputs, labels = rng.normal(size=(40, 6)), rng.integers(2, size=40)

    def loss():
        odds = np.maximum(inputs @ layers[0] + layers[1], 0) @ layers[2]
        return (np.logaddexp(0, odds) - labels * odds).sum()

    assert_gradients_agree(layers, classifier_gradients(layers, inputs, labels), loss, 1e-6, rng)


def test_the_network_learns_what_linear_regression_cannot():
    rng = np.random.default_rng(0)
    samples, unseen = bent_samples(rng, 16000), bent_samples(rng, 500)
    network, regression = begun_network(samples, rng)
    network.learn(samples, 0, 1)
    linear = abs(regression.predict(unseen) - unseen.moves).mean()
    assert abs(network.backpropagate(unseen)[0] - unseen.moves).mean() < 0.3 * linear


def test_a_cascade_with_a_network_fits():
    model, unseen = asm.train(drawn_dataset(30), "cascade", network=True, practice=2048), drawn_dataset(8, seed=1)
    assert all(stage.hidden.weights.any() and stage.code_count > 2 for stage in model.stages)
    found = [model.fit(unseen.image(i)).points for i in range(len(unseen))]
    assert np.linalg.norm(found - unseen.shapes, axis=2).mean() < 0.5


FISH = drawn_dataset(12)


@given(st.lists(st.integers(0, 5), min_size=12, max_size=12), st.integers(2, 6), st.booleans())
def test_an_image_never_straddles_folds(images, folds, guess_subjects):
    dataset = replace(FISH, sources=[FISH.sources[i] for i in images])
    fold_of = (
        training_folds(dataset, thumbnails(dataset), np.arange(12), folds)[0]
        if guess_subjects
        else assign_folds(dataset, folds)
    )
    assert len(set(zip(images, fold_of, strict=True))) == len(set(images))
    assert set(fold_of) == set(range(fold_of.max() + 1))
    assert min(folds, len(set(images)), 2 if guess_subjects else folds) <= fold_of.max() + 1 <= folds


def thumbnails(dataset):
    return [thumbnail(dataset.image(rows[0])) for rows in dataset.by_image()]


@pytest.mark.parametrize(
    ("name", "scope"), [("{}/{}.png", "sources"), ("{}.mp4#{}", "sources"), ("{}_{}.png", "images")]
)
def test_a_folder_a_video_and_a_scene_each_stay_in_one_fold(name, scope):
    owners, pictures = np.arange(12) % 3, thumbnails(FISH)
    dataset = replace(FISH, sources=[Path(name.format(owner, i)) for i, owner in enumerate(owners)])
    if scope == "images":
        pictures = [pictures[owner] + np.uint8(i) for i, owner in enumerate(owners)]
    assert [
        each if isinstance(each, str) else each.tolist() for each in training_folds(dataset, pictures, np.arange(12), 5)
    ] == [
        owners.tolist(),
        scope,
    ]
    fold_of, scope = training_folds(replace(dataset, groups=tuple("aaaabbbbcccc")), pictures, np.arange(12), 5)
    assert (fold_of.tolist(), scope) == ([0] * 4 + [1] * 4 + [2] * 4, "subjects")


def test_frames_of_one_scene_are_still_held_out_but_training_says_what_it_cannot_tell():
    rng = np.random.default_rng(0)
    arena = np.kron(rng.integers(30, 110, (25, 30)), np.ones((16, 16))).astype(np.uint8)
    shapes = [fish_shape(rng, rng.uniform(100, 300, 2)) for _ in range(10)]
    record = asm.train(
        asm.Dataset.from_arrays([draw_fish(arena.copy(), s) for s in shapes], shapes), "cascade"
    ).training
    assert record.held_out_images == 10 and "cannot tell" in record.basis


@pytest.mark.parametrize(("name", "most"), [("wings", 2.3), ("skulls", 6.2)])
def test_the_default_methods_error_on_real_images(data, name, most):
    """In pixels, from twelve images."""
    training, test = (asm.read_dataset(data / name / "index.csv", only=split) for split in ("train", "test"))
    model = asm.train(training.subset(range(12)))
    fits = [model.fit(test.image(i)) for i in range(19)]
    assert all(fit.ok for fit in fits)
    assert np.linalg.norm([fit.points for fit in fits] - test.shapes[:19], axis=2).mean() < most
