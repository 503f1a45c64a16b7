"""Efficiencies at working points, against exact values and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_curve

from seplimit.data.weights import balance_weights
from seplimit.stats.working_points import ScoreRanking, WorkingPoint

Y = np.arange(4000) % 2 == 1
POINTS = [WorkingPoint("signal", 0.5), WorkingPoint("background", 0.02)]


@given(st.integers(0, 999), st.floats(0.01, 0.99), st.sampled_from([0, 1, 6]))
def test_efficiency_matches_scikit_learn(seed, efficiency, decimals):
    rng = np.random.default_rng(seed)
    y = Y[:200]
    scores = rng.normal(y).round(decimals)
    weights = balance_weights(y, rng.uniform(0.1, 2, len(y)))
    background, signal, _ = roc_curve(y, scores, sample_weight=weights)
    ranking = ScoreRanking(scores, y, weights, None)
    for fixed, curve in (("signal", (signal, background)), ("background", (background, signal))):
        actual = ranking.estimate_efficiency(WorkingPoint(fixed, efficiency))
        assert actual.value == pytest.approx(np.interp(efficiency, *curve))


@pytest.mark.parametrize("point", POINTS)
def test_efficiency_pulls_are_standard_normal(point):
    def compute_exact_efficiency(shift):
        cut = stats.norm.isf(point.efficiency)
        return stats.norm.sf(cut + shift if point.fixed == "signal" else cut - shift)

    expected = compute_exact_efficiency(1.5)
    expected_difference = expected - compute_exact_efficiency(1.5 / np.hypot(1, 0.5))
    pulls = []
    for rng in map(np.random.default_rng, range(150)):
        scores = rng.normal(1.5 * Y)
        weights = balance_weights(Y, rng.uniform(0.2, 2, len(Y)))
        actual = ScoreRanking(scores, Y, weights, None).estimate_efficiency(point)
        smeared = ScoreRanking(rng.normal(scores, 0.5), Y, weights, None).estimate_efficiency(point)
        difference = actual - smeared
        difference_pull = (difference.value - expected_difference) / difference.error
        pulls.append([(actual.value - expected) / actual.error, difference_pull])
    assert np.mean(pulls, axis=0) == pytest.approx([0, 0], abs=0.25)
    assert np.std(pulls, axis=0) == pytest.approx([1, 1], abs=0.18)


@pytest.mark.parametrize("point", POINTS)
def test_grouped_duplicates_do_not_reduce_error(point):
    scores = np.random.default_rng(0).normal(Y)
    indices = np.repeat(np.arange(len(Y)), 3)
    original = ScoreRanking(scores, Y, balance_weights(Y), None)
    repeated = ScoreRanking(scores[indices], Y[indices], balance_weights(Y[indices]), indices)
    expected_error = original.estimate_efficiency(point).error
    assert repeated.estimate_efficiency(point).error == pytest.approx(expected_error)
    expected_count = original.count_background_events(point)
    assert repeated.count_background_events(point) == pytest.approx(expected_count)
