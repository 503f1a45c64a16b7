"""The efficiency of a cut for one class, at a fixed efficiency for the other."""

from typing import Literal, NamedTuple

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.weights import compute_effective_size_from_sums
from seplimit.stats.paired_estimate import PerEventEstimate
from seplimit.stats.roc import compute_dense_ranks, compute_roc_curve

type ClassName = Literal["signal", "background"]

SLOPE_WINDOW_Z_SCORE = 2.0  # the ROC curve's slope is taken over ± this many errors


class WorkingPoint(NamedTuple):
    """A cut, given by its efficiency for one class.

    Attributes
    ----------
    fixed
        The class.
    efficiency
        The fraction of its weight that passes.
    """

    fixed: ClassName
    efficiency: float


class ScoreRanking:
    """Events in the order of one score.

    Parameters
    ----------
    scores, y : array of shape (events,)
        The score, which is high for signal, and the labels.
    weights, groups : array of shape (events,)
        The balanced weights, and the groups if there are any.

    Attributes
    ----------
    roc_steps : array of shape (events,)
        The step of the ROC curve in which each event starts to pass.
    roc_curve
        The ROC curve.
    """

    def __init__(self, scores: Floats, y: Bools, weights: Floats, groups: Ints | None) -> None:
        ranks = compute_dense_ranks(scores)
        self.roc_steps = ranks.max() - ranks
        self.roc_curve = compute_roc_curve(scores, y, weights)
        self._y = y
        self._weights = weights
        self._groups = groups

    def compute_pass_fractions(self, point: WorkingPoint) -> Floats:
        """Apply the cut of a working point.

        Parameters
        ----------
        point
            The working point.

        Returns
        -------
        array of shape (events,)
            1 or 0, or a fraction for the events whose score equals the threshold.
        """
        efficiencies = self._orient_curve(point)[0]
        step = int(np.searchsorted(efficiencies, point.efficiency, side="right")) - 1
        step = min(step, len(efficiencies) - 2)
        start, end = efficiencies[step : step + 2]
        fraction = (point.efficiency - start) / (end - start or 1.0)
        return np.where(self.roc_steps == step, fraction, self.roc_steps < step)

    def estimate_efficiency(self, point: WorkingPoint) -> PerEventEstimate:
        """Estimate the efficiency for the class that a working point does not fix.

        Parameters
        ----------
        point
            The working point.

        Returns
        -------
        PerEventEstimate
            Its error includes that of the threshold, which the fixed class's events determine.
        """
        events = self._y, self._weights, self._groups
        passes = self.compute_pass_fractions(point)
        is_fixed = self._y == (point.fixed == "signal")
        fixed_efficiency = PerEventEstimate(2 * passes * is_fixed, *events)
        half_width = SLOPE_WINDOW_Z_SCORE * fixed_efficiency.error
        window = np.clip(point.efficiency + half_width * np.array([-1, 1]), 0, 1)
        width = np.ptp(window)
        slope = np.ptp(np.interp(window, *self._orient_curve(point))) / width if width else 0.0
        terms = 2 * np.where(is_fixed, slope * (fixed_efficiency.value - passes), passes)
        # The threshold can lie anywhere between two events. That error does not cancel even
        # between two scores that pass the same events.
        efficiency_per_event = fixed_efficiency.error**2 / point.efficiency
        return PerEventEstimate(terms, *events, float(slope * efficiency_per_event))

    def count_background_events(self, point: WorkingPoint) -> float:
        """Count the background that passes a working point.

        Parameters
        ----------
        point
            The working point.

        Returns
        -------
        float
            Its effective sample size.
        """
        passes = self.compute_pass_fractions(point)
        weights = self._weights * ~self._y
        deviations = weights * np.sqrt(passes)
        if self._groups is not None:
            deviations = np.bincount(self._groups, deviations)
        return compute_effective_size_from_sums(max(0, weights @ passes), deviations @ deviations)

    def _orient_curve(self, point: WorkingPoint) -> tuple[Floats, Floats]:
        """Return the ROC curve with the fixed class's efficiencies first."""
        signal, background = self.roc_curve
        return (signal, background) if point.fixed == "signal" else (background, signal)
