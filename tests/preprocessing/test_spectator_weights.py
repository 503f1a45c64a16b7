"""Reweighting the background to the signal's spectrum."""

from dataclasses import replace

import numpy as np
import pytest
from spectator import draw_events

from seplimit import InputError
from seplimit.data.sample import Sample
from seplimit.preprocessing import spectator_weights
from seplimit.preprocessing.spectator_weights import reweight_background
from seplimit.stats.jsd import estimate_score_jsd


def make_sample(case):
    x, y, options, *_ = draw_events(case, 0)
    return Sample.from_arrays(x, y, **options)


@pytest.mark.parametrize(
    "case",
    ["a 1 GeV peak", "two spectators", "a discrete spectator", "a partly undefined mass",
     "a blinded window", "negative weights"],
)  # fmt: skip
def test_spectators_do_not_separate_reweighted_classes(case):
    source = make_sample(case)
    sample, rows = reweight_background(source, 0)
    np.testing.assert_array_equal(sample.x, source.x[rows])
    for before, after in zip(source.spectator_values.T, sample.spectator_values.T, strict=True):
        assert estimate_score_jsd(before, source.y, source.balanced_weights).value > 0.05
        assert estimate_score_jsd(after, sample.y, sample.balanced_weights).value < 0.005


def test_signal_without_background_is_reported():
    source = make_sample("a blinded window")
    expected = np.mean(np.abs(source.spectator_values[source.y] - 90) < 3)
    sample = reweight_background(source, 0)[0]
    assert sample.signal_without_background == pytest.approx(expected, abs=0.02)
    assert f"{sample.signal_without_background:.1%} of the signal" in sample.notes[-1]


def test_factor_does_not_depend_on_weights_of_own_fold(monkeypatch):
    monkeypatch.setattr(spectator_weights, "THINNING_FRACTION", 0)
    source = replace(make_sample("a 10 GeV peak"), groups=np.arange(8000) // 4)
    mass = source.spectator_values[:, 0]
    group_rows = np.flatnonzero(source.groups == source.groups[np.abs(mass - 90).argmin()])
    source.x[group_rows, -1] = 90
    background_rows = group_rows[~source.y[group_rows]]

    def compute_weights(group_weights):
        weights = np.ones(8000)
        weights[group_rows] = group_weights
        sample, rows = reweight_background(replace(source, weights=weights), 0)
        return sample.weights[np.searchsorted(rows, background_rows)] / weights[background_rows]

    # A signal event of the same group becomes 30 times heavier. In its leaf, that is about +40%.
    heavy = np.where(np.arange(4) == source.y[group_rows].argmax(), 30, 1)
    np.testing.assert_allclose(compute_weights(heavy), compute_weights(1), rtol=0.03)


def test_disjoint_spectra_are_rejected():
    y = np.arange(200) % 2
    mass = np.random.default_rng(0).normal(100 * y)
    with pytest.raises(InputError, match="hardly overlap in the `spectator` 'mass'"):
        reweight_background(Sample.from_arrays({"a": -mass, "mass": mass}, y, spectator="mass"), 0)
