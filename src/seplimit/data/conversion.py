"""Convert tables and columns of any supported library to pandas."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from seplimit.data.structs import extract_leaf, iterate_leaves
from seplimit.errors import InputError


class _ArrowTable(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


type TableLike = ArrayLike | Mapping[Any, ArrayLike] | _ArrowTable


def convert_to_frame(x: Any) -> pd.DataFrame:
    """Convert a table or a single column to a data frame. Masked values become missing.

    Parameters
    ----------
    x
        A NumPy, pandas, polars, Arrow or Awkward table, or a mapping of columns.

    Returns
    -------
    DataFrame
        The table. The columns of a plain array are named by their indices. Lists have an Arrow
        type, and the members of records are columns such as ``jets.pt``.

    Raises
    ------
    InputError
        If `x` does not have one value or list for each event and variable.
    """
    frame = _convert_table(x)
    if all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in frame.dtypes):
        return frame
    if not any(_is_nested(column) for _, column in frame.items()):
        return frame
    return pd.concat(
        [leaf for _, column in frame.items() for leaf in _split_leaves(column)], axis=1
    )


def convert_to_column(
    values: Any, description: str, event_count: int, index: pd.Index | None = None
) -> pd.Series:
    """Convert per-event values to a series that is paired with the events by position.

    Parameters
    ----------
    values : array-like of shape (events,) or (events, 1)
        The values.
    description
        A plural noun for error messages, such as "labels".
    event_count
        The expected length.
    index
        The pandas index of the variables, if they have one.

    Returns
    -------
    Series
        The values, with a default index.

    Raises
    ------
    InputError
        If the shape is wrong, or the index of `values` conflicts with `index`.
    """
    if index is not None and isinstance(values, pd.Series | pd.DataFrame):
        _check_index_alignment(values.index, index, description)
    if isinstance(values, pd.Series) and len(values) == event_count:
        return values.reset_index(drop=True)
    try:
        values = np.asanyarray(values)
    except ValueError:
        raise InputError(f"the {description} are not one value for each event") from None
    if values.shape not in ((event_count,), (event_count, 1)):
        raise InputError(
            f"the {description} have shape {values.shape}, but there are {event_count:,} events"
        )
    return pd.Series(values.ravel(), copy=False)


def _check_index_alignment(index: pd.Index, expected: pd.Index, description: str) -> None:
    """Reject an ambiguous pairing, since the wrong one would look like events without signal."""
    if len(index) != len(expected) or index.equals(expected):
        return
    default_index = pd.RangeIndex(len(index))
    has_default_index = index.equals(default_index) or expected.equals(default_index)
    if not has_default_index or (index.isin(expected).all() and expected.isin(index).all()):
        raise InputError(
            f"the {description} have another index than `x`, or its order differs; pair them "
            "by index with .loc[x.index], or by position with .to_numpy()"
        )


def _convert_table(x: Any) -> pd.DataFrame:
    if isinstance(x, pd.DataFrame):
        return x
    if isinstance(x, pd.Series):
        return x.to_frame(0 if x.name is None else x.name)
    if _is_awkward(x):
        return _convert_awkward(x)
    if hasattr(x, "columns") and hasattr(x, "__arrow_c_stream__"):  # Arrow, polars
        return _convert_arrow(pa.table(x))
    if isinstance(x, np.ndarray) and x.dtype.names:
        x = {name: x[name] for name in x.dtype.names}
    if isinstance(x, Mapping):
        x = {name: _convert_values(values, name) for name, values in x.items()}
        event_count = next((len(values) for values in x.values() if values.ndim), 0)
        return pd.DataFrame(
            {name: convert_to_column(x[name], f"values of {name!r}", event_count) for name in x}
        )
    try:
        x = np.asanyarray(x)
    except ValueError:
        raise InputError("the rows of `x` differ in length; pass lists as {name: lists}") from None
    if x.ndim not in (1, 2):
        raise InputError(f"`x` has shape {x.shape}; expected (events, variables)")
    return pd.DataFrame(x, copy=False)


def _is_awkward(x: Any) -> bool:
    return type(x).__module__.startswith("awkward")


def _convert_awkward(x: Any) -> pd.DataFrame:
    import awkward  # already loaded, since `x` is one of its arrays

    if x.fields:
        return _convert_table({field: x[field] for field in x.fields})
    try:
        return _convert_table(awkward.to_numpy(x))
    except ValueError:  # one jagged variable
        return _convert_table({0: x})


def _convert_arrow(table: pa.Table) -> pd.DataFrame:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table.to_pandas(types_mapper=_map_nested_type)


def _map_nested_type(data_type: pa.DataType) -> pd.ArrowDtype | None:
    is_nested = pa.types.is_nested(getattr(data_type, "storage_type", data_type))
    return pd.ArrowDtype(data_type) if is_nested else None


def _convert_values(values: Any, name: Hashable) -> Any:
    """Convert one column of a mapping to a series or an array, keeping each list as one value."""
    if isinstance(values, pd.Series):
        return values
    if _is_awkward(values):
        import awkward

        values = awkward.to_arrow(awkward.to_packed(values), extensionarray=False)
    elif hasattr(values, "__arrow_c_stream__") and not hasattr(values, "columns"):
        values = pa.chunked_array(values)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values.to_pandas(types_mapper=_map_nested_type)
    if isinstance(values, list | tuple):
        objects = pd.Series(np.fromiter(values, object, len(values)), name=name)
        if _is_nested(objects):
            return objects
    values = np.asanyarray(values)
    if values.ndim < 2 or values.shape[1:] == (1,) or values.dtype.kind not in "biuf":
        return values
    return pd.Series(pd.arrays.ArrowExtensionArray(_convert_rows(values)))


def _convert_rows(array: Any) -> pa.Array:
    """Convert a NumPy array to Arrow, with a level of lists for each axis but the first."""
    if array.ndim == 1:
        return pa.array(array.astype(array.dtype.newbyteorder("="), copy=False))
    offsets = np.arange(len(array) + 1) * array.shape[1]
    rows = array.reshape(offsets[-1], *array.shape[2:])
    return pa.LargeListArray.from_arrays(offsets, _convert_rows(rows))


def _is_nested(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.ArrowDtype):
        return _map_nested_type(column.dtype.pyarrow_dtype) is not None
    if column.dtype != object or not len(column):
        return False
    return isinstance(column.iloc[column.notna().argmax()], list | tuple | dict | np.ndarray)


def _split_leaves(column: pd.Series) -> Iterator[pd.Series]:
    """Yield a scalar column unchanged, and else a column for each member of its records."""
    if not _is_nested(column):
        yield column
        return
    try:
        array = pa.array(column) if column.dtype != object else _convert_objects(column.to_numpy())
    except (TypeError, ValueError, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"column {column.name!r} must hold the same kind of list in every event ({error})"
        ) from None
    for path, leaf_type in iterate_leaves(array.type):
        name = ".".join(filter(None, [str(column.name), *path])) if path else column.name
        if leaf_type is None:
            raise InputError(f"column {name!r} holds {array.type}, not numbers; exclude it")
        chunks = pa.chunked_array(array).chunks or [pa.array([], array.type)]
        leaf = pa.chunked_array([extract_leaf(chunk, path) for chunk in chunks])
        yield leaf.to_pandas(types_mapper=_map_nested_type).set_axis(column.index).rename(name)


def _convert_objects(objects: Any) -> Any:
    """Convert Python lists or NumPy arrays. Arrow rejects arrays of several types or axes."""
    is_present = pd.notna(objects)
    lengths = np.zeros(len(objects), np.int64)
    lengths[is_present] = np.fromiter(map(len, objects[is_present]), np.int64)
    nonempty = objects[lengths > 0]
    if not len(nonempty):
        elements = pa.array([], pa.float32())
    elif isinstance(nonempty[0], np.ndarray):
        elements = _convert_rows(np.concatenate(nonempty))
    else:
        return pa.array(objects, from_pandas=True)
    return pa.LargeListArray.from_arrays(np.append(0, np.cumsum(lengths)), elements)
