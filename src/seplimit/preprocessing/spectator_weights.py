"""Reweight the background to the signal's spectrum in the spectators.

A decision tree partitions the spectators' space, and the ratio of the classes in a leaf is the
weight. Each fold is weighted by a tree and by ratios from the other folds. Unlike a kernel, a tree
resolves narrow peaks and sharp edges, and needs no special case for discrete or undefined values.
"""

import logging
from dataclasses import replace

import numpy as np
from scipy.special import rel_entr

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.sample import Sample
from seplimit.data.validation import check_classes
from seplimit.data.weights import compute_effective_size
from seplimit.errors import InputError
from seplimit.preprocessing.merging import merge_duplicates
from seplimit.stats.roc import compute_dense_ranks

logger = logging.getLogger(__name__)

FOLD_COUNT = 5
MAX_TREE_ROW_COUNT = 60_000  # for the splits; the ratios use all rows
MIN_SPLIT_STATISTIC = 16  # the G statistic of the best cut, which chance gives in about 0.3%
MIN_LEAF_EVENT_COUNT = 10  # of each class, for a split that is not significant
# The fraction of the signal that one background event may represent. Any excess is left out.
MAX_EVENT_SHARE = 0.02
MAX_RELATIVE_EVENT_SHARE = 5  # in multiples of the mean, where that is more
THINNING_FRACTION = 0.05  # of a typical factor; background below it is subsampled
# Some background stays where there is no signal, with a negligible factor. Otherwise the features
# would be constant in the sidebands, and no cut on a constant logit has a flat efficiency.
SIDEBAND_ROW_FRACTION = 0.1  # of the rows that have a weight
SIDEBAND_FACTOR = 1e-6
MIN_REPORTED_FRACTION = 0.0005


def reweight_background(sample: Sample, seed: int) -> tuple[Sample, Ints]:
    """Give both classes the same spectrum: the signal's, as far as there is background.

    Parameters
    ----------
    sample
        The result of `Sample.group_duplicates`, with spectators.
    seed
        Seed of the folds.

    Returns
    -------
    reweighted : Sample
        The events that keep a weight. Each class keeps its sum of weights.
    rows : array of int
        Their indices in `sample`.

    Raises
    ------
    InputError
        If the spectra of the classes hardly overlap.
    """
    y = sample.y
    rng = np.random.default_rng([seed, FOLD_COUNT])
    splitter = sample.make_splitter(rng)
    folds = splitter.assign_folds(FOLD_COUNT)
    shares = 2 * sample.balanced_weights
    is_distinct, merged_shares = merge_duplicates(sample.x, y, shares, sample.groups)
    class_shares = np.array([merged_shares * ~y, merged_shares * y]) * FOLD_COUNT / (FOLD_COUNT - 1)
    ranks = np.array([compute_dense_ranks(values) for values in sample.spectator_values.T])
    class_sizes = list(map(compute_effective_size, class_shares))
    max_event_share = max(MAX_EVENT_SHARE, MAX_RELATIVE_EVENT_SHARE / class_sizes[0])
    factors = np.empty(len(y))
    kept_fractions = np.empty(len(y))
    for fold in range(FOLD_COUNT):
        is_held_out = folds == fold
        rows = np.flatnonzero(~is_held_out & is_distinct)
        tree_rows = rows[splitter.select_rows(rows).subsample_indices(MAX_TREE_ROW_COUNT)]
        leaves = _assign_leaves(ranks, class_shares, tree_rows, min(class_sizes) ** -0.5)
        ratios, kept = _compute_leaf_factors(leaves, rows, class_shares, max_event_share)
        leaves = leaves[is_held_out]
        kept_fractions[is_held_out] = kept[leaves]
        factors[is_held_out] = np.where(
            y[is_held_out], (kept * (ratios > 0))[leaves], ratios[leaves]
        )

    missing_fraction = float(np.clip(shares[y] @ (1 - kept_fractions[y]), 0, 1))
    uniforms = rng.random(int(splitter.groups.max()) + 1)[splitter.groups]
    factors[~y] = _thin_factors(factors[~y], shares[~y], uniforms[~y])
    weights = np.ones(len(y)) if sample.weights is None else sample.weights
    new_weights = weights * factors
    names = " and ".join(map(repr, sample.spectators))
    try:
        check_classes(y, new_weights)
    except InputError as error:
        raise InputError(
            f"the classes hardly overlap in the `spectator` {names}: after reweighting, {error}"
        ) from None
    sidebands = rng.permutation(np.flatnonzero(~y & (factors == 0)))
    sidebands = sidebands[: int(SIDEBAND_ROW_FRACTION * np.count_nonzero(factors))]
    new_weights[sidebands] = SIDEBAND_FACTOR * weights[sidebands]
    for mask in (y, ~y):
        new_weights[mask] *= weights[mask].sum() / new_weights[mask].sum()
    notes = _describe_reweighting(names, new_weights, y, sample.groups, missing_fraction)
    reweighted = replace(
        sample,
        weights=new_weights,
        notes=(*sample.notes, *notes),
        signal_without_background=missing_fraction,
    )
    rows = np.flatnonzero(new_weights)
    return reweighted.select_rows(rows), rows


def _assign_leaves(ranks: Ints, class_shares: Floats, fit_rows: Ints, max_share: float) -> Ints:
    """Grow a tree on `fit_rows`, and return the leaf of every row."""
    leaves = np.empty(ranks.shape[1], int)
    leaf_count = 0
    scales = ranks.max(axis=1) + 1
    max_share *= np.abs(class_shares[1, fit_rows].sum())
    nodes = [(fit_rows, np.arange(len(leaves)))]
    while nodes:
        fit_rows, rows = nodes.pop()
        if split := _find_split(ranks[:, fit_rows], class_shares[:, fit_rows], scales, max_share):
            axis, threshold = split
            is_fit_low, is_low = (ranks[axis, indices] <= threshold for indices in (fit_rows, rows))
            nodes += [(fit_rows[is_fit_low], rows[is_low]), (fit_rows[~is_fit_low], rows[~is_low])]
        else:
            leaves[rows] = leaf_count
            leaf_count += 1
    logger.info("The spectators' tree has %d leaves.", leaf_count)
    return leaves


def _find_split(
    ranks: Ints, class_shares: Floats, scales: Ints, max_share: float
) -> tuple[int, int] | None:
    """Return the axis and threshold of a significant cut, or else of a large node's median."""
    totals = class_shares.sum(axis=1, keepdims=True)
    if totals.min() <= 0:
        return None
    counts = totals**2 / (class_shares**2).sum(axis=1, keepdims=True)  # effective events
    significant_cuts = []
    median_cuts = []
    for axis, axis_ranks in enumerate(ranks):
        order = axis_ranks.argsort()
        ordered = axis_ranks[order]
        if not len(cuts := np.flatnonzero(np.diff(ordered))):
            continue
        thresholds = (ordered[cuts] + ordered[cuts + 1]) // 2
        low = counts * np.clip(class_shares[:, order].cumsum(axis=1)[:, cuts] / totals, 0, 1)
        observed = np.array([low, counts - low])
        expected = observed.sum(axis=1, keepdims=True) * counts / counts.sum()
        statistics = 2 * rel_entr(observed, expected).sum(axis=(0, 1))
        if statistics.max() > MIN_SPLIT_STATISTIC:
            significant_cuts.append((statistics.max(), axis, int(thresholds[statistics.argmax()])))
        min_counts = observed.min(axis=(0, 1))
        if min_counts.max() >= MIN_LEAF_EVENT_COUNT and totals[1] > max_share:
            width = (ordered[-1] - ordered[0]) / scales[axis]
            median_cuts.append((width, axis, int(thresholds[min_counts.argmax()])))
    candidates = significant_cuts or median_cuts
    return max(candidates)[1:] if candidates else None


def _compute_leaf_factors(
    leaves: Ints, rows: Ints, class_shares: Floats, max_event_share: float
) -> tuple[Floats, Floats]:
    """Return each leaf's factor on the background, and the fraction of its signal that is kept."""
    background, signal, variance = (
        np.bincount(leaves[rows], values, leaves.max() + 1).clip(0)
        for values in (*class_shares[:, rows], class_shares[0, rows] ** 2)
    )
    has_background = background > 0
    event_share = variance / np.where(has_background, background, np.inf) + ~has_background
    capacity = max_event_share * background / event_share
    kept = np.divide(capacity, signal, np.ones(len(signal)), where=signal > capacity)
    # For a Poisson count n, 1 / (n + 1) estimates the inverse of its mean without bias.
    ratios = np.minimum(signal / (background + event_share), max_event_share / event_share)
    return ratios * has_background, kept


def _thin_factors(factors: Floats, shares: Floats, uniforms: Floats) -> Floats:
    """Subsample the events with tiny factors, which would fill the learners' batches to no end."""
    masses = np.abs(shares) * factors
    min_factor = THINNING_FRACTION * (masses @ factors) / (masses.sum() or 1.0)
    return np.where(factors > uniforms * min_factor, np.maximum(factors, min_factor), 0.0)


def _describe_reweighting(
    names: str, weights: Floats, y: Bools, groups: Ints | None, missing_fraction: float
) -> list[str]:
    event_count = compute_effective_size(weights * ~y, groups)
    coverage = "There is background wherever there is signal."
    if missing_fraction >= MIN_REPORTED_FRACTION:
        coverage = (
            f"{missing_fraction:.1%} of the signal lies where there is no background, or too "
            "little, and is left out."
        )
    return [
        f"The background is reweighted to the signal's spectrum in {names}, which leaves "
        f"{event_count:,.0f} effective background events.",
        coverage,
    ]
