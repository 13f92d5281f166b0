import cv2
import numpy as np
import pytest
from drawn import background, draw_fish, fish_shape
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from activeshape import Fit
from activeshape._core.kernels.jit import kernel
from activeshape.model.scene import Scene
from activeshape.model.tracking.flow import flow_at
from activeshape.model.tracking.observing import Observer
from activeshape.model.tracking.steadying import NO_HISTORY

FISH = fish_shape(np.random.default_rng(3), radius=60)
EYE = 8


def frame(lid, rng):
    """The fish, with a lid that has come down over this share of its eye. The eye's point follows what shows."""
    image, shape = draw_fish(background(np.random.default_rng(1)), FISH), FISH.copy()
    x, y = FISH[EYE].round().astype(int).tolist()
    if lid:
        cv2.rectangle(image, (x - 9, y - 9), (x + 9, y - 7 + round(13 * lid)), 190, -1)
    shape[EYE, 1] += 2.5 * lid
    return (image + rng.normal(0, 4, image.shape)).clip(0, 255).astype(np.uint8), shape


@pytest.mark.parametrize("lids", [[1], [0.5, 1, 1, 0.5]], ids=["one frame", "four frames"])
def test_a_blink_is_kept_while_the_other_points_stay_steady(drawn_model, lids):
    rng = np.random.default_rng(0)
    frames, shapes = zip(*(frame(lid, rng) for lid in [0] * 20 + lids + [0] * 5), strict=True)
    fits = shapes + rng.normal(0, 0.25, np.shape(shapes))
    observer, history, steady = Observer(drawn_model, True), NO_HISTORY, []
    for image, points in zip(frames, fits, strict=True):
        fit = Fit(points, np.ones(len(points)), 1.0, True, "", drawn_model.scheme)
        observation, history = observer.watch(Scene(image), history).end(fit)
        steady.append(observation.steadied.points)
    errors, raw = (np.linalg.norm(points - shapes, axis=2)[20:] for points in (np.array(steady), fits))
    assert errors[:, EYE].max() < 0.8
    assert errors[:, :EYE].mean() < 0.6 * raw[:, :EYE].mean()


@kernel
def flow_in(before, later, place):
    return flow_at(before, later, place)


@given(st.floats(-1.5, 1.5), st.floats(-1.5, 1.5), st.floats(12, 55), st.floats(12, 45))
def test_flow_finds_a_shift(dx, dy, x, y):
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(128, 300, (80, 100)), 2.5)
    before, later = (np.float32(ndimage.shift(texture, by)[10:-10, 10:-10]) for by in ((0, 0), (dy, dx)))
    flow, found = flow_in(before, later, complex(x, y))
    assert found and abs(flow - complex(dx, dy)) < 0.1


@pytest.mark.parametrize("place", [40 + 30j, -1e9j, 1e9 + 1e9j, complex("nan")])
def test_a_flat_picture_shows_no_flow_on_it_or_off_it(place):
    flat = np.full((60, 80), 9, np.float32)
    assert flow_in(flat, flat, place) == (0, False)
