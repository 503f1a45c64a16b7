"""The columns of a set of arrays: HDF5 datasets, or the members of a NumPy archive."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from posixpath import basename, commonpath, dirname
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from seplimit.errors import InputError, format_name_list
from seplimit.io.formats.array_table import (
    Array,
    ArrayColumn,
    ArrayInfo,
    ArrayOpener,
    convert_array,
    get_arrow_type,
    make_array_table,
)
from seplimit.io.read_errors import EmptyFileError, check_unique_names
from seplimit.io.table_source import TableSource

MIN_TABLE_ROW_COUNT = 20  # a shorter array beside longer ones is metadata
_MASK_NAMES = ("mask", "valid")  # of SPANet, and of ATLAS's flavour tagging


class _Leaf(NamedTuple):
    """A plain array, or a field of a structured one."""

    array_name: str
    fields: tuple[str, ...]
    row_shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def path(self) -> str:
        return "/".join([self.array_name, *self.fields])

    def extract(self, rows: Array) -> Array:
        return reduce(lambda records, field: records[field], self.fields, rows)


def find_row_count(arrays: Mapping[str, ArrayInfo]) -> int:
    """Find the number of events among arrays of which some are metadata.

    Parameters
    ----------
    arrays
        The layouts.

    Returns
    -------
    int
        The length that most columns have, or 0 if there is none. A short length, or that of
        another array's features, is the last choice.
    """
    column_counts = Counter[int]()
    for layout in arrays.values():
        if layout.shape:
            column_counts[layout.shape[0]] += len(layout.dtype.names or [None])
    feature_counts = {length for layout in arrays.values() for length in layout.shape[1:]}

    def rank_length(length: int) -> tuple[int, int]:
        is_metadata = length < MIN_TABLE_ROW_COUNT or length in feature_counts
        return 0 if is_metadata else column_counts[length], length

    return max(column_counts, key=rank_length, default=0)


def open_array_columns(
    name: str,
    arrays: Mapping[str, ArrayInfo],
    open_arrays: ArrayOpener,
    column_names: Sequence[str] | None,
) -> TableSource:
    """Combine the arrays of the most common length into a table.

    A column is named by its path below the common parent, with dots. Every unambiguous ending of
    the path is an alias. The columns of a single matrix are numbered, like those of a text file.

    Parameters
    ----------
    name
        The name in messages.
    arrays
        The layout of the array at each path.
    open_arrays
        Opens the file for one pass.
    column_names
        The names for numbered columns.

    Returns
    -------
    TableSource
        The table, with a note on arrays of other lengths.

    Raises
    ------
    EmptyFileError
        If no array has rows.
    """
    if not (row_count := find_row_count(arrays)):
        raise EmptyFileError(f"{name} has no events")
    selected = {key: info for key, info in arrays.items() if info.shape[:1] == (row_count,)}
    leaves = [
        leaf
        for key, info in selected.items()
        for leaf in _iterate_leaves(_Leaf(key, (), info.shape[1:], info.dtype))
    ]
    if len(leaves) == 1 and not leaves[0].fields and len(leaves[0].row_shape) == 1:
        columns = _split_matrix(leaves[0], column_names, name)
        table = make_array_table(name, columns, arrays, row_count, open_arrays)
    else:
        parent = commonpath([dirname(leaf.path) for leaf in leaves])
        paths = [leaf.path.removeprefix(f"{parent}/").lstrip("/") for leaf in leaves]
        names = [path.replace("/", ".") for path in paths]
        if names == [""]:  # the only array of an .npy file
            names = _name_numbered_columns(1, column_names, name)
        check_unique_names(names, name)
        columns = {n: _make_column(leaf, leaves) for n, leaf in zip(names, leaves, strict=True)}
        table = replace(
            make_array_table(name, columns, arrays, row_count, open_arrays),
            aliases=_make_aliases(names, leaves),
            default_lists=[
                column_name
                for column_name, path, leaf in zip(names, paths, leaves, strict=True)
                if "/" not in path and not leaf.fields and leaf.row_shape not in ((), (1,))
                if leaf.dtype.kind in "biuf"
            ],
        )
    if others := [key for key, info in arrays.items() if info.shape and key not in selected]:
        reason = f"their length is not {row_count:,}"
        table.notes.append(f"Skipped arrays of {name}, as {reason}: {format_name_list(others)}.")
    return table


def _iterate_leaves(leaf: _Leaf) -> Iterator[_Leaf]:
    if not leaf.dtype.names:
        yield leaf
    for field in leaf.dtype.names or ():
        dtype = leaf.dtype[field]
        shape = leaf.row_shape + dtype.shape
        yield from _iterate_leaves(_Leaf(leaf.array_name, (*leaf.fields, field), shape, dtype.base))


def _name_numbered_columns(count: int, names: Sequence[str] | None, table_name: str) -> list[str]:
    if names and len(names) != count:
        raise InputError(f"{table_name} has {count} columns, not {len(names)} as in `columns`")
    check_unique_names(names or (), table_name)
    return list(names or map(str, range(count)))


def _split_matrix(
    leaf: _Leaf, column_names: Sequence[str] | None, table_name: str
) -> dict[str, ArrayColumn]:
    def make_column(index: int) -> ArrayColumn:
        data_type = get_arrow_type(leaf.dtype)
        return ArrayColumn(data_type, [leaf.array_name], lambda _, x: convert_array(x[:, index]))

    names = _name_numbered_columns(leaf.row_shape[0], column_names, table_name)
    return {name: make_column(index) for index, name in enumerate(names)}


def _make_aliases(names: Sequence[str], leaves: Sequence[_Leaf]) -> dict[str, str]:
    pairs = set()
    for name, leaf in zip(names, leaves, strict=True):
        parts = leaf.path.split("/")
        endings = [mark.join(parts[start:]) for start in range(len(parts)) for mark in "./"]
        suffixes = ("", "[0]") if leaf.row_shape == (1,) else ("",)
        pairs |= {(ending + suffix, name) for ending in endings if ending for suffix in suffixes}
    counts = Counter(alias for alias, _ in pairs)
    return {alias: name for alias, name in sorted(pairs) if counts[alias] == 1}


def _make_column(leaf: _Leaf, leaves: Sequence[_Leaf]) -> ArrayColumn:
    array_names = [leaf.array_name]
    if leaf.row_shape in ((), (1,)):
        data_type = get_arrow_type(leaf.dtype)
        return ArrayColumn(
            data_type, array_names, lambda _, rows: convert_array(leaf.extract(rows).reshape(-1))
        )
    data_type = get_arrow_type(leaf.dtype, 1 + len(leaf.row_shape))
    mask = next((other for other in leaves if _is_mask_of(other, leaf)), None)
    is_padded = None if len(leaf.row_shape) == 2 and leaf.dtype.kind in "iuf" else False

    def convert(_: slice, rows: Array, mask_rows: Array | None = None) -> pa.Array:
        nonlocal is_padded
        values = leaf.extract(rows)
        if mask is not None and mask_rows is not None:
            return convert_array(values, _count_to_last_true(mask.extract(mask_rows)))
        if is_padded is False:
            return convert_array(values)
        is_present = _find_nonzero_vectors(values)
        lengths = _count_to_last_true(is_present)
        if is_padded is None:  # unlike an image, a padded list has no empty vector before its end
            is_padded = bool(lengths.sum() == is_present.sum())
        return convert_array(values, lengths if is_padded else None)

    return ArrayColumn(data_type, array_names + ([mask.array_name] if mask else []), convert)


def _is_mask_of(mask: _Leaf, leaf: _Leaf) -> bool:
    is_flag = mask.dtype.kind in "biu" and mask.dtype.itemsize == 1
    return (
        is_flag
        and basename(mask.path).lower() in _MASK_NAMES
        and dirname(mask.path) == dirname(leaf.path)
        and mask.row_shape == leaf.row_shape[:1]
    )


def _find_nonzero_vectors(values: Array) -> Array:
    """Test along the last axis for a number other than 0 and NaN; `any` is slow on a short axis."""
    is_nonzero = (values > 0) | (values < 0)
    return reduce(np.logical_or, np.moveaxis(is_nonzero, -1, 0), np.zeros(values.shape[:2], bool))


def _count_to_last_true(mask: Array) -> Array:
    mask = mask.astype(bool, copy=False)
    if not mask.shape[1]:
        return np.zeros(len(mask), np.int64)
    return np.where(mask.any(axis=1), mask.shape[1] - mask[:, ::-1].argmax(axis=1), 0)
