"""Consecutive ranges of a table's rows, as tables of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise

import pyarrow as pa

from seplimit.io.table_source import TableSource


def select_counting_columns(table: TableSource) -> list[str]:
    """Select the fewest columns whose batches have the table's rows.

    Parameters
    ----------
    table
        The table.

    Returns
    -------
    list of str
        Its first column of a supported type.
    """
    return [*filter(table.get_type, table.column_names)][:1]


def count_rows(table: TableSource) -> int:
    """Count the rows of a table.

    Parameters
    ----------
    table
        One of its columns is read if its `row_count` is unknown.

    Returns
    -------
    int
        The number of rows.
    """
    if table.row_count is not None:
        return table.row_count
    return sum(map(len, table.read_batches(select_counting_columns(table))))


def split_table(table: TableSource, row_counts: Sequence[int]) -> list[TableSource]:
    """Split a table. Reading the same columns of the parts in order takes one pass over it.

    Parameters
    ----------
    table
        The table.
    row_counts
        The length of each part. Their sum is the length of `table`.

    Returns
    -------
    list of TableSource
        The parts.
    """
    bounds = list(accumulate(row_counts, initial=0))
    # At most one suspended pass, by its next row and columns: a batch's rest, and the iterator.
    cursors: dict[tuple[int, tuple[str, ...]], tuple[pa.Table, Iterator[pa.Table]]] = {}

    def read_range(start: int, stop: int, names: Sequence[str]) -> Iterator[pa.Table]:
        cursor = cursors.pop((start, tuple(names)), None)
        cursors.clear()
        position = start if cursor else 0
        batch, batches = cursor or (pa.table({}), table.read_batches(names))
        while True:
            length = min(len(batch), stop - position)
            if (skipped_count := max(0, start - position)) < length:
                yield batch.slice(skipped_count, length - skipped_count)
            position += length
            if position == stop:
                break
            batch = next(batches)
        if stop < bounds[-1]:
            cursors[stop, tuple(names)] = batch.slice(length), batches

    return [
        replace(table, read_batches=partial(read_range, start, stop), row_count=stop - start)
        for start, stop in pairwise(bounds)
    ]
