"""Changes to a sample that must not change the limit."""

import numpy as np
import pytest
from helpers import compute_discrete_jsd, compute_gaussian_jsd, make_shifted_gaussians
from hypothesis import given, settings
from hypothesis import strategies as st

from seplimit import jsd_before

SEEDS = st.integers(0, 999)
QUICK = settings(max_examples=2)


def make_sample(seed, event_count=600, signal_fraction=0.5):
    x, y = make_shifted_gaussians(event_count, [1, 0, 0], seed, signal_fraction)
    return x.to_numpy(), y


def assert_same_limit(actual, expected, max_z_score):
    assert actual.value == pytest.approx(expected.value, abs=max_z_score * expected.error)
    assert actual.error == pytest.approx(expected.error, rel=0.3)


@QUICK
@given(SEEDS)
def test_limit_ignores_row_order_class_swap_and_precision(seed):
    x, y = make_sample(seed)
    expected = jsd_before(x, y)
    order = np.random.default_rng(seed).permutation(len(y))
    assert_same_limit(jsd_before(x[order], y[order]), expected, max_z_score=2)
    assert_same_limit(jsd_before(x, ~y), expected, max_z_score=1)
    assert_same_limit(jsd_before(x.astype(np.float32), y), expected, max_z_score=0.1)


@QUICK
@given(SEEDS, st.integers(2, 50), st.integers(1, 3))
def test_limit_ignores_oversampling(seed, signal_repeats, background_repeats):
    x, y = make_sample(seed, signal_fraction=0.1)
    rows = np.repeat(np.arange(len(y)), np.where(y, signal_repeats, background_repeats))
    assert_same_limit(jsd_before(x[rows], y[rows]), jsd_before(x, y), max_z_score=0.1)


def test_uneven_repeat_counts_act_as_weights():
    x, y = make_sample(0, 1500, signal_fraction=0.04)
    repeats = np.where(y, np.random.default_rng(0).integers(20, 80, len(y)), 1)
    rows = np.repeat(np.arange(len(y)), repeats)
    limit = jsd_before(x[rows], y[rows])
    assert_same_limit(limit, jsd_before(x, y, weights=repeats), max_z_score=0.1)
    assert limit.value == pytest.approx(compute_gaussian_jsd(1), abs=3 * limit.error)


@pytest.mark.parametrize("smearing", [1e-4, 0.02])
def test_grouped_near_duplicates_do_not_bias_limit(smearing):
    x, y = make_sample(0, 1500, signal_fraction=0.04)
    rows = np.repeat(np.arange(len(y)), np.where(y, 30, 1))
    smeared = np.random.default_rng(0).normal(x[rows], smearing)
    limit = jsd_before(smeared, y[rows], groups=rows)
    assert_same_limit(limit, jsd_before(x, y), max_z_score=1)


@pytest.mark.parametrize("is_swapped", [False, True])
def test_limit_finds_parity_reweighting_of_same_events(is_swapped):
    event_count = 3000
    x = np.random.default_rng(0).normal(size=(event_count, 8))
    weights = np.append(np.ones(event_count), 1 + 0.9 * np.sign(x[:, :4]).prod(axis=1))
    y = np.repeat([not is_swapped, is_swapped], event_count)
    limit = jsd_before(np.vstack([x, x]), y, weights=weights)
    expected = compute_discrete_jsd([0.5, 0.5], [0.95, 0.05])
    assert 0.7 * expected < limit.low < expected < limit.high
    assert limit.value < expected + 3 * limit.error
