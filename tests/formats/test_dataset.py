import numpy as np
import pytest
from PIL import Image

import activeshape as asm

IMAGE = np.zeros((30, 40), np.uint8)
SHAPE = [[1, 2], [3, 4]]


def test_images_may_be_arrays_pil_images_or_paths(put):
    dataset = asm.Dataset.from_arrays([np.dstack([IMAGE] * 3), Image.new("RGB", (40, 30)), put("a.png")], [SHAPE] * 3)
    assert [dataset.image(i).shape for i in range(3)] == [(30, 40)] * 3
    assert [dataset.size(i) for i in range(3)] == [(40, 30)] * 3


def test_a_subset_keeps_every_column_in_step():
    shapes, boxes = np.arange(12).reshape(3, 2, 2), np.arange(12).reshape(3, 4)
    whole = asm.Dataset.from_arrays(["a", "b", "c"], shapes, boxes, groups=[7, 8, 9], scales=[1, 2, 3], ids="xyz")
    for part in whole.subset([0, -1]), whole.subset(np.array([True, False, True])):
        assert (part.name(1), part.groups, part.ids, part.scales.tolist()) == ("c", ("7", "9"), ("x", "z"), [1, 3])
        assert (part.shapes[1, 0, 0], part.boxes[1, 0]) == (8, 8)
    assert len(whole.subset([])) == 0


def test_points_follow_their_names_into_another_scheme():
    dataset = asm.Dataset.from_arrays([IMAGE], [SHAPE], scheme=asm.Scheme(names=("a", "b")))
    assert dataset.with_scheme(asm.Scheme(names=("b", "a"))).shapes[0].tolist() == SHAPE[::-1]
    assert dataset.with_scheme(asm.Scheme(names=("c", "d"))).shapes[0].tolist() == SHAPE


def test_a_scheme_that_would_mislabel_a_point_is_refused():
    dataset = asm.Dataset.from_arrays([IMAGE], [SHAPE], scheme=asm.Scheme(names=("tip", "bsae")))
    assert dataset.with_scheme(asm.Scheme(names=("tip", "base"))).shapes[0].tolist() == SHAPE
    with pytest.raises(asm.ActiveShapeError, match="found 'bsae'"):
        dataset.with_scheme(asm.Scheme(names=("base", "tip")))


@pytest.mark.parametrize("chosen", [[True, False], [3], [0.5]])
def test_a_subset_of_other_objects_is_refused(chosen):
    with pytest.raises(asm.ActiveShapeError, match="of 3 objects"):
        asm.Dataset.from_arrays([IMAGE] * 3, [SHAPE] * 3).subset(chosen)


def test_half_a_point_is_missing_and_the_given_array_is_untouched():
    given = np.array([[[1, np.nan], [3, 4]]])
    assert np.isnan(asm.Dataset.from_arrays([IMAGE], given).shapes[0, 0]).all()
    assert given[0, 0, 0] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([IMAGE] * 2, [SHAPE, SHAPE[:1]]), r"shape 1: expected \(2, 2\)"),
        (([IMAGE] * 2, [SHAPE]), "for 2 images"),
        (([IMAGE], [[[1, 2, 3]]]), r"\(objects, points, 2\)"),
        (([IMAGE], [[[1, np.inf]]]), "image 0: .*found inf"),
        (([IMAGE], [SHAPE], [[1, 2, 3]]), "boxes"),
        (([IMAGE], [SHAPE], None, "muct76"), "76 points .* found shapes of 2"),
        (("a.png", [SHAPE]), "a list of images"),
    ],
)
def test_mismatched_arrays_are_refused(arguments, cause):
    with pytest.raises(asm.ActiveShapeError, match=cause):
        asm.Dataset.from_arrays(*arguments)
