"""ROC curves of weighted events, and the area under them."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.weights import balance_weights
from seplimit.stats.paired_estimate import PerEventEstimate


class RocCurve(NamedTuple):
    """The efficiencies of the cuts ``score >= threshold``, from the tightest cut to none.

    Attributes
    ----------
    signal, background
        The efficiency of each class.
    """

    signal: Floats
    background: Floats

    def background_efficiency(self, signal_efficiency: Floats | float) -> Floats:
        """Interpolate the curve linearly.

        Parameters
        ----------
        signal_efficiency
            One or more signal efficiencies.

        Returns
        -------
        ndarray
            The background efficiency at each.
        """
        return np.asarray(np.interp(signal_efficiency, self.signal, self.background))


def compute_dense_ranks(scores: Floats) -> Ints:
    """Rank scores from 0, with equal ranks for ties and without gaps.

    Parameters
    ----------
    scores
        One score for each event. NaN ranks lowest.

    Returns
    -------
    ndarray
        Each event's rank.
    """
    is_defined = ~np.isnan(scores)
    ranks = np.zeros(len(scores), int)
    first_rank = int(not is_defined.all())
    ranks[is_defined] = np.unique(scores[is_defined], return_inverse=True)[1] + first_rank
    return ranks


def compute_cumulative_weights(ranks: Ints, weights: Floats) -> Floats:
    """Sum the weights below each rank.

    Parameters
    ----------
    ranks
        Each event's dense rank.
    weights
        Event weights. Negative ones cancel locally, by isotonic regression.

    Returns
    -------
    ndarray of shape (ranks + 1,)
        Non-decreasing sums, from 0 to the total weight.
    """
    sums = np.concatenate([[0], np.cumsum(np.bincount(ranks, weights))])
    if weights.min() < 0:
        sums[1:-1] = np.clip(isotonic_regression(sums).x[1:-1], 0, sums[-1])
    return sums


def compute_roc_curve(scores: Floats, y: Bools, weights: Floats | None = None) -> RocCurve:
    """Compute the ROC curve of a score.

    Parameters
    ----------
    scores, y, weights
        Each event's score, signal mask and optional weight.

    Returns
    -------
    RocCurve
        The origin, and one point for each distinct score.
    """
    ranks = compute_dense_ranks(scores)
    ranks = ranks.max() - ranks
    weights = balance_weights(y, weights)
    return RocCurve(*(2 * compute_cumulative_weights(ranks, weights * mask) for mask in (y, ~y)))


def estimate_auc(
    scores: Floats, y: Bools, weights: Floats, groups: Ints | None = None
) -> PerEventEstimate:
    """Estimate the area under the ROC curve. Ties count half.

    Parameters
    ----------
    scores, y, weights, groups
        Each event's score, signal mask, balanced weight and optional group.

    Returns
    -------
    PerEventEstimate
        The AUC, with DeLong's error.
    """
    ranks = compute_dense_ranks(scores)
    signal, background = (2 * np.bincount(ranks, weights * mask) for mask in (y, ~y))
    signal_above = 1 - np.cumsum(signal) + signal / 2
    background_below = np.cumsum(background) - background / 2
    placements = np.where(y, background_below[ranks], signal_above[ranks])
    return PerEventEstimate(2 * placements - weights @ placements, y, weights, groups)
