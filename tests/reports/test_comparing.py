import json
from dataclasses import replace

import numpy as np
import pytest
from command import assert_refused, run
from drawn import FISH, drawn_dataset
from hypothesis import given
from hypothesis import strategies as st

import activeshape as asm
from activeshape import compare

SHAPE = FISH * 30 + 100
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def marks(names, shifts, **parts):
    """A shape for each image, moved to the right."""
    return replace(asm.Dataset.from_arrays(names, [SHAPE + np.array([shift, 0]) for shift in shifts]), **parts)


@given(st.permutations(range(5)))
def test_objects_pair_by_image_whatever_their_order_and_root(order):
    names = ["fly0/left.jpg", "fly1/left.jpg", "fly1/right.jpg", "pair.jpg", "pair.jpg"]
    truth = marks([f"first/{name}" for name in names], [0, 10, 20, 0, 300])
    found = marks([f"/second/copy/{name.upper()}" for name in names], [1, 12, 23, 4, 305]).subset(order)
    assert compare(found, truth).errors == pytest.approx([1, 2, 3, 4, 5])


def test_an_image_that_is_not_marked_is_missed_and_one_too_many_is_left_out():
    with pytest.warns(asm.ActiveShapeWarning, match=r"1 of 2 \(b.jpg"):
        report = compare(marks(["c.png", "a"], [0, 900]), marks(["a.jpg", "b.jpg"], [0, 0]))
    assert (report.errors.tolist(), report.extra) == ([900, np.inf], 0)


@pytest.mark.parametrize(("names", "cause"), [(["left.jpg"], "one image of each name"), (["x.jpg"], "the same images")])
def test_images_that_cannot_be_paired_are_refused(names, cause):
    with pytest.raises(asm.ActiveShapeError, match=cause):
        compare(marks(names, [0]), marks(["a/left.jpg", "b/left.jpg"], [0, 0]))


def test_frames_of_a_video_pair_by_number():
    found = marks([f"copy/clip.mp4#{frame}" for frame in range(3)], [1, 2, 3])
    assert compare(found, marks(["clip.mp4#2", "clip.mp4#0"], [0, 0])).errors == pytest.approx([3, 1])


def test_a_point_that_one_observer_left_out_is_counted_apart():
    found = marks(["a.jpg"], [2])
    found.shapes[0, 3] = np.nan
    figures = compare(found, marks(["a.jpg"], [0])).summary()
    assert (figures["error_pixels"]["mean"], figures["missed"], figures["absent_yet_annotated"]) == (2, 0, 1)


def test_shares_spreads_and_agreement_worked_by_hand():
    scheme = asm.Scheme(names=("a", "b"), measurements={"ab": {"distance": ["a", "b"]}})
    names = ["1.png", "2.png", "3.png"]
    truth = asm.Dataset.from_arrays(names, [[(0, 0), (100, 0)]] * 3, scheme=scheme, scales=[0.5] * 3)
    found = asm.Dataset.from_arrays(names, [[(0, 0), (x, 0)] for x in (96, 106, 110)])  # -2, 3 and 5 units off
    figures = compare(found, truth).summary()
    assert figures["points_within_units"] == pytest.approx({"2": 4 / 6, "2.5": 4 / 6, "3": 5 / 6, "4": 5 / 6})
    assert figures["point_spread_units"] == pytest.approx({"a": 0, "b": (7 / 3) ** 0.5})
    assert figures["measurements"]["ab"] == pytest.approx(
        {"count": 3, "error": 10 / 3, "bias": 2, "deviation": 13**0.5}
        | {"lower_limit": 2 - 1.96 * 13**0.5, "upper_limit": 2 + 1.96 * 13**0.5}
        | {"icc": 0, "slope": None}
        | {"uncertainty": None, "within_one_uncertainty": None, "within_two_uncertainties": None}
    )


def test_scales_that_disagree_are_named():
    with pytest.warns(asm.ActiveShapeWarning, match="scales differ"):
        report = compare(marks(["a.jpg"], [4], scales=[1]), marks(["a.jpg"], [0], scales=[0.5]))
    assert report.summary()["error_units"]["mean"] == pytest.approx(2)


@pytest.fixture
def observers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fish, names = drawn_dataset(4), [f"fly{number}/left.png" for number in range(4)]
    for row, name in enumerate(names):
        asm.save_picture(fish.image(row), name)
    asm.write_dataset(asm.Dataset.from_arrays(names, fish.shapes), "first.tps")
    asm.write_dataset(asm.Dataset.from_arrays(names[::-1], fish.shapes[::-1] + np.array([3, 4])), "second.csv")


def test_the_command_compares_two_formats(observers, tmp_path):
    figures = json.loads(run("evaluate", "second.csv", "first.tps", "--json", "--fail-over", "4px").out)
    assert (figures["error_pixels"]["mean"], figures["failed"]) == (pytest.approx(5), 4)
    outcome = run("evaluate", "second.csv", "first.tps", "--report", "page.html")
    assert "Marked ok" not in outcome.out
    page = (tmp_path / "page.html").read_text()
    assert "<b>fly2/left.png</b>" in page
    assert 'id="confidence"' not in page


def test_without_the_images_one_format_compares_and_two_do_not(observers, tmp_path):
    for image in tmp_path.glob("fly*/*"):
        image.unlink()
    assert run("evaluate", "first.tps", "first.tps", "--report", "page.html").status == 0
    outcome = run("evaluate", "second.csv", "first.tps")
    assert (outcome.status, "use --images" in outcome.err.splitlines()[-1]) == (1, True)


def test_a_bad_limit_is_refused(observers):
    assert_refused(run("evaluate", "second.csv", "first.tps", "--fail-over", "much"), "such as 5%")


def test_a_flat_folder_pairs_with_one_sorted_into_several():
    found = marks(["hill/a.jpg", "dale/b.tif", "dale/b.png"], [1, 2, 3])
    assert compare(found, marks(["all/a.jpg", "all/b.png", "all/b.tif"], [0] * 3)).errors == pytest.approx([1, 3, 2])
