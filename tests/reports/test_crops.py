import numpy as np
import pytest
from drawn import FISH, draw_fish

import activeshape as asm
from activeshape.geometry import transform
from activeshape.pictures.crops import crop_matrix


def posed(radius, degrees, centre):
    return ((FISH @ [1, 1j]) * radius * np.exp(1j * np.radians(degrees)) + complex(*centre)).view(float).reshape(-1, 2)


def test_every_pose_gives_the_same_crop():
    shapes = posed(60, 0, (300, 250)), posed(130, 70, (310.3, 290.6)), posed(45, 180, (100, 500))
    first, *others = [asm.aligned_crop(draw_fish(np.zeros((600, 600), np.uint8), s), s, FISH, (96, 64)) for s in shapes]
    assert first.shape == (64, 96, 3)
    assert first.mean() > 30
    for other in others:
        assert np.abs(other.astype(int) - first).mean() < 2.5


@pytest.mark.parametrize("radius", [10, 30, 47, 250])
def test_the_matrix_says_where_a_spot_lands(radius):
    shape = posed(radius, 25, (500.3, 450.8))
    y, x = np.mgrid[:901, :1003]
    spot = 255 * np.exp(-((x - shape[8, 0]) ** 2 + (y - shape[8, 1]) ** 2) / (0.02 * radius**2))
    crop = asm.aligned_crop(spot.round().astype(np.uint8), shape, FISH, 128)[..., 0].astype(float)
    centre = [(crop * axis).sum() / crop.sum() for axis in np.mgrid[:128, :128][::-1]]
    assert centre == pytest.approx(transform(shape, crop_matrix(shape, FISH, 128))[8], abs=0.15)


@pytest.mark.parametrize("radius", [37, 160])
def test_fine_stripes_do_not_alias(radius):
    stripes = np.tile(np.array([0, 0, 255], np.uint8), (1200, 400))
    crop = asm.aligned_crop(stripes, posed(radius, 20, (600, 600)), FISH, 64)
    assert crop.mean() == pytest.approx(85, abs=2)
    assert crop.std() < 3


def test_colour_is_kept_and_the_outside_is_black():
    image = np.full((100, 100, 3), (200, 100, 50), np.uint8)
    crop = asm.aligned_crop(image, posed(20, 0, (0, 50)), FISH, 64)
    assert crop[32, 56].tolist() == [200, 100, 50]
    assert not crop[:, :28].any()
    assert not asm.aligned_crop(image, posed(20, 0, (-900, 50)), FISH, 64).any()


@pytest.mark.parametrize(
    ("points", "options", "named"),
    [
        (FISH[:5], {}, "points"),
        (FISH * np.nan, {}, "points"),
        (FISH, {"size": 0}, "size"),
        (FISH, {"margin": 0.5}, "margin"),
    ],
)
def test_bad_arguments_are_named(points, options, named):
    with pytest.raises(asm.ActiveShapeError, match=f"^{named}: expected"):
        asm.aligned_crop(np.zeros((9, 9), np.uint8), points, FISH, **options)
