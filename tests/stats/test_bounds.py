"""The AUC and accuracy that a JSD allows."""

import numpy as np
import pytest
from helpers import compute_discrete_jsd
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from seplimit import InputError, max_accuracy, max_auc

distribution_pairs = st.lists(st.tuples(*[st.floats(1e-6, 1)] * 2), min_size=1, max_size=12).map(
    lambda masses: np.transpose(masses / np.sum(masses, axis=0))
)


def compute_optimal_auc(signal, background):
    order = np.argsort(signal / background)
    return signal[order] @ (np.cumsum(background[order]) - background[order] / 2)


@given(distribution_pairs)
def test_bounds_hold_for_discrete_distributions(distributions):
    jsd = compute_discrete_jsd(*distributions)
    assert compute_optimal_auc(*distributions) <= max_auc(jsd) + 1e-6
    assert distributions.max(axis=0).sum() / 2 <= max_accuracy(jsd) + 1e-6


@given(st.floats(0.1, 30))
def test_auc_bound_is_tight(slope):
    masses = expit(slope * np.linspace(-1, 1, 20_001))
    distributions = masses / masses.sum(), masses[::-1] / masses.sum()
    expected = compute_optimal_auc(*distributions)
    assert max_auc(compute_discrete_jsd(*distributions)) == pytest.approx(expected, abs=1e-6)


@given(st.floats(0.51, 0.999))
def test_accuracy_bound_is_tight(accuracy):
    jsd = compute_discrete_jsd([accuracy, 1 - accuracy], [1 - accuracy, accuracy])
    assert max_accuracy(jsd) == pytest.approx(accuracy)


def test_bounds_clip_jsd_outside_unit_interval():
    assert max_auc(-0.01) == max_accuracy(-0.01) == 0.5
    assert max_auc(1.01) == max_accuracy(1.01) == 1


@pytest.mark.parametrize("bound", [max_auc, max_accuracy])
@pytest.mark.parametrize("jsd", [np.nan, np.inf, None, "0.3", [0.1, 0.2]])
def test_bounds_reject_invalid_jsd(bound, jsd):
    with pytest.raises(InputError, match="`jsd="):
        bound(jsd)
