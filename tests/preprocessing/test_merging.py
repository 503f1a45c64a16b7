"""Merging duplicate rows."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seplimit.preprocessing.merging import compute_event_fractions, merge_duplicates

ROWS = st.tuples(st.sampled_from([0.5, 1.0, np.nan]), st.booleans(), st.integers(0, 2))


@given(st.lists(ROWS, min_size=1, max_size=30))
def test_merge_duplicates_matches_brute_force(rows):
    values, y, groups = map(np.array, zip(*rows, strict=True))
    weights = np.arange(len(rows)) - 3.0
    keys = list(map(repr, rows))
    first_indices = [keys.index(key) for key in keys]
    is_distinct, merged_weights = merge_duplicates(values[:, None], y, weights, groups)
    assert set(np.flatnonzero(is_distinct)) == set(first_indices)
    np.testing.assert_array_equal(merged_weights, np.bincount(first_indices, weights, len(rows)))
    group_totals = np.bincount(groups, compute_event_fractions(is_distinct, groups))
    np.testing.assert_allclose(group_totals[groups], 1)
