"""Neighbor counts in one dimension, where sorting replaces the tree."""

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.estimators.ksg.jit import jit_cached, jit_inline
from seplimit.estimators.ksg.simd import count_set_bits, uint
from seplimit.estimators.ksg.simd_vectors import (
    VECTOR_SIZE,
    abs_difference,
    less_than,
    load,
    maximum,
    minimum,
)


def count_other_class_neighbors_1d(x: Floats, y: Bools, k: int) -> Ints:
    """Count the events of the other class that are nearer than the k-th of the same class.

    Parameters
    ----------
    x, y : arrays of shape (events,)
        The coordinates, which are overwritten, and the labels.
    k
        The rank of the neighbor that sets each event's radius.

    Returns
    -------
    array of shape (events,)
        The counts, in no particular order.
    """
    signal_count = int(np.count_nonzero(y))
    values = np.empty(len(y))
    _partition_by_class(x, np.array(y), signal_count, values)
    radii = x
    radii.fill(np.inf)
    counts = np.empty(len(y), np.int32)
    classes = slice(signal_count), slice(signal_count, None)
    for rows in classes:
        values[rows].sort()
        _compute_radii(values[rows], k, radii[rows])
    for rows, other_rows in (classes, classes[::-1]):
        _count_sorted(values[rows], values[other_rows].reshape(1, -1), radii[rows], counts[rows])
    return counts


@jit_cached(allocates=False)
def _partition_by_class(x: Floats, y: Bools, signal_count: int, values: Floats) -> None:
    signal_index, background_index = uint(0), uint(signal_count)
    for i in range(len(x)):
        is_signal = uint(y[i])
        values[background_index + is_signal * (signal_index - background_index)] = x[i]
        signal_index += is_signal
        background_index += uint(1) - is_signal


@jit_cached(allocates=False)
def _compute_radii(queries: Floats, k: int, radii: Floats) -> None:
    """Lower `radii` to the distance of each sorted query's k-th neighbor."""
    for offset in range(k + 1):  # of the query, in a window of k + 1 consecutive events
        for start in range(len(queries) - k):
            center = uint(start + offset)
            below = queries[center] - queries[start]
            above = queries[uint(start + k)] - queries[center]
            radii[center] = minimum(radii[center], maximum(below, above))


@jit_cached(allocates=False)
def _count_sorted(queries: Floats, row: Floats, radii: Floats, counts: Ints) -> None:
    """Count the values of a one-row matrix within the radius of each query. Both are sorted."""
    others = row[0]
    low = 0  # the number of `others` below an interval, which never decreases
    window_start = -VECTOR_SIZE
    for i in range(len(queries)):
        query, radius = queries[i], radii[i]
        # Nearly all intervals lie within a window that serves several queries, without a branch.
        if not _is_within_window(others, window_start, query, radius):
            while low < len(others) and query - others[uint(low)] >= radius:
                low += 1
            window_start = low - 1
            if not _is_within_window(others, window_start, query, radius):
                high = low
                while high < len(others) and others[uint(high)] - query < radius:
                    high += 1
                counts[i] = high - low
                continue
        window = load(row, 0, window_start)
        counts[i] = count_set_bits(less_than(abs_difference(window, query), radius))


@jit_inline
def _is_within_window(others: Floats, start: int, query: float, radius: float) -> bool:
    """Test whether a vector of `others` extends beyond the query's interval on both sides."""
    if not 0 <= start <= len(others) - VECTOR_SIZE:
        return False
    last = others[uint(start + VECTOR_SIZE - 1)]
    return (query - others[uint(start)] >= radius) & (last - query >= radius)
