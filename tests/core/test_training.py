from dataclasses import replace

import numpy as np
import pytest
from drawn import drawn_dataset
from hypothesis import given
from hypothesis import strategies as st

import activeshape as asm
from activeshape import PlacedBy

FISH, UNSEEN = drawn_dataset(12), drawn_dataset(8, seed=1)


def unseen_error(model, points=slice(None)):
    fits = [model.fit(UNSEEN.image(i)) for i in range(len(UNSEEN))]
    assert all(fit.ok for fit in fits)
    return np.linalg.norm([fit.points for fit in fits] - UNSEEN.shapes[:, points], axis=2).mean()


def test_the_held_out_error_foretells_the_error_on_new_images(drawn_model):
    assert unseen_error(drawn_model) < 0.5
    assert drawn_model.training.held_out_error == pytest.approx(unseen_error(drawn_model), rel=0.6)
    assert drawn_model.training.slips == ()


def test_the_held_out_error_keeps_a_subject_on_one_side():
    """Each subject is marked with an offset of its own, which a model can only know by having seen the subject."""
    subjects = np.arange(24) % 4
    offsets = np.array([(3, 0), (-3, 0), (0, 3), (0, -3)])
    dataset = drawn_dataset(4).subset(subjects)
    dataset = replace(dataset, shapes=dataset.shapes + offsets[subjects, None], groups=subjects)
    assert asm.train(dataset).training.held_out_error > 3


@pytest.mark.parametrize(("count", "most"), [(1, 2.5), (2, 1.5), (5, 0.8)])
def test_a_few_images_are_enough(count, most):
    model = asm.train(FISH.subset(range(count)))
    assert unseen_error(model) < most
    assert (model.training.held_out_error is None) == (count == 1)


@pytest.mark.parametrize("points", [[8], [0, 4], [0, 2, 5, 8]])
def test_a_few_points_are_enough(points, tmp_path):
    asm.train(asm.Dataset.from_arrays(FISH.sources, FISH.shapes[:, points])).save(tmp_path / "few.asm")
    assert unseen_error(asm.load_model(tmp_path / "few.asm"), points) < 0.8


def test_shapes_that_each_lack_a_point_are_all_used():
    shapes = FISH.shapes.copy()
    shapes[np.arange(12), np.arange(12) % 9] = np.nan
    model = asm.train(replace(FISH, shapes=shapes))
    assert model.training.shapes == 12
    assert unseen_error(model) < 0.7


@pytest.mark.parametrize(("a", "b"), [(2, 6), (0, 4), (1, 8)])
def test_two_swapped_points_are_named(a, b):
    shapes = FISH.shapes.copy()
    shapes[7, [a, b]] = shapes[7, [b, a]]
    (sentence,) = asm.train(replace(FISH, shapes=shapes), seed=3).training.slips
    assert sentence.startswith(f"image 7: points {FISH.scheme.names[a]}, {FISH.scheme.names[b]} are ")


def test_a_seed_gives_one_model_file(tmp_path):
    for name, seed in ("a", 3), ("b", 3), ("c", 4):
        asm.train(FISH.subset(range(3)), seed=seed).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()


def test_mirroring_swaps_the_partners_that_it_proposes():
    def drawn(seed):
        shape = np.random.default_rng(seed).normal([(50, 50), (110, 50), (80, 120)], 2)
        y, x = np.mgrid[:170, :160]
        return (40 + sum(200 * np.exp(-((x - u) ** 2 + (y - v) ** 2) / 40) for u, v in shape)).astype(np.uint8), shape

    model = asm.train(asm.Dataset.from_arrays(*zip(*map(drawn, range(6)), strict=True)), mirror=True)
    image, shape = drawn(9)
    assert model.scheme.mirror == (1, 0, 2)
    assert model.fit(image).points == pytest.approx(shape, abs=1)


def test_a_shape_without_points_is_left_out_with_a_warning():
    shapes = FISH.shapes[:3].copy()
    shapes[1] = np.nan
    with pytest.warns(asm.ActiveShapeWarning, match="image 1"):
        assert asm.train(replace(FISH.subset(range(3)), shapes=shapes)).training.shapes == 2


def test_blank_images_train_without_a_crash():
    blank = asm.Dataset.from_arrays([np.zeros((200, 240), np.uint8)] * 3, FISH.shapes[:3])
    assert np.isfinite(asm.train(blank).fit(FISH.image(0)).points).all()


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        (FISH, {"mirror": True}, "symmetric"),
        (FISH, {"method": "forest"}, "auto, cascade"),
        (FISH, {"trees": 3}, "found trees"),
        (FISH, {"finest": 0}, "finest"),
        (FISH, {"rotation": 400}, "rotation"),
        (FISH.subset([]), {}, "found none"),
        ("wings.tps", {}, "read_dataset"),
        (replace(FISH, shapes=FISH.shapes + 1000), {}, "240 x 200 image"),
        (replace(FISH, shapes=np.where(np.arange(9)[:, None] == 8, np.nan, FISH.shapes)), {}, "'eye'"),
    ],
)
def test_what_cannot_be_trained_is_refused(dataset, options, message):
    with pytest.raises(asm.ActiveShapeError, match=message):
        asm.train(dataset, **options)


def test_placed_by_tells_the_four_kinds_of_point_apart():
    shapes, confidence = FISH.shapes.copy(), np.full((12, 9), np.nan)
    shapes[0, 2:4], confidence[0, [1, 3]] = np.nan, 0.5
    kinds = replace(FISH, shapes=shapes, confidence=confidence).placed_by[0, :4]
    assert kinds.tolist() == [PlacedBy.PERSON, PlacedBy.MODEL, PlacedBy.NOBODY, PlacedBy.UNDECIDED]
    assert (FISH.placed_by == PlacedBy.PERSON).all()


@pytest.mark.parametrize("learn", [asm.train, asm.cross_validate])
@pytest.mark.parametrize("checked", [0, 1])
def test_unchecked_predictions_are_refused(learn, checked):
    confidence = np.full((12, 9), 0.9)
    confidence[:2, :checked] = np.nan
    with pytest.raises(asm.ActiveShapeError, match=r"only unchecked predictions.*learn_predictions=True"):
        learn(replace(FISH, confidence=confidence))


def test_predictions_are_learned_only_on_request():
    confidence = np.full((12, 9), 0.9)
    confidence[:3] = np.nan
    dataset = replace(FISH, confidence=confidence)
    with pytest.warns(asm.ActiveShapeWarning, match="9 shapes have only unchecked predictions"):
        assert asm.train(dataset, "cascade").training.shapes == 3
    assert asm.train(dataset, "cascade", learn_predictions=True).training.shapes == 12


@given(st.permutations(range(9)), st.integers(1, 11))
def test_joined_datasets_keep_every_value_whatever_the_order_of_their_points(order, cut):
    confidence = np.random.default_rng(0).random((12, 9))
    first = replace(FISH, groups=["a"] * 12, columns={"site": ["north"] * 12}).subset(range(cut))
    second = replace(FISH, confidence=confidence, scales=np.ones(12)).subset(range(cut, 12))
    second = second.with_scheme(asm.Scheme(names=tuple(FISH.scheme.names[i] for i in order)))
    joined = asm.Dataset.join([first, second])
    assert joined.scheme == FISH.scheme and all(a is b for a, b in zip(joined.sources, FISH.sources, strict=True))
    np.testing.assert_array_equal(joined.shapes, FISH.shapes)
    np.testing.assert_array_equal(joined.confidence[cut:], confidence[cut:])
    assert (joined.placed_by[:cut] == PlacedBy.PERSON).all() and np.isnan(joined.scales).sum() == cut
    assert joined.groups == ("a",) * cut + ("",) * (12 - cut) and joined.columns["site"].count("north") == cut
