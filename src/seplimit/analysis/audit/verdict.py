"""The rules that give a score its verdict. docs/audit.md has them as a table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seplimit.analysis.audit.holdout import calibrate_isotonically
from seplimit.analysis.audit.metrics import ClassifierMetrics
from seplimit.analysis.audit.records import MIN_EFFICIENCY, VerdictResult, WorkingPointLead
from seplimit.estimators.ensemble.extrapolation import CONFIDENCE_Z_SCORE, LimitEstimate
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.stats.paired_estimate import PerEventEstimate, compute_pointwise_information
from seplimit.stats.working_points import WorkingPoint

MIN_RELEVANT_GAP_BITS = 0.01
AT_LIMIT_TOLERANCE_BITS = 0.02
AT_LIMIT_RELATIVE_TOLERANCE = 0.05  # where that is more, since the interval grows with the limit
# Ratios of S/√B at a working point.
MIN_RELEVANT_LEAD_RATIO = 1.05  # 5% more signal, or 10% more rejection
LARGE_LEAD_RATIO = 1.25  # too large to ignore, even where it is not significant
WEAK_Z_SCORE = 2
STRONG_Z_SCORE = 3
PROBABILITY_EPSILON = 1e-6


def decide_verdict(
    score: ClassifierMetrics,
    stack: ClassifierMetrics,
    estimate: LimitEstimate,
    points: Sequence[WorkingPoint],
    prepared: PreparedSample,
) -> VerdictResult:
    """Apply the first rule that holds for a score.

    Parameters
    ----------
    score, stack
        The score, and the limit's classifier.
    estimate
        The limit of the variables.
    points
        The working points at which the two are compared.
    prepared
        The events.

    Returns
    -------
    VerdictResult
        The verdict, with the rule and its numbers.
    """
    result = _apply_rules(score, stack, estimate, points, prepared)
    shortfall = score.jsd - stack.jsd
    is_stack_beaten = result.verdict == "above_limit" or _is_relevant(shortfall, WEAK_Z_SCORE)
    if is_stack_beaten and not estimate.converged:
        return result._replace(shortfall_bits=shortfall.value)
    return result


def compute_gap_margin(limit: float, error: float, high: float, gap_error: float) -> float:
    """Compute how much the true gap between a score and the limit can exceed the estimated one.

    Parameters
    ----------
    limit, error, high
        The limit, its error and the top of its interval, in bits.
    gap_error
        The paired error of the gap.

    Returns
    -------
    float
        The distance from `limit` to `high`, with `gap_error` in place of `error`.
    """
    extrapolation_margin = max(0.0, high - limit - CONFIDENCE_Z_SCORE * error)
    return float(np.hypot(extrapolation_margin, WEAK_Z_SCORE * gap_error))


def _apply_rules(
    score: ClassifierMetrics,
    stack: ClassifierMetrics,
    estimate: LimitEstimate,
    points: Sequence[WorkingPoint],
    prepared: PreparedSample,
) -> VerdictResult:
    jsd_lead = stack.jsd - score.jsd
    gap = estimate.limit - score.jsd
    if score.jsd.value > estimate.high + WEAK_Z_SCORE * gap.error:
        return VerdictResult(
            "above_limit", "above_interval", score.jsd.value, threshold=estimate.high
        )
    lead = _find_lead(score, stack, points, MIN_RELEVANT_LEAD_RATIO, STRONG_Z_SCORE)
    if _is_relevant(jsd_lead, WEAK_Z_SCORE):
        return VerdictResult("room_left", "jsd_lead", jsd_lead.value, jsd_lead.error, lead=lead)
    unusable_jsd = score.jsd - _estimate_monotonic_jsd(score, prepared)
    if _is_relevant(unusable_jsd, STRONG_Z_SCORE):
        return VerdictResult("room_left", "not_monotonic", unusable_jsd.value, unusable_jsd.error)
    if lead:
        return VerdictResult("room_left", "working_point_lead", lead=lead)
    if lead := _find_lead(score, stack, points, LARGE_LEAD_RATIO, WEAK_Z_SCORE):
        factor = (2 * STRONG_Z_SCORE / lead.z_score) ** 2
        return VerdictResult("cannot_tell", "uncertain_lead", lead=lead, event_factor=factor)
    result = _decide_without_lead(estimate, jsd_lead, gap)
    is_above_estimate = _is_relevant(score.jsd - estimate.limit, STRONG_Z_SCORE)
    return result._replace(excess_bits=-gap.value) if is_above_estimate else result


def _decide_without_lead(
    estimate: LimitEstimate, jsd_lead: PerEventEstimate, gap: PerEventEstimate
) -> VerdictResult:
    """Decide for a score that the stack does not significantly beat."""
    margin = WEAK_Z_SCORE * jsd_lead.error
    factor = _compute_event_factor(jsd_lead.value, margin, AT_LIMIT_TOLERANCE_BITS)
    if estimate.sample_size_deficit > 1:
        factor = max(estimate.sample_size_deficit, factor)
        return VerdictResult("cannot_tell", "too_few_events", event_factor=factor)
    if not estimate.converged:  # as every limit whose interval has no upper end
        if jsd_lead.value + margin > AT_LIMIT_TOLERANCE_BITS:
            return VerdictResult("cannot_tell", "uncertain_jsd_lead", event_factor=factor)
        return VerdictResult("needs_events", "not_converged", estimate.doubling_gain)
    limit = estimate.limit
    margin = compute_gap_margin(limit.value, limit.error, estimate.high, gap.error)
    tolerance = max(AT_LIMIT_TOLERANCE_BITS, AT_LIMIT_RELATIVE_TOLERANCE * limit.value)
    if gap.value + margin <= tolerance:
        return VerdictResult("at_limit", "within_tolerance", threshold=tolerance)
    factor = _compute_event_factor(gap.value, margin, tolerance)
    return VerdictResult("cannot_tell", "uncertain_gap", event_factor=factor)


def _is_relevant(difference: PerEventEstimate, min_z_score: float) -> bool:
    return difference.value > max(MIN_RELEVANT_GAP_BITS, min_z_score * difference.error)


def _find_lead(
    score: ClassifierMetrics,
    stack: ClassifierMetrics,
    points: Sequence[WorkingPoint],
    min_ratio: float,
    min_z_score: float,
) -> WorkingPointLead | None:
    """Return the stack's most significant lead in S/√B among those above both thresholds."""
    leads = []
    for point in points:
        score_estimate = score.estimate_efficiency(point)
        stack_estimate = stack.estimate_efficiency(point)
        score_efficiency = max(score_estimate.value, MIN_EFFICIENCY)
        stack_efficiency = max(stack_estimate.value, MIN_EFFICIENCY)
        ratio = stack_efficiency / score_efficiency
        error = max((stack_estimate - score_estimate).error, MIN_EFFICIENCY)
        z_score = abs(stack_efficiency - score_efficiency) / error
        sensitivity_ratio = ratio**-0.5 if point.fixed == "signal" else ratio
        if sensitivity_ratio > min_ratio and z_score > min_z_score:
            leads.append(WorkingPointLead(z_score, point, score_efficiency, stack_efficiency))
    return max(leads, default=None)


def _estimate_monotonic_jsd(score: ClassifierMetrics, prepared: PreparedSample) -> PerEventEstimate:
    """Return the JSD that cuts can use: that of the score's isotonic calibration."""
    p = calibrate_isotonically(score.scores, prepared)
    p = np.clip(p, PROBABILITY_EPSILON, 1 - PROBABILITY_EPSILON)
    terms = compute_pointwise_information(np.log(p / (1 - p)), prepared.sample.y)
    return replace(score.jsd, terms=terms, fit_error=0.0)


def _compute_event_factor(value: float, margin: float, tolerance: float) -> float:
    """Return the multiple of the events at which `margin`, falling as 1/√n, decides `value`."""
    return (margin / max(tolerance - value, value - MIN_RELEVANT_GAP_BITS)) ** 2
