"""The HDF5 reader: selection of pandas objects, datasets and groups of datasets by their keys."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from posixpath import dirname

from seplimit.errors import InputError, UnknownNameError, format_name_list
from seplimit.io.formats.array_columns import (
    MIN_TABLE_ROW_COUNT,
    find_row_count,
    open_array_columns,
)
from seplimit.io.formats.array_table import Array, ArrayInfo
from seplimit.io.formats.hdf5_file import Hdf5Contents, open_hdf5_file, select_backend
from seplimit.io.formats.hdf5_pandas import open_pandas_table
from seplimit.io.read_errors import EmptyFileError
from seplimit.io.remote import InputPath
from seplimit.io.table_source import FormatOptions, TableSource


def open_hdf5(path: InputPath, options: FormatOptions) -> list[TableSource]:
    """Open tables of an HDF5 file.

    Parameters
    ----------
    path
        The file.
    options
        Its `table_name` is the key of a pandas object, a dataset or a group, or a glob pattern.
        It may be None if the file has one table. Its `column_names` name the columns of a matrix.

    Returns
    -------
    list of TableSource
        One table for each selected key.

    Raises
    ------
    InputError
        If the file is unreadable, or `table_name` is unknown or ambiguous.
    EmptyFileError
        If the only table has no rows.
    """
    backend, contents = select_backend(path)

    @contextmanager
    def open_arrays() -> Iterator[Callable[[str, slice], Array]]:
        with open_hdf5_file(path, backend) as file:
            yield file.read_rows

    tables = []
    with open_hdf5_file(path, backend) as file:
        frames = [key for key in contents.groups if file.get_attribute(key, "pandas_type")]
        frames = [
            key for key in frames if not any(_is_below(dirname(key), f) for f in frames if f != key)
        ]
        keys = _match_keys(options.table_name, contents, path)
        for key in keys:
            name = f"{path}:{key or '/'}" if options.table_name else str(path)
            arrays = {
                node: layout
                for node, layout in contents.arrays.items()
                if _is_below(node, key) and not any(_is_below(node, frame) for frame in frames)
            }
            inner_frames = [frame for frame in frames if _is_below(frame, key)]
            if key == "" and options.table_name and arrays:  # FILE:/ selects the plain datasets
                inner_frames = []
            elif key not in frames:
                _check_single_table(
                    inner_frames, arrays, key, path, is_named=bool(options.table_name)
                )
            scope = inner_frames[0] if inner_frames else key
            skipped = [
                f"{node!r} in {path} {reason}"
                for node, reason in contents.skipped.items()
                if _is_below(node, scope) or _is_below(scope, node)
            ]
            if skipped and (inner_frames or not find_row_count(arrays)):
                raise InputError(skipped[0])
            try:
                if inner_frames:
                    table = open_pandas_table(name, file, contents, inner_frames[0], open_arrays)
                else:
                    table = open_array_columns(name, arrays, open_arrays, options.column_names)
            except EmptyFileError:
                if len(keys) == 1:
                    raise
                table = TableSource(name, [], row_count=0)
            table.notes[:0] = [f"Skipped, as {sentence}." for sentence in skipped]
            tables.append(table)
    return tables


def _is_below(node: str, group: str) -> bool:
    """Test whether `node` is `group` or one of its descendants."""
    return not group or node == group or node.startswith(f"{group}/")


def _match_keys(pattern: str | None, contents: Hdf5Contents, path: InputPath) -> list[str]:
    pattern = (pattern or "").strip("/")
    nodes = [*contents.groups, *contents.arrays, *contents.skipped]
    if pattern in nodes or any(_is_below(pattern, node) for node in contents.skipped):
        return [pattern]
    depth = pattern.count("/")
    matches = [
        key for key in nodes if key and key.count("/") == depth and fnmatchcase(key, pattern)
    ]
    if not matches:
        raise UnknownNameError("key", pattern, _sort_by_depth(nodes[1:]), str(path))
    return sorted(matches)


def _sort_by_depth(keys: Iterable[str]) -> list[str]:
    return sorted(keys, key=lambda key: (key.count("/"), key))


def _check_single_table(
    frames: list[str], arrays: Mapping[str, ArrayInfo], key: str, path: InputPath, *, is_named: bool
) -> None:
    """Raise if there are several pandas objects, or groups or records of different lengths."""
    members = defaultdict[str, dict[str, ArrayInfo]](dict)
    for node, layout in arrays.items():
        if layout.shape and layout.dtype.kind not in "SUO":  # text may be the names of features
            members[node if layout.dtype.names else dirname(node)][node] = layout
    lengths = {owner: find_row_count(layouts) for owner, layouts in members.items()}
    has_other_length = len({n for n in lengths.values() if n >= MIN_TABLE_ROW_COUNT}) > 1
    if len(frames) + bool(lengths) > 1 or (has_other_length and not is_named):
        keys = _sort_by_depth(name or "/" for name in [*frames, *lengths])
        location = f"{key!r} has" if key else "the file has"
        raise InputError(f"name a table as {path}:KEY; {location}: {format_name_list(keys)}")
