"""The columns of an Arrow schema, for the Parquet and Feather readers."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import unquote

import pyarrow as pa

from seplimit.data.structs import extract_leaf, iterate_leaves
from seplimit.io.read_errors import check_unique_names
from seplimit.io.remote import InputPath
from seplimit.io.table_source import TableSource

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class SchemaColumns:
    """The leaves of a schema, and the constant columns of a partition.

    Parameters
    ----------
    schema
        The file's schema.
    partition_directories
        Each name of the form ``name=value`` adds a constant column.
    path
        The file.

    Attributes
    ----------
    field_paths
        The names of the fields that lead to each stored column.
    """

    def __init__(
        self, schema: pa.Schema, partition_directories: Sequence[str], path: InputPath
    ) -> None:
        leaves = list(iterate_leaves(pa.struct(schema)))
        check_unique_names([".".join(fields) for fields, _ in leaves], path)
        self.field_paths = {".".join(fields): fields for fields, _ in leaves}
        partitions = (part.split("=", 1) for part in partition_directories if "=" in part)
        self._constants = {
            key: _parse_partition(text) for key, text in partitions if key not in self.field_paths
        }
        self._types = {".".join(fields): leaf_type for fields, leaf_type in leaves}
        self._types |= {name: value.type for name, value in self._constants.items()}
        self._index_names = _find_pandas_index(schema)
        self._name = str(path)

    def extract(self, batch: pa.RecordBatch | pa.Table, names: Sequence[str]) -> pa.Table:
        """Extract columns.

        Parameters
        ----------
        batch
            Rows with the top-level fields of the columns.
        names
            The columns.

        Returns
        -------
        pyarrow.Table
            The columns in their normalized types.
        """

        def extract_column(name: str) -> pa.Array | pa.ChunkedArray:
            if name in self._constants:
                return pa.repeat(self._constants[name], len(batch))
            field, *path = self.field_paths[name]
            column = batch[field]
            chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
            return pa.chunked_array([extract_leaf(chunk, tuple(path)) for chunk in chunks])

        return pa.table({name: extract_column(name) for name in names})

    def make_table(
        self, read_batches: Callable[[Sequence[str]], Iterator[pa.Table]], row_count: int | None
    ) -> TableSource:
        """Make the file's table.

        Parameters
        ----------
        read_batches, row_count
            As in `TableSource`.

        Returns
        -------
        TableSource
            The table.
        """
        names = list(self._types)
        index = self._index_names
        return TableSource(self._name, names, read_batches, self._types, {}, index, 1.0, row_count)


def _parse_partition(text: str) -> pa.Scalar:
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return pa.scalar(float(text))
    return pa.scalar(None if text == _NULL_PARTITION else unquote(text), pa.string())


def _find_pandas_index(schema: pa.Schema) -> list[str]:
    declared = json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("index_columns", [])
    return [name for name in schema.names if name in declared or name.startswith("__index_level_")]
