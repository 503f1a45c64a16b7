"""Search for boxes in which the stack gains far more over a score than elsewhere."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit

from seplimit._typing import Bools, Floats, Ints
from seplimit.analysis.audit.feature_search import SuggestedFeature
from seplimit.analysis.audit.holdout import SearchValidationSplit
from seplimit.analysis.audit.records import Region
from seplimit.estimators.ensemble.cross_fitting import OutOfFoldResult
from seplimit.stats.binning import assign_bins, compute_bin_edges
from seplimit.stats.paired_estimate import PerEventEstimate
from seplimit.utils.quoting import format_literal, quote_name

MAX_REGION_COUNT = 3
MAX_TRIAL_COUNT = 5
MAX_CONDITION_COUNT = 3
MAX_OVERLAP_FRACTION = 0.1  # of a region's events, those that lie in another region
BOUND_PENALTY = 1.05  # the factor by which each further bound must raise a box's merit
SIZE_EXPONENT = 0.25  # 0 would select all that loses more than the mean, and 0.5 only the worst
BIN_REFINEMENT = 3  # a box needs only a few edges, so many can be tried
MIN_EVENT_COUNT = 10  # in a box
MAX_EVENT_FRACTION = 0.5
# The gain that a region must add to the regions before it.
MIN_GAIN_Z_SCORE = 2.5
MIN_GAIN_FRACTION = 0.05
MAX_FORMULA_LENGTH = 3000  # characters; three such formulas still make a valid cut


class _Axis(NamedTuple):
    """A variable or a suggested feature, binned on the rows of the split."""

    expression: str
    description: str
    bins: Ints
    edges: Floats
    categories: pd.Index | None = None
    is_formula: bool = False


class _Condition(NamedTuple):
    """An inclusive range of bins on one axis."""

    axis: _Axis
    first_bin: int
    last_bin: int

    def compute_mask(self) -> Bools:
        return (self.axis.bins >= self.first_bin) & (self.axis.bins <= self.last_bin)

    def format_cut(self, name: str) -> str:
        edges = self.axis.edges
        categories = self.axis.categories
        if self.first_bin > len(edges):
            return f'!({name} != "")' if categories is not None else f"isnan({name})"
        if categories is not None:
            return f"{name} == {format_literal(categories[self.first_bin])}"
        lower = f"{edges[self.first_bin - 1]:.12g}" if self.first_bin else ""
        upper = f"{edges[self.last_bin]:.12g}" if self.last_bin < len(edges) else ""
        if self.axis.is_formula and lower and upper:  # write the formula only once
            return f"{lower} < {name} <= {upper}"
        bounds = (lower and f"{name} > {lower}", upper and f"{name} <= {upper}")
        return " && ".join(filter(None, bounds)) or f"!isnan({name})"


def find_regions(
    split: SearchValidationSplit,
    stack: OutOfFoldResult,
    jsd: PerEventEstimate,
    features: list[SuggestedFeature],
) -> list[Region]:
    """Find boxes on the search half, and keep those that the other half confirms.

    Parameters
    ----------
    split
        The halves of the events, with the score.
    stack, jsd
        The stack's out-of-fold predictions, and the score's JSD to compare with them.
    features
        Suggested features, which a box may bound as well as the variables.

    Returns
    -------
    list of Region
        By descending share of the stack's gain.
    """
    prepared = split.prepared
    indices = split.indices[split.validation]
    axes = list(_build_axes(split, features))
    search_losses = _compute_expected_loss(stack.logits[split.indices], split.logits)[split.search]
    losses = (stack.floor - jsd).terms[indices]
    total_loss = prepared.make_estimate(losses, indices).value
    weights = prepared.balance_weights(indices)
    is_covered = np.zeros(len(split.indices), bool)
    regions: list[tuple[Bools, Region]] = []
    for _ in range(MAX_TRIAL_COUNT):
        box = _find_best_box(axes, search_losses, split.training.weights, ~is_covered[split.search])
        if not box or len(regions) == MAX_REGION_COUNT:
            break
        mask = np.logical_and.reduce([condition.compute_mask() for condition in box])
        is_new = (mask & ~is_covered)[split.validation]
        is_covered |= mask
        gain = prepared.make_estimate(losses * mask[split.validation], indices)
        new_gain = prepared.make_estimate(losses * is_new, indices)
        min_fraction = max(MIN_GAIN_FRACTION, weights @ is_new)
        if new_gain.value <= max(MIN_GAIN_Z_SCORE * new_gain.error, min_fraction * total_loss):
            continue
        region = Region(
            cut=" && ".join(term.format_cut(term.axis.expression) for term in box),
            description=" && ".join(term.format_cut(term.axis.description) for term in box),
            share=gain.value / max(total_loss, gain.value, new_gain.value),
            share_of_events=float(weights @ mask[split.validation]),
            gain=gain.value,
            gain_error=gain.error,
        )
        # A region replaces those that it contains, and must hardly overlap the others.
        others = [pair for pair in regions if mask[pair[0]].mean() < 1 - MAX_OVERLAP_FRACTION]
        overlaps = (max(mask[other].mean(), other[mask].mean()) for other, _ in others)
        if max(overlaps, default=0) < MAX_OVERLAP_FRACTION:
            regions = [*others, (mask, region)]
    return sorted((region for _, region in regions), key=lambda region: -region["share"])


def _compute_expected_loss(stack_logits: Floats, score_logits: Floats) -> Floats:
    """Return the KL divergence from the stack, which is far less noisy than the observed loss."""
    signal_loss = log_expit(stack_logits) - log_expit(score_logits)
    background_loss = log_expit(-stack_logits) - log_expit(-score_logits)
    return expit(stack_logits) * signal_loss + expit(-stack_logits) * background_loss


def _build_axes(split: SearchValidationSplit, features: list[SuggestedFeature]) -> Iterator[_Axis]:
    prepared = split.prepared
    for column in split.columns:
        name = prepared.sample.names[column]
        values = prepared.sample.x[split.indices, column]
        if (categories := prepared.sample.encoding.categories.get(name)) is None:
            edges = compute_bin_edges(values[split.search], BIN_REFINEMENT)
        else:
            edges = np.arange(len(categories) - 1) + 0.5
        expression = quote_name(name)
        bins = assign_bins(values, edges)
        if not split.is_proxy(bins[split.search], is_variable=True):
            yield _Axis(expression, expression, bins, edges, categories)
    for _, candidate, values in features:
        if not candidate.is_variable and len(candidate.expression) <= MAX_FORMULA_LENGTH:
            edges = compute_bin_edges(values[split.search], BIN_REFINEMENT)
            bins = assign_bins(values, edges)
            yield _Axis(candidate.expression, f"({candidate.description})", bins, edges, None, True)


def _find_best_box(
    axes: Sequence[_Axis], losses: Floats, weights: Floats, is_available: Bools
) -> list[_Condition]:
    """Add one condition after another to a box of available events, while its merit rises."""
    indices = np.flatnonzero(is_available)
    if len(indices) < 2 * MIN_EVENT_COUNT:
        return []
    weights = weights / weights[indices].sum()
    excess = weights * (losses - weights[indices] @ losses[indices])
    box: list[_Condition] = []
    merit = 0.0
    for _ in range(min(MAX_CONDITION_COUNT, len(axes))):
        unused_axes = (axis for axis in axes if all(axis is not term.axis for term in box))
        ranges = (_find_best_range(axis, indices, excess, weights) for axis in unused_axes)
        new_merit, condition = max(ranges, key=lambda pair: pair[0])
        if new_merit <= BOUND_PENALTY * merit:
            break
        merit = new_merit
        indices = indices[condition.compute_mask()[indices]]
        box.append(condition)
    return box


def _find_best_range(
    axis: _Axis, indices: Ints, excess: Floats, weights: Floats
) -> tuple[float, _Condition]:
    """Maximize the merit: a range's loss above the mean, with a bonus for a small range."""
    nan_bin = len(axis.edges) + 1
    first, last = np.triu_indices(nan_bin + 1)
    bins = axis.bins[indices].astype(np.intp)

    def sum_ranges(values: Floats | None) -> Floats:
        cumulative_sums = np.append(0, np.cumsum(np.bincount(bins, values, nan_bin + 1)))
        return cumulative_sums[last + 1] - cumulative_sums[first]

    fractions = sum_ranges(weights[indices])
    is_interval = (last < nan_bin) & (axis.categories is None)
    is_valid = (is_interval | (first == last)) & (sum_ranges(None) >= MIN_EVENT_COUNT)
    valid_ranges = np.flatnonzero(is_valid & (fractions > 0) & (fractions <= MAX_EVENT_FRACTION))
    if not len(valid_ranges):
        return 0.0, _Condition(axis, 0, 0)
    sizes = (fractions * (1 - fractions))[valid_ranges] ** SIZE_EXPONENT
    merits = sum_ranges(excess[indices])[valid_ranges] / sizes
    merits /= BOUND_PENALTY if axis.is_formula else 1  # a plain variable wins a near tie
    has_two_bounds = (is_interval & (first > 0) & (last < nan_bin - 1))[valid_ranges]
    best = np.where(has_two_bounds, merits / BOUND_PENALTY, merits).argmax()
    best_range = valid_ranges[best]
    return float(merits[best]), _Condition(axis, int(first[best_range]), int(last[best_range]))
