import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from drawn import FISH, NAMES, drawn_dataset
from hypothesis import given
from hypothesis import strategies as st

import activeshape as asm
from activeshape.analysis.evaluation.report import on_equal_terms
from activeshape.geometry import align, radius
from activeshape.learners.common.folds import assign_folds

SCHEME = asm.Scheme(names=NAMES, reference=(0, 4))
SHAPE = FISH * 30 + 100
IMAGE = np.zeros((8, 8), np.uint8)
BOX = (0, 0, 5, 5)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def scripted(located=(), best=SHAPE + 900, scheme=SCHEME):
    """Stands in for a model: `locate` gives these shapes, and `fit` gives `best`, which is ok only from a box."""

    def fit(points, ok):
        return asm.Fit(points, np.full(len(points), 0.75), float(ok), ok, "" if ok else "unsure", scheme)

    return SimpleNamespace(
        scheme=scheme,
        tolerance=0.1,
        radius=radius,
        training=SimpleNamespace(fingerprints=()),
        locate=lambda image: [fit(points, True) for points in located],
        fit=lambda image, box=None: fit(best, box is not None),
    )


def annotated(*shapes, scheme=SCHEME, **parts):
    return asm.Dataset.from_arrays([IMAGE] * len(shapes), shapes, scheme=scheme, **parts)


def test_errors_come_in_pixels_real_units_and_shares_of_the_reference():
    dataset = annotated(SHAPE, SHAPE, boxes=[BOX] * 2, scales=[0.25, np.nan])
    figures = asm.evaluate(scripted(best=SHAPE + np.array([3, 4])), dataset).summary()
    assert figures["error_pixels"]["mean"] == pytest.approx(5)
    assert (figures["error_units"]["mean"], figures["error_units"]["count"]) == (pytest.approx(1.25), 1)
    assert figures["error_relative"]["mean"] == pytest.approx(5 / np.linalg.norm(SHAPE[0] - SHAPE[4]))
    assert (figures["mean_confidence"], figures["within_tolerance"]) == (0.75, 0)


def test_objects_of_one_image_are_matched_and_the_rest_are_misses_and_extras():
    model = scripted(located=[SHAPE + 700, SHAPE + np.array([202, 200]), SHAPE + np.array([0, 1])])
    report = asm.evaluate(model, annotated(SHAPE, SHAPE + 200, SHAPE + 400))
    assert report.errors == pytest.approx([1, 2, np.inf])
    figures = report.summary()
    assert (figures["missed"], figures["failed"], figures["extra"]) == (1, 1, 1)
    assert figures["failure_rate"] == pytest.approx(1 / 3)


def test_one_fit_cannot_answer_for_two_objects():
    report = asm.evaluate(scripted(located=[SHAPE]), annotated(SHAPE + 3, SHAPE))
    assert report.errors.tolist() == [np.inf, 0]


def test_a_doubted_fit_is_measured_if_it_is_on_the_object():
    report = asm.evaluate(scripted(best=SHAPE), annotated(SHAPE))
    assert (report.errors[0], report.ok[0], report.reasons[0]) == (0, False, "unsure")


def test_when_everything_is_missed_the_figures_say_so(tmp_path):
    report = asm.evaluate(scripted(), annotated(SHAPE))
    figures = json.loads(json.dumps(report.summary(), allow_nan=False))
    assert (figures["failure_rate"], figures["curve_area"], figures["error_pixels"]) == (1, 0, None)
    asm.write_report(report, tmp_path / "page.html")
    assert '"flag">missed' in (tmp_path / "page.html").read_text()


def test_a_missing_reference_point_does_not_drop_its_object():
    gapped = SHAPE.copy()
    gapped[0] = np.nan
    report = asm.evaluate(scripted(best=SHAPE + 1), annotated(SHAPE, gapped, SHAPE * np.nan, boxes=[BOX] * 3))
    assert report.relative_errors[1] == pytest.approx(report.relative_errors[0])
    assert (report.summary()["objects"], report.summary()["without_truth"]) == (2, 1)


def test_points_are_paired_by_name():
    scheme = asm.Scheme(names=("eye", "gill", "snout"))
    dataset = annotated([SHAPE[8] + (0, 2), (0, 0), SHAPE[0]], scheme=scheme, boxes=[BOX])
    assert asm.evaluate(scripted(best=SHAPE), dataset).summary()["point_error_pixels"] == {"eye": 2, "snout": 0}


def test_nameless_points_are_paired_in_order_and_take_the_models_names():
    report = asm.evaluate(scripted(best=SHAPE), annotated(SHAPE, scheme=None))
    assert (report.errors[0], report.scheme) == (0, SCHEME)


@pytest.mark.parametrize("scheme", [None, asm.Scheme(names=("a", "b"))])
def test_points_that_cannot_be_paired_are_refused(scheme):
    with pytest.raises(asm.ActiveShapeError, match="expected"):
        asm.evaluate(scripted(), annotated(SHAPE[:2], scheme=scheme))


def test_a_muct_model_on_bioid_gives_me17():
    shape = np.random.default_rng(0).uniform(0, 100, (20, 2))
    model = scripted(best=np.zeros((76, 2)), scheme=asm.Scheme.load("muct76"))
    figures = asm.evaluate(model, annotated(shape, scheme="bioid20", boxes=[BOX])).summary()
    inner = np.delete(shape, [8, 13, 19], axis=0)
    expected = np.linalg.norm(inner, axis=1).mean() / np.linalg.norm(shape[0] - shape[1])
    assert figures["me17"]["mean"] == pytest.approx(expected)


def test_models_are_compared_on_the_points_that_all_have():
    dataset, wrong_eye = annotated(SHAPE, boxes=[BOX]), np.r_[SHAPE[:8], [(0, 0)]]
    models = {"all": scripted(best=wrong_eye), "some": scripted(best=SHAPE[:3], scheme=asm.Scheme(names=NAMES[:3]))}
    reports = {name: asm.evaluate(model, dataset) for name, model in models.items()}
    assert reports["all"].errors[0] > 0
    assert [report.errors[0] for report in on_equal_terms(reports).values()] == [0, 0]
    with pytest.raises(asm.ActiveShapeError, match="'eye'"):
        on_equal_terms(reports, ["eye"])


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from(["", *"abcdef"])), max_size=25), st.integers(2, 6))
def test_folds_never_split_a_subject_or_an_image(objects, folds):
    images, subjects = np.array([*objects, (10, "y"), (11, "z")]).T
    dataset = asm.Dataset.from_arrays(list(images), [SHAPE] * len(images), groups=subjects)
    fold_of = assign_folds(dataset, folds)
    assert 2 <= len(set(fold_of)) == fold_of.max() + 1 <= folds
    for keys in images, subjects:
        assert all(len(set(fold_of[keys == key])) == 1 for key in keys if key)


def test_one_subject_cannot_be_cross_validated():
    with pytest.raises(asm.ActiveShapeError, match="2 or more subjects"):
        asm.cross_validate(replace(drawn_dataset(3), groups="aaa"))


def test_a_trained_model_finds_new_fish_and_knows_its_own(drawn_model):
    report = asm.evaluate(drawn_model, drawn_dataset(6, seed=1))
    assert report.errors.max() < 2
    assert not report.seen.any()
    assert asm.evaluate(drawn_model, drawn_dataset(3, seed=0)).seen.all()


def test_cross_validation_tests_every_object_on_a_model_that_never_saw_it():
    report = asm.cross_validate(replace(drawn_dataset(9), groups="abcabcbca"), folds=5, method="cascade")
    assert report.folds == 3
    assert not report.seen.any()
    assert report.errors.max() < 3


def test_a_lone_point_has_a_tolerance_and_a_failure_limit():
    known, new = (asm.Dataset.from_arrays(d.sources, d.shapes[:, 8:]) for d in (drawn_dataset(8), drawn_dataset(4, 1)))
    figures = asm.evaluate(asm.train(known, "cascade"), new).summary()
    assert (figures["reference"], figures["failed"]) == ("100 px", 0)
    assert figures["within_tolerance"] > 0.5


def test_a_fit_that_lies_head_to_tail_is_failed_yet_ok():
    figures = asm.evaluate(scripted(located=[2 * SHAPE.mean(0) - SHAPE]), annotated(SHAPE)).summary()
    assert [figures[key] for key in ("missed", "extra", "failed", "failed_yet_ok")] == [0, 0, 1, 1]


def test_an_ok_fit_on_something_else_is_failed_yet_ok():
    figures = asm.evaluate(scripted(located=[SHAPE + 500], best=SHAPE + 500), annotated(SHAPE)).summary()
    assert [figures[key] for key in ("missed", "extra", "failed", "failed_yet_ok")] == [1, 1, 1, 1]


def test_a_quarter_of_a_radius_fails_however_long_the_reference():
    report = asm.evaluate(scripted(located=[SHAPE + np.array([0.26 * radius(SHAPE), 0])]), annotated(SHAPE))
    assert report.relative_errors[0] < 0.1
    assert report.summary()["failed_yet_ok"] == 1


@pytest.mark.parametrize(("limit", "failed"), [("4px", 1), ("6 px", 0), ("2mm", 1), ("2,6", 0), ("5%", 1), ("9%", 0)])
def test_the_limit_of_failure_can_be_chosen(limit, failed):
    report = asm.evaluate(scripted(located=[SHAPE + np.array([3, 4])]), annotated(SHAPE, scales=[0.5]))
    assert report.failing_over(limit).summary()["failure_rate"] == failed


def test_a_limit_in_real_units_needs_a_scale():
    with pytest.raises(asm.ActiveShapeError, match="expected a scale"):
        asm.evaluate(scripted(located=[SHAPE]), annotated(SHAPE)).failing_over("2mm")


def test_calling_a_point_absent_is_counted_and_hides_no_error():
    model, gapped = scripted(), SHAPE.copy()
    gapped[2] = np.nan
    model.locate = lambda scene: [asm.Fit(SHAPE + np.eye(9, 2) * 9, np.ones(9), 1, True, "", SCHEME, absent=(0,))]
    figures = asm.evaluate(model, annotated(gapped)).summary()
    assert figures["error_pixels"]["mean"] == pytest.approx(18 / 8)
    assert (figures["absent_yet_annotated"], figures["present_yet_not_annotated"]) == (1, 1)


def test_left_and_right_objects_have_one_mean_shape():
    shapes = drawn_dataset(12).shapes
    shapes[::2, :, 0] *= -1
    mean = asm.evaluate(scripted(), annotated(*shapes)).mean_shape
    assert min(abs(align(mean * (side, 1), FISH) - FISH).max() for side in (1, -1)) < 0.1


def test_the_model_sees_colour():
    model, seen, red = scripted(), [], np.full((8, 8, 3), (200, 0, 0), np.uint8)
    model.locate = lambda scene: seen.append(scene.colour) or []
    asm.evaluate(model, asm.Dataset.from_arrays([red], [SHAPE], scheme=SCHEME))
    np.testing.assert_array_equal(seen, [red])


def test_a_truth_of_nothing_but_predictions_is_named_as_such():
    predictions = replace(annotated(SHAPE), confidence=[[0.9] * 9])
    with pytest.warns(asm.ActiveShapeWarning, match="all unchecked predictions"):
        assert asm.evaluate(scripted(located=[SHAPE]), predictions).errors == pytest.approx([0])
    with pytest.warns(asm.ActiveShapeWarning, match="all unchecked predictions"):
        asm.compare(annotated(SHAPE), predictions)


def test_unchecked_predictions_are_not_truth():
    dataset = replace(annotated(SHAPE), confidence=[[np.nan] + [0.9] * 8])
    with pytest.warns(asm.ActiveShapeWarning, match="8 of the 9"):
        assert asm.evaluate(scripted(located=[SHAPE + np.eye(9, 2) * (3, 0)]), dataset).errors == pytest.approx([3])
