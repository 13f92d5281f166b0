import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import activeshape as asm
from activeshape.analysis.measuring.named import fit_cells, fit_headings, measure_named
from activeshape.analysis.measuring.uncertainty import propagate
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
    "median": ({"distance": ["a", "middle"]}, 2.5, 1),
    "against": ({"signed_distance": ["b", "c", "a", "b"]}, -5, 1),
    "along": ({"signed_distance": ["b", "c", "a", "c"]}, 5, 1),
    "longest": ({"largest": ["ab", "bc", "height"]}, 5, 1),
    "sharpest": ({"smallest": ["corner", "at_b"]}, 36.869897646, 0),
    "total": ({"sum": ["ab", "bc", "path"]}, 17, 1),
}
SCHEME = asm.Scheme(
    names=tuple("abcd"),
    contours=[["a", "b", "c", "a"]],
    measurements={name: row[0] for name, row in BY_HAND.items()} | {"middle": {"midpoint": ["b", "c"]}},
)


@pytest.mark.parametrize("name", BY_HAND)
def test_each_kind_gives_the_value_worked_by_hand(name):
    _, value, power = BY_HAND[name]
    assert measure_named(SCHEME, SHAPE[None]).values[name] == pytest.approx([value])
    assert measure_named(SCHEME, SHAPE[None], np.array([0.5])).values[name] == pytest.approx([value * 0.5**power])


@given(st.integers(0, 999), st.floats(0, 7), st.complex_numbers(max_magnitude=1e4), st.booleans())
def test_turning_shifting_and_mirroring_change_nothing(seed, turn, shift, mirrored):
    rng = np.random.default_rng(seed)
    points = to_complex(SHAPE + rng.normal(0, 1, (3, 4, 2)))
    moved = (points.conj() if mirrored else points) * np.exp(1j * turn) + shift
    before, after = (measure_named(SCHEME, to_points(z)) for z in (points, moved))
    for name in BY_HAND:
        assert after.values[name] == pytest.approx(before.values[name], abs=1e-6)


@pytest.mark.parametrize(
    ("definition", "degrees"),
    [
        ({"signed_angle": ["b", "a", "c"]}, 90),  # from right to down is clockwise
        ({"signed_angle": ["a", "d", "a", "b"]}, -45),
        ({"angle_to_vertical": ["b", "c"]}, 53.130102354),  # its top leans to the right
        ({"angle_to_vertical": ["c", "b"]}, 53.130102354),
        ({"angle_to_horizontal": ["d", "c"]}, 14.036243468),  # its right end is lower
    ],
)
def test_signed_angles_are_positive_clockwise(definition, degrees):
    scheme = replace(SCHEME, measurements={"m": definition})
    assert measure_named(scheme, np.array([SHAPE, SHAPE * (-1, 1)])).values["m"] == pytest.approx([degrees, -degrees])


def test_the_largest_and_smallest_name_their_winner_and_a_midpoint_has_no_column():
    named = measure_named(SCHEME, np.array([SHAPE, SHAPE * (1, np.nan)]))
    assert named.winners == {"longest": ["bc", ""], "sharpest": ["at_b", ""]}
    assert "longest_from" in fit_headings(SCHEME) and "middle" not in fit_headings(SCHEME)


def test_the_cobb_angle_is_between_the_two_most_tilted_vertebrae():
    tilts = np.zeros(17)
    tilts[[4, 5, 10, 11]] = 22, 15, -9, -18
    corners = np.array([-2 - 1j, 2 - 1j, -2 + 1j, 2 + 1j]) * np.exp(1j * np.radians(tilts))[:, None]
    spine = to_points((corners + 3j * np.arange(17)[:, None]).ravel())
    named = measure_named(asm.Scheme.load("spine68"), spine[None])
    assert named.values["cobb"] == pytest.approx([40])
    assert named.winners == {"largest_tilt": ["T5_tilt"], "smallest_tilt": ["T12_tilt"]}


def spreads(model, shape, confidence=0.9, patterns=None, **measurements):
    if patterns is not None:
        model = replace(model, correction=replace(model.correction, patterns=np.float32(patterns)))
    scheme = replace(model.scheme, measurements=measurements)
    found = propagate(scheme, model, shape[None], np.full((1, len(shape)), confidence), np.array([2.0]))
    return {name: values[0] for name, values in found.items()}


def test_errors_that_move_together_leave_a_distance_as_it_is(drawn_model):
    shape, span = 50 * drawn_model.mean_shape, {"distance": [0, 6]}
    together = np.ones((1, len(shape), 2))
    apart = together * np.where(np.arange(len(shape)) == 6, -1, 1)[:, None]
    assert spreads(drawn_model, shape, patterns=together, span=span)["span"] < 1e-9
    assert spreads(drawn_model, shape, patterns=apart, span=span)["span"] > 0.3


def test_a_less_confident_fit_is_less_certain_and_a_persons_points_are_exact(drawn_model):
    shape = 50 * drawn_model.mean_shape
    stated = [spreads(drawn_model, shape, chance, m={"angle": [0, 3, 6]})["m"] for chance in (0, 0.5, 0.9, 1, np.nan)]
    assert (np.diff(stated) < 0).all() and stated[-1] == 0


@pytest.mark.parametrize("mirrored", [False, True])
def test_an_uncertainty_is_the_same_for_a_turned_or_mirrored_fit_and_where_an_angle_wraps(drawn_model, mirrored):
    model, points = replace(drawn_model, both_sides=True), 50 * to_complex(drawn_model.mean_shape)
    moved = points.conj() if mirrored else points
    moved = (
        moved * abs(moved[6] - moved[0]) / (moved[6] - moved[0]) + 300
    )  # level, where the angle jumps from 90 to -90
    measurements = {"tilt": {"angle_to_vertical": [0, 6]}, "body": {"area": 0}}
    before, after = (spreads(model, to_points(z), **measurements) for z in (points, moved))
    assert after == pytest.approx(before)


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
        ({"m": {"volume": ["a", "b"]}}, "one of the keys distance, .*angle"),
        ({"m": ["a", "b"]}, "one of the keys"),
        ({"m": {"area": 1}}, "index below 1"),
        ({"m": {"ratio": ["m", "m"]}}, "a circle"),
        ({"m": {"ratio": ["a", "b"]}}, "another measurement, found 'a'"),
        ({"d": {"distance": [0, 1]}, "e": {"area": 0}, "m": {"sum": ["d", "e"]}}, "like units"),
        ({"a": {"midpoint": [0, 1]}}, "new name for a midpoint"),
        ({"p": {"midpoint": [0, 1]}, "m": {"sum": ["p", "p"]}}, "another measurement, found 'p'"),
        ({"d": {"distance": [0, 1]}, "m": {"largest": ["d", "d"]}, "m_from": {"area": 0}}, "rename"),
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


def test_odi_and_mw_are_those_of_the_challenge(data):
    skulls = asm.read_dataset(data / "skulls" / "index.csv", scheme="isbi19")
    values, points = asm.measure(skulls).named.values, dict(enumerate(to_complex(skulls.shapes).T, 1))
    lines = {(a, b): points[b] - points[a] for a, b in ((6, 5), (8, 10), (17, 18), (4, 3), (11, 12))}
    odi = abs(np.angle(lines[6, 5] / lines[8, 10], True)) + np.angle(lines[17, 18] / lines[4, 3], True)
    assert values["ODI"] == pytest.approx(odi)
    assert abs(values["MW"]) == pytest.approx(abs(lines[11, 12]))
    assert (np.sign(values["MW"]) == np.sign(lines[11, 12].real)).mean() > 0.9  # the films all face right


def test_the_skull_angles_are_near_the_truth_and_within_their_uncertainties(data):
    training, test = (asm.read_dataset(data / "skulls/index.csv", scheme="isbi19", only=s) for s in ("train", "test"))
    figures = asm.evaluate(asm.train(training, "cascade"), test).summary()["measurements"]
    for name in "SNA", "SNB", "ANB":
        assert figures[name]["error"] < 2.1
        assert figures[name]["within_two_uncertainties"] >= 0.9
        assert figures[name]["uncertainty"] < 2 * figures[name]["deviation"]
