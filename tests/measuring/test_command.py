import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from command import assert_refused, run, table
from drawn import NAMES, drawn_dataset
from PIL import Image

import activeshape as asm
from activeshape.analysis.measuring.overlays import MEASURE_COLOUR

FISH = drawn_dataset(6, seed=1)
MEASUREMENTS = {"length": {"distance": ["snout", "vent"]}, "Y_axis": {"angle": ["brow", "snout", "belly"]}}
LENGTHS = np.linalg.norm(FISH.shapes[:, 0] - FISH.shapes[:, 6], axis=1)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [f"images/{row}.png" for row in range(len(FISH))]
    for row, name in enumerate(names):
        asm.save_picture(FISH.image(row), name)
    asm.write_dataset(asm.Dataset.from_arrays(names, FISH.shapes, scheme=asm.Scheme(names=NAMES)), "fish.csv")
    Path("scheme.json").write_text(json.dumps({"names": NAMES, "measurements": MEASUREMENTS}))


def column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


def test_measurements_are_columns_in_real_units_or_said_to_be_pixels():
    rows = table(run("measure", "fish.csv", "--scheme", "scheme.json", "--scale", 0.1).out)
    np.testing.assert_allclose(column(rows, "length"), LENGTHS / 10)
    outcome = run("measure", "fish.csv", "--scheme", "scheme.json")
    np.testing.assert_allclose(column(table(outcome.out), "length"), LENGTHS)
    assert "in pixels" in outcome.err


def test_a_specimen_with_no_scale_gets_no_length():
    Path("scales.csv").write_text("image,scale\n" + "".join(f"{row}.png,{row}\n" for row in range(1, 6)))
    outcome = run("measure", "fish.csv", "--scheme", "scheme.json", "--scale", "scales.csv")
    rows = table(outcome.out)
    np.testing.assert_allclose(column(rows, "length"), LENGTHS * [np.nan, 1, 2, 3, 4, 5])
    assert (rows[0]["measurement_notes"], bool(rows[0]["Y_axis"])) == ("length: no scale", True)
    assert "0.png" in outcome.err


def test_a_ruler_gives_the_scale_and_is_no_part_of_the_shape():
    rows = table(run("measure", "fish.csv", "--scheme", "scheme.json", "--scale", "snout,vent=30").out)
    np.testing.assert_allclose(column(rows, "length"), 30)
    assert "snout_x" not in rows[0]
    assert "snout_x" in run("measure", "fish.csv", "--scale", "snout,vent=30", "--without", "").out


def test_a_model_without_measurements_takes_a_schemes(drawn_model):
    drawn_model.save("fish.asm")
    rows = table(run("measure", "fish.csv", "-m", "fish.asm", "--scheme", "scheme.json").out)
    np.testing.assert_allclose(column(rows, "length"), LENGTHS)


def test_locate_and_measure_state_the_same_values_and_uncertainties(drawn_model):
    drawn_model.save("fish.asm")
    assert (
        run("locate", "images", "-m", "fish.asm", "--scheme", "scheme.json", "--scale", 0.1, "-o", "a.csv").status == 0
    )
    located = table(Path("a.csv").read_text())
    outcome = run("measure", "a.csv")
    np.testing.assert_allclose(column(located, "length"), LENGTHS / 10, rtol=0.05)
    for name in "length", "length_uncertainty", "Y_axis", "Y_axis_uncertainty":
        assert (column(located, name) > 0).all()
        np.testing.assert_allclose(column(table(outcome.out), name), column(located, name), rtol=0.005)
    assert "_given" not in outcome.out


@pytest.mark.parametrize("command", ["measure a.csv -o b.csv", "convert a.csv b.csv"])
def test_a_new_scale_leaves_no_length_in_the_old_one(drawn_model, command):
    drawn_model.save("fish.asm")
    run("locate", "images", "-m", "fish.asm", "--scheme", "scheme.json", "-o", "a.csv")
    Path("bare.json").write_text(json.dumps({"names": NAMES}))
    outcome = run(*command.split(), "--scale", 0.1, "--scheme", "bare.json")
    assert "length" not in Path("b.csv").read_text() and "length, Y_axis" in outcome.err
    outcome = run(*command.split(), "--scale", 0.1, "--overwrite")
    before, after = (table(Path(name).read_text()) for name in ("a.csv", "b.csv"))
    for name in "length", "length_uncertainty":
        np.testing.assert_allclose(column(after, name), column(before, name) / 10, rtol=0.01)
    assert "pixels" not in Path("b.csv").read_text() and "left out" not in outcome.err


def test_the_users_columns_are_carried_and_joined_and_none_is_lost():
    own = {"species": "aabbab", "length": "123456", "frame": "001122", "time": "004488", "object": "757575"}
    asm.write_dataset(replace(asm.read_dataset("fish.csv"), columns=own), "own.csv", "plain")
    Path("more.csv").write_text("file;sex\n" + "".join(f"{row};{'FM'[row % 2]}\n" for row in range(6)))
    rows = table(run("measure", "own.csv", "--scheme", "scheme.json", "--join", "more.csv").out)
    expected = own | {"sex": "FMFMFM"}
    expected["length_given"] = expected.pop("length")
    assert {name: "".join(row[name] for row in rows) for name in expected} == expected


def test_a_mirror_image_is_named_and_marked_in_the_table():
    fish = drawn_dataset(20)
    fish.shapes[3, :, 0] *= -1
    asm.write_dataset(replace(fish, sources=[Path(f"{row}.png") for row in range(20)]), "mixed.json")
    outcome = run("measure", "mixed.json")
    assert [row["reflected"] for row in table(outcome.out)] == ["false"] * 3 + ["true"] + ["false"] * 16
    assert "3.png" in outcome.err
    assert "reflected" not in run("measure", "mixed.json", "--no-reflect").out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--slide", "expected a contour"),
        ("--without gill", "'gill'"),
        ("--report page.html --group sex", "column to group by"),
        ("--group sex", "--report"),
        ("--report page.pdf", "ending in .html"),
        ("--join absent.csv", "absent.csv"),
    ],
)
def test_mistakes_get_one_line(options, cause):
    assert_refused(run("measure", "fish.csv", *options.split()), cause)


def test_a_point_that_no_object_has_does_not_stop_the_rest(tmp_path):
    (path := tmp_path / "a.csv").write_text("image,a_x,a_y,b_x,b_y,c_x,c_y\n1.png,0,0,6,8,,\n2.png,0,0,3,4,,\n")
    (scheme := tmp_path / "s.json").write_text(
        '{"names": ["a", "b", "c"], "measurements": {"d": {"distance": [0, 1]}}}'
    )
    outcome = run("measure", path, "--scheme", scheme)
    assert [float(row["d"]) for row in table(outcome.out)] == [10, 5] and "the points c" in outcome.err


@pytest.mark.parametrize(
    ("heading", "scale"), [("scale", 0.5), ("Scale (mm/px)", 0.5), ("scales", 1), ("scale rows", 1)]
)
def test_a_joined_scale_is_applied_and_a_count_of_fish_scales_is_not(heading, scale):
    Path("more.csv").write_text(f"image,{heading}\n" + "".join(f"{row}.png,0.50\n" for row in range(6)))
    rows = table(run("measure", "fish.csv", "--scheme", "scheme.json", "--join", "more.csv").out)
    np.testing.assert_allclose(column(rows, "length"), LENGTHS * scale)
    assert "scale_joined" not in rows[0]


def test_a_measurement_that_is_named_twice_is_refused():
    Path("scheme.json").write_text(Path("scheme.json").read_text().replace("Y_axis", "length"))
    assert_refused(run("measure", "fish.csv", "--scheme", "scheme.json"), "'length' 2 times")
    with pytest.raises(asm.ActiveShapeError, match="'ab' more often"):
        asm.Scheme(names=NAMES, measurements=(("ab", "distance", (0, 1)), ("ab", "distance", (0, 2))))


@pytest.fixture
def located(drawn_model):
    drawn_model.save("fish.asm")
    assert run("locate", "images", "-m", "fish.asm", "-o", "a.csv").status == 0
    return Path("a.csv")


def test_the_scheme_travels_with_any_row_of_the_results(located, drawn_model):
    header, *rows = located.read_text().splitlines(keepends=True)
    Path("some.csv").write_text("".join([header, *rows[:1:-1]]))
    assert run("convert", "some.csv", "again.csv").status == 0
    assert asm.read_dataset("some.csv").scheme == asm.read_dataset("again.csv").scheme == drawn_model.scheme
    outcome = run("measure", "some.csv", "--slide")
    assert outcome.status == 0 and "landmark_scheme" not in outcome.out


def test_a_scheme_is_not_put_on_columns_that_were_moved(located):
    located.write_text(located.read_text().replace("snout_", "?").replace("vent_", "snout_").replace("?", "vent_"))
    with pytest.warns(asm.ActiveShapeWarning, match="landmark_scheme is not used: .*moved"):
        assert not asm.read_dataset(located).scheme.contours


def test_a_later_measurement_gets_the_same_uncertainty_from_the_model_or_says_why_it_has_none(located):
    direct = table(run("locate", "images", "-m", "fish.asm", "--scheme", "scheme.json").out)
    later = table(run("measure", located, "--scheme", "scheme.json", "-m", "fish.asm").out)
    np.testing.assert_allclose(column(later, "length_uncertainty"), column(direct, "length_uncertainty"), rtol=0.005)
    outcome = run("measure", located, "--scheme", "scheme.json")
    assert np.isnan(column(table(outcome.out), "length_uncertainty")).all()
    assert "--model" in outcome.err and "--model" in table(outcome.out)[0]["measurement_notes"]


def test_an_uncertainty_does_not_pass_to_another_measurement_of_the_same_name(drawn_model):
    drawn_model.save("fish.asm")
    run("locate", "images", "-m", "fish.asm", "--scheme", "scheme.json", "-o", "a.csv")
    Path("other.json").write_text(
        json.dumps({"names": NAMES, "measurements": MEASUREMENTS | {"length": {"length": [0, 1]}}})
    )
    rows = table(run("measure", "a.csv", "--scheme", "other.json").out)
    assert np.isnan(column(rows, "length_uncertainty")).all() and (column(rows, "Y_axis_uncertainty") > 0).all()


def test_a_models_modes_get_their_shares_of_the_datas_variance(drawn_model):
    model = drawn_model.shape_model
    shapes = model.mean + np.linspace(-0.1, 0.1, 5)[:, None, None] * model.modes[1]
    shares = asm.measure(asm.Dataset.from_arrays(["a.png"] * 5, shapes), model).variance_shares
    assert shares[:3] == pytest.approx([0, 1, 0], abs=1e-6)


def test_locate_refuses_a_scale_that_fits_two_images_before_it_writes(drawn_model):
    drawn_model.save("fish.asm")
    asm.save_picture(FISH.image(0), "images/day2/0.png")
    Path("scales.csv").write_text("image,scale\n0.png,2\n")
    outcome = run("locate", "images", "-m", "fish.asm", "--scale", "scales.csv", "-o", "a.csv")
    assert_refused(outcome, str(Path("images/0.png")), str(Path("day2/0.png")))
    assert not list(Path().glob("a.csv*"))


def test_a_ruler_and_its_unit_travel_with_the_results(drawn_model):
    drawn_model.save("fish.asm")
    run("locate", "images", "-m", "fish.asm", "--scale", "snout,vent=30mm", "-o", "a.csv")
    assert "snout_x" not in table(run("measure", "a.csv").out)[0]
    assert json.loads(run("evaluate", "a.csv", "fish.csv", "--json").out)["unit"] == "mm"


def test_locate_draws_a_measurement_on_its_overlays(drawn_model):
    drawn_model.save("fish.asm")
    command = "locate", "images/0.png", "-m", "fish.asm", "--scheme", "scheme.json"
    for folder, details, expected in ("plain", "numbers", False), ("lines", "numbers, length", True):
        assert run(*command, "--overlay", folder, "--draw", details).status == 0
        assert (np.array(Image.open(f"{folder}/0-overlay.png")) == MEASURE_COLOUR).all(2).any() == expected
    assert_refused(run(*command, "--overlay", "other", "--draw", "width"), "--draw", "'width'")


def test_locate_tells_a_fit_that_is_not_ok_from_nothing_found(drawn_model):
    drawn_model.save("fish.asm")
    asm.save_picture(np.random.default_rng(0).integers(0, 255, (200, 200), np.uint8), "images/noise.png")
    said = run("locate", "images", "-m", "fish.asm", "--one", "-o", "a.csv").err
    assert "Not ok: 1 other fit" in said and "Nothing was found" not in said
