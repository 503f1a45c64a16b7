"""The conditional-quantile map."""

import numpy as np
import pytest
from spectator import draw_events

from seplimit.data.sample import Sample
from seplimit.preprocessing.decorrelation import DecorrelationMap


def draw_logits(case, seed):
    """Return a sample, and logits whose location, scale and shape depend on the spectators."""
    x, y, options, *_ = draw_events(case, seed, 40_000)
    center = x["proxy"].clip(-3, 3).to_numpy()
    logits = x["a"].to_numpy() + 0.2 * center * np.abs(x["a"] - x["proxy"]).to_numpy()
    return Sample.from_arrays(x, y, **options), logits


@pytest.mark.parametrize(
    "case",
    ["two spectators", "a discrete spectator", "a partly undefined mass", "negative weights"],
)
def test_background_efficiency_is_flat_in_new_events(case):
    sample, logits = draw_logits(case, 0)
    decorrelation = DecorrelationMap.fit(logits, sample)
    assert decorrelation.quantiles.size < 5000
    assert (np.diff(decorrelation.quantiles.astype(np.float32)) > 0).all()
    sample, logits = draw_logits(case, 1)
    background = sample.select_rows(~sample.y)
    mapped = decorrelation(logits[~sample.y], background.x)
    weights = sample.balanced_weights[~sample.y]
    for values in np.nan_to_num(background.spectator_values.T, nan=-1):
        edges = np.unique(np.quantile(values, [0.25, 0.5, 0.75]))
        bins = np.unique(np.searchsorted(edges, values), return_inverse=True)[1]
        for efficiency in (0.5, 0.1):
            passes = mapped > np.quantile(mapped, 1 - efficiency)
            efficiencies = np.bincount(bins, weights * passes) / np.bincount(bins, weights)
            assert np.ptp(efficiencies) < 0.12 * np.sqrt(efficiency)


def test_map_keeps_order_at_fixed_spectator_and_nan():
    sample, logits = draw_logits("a 10 GeV peak", 0)
    decorrelation = DecorrelationMap.fit(logits, sample)
    inputs = np.append(np.linspace(-20, 20, 100), np.nan)
    for mass in (-np.inf, 90, 1e6, np.nan):
        mapped = decorrelation(inputs, np.full((len(inputs), 3), mass))
        assert (np.diff(mapped[:-1]) > 0).all()
        assert np.isnan(mapped[-1])
