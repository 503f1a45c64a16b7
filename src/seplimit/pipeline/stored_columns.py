"""Read the columns of a converted dataset."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from seplimit._typing import Floats, Ints
from seplimit.data.conversion import convert_to_frame
from seplimit.data.encoding import Encoding, convert_to_floats
from seplimit.data.lists import ListCollection
from seplimit.io.column_expression import ColumnExpression
from seplimit.io.table_source import TableSource
from seplimit.utils.serialization import translate_read_errors


class StoredColumns:
    """Reads a converted dataset one column at a time.

    Parameters
    ----------
    path
        The output of the rule `convert`.
    """

    def __init__(self, path: str) -> None:
        with translate_read_errors(path):
            self.file = pq.ParquetFile(path, page_checksum_verification=True)
        types = {field.name: field.type for field in self.file.schema_arrow}
        self.names = list(types)
        self.table = TableSource(path, self.names, column_types=types)

    def read_column(self, name: str, kind: str = "variable") -> pd.Series:
        """Read a stored column, or evaluate an expression of stored columns.

        Parameters
        ----------
        name
            The column or expression.
        kind
            "score" evaluates a division by zero as infinite.

        Returns
        -------
        Series
            The values of all rows.
        """
        if name in self.names:
            with translate_read_errors(self.table.name):
                return self.file.read([name], use_threads=False)[name].to_pandas().rename(name)
        formula = ColumnExpression(name, self.table, kind)
        chunks = map(formula.evaluate, self._read_row_groups(formula.column_names))
        return pa.chunked_array(chunks).to_pandas().rename(name)

    def read_frame(self, names: Sequence[str], rows: Ints, kind: str = "variable") -> pd.DataFrame:
        """Read columns without encoding their text.

        Parameters
        ----------
        names
            Stored columns, or expressions of them.
        rows
            The row indices.
        kind
            "score" evaluates a division by zero as infinite.

        Returns
        -------
        DataFrame
            The values, indexed from 0.
        """
        columns = {name: self._read_rows(name, rows, kind) for name in names}
        return pd.DataFrame(columns, index=range(len(rows)))

    def _is_list(self, name: str) -> bool:
        """Test whether a variable is a whole list."""
        if name in self.names:
            return self.table.is_list(name)
        return ColumnExpression(name, self.table, "variable").list_type is not None

    def _read_rows(self, name: str, rows: Ints, kind: str = "variable") -> pd.Series:
        """Return some rows of a column. A list's other rows are never in memory together."""
        if kind != "variable" or not self._is_list(name):
            return self.read_column(name, kind).iloc[rows].reset_index(drop=True)
        remaining_rows, positions = np.unique(rows, return_inverse=True)
        formula = ColumnExpression(name, self.table, kind)
        tables = []
        for table in self._read_row_groups(formula.column_names):
            count = np.searchsorted(remaining_rows, len(table))
            tables.append(pa.table({name: formula.evaluate(table.take(remaining_rows[:count]))}))
            remaining_rows = remaining_rows[count:] - len(table)
        return convert_to_frame(pa.concat_tables(tables).take(positions))[name]

    def _read_row_groups(self, names: Sequence[str]) -> Iterator[pa.Table]:
        for index in range(self.file.num_row_groups):
            with translate_read_errors(self.table.name):
                yield self.file.read_row_group(index, names, use_threads=False)

    def read_variables(
        self, names: Sequence[str], index_sets: Sequence[Ints]
    ) -> tuple[Encoding, list[tuple[Floats, tuple[ListCollection, ...]]]]:
        """Read and encode several sets of rows in one pass over the columns.

        Parameters
        ----------
        names
            Stored columns, which may be lists, or expressions of them.
        index_sets
            The rows of each set.

        Returns
        -------
        tuple
            The common encoding, and the matrix and the lists of each set.
        """
        if not (list_names := {*filter(self._is_list, names)}):
            matrices = self._read_matrices(names, index_sets)
            return Encoding(tuple(names), {}), [(matrix, ()) for matrix in matrices]
        # One fit for all sets, since the lists' lengths decide which columns they give.
        rows = np.unique(np.concatenate(index_sets))
        columns = {
            name: self._read_rows(name, rows)
            if name in list_names
            else convert_to_floats(self.read_column(name))[rows]
            for name in names
        }
        encoding, x, lists = Encoding.fit(pd.DataFrame(columns))
        positions = (np.searchsorted(rows, indices) for indices in index_sets)
        return encoding, [(x[i], tuple(collection[i] for collection in lists)) for i in positions]

    def _read_matrices(self, names: Sequence[str], index_sets: Sequence[Ints]) -> list[Floats]:
        matrices = [np.empty((len(indices), len(names)), order="F") for indices in index_sets]
        for column, name in enumerate(names):
            values = convert_to_floats(self.read_column(name))
            for matrix, indices in zip(matrices, index_sets, strict=True):
                matrix[:, column] = values[indices]
        return matrices
