"""Fits vary as much as the objects do: they neither shrink towards the mean, nor grow to match noise in the labels."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import drawn_dataset

import activeshape as asm

UNSEEN = drawn_dataset(40, seed=7)


def figures(model):
    summary = asm.evaluate(model, UNSEEN).summary()
    return summary["shape"]["variance_ratio"], summary["error_pixels"]["mean"]


def test_the_pull_towards_the_mean_is_undone_and_the_factor_is_saved(drawn_model, tmp_path):
    drawn_model.save(tmp_path / "fish.asm")
    (variance, error), (shrunken, plain_error) = map(
        figures, (asm.load_model(tmp_path / "fish.asm"), replace(drawn_model, inflation=1))
    )
    assert shrunken < variance - 0.05
    assert 0.93 < variance < 1.05
    assert error < 1.03 * plain_error


def test_noisy_labels_do_not_make_the_fits_vary_more_than_the_objects():
    fish = drawn_dataset(40, seed=1)
    noisy = replace(fish, shapes=np.random.default_rng(0).normal(fish.shapes, 2))
    assert asm.compare(noisy, fish).summary()["shape"]["variance_ratio"] > 1.8
    assert 0.85 < figures(asm.train(noisy, "cascade"))[0] < 1.1


def test_only_the_shape_is_inflated_and_pins_stay(drawn_model):
    image, pin = UNSEEN.image(0), {2: UNSEEN.shapes[0, 2]}
    plain, inflated = (replace(drawn_model, inflation=factor) for factor in (1, 1.2))
    before, after = (model.refine(image, UNSEEN.shapes[0]).points for model in (plain, inflated))
    assert plain.pose(before) == pytest.approx(plain.pose(after))
    assert plain.shape_model.scores(after) == pytest.approx(1.2 * plain.shape_model.scores(before))
    assert inflated.fit(image, pinned=pin)[2].tolist() == pin[2].tolist()


@pytest.mark.parametrize(("count", "method"), [(6, "cascade"), (16, "multires")])
def test_a_few_images_and_the_published_methods_get_no_inflation(count, method):
    assert asm.train(drawn_dataset(count), method).inflation == 1
