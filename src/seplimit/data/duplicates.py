"""Find duplicates of an event, which result from oversampling and from merging files.

Equal rows become a group, which is safe even if they are equal by chance. Only discrete and rounded
data are exempt: with few distinct rows, a learner must see each, and errors must count every event.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.groups import find_first_indices
from seplimit.data.levels import (
    MAX_DISCRETE_LEVEL_COUNT,
    MIN_UNIQUE_FRACTION,
    count_levels,
    find_point_masses,
    is_row_number,
)
from seplimit.data.lists import ListCollection, collect_summary_columns
from seplimit.data.precision import MIN_ADJACENT_FRACTION

MAX_CHANCE_RATIO = 4  # of a row's count to the count that its values predict
# A row this frequent, such as a row of sentinels, is not a duplicate.
POINT_MASS_FRACTION = 0.005
POINT_MASS_MEDIAN_RATIO = 20
MIN_DISTINCT_COUNT = 10  # the minimum class size; fewer distinct rows are states, not events
MIN_COUNTS_FOR_GCD = 20  # this many counts have no common factor by chance
GRID_WINDOW_SIZE = 64  # the smallest of this many consecutive gaps estimates a grid's step
CHANCE_ADJACENT_COUNT = 8  # among any values, a few gaps are close to the smallest
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing: 2⁶⁴ over the golden ratio


def find_exact_duplicates(x: Floats, y: Bools) -> Ints | None:
    """Group the rows that are equal in every column.

    Parameters
    ----------
    x, y
        The encoded variables and the signal mask.

    Returns
    -------
    ndarray or None
        Each row's group, or None if all rows are independent.
    """
    hashes = _hash_rows(x.T, len(y))
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return None
    return _group_equal_rows(pd.factorize(hashes)[0], x.T, y)


def find_duplicates(x: Floats, y: Bools) -> Ints | None:
    """Group the rows that are equal in float32, ignoring columns added after the duplication.

    Parameters
    ----------
    x, y
        The encoded variables and the signal mask.

    Returns
    -------
    ndarray or None
        Each row's group, or None if all rows are independent.
    """
    repeating_columns = []
    continuous_count = 0
    has_unique_measurement = False
    for column in x.T:
        values = _round_mantissa(column)
        level_counts = [count_levels(values[mask]) for mask in (y, ~y)]
        if (level_counts < MIN_UNIQUE_FRACTION * np.bincount(~y)).any():
            repeating_columns.append(column)
            continuous_count += (
                max(level_counts) > MAX_DISCRETE_LEVEL_COUNT
                and _count_repeated_levels(values) >= MIN_DISTINCT_COUNT
            )
        elif not is_row_number(column):
            has_unique_measurement = True
    if not repeating_columns and x.shape[1] == 1:  # a few ties in a single column are chance
        return None
    # Equal tags, or one equal rounded column, are no evidence while other measurements differ.
    if not repeating_columns or (has_unique_measurement and continuous_count < 2):
        return find_exact_duplicates(x, y)
    row_codes, hashes = pd.factorize(_hash_rows(map(_round_mantissa, repeating_columns), len(y)))
    return _group_equal_rows(row_codes, repeating_columns, y) if len(hashes) < len(y) else None


def find_duplicates_with_lists(x: Floats, y: Bools, lists: Sequence[ListCollection]) -> Ints | None:
    """Group duplicates, judging the events whose lists are all empty by their other columns.

    The summaries of empty lists are equal, but no evidence of duplication.

    Parameters
    ----------
    x, y, lists
        The encoded variables, the signal mask, and the collections that `x` summarizes.

    Returns
    -------
    ndarray or None
        Each row's group, or None if all rows are independent.
    """
    groups = find_duplicates(x, y)
    if groups is None or not lists:
        return groups
    is_empty = np.all([collection.lengths == 0 for collection in lists], axis=0)
    scalars = np.delete(x, list(collect_summary_columns(lists)), axis=1)
    scalar_groups = find_duplicates(scalars, y) if scalars.size and is_empty.any() else None
    scalar_groups = np.arange(len(y)) if scalar_groups is None else scalar_groups
    groups, codes = pd.factorize(np.where(is_empty, -1 - scalar_groups, groups))
    return groups if len(codes) < len(y) else None


def find_distinct_rows(x: Floats) -> Bools:
    """Mark the first occurrence of each distinct row.

    Parameters
    ----------
    x
        The encoded variables.

    Returns
    -------
    ndarray
        True for the first occurrences.
    """
    return ~pd.Series(_hash_rows(x.T, len(x))).duplicated().to_numpy()


def _count_repeated_levels(values: Floats) -> int:
    """Count the values that occur more than once. Sentinels contribute only a few."""
    ordered = np.sort(values)
    return count_levels(ordered[1:][ordered[1:] == ordered[:-1]])


def _round_mantissa(column: Floats) -> Floats:
    """Round to float32 but keep the exponent's range, so that very large values stay distinct."""
    mantissa, exponent = np.frexp(column)
    return np.ldexp(mantissa.astype(np.float32).astype(float), exponent)


def _hash_rows(columns: Iterable[Floats], row_count: int) -> Ints:
    hashes = np.zeros(row_count, np.uint64)
    for column in columns:
        hashes ^= np.add(column, 0.0, dtype=float).view(np.uint64)  # adding 0 turns -0.0 into 0.0
        hashes ^= hashes >> np.uint64(32)
        hashes *= _HASH_MULTIPLIER
    return hashes


def _group_equal_rows(row_codes: Ints, columns: Iterable[Floats], y: Bools) -> Ints | None:
    """Group the rows of equal code, unless chance explains their count."""
    code_count = row_codes.max() + 1
    counts = np.array([np.bincount(row_codes[mask], minlength=code_count) for mask in (~y, y)])
    is_chance = _find_chance_repeats(row_codes, counts, columns)[row_codes]
    # If a file of discrete data was read n times, every count is a multiple of n.
    factors = [
        np.gcd.reduce(class_counts) if np.count_nonzero(class_counts) >= MIN_COUNTS_FOR_GCD else 1
        for class_counts in counts
    ]
    if is_chance.all() and max(factors) == 1:
        return None
    keys = 2 * row_codes + y
    occurrences = pd.Series(keys).groupby(keys).cumcount().to_numpy()
    event_indices = occurrences // np.where(y, factors[1], factors[0])
    event_codes = -1 - (event_indices * 2 * len(y) + keys)  # negative, unlike every row code
    groups, group_codes = pd.factorize(np.where(is_chance, event_codes, row_codes))
    return groups if len(group_codes) < len(y) else None


def _find_chance_repeats(row_codes: Ints, counts: Ints, columns: Iterable[Floats]) -> Bools:
    """Return, for each distinct row, whether independent events would repeat it that often."""
    totals = counts.sum(axis=1, keepdims=True)
    is_shared = counts.min(axis=0) > 0
    is_discrete = counts.shape[1] <= MAX_DISCRETE_LEVEL_COUNT
    # The same events in both classes, as with two sets of weights, are shared but duplicates.
    if np.array_equal(*counts[:, is_shared]) and not is_discrete:
        is_shared[:] = False
    if is_discrete or (counts[:, is_shared].sum(axis=1, keepdims=True) >= totals / 2).any():
        return np.ones(counts.shape[1], bool)
    expected_counts = totals * _compute_row_probabilities(row_codes, counts, columns)
    is_chance = (counts <= MAX_CHANCE_RATIO * expected_counts).all(axis=0)
    for class_counts in counts:
        is_chance |= find_point_masses(class_counts, POINT_MASS_FRACTION, POINT_MASS_MEDIAN_RATIO)
        if np.count_nonzero(class_counts) < MIN_DISTINCT_COUNT:
            is_chance |= class_counts > 0
    return is_chance


def _compute_row_probabilities(row_codes: Ints, counts: Ints, columns: Iterable[Floats]) -> Floats:
    """Return each distinct row's probability by class for independent columns; 0 if continuous."""
    probabilities = np.ones(counts.shape)
    first_indices = find_first_indices(row_codes)
    partition = np.zeros(len(first_indices), int)
    for column in columns:
        values = column[first_indices]
        codes, levels = pd.factorize(values, use_na_sentinel=False)
        if len(levels) > MAX_DISCRETE_LEVEL_COUNT:
            probabilities *= [[_is_rounded(values, class_counts)] for class_counts in counts]
        if not probabilities.any():
            break
        refined = pd.factorize(partition * len(levels) + codes)[0]
        if refined.max() > partition.max():  # otherwise it is a function of the earlier columns
            probabilities *= [
                np.bincount(codes, class_counts)[codes] / class_counts.sum()
                for class_counts in counts
            ]
        partition = refined
    return probabilities


def _is_rounded(values: Floats, row_counts: Ints) -> bool:
    """Return whether the repeated values lie on a grid, where independent events tie by chance."""
    from scipy.ndimage import minimum_filter1d

    is_used = np.isfinite(values) & (row_counts > 0)
    levels, inverse = np.unique(values[is_used] / 2, return_inverse=True)  # gaps cannot overflow
    is_repeated = np.bincount(inverse, row_counts[is_used])[1:] > 1
    gaps = np.diff(levels)
    is_adjacent = gaps < 1.5 * minimum_filter1d(gaps, GRID_WINDOW_SIZE)
    adjacent_count = 2 * is_adjacent[is_repeated].sum() - CHANCE_ADJACENT_COUNT
    return bool(adjacent_count > MIN_ADJACENT_FRACTION * is_repeated.sum())
