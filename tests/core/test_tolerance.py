"""How far off a fit may be: the user's tolerance, parts that look alike, and the list of what to check."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from command import assert_refused, run, table
from drawn import background, drawn_dataset
from hypothesis import given
from hypothesis import strategies as st

import activeshape as asm
from activeshape.batch.checklist import write_checklist
from activeshape.batch.delivery import Row
from activeshape.batch.inputs import Input
from activeshape.geometry import radius, to_complex
from activeshape.learners.common.accuracy import learn_error_model
from activeshape.learners.voting.shape_prior import agreed
from activeshape.learners.voting.votes import Votes
from activeshape.training.tolerance import held_within, limit_of

FISH, UNSEEN = drawn_dataset(16), drawn_dataset(8, seed=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def smudged(row):
    """A fish with its tail hidden in noise."""
    image, left = UNSEEN.image(row).copy(), int(UNSEEN.shapes[row, 4:6, 0].min()) - 12
    image[:, left:] = np.random.default_rng(row).integers(256, size=image[:, left:].shape)
    return image


def test_a_tolerance_decides_what_is_ok_and_moves_no_point(drawn_model):
    wide, narrow = (held_within(drawn_model, text, *limit_of(text, FISH)) for text in ("0.3px", "0.05px"))
    for row, shape in enumerate(UNSEEN.shapes):
        (fit,), dropped = wide.locate(UNSEEN.image(row)), narrow.fit(UNSEEN.image(row))
        assert 0.05 < np.linalg.norm(fit.points - shape, axis=1).mean() < 0.3
        assert np.array_equal(fit.points, drawn_model.locate(UNSEEN.image(row))[0].points)
        assert (dropped.ok, dropped.score < 0.5, "tolerance" in dropped.reason) == (False, True, True)
        assert drawn_model.fit(smudged(row), start=shape).ok and not wide.fit(smudged(row), start=shape).ok


def test_the_command_takes_real_units_and_the_model_keeps_them():
    asm.write_dataset(FISH, "fish.csv")
    train = "train", "fish.csv", "-o", "fish.asm", "--method", "cascade", "--tolerance"
    assert_refused(run(*train, "2mm"), "--scale")
    assert_refused(run(*train, "2cm", "--scale", "0.5mm"), "in mm")
    assert_refused(run(*train, "2"), "with its unit")
    assert_refused(run(*train, "0px"), "such as 5%")
    assert "is ok only if" in run(*train, "2mm", "--scale", "0.5mm").err
    model = asm.load_model("fish.asm")
    assert model.training.tolerance == "2mm"
    assert model.error_model.limit * np.median(radius(FISH.shapes)) == pytest.approx(4, rel=0.001)


def test_one_image_is_too_few_for_a_tolerance():
    with pytest.raises(asm.ActiveShapeError, match="too few"):
        asm.train(FISH.subset([0]), "cascade", tolerance="5%")


def test_real_units_follow_whatever_is_steady_and_a_share_follows_the_reference():
    zooms = np.geomspace(1, 4, len(FISH))
    zoomed = replace(FISH, shapes=FISH.shapes[0] * zooms[:, None, None])
    size = radius(FISH.shapes[0])
    assert limit_of("2mm", replace(zoomed, scales=0.5 / zooms)) == (pytest.approx(4 / size), False)
    assert limit_of("2mm", replace(zoomed, scales=np.full(len(FISH), 0.5))) == (4, True)
    assert limit_of("10 %", zoomed) == (0.1, False)
    length = np.linalg.norm(FISH.shapes[0, 0] - FISH.shapes[0, 4])
    with_reference = zoomed.with_scheme(replace(FISH.scheme, reference=(0, 4)))
    assert limit_of("10%", with_reference) == (pytest.approx(0.1 * length / size), False)


@given(st.integers(0, 999), st.floats(0, 0.4), st.floats(0.005, 0.1))
def test_the_chance_of_being_within_a_limit_is_calibrated_even_if_errors_are_of_two_kinds(seed, gross, limit):
    rng = np.random.default_rng(seed)
    doubts = rng.normal(0, 0.3, 600)
    errors = np.exp(rng.normal(doubts - 5, 0.3) + 3 * (rng.random(600) < gross))
    learned = learn_error_model(doubts[:400], errors[:400, None, None])
    chances = [learned.chance(limit, doubt) for doubt in doubts[400:]]
    assert np.mean(chances) == pytest.approx((errors[400:] < limit).mean(), abs=0.12)
    assert max(chances) < 1 and learned.limit is None


def ladders(count, seed):
    """Seven rungs are marked. In every third image another one follows, at either end."""
    rng, images, shapes = np.random.default_rng(seed), [], []
    for number in range(count):
        image, (x, y) = background(rng, 120, 220), rng.integers((35, 35), (45, 50))
        for rung in range(-(number % 6 == 0), 7 + (number % 6 == 3)):
            image[y + 20 * rung : y + 20 * rung + 9, x : x + 40] = np.linspace(130, 250, 40)
        images.append(image)
        shapes.append([(x + 40 * side - 0.5, y + 20 * rung + 4) for rung in range(7) for side in (0, 1)])
    return asm.Dataset.from_arrays(images, shapes)


def test_a_fit_that_may_be_one_part_off_has_a_low_score(drawn_model):
    model, unseen = asm.train(ladders(24, 0), "cascade"), ladders(24, 1)
    assert drawn_model.error_model.limit is None
    assert 0 < model.error_model.limit * radius(unseen.shapes[0]) < 20
    report = asm.evaluate(model, unseen)
    is_off = report.errors > 10
    assert is_off.any()
    assert report.scores[is_off].max() < min(0.9, np.median(report.scores[~is_off]))


def test_points_that_vote_for_different_parts_come_to_agree_and_keep_their_detail():
    rng = np.random.default_rng(0)
    *shapes, shape = rng.normal(ladders(1, 0).shapes[0], 0.7, (31, 14, 2))
    z, strays = to_complex(shape), np.isin(np.arange(14), (2, 7, 11))
    votes = Votes(np.array([z, z + 20j]), np.array([0.6 - 0.3 * strays, 0.4 + 0.3 * strays]), 4.0)
    assert abs(votes.peaks() - z).max() == pytest.approx(20, abs=0.01)
    assert abs(agreed(votes, np.arange(14), asm.ShapeModel.learn(shapes)).peaks() - z).max() < 0.01


def test_a_row_that_is_not_ok_is_listed_first_however_usual_its_shape(drawn_model):
    def row(ok, shape):
        points = np.c_[shape, np.full(len(shape), 0.9)].ravel().astype(str).tolist()
        return Row("a.png", 0, "0", ok, "0.5", points, {"reason": ""})

    rows = [row(True, UNSEEN.shapes[0][::-1]), row(False, UNSEEN.shapes[0])]
    write_checklist([(Input("a.png", "a"), rows)], drawn_model, Path("check.csv"))
    assert [each["ok"] for each in table(Path("check.csv").read_text())] == ["false", "true"]


@pytest.mark.parametrize("output", ["found.csv", "found.tps"])
def test_the_list_to_check_has_the_worst_first(drawn_model, output):
    drawn_model.save("fish.asm")
    Path("in").mkdir()
    images = {"a": UNSEEN.image(0), "b": smudged(1), "c": UNSEEN.image(2), "d": background(np.random.default_rng(0))}
    for name, image in images.items():
        asm.save_picture(image, f"in/{name}.png")
    locate = "locate", "in", "-m", "fish.asm"
    assert run(*locate, "-o", output, "--check", "lists/check.csv").status == 0
    rows = table(Path("lists/check.csv").read_text())
    assert [(row["image"], row["ok"]) for row in rows[:2]] == [("../in/d.png", "false"), ("../in/b.png", "true")]
    assert len(rows) == 4 and rows[1]["least_sure_point"].startswith("tail")
    assert_refused(run(*locate, "-o", "other.csv", "--check", "lists/check.csv"), "--overwrite")
    assert_refused(run(*locate, "-o", "other.csv", "--check", "other.csv"), "a name of its own")
    assert_refused(run(*locate, "--check", "check.csv"), "-o FILE")
    Path("mine.csv").write_text("my notes")
    assert_refused(run(*locate, "-o", "other.csv", "--check", "mine.csv", "--resume"), "--overwrite")
