"""The class frequencies in each combination of discrete variables, which is exact for few cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, override

import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.learners.base import Model, TrainingSet
from seplimit.utils.arrays import look_up

MAX_CELL_COUNT = 10_000
MAX_LEVEL_COUNT = 64  # of one variable
PRIOR_EVENT_COUNT = 0.5  # for each class in each cell, as in Jeffreys' prior


@dataclass(frozen=True)
class ContingencyTableModel(Model):
    """A logit for each cell of a grid.

    Attributes
    ----------
    edges
        For each feature, the midpoints between its values.
    logits : array of shape (cells,)
        The grid in row-major order.
    """

    edges: list[Floats]
    logits: Floats

    @override
    def predict_logits(self, x: Floats) -> Floats:
        return look_up(_find_cells(x, self.edges), self.logits)


def is_tabulable(level_counts: Sequence[int]) -> bool:
    """Test whether features suit a contingency table. Other learners are exact for a single one.

    Parameters
    ----------
    level_counts
        The number of distinct values of each feature.

    Returns
    -------
    bool
        True for several discrete features with few combinations.
    """
    is_discrete = max(level_counts) <= MAX_LEVEL_COUNT
    return len(level_counts) > 1 and is_discrete and math.prod(level_counts) <= MAX_CELL_COUNT


def fit_contingency_table(training: TrainingSet, rng: np.random.Generator) -> Model:
    """Count each class in each combination of values.

    Parameters
    ----------
    training
        Events whose features have few distinct values.
    rng
        Unused.

    Returns
    -------
    Model
        One output.
    """
    edges = [(values[1:] + values[:-1]) / 2 for values in map(np.unique, training.x.T)]
    cells = _find_cells(training.x, edges)
    cell_count = math.prod(len(feature_edges) + 1 for feature_edges in edges)
    signal, background = (
        np.bincount(cells, training.weights * mask, cell_count)
        + PRIOR_EVENT_COUNT / training.effective_size
        for mask in (training.y, ~training.y)
    )
    return ContingencyTableModel(edges, np.log(signal / background).astype(np.float32))


def _find_cells(x: Floats, edges: list[Floats]) -> Ints:
    """Compare with every edge instead of searching, so that `export` can trace the same code."""
    cells: Any = 0
    for feature, feature_edges in enumerate(edges):
        levels = (x[:, feature : feature + 1] > feature_edges).sum(axis=1)
        cells = cells * (len(feature_edges) + 1) + levels
    return cells
