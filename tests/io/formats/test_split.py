"""Ranges of a table's rows."""

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from seplimit.io.formats.split import count_rows, split_table
from seplimit.io.table_source import TableSource


@given(st.lists(st.integers(0, 9), min_size=1, max_size=6), st.integers(1, 12), st.data())
def test_parts_have_their_rows_in_any_order(row_counts, batch_size, data):
    values = np.arange(sum(row_counts))
    passes = []

    def read_batches(names):
        passes.append(names)
        for start in range(0, len(values), batch_size):
            yield pa.table({"x": values[start : start + batch_size]})

    def read_values(part):
        return [value for batch in part.read_batches(["x"]) for value in batch["x"].to_pylist()]

    table = TableSource("table", ["x"], read_batches)
    parts = split_table(table, row_counts)
    expected = [part.tolist() for part in np.split(values, np.cumsum(row_counts)[:-1])]
    assert list(map(read_values, parts)) == expected
    assert len(passes) <= 1 or not row_counts[-1]
    for index in data.draw(st.lists(st.integers(0, len(parts) - 1), max_size=5)):
        assert read_values(parts[index]) == expected[index]
    assert count_rows(table) == len(values)
