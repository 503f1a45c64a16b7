"""Variables that hold a list in each event, such as the momenta of a jet's constituents."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.precision import Precision, round_values

# The expressions that `compute_summaries` evaluates. The fields of a collection share the length.
LENGTH_FORMAT = "Length$({})"
SUMMARY_FORMATS = ("Sum$({})", "Min$({})", "Max$({})", "Sum$(sq({}))")


@dataclass(frozen=True)
class ListCollection:
    """List variables whose lengths agree in every event: the fields of one kind of element.

    Attributes
    ----------
    names
        The name of each field.
    summary_columns
        For each field, the columns of the sample that summarize it, such as its sum. A subset of
        the columns has the field only if it has all of those.
    offsets : array of shape (events + 1,)
        Event i has the elements from `offsets[i]` up to `offsets[i + 1]`.
    values : array of shape (elements, fields)
        The values, with NaN where one is missing. They are float32 unless a field needs float64.
    """

    names: tuple[str, ...]
    summary_columns: tuple[tuple[int, ...], ...]
    offsets: Ints
    values: Floats

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        """Select events."""
        starts = self.offsets[:-1][rows]
        lengths = self.offsets[1:][rows] - starts
        values = self.values.take(concatenate_ranges(starts, lengths), axis=0)
        return replace(self, offsets=np.append(0, np.cumsum(lengths)), values=values)

    @property
    def lengths(self) -> Ints:
        """The number of elements in each event."""
        return np.diff(self.offsets)

    def compute_summaries(self) -> Iterator[tuple[int, Floats]]:
        """Evaluate `LENGTH_FORMAT` and `SUMMARY_FORMATS`, which skip NaN and give 0 for no values.

        Yields
        ------
        column : int
            An index from `summary_columns`.
        values : array of shape (events,)
            The values of that column.
        """
        lengths = self.lengths
        yield self.summary_columns[0][0], lengths.astype(float)
        for columns, field in zip(self.summary_columns, self.values.T, strict=True):
            values = field.astype(float)
            extrema = [
                reduce_segments(extremum, values, lengths) for extremum in (np.fmin, np.fmax)
            ]
            minima, maxima = (np.where(np.isnan(extremum), 0, extremum) for extremum in extrema)
            values[np.isnan(values)] = 0
            with np.errstate(over="ignore", invalid="ignore"):
                sums = reduce_segments(np.add, values, lengths)
                square_sums = reduce_segments(np.add, np.square(values, out=values), lengths)
            yield from zip(columns[1:], (sums, minima, maxima, square_sums), strict=True)

    def round_fields(self, precisions: Mapping[Hashable, tuple[Precision, ...]]) -> Self:
        """Round the values of some fields.

        Parameters
        ----------
        precisions
            The grids to round to, by name. Other names than the fields' are ignored.

        Returns
        -------
        ListCollection
            The rounded elements.
        """
        if precisions.keys().isdisjoint(self.names):
            return self
        values = self.values.copy()
        for name, field in zip(self.names, values.T, strict=True):
            field[:] = round_values(field, precisions.get(name, ()))
        return replace(self, values=values)


def collect_summary_columns(lists: Sequence[ListCollection]) -> set[int]:
    """Collect the summary columns of all fields.

    Parameters
    ----------
    lists
        The collections of a sample.

    Returns
    -------
    set of int
        Column indices.
    """
    return set[int]().union(
        *(field for collection in lists for field in collection.summary_columns)
    )


def select_fields(
    lists: Sequence[ListCollection], columns: Sequence[int]
) -> tuple[ListCollection, ...]:
    """Keep the fields whose summary columns are all selected, and renumber those columns.

    Parameters
    ----------
    lists
        The collections of a sample.
    columns
        The selected columns of the sample, in their new order.

    Returns
    -------
    tuple of ListCollection
        The collections that still have a field.
    """
    new_indices = {column: index for index, column in enumerate(columns)}
    selected = []
    for collection in lists:
        summary_columns = {
            field: tuple(new_indices[column] for column in required)
            for field, required in enumerate(collection.summary_columns)
            if new_indices.keys() >= {*required}
        }
        if fields := list(summary_columns):
            names = tuple(collection.names[field] for field in fields)
            is_complete = names == collection.names
            values = collection.values if is_complete else collection.values[:, fields]
            selected.append(
                ListCollection(names, tuple(summary_columns.values()), collection.offsets, values)
            )
    return tuple(selected)


def reduce_segments(operation: np.ufunc, elements: NDArray[Any], lengths: Ints) -> NDArray[Any]:
    """Reduce each of several consecutive lists.

    Parameters
    ----------
    operation
        The binary function, such as `numpy.add`.
    elements, lengths
        The concatenated lists, and the length of each.

    Returns
    -------
    array of shape (lists,)
        The results, with 0 for an empty list.
    """
    result = np.zeros(len(lengths), elements.dtype)
    is_nonempty = lengths > 0
    result[is_nonempty] = operation.reduceat(elements, compute_starts(lengths)[is_nonempty])
    return result


def compute_starts(lengths: Ints) -> Ints:
    """Compute where each of several consecutive lists starts.

    Parameters
    ----------
    lengths
        The length of each list.

    Returns
    -------
    array of shape (lists,)
        The index of its first element.
    """
    return np.cumsum(lengths) - lengths


def concatenate_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenate ``range(start, start + length)`` over all lists.

    Parameters
    ----------
    starts, lengths
        The first index and the length of each list.

    Returns
    -------
    array of int
        The indices of the elements.
    """
    indices = np.repeat(starts - compute_starts(lengths), lengths)
    indices += np.arange(len(indices))
    return indices
