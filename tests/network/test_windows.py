import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from activeshape.learners.network.architecture import GREY, UNIT
from activeshape.learners.network.detector import _tiles
from activeshape.learners.network.sampling import Picture
from activeshape.learners.network.windows import LARGEST_SIDE, Window, places

ROWS, COLUMNS = np.mgrid[:400, :500]
SPOT = 231.3 + 188.6j
IMAGE = np.dstack([250 * np.exp(-(abs(COLUMNS + 1j * ROWS - SPOT) ** 2) / 128)] * 3).round().astype(np.uint8)


@given(st.floats(1, 4), st.floats(-3, 3), st.floats(-0.1, 0.1), st.booleans(), st.booleans())
def test_a_window_shows_a_spot_where_it_says(step, angle, skew, mirrored, reduced):
    window = Window(SPOT + 9 - 6j, step * np.exp(1j * angle), 80, 96, complex(0, skew), mirrored)
    halved = IMAGE.reshape(200, 2, 250, 2, 3).mean((1, 3)).round().astype(np.uint8)
    pixels = (Picture(halved, 2).cut(window) if reduced else window.cut(IMAGE))[..., 0].ravel()
    expected = window.from_image(np.array(SPOT))
    assert window.to_image(expected) == pytest.approx(SPOT)
    z = places(80, 96)
    assert abs(np.average(z, weights=pixels * (abs(z - expected) * step < 32)) - expected) * step < 0.15


@pytest.mark.parametrize("centre", [-1e5, 1e5 + 1e5j, 200 - 900j])
@pytest.mark.parametrize("step", [0.5, 3, 7])
def test_beyond_the_image_it_is_grey(centre, step):
    assert (Window(centre, complex(step), 32, 32).cut(IMAGE) == GREY).all()


@given(st.integers(1, 9000), st.integers(1, 9000), st.floats(1, 20), st.floats(0, 1), st.floats(0, 1))
def test_every_place_is_some_tiles_own(width, height, step, x, y):
    tiles, place = list(_tiles((width, height), step)), np.array(complex(x * (width - 1), y * (height - 1)))
    assert all(side % UNIT == 0 and side <= LARGEST_SIDE for tile, _ in tiles for side in (tile.width, tile.height))
    offsets = [(tile.from_image(place), own) for tile, own in tiles]
    assert any(abs(z.real) <= own.real and abs(z.imag) <= own.imag for z, own in offsets)


@pytest.mark.parametrize("seed", range(4))
def test_a_point_stays_on_its_spot_when_a_window_is_bent(seed):
    torch = pytest.importorskip("torch", reason="training needs the extra torch")
    from activeshape.learners.network.elastic import bent

    z, points = places(80, 128), np.random.default_rng(seed).uniform(-25, 25, (8, 1, 2)).astype(np.float32)
    spots = np.exp(-(abs(z - points @ [1, 1j]) ** 2) / 4).reshape(8, 1, 128, 80).astype(np.float32)
    pictures, moved = bent(torch.tensor(spots), torch.tensor(points), torch.Generator().manual_seed(seed))
    weights, moved = pictures.flatten(1).numpy(), moved.numpy()
    assert abs(weights @ z / weights.sum(1) - moved[:, 0] @ [1, 1j]).max() < 0.15
    assert abs(moved - points).max() > 1
