import pickle
from dataclasses import fields, replace

import numpy as np
import pytest
from drawn import background, draw_fish, drawn_dataset, fish_shape
from hypothesis import given
from hypothesis import strategies as st

import activeshape as asm
from activeshape.geometry import to_complex
from activeshape.learners.voting.shape_prior import posterior
from activeshape.model.scene import Scene
from activeshape.pretrained import recipe
from activeshape.pretrained.backbone import PATCH, Backbone
from activeshape.pretrained.cascade_first import CascadeFirstModel
from activeshape.pretrained.head import HEAT_BIAS
from activeshape.pretrained.learning import Targets, gradients
from activeshape.pretrained.sampling import Sampler
from activeshape.pretrained.settings import SETTINGS
from activeshape.pretrained.windows import Window, tiles
from activeshape.training.preparing import prepare

NEW = drawn_dataset(4, seed=9)
IMAGE, SHAPE = NEW.image(0), NEW.shapes[0]


def error(fit, shape):
    return np.linalg.norm(fit.points - shape, axis=1).mean()


@pytest.fixture
def passes(monkeypatch):
    """The pictures that any backbone is shown."""
    pictures, describe = [], Backbone.describe
    monkeypatch.setattr(Backbone, "describe", lambda self, picture: pictures.append(1) or describe(self, picture))
    return pictures


def test_the_gradients_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    inputs, importance, layers = (
        rng.normal(size=(20, 6)),
        rng.random(20),
        [rng.normal(size=(6, 5)), rng.normal(size=(5, 8))],
    )
    targets = Targets(*rng.random((2, 20, 2)), to_complex(rng.normal(size=(20, 3, 2))), rng.random((20, 3)))

    def loss(hidden, output):
        outputs = np.maximum(inputs @ hidden, 0) @ output
        odds, vectors = outputs[:, :2] + HEAT_BIAS, outputs[:, 2::2] + 1j * outputs[:, 3::2]
        entropy = (np.logaddexp(0, odds) - targets.heats * odds) * targets.heat_weights
        distances = np.sqrt(abs(vectors - targets.vectors) ** 2 + SETTINGS.loss_smoothing) * targets.vector_weights
        return importance @ (entropy.sum(1) + distances.sum(1))

    for layer, gradient in zip(layers, gradients(*layers, inputs, targets, importance), strict=True):
        for index in np.ndindex(layer.shape):
            before = loss(*layers)
            layer[index] += 1e-7
            assert (loss(*layers) - before) / 1e-7 == pytest.approx(gradient[index], abs=1e-3)
            layer[index] -= 1e-7


@given(st.floats(3, 80), st.floats(-3, 3), st.floats(-0.1, 0.1))
def test_a_window_shows_a_spot_where_it_says_it_is(step, angle, skew):
    y, x = np.mgrid[:400, :400]
    image = (255 * np.exp(-((x - 190) ** 2 + (y - 215) ** 2) / (step / 4) ** 2 / 2)).astype(np.uint8)
    window = Window(190 + 215j + step * (0.6 - 0.3j), step * np.exp(1j * angle), 6, 8, skew)
    pixels = window.cut(Scene(image))[..., 0].astype(float)
    y, x = np.indices(pixels.shape)
    places = (x - x.mean() + 1j * (y - y.mean())) / PATCH
    expected = window.from_image(np.array(190 + 215j))
    assert abs(np.average(places, weights=pixels * (abs(places - expected) < 1)) - expected) < 0.02


@given(st.integers(1, 9000), st.integers(1, 9000), st.sampled_from([1, 2]))
def test_tiles_cover_an_image_of_any_proportions_with_a_bounded_number_of_tokens(width, height, zoom):
    windows = tiles((width, height), 576, zoom)
    assert sum(window.rows * window.columns for window in windows) <= 1.5 * 576 * zoom**2
    for corner in 0, complex(width - 1, height - 1):
        places = [(window.from_image(np.array(corner)), window) for window in windows]
        assert any(abs(z.real) <= w.columns / 2 + 0.5 and abs(z.imag) <= w.rows / 2 + 0.5 for z, w in places)


def test_the_shape_model_overrules_only_unsure_points(drawn_model):
    truth, variances = to_complex(drawn_model.mean_shape) * 40j + 100, np.r_[1e4, np.full(8, 0.01)]
    found = posterior(drawn_model.shape_model, truth + np.r_[30, np.nan, np.zeros(7)], variances)
    assert abs(found - truth)[:2].max() < 0.5 and abs(found - truth)[2:].max() < 0.2


def test_it_locates_one_object_several_or_none(model):
    assert model.training.method == "pretrained" and model.training.held_out_found == 1
    for i, shape in enumerate(NEW.shapes):
        (fit,) = model.locate(NEW.image(i))
        assert error(fit, shape) < 1.5
    rng = np.random.default_rng(1)
    image, shapes = background(rng, 420, 300), [fish_shape(rng, (110, 90), 52), fish_shape(rng, (300, 200), 44)]
    assert model.locate(image) == [] and not model.fit(image).ok
    fits = model.locate(draw_fish(draw_fish(image, shapes[0]), shapes[1]))
    assert all(error(fit, shape) < 2 for fit, shape in zip(fits, shapes, strict=True))


def test_boxes_starts_and_pins(model):
    assert error(model.fit(IMAGE, box=(*SHAPE.min(0), *np.ptp(SHAPE, axis=0))), SHAPE) < 1.5
    assert error(model.refine(IMAGE, SHAPE + 8), SHAPE) < 1.5
    fit = model.fit(IMAGE, pinned={"eye": SHAPE[8] + 2})
    assert np.array_equal(fit["eye"], SHAPE[8] + 2) and error(fit, SHAPE) < 2


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (40, 40)])
def test_a_blank_image_of_any_size_has_no_object(model, size):
    blank = np.zeros(size, np.uint8)
    assert model.locate(blank) == [] and np.isfinite(model.fit(blank).points).all()


def test_a_scene_keeps_its_features(model, passes):
    scene = Scene(IMAGE)
    first, count = model.fit(scene), len(passes)
    assert np.array_equal(model.fit(scene).points, first.points) and len(passes) == count > 0


def test_a_saved_or_pickled_model_needs_nothing_else(model, tmp_path):
    model.save(tmp_path / "fish.asm")
    loaded = asm.load_model(tmp_path / "fish.asm")
    for copy in loaded, pickle.loads(pickle.dumps(model)):
        assert np.allclose(copy.fit(IMAGE).points, model.fit(IMAGE).points)
    assert loaded.detector.backbone.session is loaded.confidence_model.profile.backbone.session


def test_a_cascade_first_model_finds_the_objects_that_its_cascade_misses(model, drawn_model, passes):
    large_only = replace(drawn_model.detector, radii=np.array([150.0, 150]), usual=np.array([0.4, 0.3, 0.3]))
    wary = replace(drawn_model, detector=large_only)
    combined = CascadeFirstModel(
        **{part.name: getattr(model, part.name) for part in fields(model) if part.init}, first=wary
    )
    assert error(combined.refine(IMAGE, SHAPE + 1), SHAPE) < 1 and not passes
    rng = np.random.default_rng(1)
    shapes = [fish_shape(rng, (130, 90), 66), fish_shape(rng, (330, 230), 28)]
    image = draw_fish(draw_fish(background(rng, 420, 300), shapes[0]), shapes[1])
    (sure,), (large, small) = wary.locate(image), combined.locate(image)
    assert np.array_equal(large.points, sure.points) and error(small, shapes[1]) < 2


def test_a_point_that_is_often_missing_is_found_absent(briefly):
    def drawn(count, seed):
        fish = drawn_dataset(count, seed)
        images, shapes = [fish.image(i).copy() for i in range(count)], fish.shapes.copy()
        for image, shape in zip(images[::2], shapes[::2], strict=True):
            x, y = shape[8].round().astype(int)
            image[y - 7 : y + 8, x - 7 : x + 8], shape[8] = 190, np.nan
        return asm.Dataset.from_arrays(images, shapes)

    model, new = asm.train(drawn(12, 0), "pretrained"), drawn(4, 5)
    assert [model.fit(new.image(i)).absent for i in range(4)] == [(8,), (), (8,), ()]


@pytest.mark.parametrize(
    ("weights", "counts"), [([1, 1, 1, 1], [10, 10, 10, 10]), ([1, 1, 1, 0.2], [12.5, 12.5, 12.5, 2.5])]
)
def test_windows_are_shared_out_by_the_examples_weights(tiny_backbone, monkeypatch, weights, counts):
    monkeypatch.setitem(vars(SETTINGS), "most_windows", 40)
    monkeypatch.setitem(vars(SETTINGS), "detector_windows", 1)
    examples, _ = prepare(NEW, recipe.Pretrained(), False, np.zeros(4, bool), lambda *_: None)
    examples = replace(examples, weights=np.array(weights, float))
    sampler = Sampler(examples, tiny_backbone, recipe.FeatureCache(), np.random.default_rng(0), lambda *_: None)
    samples = sampler.on_images(1, 0)
    assert np.bincount([sample.example for sample in samples]) == pytest.approx(counts, abs=0.5)


def test_one_image_is_enough_and_a_cache_spares_its_passes(briefly, passes):
    method, fish = recipe.Pretrained(cache=recipe.FeatureCache()), drawn_dataset(1)
    model, first = asm.train(fish, method), len(passes)
    assert asm.train(fish, method).training.options == model.training.options
    assert len(passes) - first < first / 4
    assert np.median([error(model.fit(NEW.image(i)), shape) for i, shape in enumerate(NEW.shapes)]) < 2.5
