"""The reader of Arrow's IPC formats: files, which are also called Feather, and streams."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from seplimit.io.formats.arrow_schema import SchemaColumns
from seplimit.io.read_errors import translate_read_errors
from seplimit.io.remote import InputPath
from seplimit.io.table_source import FormatOptions, TableSource

FILE_MAGIC = b"ARROW1"
MAX_BATCH_ROWS = 1 << 18
MAX_BATCH_BYTES = 1 << 25


def open_arrow(path: InputPath, options: FormatOptions) -> list[TableSource]:
    """Open a Feather file or an Arrow stream.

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
    with _open_reader(path) as reader:
        schema = reader.schema
        is_file = isinstance(reader, pa.RecordBatchFileReader)
    columns = SchemaColumns(schema, options.partition_directories, path)

    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        fields = {columns.field_paths[name][0] for name in names if name in columns.field_paths}
        indices = [index for index, name in enumerate(schema.names) if name in fields]
        with _open_reader(path, indices) as reader:
            batches = map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader
            for batch in _resize_batches(batches):
                yield columns.extract(batch, names)

    return [columns.make_table(read_batches, None)]


@contextmanager
def _open_reader(path: InputPath, field_indices: Sequence[int] = ()) -> Iterator[Any]:
    with translate_read_errors(path), pa.memory_map(os.fspath(path)) as source:
        is_file = source.read_at(len(FILE_MAGIC), 0) == FILE_MAGIC
        options = pa.ipc.IpcReadOptions(included_fields=list(field_indices))
        yield (pa.ipc.open_file if is_file else pa.ipc.open_stream)(source, options=options)


def _resize_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Join small batches and split large ones, since the writer chose their sizes."""
    pending = []
    row_count = byte_count = 0
    for batch in batches:
        batch.validate(full=True)  # a corrupt offset would crash the process
        for offset in range(0, len(batch), MAX_BATCH_ROWS):
            pending.append(part := batch.slice(offset, MAX_BATCH_ROWS))
            row_count += len(part)
            byte_count += part.nbytes
            if 2 * row_count >= MAX_BATCH_ROWS or byte_count >= MAX_BATCH_BYTES:
                yield pa.Table.from_batches(pending)
                pending = []
                row_count = byte_count = 0
    if pending:
        yield pa.Table.from_batches(pending)
