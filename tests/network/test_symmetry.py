import numpy as np
import pytest
from drawn import drawn_dataset
from hypothesis import given
from hypothesis import strategies as st

import activeshape as asm
from activeshape.geometry import to_points
from activeshape.learners.cascade.recipe import Cascade
from activeshape.learners.network.symmetry import mirror_partners
from activeshape.training.preparing import prepare

BEETLE = np.array([2j, -2j, 1 + 1j, -1 + 1j, 1.3 - 1j, -1.3 - 1j])  # head, tail, and two pairs of feet
WALKER = np.array([2, -2, 1 + 1j, 1 + 1j, -1 + 1.3j, -1 + 1.3j])  # the same from the side
PARTNERS = [0, 1, 3, 2, 5, 4]


def examples_of(dataset):
    return prepare(dataset, Cascade(), False, np.zeros(len(dataset), bool), lambda *_: None)[0]


def noisy(shapes, rng):
    points = 32 + 10 * to_points(shapes) + rng.normal(0, 0.7, (*shapes.shape, 2))
    return examples_of(asm.Dataset.from_arrays([np.zeros((64, 64), np.uint8) for _ in shapes], points))


@given(st.integers(0, 99), st.booleans())
def test_a_symmetric_object_has_partners_however_it_heads(seed, has_way_up):
    rng = np.random.default_rng(seed)
    headings = np.exp(1j * rng.uniform(-1, 1, (30, 1)) * (0.1 if has_way_up else np.pi))
    assert mirror_partners(noisy(BEETLE * headings, rng), has_way_up) == PARTNERS


@given(st.integers(0, 99), st.integers(8, 22))
def test_the_near_side_of_an_animal_that_faces_either_way_is_paired_with_the_other(seed, leftwards):
    shapes = np.tile(WALKER, (30, 1))
    shapes[:leftwards] = -WALKER.conj()
    shapes[:leftwards, [2, 4]] = shapes[leftwards:, [3, 5]] = complex(np.nan, np.nan)
    assert mirror_partners(noisy(shapes, np.random.default_rng(seed)), True) == PARTNERS


@given(st.integers(0, 99))
def test_the_sides_are_paired_when_one_is_rare_and_some_animals_lack_points(seed):
    rng, shapes = np.random.default_rng(seed), np.tile(WALKER, (60, 1))
    shapes[:6] = -WALKER.conj()
    shapes[:6, [2, 4]] = shapes[6:, [3, 5]] = complex(np.nan, np.nan)
    shapes[rng.choice(np.arange(4, 60), 14, replace=False)[:, None], [0, 2, 3]] = complex(np.nan, np.nan)
    assert mirror_partners(noisy(shapes, rng), True) == PARTNERS


def test_a_lopsided_object_has_none_and_the_ends_of_a_rod_are_never_swapped():
    rng, rods = np.random.default_rng(0), np.tile([-2, 2 + 0j], (30, 1))
    assert mirror_partners(examples_of(drawn_dataset(12)), True) is None
    assert mirror_partners(noisy(rods, rng), True) is None
    assert mirror_partners(noisy(rods * 1j ** rng.uniform(0, 4, (30, 1)), rng), False) == [0, 1]


def test_a_mirrored_copy_has_its_points_on_the_same_pixels():
    partners = [8, *range(1, 8), 0]
    examples = examples_of(drawn_dataset(3)).with_mirror_images(partners)
    (x, y), (eye_x, eye_y) = examples.shapes[4, 0].round().astype(int), examples.shapes[1, 8].round().astype(int)
    assert examples.scene(4).grey[y, x] == examples.scene(1).grey[eye_y, eye_x] == 20
    assert examples.as_in_file(4, examples.shapes[4])[partners] == pytest.approx(examples.shapes[1])
    assert list(examples.folds[3:]) == list(examples.folds[:3]) and list(examples.companions[4]) == [4]
