"""The expected significance, against exact values and a numerical profile likelihood."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from seplimit.data.splitting import Splitter
from seplimit.stats import significance
from seplimit.stats.significance import (
    MIN_BACKGROUND_EVENT_COUNT,
    compute_asimov_z,
    estimate_significance,
)

Y = np.arange(4000) % 2 == 1


@given(st.floats(0.5, 100), st.floats(0.5, 1000), st.floats(0.02, 1))
def test_asimov_z_matches_profile_likelihood_ratio(s, b, uncertainty):
    control_count = 1 / uncertainty**2  # of a control region that measures b to this uncertainty

    def compute_deviance(fitted_b):
        pairs = ((s + b, fitted_b), (control_count, control_count * fitted_b / b))
        return 2 * sum(count * np.log(count / mean) - count + mean for count, mean in pairs)

    minimum = optimize.minimize_scalar(compute_deviance, bounds=(b, s + b), options={"xatol": 1e-9})
    assert compute_asimov_z(s, b, uncertainty) == pytest.approx(minimum.fun**0.5, rel=1e-4)
    expected = (2 * ((s + b) * np.log(1 + s / b) - s)) ** 0.5
    assert compute_asimov_z(s, b) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("shift", "uncertainty", "negative_fraction"), [(0, 0, 0), (1, 0, 0), (1, 0.1, 0), (1, 0, 0.2)]
)
def test_significance_has_no_upward_bias(shift, uncertainty, negative_fraction, monkeypatch):
    monkeypatch.setattr(significance, "SPLIT_COUNT", 10)  # for speed
    monkeypatch.setattr(significance, "BLOCK_COUNT", 100)
    cuts = np.linspace(-6, stats.norm.isf(MIN_BACKGROUND_EVENT_COUNT / Y.sum()), 1000)
    exact_yields = 30 * stats.norm.sf(cuts - shift), 1e4 * stats.norm.sf(cuts)
    best_z = compute_asimov_z(*exact_yields, uncertainty).max()
    results = []
    for rng in map(np.random.default_rng, range(60)):
        signs = np.where(rng.random(len(Y)) < negative_fraction, -1, 1)
        yields = signs / (1 - 2 * negative_fraction) * np.where(Y, 30, 1e4) / Y.sum()
        splitter = Splitter.from_labels(Y, None, rng)
        scores = rng.normal(shift * Y)
        results.append(estimate_significance(scores, Y, yields, splitter, uncertainty))
    table = pd.DataFrame(results)
    assert 0.9 * best_z < table["z"].mean() < best_z + 2 * table["z"].sem()
    assert table["z"].std() < 1.3 * table["error"].mean()


@pytest.mark.parametrize(("shift", "weight_spread"), [(1, 0), (2, 1)])
def test_spread_over_seeds_is_below_fifth_of_error(shift, weight_spread):
    rng = np.random.default_rng(0)
    y = np.arange(10_000) % 2 == 1
    scores = rng.normal(shift * y)
    yields = rng.lognormal(0, weight_spread, len(y)) * np.where(y, 0.01, 1)
    splitters = [Splitter.from_labels(y, None, np.random.default_rng(seed)) for seed in range(8)]
    table = pd.DataFrame(estimate_significance(scores, y, yields, split) for split in splitters)
    assert table["z"].std() < table["error"].mean() / 5


def test_significance_counts_group_as_one_event():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(len(Y)), 10)
    scores = rng.normal(3 * Y)[groups]
    y = Y[groups]
    splitter = Splitter.from_labels(y, groups, rng)
    result = estimate_significance(scores, y, np.where(y, 0.001, 1), splitter)
    # Events near the cut pass in only some splits, which raises the effective size slightly.
    assert result["background_events"] == pytest.approx(result["background"] / 10, rel=0.2)
    assert 0.7 < result["background_events"] / MIN_BACKGROUND_EVENT_COUNT < 2
