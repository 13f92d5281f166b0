import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from command import assert_refused, run, table
from drawn import FISH, NAMES, drawn_dataset
from hypothesis import given, settings
from hypothesis import strategies as st

import activeshape as asm
from activeshape.analysis.evaluation.anova import Anova
from activeshape.geometry import to_points

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SHAPE = FISH * 100 + 300


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def marks(shapes, **parts):
    return asm.Dataset.from_arrays([f"{row}.png" for row in range(len(shapes))], shapes, **parts)


def varied(count, seed=0):
    return SHAPE + np.random.default_rng(seed).normal(0, 2, (count, *SHAPE.shape))


def shape_figures(found, truth):
    return asm.compare(marks(found), marks(truth)).summary()["shape"]


def test_the_anova_gives_the_published_figures_of_shrout_and_fleiss():
    anova = Anova.of(np.array([[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]]))
    assert anova.squares / anova.freedom == pytest.approx([11.24, 32.49, 1.02], abs=0.005)
    assert (anova.repeatability, anova.agreement) == pytest.approx((0.17, 0.29), abs=0.005)


def test_the_procrustes_anova_of_two_sets_of_marks_is_geomorphs():
    """From geomorph 4.0.8: `gpagen`, then `procD.lm(coords ~ object + set)`, on the same shapes."""
    waves = np.sin(np.arange(2 * 8 * SHAPE.size) ** 2.0).reshape(2, 8, *SHAPE.shape)
    rows = shape_figures(SHAPE + 4 * waves[0] + 2 * waves[1] + np.eye(len(SHAPE), 2), SHAPE + 4 * waves[0])[
        "anova"
    ].values()
    assert [row["df"] for row in rows] == [7, 1, 7]
    assert [row["sum_of_squares"] for row in rows] == pytest.approx([0.0163853, 0.000138796, 0.000764359], rel=0.005)


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 999), st.floats(0.5, 1.2), st.floats(0.9, 1.1))
def test_shrunken_and_enlarged_shapes_are_measured_as_such_in_any_pose_and_side(seed, shrinkage, size):
    truth, rng = varied(20, seed), np.random.default_rng(seed)
    found = size * (truth.mean(0) + shrinkage * (truth - truth.mean(0)))
    turns, sides = np.exp(2j * np.pi * rng.random((20, 1))), np.where(np.arange(20) < 5, -1, 1)[:, None]
    found, truth = (to_points((each[..., 0] * sides + 1j * each[..., 1]) * turns) for each in (found, truth))
    figures = shape_figures(found, truth)
    assert figures["variance_ratio"] == pytest.approx(shrinkage**2, rel=0.01)
    assert figures["centroid_size_bias"] == pytest.approx(size - 1, abs=0.003)
    assert figures["component_correlations"] == pytest.approx([1] * 3, abs=0.001)
    assert figures["mean_shape_bias"] < 0.001


@pytest.mark.parametrize("noise", [0, 1, 2])
def test_the_noise_in_the_true_marks_is_estimated(noise):
    objects = varied(200)
    marked = np.random.default_rng(1).normal(objects, noise)
    assert shape_figures(objects, marked)["noise_share"] == pytest.approx(noise**2 / (4 + noise**2), abs=0.06)


def test_repeats_in_one_file_have_the_repeatability_of_their_noise():
    objects = varied(150)
    repeats = np.random.default_rng(1).normal(objects, 1, (3, *objects.shape))
    asm.write_dataset(asm.Dataset.from_arrays(marks(objects).sources * 3, np.concatenate(repeats)), "thrice.csv")
    second, third = json.loads(run("evaluate", "thrice.csv", "--repeats", "--json").out)
    assert (third["model"], second["shape_of_all_sets"]["sets"]) == ("repeat 3", 3)
    for figures in second["shape"], second["shape_of_all_sets"]:
        assert figures["repeatability"] == pytest.approx(4 / (4 + 1), abs=0.02)
    assert "all 3 sets" in run("evaluate", "thrice.csv", "--repeats").out
    asm.write_dataset(marks(objects), "once.csv")
    assert_refused(run("evaluate", "once.csv", "--repeats"), "more than once")


def test_shrinkage_is_said_and_a_measurement_has_its_slope():
    truth = varied(30)
    scheme = asm.Scheme(names=NAMES, measurements={"span": {"distance": [0, 6]}})
    asm.write_dataset(marks(truth), "truth.csv")
    asm.write_dataset(marks((truth + truth.mean(0)) / 2, scheme=scheme), "found.csv")
    assert "have 25% of the variance" in run("evaluate", "found.csv", "truth.csv").err
    span = json.loads(run("evaluate", "found.csv", "truth.csv", "--json").out)["measurements"]["span"]
    assert (span["slope"], span["icc"]) == pytest.approx((0.5, 0.8), abs=0.01)


def test_incomplete_objects_are_left_out_and_too_few_give_no_figures():
    truth = varied(6)
    truth[:, 8], truth[0, 1] = np.nan, np.nan
    assert shape_figures(truth + 1, truth)["count"] == 5
    assert shape_figures(truth[:3], truth[:3]) is None
    assert shape_figures(truth[:, 2:4], truth[:, 2:4]) is None
    assert shape_figures(varied(4), [SHAPE] * 4)["variance_ratio"] is None


def test_fits_that_are_not_ok_and_points_of_another_name_are_named():
    Path("found.csv").write_text(
        "image,frame,object,ok,score,a_x,a_y,b_x,b_y,reason\n"
        "1.png,0,0,true,0.9,1,1,9,9,\n2.png,0,0,false,0.2,1,1,9,9,it is blurred\n3.png,0,,false,,,,,,nothing found\n"
    )
    Path("truth.csv").write_text("image,A_x,A_y,b_x,b_y\n" + "".join(f"{row}.png,1,1,9,9\n" for row in (1, 2, 3)))
    outcome = run("evaluate", "found.csv", "truth.csv", "--report", "page.html")
    assert "a and the truth's A" in outcome.err and "Not compared: A." in outcome.out
    assert "Of those, fitted but not ok 1" in " ".join(outcome.out.split())
    assert "it is blurred" in Path("page.html").read_text(encoding="utf-8")


def test_the_held_out_landmarks_are_written_and_give_the_same_figures():
    fish = drawn_dataset(10)
    asm.write_dataset(fish.with_scheme(replace(fish.scheme, measurements={"span": {"distance": [0, 6]}})), "fish.csv")
    direct = json.loads(run("evaluate", "cascade", "fish.csv", "--folds", 2, "-o", "held.csv", "--json").out)
    assert all(float(row["span_uncertainty"]) > 0 for row in table(Path("held.csv").read_text()))
    again = json.loads(run("evaluate", "held.csv", "fish.csv", "--json").out)
    assert again["error_pixels"] == pytest.approx(direct["error_pixels"], abs=0.002)
    assert again["measurements"]["span"] == pytest.approx(direct["measurements"]["span"], rel=0.01, abs=0.002)
    assert_refused(run("evaluate", "cascade", "fish.csv", "-o", "fish.csv", "--overwrite"), "one that is read")


@pytest.mark.parametrize(
    ("command", "figure", "words"),
    [
        ("measure a.csv --group kind", "group-means", {"_one $x^$", "two"}),
        ("measure a.csv --group kind", "scores-pc1-pc2", {"_one $x^$", "two", "Outlier"}),
        ("evaluate a.csv a.csv", "cumulative-error", {"a.csv"}),
    ],
)
def test_figures_are_saved_with_their_legends(command, figure, words):
    shapes = varied(12)
    shapes[3, 0] += 40
    asm.write_dataset(replace(marks(shapes), columns={"kind": ["_one $x^$", "two"] * 6}), "a.csv")
    assert run(*command.split(), "--figures", "figures").status == 0
    assert words <= set(ElementTree.parse(f"figures/{figure}.svg").getroot().itertext())
    assert Path(f"figures/{figure}.pdf").read_bytes().startswith(b"%PDF")
    assert_refused(run(*command.split(), "--figures", "figures"), "--overwrite")
