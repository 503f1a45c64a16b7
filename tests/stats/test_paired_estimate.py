"""Standard errors of per-event estimates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seplimit.data.weights import balance_weights
from seplimit.stats.paired_estimate import PerEventEstimate


@given(st.integers(2, 5), st.integers(0, 99))
def test_grouped_duplicates_do_not_reduce_error(copy_count, seed):
    terms = np.random.default_rng(seed).normal(size=50)
    y = np.arange(50) % 2 == 0
    rows = np.repeat(np.arange(50), copy_count)
    estimate = PerEventEstimate(terms[rows], y[rows], balance_weights(y[rows]), groups=rows)
    class_errors = [terms[mask].std() / np.sqrt(25) / 2 for mask in (y, ~y)]
    assert estimate.error == pytest.approx(np.hypot(*class_errors))
