"""Indexing, broadcasting and reduction of values with a variable-length list per event."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seplimit._typing import Bools, Ints
from seplimit.data.lists import compute_starts, concatenate_ranges, reduce_segments
from seplimit.data.structs import LIST_TYPES
from seplimit.expressions.numeric import apply_exactly, is_nan, to_float


class OperandError(Exception):
    """Operands of incompatible shapes or types. The evaluator adds the position."""


@dataclass(frozen=True)
class Value:
    """The value of an expression: a constant, a scalar per event, or a list per event.

    Attributes
    ----------
    items
        The flattened elements: a NumPy array, or an Arrow array for strings and unindexed columns.
    counts
        The number of elements in each event, or None for scalars.
    depth
        0 for scalars, 1 for lists and 2 for lists of lists.
    padding
        The value beyond the end of a list, as set by ``Alt$``.
    """

    items: Any
    counts: Ints | None = None
    depth: int = 0
    padding: Value | None = None


def slice_lists(lists: Value, start: int = 0, stop: int | None = None) -> Value:
    """Slice each list.

    Parameters
    ----------
    lists
        A value whose items are an Arrow array of lists.
    start, stop
        The bounds of the slice.

    Returns
    -------
    Value
        The flattened elements, with a depth that is greater by one.
    """
    elements, offsets, lengths = _flatten(lists.items)
    if start or stop is not None:
        lengths = np.maximum(np.minimum(lengths, lengths if stop is None else stop) - start, 0)
        elements = elements.take(concatenate_ranges(offsets + start, lengths))
    counts = lengths if lists.counts is None else reduce_segments(np.add, lengths, lists.counts)
    return Value(elements, counts.astype(np.int64, copy=False), lists.depth + 1)


def index_lists(lists: Value, index: Value) -> Value:
    """Select elements of each list by index.

    Parameters
    ----------
    lists
        A value whose items are an Arrow array of lists.
    index
        A constant index, an index per event, or a list of indices per event.

    Returns
    -------
    Value
        The elements, with null where the index is out of bounds.

    Raises
    ------
    OperandError
        If `index` is a list and an earlier index was a list too.
    """
    elements, offsets, lengths = _flatten(lists.items)
    indices = to_float(index.items)
    if index.counts is not None:
        if lists.counts is not None:
            raise OperandError("only one index of a branch can be a list")
        offsets, lengths = np.repeat(offsets, index.counts), np.repeat(lengths, index.counts)
        lists = index
    elif lists.counts is not None:
        indices = _repeat_scalars(indices, lists.counts)
    is_in_bounds = (indices >= 0) & (indices < lengths)
    flat_indices = pa.array(offsets + indices.astype(np.int64), mask=~is_in_bounds)
    return Value(elements.take(flat_indices), lists.counts, lists.depth)


def apply_elementwise(operation: Callable[..., Any], *operands: Value) -> Value:
    """Broadcast the operands and apply an operation.

    As in ``TTree::Draw``, lists are truncated to the shortest one in each event.

    Parameters
    ----------
    operation
        A function of flat arrays.
    *operands
        Its arguments.

    Returns
    -------
    Value
        The result.

    Raises
    ------
    OperandError
        If a list of lists is combined with a list of another shape.
    """
    lists = [(operand, operand.counts) for operand in operands if operand.counts is not None]
    if not lists:
        return Value(operation(*(operand.items for operand in operands)))
    unpadded_counts = [counts for operand, counts in lists if operand.padding is None]
    min_counts = reduce(np.minimum, unpadded_counts or [lists[0][1]])
    depth = max(operand.depth for operand in operands)
    if depth > 1 and any(
        operand.depth < depth or (counts != min_counts).any() for operand, counts in lists
    ):
        raise OperandError("a list of lists combines only with one of the same shape; index it")
    items = operation(*(_broadcast(operand, min_counts) for operand in operands))
    return Value(items, min_counts, depth)


def reduce_lists(operation: np.ufunc, value: Value) -> Value:
    """Reduce the elements of each event, ignoring NaN.

    Parameters
    ----------
    operation
        The binary function, such as `numpy.add`.
    value
        The lists. A scalar counts as a list of one element.

    Returns
    -------
    Value
        One scalar per event, which is 0 for an empty list.
    """
    items = value.items
    counts = np.ones(len(items), np.int64) if value.counts is None else value.counts
    if items.dtype == bool and operation is np.add:
        return Value(to_float(_count_true(items, counts)))
    if (is_missing := is_nan(items)).any():
        counts = counts - _count_true(is_missing, counts)
        items = items[~is_missing]
    return Value(apply_exactly(lambda items: reduce_segments(operation, items, counts), items))


def count_elements(value: Value) -> Value:
    """Count the elements of each event.

    Parameters
    ----------
    value
        Lists or scalars.

    Returns
    -------
    Value
        The length of each list. A scalar counts as 1, or as 0 if it is missing.
    """
    if value.counts is not None:
        return Value(to_float(value.counts))
    is_string = isinstance(value.items, pa.Array)
    is_valid = np.asarray(value.items.is_valid()) if is_string else ~is_nan(value.items)
    return Value(to_float(is_valid))


def convert_to_lists(value: Value) -> pa.Array:
    """Convert a value of depth 1 to Arrow.

    Parameters
    ----------
    value
        A list per event.

    Returns
    -------
    pyarrow.LargeListArray
        Lists of float64, or of strings.
    """
    assert value.counts is not None
    items = value.items if isinstance(value.items, pa.Array) else to_float(value.items)
    return pa.LargeListArray.from_arrays(np.append(0, np.cumsum(value.counts)), items)


def _flatten(lists: Any) -> tuple[pa.Array, Ints, Ints]:
    """Return the elements, offsets and lengths of the lists. A null list is empty."""
    if not isinstance(lists, pa.Array) or not isinstance(lists.type, LIST_TYPES):
        raise OperandError("only a list can be indexed")
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64, copy=False)
    return lists.flatten(), compute_starts(lengths), lengths


def _broadcast(value: Value, counts: Ints) -> Any:
    """Repeat, truncate or pad the items of `value` to lists of the lengths `counts`."""
    if value.counts is None:
        return _repeat_scalars(value.items, counts)
    if value.counts is counts or np.array_equal(value.counts, counts):
        return value.items
    indices = concatenate_ranges(compute_starts(value.counts), counts)
    if value.padding is None:
        return value.items.take(indices)
    is_in_bounds = indices < np.repeat(np.cumsum(value.counts), counts)
    elements = np.append(value.items, 0)[np.where(is_in_bounds, indices, -1)]
    return np.where(is_in_bounds, elements, _repeat_scalars(value.padding.items, counts))


def _repeat_scalars(items: Any, counts: Ints) -> Any:
    if len(items) == 1 and len(counts) != 1:  # a constant, which NumPy broadcasts
        return items
    return items.take(np.repeat(np.arange(len(items)), counts))


def _count_true(mask: Bools, counts: Ints) -> Ints:
    """Count the true elements of each list, five times as fast as `reduce_segments`."""
    cumulative_counts = np.zeros(len(mask) + 1, np.int32)
    np.cumsum(mask, dtype=np.int32, out=cumulative_counts[1:])
    return np.diff(cumulative_counts[np.cumsum(counts)], prepend=0)
