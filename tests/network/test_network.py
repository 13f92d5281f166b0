"""The method on drawn fish. Its trunk starts from random weights here, so that nothing is downloaded."""

import itertools
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from drawn import background, draw_fish, drawn_dataset, fish_shape
from tiny import tiny_tensors

import activeshape as asm
from activeshape._core import devices
from activeshape.learners.network import convnet, recipe
from activeshape.learners.network.architecture import CONTRAST, GREY, forward
from activeshape.learners.network.settings import SETTINGS
from activeshape.pretrained.weights import backbone_from

torch = pytest.importorskip("torch", reason="the method network needs the extra torch")
pytestmark = pytest.mark.xdist_group("network")


def some_blind(count, seed):
    """Every other fish has no eye."""
    fish = drawn_dataset(count, seed)
    shapes = fish.shapes.copy()
    for image, shape in list(zip(fish.sources, shapes, strict=True))[::2]:
        x, y = shape[8].round().astype(int)
        image[y - 7 : y + 8, x - 7 : x + 8], shape[8] = 190, np.nan
    return replace(fish, shapes=shapes)


NEW = some_blind(6, seed=1)
IMAGE, SHAPE = NEW.image(1), NEW.shapes[1]


def error(fit, shape):
    assert fit.ok
    return np.nanmean(np.linalg.norm(fit.points - shape, axis=1))


def trained(**options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recipe, "read_tensors", lambda *_: {})
        patch.setattr(recipe, "pruned", dict)
        patch.setitem(vars(SETTINGS), "sides", ((9, 64),))
        patch.setitem(vars(SETTINGS), "detector_side", 64)
        torch.set_num_threads(1)  # other tests run beside this one
        return asm.train(some_blind(24, seed=0), "network", effort=0.15, **options)


@pytest.fixture(scope="module")
def model():
    return trained()


def test_it_locates_one_object_several_or_none(model):
    assert model.training.method == "network" and model.training.held_out_found == 1
    assert [error(fit, shape) < 1.5 for i, shape in enumerate(NEW.shapes) for fit in model.locate(NEW.image(i))] == [
        True
    ] * 6
    rng = np.random.default_rng(1)
    image, shapes = background(rng, 300, 260), [fish_shape(rng, (130, 90), 44), fish_shape(rng, (150, 160), 38)]
    assert model.locate(image) == [] and not model.fit(image).ok
    fits = model.locate(draw_fish(draw_fish(image, shapes[0]), shapes[1]))
    assert all(error(fit, shape) < 2 for fit, shape in zip(fits, shapes, strict=True))


def test_a_followed_fit_that_suddenly_grows_beside_another_is_fitted_again_firmly(model, monkeypatch):
    rng, priors, run = np.random.default_rng(1), [], type(model.stages[0]).run
    monkeypatch.setattr(
        type(model.stages[0]), "run", lambda stage, *rest: priors.append(stage.heat_prior.min()) or run(stage, *rest)
    )
    tracker, firm_fits = asm.Tracker(model), []
    for radius in 36, 36, 36, 44:
        shapes = [fish_shape(np.random.default_rng(2), *each) for each in [((130, 70), radius), ((150, 180), 38)]]
        fits = tracker.update(draw_fish(draw_fish(background(rng, 300, 260), shapes[0]), shapes[1]))
        firm_fits.append(sum(prior < priors[0] for prior in priors))
    assert firm_fits == [0, 0, 0, 1] and min(error(fit, shapes[0]) for fit in fits.values()) < 3


def test_an_object_with_no_way_up_is_fitted_from_a_start_that_has_its_tail_for_its_head():
    model = trained(rotation=180)
    for image, shape in list(zip(NEW.sources, NEW.shapes, strict=True))[1::2]:
        assert error(model.fit(image, start=2 * shape.mean(0) - shape), shape) < 2


def test_it_says_which_points_are_absent(model):
    assert [model.fit(image).absent for image in NEW.sources] == [(8,), ()] * 3


def test_a_batch_gives_what_its_images_give_alone(model):
    for image, (fit, *_) in zip(NEW.sources, model.candidates(NEW.sources), strict=True):
        assert np.allclose(fit.points, model.locate(image)[0].points, atol=1e-3)


def test_boxes_starts_and_pins(model):
    assert error(model.fit(IMAGE, box=(*SHAPE.min(0), *np.ptp(SHAPE, axis=0))), SHAPE) < 1.5
    assert error(model.refine(IMAGE, SHAPE + 8), SHAPE) < 1.5
    fit = model.fit(IMAGE, pinned={"eye": SHAPE[8] + 2}, keep_steps=True)
    assert np.array_equal(fit["eye"], SHAPE[8] + 2) and error(fit, SHAPE) < 2 and len(fit.steps) > 1


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (40, 40)])
def test_a_blank_image_of_any_size_has_no_object(model, size):
    blank = np.zeros(size, np.uint8)
    assert model.locate(blank) == [] and np.isfinite(model.fit(blank).points).all()


def test_a_saved_model_locates_without_pytorch(model, tmp_path):
    model.save(tmp_path / "fish.asm")
    asm.save_picture(IMAGE, tmp_path / "fish.png")
    code = "import sys; sys.modules['torch'] = None; import activeshape as asm\n"
    code += "print(*asm.locate('fish.png', 'fish.asm')[0].points.ravel())"
    printed = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    points = model.locate(IMAGE)[0].points
    assert np.allclose(np.array(printed.stdout.split(), float), points.ravel(), atol=0.2)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).locate(IMAGE)[0].points, points)


def test_the_graph_computes_what_pytorch_trained_and_8_bits_are_close():
    from activeshape.learners.network.fine_tuning import Trainee

    pictures = np.array([np.dstack([image[68:132, 80:160]] * 3) for image in NEW.sources])
    trainee, drawn = Trainee({}, np.arange(5.0), seed=0), itertools.cycle(pictures)
    network = trainee.learn(lambda: (next(drawn),), lambda outputs: outputs.square().mean(), 20, 0.1, lambda: None)
    inputs = (torch.tensor(pictures).permute(0, 3, 1, 2).float() - GREY) / CONTRAST
    expected = forward(trainee, inputs.to(devices.device()), 5).detach().cpu().numpy()
    spread = expected.std((0, 2, 3)).mean()
    assert abs(replace(network, ranges={}).run(pictures) - expected).max() < 0.02 * spread
    assert abs(network.run(pictures) - expected).mean() < 0.15 * spread


def test_training_in_bfloat16_learns_as_in_full_precision(monkeypatch):
    from activeshape.learners.network import fine_tuning

    pictures = np.array([np.dstack([image[84:116, 104:136]] * 3) for image in NEW.sources])
    monkeypatch.setenv(devices.VARIABLE, "cpu")
    monkeypatch.setitem(vars(SETTINGS), "batch_pixels", 3000)  # most CPUs only emulate it

    def answers(in_bfloat16):
        monkeypatch.setattr(fine_tuning, "_has_bfloat16", lambda: in_bfloat16)
        trainee, drawn = fine_tuning.Trainee({}, np.ones(2), seed=0), itertools.cycle(pictures)
        network = trainee.learn(lambda: (next(drawn),), lambda outputs: outputs.square().mean(), 60, 1, lambda: None)
        return abs(network.run(pictures)).mean()

    full, half = answers(False), answers(True)
    assert half != full and max(full, half) < 0.1


def test_the_path_of_a_gpu_gives_the_same_points(model, monkeypatch):
    backbone, picture = backbone_from(tiny_tensors(), (1, 2)), np.dstack([IMAGE[:56, :70]] * 3)
    monkeypatch.setenv(devices.VARIABLE, "cpu")
    fit, tokens, session = model.fit(IMAGE), backbone.describe(picture), backbone.session
    asm.use_device("cuda" if torch.cuda.is_available() else "cpu:0")
    assert np.array_equal(model.fit(IMAGE).points, fit.points)  # so few windows stay on the CPU
    monkeypatch.setattr(convnet, "CPU_BATCH", 0)
    assert 0 < abs(model.fit(IMAGE).points - fit.points).max() < 0.5
    assert abs(backbone.describe(picture) - tokens.astype(float)).mean() < 0.5 and backbone.session is not session


@pytest.mark.parametrize(("name", "cause"), [("tpu", "cpu, cuda or mps"), ("cuda:99", "cannot use the device")])
def test_a_device_that_is_not_there_is_refused(name, cause):
    with pytest.raises(asm.ActiveShapeError, match=cause):
        asm.use_device(name)


def test_without_pytorch_the_method_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(recipe, "has_torch", lambda: False)
    with pytest.raises(asm.ActiveShapeError, match=r"\[torch\]"):
        asm.train(NEW, "network")


@pytest.mark.parametrize(
    "damage",
    [
        lambda stage: replace(stage.network, layers=stage.network.layers | {"fine": stage.network.layers["fine.up"]}),
        lambda stage: replace(stage.network, ranges=dict.fromkeys(stage.network.layers, (1.0, np.inf))),
        lambda stage: replace(stage, keys=stage.keys[:3]),
        lambda stage: replace(stage, layout=replace(stage.layout, width=stage.layout.width + 16)),
        lambda stage: replace(stage.layout, width=50),
    ],
)
def test_damaged_parts_are_refused(model, damage):
    with pytest.raises(asm.ActiveShapeError, match="expected"):
        damage(model.stages[0])


def test_the_real_weights_learn_a_rat_that_faces_either_way(data, monkeypatch):
    monkeypatch.delenv("ACTIVESHAPE_WEIGHTS")
    torch.set_num_threads(1)
    training, test = (asm.read_dataset(data / "treadmill" / "index.csv", only=split) for split in ("train", "test"))
    model = asm.train(training, "network", effort=0.2)
    misses = [model.fit(image).points for image in test.sources] - test.shapes
    assert not model.both_sides and np.nanmedian(np.linalg.norm(misses, axis=2)) < 6
