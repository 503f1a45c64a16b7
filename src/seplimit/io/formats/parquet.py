"""The Parquet reader."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from seplimit.io.formats.arrow_schema import SchemaColumns
from seplimit.io.read_errors import translate_read_errors
from seplimit.io.remote import InputPath
from seplimit.io.table_source import FormatOptions, TableSource

MAX_BATCH_ROWS = 1 << 17
MAX_BATCH_CELLS = 1 << 23  # bounds the batches of a wide file, and of long lists
BUFFER_BYTES = 1 << 18  # per column, so that a row group is never in memory as a whole


def open_parquet(path: InputPath, options: FormatOptions) -> list[TableSource]:
    """Open a Parquet file.

    Parameters
    ----------
    path
        The file.
    options
        Each of its `partition_directories` of the form ``name=value`` adds a constant column.

    Returns
    -------
    list of TableSource
        One table, with a column for each leaf of a struct.
    """
    with _open_file(path) as file:
        schema = file.schema_arrow
        row_count = file.metadata.num_rows
        leaf_paths = [column.path for column in file.schema]
    # Parquet's path of a leaf has two more components for each enclosing list.
    stored_paths = {re.sub(r"\.list\.(element|item)\b", "", leaf): leaf for leaf in leaf_paths}
    columns = SchemaColumns(schema, options.partition_directories, path)

    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        paths = {name: columns.field_paths[name] for name in names if name in columns.field_paths}
        selection = [stored_paths.get(name, fields[0]) for name, fields in paths.items()]
        with _open_file(path) as file:
            row_size = _estimate_row_size(file.metadata, selection)
            batch_size = min(MAX_BATCH_ROWS, math.ceil(MAX_BATCH_CELLS / row_size))
            # Arrow's threads must not use a Python file; see csv.py.
            use_threads = isinstance(path, Path)
            for batch in file.iter_batches(batch_size, columns=selection, use_threads=use_threads):
                yield columns.extract(batch, names)

    return [columns.make_table(read_batches, row_count)]


@contextmanager
def _open_file(path: InputPath) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    settings = {"page_checksum_verification": True, "buffer_size": BUFFER_BYTES}
    with translate_read_errors(path), ExitStack() as stack:
        source = path if isinstance(path, Path) else stack.enter_context(path.open("rb", 1 << 12))
        yield stack.enter_context(ParquetFile(source, pre_buffer=False, **settings))


def _estimate_row_size(metadata: Any, leaf_paths: Sequence[str]) -> float:
    """Return the mean number of values per row in the first row group, and at least 1."""
    if not metadata.num_row_groups:
        return 1
    group = metadata.row_group(0)
    chunks = map(group.column, range(group.num_columns))
    value_counts = {chunk.path_in_schema: chunk.num_values for chunk in chunks}
    value_count: int = sum(value_counts.get(path, group.num_rows) for path in leaf_paths)
    return max(1.0, value_count / max(1, int(group.num_rows)))
