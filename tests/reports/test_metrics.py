import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from activeshape import Scheme, metrics

TRUTH = np.array([[0.0, 0], [100, 0], [50, 80]])
FOUND = TRUTH + np.array([[3, 4], [0, 0], [-6, 8]])
error_lists = st.lists(st.floats(0, 0.3) | st.just(np.inf), min_size=1, max_size=30).map(np.array)


def test_the_papers_equations_on_a_worked_case():
    assert metrics.point_errors(FOUND, TRUTH).tolist() == [5, 0, 10]
    assert metrics.mean_errors(FOUND, TRUTH) == 5
    assert metrics.relative_errors(FOUND, TRUTH, (0, 1)) == 0.05
    assert metrics.thesis_errors(FOUND, TRUTH, (0, 1)) == 2.5


@pytest.mark.filterwarnings("error")
def test_missing_truth_is_skipped_but_a_missed_point_is_not():
    gap = np.array([[1], [1], [np.nan]])
    found, truth = np.array([FOUND, FOUND * gap, FOUND]), np.array([TRUTH * gap, TRUTH, TRUTH * np.nan])
    np.testing.assert_array_equal(metrics.mean_errors(found, truth), [2.5, np.inf, np.nan])
    assert np.isnan(metrics.relative_errors(FOUND, TRUTH * 0, (0, 1)))


def test_me17_pairs_the_points_of_muct_and_bioid():
    muct, bioid = Scheme.load("muct76"), Scheme.load("bioid20")
    truth, found = np.random.default_rng(0).uniform(0, 100, (20, 2)), np.full((76, 2), 1e6)
    truth[:2] = (10, 10), (60, 10)
    inner = [31, 36, 48, 54, 21, 24, 18, 15, 27, 29, 34, 32, 67, 46, 47, 51, 57]
    found[inner] = np.delete(truth, [8, 13, 19], axis=0) + np.array([0, 2])
    assert metrics.me17(found, truth, muct, bioid) == pytest.approx(2 / 50)


def test_the_curve_counts_misses_and_skips_the_unknown():
    errors = np.array([0.02, 0.1, 0.3, np.inf, np.nan])
    assert metrics.cumulative_curve(errors, np.array([0, 0.02, 0.1, 9])).tolist() == [0, 0.25, 0.5, 0.75]
    assert metrics.failure_rate(errors) == 0.5
    assert metrics.curve_area(errors) == pytest.approx(0.2)


@given(error_lists)
def test_the_area_is_the_integral_of_the_curve(errors):
    integral = metrics.cumulative_curve(errors, np.linspace(0, 0.1, 5001)).mean()
    assert metrics.curve_area(errors) == pytest.approx(integral, abs=1e-3)


@given(*[st.lists(st.integers(0, 5), min_size=1, max_size=20)] * 2)
def test_roc_area_is_the_mann_whitney_statistic(good, bad):
    area = metrics.roc_area(np.array(good + bad), np.arange(len(good + bad)) < len(good))
    assert area == pytest.approx(mannwhitneyu(good, bad).statistic / len(good) / len(bad))


def test_roc_area_needs_both_kinds():
    assert np.isnan(metrics.roc_area(np.array([0.1, 0.9]), np.array([True, True])))
