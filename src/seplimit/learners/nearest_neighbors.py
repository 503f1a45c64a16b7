"""Kernel-weighted nearest neighbors, which follow any fine pattern in a few variables."""

from dataclasses import dataclass
from typing import Any, override

import numpy as np

from seplimit._typing import Bools, Floats
from seplimit.learners.base import Model, TrainingSet
from seplimit.utils.batching import split_into_batches

NEIGHBOR_COUNTS = (10, 40)
JITTER = 1e-6  # breaks ties, which would slow the search
PRIOR_VOTE_COUNT = 0.1  # for each class; keeps the logits finite


@dataclass(frozen=True)
class NeighborsModel(Model):
    """The weighted votes of the nearest training events.

    Attributes
    ----------
    tree : cKDTree
        The training events.
    y, weights : arrays of shape (rows,)
        Their classes and weights.
    """

    tree: Any
    y: Bools
    weights: Floats

    @override
    def predict_logits(self, x: Floats) -> Floats:
        batches = split_into_batches(x, batch_size=16_384)
        return np.hstack([self._predict_batch(batch) for batch in batches])

    def _predict_batch(self, x: Floats) -> Floats:
        query_count = min(NEIGHBOR_COUNTS[-1] + 1, len(self.y))
        distances, indices = self.tree.query(x, query_count)
        logits = []
        for k in np.minimum(NEIGHBOR_COUNTS, query_count - 1):
            kernel = 1 - (distances[:, :k] / distances[:, k, None]) ** 2
            votes = self.weights[indices[:, :k]] * kernel
            signal_votes = np.sum(votes * self.y[indices[:, :k]], axis=1)
            total_votes = votes.sum(axis=1)
            prior = PRIOR_VOTE_COUNT * total_votes / k + np.finfo(float).eps
            logits.append(np.log((signal_votes + prior) / (total_votes - signal_votes + prior)))
        return np.array(logits)


def fit_nearest_neighbors(training: TrainingSet, rng: np.random.Generator) -> Model:
    """Index the training events in a k-d tree.

    Parameters
    ----------
    training
        Events as normal scores.
    rng
        Draws the jitter.

    Returns
    -------
    Model
        One output for each of `NEIGHBOR_COUNTS`.
    """
    from scipy.spatial import cKDTree  # slow to import

    tree = cKDTree(training.x + JITTER * rng.random(training.x.shape))
    return NeighborsModel(tree, training.y, training.weights)
