"""Boosted oblivious trees, which apply the same split to all nodes of a level.

On small samples they are as accurate as ordinary trees, and a level costs only two histograms.
"""

import math
from dataclasses import dataclass
from typing import override

import numpy as np
from scipy.special import expit

from seplimit._typing import Floats, Ints
from seplimit.learners.base import Model, TrainingSet
from seplimit.utils.batching import split_into_batches

BIN_COUNT = 32
DEPTH = 4
LEARNING_RATE = 0.3
MAX_TREE_COUNT = 150
EARLY_STOPPING_ROUNDS = 6
L2_PENALTY = 5.0  # on the leaf values, in events


@dataclass(frozen=True)
class ObliviousTrees(Model):
    """A sum of oblivious trees on bin indices.

    Attributes
    ----------
    splits : array of shape (trees, levels, 2)
        The column, and the last bin of the lower child.
    leaf_values : array of shape (trees, leaves)
        The logits. Bit i of a leaf's index is set if it is on the upper side of level i.
    """

    splits: Ints
    leaf_values: Floats

    @override
    def predict_logits(self, bins: Ints) -> Floats:
        return np.concatenate([self._predict_batch(batch) for batch in split_into_batches(bins)])

    def _predict_batch(self, bins: Ints) -> Floats:
        leaves = (bins[:, self.splits[..., 0]] > self.splits[..., 1]) @ 2 ** np.arange(DEPTH)
        return self.leaf_values[np.arange(len(self.leaf_values)), leaves].sum(axis=1)


def fit_oblivious_trees(training: TrainingSet) -> Model:
    """Boost oblivious trees, with early stopping.

    Parameters
    ----------
    training
        Events as bin indices below `BIN_COUNT`.

    Returns
    -------
    Model
        A model of bin indices.
    """
    train, validation = training.split()
    weights = train.weights * train.effective_size
    bins = np.ascontiguousarray(train.x.T)
    logits = np.zeros(len(train.y))
    validation_logits = np.zeros(len(validation.y))
    trees: list[ObliviousTrees] = []
    best_information, best_tree_count = 0.0, 0
    while len(trees) < min(MAX_TREE_COUNT, best_tree_count + EARLY_STOPPING_ROUNDS):
        p = expit(logits)
        tree, leaves = _fit_tree(bins, weights * (train.y - p), weights * p * (1 - p))
        trees.append(tree)
        logits += tree.leaf_values[0, leaves]
        validation_logits += tree.predict_logits(validation.x)
        if (information := validation.compute_information(validation_logits)) > best_information:
            best_information, best_tree_count = information, len(trees)
    splits = np.vstack([tree.splits for tree in trees])
    return ObliviousTrees(splits, np.vstack([tree.leaf_values for tree in trees]))


def _fit_tree(bins: Ints, gradients: Floats, hessians: Floats) -> tuple[ObliviousTrees, Ints]:
    """Return one Newton step and each row's leaf, for `bins` of shape (columns, rows)."""
    column_count = len(bins)
    cells = bins + BIN_COUNT * np.arange(column_count)[:, None]
    tiled = [np.tile(derivatives, column_count) for derivatives in (gradients, hessians)]
    leaves = np.zeros(len(gradients), np.intp)
    splits = []
    for level in range(DEPTH):
        shape = (2**level, column_count, BIN_COUNT)
        indices = (cells + leaves * (column_count * BIN_COUNT)).ravel()
        sums = [np.bincount(indices, values, math.prod(shape)).reshape(shape) for values in tiled]
        lower = np.cumsum(sums, axis=-1)
        upper = lower[..., -1:] - lower
        gains = sum(gradient**2 / (hessian + L2_PENALTY) for gradient, hessian in (lower, upper))
        column, threshold = divmod(int(np.sum(gains, axis=0).argmax()), BIN_COUNT)
        leaves += (bins[column] > threshold) * 2**level
        splits.append((column, threshold))
    gradient, hessian = (np.bincount(leaves, values, 2**DEPTH) for values in (gradients, hessians))
    leaf_values = LEARNING_RATE * gradient / (hessian + L2_PENALTY)
    return ObliviousTrees(np.array([splits]), leaf_values[None]), leaves
