"""The one-pass kernels against NumPy and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from seplimit.estimators.ksg.input_kernels import apply_sigmoid, drop_class_rows, inspect_rows


def test_sigmoid_is_accurate_to_rounding():
    values = np.concatenate([np.linspace(-1400, 1400, 100_001), [0, 1e-300, 1e100]])
    expected = expit(values / 2)
    apply_sigmoid(values, 2.0)
    np.testing.assert_allclose(values, expected, rtol=1e-15)


@pytest.mark.parametrize("variable_count", [1, 4])
def test_single_duplicate_row_is_found(variable_count):
    x = np.random.default_rng(0).normal(size=(50_000, variable_count))
    assert inspect_rows(x) == (np.abs(x).max(), False)
    x[[7, -1], 0] = 0.0, -0.0
    x[-1, 1:] = x[7, 1:]
    assert inspect_rows(x)[1]


@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_non_finite_value_is_largest_magnitude(value):
    np.testing.assert_equal(inspect_rows(np.array([[1e308, value], [0, 1]]))[0], abs(value))


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1), st.booleans())
def test_dropped_rows_match_indexing(rows, label):
    y, is_dropped = np.array(rows).T
    x = np.arange(2.0 * len(y)).reshape(-1, 2)
    is_kept = ~(is_dropped & (y == label))
    actual = drop_class_rows(x, y, label, np.flatnonzero(is_dropped[y == label]))
    np.testing.assert_equal(actual, (x[is_kept], y[is_kept]))
