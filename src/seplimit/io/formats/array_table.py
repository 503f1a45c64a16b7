"""Tables whose columns are parts of NumPy arrays, for the HDF5 and NumPy readers."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from seplimit.io.table_source import TableSource

MAX_BATCH_BYTES = 1 << 25
MAX_BATCH_ROWS = 1 << 18
MIN_TRANSPOSED_COLUMN_COUNT = 16
_TILE_BYTES = 1 << 18  # fits in the CPU cache

type Array = NDArray[Any]
# Opens the file. The result reads rows of the array of a name; the ranges are consecutive.
type ArrayOpener = Callable[[], AbstractContextManager[Callable[[str, slice], Array]]]


class ArrayInfo(NamedTuple):
    """The layout of a stored array, whose first axis is the events.

    Attributes
    ----------
    shape, dtype
        As in NumPy. The metadata ``vlen`` of an object type is its element type, as in h5py.
    chunk_row_count
        The number of rows that are compressed together.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    chunk_row_count: int = 1

    @property
    def row_bytes(self) -> int:
        """The size of one row in memory."""
        return self.dtype.itemsize * math.prod(self.shape[1:])


class ArrayColumn(NamedTuple):
    """The recipe of a column.

    Attributes
    ----------
    type
        Its Arrow type, or None if it is unsupported.
    array_names
        The stored arrays that it needs.
    convert
        Takes a range of rows and those rows of each array, and returns the values.
    """

    type: pa.DataType | None
    array_names: Sequence[str]
    convert: Callable[..., pa.Array]


def make_array_table(
    name: str,
    columns: Mapping[str, ArrayColumn],
    arrays: Mapping[str, ArrayInfo],
    row_count: int,
    open_arrays: ArrayOpener,
) -> TableSource:
    """Make a table that reads only the arrays of the selected columns, each once.

    Parameters
    ----------
    name
        The name in messages.
    columns
        The recipe of each column.
    arrays
        The layout of each stored array.
    row_count
        The number of events.
    open_arrays
        Opens the file for one pass.

    Returns
    -------
    TableSource
        The table.
    """

    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        selected = [columns[name] for name in names]
        layouts = {key: arrays[key] for column in selected for key in column.array_names}
        row_bytes = sum(layout.row_bytes for layout in layouts.values())
        step = min(MAX_BATCH_ROWS, MAX_BATCH_BYTES // (1 + row_bytes) + 1)
        # Reading a part of a chunk would decompress it once for every part.
        chunk_row_count = max((layout.chunk_row_count for layout in layouts.values()), default=1)
        step = max(1, step // chunk_row_count) * chunk_row_count
        use_counts = Counter(key for column in selected for key in column.array_names)
        with open_arrays() as read_rows:
            for start in range(0, row_count, step):
                rows = slice(start, min(start + step, row_count))
                parts = {
                    key: _order_by_column(read_rows(key, rows), use_counts[key]) for key in layouts
                }
                values = [c.convert(rows, *map(parts.get, c.array_names)) for c in selected]
                yield pa.table(values, names=list(names))

    types = {name: column.type for name, column in columns.items()}
    return TableSource(name, [*columns], read_batches, types, row_count=row_count)


def get_arrow_type(dtype: np.dtype[Any], axis_count: int = 1) -> pa.DataType | None:
    """Get the type of the result of `convert_array`.

    Parameters
    ----------
    dtype
        The type of the elements.
    axis_count
        The number of axes, including that of the events.

    Returns
    -------
    pyarrow.DataType or None
        A number, a string or lists of those, or None for any other `dtype`.
    """
    if axis_count > 1:
        element_type = get_arrow_type(dtype, axis_count - 1)
        return None if element_type is None else pa.large_list(element_type)
    vlen_type = dtype.metadata.get("vlen") if dtype.metadata and dtype.kind == "O" else None
    if dtype.kind in "SU" or vlen_type is str or vlen_type is bytes:
        return pa.string()
    if vlen_type is not None:
        return get_arrow_type(np.dtype(vlen_type), 2)
    return pa.from_numpy_dtype(_get_native_dtype(dtype)) if dtype.kind in "biuf" else None


def convert_array(values: Array, lengths: Array | None = None) -> pa.Array:
    """Convert an array to a column.

    Parameters
    ----------
    values : array of shape (events, ...)
        Numbers or text. Each axis after the first becomes a level of lists.
    lengths : array of shape (events,) or None
        The number of leading elements to keep along the second axis.

    Returns
    -------
    pyarrow.Array
        The column.
    """
    if values.ndim > 1:
        event_count, width = values.shape[:2]
        if lengths is None:
            offsets = np.arange(event_count + 1) * width
            elements = values.reshape(event_count * width, *values.shape[2:])
        else:
            offsets = np.append(0, np.cumsum(lengths))
            elements = values[np.arange(width) < lengths[:, None]]
        return pa.LargeListArray.from_arrays(offsets, convert_array(elements))
    if values.dtype.kind in "biuf":
        return pa.array(np.ascontiguousarray(values, _get_native_dtype(values.dtype)))
    if values.dtype.kind == "O" and len(values) and isinstance(values[0], np.ndarray):
        offsets = np.append(0, np.cumsum(np.fromiter(map(len, values), np.int64)))
        return pa.LargeListArray.from_arrays(offsets, convert_array(np.concatenate(list(values))))
    if values.dtype.kind == "U":
        return pa.array(values.astype(values.dtype.newbyteorder("="), copy=False), pa.string())
    return pa.array(values, pa.binary()).cast(pa.string())


def _order_by_column(values: Array, use_count: int) -> Any:
    """Transpose a matrix, or each in a record, if copying its columns singly would be slower."""
    if use_count < MIN_TRANSPOSED_COLUMN_COUNT:
        return values
    if values.dtype.names:
        return {name: _order_by_column(values[name], use_count) for name in values.dtype.names}
    if values.ndim != 2 or not MIN_TRANSPOSED_COLUMN_COUNT <= values.shape[1] <= 4 * use_count:
        return values
    columns = np.empty(values.shape, values.dtype, order="F")
    step = 1 + _TILE_BYTES // values[0].nbytes
    for start in range(0, len(values), step):
        columns[start : start + step] = values[start : start + step]
    return columns


def _get_native_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the type in the machine's byte order, with only 32-bit and 64-bit floats."""
    if dtype.kind == "f":
        return np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return np.dtype(f"{dtype.kind}{dtype.itemsize}")
