"""Normal scores and point masses."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seplimit.preprocessing.quantile_transform import QuantileTransform


@given(
    st.integers(60, 400), st.floats(0, 0.5), st.sampled_from([np.nan, -999.0]), st.integers(0, 99)
)
def test_transform_reproduces_fitted_rows(row_count, sentinel_fraction, sentinel, seed):
    rng = np.random.default_rng(seed)
    is_sentinel = rng.random(row_count) < sentinel_fraction
    column = np.where(is_sentinel, sentinel, rng.normal(size=row_count))
    transform, levels = QuantileTransform.fit(column)
    np.testing.assert_array_equal(transform(column), transform.table[levels])


def test_value_next_to_point_mass_is_not_flagged():
    transform, _ = QuantileTransform.fit(np.random.default_rng(0).normal(size=1000).clip(max=0))
    below, point_mass, above = transform(np.array([-1e-12, 0, 1]))
    assert point_mass[1] > 0 > below[1] == above[1]
    assert below[0] > 2


@given(st.lists(st.integers(1, 50), min_size=80, max_size=80))
def test_transform_ignores_duplicates(repeat_counts):
    column = np.random.default_rng(0).normal(size=80)
    rows = np.repeat(np.arange(80), repeat_counts)
    actual, _ = QuantileTransform.fit(column[rows], 1 / np.array(repeat_counts)[rows])
    np.testing.assert_allclose(actual.table, QuantileTransform.fit(column)[0].table, atol=1e-6)
