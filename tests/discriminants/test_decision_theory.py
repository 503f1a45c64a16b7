import numpy as np
import pytest
from helpers import make_shifted_gaussians
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from seplimit import InputError
from seplimit.discriminants import discriminant, least_loss_cut, posterior


@given(st.floats(-3, 3), st.floats(0.001, 0.999))
def test_posterior_follows_bayes_theorem(x, prior):
    signal, background = stats.norm.pdf(x, [1, -1])
    d = signal / (signal + background)
    p = 1 / (1 + (1 - prior) * background / (prior * signal))
    assert posterior(d, prior) == pytest.approx(p)
    assert discriminant(p, prior) == pytest.approx(d)


@pytest.mark.parametrize(
    ("d", "prior", "message"), [(0.5, 1, "`prior`.*got 1"), ([0.5, 1.5], 0.5, "got 1.5")]
)
def test_posterior_rejects_invalid_probability(d, prior, message):
    with pytest.raises(InputError, match=message):
        posterior(d, prior)


@pytest.mark.parametrize(("prior", "signal_cost"), [(0.5, 1), (0.05, 1), (0.05, 40)])
def test_least_loss_cut_matches_grid_search(prior, signal_cost):
    x, y = make_shifted_gaussians(200_000, [2])
    cut = least_loss_cut(expit(2 * x - 2), y, prior=prior, signal_cost=signal_cost)
    thresholds = np.linspace(-3, 6, 9001)
    signal, background = stats.norm.sf(thresholds, 2), stats.norm.sf(thresholds)
    losses = signal_cost * prior * (1 - signal) + (1 - prior) * background
    index = losses.argmin()
    expected = expit(2 * thresholds[index] - 2), signal[index], background[index], losses[index]
    assert cut == pytest.approx(expected, abs=0.005)
