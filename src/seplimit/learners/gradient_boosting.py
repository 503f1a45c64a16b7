"""Gradient-boosted trees, which suit counts, tags, sentinels, steps and noise columns."""

import pickle
from dataclasses import dataclass
from typing import Any, override

import numpy as np
from scipy.special import ndtr

from seplimit._typing import Floats, Ints
from seplimit.learners import oblivious_trees
from seplimit.learners.base import Model, TrainingSet
from seplimit.utils.parallel import limit_native_threads

MAX_BIN_COUNT = 255  # scikit-learn's limit
BINNING_SCALE = 1.2  # slightly wider than the normal scores, so that the tails get more bins
# Up to these sizes, oblivious trees are as accurate, and avoid scikit-learn's import, which would
# take about as long as the whole estimate.
MAX_OBLIVIOUS_ROW_COUNT = 2_500
MAX_OBLIVIOUS_VALUE_COUNT = 50_000


@dataclass(frozen=True)
class BoostedTreesModel(Model):
    """Boosted trees as a `Model`.

    Attributes
    ----------
    ensemble : HistGradientBoostingClassifier
        The fitted scikit-learn estimator.
    """

    ensemble: Any

    @override
    def predict_logits(self, x: Floats) -> Floats:
        return self.ensemble.decision_function(x)


@dataclass(frozen=True)
class BinnedTreesModel(Model):
    """Boosted trees on binned normal scores.

    Attributes
    ----------
    pickled_trees
        The trees, in a form that the main process can hold without importing scikit-learn.
    bin_count
        The number of bins of each feature.
    """

    pickled_trees: bytes
    bin_count: int

    @property
    def trees(self) -> BoostedTreesModel | oblivious_trees.ObliviousTrees:
        """The model of the bin indices."""
        return pickle.loads(self.pickled_trees)

    @override
    def predict_logits(self, x: Floats) -> Floats:
        return self.trees.predict_logits(bin_normal_scores(x, self.bin_count))


def fit_boosted_trees(
    training: TrainingSet,
    *,
    max_leaf_count: int,
    learning_rate: float,
    max_tree_count: int,
    early_stopping_rounds: int,
) -> BoostedTreesModel:
    """Fit scikit-learn's histogram gradient boosting, with early stopping.

    Parameters
    ----------
    training
        The events, of which a part is held out for early stopping.
    max_leaf_count, learning_rate, max_tree_count
        The size of a tree, its shrinkage, and the limit on the number of trees.
    early_stopping_rounds
        Stop after this many trees without improvement.

    Returns
    -------
    BoostedTreesModel
        The fitted model.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier  # slow to import

    train, validation = training.split()
    ensemble = HistGradientBoostingClassifier(
        learning_rate=learning_rate,
        max_iter=max_tree_count,
        max_leaf_nodes=max_leaf_count,
        min_samples_leaf=int(np.clip(train.effective_size / 30, 3, 30) * train.rows_per_group),
        l2_regularization=5.0,  # in events
        early_stopping=True,
        n_iter_no_change=early_stopping_rounds,
        tol=1e-4,
        random_state=0,
    ).fit(
        train.x,
        train.y,
        sample_weight=train.weights * train.effective_size,
        X_val=validation.x,
        y_val=validation.y,
        sample_weight_val=validation.weights,
    )
    return BoostedTreesModel(ensemble)


def fit_binned_trees(training: TrainingSet, rng: np.random.Generator, capacity: int = 0) -> Model:
    """Fit boosted trees whose size follows the effective sample size.

    Parameters
    ----------
    training
        Events as normal scores.
    rng
        Unused.
    capacity
        A higher capacity has more trees, which are smaller and overfit less.

    Returns
    -------
    Model
        The fitted model.
    """
    is_small = len(training.y) <= MAX_OBLIVIOUS_ROW_COUNT
    if capacity <= 0 and is_small and training.x.size <= MAX_OBLIVIOUS_VALUE_COUNT:
        binned = training.replace_features(bin_normal_scores(training.x, oblivious_trees.BIN_COUNT))
        oblivious_model = oblivious_trees.fit_oblivious_trees(binned)
        return BinnedTreesModel(pickle.dumps(oblivious_model), oblivious_trees.BIN_COUNT)

    import sklearn.ensemble  # noqa: F401 (loads OpenMP, so that its threads can be limited)

    event_count = training.effective_size
    bin_count = min(MAX_BIN_COUNT, int(event_count) // 4 + 8)
    with limit_native_threads():
        model = fit_boosted_trees(
            training.replace_features(bin_normal_scores(training.x, bin_count)),
            max_leaf_count=int(np.clip(np.sqrt(event_count) / (21 if capacity > 0 else 7), 4, 32)),
            learning_rate=0.22,
            max_tree_count=round(120 * 5**capacity),
            early_stopping_rounds=15 if capacity > 0 else 5,
        )
    return BinnedTreesModel(pickle.dumps(model), bin_count)


def bin_normal_scores(x: Floats, bin_count: int) -> Ints:
    """Bin normal scores, which is far cheaper than scikit-learn's weighted quantiles.

    Parameters
    ----------
    x
        Normal scores.
    bin_count
        The number of bins, at most 255.

    Returns
    -------
    array of the shape of `x`
        The bin indices.
    """
    return np.minimum(ndtr(x / BINNING_SCALE) * bin_count, bin_count - 1).astype(np.uint8)
