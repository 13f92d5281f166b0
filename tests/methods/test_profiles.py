"""Each profile's kernel against a plain reference, and the contract that every profile keeps."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, ndimage

from activeshape.profiles.dct import DctProfile
from activeshape.profiles.dct_basis import zigzag
from activeshape.profiles.gabor import GaborProfile
from activeshape.profiles.line import LineProfile
from activeshape.profiles.mahalanobis import Mahalanobis
from activeshape.profiles.patch import MASKS, PatchProfile


def texture(seed=0, shape=(104, 112)):
    return (128 + 150 * ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.2)).astype(np.float32)


PICTURE = texture()
# Down a column for longer than a kernel shares work, then scattered.
PLACES = np.array([(50, y) for y in range(41, 61)] + [(51, 60), (45, 44), (45, 46), (45, 46)], float)


def describe(profile, picture, places, normals=None):
    if normals is None and profile.on_normal:
        normals = np.tile((0.6, 0.8), (len(places), 1))
    return profile.describe(profile.prepare(picture), places, normals)


def plain_patch(place, side, mask):
    left, top = place.astype(int) - side // 2
    return ndimage.correlate(PICTURE.astype(float), MASKS[mask])[top : top + side, left : left + side]


def equalised(values, sigmoid):
    values = values / abs(values).mean()
    return values / (abs(values) + sigmoid)


@given(st.integers(2, 24), st.sampled_from(list(MASKS)), st.sampled_from([0.5, 100]))
def test_patch_matches_plain(side, mask, sigmoid):
    expected = [equalised(plain_patch(place, side, mask).ravel(), sigmoid) for place in PLACES]
    found = describe(PatchProfile(patch=side, mask=mask, sigmoid=sigmoid), PICTURE, PLACES)
    np.testing.assert_allclose(found * sigmoid, np.array(expected) * sigmoid, atol=1e-3)


def in_zigzag_order(profile, values):
    kept = profile.frequencies.tolist()
    return values[..., [kept.index(cell) for cell in zigzag(profile.patch)[: profile.coefficients].tolist()]]


@pytest.mark.parametrize(("side", "count"), [(8, 2), (8, 10), (8, 24), (8, 25), (8, 35), (8, 64), (6, 25), (13, 40)])
@pytest.mark.parametrize("mask", ["gradient", "laplacian8"])
def test_dct_matches_scipy(side, count, mask):
    rows, columns = zigzag(side)[:count].T
    expected = [equalised(fft.dctn(plain_patch(p, side, mask), norm="ortho")[rows, columns], 2) for p in PLACES]
    profile = DctProfile(patch=side, coefficients=count, mask=mask, sigmoid=2)
    np.testing.assert_allclose(in_zigzag_order(profile, describe(profile, PICTURE, PLACES)), expected, atol=1e-3)


def test_the_thesis_worked_example():
    """Section 3.3. Three misprints of Figure 3.8 are mended: 29 in row 1, 58 in row 8 and the second 59 in row 9."""
    figure_3_8 = """67 47 28 19 24 38 54 55 56 57   73 59 41 27 29 41 54 55 56 56   73 63 44 36 35 43 55 56 56 55
        72 63 50 45 40 44 54 56 57 55   73 66 64 58 49 47 55 56 58 57   77 75 72 68 55 52 54 55 55 58
        78 78 78 73 61 56 57 58 57 58   77 74 73 69 61 57 58 59 58 56   70 63 57 53 50 52 57 58 57 53
        53 47 42 39 41 47 55 59 58 54"""
    figure_3_10 = """-14 -11 11 18 15 2 2 0   -19 -2 8 13 13 0 0 0   -10 9 8 13 13 3 1 -1   7 2 1 4 13 0 1 -4
        0 2 -8 3 6 4 3 5   -4 -10 -16 -5 2 2 0 2   -12 -20 -24 -15 -4 0 -2 -3   -22 -19 -17 -7 0 -1 0 -3"""
    equation_3_13 = """-0.7528 -2.3247 3.2642 -1.6978 1.4341 -2.4522 0.2752 -2.2137 -1.5274 -0.1652 0.5955 -0.4908
        -1.2475 -1.9011 0.8427 -0.3713 -0.2009 -0.7357 0.5326 0.2205 -0.3168 0.5695 0.3572 -0.1306 0.3800"""
    equation_3_15 = """-0.0075 -0.0227 0.0316 -0.0167 0.0141 -0.0239 0.0027 -0.0217 -0.0150 -0.0016 0.0059 -0.0049
        -0.0123 -0.0187 0.0084 -0.0037 -0.0020 -0.0073 0.0053 0.0022 -0.0032 0.0057 0.0036 -0.0013 0.0038"""
    pixels, responses, normalised, final = (
        np.array(text.split(), np.float32) for text in (figure_3_8, figure_3_10, equation_3_13, equation_3_15)
    )
    profile = DctProfile()
    filtered = profile.prepare(pixels.reshape(10, 10))
    np.testing.assert_array_equal(filtered[1:-1, 1:-1].ravel(), responses)
    found = in_zigzag_order(profile, profile.describe(filtered, np.array([[5.0, 5.0]]), None)[0])
    np.testing.assert_allclose(found, final, atol=6e-5)
    np.testing.assert_allclose(100 * found / (1 - abs(found)), normalised, atol=1e-4)


@given(st.integers(2, 40), st.floats(0, 6.3))
def test_line_matches_plain(length, angle):
    normal = np.array([np.cos(angle), np.sin(angle)])
    places = np.r_[(50.3, 52.6) + np.arange(-3, 4)[:, None] * normal, [(44.5, 60.25)]]
    x, y = (places[:, None] + (np.arange(length + 1) - length / 2)[:, None] * normal).T
    gradients = np.diff(ndimage.map_coordinates(PICTURE.astype(float), [y, x], order=1), axis=0).T
    found = describe(LineProfile(length=length), PICTURE, places, np.tile(normal, (len(places), 1)))
    np.testing.assert_allclose(found, gradients / abs(gradients).sum(1, keepdims=True), atol=1e-3)


@given(st.integers(2, 70), st.sampled_from([0, 0.5, 0.97]), st.lists(st.integers(0, 12), min_size=1, max_size=4))
def test_mahalanobis_matches_plain(length, subspace, counts):
    rng = np.random.default_rng(length)
    training = [(1 + rng.normal(size=(90, length)) * rng.uniform(0.2, 2, length)).astype(np.float32) for _ in counts]
    candidates = [rng.normal(size=(count, length)).astype(np.float32) for count in counts]
    expected = []
    for rows, profiles in zip(training, candidates, strict=True):
        covariance, offsets = np.cov(rows.T, bias=True), profiles - rows.mean(0)
        variances, axes = (part[..., ::-1] for part in np.linalg.eigh(covariance))
        if subspace:
            kept = axes[:, : min(np.searchsorted(variances.cumsum(), subspace * variances.sum()) + 1, length - 1)]
            offsets = offsets - offsets @ kept @ kept.T
        inverse = np.linalg.inv(covariance + 0.01 * variances.mean() * np.eye(length))
        expected += [offset @ inverse @ offset for offset in offsets]
    found, _ = Mahalanobis.learn(training, 0.01, subspace).match(np.concatenate(candidates), np.cumsum([0, *counts]))
    np.testing.assert_allclose(found, expected, rtol=2e-3, atol=1e-3)


WAVES = [(2 ** (2 + i / 2), j * np.pi / 8) for i in range(5) for j in range(8)]
WAVE_VECTORS = np.array([2 * np.pi / length * np.array([np.cos(angle), np.sin(angle)]) for length, angle in WAVES])


def complex_jets(jets):
    return jets[..., :40] + 1j * jets[..., 40:]


def test_jets_match_equation_15():
    expected = np.empty((len(PLACES), 40), complex)
    for j, (length, angle) in enumerate(WAVES):
        sigma = 3 * length / 4
        reach = int(np.ceil(3 * sigma))
        y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
        envelope, along = np.exp(-(x**2 + y**2) / (2 * sigma**2)), x * np.cos(angle) + y * np.sin(angle)
        real, imaginary = (envelope * np.cos(2 * np.pi * along / length + phase) for phase in (-np.pi / 4, np.pi / 4))
        expected[:, j] = [
            (PICTURE[row + y, column + x] * (real + 1j * imaginary)).sum() for column, row in PLACES.astype(int)
        ]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(complex_jets(describe(GaborProfile(), PICTURE, PLACES)), expected, atol=2e-4)


@pytest.mark.parametrize("similarity", ["phase", "magnitude"])
def test_similarities_and_displacement_match_equations_18_to_20(similarity):
    profile = GaborProfile(similarity=similarity)
    jets = describe(profile, PICTURE, PLACES)
    costs, shifts = profile.learn([jets[8:9]]).match(jets, np.array([0, len(jets)]))
    for jet, cost, shift in zip(complex_jets(jets), costs, shifts, strict=True):
        model = complex_jets(jets[8])
        weights, turns = abs(model) * abs(jet), np.angle(model / jet)
        displacement = np.linalg.solve((WAVE_VECTORS.T * weights) @ WAVE_VECTORS, (weights * turns) @ WAVE_VECTORS)
        displacement = displacement.clip(-4, 4)
        agreement = np.cos(turns - WAVE_VECTORS @ displacement) if similarity == "phase" else 1
        np.testing.assert_allclose(shift, displacement, atol=1e-3)
        assert 1 - cost == pytest.approx((weights * agreement).sum(), abs=1e-4)


@given(st.floats(-1.2, 1.2), st.floats(-1.2, 1.2))
def test_jets_recover_a_sub_pixel_shift(dx, dy):
    profile, place = GaborProfile(), np.array([[55.0, 52.0]])
    moved = fft.ifft2(ndimage.fourier_shift(fft.fft2(PICTURE), (dy, dx))).real.astype(np.float32)
    _, shifts = profile.learn([describe(profile, PICTURE, place)]).match(
        describe(profile, moved, place), np.array([0, 1])
    )
    np.testing.assert_allclose(shifts[0], (dx, dy), atol=0.1)


def test_a_bunch_knows_each_look_of_a_landmark():
    jets = np.concatenate([describe(GaborProfile(), texture(seed), PLACES[:1]) for seed in (1, 1, 2, 2)])
    mean, bunch = (GaborProfile(bunch=count).learn([jets]).match(jets, np.array([0, 4]))[0] for count in (1, 2))
    assert bunch.max() < 1e-4 < 0.1 < mean.min()


@pytest.mark.parametrize(
    "profile",
    [LineProfile(), PatchProfile(), PatchProfile(subspace=0.97), DctProfile(), DctProfile(patch=11), GaborProfile()],
    ids=["line", "patch", "pca", "dct", "dct-11", "gabor"],
)
class TestContract:
    def test_a_place_is_described_the_same_alone_and_among_others(self, profile):
        alone = np.concatenate([describe(profile, PICTURE, place[None]) for place in PLACES])
        np.testing.assert_allclose(describe(profile, PICTURE, PLACES), alone, atol=1e-5)
        assert describe(profile, PICTURE, PLACES[:0]).shape == (0, alone.shape[1])

    def test_it_reads_no_farther_than_its_reach(self, profile):
        reach, place = profile.reach, np.array([[50.0, 50.0]])
        cut = PICTURE[50 - reach : 51 + reach, 50 - reach : 51 + reach].copy()
        found = describe(profile, cut, place - 50 + reach)
        np.testing.assert_allclose(found, describe(profile, PICTURE, place), atol=1e-5)

    def test_brightness_and_contrast_do_not_matter(self, profile):
        usual = describe(profile, PICTURE, PLACES)
        np.testing.assert_allclose(describe(profile, PICTURE / 2 + 70, PLACES), usual, atol=0.1 * abs(usual).max())

    @pytest.mark.parametrize("grey", [0, 200])
    def test_a_blank_picture_gives_finite_costs(self, profile, grey):
        profiles = describe(profile, np.full_like(PICTURE, grey), PLACES)
        assert np.isfinite(profile.learn([profiles]).match(profiles, np.array([0, len(PLACES)]))[0]).all()

    @pytest.mark.parametrize("examples", [1, 30])
    def test_the_true_place_is_the_cheapest(self, profile, examples):
        rng, truths = np.random.default_rng(1), (5, 14)
        noisy = [PICTURE + rng.normal(0, 2, PICTURE.shape).astype(np.float32) for _ in range(examples + 1)]
        seen = np.array([describe(profile, picture, PLACES) for picture in noisy])
        appearance = profile.learn([seen[1:, truth] for truth in truths])
        costs, shifts = appearance.match(np.tile(seen[0], (2, 1)), np.arange(3) * len(PLACES))
        assert appearance.point_count == 2
        assert tuple(costs.reshape(2, -1).argmin(1)) == truths
        assert shifts is None or abs(shifts[5]).max() < 0.2
