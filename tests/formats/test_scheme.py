import json
from dataclasses import replace

import numpy as np
import pytest
from drawn import FISH

import activeshape as asm
from activeshape._core.limits import MAX_POINTS
from activeshape.formats.results import scheme_cell, scheme_from_cell
from activeshape.model.scheme import BUILT_IN, Scheme, propose_mirror


@pytest.mark.parametrize("name", [name for name in BUILT_IN if Scheme.load(name).detector == "face"])
def test_built_in_partners_swap_left_and_right(name):
    scheme = Scheme.load(name)
    assert len(scheme) == int(name[-2:])
    swapped = [n.replace("left", "@").replace("right", "left").replace("@", "right") for n in scheme.names]
    assert [scheme.names[partner] for partner in scheme.mirror] == swapped
    assert [scheme.names[point] for point in scheme.reference] == ["left_eye_outer", "right_eye_outer"]
    assert Scheme.from_dict(scheme.to_dict()) == scheme
    assert len({scheme, Scheme.load(name)}) == 1


@pytest.mark.parametrize(("name", "index"), [("muct76", 67), ("ibug68", 30), ("bioid20", 14)])
def test_the_nose_tip_has_a_name(name, index):
    assert Scheme.load(name).index("nose_tip") == index


def test_a_file_may_give_points_by_name(put):
    content = {"names": ["l", "m", "r"], "contours": [["l", "m", "r", "l"]], "mirror": ["r", "m", "l"]}
    scheme = Scheme.load(put("own.json", "\ufeff" + json.dumps(content)))
    assert (scheme.contours, scheme.mirror) == (((0, 1, 2, 0),), (2, 1, 0))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"names": ["a", "a"]}', "'a' 2 times"),
        ('{"names": ["a", "b"], "contours": [[0, 2]]}', "index below 2, found 2"),
        ('{"names": ["a", "b", "c"], "mirror": [1, 2, 0]}', "a -> b -> c"),
        ('{"names": ["a", "b"], "mirror": [0]}', "2 mirror partners"),
        ('{"names": ["a", "b"], "reference": [1, 1]}', "2 different"),
        ('{"names": ["a"], "contour": []}', "found 'contour'"),
        ('{"names": "ab"}', "a list as names"),
        (json.dumps({"names": list(map(str, range(MAX_POINTS + 1)))}), "points a shape"),
        ('{"names": ', "in JSON"),
        ("[" * 100_000, "in JSON"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_named_with_its_cause(put, content, cause):
    with pytest.raises(asm.ActiveShapeError, match=rf"own\.json: .*{cause}"):
        Scheme.load(put("own.json", content))


def test_an_unknown_name_lists_the_built_in_ones():
    with pytest.raises(asm.ActiveShapeError, match=r"muct77: .*muct76, imm58"):
        Scheme.load("muct77")


def test_partners_are_proposed_for_a_symmetric_shape_only():
    tilted = np.array([-1, 1.02, 0.01 + 0.8j]) * np.exp(0.2j)
    assert propose_mirror(np.c_[tilted.real, tilted.imag]) == (1, 0, 2)
    assert propose_mirror(FISH) is None
    assert propose_mirror(np.zeros((1, 2))) is None


@pytest.mark.parametrize(
    ("folder", "name"), [("imm", "imm58"), ("bioid", "bioid20"), ("300w", "ibug68"), ("wings", None)]
)
def test_proposed_partners_on_real_shapes(data, folder, name):
    shapes = asm.read_dataset(data / folder / "index.csv").shapes
    assert propose_mirror(shapes.mean(0)) == (name and Scheme.load(name).mirror)


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("change", [{}, {"name": "", "contours": ()}, {"measurements": {"d": {"distance": [0, 1]}}}])
def test_a_scheme_near_a_built_in_one_needs_a_short_cell_and_comes_back_whole(name, change):
    scheme = replace(Scheme.load(name), **change)
    cell = scheme_cell(scheme)
    assert (scheme_from_cell(cell, scheme.names) if cell else Scheme.load(name)) == scheme
    assert len(cell) < 100
