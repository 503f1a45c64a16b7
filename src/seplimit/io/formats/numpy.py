"""The reader of NumPy's ``.npy`` and ``.npz`` files. Arrays of objects are never unpickled."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from seplimit.errors import InputError, UnknownNameError, format_name_list
from seplimit.io.formats.array_columns import open_array_columns
from seplimit.io.formats.array_table import Array, ArrayInfo
from seplimit.io.read_errors import translate_read_errors
from seplimit.io.remote import InputPath
from seplimit.io.table_source import FormatOptions, TableSource

_READ_BYTES = 1 << 18  # a larger read from an archive exceeds the CPU cache


def open_numpy(path: InputPath, options: FormatOptions) -> list[TableSource]:
    """Open an array, or an archive of arrays.

    Parameters
    ----------
    path
        The file.
    options
        Its `table_name` is a glob pattern for the names of the arrays in an archive, and its
        `column_names` name the columns of a single matrix.

    Returns
    -------
    list of TableSource
        One table.

    Raises
    ------
    UnknownNameError
        If `table_name` matches no array.
    InputError
        If every array is pickled.
    """
    pattern = options.table_name
    with _open_members(path) as (names, open_member):
        selection = [
            name for name in names if pattern in (None, name) or fnmatchcase(name, pattern or "")
        ]
        if pattern and not selection:
            raise UnknownNameError("array", pattern, names, str(path))
        arrays = {name: _read_header(open_member(name))[0] for name in selection}

    @contextmanager
    def open_arrays() -> Iterator[Callable[[str, slice], Array]]:
        with _open_members(path) as (_, open_member):
            get_reader = cache(lambda name: _make_row_reader(open_member(name)))
            yield lambda name, rows: get_reader(name)(rows)

    table_name = f"{path}:{pattern}" if pattern else str(path)
    pickled = [name for name, layout in arrays.items() if layout.dtype.hasobject]
    if pickled and len(pickled) == len(arrays):
        raise InputError(
            f"{table_name} holds only pickled objects, which could run code; save arrays of numbers"
        )
    table = open_array_columns(table_name, arrays, open_arrays, options.column_names)
    if pickled:
        table.notes.append(
            f"Skipped arrays of {path}, as they hold pickled objects, which could run code: "
            f"{format_name_list(pickled)}."
        )
    return [table]


@contextmanager
def _open_members(path: InputPath) -> Iterator[tuple[list[str], Callable[[str], Any]]]:
    """Yield the arrays' names, of which an .npy file has an empty one, and an opener for them."""
    with translate_read_errors(path), ExitStack() as stack:
        file = stack.enter_context(Path(path).open("rb"))
        if file.peek(1).startswith(npy_format.MAGIC_PREFIX):
            yield [""], lambda _: file
            return
        archive = stack.enter_context(zipfile.ZipFile(file))
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        yield names, lambda name: stack.enter_context(archive.open(f"{name}.npy"))


def _read_header(stream: Any) -> tuple[ArrayInfo, bool]:
    """Return the layout of the array, and whether it is in Fortran order."""
    major_version, _ = npy_format.read_magic(stream)
    if major_version == 1:
        shape, is_fortran, dtype = npy_format.read_array_header_1_0(stream)
    else:
        shape, is_fortran, dtype = npy_format.read_array_header_2_0(stream)
    if major_version == 3 and dtype.names:  # version 2 with a header in UTF-8
        dtype.names = tuple(name.encode("latin1").decode() for name in dtype.names)
    # A pickle holds the whole array, so the other fields of its records are unreadable too.
    return ArrayInfo(shape, np.dtype(object) if dtype.hasobject else dtype), is_fortran


def _make_row_reader(stream: Any) -> Callable[[slice], Array]:
    layout, is_fortran = _read_header(stream)
    if is_fortran:  # the rows are not contiguous
        if not isinstance(stream, zipfile.ZipExtFile):
            return np.load(stream.name, mmap_mode="r", allow_pickle=False).__getitem__
        stream.seek(0)
        return npy_format.read_array(stream, allow_pickle=False).__getitem__

    def read_rows(rows: slice) -> Array:
        row_count = rows.stop - rows.start
        data = np.empty(row_count * layout.row_bytes, np.uint8)
        for start in range(0, len(data), _READ_BYTES):
            if stream.readinto(part := data[start : start + _READ_BYTES].data) != len(part):
                raise EOFError("the array ends before its last row")
        return np.frombuffer(data, layout.dtype).reshape(row_count, *layout.shape[1:])

    return read_rows
