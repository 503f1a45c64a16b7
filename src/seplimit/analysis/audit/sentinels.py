"""Find the codes, such as -999, that mark the events on which a classifier failed."""

import re

import numpy as np

from seplimit._typing import Bools, Floats
from seplimit.data.sample import Sample
from seplimit.data.weights import compute_effective_size

MAX_SENTINEL_COUNT = 3  # at each end of the score
GAP_REFERENCE_FRACTION = 0.05  # of the distinct values; a sentinel's gap is wider than their span
CONVENTIONAL_SENTINEL = re.compile(r"-?9{2,}(\.9+)?")
TAIL_FRACTION = 0.1  # of the events
MIN_EVENT_COUNT = 5
MIN_TAIL_Z_SCORE = 3
MIN_RELATIVE_PURITY = 0.75


def mask_sentinels(name: str, scores: Floats, sample: Sample) -> tuple[Floats, list[str]]:
    """Replace the sentinels of a score by NaN.

    Parameters
    ----------
    name
        The name of the score.
    scores, sample
        As for `find_sentinels`.

    Returns
    -------
    scores : array of shape (events,)
        The masked values.
    notes : list of str
        A sentence that names the sentinels, if there are any.
    """
    if not (sentinels := find_sentinels(scores, sample)):
        return scores, []
    values = " and ".join(f"{value:g}" for value in sentinels)
    note = f"Events with {values} in {name} count as failures, and pass no cut."
    return np.where(np.isin(scores, sentinels), np.nan, scores), [note]


def find_sentinels(scores: Floats, sample: Sample) -> list[float]:
    """Find the values of a score that stand for a failure.

    A sentinel is a finite value at either end that a wide gap separates from the other values.
    It is either a run of nines, or its events are less pure than the adjacent tail. So infinite,
    saturated and clipped scores are not sentinels.

    Parameters
    ----------
    scores
        The score of each event.
    sample
        The events.

    Returns
    -------
    list of float
        The sentinels, in ascending order.
    """
    is_finite = np.isfinite(scores)
    values = np.unique(scores[is_finite])
    low_count = _count_isolated_values(values)
    high_count = _count_isolated_values(-values[low_count:][::-1])
    high_start = len(values) - high_count
    isolated_values = [*values[:low_count].tolist(), *values[high_start:].tolist()]
    is_regular = is_finite & ~np.isin(scores, isolated_values)
    sentinels = []
    for index, value in enumerate(isolated_values):
        ascending = scores if index < low_count else -scores
        threshold = np.quantile(ascending[is_regular], TAIL_FRACTION, method="lower")
        in_tail = is_regular & (ascending <= threshold)
        is_conventional = CONVENTIONAL_SENTINEL.fullmatch(f"{value:.7g}")
        if is_conventional or _is_out_of_order(scores == value, in_tail, is_regular, sample):
            sentinels.append(value)
    return sentinels


def _count_isolated_values(values: Floats) -> int:
    """Count the first of the ascending `values` that a wide gap separates from the others."""
    reference_count = max(2, int(GAP_REFERENCE_FRACTION * len(values)))
    for count in range(min(MAX_SENTINEL_COUNT, len(values) - 2), 0, -1):
        following = values[count : count + reference_count] / 2  # halved so as not to overflow
        if following[0] - values[count - 1] / 2 > 2 * (following[-1] - following[0]):
            return count
    return 0


def _is_out_of_order(has_value: Bools, in_tail: Bools, is_regular: Bools, sample: Sample) -> bool:
    """Check whether one class dominates the tail, and the events beyond it clearly less."""
    weights = np.abs(sample.balanced_weights)
    value_purity, tail_purity, mean_purity = (
        np.average(sample.y[mask], weights=weights[mask])
        for mask in (has_value, in_tail, is_regular)
    )
    value_count, tail_count = (
        compute_effective_size(weights * mask, sample.groups) for mask in (has_value, in_tail)
    )
    excess = tail_purity - mean_purity
    return bool(
        value_count >= MIN_EVENT_COUNT
        and abs(excess) > MIN_TAIL_Z_SCORE * 0.5 / np.sqrt(tail_count)
        and (value_purity - mean_purity) / excess < MIN_RELATIVE_PURITY
    )
