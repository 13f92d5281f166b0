from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from command import assert_refused, run
from drawn import drawn_dataset
from marking.projects import mark, marks, serving

import activeshape as asm
from activeshape.cli.train import _setting


@pytest.fixture(autouse=True)
def labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = drawn_dataset(12)
    dataset.shapes[7, [1, 2]] = dataset.shapes[7, [2, 1]]
    asm.write_dataset(dataset, "fish.json")


def test_training_reports_its_error_and_label_errors_and_its_results_train_again():
    outcome = run("train", "fish.json", "-o", "fish.asm", "--seed", 3)
    record = asm.load_model("fish.asm").training
    assert (outcome.status, outcome.out, record.seed, record.mirrored) == (0, "", 3, False)
    assert f"Held-out error: {record.held_out_error:.2f} px" in outcome.err
    assert any("label error" in line and "0007" in line for line in outcome.err.splitlines())

    assert run("locate", "fish_images", "-m", "fish.asm", "-o", "results/found.csv").status == 0
    assert_refused(run("train", "results/found.csv", "-o", "again.asm"), "--learn-predictions")
    assert run("train", "results/found.csv", "-o", "again.asm", "--learn-predictions").status == 0
    assert asm.load_model("again.asm").scheme.names == asm.load_model("fish.asm").scheme.names


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("levels=3", ("levels", 3)),
        ("ridge = 1e-2", ("ridge", 0.01)),
        ("window-sizes=16,8,4", ("window_sizes", (16, 8, 4))),
        ("windows=[16, 8]", ("windows", (16, 8))),
        ("pyramid=wavelet", ("pyramid", "wavelet")),
        ("sliding=false", ("sliding", False)),
        ("levels=none", ("levels", None)),
    ],
)
def test_settings(text, expected):
    assert _setting(text) == expected


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["--set", "colour=red"], "colour"),
        (["--set", "levels"], "NAME=VALUE"),
        (["--method", "magic"], "magic"),
        (["--scheme", "muct76"], "76"),
    ],
)
def test_bad_options_are_one_line(arguments, word):
    assert_refused(run("train", "fish.json", "-o", "fish.asm", *arguments), word)
    assert not Path("fish.asm").exists()


@pytest.mark.parametrize(
    "content", [None, b"", b"\x89PNG\r\n", b"LM=2\n1 2\n3 4\nIMAGE=a.png\nLM=1\n1 2\nIMAGE=b.png\n"]
)
def test_bad_annotations_are_one_line(content):
    if content is not None:
        Path("bad.tps").write_bytes(content)
    outcome = run("train", "bad.tps", "-o", "fish.asm")
    assert_refused(outcome, "bad.tps")


def test_a_damaged_image_is_named():
    image = next(Path("fish_images").glob("0003*"))
    image.write_bytes(image.read_bytes()[:500])
    assert_refused(run("train", "fish.json", "-o", "fish.asm"), image.name)


def test_no_file_is_replaced_unasked():
    before = Path("fish.json").read_bytes()
    assert_refused(run("train", "fish.json", "-o", "fish.json"), "--overwrite")
    assert Path("fish.json").read_bytes() == before


def test_several_sources_are_joined_by_point_name():
    more = drawn_dataset(5, seed=1)
    asm.write_dataset(more.with_scheme(asm.Scheme(names=more.scheme.names[::-1])), "more.csv")
    assert run("train", "fish.json", "more.csv", "./more.csv", "-o", "fish.asm", "--method", "cascade").status == 0
    record = asm.load_model("fish.asm").training
    assert record.shapes == 17 and record.held_out_error < 1
    assert_refused(run("train", "fish.json", "more.csv", "-o", "more.csv", "--overwrite"), "is read")


def test_sources_with_other_points_are_refused_with_the_difference():
    more = drawn_dataset(3, seed=1)
    asm.write_dataset(replace(more, scheme=asm.Scheme(names=(*more.scheme.names[:-1], "gill"))), "more.csv")
    outcome = run("train", "fish.json", "more.csv", "-o", "fish.asm")
    assert_refused(outcome, "fish.json", "more.csv", "lacks eye", "also has gill")


@pytest.mark.filterwarnings("ignore:.*cannot hold contours")
def test_a_project_that_nobody_has_checked_is_refused():
    folder = Path("fish_images").resolve()
    asm.write_dataset(replace(asm.read_dataset("fish.json"), confidence=np.full((12, 9), 0.9)), "found.csv")
    assert mark(folder, "--annotations", "found.csv").status == 0
    with serving(folder) as client:
        for image in range(1, 13):
            objects = client.objects(image)
            for point in objects[0]["points"].values():
                point["state"] = "unchecked"
            client.mark(image, marks(objects[0]["points"]))
        assert set(client.statuses()) == {"unchecked"}
    assert_refused(run("train", folder, "-o", "fish.asm"), "only unchecked predictions", "--learn-predictions")
    assert run("train", folder, "-o", "fish.asm", "--method", "cascade", "--learn-predictions").status == 0
