"""Bad labels are named and do little harm, and only impossible ones are left out."""

from dataclasses import replace

import numpy as np
import pytest
from command import run
from drawn import NAMES, background, draw_fish, drawn_dataset, fish_shape
from hypothesis import example, given
from hypothesis import strategies as st

import activeshape as asm
from activeshape.training.audit import audit
from activeshape.training.auditing.doubts import mended
from activeshape.training.auditing.screening import screen

FISH, UNSEEN = drawn_dataset(20), drawn_dataset(8, seed=1)
pytestmark = pytest.mark.filterwarnings("ignore::activeshape.ActiveShapeWarning")


def trained(shapes, dataset=FISH, **options):
    return asm.train(replace(dataset, shapes=shapes), "cascade", **options)


def unseen_error(model, points=slice(None)):
    misses = [model.fit(image).points for image in UNSEEN.sources] - UNSEEN.shapes
    return np.linalg.norm(misses[:, points], axis=2).mean()


def scattered(count):
    """Fish that lie anywhere."""
    rng = np.random.default_rng(0)
    shapes = [fish_shape(rng, rng.uniform((75, 55), (165, 145)), 38, rng.uniform(-15, 15)) for _ in range(count)]
    return asm.Dataset.from_arrays([draw_fish(background(rng), shape) for shape in shapes], shapes)


def test_five_bad_labels_in_twenty_do_no_harm_and_are_named():
    shapes = FISH.shapes.copy()
    shapes[1, 3, 0] *= 10
    shapes[4, 0] += (0, 14)
    shapes[8, [0, 5]] = shapes[8, [5, 0]]
    shapes[12] = scattered(3).shapes[2]
    shapes[17] += 1000
    with pytest.warns(asm.ActiveShapeWarning, match="4 in all"):
        model = trained(shapes)
    blank = np.where(shapes == FISH.shapes, shapes, np.nan)
    assert unseen_error(model) < 1.1 * unseen_error(trained(blank))
    assert sorted(model.training.slips) == [
        "image 12: the shape does not match its image, and may belong to another (left out)",
        "image 17: no point is in the 240 x 200 image (left out)",
        "image 1: point back is far outside the 240 x 200 image (left out)",
        "image 4: point snout is far from its expected place",
        "image 8: points snout, tail_bottom are swapped (changed back for training)",
    ]


@pytest.mark.parametrize("placeholder", [0, -1, 1])
def test_a_repeated_placeholder_is_an_empty_cell_and_is_said_once(placeholder):
    blank, filled = FISH.shapes.copy(), FISH.shapes.copy()
    blank[:5, 2], filled[:5, 2] = np.nan, placeholder
    with pytest.warns(asm.ActiveShapeWarning, match="stands for a missing point") as said:
        model = trained(filled)
    assert len(said) == 1
    assert unseen_error(model) == unseen_error(trained(blank))


@given(st.integers(0, 19), st.integers(0, 8), st.floats(70, 1e5), st.floats(0, 6.3))
def test_any_wild_point_is_named_alone(row, point, distance, angle):
    shapes = FISH.shapes.copy()
    shapes[row, point] += distance * np.cos(angle), distance * np.sin(angle)
    assert [(doubt.row, doubt.points) for doubt in screen(replace(FISH, shapes=shapes))] == [(row, (point,))]


@given(st.integers(0, 19), st.sampled_from([(0, 4), (0, 5), (1, 7), (2, 6), (3, 8)]))
@example(2, (0, 4))  # which then looks like a mirror image
def test_any_far_swap_is_undone_and_nothing_else_is_touched(row, pair):
    shapes = FISH.shapes.copy()
    shapes[row, pair] = shapes[row, pair[::-1]]
    dataset = replace(FISH, shapes=shapes)
    np.testing.assert_array_equal(mended(dataset, screen(dataset)).shapes, FISH.shapes)


def test_two_orders_of_marking_are_named_as_one_fault():
    shapes = FISH.shapes.copy()
    shapes[10:, [2, 6]] = shapes[10:, [6, 2]]
    model = trained(shapes)
    (sentence,) = model.training.slips
    assert sentence.startswith("10 of 20 shapes (image 1") and f"{NAMES[2]}, {NAMES[6]} are swapped" in sentence
    assert unseen_error(model) < 0.5


def test_half_of_the_images_with_their_neighbours_shape_are_named():
    shapes = FISH.shapes.copy()
    shapes[10:] = np.roll(shapes[10:], 1, axis=0)
    doubts = audit(replace(FISH, shapes=shapes), lambda *_: None).doubts
    assert len(doubts) >= 8 and all(doubt.row >= 10 and not doubt.points for doubt in doubts)


def test_a_rare_pose_is_never_left_out():
    rng = np.random.default_rng(0)
    shapes = FISH.shapes.copy()
    shapes[5, [4, 5]] += (-10, 35)
    shapes[11, 2] += (0, -35)
    dataset = replace(FISH, shapes=shapes, sources=[draw_fish(background(rng), shape) for shape in shapes])
    np.testing.assert_array_equal(mended(dataset, audit(dataset, lambda *_: None).doubts).shapes, shapes)


def test_doubtful_labels_are_kept_and_harm_less_than_at_full_weight():
    rng, errors = np.random.default_rng(0), []
    for _ in range(4):  # the harm of any one choice of labels is largely chance
        shapes, points = FISH.shapes.copy(), rng.choice(9, 5, replace=False)
        shapes[rng.choice(20, 5, replace=False), points] += (0, 25)
        model = trained(shapes)
        assert model.training.shapes == 20 and len(model.training.slips) == 5
        assert not any("left out" in sentence for sentence in model.training.slips)
        errors.append([unseen_error(each, points) for each in (model, trained(shapes, keep_all_labels=True))])
    weighted, in_full = np.mean(errors, axis=0)
    assert weighted < 0.8 * in_full


def test_an_option_keeps_every_label_and_still_names_it(tmp_path):
    shapes = FISH.shapes.copy()
    shapes[1, 3], shapes[8, [0, 5]], shapes[17] = 0, shapes[8, [5, 0]], shapes[17] + 1000
    asm.write_dataset(replace(FISH, shapes=shapes), tmp_path / "fish.csv")
    said = run("train", tmp_path / "fish.csv", "-o", tmp_path / "fish.asm", "--method", "cascade", "--keep-all-labels")
    assert asm.load_model(tmp_path / "fish.asm").training.shapes == 20
    assert all(words in said.err for words in ("no point is in", "are swapped", "0,0"))
    assert not any(words in said.err for words in ("left out", "changed back"))


def test_labels_of_half_size_copies_are_refused():
    with pytest.raises(asm.ActiveShapeError, match=r"do not match the images.*2 times"):
        trained(FISH.shapes / 2)


def test_a_point_that_moves_on_its_own_is_no_error():
    rng = np.random.default_rng(0)
    shapes = FISH.shapes.copy()
    shapes[:, 8] += rng.uniform((0, -8), (25, 8), (20, 2))
    assert trained(shapes, replace(FISH, sources=[draw_fish(background(rng), s) for s in shapes])).training.slips == ()


def test_labels_of_the_next_image_are_noticed():
    fish = scattered(16)
    assert "do not seem to match" in trained(np.roll(fish.shapes, 1, axis=0), fish).training.advice
    assert trained(fish.shapes, fish).training.advice == ""


def test_labels_whose_y_runs_up_are_refused_with_the_option():
    fish = scattered(16)
    with pytest.raises(asm.ActiveShapeError, match="--flip-y"):
        trained(np.where([False, True], 199 - fish.shapes, fish.shapes), fish)


def test_real_units_are_not_taken_for_pixels():
    with pytest.raises(asm.ActiveShapeError, match="too small"):
        trained(FISH.shapes / 30)


def test_predictions_among_checked_points_are_not_learned():
    confidence = np.full((20, 9), np.nan)
    confidence[8:, 1:] = 0.5
    shapes = FISH.shapes.copy()
    shapes[8:, 8] += 4
    model = trained(shapes, replace(FISH, confidence=confidence))
    fits = [model.fit(image) for image in UNSEEN.sources]
    assert all(fit.absent == () for fit in fits)
    assert np.linalg.norm([fit[8] for fit in fits] - UNSEEN.shapes[:, 8], axis=1).mean() < 1


def test_train_and_inspect_list_every_doubt_worst_first_with_pictures(tmp_path):
    shapes = FISH.shapes.copy()
    shapes[3, 0] += (0, 12)
    shapes[9, 4] += (0, 30)
    asm.write_dataset(replace(FISH, shapes=shapes), tmp_path / "fish.csv")
    inspected = run("inspect", tmp_path / "fish.csv", "-o", tmp_path / "audit.html").out
    for text in inspected, run("train", tmp_path / "fish.csv", "-o", tmp_path / "fish.asm", "--method", "cascade").err:
        assert text.index("point tail_top is far") < text.index("point snout is far")
    assert (tmp_path / "audit.html").read_text().count("data:image/jpeg") == 2


def test_real_shapes_of_other_images_are_left_out_though_they_spoil_every_fit(data):
    skulls = asm.read_dataset(data / "skulls" / "index.csv", only="train")
    rows, spoiled = np.linspace(0, len(skulls) - 1, 20).round().astype(int), np.arange(1, 20, 4)
    shapes = skulls.shapes[rows]
    shapes[spoiled] = shapes[spoiled + 1]
    with pytest.warns(asm.ActiveShapeWarning, match=r"5 in all.*5 of 20 shapes.*left out"):
        asm.train(replace(skulls.subset(rows), shapes=shapes), "cascade")


def test_the_few_moving_flies_among_resting_ones_are_kept(data):
    rows = np.genfromtxt(data / "clips" / "flies-rest.csv", delimiter=",", skip_header=1)
    rows = rows[np.isin(rows[:, 0], range(0, 1200, 30))]
    frames = [f"{data / 'clips' / 'flies-rest.mp4'}#{frame:.0f}" for frame in rows[:, 0]]
    flies = asm.Dataset.from_arrays(frames, rows[:, 2:].reshape(len(rows), -1, 2))
    doubts, remark = audit(flies, lambda *_: None)
    assert not remark and len(doubts) < 4 and not any(doubt.left_out for doubt in doubts)


def test_a_wild_label_is_neither_plausible_nor_tested_on():
    shapes = FISH.shapes.copy()
    shapes[3, 0] += (0, 45)
    doubting, trusting = trained(shapes), trained(shapes, keep_all_labels=True)
    assert doubting.training.shapes == 20
    assert (doubting.training.held_out_images, trusting.training.held_out_images) == (19, 20)
    assert doubting.strangeness(shapes[3]) > 5 * trusting.strangeness(shapes[3])


def test_a_part_that_is_marked_at_the_wrong_end_of_a_long_row_is_named():
    rng = np.random.default_rng(0)
    shapes = np.array([(x, y) for y in range(10, 190, 9) for x in (110, 130)]) + rng.normal(size=(20, 40, 2))
    shapes[7] = np.roll(shapes[7], -4, axis=0)
    [doubt] = screen(asm.Dataset.from_arrays(FISH.sources, shapes))
    assert (doubt.row, doubt.points) == (7, (36, 37, 38, 39)) and 0 < doubt.weight < 0.5
