"""Flattening of Arrow structs into columns such as ``lep.pt``."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)

type FieldPath = tuple[str, ...]  # the field names that lead from a struct to a leaf


def iterate_leaves(data_type: pa.DataType) -> Iterator[tuple[FieldPath, pa.DataType | None]]:
    """Iterate over the leaves of a nested type.

    Parameters
    ----------
    data_type
        Any Arrow type. A type without structs has one leaf, whose path is empty.

    Yields
    ------
    tuple
        The path of each leaf and its normalized type, which is None unless it is numeric,
        a string or a list of those.
    """
    if isinstance(data_type, pa.BaseExtensionType):
        yield from iterate_leaves(data_type.storage_type)
    elif isinstance(data_type, pa.StructType) and data_type.num_fields:
        for field in data_type:
            for path, leaf_type in iterate_leaves(field.type):
                yield (field.name, *path), leaf_type
    elif isinstance(data_type, LIST_TYPES) and not isinstance(data_type, pa.MapType):
        for path, leaf_type in iterate_leaves(data_type.value_type):
            yield path, None if leaf_type is None else pa.large_list(leaf_type)
    else:
        yield (), _normalize_type(data_type)


def extract_leaf(array: pa.Array, path: FieldPath) -> pa.Array:
    """Extract a leaf of a nested array.

    Parameters
    ----------
    array
        The array.
    path
        A path from `iterate_leaves`.

    Returns
    -------
    pyarrow.Array
        The values of the leaf in their normalized type.
    """
    if isinstance(array, pa.ExtensionArray):
        return extract_leaf(array.storage, path)
    if isinstance(array, pa.DictionaryArray):  # Arrow cannot decode the string views of polars
        return extract_leaf(array.dictionary, path).take(array.indices)
    if isinstance(array.type, pa.StructType):
        return extract_leaf(pc.struct_field(array, [path[0]]), path[1:])
    if isinstance(array.type, LIST_TYPES):
        if not path and _normalize_type(array.type.value_type) == array.type.value_type:
            return array
        lengths = pc.list_value_length(array).fill_null(0).cast(pa.int64())
        offsets = pa.concat_arrays([pa.array([0]), pc.cumulative_sum(lengths)])
        return pa.LargeListArray.from_arrays(offsets, extract_leaf(array.flatten(), path))
    return array.cast(_normalize_type(array.type), safe=False)


def count_list_levels(data_type: pa.DataType | None) -> int:
    """Count the levels of nesting of a leaf type.

    Parameters
    ----------
    data_type
        A normalized leaf type, or None.

    Returns
    -------
    int
        0 for a scalar or None, 1 for a list, 2 for a list of lists, and so on.
    """
    return 1 + count_list_levels(data_type.value_type) if isinstance(data_type, LIST_TYPES) else 0


def make_float_list_type(data_type: pa.DataType) -> pa.DataType | None:
    """Choose the type in which a list of numbers or Booleans is kept.

    Parameters
    ----------
    data_type
        A normalized leaf type.

    Returns
    -------
    pyarrow.DataType or None
        The same nesting with float32, or with float64 where that could round. None for text.
    """
    if isinstance(data_type, LIST_TYPES):
        value_type = make_float_list_type(data_type.value_type)
        return None if value_type is None else pa.large_list(value_type)
    if data_type == pa.string():
        return None
    return pa.float32() if data_type == pa.float32() or data_type.bit_width < 32 else pa.float64()


def _normalize_type(dtype: pa.DataType) -> pa.DataType | None:
    dtype = dtype.value_type if pa.types.is_dictionary(dtype) else dtype
    if pa.types.is_integer(dtype) or dtype in (pa.bool_(), pa.float32(), pa.float64()):
        return dtype
    if pa.types.is_floating(dtype) or pa.types.is_decimal(dtype) or pa.types.is_null(dtype):
        return pa.float64()
    return pa.string() if dtype in (pa.string(), pa.large_string(), pa.string_view()) else None
