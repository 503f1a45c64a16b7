"""The splitter."""

from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seplimit.data.splitting import TEST_FRACTION, Splitter


@given(st.integers(20, 400), st.integers(2, 7), st.integers(0, 99))
def test_splits_keep_groups_whole(event_count, fold_count, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(event_count) < 0.3
    groups = rng.integers(event_count // 3, size=event_count)
    splitter = Splitter.from_labels(y, groups, rng)
    is_sampled = np.isin(np.arange(event_count), splitter.subsample_indices(event_count // 2))
    nested = np.zeros(event_count, bool)
    nested[~is_sampled] = splitter.select_rows(~is_sampled).select_fraction(Fraction(1, fold_count))
    folds = splitter.assign_folds(fold_count)
    for assignment in (folds, splitter.select_fraction(TEST_FRACTION), is_sampled, nested):
        assert all(len({*assignment[groups == group]}) == 1 for group in {*groups})


@given(st.integers(40, 2000), st.floats(0.1, 0.9), st.integers(2, 10), st.integers(0, 99))
def test_folds_are_stratified(event_count, signal_fraction, fold_count, seed):
    y = np.arange(event_count) < signal_fraction * event_count
    splitter = Splitter.from_labels(y, None, np.random.default_rng(seed))
    folds = splitter.assign_folds(fold_count)
    for mask in (y, ~y):
        assert np.ptp(np.bincount(folds[mask], minlength=fold_count)) <= 1
        assert abs(splitter.select_fraction(TEST_FRACTION)[mask].sum() - 0.3 * mask.sum()) < 1


def test_subsample_reduces_majority_class_and_depends_on_seed():
    y = np.arange(1000) < 100
    first, second = (
        Splitter.from_labels(y, None, np.random.default_rng(seed)).subsample_indices(300)
        for seed in (0, 1)
    )
    assert (y[first].sum(), len(first)) == (100, 300)
    assert not np.array_equal(first, second)
