"""Validation of a sample, and its weights, groups, labels and column roles."""

import numpy as np
import pytest
from helpers import assert_within_error, compute_gaussian_jsd, make_shifted_gaussians

from seplimit import InputError, jsd_after, jsd_before, scan, select
from seplimit.data.event_arrays import ColumnRole
from seplimit.data.sample import Sample


def test_sample_rejects_small_effective_size():
    x, y = make_shifted_gaussians(100, [1])
    weights = np.ones(100)
    weights[np.flatnonzero(y)[0]] = 1e6
    with pytest.raises(InputError, match=r"effective sample size of class 'signal' is 1\.00"):
        Sample.from_arrays(x, y, weights=weights)


def test_negative_weights_do_not_bias_jsd():
    """`benchmarks/accuracy.py nothing` has forty draws at each fraction."""
    x, y = make_shifted_gaussians(6000, [0] * 4)
    limit = jsd_before(x, y, weights=np.random.default_rng(1).choice([1, -1], 6000, p=[0.6, 0.4]))
    assert_within_error(limit, 0)
    assert limit.error < 0.03


@pytest.mark.parametrize("estimate", [jsd_before, jsd_after])
def test_errors_count_groups_once(estimate):
    x, y = make_shifted_gaussians(1000, [1.5])
    rows = np.repeat(np.arange(1000), 4)
    smeared = x.iloc[rows].to_numpy() + np.random.default_rng(1).normal(0, 0.05, (4000, 1))
    result = estimate(smeared, y[rows], groups=rows)
    assert_within_error(result, compute_gaussian_jsd(1.5))
    assert result.error == pytest.approx(estimate(x, y).error, rel=0.2)


def test_minimum_class_size_gives_no_upper_bound():
    limit = jsd_before(*make_shifted_gaussians(2000, [0.5], signal_fraction=0.005))
    assert (limit.high, limit.max_auc, limit.converged) == (1, 1, False)
    assert "at most" not in str(limit)


def test_signal_and_background_labels_select_among_three_classes():
    x, y = make_shifted_gaussians(600, [2])
    labels = np.where(y, "ttH", np.where(np.arange(600) % 2, "ttbar", "ttZ"))
    assert jsd_before(x, labels, signal_label="tth") == jsd_before(x, y)
    assert select(x, labels, signal_label="ttH").selected == ["x1"]
    is_selected = labels != "ttZ"
    result = scan(x, labels, signal_label="ttH", background_label="ttbar")
    assert result == scan(x[is_selected], y[is_selected])


def test_score_columns_follow_rows_and_are_not_variables():
    x, y = make_shifted_gaussians(1000, [1])
    scores = np.tanh(x["x1"].to_numpy())
    weights = np.arange(1000) % 4
    sample = Sample.from_arrays(x, y, weights).drop_zero_weights()
    sample = sample.add_columns(ColumnRole.SCORE, {"x1": np.where(y, scores.round(2), scores)})
    sample = sample.select_rows(np.arange(700, 0, -1))
    [variable] = sample.get_columns(ColumnRole.VARIABLE).values()
    np.testing.assert_array_equal(variable, x["x1"][weights > 0].iloc[700:0:-1])
    actual = sample.get_columns(ColumnRole.SCORE)["x1"]
    np.testing.assert_array_equal(actual, np.tanh(variable).round(2))
    [note] = sample.notes
    assert "multiples of 0.01" in note
