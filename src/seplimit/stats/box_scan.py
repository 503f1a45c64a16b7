"""Scan boxes in up to three variables for an excess of either sample.

Additive statistics rank the boxes, and only the best are tested exactly. The weighted Bonferroni
correction covers every box that could have been chosen, so it holds for any way of searching.
"""

from collections.abc import Sequence
from itertools import combinations
from math import comb, log
from typing import NamedTuple

import numpy as np

from seplimit._typing import Bools, Floats
from seplimit.stats.box_axes import Axis, Condition, Intervals, stack_scores
from seplimit.stats.contrast import Contrast, compute_log_p_value
from seplimit.utils.batching import split_into_batches

ORDER_SHARES = {1: 0.4, 2: 0.45, 3: 0.15}  # of the significance level, by the number of variables
MAX_PAIR_COUNT = 500  # with more pairs, a screen chooses these many
MAX_BOX_COUNT = 1_000_000  # of a pair, which only categories can exceed
MAX_TESTED_PAIR_COUNT = 5
MAX_EXTENDED_PAIR_COUNT = 12
MAX_TESTED_TRIPLE_COUNT = 4
REFINEMENT_PASS_COUNT = 3
OPEN_END_BONUS = 1.5  # in log-likelihood, which a bound must gain to be worth stating
SCREEN_BATCH_SIZE = 16_384


class Box(NamedTuple):
    """A region, and the evidence that the samples differ in it.

    Attributes
    ----------
    conditions
        One range on each of up to three axes.
    z_score
        The significance of this box alone.
    log_p_value
        The logarithm of the p-value, adjusted for all boxes. It is not clipped at 0.
    """

    conditions: tuple[Condition, ...]
    z_score: float
    log_p_value: float


class _Candidate(NamedTuple):
    conditions: tuple[Condition, ...]
    log_prior: float  # of its intervals
    merit: float  # about minus the logarithm of the p-value, adjusted for its intervals


def scan_boxes(contrast: Contrast, axes: list[Axis]) -> list[Box]:
    """Find the boxes in which the samples differ most.

    Parameters
    ----------
    contrast
        The two samples.
    axes
        The variables, none of them constant.

    Returns
    -------
    list of Box
        The best interval of each axis, and the best box of a few pairs and triples of axes. The
        most significant comes first.
    """
    singles = {axis: _scan_axis(contrast, axis) for axis in axes}

    def compute_gain(candidate: _Candidate) -> float:
        """Discount what one variable shows alone, so that it cannot crowd out other pairs."""
        return candidate.merit - max(0, *(singles[axis].merit for axis, *_ in candidate.conditions))

    pairs = [_scan_pair(contrast, *pair) for pair in _select_pairs(contrast, singles)]
    pairs.sort(key=compute_gain, reverse=True)
    extended_pairs = pairs[:MAX_EXTENDED_PAIR_COUNT] if len(axes) > 2 else []
    triples = [_extend_box(contrast, axes, pair) for pair in extended_pairs]
    triples.sort(key=compute_gain, reverse=True)
    tested = [(conditions, log_prior) for conditions, log_prior, _ in singles.values()]
    for conditions, log_prior, _ in (
        pairs[:MAX_TESTED_PAIR_COUNT] + triples[:MAX_TESTED_TRIPLE_COUNT]
    ):
        # A sharp edge between two coarse boundaries is worth the larger correction of fine bins.
        refined = refine_box(contrast, conditions)
        fine_log_prior = sum(map(_compute_fine_log_prior, refined))
        tested += [(conditions, log_prior + log(0.5)), (refined, fine_log_prior + log(0.5))]
    boxes: dict[frozenset[Axis], Box] = {}
    for conditions, log_prior in tested:
        log_prior += log(ORDER_SHARES[len(conditions)] / comb(len(axes), len(conditions)))
        z_score = contrast.compare_fractions(compute_box_mask(conditions))
        box = Box(conditions, z_score, compute_log_p_value(z_score) - log_prior)
        key = frozenset(condition.axis for condition in conditions)
        boxes[key] = min(boxes.get(key, box), box, key=lambda box: box.log_p_value)
    return sorted(boxes.values(), key=lambda box: box.log_p_value)


def compute_box_mask(conditions: Sequence[Condition]) -> Bools:
    """Select the rows in a box.

    Parameters
    ----------
    conditions
        At least one condition.

    Returns
    -------
    array of shape (rows,)
        True where all of them hold.
    """
    return np.logical_and.reduce([condition.compute_mask() for condition in conditions])


def refine_box(contrast: Contrast, conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """Move each bound in turn to the fine bin at which the box is most significant.

    Parameters
    ----------
    contrast
        The two samples.
    conditions
        The box to start from. It keeps the sign of its excess.

    Returns
    -------
    tuple of Condition
        The conditions on the same axes.
    """
    refined = list(conditions)
    sign = np.sign(contrast.signed_weights @ compute_box_mask(refined))
    total_variance = contrast.row_variances.sum()
    for index in [*range(len(refined))] * REFINEMENT_PASS_COUNT:
        axis, start, stop = refined[index]
        if axis.is_categorical or start == 0:
            continue
        others = refined[:index] + refined[index + 1 :]
        rows = np.flatnonzero(compute_box_mask(others)) if others else slice(None)
        sums = np.array([
            np.append(0, np.bincount(axis.bins[rows], values[rows], len(axis.counts)).cumsum())
            for values in (sign * contrast.signed_weights, contrast.row_variances, contrast.weights)
        ])  # fmt: skip
        start = 1 + _find_best_bound(sums[:, [stop]] - sums[:, 1:stop], total_variance)
        offset = _find_best_bound(sums[:, :start:-1] - sums[:, [start]], total_variance)
        refined[index] = Condition(axis, start, len(axis.counts) - offset)
    return tuple(refined)


def _compute_fine_log_prior(condition: Condition) -> float:
    """Share the significance level among all ranges of fine bins, by their inverse width."""
    axis, start, stop = condition
    bin_count = len(axis.counts)
    return -log(bin_count * (stop - start) * (1 + log(bin_count)))


def _find_best_bound(sums: Floats, total_variance: float) -> int:
    """Choose among nested intervals, of which the first is open-ended."""
    differences, variances, totals = sums.clip(0)
    # The ratio of the binomial deviance to χ² rises to 1.39 where one sample has no events.
    asymmetries = (differences / np.maximum(totals, 1e-300)).clip(1e-3, 1 - 1e-9)
    factors = sum((1 + sign * asymmetries) * np.log1p(sign * asymmetries) for sign in (1, -1))
    merits = _compute_merits(differences, variances, total_variance) * factors / asymmetries**2
    merits[0] += OPEN_END_BONUS
    return int(merits.argmax())


def _compute_merits(differences: Floats, variances: Floats, total_variance: float) -> Floats:
    """Return half the squared z-scores."""
    remainders = total_variance - variances
    scale = total_variance / 2
    return differences**2 * scale / (variances * remainders + 1e-9 * total_variance**2)


def _sum_intervals(histograms: Floats, intervals: Intervals, dimension: int) -> Floats:
    shape = list(histograms.shape)
    shape[dimension] = 1
    sums = np.concatenate([np.zeros(shape, histograms.dtype), histograms], dimension)
    sums = sums.cumsum(dimension)
    return sums.take(intervals.stops, dimension) - sums.take(intervals.starts, dimension)


def _make_condition(axis: Axis, intervals: Intervals, index: int) -> Condition:
    start, stop = intervals.boundaries[[intervals.starts[index], intervals.stops[index]]]
    return Condition(axis, int(start), int(stop))


def _find_best_interval(
    axis: Axis, intervals: Intervals, histograms: list[Floats], total_variance: float
) -> _Candidate:
    differences, variances = _sum_intervals(np.array(histograms), intervals, 1)
    merits = _compute_merits(differences, variances, total_variance) + intervals.log_priors
    best = int(merits.argmax())
    condition = _make_condition(axis, intervals, best)
    return _Candidate((condition,), float(intervals.log_priors[best]), float(merits[best]))


def _scan_axis(contrast: Contrast, axis: Axis) -> _Candidate:
    terms = (contrast.signed_weights, contrast.row_variances)
    histograms = [np.bincount(axis.bins, values) for values in terms]
    return _find_best_interval(axis, axis.fine_intervals, histograms, histograms[1].sum())


def _scan_pair(contrast: Contrast, first: Axis, second: Axis) -> _Candidate:
    rows, columns = first.coarse_intervals, second.coarse_intervals
    row_count, column_count = len(rows.boundaries) - 1, len(columns.boundaries) - 1
    cells = first.coarse_bins.astype(np.intp) * column_count + second.coarse_bins
    terms = (contrast.signed_weights, contrast.row_variances)
    cell_count = row_count * column_count
    histograms = np.array([np.bincount(cells, values, cell_count) for values in terms])
    total_variance = histograms[1].sum()
    histograms = histograms.reshape(2, row_count, column_count)
    differences, variances = _sum_intervals(_sum_intervals(histograms, columns, 2), rows, 1)
    merits = _compute_merits(differences, variances, total_variance)
    merits += rows.log_priors[:, None] + columns.log_priors
    row, column = divmod(int(merits.argmax()), merits.shape[1])
    conditions = _make_condition(first, rows, row), _make_condition(second, columns, column)
    log_prior = float(rows.log_priors[row] + columns.log_priors[column])
    return _Candidate(conditions, log_prior, float(merits[row, column]))


def _extend_box(contrast: Contrast, axes: list[Axis], box: _Candidate) -> _Candidate:
    """Add the best condition on a further axis."""
    rows = np.flatnonzero(compute_box_mask(box.conditions))
    terms = (contrast.signed_weights[rows], contrast.row_variances[rows])
    total_variance = contrast.row_variances.sum()
    candidates = []
    for axis in axes:
        if all(axis is not condition.axis for condition in box.conditions):
            intervals, bins = axis.coarse_intervals, axis.coarse_bins[rows]
            bin_count = len(intervals.boundaries) - 1
            histograms = [np.bincount(bins, values, bin_count) for values in terms]
            candidates.append(_find_best_interval(axis, intervals, histograms, total_variance))
    conditions, log_prior, merit = max(candidates, key=lambda candidate: candidate.merit)
    return _Candidate(box.conditions + conditions, box.log_prior + log_prior, box.log_prior + merit)


def _select_pairs(contrast: Contrast, singles: dict[Axis, _Candidate]) -> list[tuple[Axis, Axis]]:
    """List all pairs, or those whose margins and lowest moments differ most."""
    axes = list(singles)
    pairs = list(combinations(axes, 2))
    if len(pairs) > MAX_PAIR_COUNT:
        differences = np.zeros((2 * len(axes), 2 * len(axes)))
        for scores, weights in zip(
            split_into_batches(stack_scores(axes), SCREEN_BATCH_SIZE),
            split_into_batches(contrast.signed_weights.astype(np.float32), SCREEN_BATCH_SIZE),
            strict=True,
        ):
            features = np.hstack([scores, (np.minimum(np.abs(scores), 2) - 0.8) / 0.55])
            differences += (features.T * weights) @ features
        squares = (differences**2).reshape(2, len(axes), 2, len(axes)).sum(axis=(0, 2))
        # A few strong margins must not fill the list, so their merit is capped.
        margins = np.minimum(0, [candidate.merit for candidate in singles.values()])
        merits = squares / (2 * contrast.row_variances.sum()) + margins + margins[:, None]
        order = np.argsort(-merits[np.triu_indices(len(axes), 1)])
        pairs = [pairs[index] for index in order[:MAX_PAIR_COUNT]]
    sizes = {axis: len(axis.coarse_intervals.starts) for axis in axes}
    return [pair for pair in pairs if sizes[pair[0]] * sizes[pair[1]] <= MAX_BOX_COUNT]
