"""Conversion of the batches of a stream to pandas, with one copy of each value."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from seplimit.errors import InputError
from seplimit.io.classes import order_classes


def concatenate_batches(batches: Sequence[pa.Table]) -> pa.Table:
    """Concatenate batches whose types may differ between files.

    Parameters
    ----------
    batches
        Tables with the same column names.

    Returns
    -------
    pyarrow.Table
        All rows. A column that is text in any batch is text, and its numbers are those of float64.
    """
    schemas = {batch.schema for batch in batches}
    if len(schemas) == 1:
        return pa.concat_tables(batches)
    table_columns = {}
    for name in batches[0].column_names:
        chunks = [chunk for batch in batches for chunk in batch[name].chunks]
        types = {schema.field(name).type for schema in schemas}
        data_type = pa.string() if pa.string() in types else pa.float64()
        if len(types) > 1:
            chunks = [c if c.type == data_type else c.cast(pa.float64()) for c in chunks]
            chunks = [chunk.cast(data_type) for chunk in chunks]
        table_columns[name] = pa.chunked_array(chunks, data_type if len(types) > 1 else types.pop())
    return pa.table(table_columns)


def convert_to_variables(table: pa.Table, list_types: Mapping[str, pa.DataType]) -> pd.DataFrame:
    """Convert columns of a stream to a data frame, without parsing their text.

    Parameters
    ----------
    table
        The columns.
    list_types
        The type of each that is a list.

    Returns
    -------
    DataFrame
        The columns. Numbers are float64, and a list has a `pandas.ArrowDtype`.
    """
    names = [field.name for field in table.schema if pa.types.is_floating(field.type)]
    block = np.empty((len(names), len(table)))
    for name, values in zip(names, block, strict=True):
        chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in table[name].chunks]
        np.concatenate([np.empty(0, np.float32), *chunks], out=values)
    numbers = pd.DataFrame(block.T, columns=pd.Index(names, dtype="str"), copy=False)
    if len(names) == table.num_columns:
        return numbers
    list_dtypes = {list_type: pd.ArrowDtype(list_type) for list_type in list_types.values()}
    # For `use_threads`, see formats/csv.py.
    others = table.drop_columns(names).to_pandas(use_threads=False, types_mapper=list_dtypes.get)
    return pd.concat([numbers, others], axis=1)[table.column_names]


def convert_to_files(column: pa.ChunkedArray) -> pd.Categorical:
    """Convert the file column of a stream.

    Parameters
    ----------
    column
        Its chunks, each of which has one name in its dictionary.

    Returns
    -------
    Categorical
        Each event's file, with the categories in the order of reading. A file without events
        is no category.
    """
    chunks = [chunk for chunk in column.chunks if len(chunk)]
    names = [chunk.dictionary[0].as_py() for chunk in chunks]
    return pd.Categorical(names, list(dict.fromkeys(names))).repeat(list(map(len, chunks)))


def convert_to_classes(column: pa.ChunkedArray, order: Sequence[object]) -> pd.Categorical:
    """Convert the label column of a stream, examining each distinct label once.

    Parameters
    ----------
    column
        Numbers or text, without nulls.
    order
        As for `order_classes`.

    Returns
    -------
    Categorical
        As from `order_classes`.
    """
    if column.type == pa.float64() and (labels := _convert_to_bytes(column)):
        return _encode_bytes(labels, order)
    encoded = column.combine_chunks().dictionary_encode()
    try:
        classes = order_classes(encoded.dictionary.to_pandas(), order)
    except InputError:  # a word such as "n/a"; this call's error names the event
        return order_classes(column.to_pandas(), order)
    return classes[encoded.indices.to_numpy()]


def _convert_to_bytes(column: pa.ChunkedArray) -> bytearray | None:
    """Return a byte for each label, or None unless all are integers in the range of int8."""
    result = bytearray()
    for values in (chunk.to_numpy() for chunk in column.chunks):
        with np.errstate(invalid="ignore"):
            narrowed = values.astype(np.int8)
        if not np.array_equal(narrowed, values):
            return None
        result += narrowed.data
    return result


def _encode_bytes(labels: bytearray, order: Sequence[object]) -> pd.Categorical:
    """Encode labels of type int8 by a translation table, which is faster than hashing them."""
    values = np.frombuffer(labels, np.int8)
    present = [v for v in range(values.min(), int(values.max()) + 1) if v % 256 in labels]
    classes = order_classes(pd.Series(present, dtype=float), order)
    table = np.zeros(256, np.uint8)
    table[present] = classes.codes
    codes = np.frombuffer(labels.translate(table.tobytes()), np.uint8)
    return pd.Categorical.from_codes(codes, dtype=classes.dtype, validate=False)
