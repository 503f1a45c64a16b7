"""The columns of the frames and series that pandas writes to HDF5, in its two layouts.

``pandas.read_hdf`` unpickles the column names and all text, so the layouts are decoded here.
"""

import math
import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seplimit.io.formats.array_table import (
    Array,
    ArrayColumn,
    ArrayOpener,
    convert_array,
    get_arrow_type,
    make_array_table,
)
from seplimit.io.formats.hdf5_file import Hdf5Contents, Hdf5File
from seplimit.io.formats.pickled_data import OpaqueObject, convert_vector, parse_pickled_data
from seplimit.io.read_errors import EmptyFileError, check_unique_names
from seplimit.io.table_source import TableSource

type _Columns = list[tuple[object, ArrayColumn]]  # with pandas' labels, which may be None

_ALL_ROWS = slice(None)
_TIME_TYPES = ("date", "time", "period")  # prefixes of the types that are stored as integers
_UNSUPPORTED = ArrayColumn(None, (), lambda _: None)


def open_pandas_table(
    name: str, file: Hdf5File, contents: Hdf5Contents, group: str, open_arrays: ArrayOpener
) -> TableSource:
    """Open a frame or a series.

    Parameters
    ----------
    name
        The name in messages.
    file, contents
        The open file, and its nodes.
    group
        The path of a group with the attribute ``pandas_type``.
    open_arrays
        Opens the file for one pass.

    Returns
    -------
    TableSource
        The table. An unnamed index is the column ``index``, which is no default variable.

    Raises
    ------
    EmptyFileError
        If there are no rows.
    """
    reader = _GroupReader(file, contents, group)
    is_table = reader.get_path("table") in contents.arrays
    row_count, index, values = reader.read_table() if is_table else reader.read_fixed()
    if not row_count:
        raise EmptyFileError(f"{name} has no events")
    names = [_format_label(label) for label, _ in values]
    check_unique_names(names, name)
    columns = dict(zip(names, (column for _, column in values), strict=True))
    aliases: dict[str, str] = {}
    for level, (label, column) in enumerate(index):
        default_name = "index" if len(index) == 1 else f"level_{level}"
        if (index_name := default_name if label is None else _format_label(label)) not in columns:
            columns[index_name] = column
            aliases |= {index_name: index_name} if label is None else {}
    table = make_array_table(name, columns, contents.arrays, row_count, open_arrays)
    visible_names = [name for name in columns if name not in aliases]
    index_names = visible_names[len(names) :]
    return replace(table, column_names=visible_names, aliases=aliases, index_columns=index_names)


class _GroupReader:
    """Reads the metadata of one pandas object, and makes the recipes of its columns."""

    def __init__(self, file: Hdf5File, contents: Hdf5Contents, group: str) -> None:
        self._file = file
        self._contents = contents
        self._group = group
        self._get_attribute = cache(self._read_attribute)  # a block has hundreds of columns
        self._encoding = self._get_attribute("", "encoding") or "utf-8"
        self._object_loaders: dict[str, Callable[[], Array]] = {}

    def get_path(self, node: str) -> str:
        return posixpath.join(self._group, node).rstrip("/")

    def read_table(self) -> tuple[int, _Columns, _Columns]:
        """Read the layout "table": one compound dataset with a field for each block of columns."""
        path = self.get_path("table")
        layout = self._contents.arrays[path]
        index_name = (self._get_attribute("", "info") or {}).get("index", {}).get("index_name")
        index = [(index_name, self._make_field_column("index", None))]
        columns = {}
        for field in self._get_attribute("", "values_cols"):
            for offset, label in enumerate(self._get_attribute("table", f"{field}_kind")):
                is_block = bool(layout.dtype[field].shape)
                columns[label] = self._make_field_column(field, offset if is_block else None)
        if isinstance(levels := self._get_attribute("", "levels"), list):  # a MultiIndex
            index = [(label, columns.pop(label)) for label in levels]
        [(_, labels)] = self._get_attribute("", "non_index_axes")
        values = [(label, columns[label]) for label in labels if label in columns]
        return layout.shape[0], index, values

    def read_fixed(self) -> tuple[int, _Columns, _Columns]:
        """Read the layout "fixed": a dataset for each axis, and one for each block of columns."""
        is_series = self._get_attribute("", "pandas_type") == "series"
        axis = "index" if is_series else "axis1"
        is_multi = self._get_attribute("", f"{axis}_variety") == "multi"
        if self._get_attribute(first := f"{axis}_label0" if is_multi else axis, "shape"):
            return 0, [], []  # only the placeholder of an empty array has this attribute
        row_count = self._count_rows(first)
        if is_series:
            label = self._get_attribute("", "name")
            values = [("values" if label is None else label, self._make_block_column("values", 0))]
            return row_count, self._make_axis_columns(axis), values
        blocks = [
            (label, self._make_block_column(f"block{block}_values", offset))
            for block in range(self._get_attribute("", "nblocks"))
            for offset, label in enumerate(self._read_labels(f"block{block}_items"))
        ]
        positions = {label: position for position, label in enumerate(self._read_labels("axis0"))}
        blocks.sort(key=lambda item: positions[item[0]])
        return row_count, self._make_axis_columns(axis), [*blocks]

    def _read_attribute(self, node: str, name: str) -> Any:
        value = self._file.get_attribute(self.get_path(node), name)
        if not isinstance(value, bytes):
            return value
        if value.endswith(b"."):  # PyTables' own test for a pickle
            with suppress(ValueError):
                return parse_pickled_data(value)
        return value.decode()

    def _count_rows(self, node: str) -> int:
        layout = self._contents.arrays[self.get_path(node)]
        return len(self._load_objects(node)()) if layout.dtype.kind == "O" else layout.shape[0]

    def _read_column(self, column: ArrayColumn) -> pa.Array:
        arrays = (self._file.read_rows(path, _ALL_ROWS) for path in column.array_names)
        return column.convert(_ALL_ROWS, *arrays)

    def _make_field_column(self, field: str, offset: int | None) -> ArrayColumn:
        get = partial(self._get_attribute, "table")
        path = self.get_path("table")
        if str(get(f"{field}_dtype" if field != "index" else "index_kind")).startswith(_TIME_TYPES):
            return _UNSUPPORTED
        null_text = get(f"{field}_nan_rep") or self._get_attribute("", "nan_rep")
        convert = partial(_convert_values, encoding=self._encoding, null_text=null_text)
        key = slice(None) if offset is None else (slice(None), offset)
        data_type = get_arrow_type(self._contents.arrays[path].dtype[field].base)
        column = ArrayColumn(data_type, [path], lambda _, rows: convert(rows[field][key]))
        if get(f"{field}_meta") != "category":
            return column
        categories = pa.array([], pa.string())
        if (group := self.get_path(f"meta/{field}/meta")) in self._contents.groups:
            _, _, [(_, values)] = _GroupReader(self._file, self._contents, group).read_table()
            if values.type is None:
                return _UNSUPPORTED
            categories = self._read_column(values)
        return _decode_categories(column, categories)

    def _make_block_column(self, node: str, offset: int) -> ArrayColumn:
        path = self.get_path(node)
        value_type = str(
            self._get_attribute(node, "value_type") or self._get_attribute(node, "kind")
        )
        if path not in self._contents.arrays or value_type.startswith(_TIME_TYPES):
            return _UNSUPPORTED
        layout = self._contents.arrays[path]
        if layout.dtype.kind == "O":
            return _make_object_column(self._load_objects(node), offset, value_type)
        null_text = self._get_attribute(node, "nan_rep")
        convert = partial(_convert_values, encoding=self._encoding, null_text=null_text)
        key = slice(None) if len(layout.shape) == 1 else (slice(None), offset)
        return ArrayColumn(get_arrow_type(layout.dtype), [path], lambda _, rows: convert(rows[key]))

    def _load_objects(self, node: str) -> Callable[[], Array]:
        """Read a pickled block, and return a function that parses it once."""
        if node not in self._object_loaders:
            [data] = self._file.read_rows(self.get_path(node), slice(1))
            self._object_loaders[node] = cache(partial(_parse_objects, bytes(data)))
        return self._object_loaders[node]

    def _make_axis_columns(self, axis: str) -> _Columns:
        if self._get_attribute("", f"{axis}_variety") != "multi":
            return [(self._get_attribute(axis, "name"), self._make_block_column(axis, 0))]
        columns: _Columns = []
        for level in range(self._get_attribute("", f"{axis}_nlevels")):
            values = self._make_block_column(node := f"{axis}_level{level}", 0)
            if values.type is not None:
                codes = self._make_block_column(f"{axis}_label{level}", 0)
                values = _decode_categories(codes, self._read_column(values))
            columns.append((self._get_attribute(node, "name"), values))
        return columns

    def _read_labels(self, axis: str) -> Iterator[tuple[object, ...]]:
        levels = [self._read_column(column) for _, column in self._make_axis_columns(axis)]
        return zip(*(level.cast(pa.string()).to_pylist() for level in levels), strict=True)


def _format_label(label: object) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return ".".join(str(part) for part in parts if part != "")


def _convert_values(values: Array, *, encoding: str, null_text: str | None) -> pa.Array:
    if values.dtype.kind == "S" and encoding.lower() not in ("utf-8", "utf8"):
        values = np.strings.decode(values, encoding)
    column = convert_array(values)
    if column.type != pa.string() or not null_text:
        return column
    return pc.if_else(pc.equal(column, str(null_text)), None, column)


def _decode_categories(codes: ArrayColumn, categories: pa.Array) -> ArrayColumn:
    def convert(*arguments: Any) -> pa.Array:
        indices = codes.convert(*arguments)
        return categories.take(pc.if_else(pc.less(indices, 0), None, indices))

    return ArrayColumn(categories.type, codes.array_names, convert)


def _parse_objects(data: bytes) -> Array:
    """Parse a pickled array of objects to the shape (rows, columns)."""
    _, shape, _, _, items = parse_pickled_data(data).state
    return np.fromiter(items, object, len(items)).reshape(shape[0], -1)


def _make_object_column(load: Callable[[], Array], offset: int, value_type: str) -> ArrayColumn:
    @cache
    def convert_all() -> Any:
        items = [None if isinstance(x, float) and math.isnan(x) else x for x in load()[:, offset]]
        if OpaqueObject in set(map(type, items)):
            items = list(map(convert_vector, items))
        types = set(map(type, items)) - {type(None)}
        if types & {OpaqueObject, dict, tuple, bytes, bytearray}:
            return None
        if list in types:
            with suppress(pa.ArrowException, TypeError):
                return pa.array(items, pa.large_list(pa.float64()))
            return None
        if types and types <= {int, float, bool}:
            with suppress(pa.ArrowException, OverflowError):
                return pa.array(items)
        return pa.array([x if x is None else str(x) for x in items], pa.string())

    # Parsing is slow, so a column that is declared as text is parsed only if it is read.
    is_text = value_type.startswith("str")
    try:
        if not is_text and convert_all() is None:
            return _UNSUPPORTED
    except ValueError:  # the other columns stay readable
        return _UNSUPPORTED
    data_type = pa.string() if is_text else convert_all().type
    return ArrayColumn(data_type, (), lambda rows: convert_all()[rows])
