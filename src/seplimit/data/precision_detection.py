"""Detect columns whose classes were stored at different precisions.

A classifier can tell a rounded value from an unrounded one, or float32(0.1) from 0.1, although
storage says nothing about the event. Such a column must be compared at its coarsest precision.
"""

import math
from collections.abc import Hashable, Iterator, Sequence, Set

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.levels import MAX_DISCRETE_LEVEL_COUNT
from seplimit.data.lists import ListCollection
from seplimit.data.precision import (
    FLOAT32,
    FLOAT32_EPSILON,
    MIN_ADJACENT_FRACTION,
    Precision,
    find_regular_values,
    round_values,
)
from seplimit.data.splitting import draw_fixed_subsample

MAX_ROWS_PER_CLASS = 2048  # so that detection takes the same time on any sample
MIN_Z_SCORE = 5
MIN_LEVEL_COUNT = 25  # fewer distinct values are a flag or a grid of hypotheses
MAX_SENTINEL_COUNT = 4
MIN_MATCH_RATIO = 0.6  # of the other class's rate of hitting a class's levels, to its own rate
MIN_THIRDS_FRACTION = 0.005
MAX_BINARY_PLACES = 10  # a finer absolute grid results from subtracting floats, not from storage
# The finest grid that is searched in each base. Finer ones have ties only at point masses.
FINEST_DECIMAL = Precision(10, 6, is_relative=True)
FINEST_BINARY = Precision(2, 17, is_relative=True)
MIN_SIGNIFICANT_DIGITS = {10: 2, 2: 8}  # by base; bfloat16 has 8 bits


def find_precisions(
    x: Floats, y: Bools, skipped_columns: Set[int] = frozenset()
) -> dict[int, tuple[Precision, ...]]:
    """Find the columns whose precision reveals the class.

    Parameters
    ----------
    x, y
        The encoded variables and the signal mask.
    skipped_columns
        The indices of columns that are not inspected.

    Returns
    -------
    dict
        The grids to round to, by column index.
    """
    rows = _draw_rows(y)
    indices = [index for index in range(x.shape[1]) if index not in skipped_columns]
    subsample = np.ascontiguousarray(x[rows].T[indices], float)
    columns = [
        (values[is_regular], y[rows][is_regular])
        for values, is_regular in zip(subsample, find_regular_values(subsample), strict=True)
    ]
    detected = [_find_column_precisions(*column) for column in columns]
    # A discrete column has too few levels to show its grid, but a file has one format.
    file_precisions = sorted(set[Precision]().union(*detected))
    precisions = {}
    for index, column, detected_grids in zip(indices, columns, detected, strict=True):
        grids = (
            detected_grids
            or [grid for grid in file_precisions if _is_discrete_on_grid(grid, *column)]
            or [FLOAT32] * _is_partly_float32(*column)
        )
        if grids:
            # Keep only the grids that are the coarsest for some value.
            coarsest = np.argmax([grid.compute_steps(column[0]) for grid in grids], axis=0)
            precisions[index] = tuple(grids[position] for position in np.unique(coarsest))
    return precisions


def find_element_precisions(
    lists: Sequence[ListCollection], y: Bools
) -> dict[Hashable, tuple[Precision, ...]]:
    """Find the fields of lists whose precision reveals the class.

    Parameters
    ----------
    lists, y
        The collections and the signal mask.

    Returns
    -------
    dict
        The grids to round to, by the name of the field.
    """
    precisions: dict[Hashable, tuple[Precision, ...]] = {}
    for collection in lists:
        rows = _draw_rows(y)
        subsample = collection[rows]
        by_index = find_precisions(subsample.values, np.repeat(y[rows], subsample.lengths))
        precisions |= {collection.names[index]: grids for index, grids in by_index.items()}
    return precisions


def _draw_rows(y: Bools) -> Ints:
    return np.concatenate([draw_fixed_subsample(mask, MAX_ROWS_PER_CLASS) for mask in (y, ~y)])


def _find_column_precisions(values: Floats, y: Bools) -> list[Precision]:
    """Return the grids that some values of a class were rounded to, and others were not."""
    candidates = [*_generate_candidates(values)]
    if not candidates or len(np.unique(values)) < MIN_LEVEL_COUNT or _has_thirds(values):
        return []
    grids = {
        grid
        for mask in (y, ~y)
        for grid in _detect_grids(values[mask], candidates)
        if _needs_rounding(grid, values, y) and _is_rounded_continuum(grid, values, mask)
    }
    return sorted(grids)


def _generate_candidates(values: Floats) -> Iterator[Precision]:
    """Yield the grids of each base whose finest grid holds more values than chance gives."""
    for finest in (FINEST_DECIMAL, FINEST_BINARY):
        on_count, midway_count = map(np.count_nonzero, finest.locate_values(values))
        if on_count - midway_count <= MIN_Z_SCORE * np.sqrt(on_count + midway_count):
            continue
        base = finest.base
        for digit_count in range(MIN_SIGNIFICANT_DIGITS[base], finest.digit_count + 1):
            yield Precision(base, digit_count, is_relative=True)
        exponent = int(math.log(np.median(np.abs(values)), base))
        for digit_count in range(int(-math.log(FLOAT32_EPSILON, base)) + 2):
            yield Precision(base, digit_count - exponent, is_relative=False)


def _has_thirds(values: Floats) -> bool:
    """Return whether the values are ratios of counts, which often are short decimals as well."""
    offsets = np.abs(values - np.rint(values))
    return bool(np.mean(np.abs(offsets - 1 / 3) < 1e-5) > MIN_THIRDS_FRACTION)


def _detect_grids(values: Floats, candidates: list[Precision]) -> Iterator[Precision]:
    """Yield the grids of one class, which has several if its files differ in format."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < MIN_LEVEL_COUNT:
        return
    # A sentinel must not decide the precision of the other values.
    weights = np.minimum(counts, np.sort(counts)[-1 - MAX_SENTINEL_COUNT])
    bases = np.array([[grid.base] for grid in candidates])
    steps = np.array([grid.compute_steps(levels) for grid in candidates])
    on_grid, midway = np.stack([grid.locate_values(levels) for grid in candidates], axis=1)
    # The likeliest grid explains the most trailing zeros.
    zero_counts = np.log(steps / np.abs(levels) / FLOAT32_EPSILON).clip(0)
    while True:
        on_weights = on_grid @ weights
        midway_weights = midway @ weights
        is_detected = (
            (on_grid.sum(axis=1) >= MIN_LEVEL_COUNT / 2)
            & (on_weights >= 2 * midway_weights)
            & (on_weights - midway_weights >= MIN_Z_SCORE * np.sqrt(on_weights + midway_weights))
        )
        if not is_detected.any():
            return
        log_likelihoods = (zero_counts * (1 * on_grid - midway)) @ weights
        best = int(np.argmax(np.where(is_detected, log_likelihoods, -np.inf)))
        yield candidates[best]
        # Only a coarser grid can explain more, and one in another base only other values.
        is_unexplained = (steps > 1.01 * steps[best]) & ((bases == bases[best]) | ~on_grid[best])
        on_grid &= is_unexplained
        midway &= is_unexplained


def _is_rounded_continuum(grid: Precision, values: Floats, class_mask: Bools) -> bool:
    """Return whether a class's values on the grid are rounded, not counts or isolated points."""
    if grid.base == 2 and not grid.is_relative and grid.digit_count > MAX_BINARY_PLACES:
        return False
    on_grid, _ = grid.locate_values(values)
    rounded = round_values(values, [grid])
    levels, counts = np.unique(rounded[on_grid & class_mask], return_counts=True)
    if len(levels) < (MIN_LEVEL_COUNT if (levels % 1).any() else MAX_DISCRETE_LEVEL_COUNT):
        return False
    adjacent_count = 2 * np.count_nonzero(np.diff(levels) < 1.5 * grid.compute_steps(levels[1:]))
    if adjacent_count >= MIN_ADJACENT_FRACTION * np.count_nonzero(counts > 1):
        return True
    # Isolated points were rounded too if the other class has the same points with more digits.
    matched_fraction = np.isin(rounded[~class_mask], levels).mean()
    tied_fraction = counts[counts > 1].sum() / counts.sum()
    return bool(on_grid[class_mask].all() and matched_fraction > MIN_MATCH_RATIO * tied_fraction)


def _needs_rounding(grid: Precision, values: Floats, y: Bools) -> bool:
    """Return whether being on the grid, or the error of float32 on it, reveals the class."""
    on_grid, _ = grid.locate_values(values)
    # A few values off the grid are sentinels or imputed, which is information.
    if len(np.unique(values[~on_grid])) >= MIN_LEVEL_COUNT:
        return _differs_by_class(on_grid, y)
    rounded = round_values(values[on_grid], [grid])
    is_exact = np.isclose(rounded, values[on_grid], rtol=1e-12, atol=0)
    return _differs_by_class(is_exact, y[on_grid])


def _is_discrete_on_grid(grid: Precision, values: Floats, y: Bools) -> bool:
    """Return whether a column with too few levels for `_detect_grids` has another's grid."""
    on_grid, _ = grid.locate_values(values)
    levels = np.unique(values[on_grid])
    is_discrete = (levels % 1).any() and len(levels) < MAX_DISCRETE_LEVEL_COUNT
    return bool(is_discrete) and _differs_by_class(on_grid, y)


def _is_partly_float32(values: Floats, y: Bools) -> bool:
    is_float32 = values.astype(np.float32) == values
    if not _differs_by_class(is_float32, y):
        return False
    # Integers and short fractions such as 0.5 are exact in any format.
    fractions = values[is_float32 & (values % 1 != 0)]
    return not FINEST_BINARY.locate_values(fractions)[0].all()


def _differs_by_class(mask: Bools, y: Bools) -> bool:
    """Return whether the correlation of `mask` with the class is beyond chance."""
    if mask.all() or y.all() or not mask.any() or not y.any():
        return False
    return bool(len(y) * np.corrcoef(mask, y)[0, 1] ** 2 > MIN_Z_SCORE**2)
