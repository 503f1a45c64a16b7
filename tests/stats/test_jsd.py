"""The JSD of a score and of a ROC curve."""

import numpy as np
import pytest
from helpers import (
    assert_within_error,
    compute_discrete_jsd,
    compute_gaussian_jsd,
    integrate_jsd,
    make_shifted_gaussians,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from seplimit import InputError, jsd_after, jsd_from_roc


@pytest.mark.parametrize(("shift", "width"), [(0, 1), (1, 1), (2, 1), (4, 1), (0, 3)])
def test_jsd_is_unbiased_and_errors_cover_at_600_events(shift, width):
    true_jsd = integrate_jsd(stats.norm(shift, width).pdf, stats.norm().pdf)
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    results = [jsd_after(rng.normal(shift * y, np.where(y, width, 1)), y) for _ in range(200)]
    values, errors = np.transpose([(result.value, result.error) for result in results])
    assert abs(values.mean() - true_jsd) < 0.01
    assert np.mean(abs(values - true_jsd) < 2 * errors) >= 0.85
    assert errors.mean() < 2 * values.std()


@given(st.integers(40, 2000), st.integers(0, 99), st.sampled_from([np.exp, expit, np.cbrt]))
def test_jsd_is_invariant_to_increasing_transform(event_count, seed, transform):
    x, y = make_shifted_gaussians(event_count, [1], seed)
    assert jsd_after(transform(x), y) == jsd_after(x, y)


def test_jsd_of_saturated_and_tied_scores():
    x, y = make_shifted_gaussians(20_000, [2])
    efficiency = stats.norm.cdf(1)
    expected = compute_discrete_jsd([efficiency, 1 - efficiency], [1 - efficiency, efficiency])
    assert_within_error(jsd_after(x > 1, y), expected)
    assert jsd_after(np.ones(len(y)), np.sort(y)).value == 0
    noise, _ = make_shifted_gaussians(20_000, [0])
    assert_within_error(jsd_after(noise.clip(-0.1, 0.1), np.sort(y)), 0)


def test_jsd_with_cancelling_signed_weights():
    rng = np.random.default_rng(0)
    y = np.arange(60_000) % 2
    signs = rng.choice([0, 1, -1], len(y), p=[0.7, 0.15, 0.15])  # the non-zero ones cancel
    scores = np.where(signs == 0, rng.normal(1.5 * y), rng.normal(1.5 * (1 - y)))
    result = jsd_after(scores, y, weights=np.where(signs == 0, 1, signs))
    assert_within_error(result, compute_gaussian_jsd(1.5))


def test_jsd_from_roc_matches_exact_value():
    cuts = np.linspace(-6, 8, 2000)
    signal = stats.norm.sf(cuts, 2)
    background = stats.norm.sf(cuts)
    assert jsd_from_roc(signal, background) == pytest.approx(compute_gaussian_jsd(2), abs=1e-5)
    with pytest.raises(InputError, match="rejection"):
        jsd_from_roc(signal, 1 - background)
    with pytest.raises(InputError, match=r"`signal_efficiency` has shape \(1999,\)"):
        jsd_from_roc(signal[1:], background)
