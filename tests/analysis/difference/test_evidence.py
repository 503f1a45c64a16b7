"""The tests that need no learner: calibration, attribution to variables, and cuts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from seplimit.analysis.difference.evidence import Evidence
from seplimit.analysis.difference.regions import convert_to_cuts, find_regions
from seplimit.analysis.difference.smooth_tests import run_smooth_tests
from seplimit.analysis.difference.variables import list_variables
from seplimit.data.sample import Sample
from seplimit.stats.box_axes import Condition, build_axes
from seplimit.stats.contrast import Contrast

Y = np.arange(3000) % 2 == 0


def prepare_tests(x, y, weights=None):
    sample = Sample.from_arrays(x, y, weights)
    axes = build_axes(sample, range(sample.x.shape[1]))
    return sample, Contrast.from_arrays(sample.y, sample.weights, None, axes), axes


def describe_variables(x, y):
    sample, contrast, axes = prepare_tests(x, y)
    rows = list_variables(sample, Evidence.collect(contrast, axes, 0))
    return {row["variable"]: row["alone"] or sorted(row["partners"]) for row in rows}


def test_smooth_p_values_are_uniform_for_equal_weighted_samples():
    rng = np.random.default_rng(0)
    log_p_values = []
    for _ in range(60):
        _, contrast, axes = prepare_tests(rng.normal(size=(120, 2)), Y[:120], 0.5 + rng.random(120))
        log_p_values.append(run_smooth_tests(contrast, axes, rng).log_p_value)
    assert stats.kstest(np.exp(log_p_values), "uniform").pvalue > 0.01


def test_far_tail_is_within_search_penalty_of_t_test():
    x = np.random.default_rng(0).normal(Y[:, None] * [0.3, 0, 0])
    evidence = Evidence.collect(*prepare_tests(x, Y)[1:], 0)
    expected = np.log(stats.ttest_ind(x[Y, 0], x[~Y, 0]).pvalue)
    assert expected < evidence.log_p_value < expected + np.log(1000)


def test_shift_implicates_no_other_variable():
    x = np.random.default_rng(0).normal(Y[:, None] * [0, 1, 0, 0])
    x[:, 3] += 2 * x[:, 2]
    assert describe_variables(x, Y) == {"1": True}


def test_changed_correlation_differs_only_together():
    x = np.random.default_rng(0).normal(size=(len(Y), 4))
    x[Y, 0] = 0.96 * x[Y, 0] + 0.28 * x[Y, 2]
    assert describe_variables(x, Y) == {"0": ["2"], "2": ["0"]}


def test_parity_of_three_differs_only_together():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(len(Y), 5))
    y = (x[:, 1:4].prod(axis=1) > 0) == (rng.random(len(x)) < 0.62)
    assert describe_variables(x, y) == {"1": ["2", "3"], "2": ["1", "3"], "3": ["1", "2"]}


def test_two_holes_in_one_pair_give_two_regions():
    x = np.random.default_rng(0).random((len(Y), 3))
    holes = [(np.abs(x[:, :2] - center) < 0.13).all(axis=1) for center in (0.25, 0.7)]
    is_kept = ~(holes[0] & Y | holes[1] & ~Y)
    sample, contrast, axes = prepare_tests(x[is_kept], Y[is_kept])
    regions = find_regions(contrast, Evidence.collect(contrast, axes, 0))
    bounds = [[cut[2:] for cut in convert_to_cuts(sample, box)] for box, _ in regions]
    expected = [[(0.12, 0.38)] * 2, [(0.57, 0.83)] * 2]
    assert np.array(sorted(bounds)) == pytest.approx(np.array(expected), abs=0.03)


def test_hole_in_copy_of_same_events_is_first_region():
    x = np.random.default_rng(0).random((2000, 3))
    x = np.vstack([x, x[(np.abs(x[:, 1:] - 0.5) > 0.1).any(axis=1)]])
    sample = Sample.from_arrays(x, np.arange(len(x)) < 2000).group_duplicates()
    axes = build_axes(sample, range(3))
    contrast = Contrast.from_arrays(sample.y, None, sample.groups, axes)
    box, _ = next(find_regions(contrast, Evidence.collect(contrast, axes, 0)))
    bounds = [cut[2:] for cut in convert_to_cuts(sample, box)]
    assert np.array(bounds) == pytest.approx(np.array([(0.4, 0.6)] * 2), abs=0.02)


def test_flags_rare_categories_and_sparse_columns_are_tested():
    rng = np.random.default_rng(0)
    x = {
        "flag": rng.random(len(Y)) < 0.3 + 0.15 * Y,
        "category": pd.Categorical(rng.integers(0, 200, len(Y))),
        "sparse": np.where(Y & (rng.random(len(Y)) < 0.1), 1.0, np.nan),
    }
    assert describe_variables(x, Y) == {"flag": True, "sparse": True}


@given(st.lists(st.floats(), min_size=40, max_size=40), st.data())
def test_cut_selects_rows_of_its_bins(values, data):
    sample = Sample.from_arrays(np.repeat(values, 2), Y[:80])
    for axis in build_axes(sample, [0]):
        start = data.draw(st.integers(0, len(axis.counts) - 1))
        stop = data.draw(st.integers(start + 1, len(axis.counts))) if start else 1
        condition = Condition(axis, start, stop)
        [cut] = convert_to_cuts(sample, [condition])
        assert np.array_equal(cut.compute_mask(sample.x), condition.compute_mask())
