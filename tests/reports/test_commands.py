import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from command import run
from drawn import NAMES, drawn_dataset

import activeshape as asm

FISH = drawn_dataset(6, seed=1)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    asm.write_dataset(FISH, "fish.json")


@pytest.fixture
def trained(files, drawn_model):
    drawn_model.save("fish.asm")


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_evaluate_prints_a_table_or_json_of_the_same_figures(trained):
    figures = json.loads(run("evaluate", "fish.asm", "fish.json", "--json", "--scale", 0.5).out)
    assert (figures["model"], figures["objects"], figures["missed"]) == ("fish.asm", 6, 0)
    assert figures["error_units"]["mean"] == pytest.approx(figures["error_pixels"]["mean"] / 2)
    text = run("evaluate", "fish.asm", "fish.json", "--scale", 0.5, "--unit", "mm").out
    printed = next(line for line in text.splitlines() if line.startswith("Mean error in real units"))
    assert printed.endswith(" mm")
    assert float(printed.split()[-2]) == pytest.approx(figures["error_units"]["mean"], rel=0.01)


def test_evaluate_compares_a_model_with_a_cross_validated_method(trained, tmp_path):
    outcome = run("evaluate", "fish.asm", "cascade", "fish.json", "--json", "--points", "eye,0", "--report", "r.html")
    model, method = json.loads(outcome.out)
    assert (model["folds"], method["folds"]) == (None, 5)
    assert list(method["point_error_pixels"]) == ["snout", "eye"]
    assert "Cross-validated (cascade) in 5 folds, split by image" in (tmp_path / "r.html").read_text()


def test_evaluate_says_when_the_test_is_the_training_set_and_folds_mend_it(trained):
    asm.write_dataset(drawn_dataset(4, seed=0), "own/fish.json")
    assert "was trained on 4 of these shapes" in run("evaluate", "fish.asm", "own/fish.json").err
    figures = json.loads(run("evaluate", "fish.asm", "own/fish.json", "--folds", 2, "--json").out)
    assert (figures["folds"], figures["seen_in_training"]) == (2, 0)


def test_folds_are_trained_with_all_of_a_models_settings(files, monkeypatch):
    asm.train(FISH, "multires", rotation=45, levels=2, window=(5, 3)).save("fish.asm")
    records = []

    def train(*arguments, **options):
        records.append((model := asm.train(*arguments, **options)).training)
        return model

    monkeypatch.setattr("activeshape.analysis.evaluation.evaluating.train", train)
    assert run("evaluate", "fish.asm", "fish.json", "--folds", 2).status == 0
    assert [(record.rotation, record.options["window"]) for record in records] == [(45, (5, 3))] * 2


def test_evaluate_names_a_missing_image(trained):
    gone = asm.read_dataset("fish.json").sources[3]
    gone.unlink()
    outcome = run("evaluate", "fish.asm", "fish.json")
    assert (outcome.status, outcome.out) == (1, "")
    assert gone.name in outcome.err


def test_inspect_describes_a_model(trained):
    out = run("inspect", "fish.asm").out
    assert all(text in out for text in ("cascade", "16 shapes", "Held-out error", "8 eye"))


@pytest.mark.parametrize("name", ["shape.html", "shape.png", "shape.svg", "shape.pdf"])
def test_inspect_draws_annotations(files, tmp_path, name):
    outcome = run("inspect", "fish.json", "-o", name, "--modes", 2)
    assert outcome.status == 0
    assert "8 eye" in outcome.out
    assert (tmp_path / name).stat().st_size > 5000


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("shapes", "points"), [(1, 9), (5, 2)])
def test_inspect_draws_the_smallest_sets(files, tmp_path, shapes, points):
    asm.write_dataset(asm.Dataset.from_arrays(FISH.sources[:shapes], FISH.shapes[:shapes, :points]), "few/few.csv")
    assert run("inspect", "few/few.csv", "-o", "few.html").status == 0
    assert "Modes of variation" not in (tmp_path / "few.html").read_text()


def test_measure_writes_a_row_an_object(files):
    rows, measured = table(run("measure", "fish.json", "--scale", 0.1, "--modes", 2).out), asm.measure(FISH)
    expected = {
        "centroid_size_px": measured.centroid_sizes,
        "centroid_size": measured.centroid_sizes / 10,
        "pc2": measured.scores[:, 1],
        "eye_y": measured.coordinates[:, 8, 1],
    }
    for column, values in expected.items():
        np.testing.assert_allclose([float(row[column]) for row in rows], values, atol=1e-4)
    assert "pc3" not in rows[0]


def test_measure_scores_on_a_models_modes(trained, drawn_model):
    scores = [float(row["pc1"]) for row in table(run("measure", "fish.json", "-m", "fish.asm").out)]
    expected = [drawn_model.shape_model.scores(shape)[0] / np.sqrt(len(NAMES)) for shape in FISH.shapes]
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_measure_refuses_a_model_of_other_points(trained):
    asm.write_dataset(replace(FISH, scheme=asm.Scheme(names=("gill", *NAMES[1:]))), "odd/odd.csv")
    assert "found 'gill'" in run("measure", "odd/odd.csv", "-m", "fish.asm").err


def test_names_in_the_table_are_not_formulas(files):
    scheme = asm.Scheme(names=("=1+1", *NAMES[1:]))
    asm.write_dataset(replace(FISH, scheme=scheme, groups=["@a,b"] * 6), "odd/odd.csv")
    row = table(run("measure", "odd/odd.csv").out)[0]
    assert row["subject"] == "'@a,b"
    assert "'=1+1_x" in row


def test_masks_of_images_with_one_name_stay_apart(files, tmp_path):
    paths = ["a/x.png", "b/x.png", "b/x.png", "b/x.jpg"]
    for path in paths:
        asm.save_picture(FISH.image(0), path)
    asm.write_dataset(asm.Dataset.from_arrays(paths, FISH.shapes[:4], scheme=FISH.scheme), "same.json")
    assert run("measure", "same.json", "--masks", "masks").status == 0
    assert len(list(tmp_path.glob("masks/*/*.png"))) == 4
    mask = asm.read_image("masks/a/x-object0-mask0.png")
    np.testing.assert_array_equal(mask, 255 * asm.contour_masks(FISH.shapes[0], FISH.scheme, (240, 200))[0])
    assert "already exists" in run("measure", "same.json", "--masks", "masks").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate absent.asm fish.json", "absent.asm"),
        ("evaluate fish.asm", "expected annotations"),
        ("evaluate fish.asm fish.json --report fish.json", "ending in .html"),
        ("evaluate fish.asm fish.json --points gill", "'gill'"),
        ("evaluate fish.asm fish.json --scale 0", "positive"),
        ("inspect fish.json -o shape.doc", "expected .html"),
        ("inspect fish.asm -o fish.json", "already exists"),
        ("measure fish.json -o fish.json --overwrite", "ending in .csv"),
    ],
)
def test_mistakes_get_one_line(trained, arguments, message):
    outcome = run(*arguments.split())
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert message in outcome.err
