import cv2
import numpy as np
import pytest
from scipy import ndimage

from activeshape.geometry import to_matrix, transform
from activeshape.geometry.warping import halved, inverse, reduced, warped

NOISE = np.random.default_rng(0).integers(0, 256, (37, 52, 3), np.uint8)
MATRICES = [to_matrix(0.7 + 0.4j, 3.3 - 9.6j), to_matrix(-1.3j, 20 + 50j), np.array([(-0.2, 0.1, 30), (0, 0.3, 9)])]


def keys(distance, a=-0.75):
    d = abs(distance)
    return np.where(d < 1, (a + 2) * d**3 - (a + 3) * d**2 + 1, (d < 2) * a * (d**3 - 5 * d**2 + 8 * d - 4))


@pytest.mark.parametrize("outside", [None, 0, 200])
@pytest.mark.parametrize("cubic", [False, True])
@pytest.mark.parametrize("matrix", MATRICES)
@pytest.mark.parametrize("pixels", [NOISE, NOISE[..., 1], NOISE[:1, :1]], ids=["RGB", "grey", "one pixel"])
def test_a_warp_is_its_plain_twin(pixels, matrix, cubic, outside):
    rim = {"mode": "edge"} if outside is None else {"constant_values": outside}
    padded = np.pad(np.atleast_3d(pixels).astype(float), ((90,), (90,), (0,)), **rim)
    places = transform(np.dstack(np.meshgrid(np.arange(45), np.arange(31))), matrix) + 90
    weigh = keys if cubic else lambda distance: np.maximum(1 - abs(distance), 0)
    across, down = (weigh(places[..., [axis]] - np.arange(padded.shape[1 - axis])) for axis in (0, 1))
    expected = np.einsum("yxr,rkc,yxk->yxc", down, padded, across, optimize=("greedy", 1e8)).clip(0, 255)
    found = warped(pixels, matrix, (45, 31), outside, cubic)
    assert found.shape == (31, 45, *pixels.shape[2:]) and abs(np.atleast_3d(found) - expected).max() <= 0.501


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("far", [-1e30, -500, 500, 1e30, np.inf, np.nan])
def test_far_away_is_the_colour_outside(far):
    for cubic in False, True:
        assert (warped(NOISE, np.array([(1, 0, far), (0, 1, far)]), (5, 4), (1, 2, 3), cubic) == (1, 2, 3)).all()


@pytest.mark.parametrize("pixels", [NOISE, NOISE[1:, 1:, 0], NOISE[:1], NOISE[:2, :3], NOISE[:1, :1, 0]])
def test_halving_is_what_pretrained_models_were_shown(pixels):
    blurred = pixels.astype(int)
    for axis in 0, 1:
        blurred = ndimage.correlate1d(blurred, [1, 4, 6, 4, 1], axis, mode="mirror")
    assert np.array_equal(halved(pixels), (blurred[::2, ::2] + 128) // 256)
    assert np.array_equal(halved(pixels), cv2.pyrDown(pixels))


@pytest.mark.parametrize("matrix", MATRICES)
def test_an_inverse_undoes(matrix):
    points = np.array([(0, 0), (3.0, 1), (-2, 7)])
    assert transform(transform(points, matrix), inverse(matrix)) == pytest.approx(points)


@pytest.mark.parametrize("factor", [1, 2, 3, 7, 60])
@pytest.mark.parametrize("part", [np.s_[:, :], np.s_[5:30, 11:12], np.s_[36:, 8:50]])
def test_a_reduced_picture_has_the_means_of_blocks(factor, part):
    pixels = NOISE[part]
    padded = np.pad(pixels, [(0, -len(pixels) % factor), (0, -pixels.shape[1] % factor), (0, 0)], "edge")
    means = padded.reshape(len(padded) // factor, factor, -1, factor, 3).mean((1, 3))
    np.testing.assert_allclose(reduced(NOISE, factor, *part), means, atol=0.5001, rtol=0)
