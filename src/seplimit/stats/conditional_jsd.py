"""The JSD of a score at fixed spectators, in a sample whose classes have the same spectrum."""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.data.sample import Sample
from seplimit.data.weights import balance_weights, compute_effective_size
from seplimit.stats.jsd import estimate_score_jsd
from seplimit.stats.paired_estimate import PerEventEstimate
from seplimit.stats.roc import compute_dense_ranks

CELL_COUNTS = (1, 3, 9, 27)  # along one spectator
MAX_CELL_COUNT = 27
MIN_EVENTS_PER_CELL = 100
MIN_CLASS_SIZE = 5  # in a cell; with fewer effective events, a cell adds no information


def estimate_conditional_jsd(variants: Sequence[Floats], sample: Sample) -> PerEventEstimate:
    """Estimate the information in a score about the class, given the spectators.

    The score is calibrated separately in cells of the spectators. Each variant and each grid of
    cells gives a lower bound. The maximum would be biased, so the simplest estimate within one
    paired error of it is returned.

    Parameters
    ----------
    variants
        Arrays of shape (events,) that order the events alike at fixed spectators.
    sample
        The reweighted events.

    Returns
    -------
    PerEventEstimate
        The JSD in bits, averaged over the common spectrum.
    """
    size = compute_effective_size(sample.balanced_weights, sample.groups)
    max_cell_count = np.clip(size / MIN_EVENTS_PER_CELL, 1, MAX_CELL_COUNT)
    grids = (
        assign_spectator_cells(sample, counts)
        for counts in sorted(product(CELL_COUNTS, repeat=len(sample.spectators)), key=prod)
        if prod(counts) <= max_cell_count and max(counts) <= 9 * min(counts)
    )
    estimates = [
        _estimate_in_cells(scores, cells, sample) for cells in grids for scores in variants
    ]
    best = max(estimates, key=lambda estimate: estimate.value)
    return next(estimate for estimate in estimates if (loss := best - estimate).value <= loss.error)


def assign_spectator_cells(sample: Sample, counts: Sequence[int]) -> Ints:
    """Divide the spectators into cells of about equal weight. NaN gets a separate cell.

    Parameters
    ----------
    sample
        The events.
    counts
        The number of cells along each spectator. Equal values are never separated.

    Returns
    -------
    array of shape (events,)
        Each event's cell, from 0 and without gaps. Without spectators there is one cell.
    """
    cells = np.zeros(len(sample.y), int)
    weights = np.abs(sample.balanced_weights)
    for values, count in zip(sample.spectator_values.T, counts, strict=True):
        ranks = compute_dense_ranks(values)
        masses = np.bincount(ranks, weights)
        bins = (count * (masses.cumsum() - masses / 2) / masses.sum()).astype(int)[ranks]
        cells = cells * (count + 2) + np.where(np.isnan(values) & (count > 1), count + 1, bins)
    return np.cumsum(np.bincount(cells) > 0)[cells] - 1


def _estimate_in_cells(scores: Floats, cells: Ints, sample: Sample) -> PerEventEstimate:
    weights = sample.balanced_weights
    terms = np.zeros(len(cells))
    fit_variance = 0.0
    for cell in range(cells.max() + 1):
        rows = np.flatnonzero(cells == cell)
        y = sample.y[rows]
        groups = None if sample.groups is None else sample.groups[rows]
        sizes = (
            compute_effective_size(weights[rows] * mask, groups) * np.sign(weights[rows] @ mask)
            for mask in (y, ~y)
        )
        if len(rows) == len(cells) or min(sizes) >= MIN_CLASS_SIZE:
            estimate = estimate_score_jsd(
                scores[rows], y, balance_weights(y, weights[rows]), groups
            )
            terms[rows] = estimate.terms
            fit_variance += (weights[rows].sum() * estimate.fit_error) ** 2
    return PerEventEstimate(terms, sample.y, weights, sample.groups, float(np.sqrt(fit_variance)))
