"""Boosted decision trees and the random forest."""

from typing import override

import numpy as np
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier

from seplimit._typing import Floats
from seplimit.discriminants.base import MAX_ABS_VALUE, Discriminant
from seplimit.learners.base import TrainingSet
from seplimit.learners.gradient_boosting import fit_boosted_trees

MISSING_VALUE = -10 * MAX_ABS_VALUE
PROBABILITY_EPSILON = 1e-4  # a hundred trees cannot resolve a smaller probability
MAX_EVENTS_PER_TREE = 20_000  # larger trees cost more, and their mean is no better


def make_finite(x: Floats) -> Floats:
    """Map features into the float32 range, in which trees and cuts work.

    Parameters
    ----------
    x
        The features.

    Returns
    -------
    array
        The clipped features, with NaN replaced by `MISSING_VALUE`, below every other value.
    """
    return np.nan_to_num(np.clip(x, -MAX_ABS_VALUE, MAX_ABS_VALUE), nan=MISSING_VALUE)


class BoostedTrees(Discriminant):
    """Gradient boosting with early stopping."""

    DEFAULT_MAX_EVENTS = 500_000

    @override
    def _fit(self, training: TrainingSet, rng: np.random.Generator) -> None:
        self.model_ = fit_boosted_trees(
            training.replace_features(make_finite(training.x)),
            max_leaf_count=int(np.clip(np.sqrt(training.effective_size) / 8, 4, 48)),
            learning_rate=0.07,
            max_tree_count=600,
            early_stopping_rounds=20,
        )

    @override
    def predict_logits(self, x: Floats) -> Floats:
        return self.model_.predict_logits(make_finite(x))


class RandomForest(Discriminant):
    """The mean of a hundred trees, with leaves large enough to estimate a probability."""

    DEFAULT_MAX_EVENTS = 100_000

    @override
    def _fit(self, training: TrainingSet, rng: np.random.Generator) -> None:
        bootstrap_size = min(int(training.effective_size / 2) + 1, MAX_EVENTS_PER_TREE)
        variable_count = training.x.shape[1]
        self.model_ = RandomForestClassifier(
            min_samples_leaf=max(1, round(np.sqrt(2 * bootstrap_size / variable_count) / 3)),
            max_features=int(np.ceil(np.sqrt(variable_count))),
            max_samples=bootstrap_size,
            random_state=self.seed % 2**32,
        ).fit(make_finite(training.x), training.y, training.weights)

    @override
    def predict_logits(self, x: Floats) -> Floats:
        probabilities = self.model_.predict_proba(make_finite(x))[:, 1]
        return logit(np.clip(probabilities, PROBABILITY_EPSILON, 1 - PROBABILITY_EPSILON))
