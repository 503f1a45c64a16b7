"""Oblivious trees against exhaustive search, and against scikit-learn's trees."""

import numpy as np
import problems
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import log_loss

from seplimit.learners import gradient_boosting
from seplimit.learners.base import TrainingSet
from seplimit.learners.oblivious_trees import BIN_COUNT, DEPTH, L2_PENALTY, _fit_tree
from seplimit.preprocessing.quantile_transform import QuantileTransform


@given(st.integers(5, 200), st.integers(1, 4), st.integers(0, 99))
def test_split_of_each_level_is_optimal(row_count, column_count, seed):
    rng = np.random.default_rng(seed)
    bins = rng.integers(BIN_COUNT, size=(column_count, row_count)).astype(np.uint8)
    gradients = rng.normal(size=row_count)
    hessians = rng.random(row_count)
    tree, leaves = _fit_tree(bins, gradients, hessians)

    def compute_gain(splits):
        paths = np.array([bins[column] > threshold for column, threshold in splits]).T
        masks = [(paths == path).all(axis=1) for path in np.unique(paths, axis=0)]
        return sum(gradients[m].sum() ** 2 / (hessians[m].sum() + L2_PENALTY) for m in masks)

    *earlier_splits, split = tree.splits[0, : seed % DEPTH + 1]
    gains = [compute_gain([*earlier_splits, s]) for s in np.ndindex(column_count, BIN_COUNT)]
    assert compute_gain([*earlier_splits, split]) == pytest.approx(max(gains))
    np.testing.assert_array_equal(tree.predict_logits(bins.T), tree.leaf_values[0, leaves])


def test_oblivious_trees_match_scikit_learn_on_small_samples(monkeypatch):
    def measure_information(name):
        x, y = problems.draw_events(name, 12_000, 0)
        fits = map(QuantileTransform.fit, x.T.astype(float))
        x = np.hstack([transform.table[levels] for transform, levels in fits])
        training = TrainingSet.from_arrays(x[:2000], y[:2000], None, None, 0)
        logits = gradient_boosting.fit_binned_trees(training, None).predict_logits(x[2000:])
        return 1 - log_loss(y[2000:], expit(logits)) / np.log(2)

    names = ("forty boxes, 15", "tags and sentinels, 4", "counts, 6", "mixture of 3, 4")
    oblivious = np.mean([measure_information(name) for name in names])
    monkeypatch.setattr(gradient_boosting, "MAX_OBLIVIOUS_ROW_COUNT", 0)
    assert oblivious > 0.97 * np.mean([measure_information(name) for name in names]) > 0.2
