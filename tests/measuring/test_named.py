import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import activeshape as asm
from activeshape.analysis.measuring.named import fit_cells, fit_headings, measure_named, point_deviations
from activeshape.geometry import to_complex, to_points

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# A 3-4-5 triangle a, b, c with its right angle at a, and a point d beyond its long side.
SHAPE = np.array([(0, 0), (4, 0), (0, 3), (4, 4)], float)
BY_HAND = {  # the definition, the value, and the power of the scale in it
    "bc": ({"distance": ["b", "c"]}, 5, 1),
    "ab": ({"distance": ["a", "b"]}, 4, 1),
    "corner": ({"angle": ["b", "a", "c"]}, 90, 0),
    "at_b": ({"angle": ["a", "b", "c"]}, 36.869897646, 0),
    "lines": ({"angle": ["a", "d", "b", "a"]}, 135, 0),
    "height": ({"distance_from_line": ["a", "b", "c"]}, 2.4, 1),
    "beyond": ({"distance_from_line": ["d", "b", "c", "a"]}, 3.2, 1),
    "inside": ({"distance_from_line": ["d", "a", "b", "c"]}, -4, 1),
    "path": ({"length": ["a", "b", "d"]}, 8, 1),
    "perimeter": ({"length": 0}, 12, 1),
    "triangle": ({"area": 0}, 6, 2),
    "quadrilateral": ({"area": ["a", "c", "d", "b"]}, 14, 2),
    "cosine": ({"ratio": ["ab", "bc"]}, 0.8, 0),
    "half_c": ({"ratio": ["triangle", "ab"]}, 1.5, 1),
    "less": ({"difference": ["at_b", "corner"]}, -53.130102354, 0),
    "total": ({"sum": ["ab", "bc", "path"]}, 17, 1),
}
SCHEME = asm.Scheme(
    names=tuple("abcd"), contours=[["a", "b", "c", "a"]], measurements={name: row[0] for name, row in BY_HAND.items()}
)


@pytest.mark.parametrize("name", BY_HAND)
def test_each_kind_gives_the_value_worked_by_hand(name):
    _, value, power = BY_HAND[name]
    assert measure_named(SCHEME, SHAPE[None]).values[name] == pytest.approx([value])
    assert measure_named(SCHEME, SHAPE[None], np.array([0.5])).values[name] == pytest.approx([value * 0.5**power])


@given(st.integers(0, 999), st.floats(0, 7), st.complex_numbers(max_magnitude=1e4), st.booleans())
def test_turning_shifting_and_mirroring_change_nothing(seed, turn, shift, mirrored):
    rng = np.random.default_rng(seed)
    points, deviations = to_complex(SHAPE + rng.normal(0, 1, (3, 4, 2))), rng.uniform(0, 1, (3, 4))
    moved = (points.conj() if mirrored else points) * np.exp(1j * turn) + shift
    before, after = (measure_named(SCHEME, to_points(z), None, deviations) for z in (points, moved))
    for name in BY_HAND:
        assert after.values[name] == pytest.approx(before.values[name], abs=1e-6)
        assert after.uncertainties[name] == pytest.approx(before.uncertainties[name], rel=1e-6)


def test_uncertainties_are_the_spread_of_simulated_errors():
    deviations = np.array([0.01, 0.03, 0.02, 0.005])
    shapes = SHAPE + np.random.default_rng(0).normal(0, deviations[:, None], (20000, 4, 2))
    simulated = measure_named(SCHEME, shapes, np.full(len(shapes), 3.0)).values
    stated = measure_named(SCHEME, SHAPE[None], np.array([3.0]), deviations[None]).uncertainties
    assert {name: stated[name][0] for name in BY_HAND} == pytest.approx(
        {name: simulated[name].std() for name in BY_HAND}, rel=0.02
    )


def test_a_less_confident_point_is_less_certain_and_a_persons_is_exact():
    deviations = point_deviations(np.array([0, 0.5, 0.9, 0.99, 1]), 2.0)
    assert (np.diff(deviations) < 0).all()
    assert np.isfinite(deviations).all()
    stated = measure_named(SCHEME, SHAPE[None], None, np.array([[np.nan, np.nan, 0.3, 1]])).uncertainties
    assert stated["bc"] == pytest.approx([0.3])
    assert np.isnan(stated["ab"])


def test_what_cannot_be_measured_is_empty_with_its_reason():
    shapes = np.array([SHAPE] * 4)
    shapes[1, 2], shapes[2, 1] = np.nan, shapes[2, 0]
    named = measure_named(SCHEME, shapes, np.array([1, 1, 1, np.nan]))
    assert np.isnan(named.values["half_c"]).tolist() == [False, True, True, True]
    assert np.isnan(named.values["corner"]).tolist() == [False, True, True, False]
    assert not any(np.isinf(values).any() for values in named.values.values())
    assert named.notes[0] == ""
    assert "bc: point c is missing" in named.notes[1]
    assert "half_c: divides by zero" in named.notes[2]
    assert "corner: its points give no line" in named.notes[2]
    assert "bc: no scale" in named.notes[3]


def test_a_fits_cells_leave_out_absent_points_and_say_when_they_are_pixels():
    fit = asm.Fit(SHAPE, np.full(4, 0.9), 1.0, True, "", SCHEME, absent=(3,))
    row = dict(zip(fit_headings(SCHEME), fit_cells(SCHEME, fit, 0.1, None), strict=True))
    assert (row["bc"], row["path"], row["path_uncertainty"]) == ("5", "", "")
    assert "path: point d is missing" in row["measurement_notes"]
    assert "in pixels" in row["measurement_notes"]


@pytest.mark.parametrize(
    ("measurements", "cause"),
    [
        ({"m": {"distance": ["a", "z"]}}, "'m': .*found 'z'"),
        ({"m": {"distance": ["a", "b", "c"]}}, "expected 2 points"),
        ({"m": {"angle": "abc"}}, "a list"),
        ({"m": {"volume": ["a", "b"]}}, "one of the keys distance, angle"),
        ({"m": ["a", "b"]}, "one of the keys"),
        ({"m": {"area": 1}}, "index below 1"),
        ({"m": {"ratio": ["m", "m"]}}, "a circle"),
        ({"m": {"ratio": ["a", "b"]}}, "another measurement, found 'a'"),
        ({"d": {"distance": [0, 1]}, "e": {"area": 0}, "m": {"sum": ["d", "e"]}}, "like units"),
        ({"Score": {"distance": [0, 1]}}, "rename"),
        ({"a_x": {"distance": [0, 1]}}, "rename"),
        ([{"distance": [0, 1]}], "such as"),
    ],
)
def test_a_bad_measurement_is_named_with_its_cause(tmp_path, measurements, cause):
    (tmp_path / "own.json").write_text(json.dumps(SCHEME.to_dict() | {"measurements": measurements}))
    with pytest.raises(asm.ActiveShapeError, match=rf"own\.json: .*{cause}"):
        asm.Scheme.load(tmp_path / "own.json")


def test_measurements_survive_a_model_file_and_a_scheme_file(drawn_model, tmp_path):
    scheme = replace(drawn_model.scheme, measurements={"body": {"area": 0}}, semilandmarks=["brow"])
    replace(drawn_model, scheme=scheme).save(tmp_path / "fish.asm")
    assert asm.load_model(tmp_path / "fish.asm").scheme == scheme == asm.Scheme.from_dict(scheme.to_dict())
    assert scheme.measurements


def test_a_scheme_lends_its_measurements_by_name_or_by_order():
    few = asm.Scheme(names=("c", "b"), measurements={"span": {"distance": ["b", "c"]}})
    assert SCHEME.measured_as(few).measurements == (("span", "distance", (1, 2)),)
    assert asm.Scheme.numbered(4).measured_as(SCHEME) == SCHEME
    with pytest.raises(asm.ActiveShapeError, match="found 'a'"):
        few.measured_as(SCHEME)


def test_the_order_of_a_files_keys_changes_no_value():
    scheme = asm.Scheme.from_dict(json.loads(json.dumps(SCHEME.to_dict(), sort_keys=True)))
    assert measure_named(scheme, SHAPE[None]).values == measure_named(SCHEME, SHAPE[None]).values


def test_a_built_in_scheme_can_be_extended():
    scheme = asm.Scheme.from_dict({"extends": "ibug68", "measurements": {"nose": {"distance": [27, "nose_tip"]}}})
    assert replace(scheme, measurements=()) == asm.Scheme.load("ibug68")
    assert scheme.measurements == (("nose", "distance", (27, 30)),)


def test_the_skull_angles_of_real_patients_are_near_the_textbook_norms(data):
    values = asm.measure(asm.read_dataset(data / "skulls" / "index.csv", scheme="isbi19")).named.values
    norms = {"SNA": 82, "SNB": 80, "ANB": 2, "FMA": 25, "SN_GoGn": 32, "facial_angle": 88, "gonial_angle": 130}
    assert {name: values[name].mean() for name in norms} == pytest.approx(norms, abs=4)
    assert np.corrcoef(values["ANB"], values["convexity"])[0, 1] > 0.9


def test_the_skull_angles_are_near_the_truth_and_within_their_uncertainties(data):
    training, test = (asm.read_dataset(data / "skulls/index.csv", scheme="isbi19", only=s) for s in ("train", "test"))
    figures = asm.evaluate(asm.train(training, "cascade"), test).summary()["measurements"]
    for name in "SNA", "SNB", "ANB":
        assert figures[name]["error"] < 2.1
        assert figures[name]["within_two_uncertainties"] >= 0.9
        assert figures[name]["uncertainty"] < 2 * figures[name]["deviation"]
