"""The area under the ROC curve."""

import numpy as np
import pytest
from helpers import make_shifted_gaussians
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from seplimit.data.weights import balance_weights
from seplimit.stats.roc import estimate_auc


@given(st.integers(20, 300), st.integers(0, 2), st.integers(0, 99))
def test_auc_matches_scikit_learn(event_count, decimals, seed):
    x, y = make_shifted_gaussians(event_count, [1], seed)
    scores = x["x1"].round(decimals).to_numpy()
    weights = np.random.default_rng(seed).random(event_count)
    expected = roc_auc_score(y, scores, sample_weight=weights)
    assert estimate_auc(scores, y, balance_weights(y, weights)).value == pytest.approx(expected)
