"""The Jensen-Shannon divergence (JSD) of a score, of a ROC curve and of two histograms."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import solveh_banded
from scipy.special import expit, rel_entr

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.weights import compute_effective_size
from seplimit.errors import InputError
from seplimit.stats.paired_estimate import PerEventEstimate, compute_pointwise_information
from seplimit.stats.roc import compute_cumulative_weights, compute_dense_ranks

CELL_COUNT = 8192  # quantiles are rounded to this many positions
MAX_SEGMENT_COUNT = 256
MIN_EVENTS_PER_SEGMENT = 8
SEGMENT_COUNT_FACTOR = 1.4  # times the cube root of the event count, to balance bias and variance
REFINEMENT_MIN_Z_SCORE = 4  # the gain that a finer spline needs, in fit errors
MIN_HESSIAN_FRACTION = 1e-3  # that remains after leaving out an event
MAX_NEWTON_STEPS = 50  # about ten are needed
MAX_STEP_HALVINGS = 20
MAX_OPTIMISM_BITS = 6.0  # of one event
RIDGE_PENALTY = 2e-4  # in events; keeps the logits finite where a class is absent


def estimate_score_jsd(
    scores: Floats, y: Bools, weights: Floats, groups: Ints | None = None
) -> PerEventEstimate:
    """Estimate the JSD of a one-dimensional score.

    The logit of signal is fitted as a linear spline in the score's quantile. The in-sample
    information is too high by as much as the leave-one-out information is too low, so their mean
    estimates the JSD.

    Parameters
    ----------
    scores, y, weights, groups
        Each event's score, signal mask, balanced weight and optional group. A group is left out
        whole.

    Returns
    -------
    PerEventEstimate
        The JSD in bits.
    """
    ranks = compute_dense_ranks(scores)
    if ranks.max() == 0:
        return PerEventEstimate(np.zeros(len(y)), y, weights, groups)
    masses = np.bincount(ranks, np.abs(weights))
    quantiles = (np.cumsum(masses) - masses / 2) / masses.sum()
    occupied_cells, rank_cells = np.unique(
        (quantiles * CELL_COUNT).astype(int), return_inverse=True
    )
    cells = rank_cells[ranks]
    effective_size = compute_effective_size(weights, groups)
    cell_weights = np.array(
        [np.diff(compute_cumulative_weights(cells, weights * mask)) for mask in (~y, y)]
    )

    def estimate_with_spline(positions: Floats) -> PerEventEstimate:
        fitted = _fit_spline(positions, cell_weights, RIDGE_PENALTY / effective_size)
        logits, leverages = (values[cells] for values in fitted)
        probabilities = expit(logits)
        residuals = weights * (y - probabilities)
        hessians = weights * probabilities * (1 - probabilities)
        if groups is not None:  # sum over the rows of a group that lie in one segment
            keys = pd.factorize(groups * np.int64(CELL_COUNT) + positions[cells].astype(int))[0]
            residuals = np.bincount(keys, residuals)[keys]
            hessians = np.bincount(keys, hessians)[keys]
        shifts = leverages * residuals / np.maximum(1 - leverages * hessians, MIN_HESSIAN_FRACTION)
        in_sample = compute_pointwise_information(logits, y)
        left_out = compute_pointwise_information(logits - shifts, y)
        optimism = np.clip((in_sample - left_out) / 2, -MAX_OPTIMISM_BITS, MAX_OPTIMISM_BITS)
        fit_error = np.sqrt(positions[-1] / 2) / effective_size / np.log(2)
        return PerEventEstimate(in_sample - optimism, y, weights, groups, fit_error)

    return max(
        map(estimate_with_spline, _list_knot_layouts(occupied_cells, effective_size)),
        key=lambda estimate: estimate.value - REFINEMENT_MIN_Z_SCORE * estimate.fit_error,
    )


def jsd_from_roc(signal_efficiency: ArrayLike, background_efficiency: ArrayLike) -> float:
    """Compute the JSD of the score that has a given ROC curve.

    Each step of the curve is one bin of the score, so pass a smooth curve: one with a step for
    every event gives 1 bit. Use :func:`seplimit.jsd_after` if you have the events.

    Parameters
    ----------
    signal_efficiency, background_efficiency : array-like of shape (points,)
        The curve, in any order. The ends (0, 0) and (1, 1) are added.

    Returns
    -------
    float
        The JSD in bits.

    Raises
    ------
    InputError
        If the efficiencies do not form a ROC curve.

    Examples
    --------
    A cut that keeps 90% of the signal and 10% of the background:

    >>> round(jsd_from_roc([0.9], [0.1]), 3)
    0.531
    """
    if np.shape(signal_efficiency) != np.shape(background_efficiency):
        raise InputError(
            f"`signal_efficiency` has shape {np.shape(signal_efficiency)}, but "
            f"`background_efficiency` has shape {np.shape(background_efficiency)}"
        )
    curve = np.array([signal_efficiency, background_efficiency], float)
    steps = np.diff(curve[:, np.lexsort(curve)], prepend=0, append=1)
    if not (steps >= -1e-12).all():
        raise InputError(
            "`signal_efficiency` and `background_efficiency` must lie in [0, 1] and increase "
            "together; for a rejection, pass 1 - rejection"
        )
    return compute_binned_jsd(*np.maximum(steps, 0))


def compute_binned_jsd(signal: Floats, background: Floats) -> float:
    """Compute the exact JSD of two discrete distributions.

    Parameters
    ----------
    signal, background
        Masses on the same bins, which need not be normalized.

    Returns
    -------
    float
        The JSD in bits.
    """
    signal = signal / signal.sum()
    background = background / background.sum()
    mixture = (signal + background) / 2
    return float(np.sum(rel_entr(signal, mixture) + rel_entr(background, mixture)) / np.log(4))


def _list_knot_layouts(occupied_cells: Ints, effective_size: float) -> list[Floats]:
    """Return the cells' positions for each spline to try, with the knots at the integers."""
    counts = [min(round(SEGMENT_COUNT_FACTOR * effective_size ** (1 / 3)), MAX_SEGMENT_COUNT)]
    while 3 * counts[-1] <= min(MAX_SEGMENT_COUNT, effective_size / MIN_EVENTS_PER_SEGMENT):
        counts.append(3 * counts[-1])
    layouts = [(occupied_cells + 0.5) / CELL_COUNT * count for count in counts]
    if len(occupied_cells) <= counts[-1]:  # few enough for a knot on every value
        layouts = [layout for layout in layouts if layout[-1] < len(occupied_cells) / 2]
        layouts.append(np.arange(len(occupied_cells), dtype=float))
    return layouts


def _fit_spline(positions: Floats, cell_weights: Floats, ridge: float) -> tuple[Floats, Floats]:
    """Return each cell's logit and leverage, by Newton's method with knots at the integers."""
    segments: Ints = positions.astype(int)
    knot_count = segments[-1] + 2
    right_basis = positions - segments
    left_basis = 1 - right_basis
    total_weights = cell_weights.sum(axis=0)

    def interpolate_knots(values: Floats) -> Floats:
        return values[segments] * left_basis + values[segments + 1] * right_basis

    def sum_by_knot(left: Floats, right: Floats) -> Floats:
        return np.bincount(segments, left, knot_count) + np.bincount(
            segments + 1, right, knot_count
        )

    def compute_loss(values: Floats) -> float:
        logits = interpolate_knots(values)
        log_loss = total_weights @ np.logaddexp(0, logits) - cell_weights[1] @ logits
        return log_loss + ridge * values @ values / 2

    knot_logits = np.zeros(knot_count)
    loss = np.inf
    for _ in range(MAX_NEWTON_STEPS):
        probabilities = expit(interpolate_knots(knot_logits))
        gradients = total_weights * probabilities - cell_weights[1]
        hessians = total_weights * probabilities * (1 - probabilities)
        diagonal = sum_by_knot(hessians * left_basis**2, hessians * right_basis**2) + ridge
        subdiagonal = np.bincount(segments, hessians * left_basis * right_basis, knot_count)
        banded_hessian = np.array([diagonal, subdiagonal])
        gradient = sum_by_knot(gradients * left_basis, gradients * right_basis)
        gradient += ridge * knot_logits
        step = solveh_banded(banded_hessian, gradient, lower=True)
        if step @ gradient < 10 * ridge:
            break
        for step_size in 0.5 ** np.arange(MAX_STEP_HALVINGS):
            trial_logits = knot_logits - step_size * step
            if (trial_loss := compute_loss(trial_logits)) < loss:
                break
        knot_logits = trial_logits
        loss = trial_loss

    covariance = solveh_banded(banded_hessian, np.eye(knot_count), lower=True)
    variances = np.diag(covariance)
    leverages = left_basis**2 * variances[segments] + right_basis**2 * variances[segments + 1]
    leverages += 2 * left_basis * right_basis * np.diag(covariance, 1)[segments]
    return interpolate_knots(knot_logits), leverages
