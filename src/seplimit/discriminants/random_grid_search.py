"""The random grid search of Amos, Stewart, Bhat, Cretsinger, Won, Dharmaratna and Prosper."""

from typing import override

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.spatial import ConvexHull

from seplimit._typing import Floats, Ints
from seplimit.discriminants.base import Discriminant
from seplimit.discriminants.hyperrectangles import Hyperrectangles
from seplimit.discriminants.trees import make_finite
from seplimit.learners.base import TrainingSet

ROUND_COUNT = 10
BOXES_PER_ROUND = 500
GRID_POINT_COUNT = 5000  # signal events whose coordinates are candidate thresholds


class RandomGridSearch(Discriminant):
    """Rectangular cuts at signal events. D(x) is that of the tightest optimal cut that x passes.

    Attributes
    ----------
    cuts_ : DataFrame
        The optimal cuts, from tight to loose, with their efficiencies.
    cloud_ : array of shape (cuts, 2)
        The signal and background efficiency of every cut that was tried.
    """

    DEFAULT_MAX_EVENTS = 50_000

    @override
    def _fit(self, training: TrainingSet, rng: np.random.Generator) -> None:
        x, y, weights = make_finite(training.x), training.y, training.weights
        variable_count = x.shape[1]
        class_weights = (2 * weights * [y, ~y]).T.astype(np.float32)
        grid = x[rng.choice(len(x), GRID_POINT_COUNT, p=weights * y / weights[y].sum())]
        corners = np.empty((0, 2, variable_count))
        self.cloud_ = np.empty((0, 2))
        # The probability that a box has a lower, and an upper, bound on each variable.
        cut_probabilities = np.full((2, variable_count), min(0.5, 1 / variable_count))
        for _ in range(ROUND_COUNT):
            points = np.sort(grid[rng.integers(len(grid), size=(BOXES_PER_ROUND, 2))], axis=1)
            has_cut = rng.random(points.shape) < cut_probabilities
            new_corners = np.where(has_cut, points, [[-np.inf], [np.inf]])
            efficiencies = Hyperrectangles(*new_corners.swapaxes(0, 1)).contain(x) @ class_weights
            corners = np.vstack([corners, new_corners])
            self.cloud_ = np.vstack([self.cloud_, efficiencies])
            optimal = _find_roc_hull(self.cloud_)
            if len(optimal):  # later rounds favor the bounds that the optimal cuts use
                usage = np.isfinite(corners[optimal]).mean(axis=0)
                cut_probabilities = (cut_probabilities + usage + 0.05 / variable_count) / 2

        self.boxes_ = Hyperrectangles(*corners[optimal].swapaxes(0, 1))
        column_names = ["signal_efficiency", "background_efficiency"]
        self.cuts_ = pd.DataFrame(self.cloud_[optimal], columns=column_names)
        self.cuts_.insert(0, "cut", self.boxes_.format_cuts(self._get_feature_names()))
        cut_indices = self._find_tightest_cuts(x)
        signal_sums = np.bincount(cut_indices, weights * y, len(optimal) + 1)
        pseudocount = 1 / training.effective_size  # the weight of one event
        totals = np.bincount(cut_indices, weights, len(optimal) + 1) + pseudocount
        purities = (signal_sums + pseudocount / 2) / totals
        purities = isotonic_regression(purities, weights=totals, increasing=False).x
        self.logits_ = np.log(purities / (1 - purities))

    def _find_tightest_cuts(self, x: Floats) -> Ints:
        """Return the index of the first cut that each event passes, or the number of cuts."""
        return np.vstack([self.boxes_.contain(x), np.ones(len(x), bool)]).argmax(axis=0)

    @override
    def predict_logits(self, x: Floats) -> Floats:
        return self.logits_[self._find_tightest_cuts(make_finite(x))]


def _find_roc_hull(efficiencies: Floats) -> Ints:
    """Return the indices of the cuts that are optimal for some costs, from tight to loose."""
    indices = ConvexHull(np.vstack([efficiencies, [[0, 0], [1, 1], [0, 1]]])).vertices
    indices = indices[indices < len(efficiencies)]
    indices = indices[efficiencies[indices, 0] > efficiencies[indices, 1] + 1e-4]
    return indices[np.argsort(efficiencies[indices].sum(axis=1))]
