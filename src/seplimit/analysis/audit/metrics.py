"""Measure each classifier: its JSD, its AUC and its efficiencies at the working points."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from seplimit._typing import Floats
from seplimit.analysis.audit import records
from seplimit.analysis.audit.sentinels import mask_sentinels
from seplimit.data.sample import Sample
from seplimit.errors import InputError
from seplimit.stats.jsd import estimate_score_jsd
from seplimit.stats.paired_estimate import PerEventEstimate
from seplimit.stats.roc import estimate_auc
from seplimit.stats.working_points import ClassName, ScoreRanking, WorkingPoint

DEFAULT_SIGNAL_POINTS = (WorkingPoint("signal", 0.5), WorkingPoint("signal", 0.1))
DEFAULT_BACKGROUND_POINTS = (WorkingPoint("background", 1e-2), WorkingPoint("background", 1e-3))
FALLBACK_POINT = WorkingPoint("background", 0.1)  # where too few events pass all of those
# The effective background events that must pass a default background point, and any other.
DEFAULT_MIN_EVENT_COUNT = 10
REQUESTED_MIN_EVENT_COUNT = 3
MAX_RELATIVE_ERROR = 0.6  # of a rejection or a ratio that is shown; three events give 0.58
FLIP_MIN_Z_SCORE = 3  # of the gain in AUC


class ClassifierMetrics:
    """A score, oriented so that high values mean signal, and its metrics.

    Parameters
    ----------
    name
        The name of the score, or `STACK_NAME`.
    scores : array of shape (events,)
        Its values.
    sample
        The events.
    jsd
        Its JSD, if that is known. Otherwise its sentinels are masked first.

    Attributes
    ----------
    scores : array of shape (events,)
        The oriented values, with NaN in place of sentinels.
    is_flipped
        Whether the values were negated.
    jsd, auc, ranking
        The metrics of the oriented values.
    estimate_efficiency
        That method of `ranking`, cached.
    notes
        A sentence on each way in which the score is not used as given.
    """

    def __init__(
        self, name: str, scores: Floats, sample: Sample, jsd: PerEventEstimate | None = None
    ) -> None:
        events = sample.y, sample.balanced_weights, sample.groups
        self.name = name
        self.notes: list[str] = []
        if jsd is None:
            scores, self.notes = mask_sentinels(name, scores, sample)
        self.jsd = jsd or estimate_score_jsd(scores, *events)
        self.auc = estimate_auc(scores, *events)
        # NaN ranks last in both directions, so only the defined scores decide between them.
        flipped_auc = estimate_auc(-scores, *events)
        gain = flipped_auc - self.auc
        self.is_flipped = gain.value > FLIP_MIN_Z_SCORE * gain.error
        if self.is_flipped:
            scores = -scores
            self.auc = flipped_auc
            self.notes.append(f"Low values of {name} mean signal, so it is cut from below.")
        self.scores = scores
        self.ranking = ScoreRanking(scores, *events)
        if not self.ranking.roc_steps.any():
            self.notes.append(f"The score {name!r} is constant, so it separates nothing.")
        self.estimate_efficiency = cache(self.ranking.estimate_efficiency)

    def build_row(self, best: Self, verdict: records.Verdict | None) -> records.ClassifierRow:
        """Build the record of the overall metrics.

        Parameters
        ----------
        best
            The best score, for the difference.
        verdict
            The verdict on this score, or None for the stack.

        Returns
        -------
        ClassifierRow
            The record.
        """
        difference = self.jsd - best.jsd
        return records.ClassifierRow(
            classifier=self.name,
            verdict=verdict,
            jsd=self.jsd.value,
            jsd_error=self.jsd.error,
            against_best=difference.value,
            against_best_error=0.0 if self is best else difference.error,
            auc=self.auc.value,
            auc_error=self.auc.error,
            flipped=self.is_flipped,
        )

    def build_point_row(self, best: Self, point: WorkingPoint) -> records.WorkingPointRow:
        """Build the record of the metrics at a working point.

        Parameters
        ----------
        best
            The best score, for the difference and the ratio.
        point
            The working point.

        Returns
        -------
        WorkingPointRow
            The record.
        """
        efficiency = self.estimate_efficiency(point)
        best_efficiency = best.estimate_efficiency(point)
        value = float(np.clip(efficiency.value, 0, 1))
        if fixes_signal := point.fixed == "signal":
            rejection, rejection_error = compute_rejection(value, efficiency.error)
            ratio, ratio_error = _compute_ratio(best_efficiency, efficiency)
        else:
            rejection, rejection_error = compute_rejection(point.efficiency, 0.0)
            ratio, ratio_error = _compute_ratio(efficiency, best_efficiency)
        difference = efficiency - best_efficiency
        return records.WorkingPointRow(
            classifier=self.name,
            fixed=point.fixed,
            signal_efficiency=point.efficiency if fixes_signal else value,
            background_efficiency=value if fixes_signal else point.efficiency,
            error=efficiency.error,
            against_best=difference.value,
            against_best_error=0.0 if self is best else difference.error,
            ratio=ratio,
            ratio_error=ratio_error,
            rejection=rejection,
            rejection_error=rejection_error,
            background_events=self.ranking.count_background_events(point),
        )


def parse_working_points(fixed: ClassName, efficiencies: ArrayLike | None) -> list[WorkingPoint]:
    """Convert a user's efficiencies to working points.

    Parameters
    ----------
    fixed
        The class that the efficiencies refer to.
    efficiencies
        None, or one or more numbers.

    Returns
    -------
    list of WorkingPoint
        The distinct points.

    Raises
    ------
    InputError
        If an efficiency is not strictly between 0 and 1.
    """
    values = [] if efficiencies is None else np.ravel(efficiencies).tolist()
    for value in values:
        if not isinstance(value, float | int) or not 0 < value < 1:
            raise InputError(f"`{fixed}_efficiency={value!r}` must be a number between 0 and 1")
    return [WorkingPoint(fixed, value) for value in dict.fromkeys(values)]


def select_working_points(
    requested_points: Sequence[WorkingPoint], *rankings: ScoreRanking
) -> tuple[list[WorkingPoint], list[str]]:
    """Select the working points that enough background events pass.

    Parameters
    ----------
    requested_points
        The user's points. Without any, the default ones are tried.
    *rankings
        Those of the scores. Enough events must pass one of them, or all of them at a default
        background efficiency.

    Returns
    -------
    points : list of WorkingPoint
        At least one.
    notes : list of str
        A sentence on each requested point that was left out.
    """
    points = []
    notes = []
    for point in requested_points or (*DEFAULT_SIGNAL_POINTS, *DEFAULT_BACKGROUND_POINTS):
        is_optional = point.fixed == "background" and not requested_points
        min_count = DEFAULT_MIN_EVENT_COUNT if is_optional else REQUESTED_MIN_EVENT_COUNT
        event_counts = [ranking.count_background_events(point) for ranking in rankings]
        event_count = min(event_counts) if is_optional else max(event_counts)
        if round(event_count) >= min_count:
            points.append(point)
        elif requested_points:
            notes.append(
                f"The {point.fixed} efficiency {point.efficiency:g} is left out: {event_count:.1f} "
                f"effective background events pass there, and {min_count} are required."
            )
    if not points and requested_points:
        points = select_working_points([], *rankings)[0]
    return points or [FALLBACK_POINT], notes


def is_rejection_measured(row: records.WorkingPointRow | records.BackgroundRow) -> bool:
    """Test whether enough background passes a cut to show its rejection.

    Parameters
    ----------
    row
        The rejection and its error.

    Returns
    -------
    bool
        False if no event passes, or the relative error is that of under three events.
    """
    return (row["rejection_error"] or 0) < MAX_RELATIVE_ERROR * (row["rejection"] or 0)


def compute_rejection(efficiency: float, error: float) -> tuple[float | None, float | None]:
    """Invert a background efficiency.

    Parameters
    ----------
    efficiency, error
        The efficiency and its standard error.

    Returns
    -------
    tuple
        The rejection and its error, or twice None if no event passes.
    """
    return (
        (None, None)
        if efficiency < records.MIN_EFFICIENCY
        else (1 / efficiency, error / efficiency**2)
    )


def _compute_ratio(
    numerator: PerEventEstimate, denominator: PerEventEstimate
) -> tuple[float | None, float | None]:
    """Return the ratio of two efficiencies, with its paired error."""
    if min(numerator.value, denominator.value) < records.MIN_EFFICIENCY:
        return None, None
    ratio = numerator.value / denominator.value
    fit_error = ratio * denominator.fit_error
    scaled = replace(denominator, terms=ratio * denominator.terms, fit_error=fit_error)
    return ratio, 0.0 if numerator is denominator else (
        numerator - scaled
    ).error / denominator.value
