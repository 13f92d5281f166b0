"""The published methods, as a user meets them."""

import pickle
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
import pytest
from command import assert_refused, run
from drawn import background, drawn_dataset

import activeshape as asm
from activeshape._core.kernels.pyramid import Pyramid
from activeshape._core.threads import thread_map
from activeshape.model.scene import View
from activeshape.profiles.line import LineProfile
from activeshape.profiles.patch import PatchProfile
from activeshape.training.methods import METHODS, recipe

PUBLISHED = [name for name in METHODS if ".search." in METHODS[name]]
TRAINING, TEST = drawn_dataset(20), drawn_dataset(6, seed=1)
SHIFT = np.array([4.0, -3.0])


@cache
def trained(method):
    return asm.train(TRAINING, method)


def error_of(model, test=TEST):
    """The mean error in pixels, from starts that are 5 away."""
    found = [model.fit(test.image(i), start=shape + SHIFT).points for i, shape in enumerate(test.shapes)]
    return np.linalg.norm(found - test.shapes, axis=2).mean()


def pebbles(count, seed):
    """Smooth outlines of 24 points. A line through one of a fish's corners cannot tell a slide along the edge."""
    rng, angles = np.random.default_rng(seed), np.arange(240) * np.pi / 120
    outlines = [
        np.c_[np.cos(angles), np.sin(angles) * (1 + rng.normal(0, 0.1) * np.cos(angles))] * rng.normal((60, 35), 3)
        + (120, 100)
        for _ in range(count)
    ]
    images = [cv2.fillPoly(background(rng), [np.int32(16 * line)], 190, cv2.LINE_AA, 4) for line in outlines]
    return asm.Dataset.from_arrays(images, [line[::10] for line in outlines])


@pytest.mark.parametrize("method", ["stacked", "pca", "dct", "gabor"])
def test_patches_find_corners(method):
    assert error_of(trained(method)) < 1.5
    assert trained(method).training.held_out_error < 4


@pytest.mark.parametrize("method", ["classic", "multires"])
@pytest.mark.parametrize("contours", [((*range(24), 0),), ()], ids=["contour", "none"])
def test_lines_find_an_outline(method, contours):
    training = pebbles(20, 0)
    model = asm.train(training.with_scheme(replace(training.scheme, contours=contours)), method)
    assert error_of(model, pebbles(6, 1)) < {"classic": 2.5, "multires": 1.2}[method]


@pytest.mark.parametrize("method", PUBLISHED)
class TestEveryMethod:
    def test_saves_and_loads(self, method, tmp_path):
        trained(method).save(tmp_path / "fish.asm")
        for model in asm.load_model(tmp_path / "fish.asm"), pickle.loads(pickle.dumps(trained(method))):
            assert model.training.method == method
            assert error_of(model) == error_of(trained(method))

    def test_keeps_its_steps(self, method):
        start = TEST.shapes[0] + SHIFT
        fit = trained(method).fit(TEST.image(0), start=start, keep_steps=True)
        assert len(fit.steps) > len(trained(method).stages)
        np.testing.assert_allclose(fit.steps[-1], fit.points)
        assert asm.draw_steps(TEST.image(0), fit).ndim == 3

    def test_pins_weigh_in_the_shape_fit(self, method):
        model, pins = trained(method), TEST.shapes[0] + (0, 6)
        pyramid = Pyramid.around(TEST.image(0), pins, model.resolution)
        some = np.where(np.arange(9)[:, None] % 3 == 0, pins, np.nan)
        free, pinned = (model.stages[-1].run(View(pyramid), TEST.shapes[0], given, None) for given in (None, some))
        assert (pinned - free)[::3, 1].min() > 4

    @pytest.mark.parametrize("box", [(-900, -900, 50, 50), (0, 0, 1e-3, 1e-3), (-1e6, -1e6, 3e6, 3e6)])
    def test_a_hopeless_box_is_not_ok(self, method, box):
        fit = trained(method).fit(TEST.image(0), box=box)
        assert np.isfinite(fit.points).all()
        assert not fit.ok

    def test_threads_share_a_model(self, method):
        assert thread_map(error_of, [trained(method)] * 2) == [error_of(trained(method))] * 2


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("dct", {"pyramid": "wavelet", "mask": "laplacian4", "coefficients": 15, "sigmoid": 3, "bound": 2}),
        ("dct", {"levels": 3, "window": (7, 5, 3), "iterations": [6, 3, 2], "size": 120}),
        ("dct", {"exhaustive": False}),
        ("gabor", {"pyramid": "gaussian", "levels": 2, "similarity": "magnitude", "bunch": 3, "threshold": 2}),
        ("multires", {"profile": PatchProfile(patch=9), "levels": 3, "window": 5}),
    ],
)
def test_parts_mix(method, options):
    assert error_of(asm.train(TRAINING, method, **options)) < 1.5


def test_each_landmark_chooses_its_profile(tmp_path):
    useless, useful = PatchProfile(patch=2, mask="identity"), PatchProfile(patch=9)
    model = asm.train(TRAINING, "dct", profile=(useless, useful))
    panel = model.stages[-1].expert
    assert [panel.experts[choice].profile for choice in panel.choices].count(useful) >= 8
    asm.train(TRAINING, "dct", patch=(6, 8, 12)).save(tmp_path / "fish.asm")
    model = asm.load_model(tmp_path / "fish.asm")
    assert any(len(stage.expert.experts) > 1 for stage in model.stages)
    assert error_of(model) < 1.5


@pytest.mark.parametrize(
    ("method", "images", "points"), [("pca", 1, 9), ("stacked", 2, 2), ("gabor", 3, 4), ("dct", 3, 1)]
)
def test_tiny_sets(method, images, points):
    few = asm.Dataset.from_arrays(TRAINING.sources[:images], TRAINING.shapes[:images, :points])
    fit = asm.train(few, method).fit(few.image(0), start=few.shapes[0] + 1)
    assert abs(fit.points - few.shapes[0]).max() < 4


def test_missing_points():
    shapes = TRAINING.shapes.copy()
    shapes[range(20), np.arange(20) % 9] = np.nan
    assert error_of(asm.train(replace(TRAINING, shapes=shapes), "dct")) < 1.5


@asm.storable("test ring")
@dataclass(frozen=True, kw_only=True)
class Ring(asm.Profile):
    fault: str = ""
    reach = 4

    def describe(self, picture, places, normals):
        x, y = places.astype(int).T[..., None]
        dy, dx = np.mgrid[-4:5:2, -4:5:2].reshape(2, -1)
        values = picture[y + dy, x + dx].astype(float)
        return {"": values, "flat": values[:, 0], "nan": values * np.nan}[self.fault]


def test_a_profile_in_plain_numpy(tmp_path):
    asm.train(TRAINING, "dct", profile=Ring()).save(tmp_path / "fish.asm")
    assert error_of(asm.load_model(tmp_path / "fish.asm")) < 1.5


@pytest.mark.parametrize(
    ("fault", "words"), [("flat", "Ring.describe to give a row"), ("nan", "finite numbers from Ring")]
)
def test_a_faulty_profile_is_named(fault, words):
    with pytest.raises(asm.ActiveShapeError, match=words):
        asm.train(TRAINING, "dct", profile=Ring(fault=fault))


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        ("dct", {"coefficients": 65}, "coefficients of a patch of 8 x 8 .* to 64, found 65"),
        ("dct", {"levels": 6}, "levels of a gaussian pyramid at size 180 .* to 5, found 6"),
        ("gabor", {"levels": 5, "size": 1000}, "levels of a wavelet pyramid .* to 4, found 5"),
        ("gabor", {"size": 64}, "levels of a wavelet pyramid at size 64 .* to 2, found 3"),
        ("dct", {"mask": "sobel"}, "mask .* laplacian8, found 'sobel'"),
        ("classic", {"pyramid": "laplacian"}, "pyramid .* found 'laplacian'"),
        ("classic", {"pyramid": None}, "pyramid .* found None"),
        ("dct", {"window": (5, 5)}, "window .* each of 4 levels"),
        ("dct", {"window": 2.5}, "window"),
        ("dct", {"iterations": 0}, "iterations"),
        ("dct", {"sigmoid": float("nan")}, "sigmoid"),
        ("dct", {"exhaustive": "no"}, "exhaustive"),
        ("dct", {"profile": "line"}, "profile .* found .*line"),
        ("dct", {"profile": (LineProfile(), PatchProfile())}, "search a line"),
        ("dct", {"profile": PatchProfile(), "coefficients": 12}, "coefficients"),
        ("gabor", {"profile": PatchProfile(), "levels": 1}, "profile"),
        ("pca", {"subspace": 1}, "subspace"),
        ("stacked", {"line_bound": -1}, "line_bound"),
        ("stacked", {"line_window": 99}, "line_window"),
        ("gabor", {"similarity": "cosine"}, "similarity"),
        ("multires", {"coefficients": 25}, "options of multires .* found coefficients"),
    ],
)
def test_an_impossible_option_is_refused_by_name(method, options, words):
    with pytest.raises(asm.ActiveShapeError, match=words):
        recipe(method, **options)


def test_parts_of_a_model_check_their_arrays():
    stage = trained("dct").stages[0]
    whitening = stage.expert.appearance
    for part, damage in [
        (stage, {"neighbours": stage.neighbours + 9}),
        (stage, {"neighbours": stage.neighbours[:5]}),
        (whitening, {"length": 26}),
        (whitening, {"bands": whitening.bands + 1}),
        (whitening, {"weights": whitening.weights[:-1]}),
    ]:
        with pytest.raises(asm.ActiveShapeError):
            replace(part, **damage)


@pytest.mark.filterwarnings("ignore:.*cannot hold")
def test_command_line(tmp_path):
    marks, model = tmp_path / "fish.csv", tmp_path / "fish.asm"
    asm.write_dataset(TRAINING, marks)
    assert_refused(
        run("train", marks, "-o", model, "--method", "dct", "--set", "coefficients=65"), "coefficients", "65"
    )
    assert run("train", marks, "-o", model, "--method", "gabor", "--set", "window=8,6,4").status == 0
    assert [stage.settings.window for stage in asm.load_model(model).stages] == [8, 6, 4]
    assert run("evaluate", model, marks).status == 0
