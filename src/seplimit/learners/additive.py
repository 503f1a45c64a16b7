"""Additive logistic models of binned columns, and a greedy search for their columns."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from seplimit._typing import Floats, Ints
from seplimit.learners.base import TrainingSet
from seplimit.stats.binning import assign_bins, compute_bin_edges

RIDGE_PENALTY = 0.5  # on each bin's logit, in events; keeps it finite where a class is absent
PRIOR_HESSIAN = 3.0  # in events; without it, one surprising event would dominate a statistic
MAX_SWEEP_COUNT = 8
LOGIT_TOLERANCE = 0.05  # backfitting stops after a sweep without a larger step
MAX_NEWTON_STEP = 1.0  # Newton's method overshoots where a prediction is confident and wrong
SHORTLIST_SIZE = 12


def calibrate_score_ranks(ranks: Floats, training: TrainingSet) -> Floats:
    """Convert the ranks of a score to logits.

    Parameters
    ----------
    ranks : array of shape (events,)
        The ranks of all events.
    training
        The events to fit. Its `x` holds their indices.

    Returns
    -------
    array of shape (events,)
        Logits, interpolated between the bins of the rank.
    """
    training_ranks = ranks[training.x]
    counts = training.weights * training.effective_size
    bins = assign_bins(training_ranks, compute_bin_edges(training_ranks))
    totals = np.bincount(bins, counts)
    signals = np.bincount(bins, counts * training.y)
    is_populated = totals > 0
    logits = np.log((signals + 0.5) / (np.maximum(totals - signals, 0) + 0.5))[is_populated]
    mean_ranks = np.bincount(bins, counts * training_ranks)[is_populated] / totals[is_populated]
    return np.interp(ranks, mean_ranks, logits)


def backfit_logits(logits: Floats, columns: Sequence[Ints], training: TrainingSet) -> Floats:
    """Add a fitted function of each column to the logits.

    Parameters
    ----------
    logits : array of shape (events,)
        The offset, for all events.
    columns : sequence of arrays of shape (events,)
        Bin indices, for all events.
    training
        The events to fit. Its `x` holds their indices.

    Returns
    -------
    array of shape (events,)
        The corrected logits.
    """
    training_logits = logits[training.x]
    training_columns = [column[training.x].astype(np.intp) for column in columns]
    tables = [np.zeros(column.max() + 1) for column in columns]
    counts = training.weights * training.effective_size
    for _ in range(MAX_SWEEP_COUNT):
        max_step = 0.0
        for table, bins in zip(tables, training_columns, strict=True):
            gradients, hessians = _compute_derivatives(training_logits, training.y, counts)
            gradient = np.bincount(bins, gradients, len(table)) - RIDGE_PENALTY * table
            hessian = np.bincount(bins, hessians, len(table)) + RIDGE_PENALTY
            step = np.clip(gradient / hessian, -MAX_NEWTON_STEP, MAX_NEWTON_STEP)
            table += step
            training_logits += step[bins]
            max_step = max(max_step, np.abs(step).max())
        if max_step < LOGIT_TOLERANCE:
            break
    return logits + sum(table[column] for table, column in zip(tables, columns, strict=True))


def select_features_greedily(
    logits: Floats,
    columns: Sequence[Ints],
    training: TrainingSet,
    *,
    bin_counts: Sequence[int],
    max_step_count: int,
    min_statistic: float,
    refresh_interval: int = 1,
    selection_factors: Sequence[float] | float = 1.0,
    refit: Callable[[int], Floats] | None = None,
) -> tuple[list[int], Floats]:
    """Add the column with the highest score statistic to an additive model, step by step.

    The statistic is the χ² of the residuals in the column's bins, less its degrees of freedom.

    Parameters
    ----------
    logits : array of shape (events,)
        The initial model, on the training events.
    columns : sequence of arrays of shape (events,)
        The bin indices of each candidate, on the training events.
    training
        The labels and weights.
    bin_counts
        The degrees of freedom of each candidate.
    max_step_count
        The maximum number of steps.
    min_statistic
        The search ends when no candidate exceeds this value.
    refresh_interval
        All candidates are tested at this interval in steps, and otherwise only the best.
    selection_factors
        A factor on each candidate's statistic.
    refit
        Takes the selected index, which is not selected again, and returns the new `logits`.
        The default is one Newton step, which may be repeated on the same column.

    Returns
    -------
    selected : list of int
        The distinct indices, in order of selection.
    initial_statistics : array of shape (columns,)
        The statistics before the first step.
    """
    counts = training.weights * training.effective_size
    bin_totals = [np.bincount(column, counts) for column in columns]
    factors = np.full(len(columns), selection_factors)
    statistics = initial_statistics = np.zeros(len(columns))
    selected = []
    for step in range(max_step_count if columns else 0):
        gradients, hessians = _compute_derivatives(logits, training.y, counts)
        mean_hessian = hessians.sum() / counts.sum()  # saves one pass over each column
        is_refresh = step % refresh_interval == 0
        tested = np.argsort(-statistics)[: None if is_refresh else SHORTLIST_SIZE]
        for index in tested:
            variances = mean_hessian * bin_totals[index] + PRIOR_HESSIAN
            chi_squared = np.sum(np.bincount(columns[index], gradients) ** 2 / variances)
            statistics[index] = factors[index] * (chi_squared - bin_counts[index])
        if step == 0:
            initial_statistics = statistics.copy()
        best = int(tested[statistics[tested].argmax()])
        if statistics[best] <= min_statistic:
            if is_refresh:
                break
            continue
        selected.append(best)
        if refit:
            logits = refit(best)
            factors[best] = 0
        else:
            gradient = np.bincount(columns[best], gradients)
            hessian = np.bincount(columns[best], hessians)
            logits = logits + (gradient / (hessian + PRIOR_HESSIAN))[columns[best]]
    return list(dict.fromkeys(selected)), initial_statistics


def _compute_derivatives(logits: Floats, y: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Return each event's gradient and negative Hessian of the log-likelihood."""
    probabilities = expit(logits)
    return counts * (y - probabilities), counts * probabilities * (1 - probabilities)
