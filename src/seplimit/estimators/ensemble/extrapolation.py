"""Extrapolate the learning curve to the limit and its interval. docs/limit.md gives the reasons."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from seplimit.data.weights import compute_effective_size
from seplimit.estimators.ensemble import model_selection
from seplimit.estimators.ensemble.cross_fitting import CrossFitter, OutOfFoldResult, make_tasks
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.estimators.ensemble.residual_boxes import (
    MissedInformation,
    estimate_missed_information,
)
from seplimit.stats.paired_estimate import PerEventEstimate, compute_pointwise_information

logger = logging.getLogger(__name__)

LEARNING_CURVE_FOLDS = (0, 1)
CONFIDENCE_Z_SCORE = 1.96  # for 95%
MAX_CONVERGED_SLOPE_BITS = 0.005  # per doubling of the events
# A deficit that falls as 1 / eventsᵃ is 1 / (2ᵃ - 1) times the gain of the last doubling.
EXTRAPOLATION_FACTOR = 2.0  # a = 0.58, which is typical
MAX_EXTRAPOLATION_FACTOR = 4.0  # a = 0.32, as for sharp edges
MAX_RELATIVE_SLOPE = 0.12  # a curve that gains more of its value a doubling has not begun to bend
# On real events, a curve that gains this fraction of its value can stay straight for a long time.
MIN_STRAIGHT_SLOPE = 0.07
FLATTENING_EVENT_COUNT = 500_000
SLOPE_DAMPING_SCALE_BITS = 0.035  # a curve this steep is in its early phase, and flattens faster
APPROXIMATION_ERROR_FRACTION = 0.02  # what learners miss of sharp edges even with a flat curve
MAX_MISSED_BITS = 0.04  # learners find a larger region, so a wider interval needs no scan
MAX_BOX_GAIN_FACTOR = 1.5  # boxes cover only a part of a round or oblique region
SHRINKAGE_EXPONENT = 4  # removes nearly all within one error of zero, and nothing beyond two
MIN_REQUIRED_CLASS_SIZE = 50
MAX_REQUIRED_EVENTS_PER_COLUMN = 100


class CurvePoint(NamedTuple):
    """A point of the learning curve.

    Attributes
    ----------
    events
        The number of rows, of which the learners trained on all folds but one.
    reached, error
        The bias-corrected out-of-fold information and its error, in bits.
    """

    events: int
    reached: float
    error: float


@dataclass(frozen=True)
class LimitEstimate:
    """The extrapolated JSD of a set of columns. All amounts of information are in bits.

    Attributes
    ----------
    limit, low, high
        The estimate and its 95% interval.
    converged
        False if more events or a higher capacity would reach more.
    out_of_fold
        The result of the selected ensemble on all folds.
    curve
        The learning curve, in increasing order of the number of events.
    doubling_gain
        The expected gain of the floor from twice the events.
    has_increased_capacity
        Whether any learner has a capacity above 0.
    sample_size_deficit
        If above 1, the factor in events that the interval needs to have an upper end.
    """

    limit: PerEventEstimate
    low: float
    high: float
    converged: bool
    out_of_fold: OutOfFoldResult
    curve: list[CurvePoint]
    doubling_gain: float
    has_increased_capacity: bool
    sample_size_deficit: float


def estimate_limit(
    fitter: CrossFitter,
    columns: Sequence[int] | None = None,
    doubling_count: int = 2,
    tune_capacity: bool = True,
) -> LimitEstimate:
    """Select and cross-fit an ensemble, and extrapolate its learning curve.

    Parameters
    ----------
    fitter
        Holds the sample and the cached models.
    columns
        Indices of the columns to use; all by default.
    doubling_count
        The length of the learning curve. Only the last doubling enters the estimate.
    tune_capacity
        Whether to try higher capacities.

    Returns
    -------
    LimitEstimate
        The limit, its interval and the diagnostics.
    """
    prepared = fitter.prepared
    features = prepared.features
    columns = features.resolve_columns(features.usable_columns if columns is None else columns)
    specs, capacity_gain = model_selection.select_learners(fitter, columns, tune_capacity)
    if fitter.effort.initial_capacity < 0:  # low effort omits the points that are only displayed
        doubling_count = 1
    fractions = [Fraction(1, 2**exponent) for exponent in range(doubling_count + 1)]
    tasks = make_tasks(specs, prepared.folds)
    for fraction in fractions[1:]:
        tasks += make_tasks(specs, LEARNING_CURVE_FOLDS, fraction)
    fitter.run_tasks(tasks)  # in one batch, so that no worker is idle
    out_of_fold = fitter.cross_fit(specs)
    results = [fitter.cross_fit(specs, LEARNING_CURVE_FOLDS, fraction) for fraction in fractions]
    jsd = out_of_fold.bias_corrected
    losses = [results[0].bias_corrected - result.bias_corrected for result in results]
    last_gain = losses[1]
    # Average two measures of the last doubling's gain: one is noisy, and the other is indirect.
    divergence = _compute_prediction_kl_divergence(*results[:2])
    slope = (max(0, last_gain.value) + divergence) / 2
    logger.info("The last doubling gained %.4f bit; divergence %.4f", last_gain.value, divergence)

    if jsd.value > model_selection.SIGNAL_MIN_Z_SCORE * jsd.error:
        damping = 1 + slope / SLOPE_DAMPING_SCALE_BITS
        remaining_gain = min(EXTRAPOLATION_FACTOR * slope / damping, max(0, 1 - jsd.value) / 2)
        fit_error = float(np.hypot(jsd.fit_error, last_gain.error / damping**2))
        limit = replace(jsd, terms=jsd.terms + remaining_gain, fit_error=fit_error)
        low = jsd.value - CONFIDENCE_Z_SCORE * jsd.error
    else:
        remaining_gain = 0.0
        limit = _shrink_toward_zero(jsd)
        low = out_of_fold.floor.value - CONFIDENCE_Z_SCORE * jsd.error

    deficit = _compute_sample_size_deficit(prepared, len(columns))
    is_rising = min(slope, 1 - jsd.value) > max(MAX_CONVERGED_SLOPE_BITS, jsd.error / 2)
    max_gain = MAX_EXTRAPOLATION_FACTOR * slope
    if deficit > 1 or (is_rising and slope > MAX_RELATIVE_SLOPE * jsd.value):
        max_gain = 1.0
    elif is_rising and divergence > MIN_STRAIGHT_SLOPE * jsd.value:
        straight_doublings = np.log2(FLATTENING_EVENT_COUNT / prepared.effective_size)
        max_gain = max(max_gain, straight_doublings * max(slope, divergence))
    max_gain += capacity_gain + APPROXIMATION_ERROR_FRACTION * jsd.value
    high = jsd.value + max_gain + CONFIDENCE_Z_SCORE * np.hypot(jsd.error, last_gain.error)
    is_rising |= capacity_gain > model_selection.MIN_CAPACITY_GAIN_BITS

    # The learning curve may have foreseen the gain of a missed region, so the two do not add up.
    missed = MissedInformation()
    if high - jsd.value < MAX_MISSED_BITS:
        missed = estimate_missed_information(prepared, columns, out_of_fold.logits)
    if missed.gain > remaining_gain:
        fit_error = float(np.hypot(limit.fit_error, missed.error))
        limit = replace(jsd, terms=jsd.terms + missed.gain, fit_error=fit_error)
        low = max(0.0, low) + missed.min_gain
        margin = CONFIDENCE_Z_SCORE * np.hypot(jsd.error, missed.error)
        high = max(high, max(0.0, jsd.value) + MAX_BOX_GAIN_FACTOR * missed.gain + margin)
        is_rising |= missed.gain > max(MAX_CONVERGED_SLOPE_BITS, jsd.error)
    return LimitEstimate(
        limit=limit,
        low=min(max(0.0, low), limit.value),
        high=float(max(min(1.0, high), limit.value)),
        converged=not (is_rising or deficit > 1),
        out_of_fold=out_of_fold,
        curve=_build_learning_curve(jsd, losses, fractions),
        # Each doubling gains the same fraction of what remains.
        doubling_gain=remaining_gain * slope / (slope + remaining_gain) if remaining_gain else 0.0,
        has_increased_capacity=any(spec.capacity > 0 for spec in specs),
        sample_size_deficit=deficit,
    )


def _compute_prediction_kl_divergence(full: OutOfFoldResult, reduced: OutOfFoldResult) -> float:
    """Return the bits that `reduced` loses if `full` is exact: an efficient learner's gain."""
    probabilities = expit(full.in_sample_logits)
    all_signal = np.ones(len(full.rows), bool)
    signal_losses, background_losses = (
        compute_pointwise_information(full.in_sample_logits, y)
        - compute_pointwise_information(reduced.in_sample_logits, y)
        for y in (all_signal, ~all_signal)
    )
    divergences = probabilities * signal_losses + (1 - probabilities) * background_losses
    return max(0.0, float(full.floor.weights @ divergences))


def _build_learning_curve(
    jsd: PerEventEstimate, losses: list[PerEventEstimate], fractions: list[Fraction]
) -> list[CurvePoint]:
    """Subtract from the result on all folds what two folds lose with each fraction of the rows."""
    points = []
    for fraction, loss in zip(fractions, losses, strict=True):
        error = jsd.error if fraction == 1 else float(np.hypot(jsd.error, loss.error))
        points.append(CurvePoint(round(fraction * len(jsd.y)), jsd.value - loss.value, error))
    return points[::-1]


def _shrink_toward_zero(jsd: PerEventEstimate) -> PerEventEstimate:
    """Shrink an insignificant estimate, which noise common to the folds biases by ~1/events."""
    if abs(jsd.value) >= CONFIDENCE_Z_SCORE * jsd.error:
        return jsd
    factor = (jsd.value / (CONFIDENCE_Z_SCORE * jsd.error)) ** SHRINKAGE_EXPONENT
    return replace(jsd, terms=jsd.terms - (1 - factor) * jsd.value)


def _compute_sample_size_deficit(prepared: PreparedSample, column_count: int) -> float:
    """Compare the smaller class with what a covariance needs; below that, curves are flat."""
    y, groups = prepared.sample.y, prepared.sample.groups
    class_size = min(compute_effective_size(prepared.weights * mask, groups) for mask in (y, ~y))
    required_size = column_count * min(2 * column_count, MAX_REQUIRED_EVENTS_PER_COLUMN)
    return max(MIN_REQUIRED_CLASS_SIZE, required_size) / class_size if column_count else 0.0
