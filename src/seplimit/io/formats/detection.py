"""Detection of the format of a file by its magic number."""

import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from seplimit.errors import InputError
from seplimit.io.compression import open_decompressed
from seplimit.io.formats.arrow import open_arrow
from seplimit.io.formats.csv import open_csv
from seplimit.io.formats.hdf5 import open_hdf5
from seplimit.io.formats.numpy import open_numpy
from seplimit.io.formats.parquet import open_parquet
from seplimit.io.formats.root import open_root
from seplimit.io.remote import InputPath
from seplimit.io.table_source import FormatOptions, TableSource

logger = logging.getLogger(__name__)


class FileFormat(NamedTuple):
    """A readable file format.

    Attributes
    ----------
    name
        The name in messages.
    magic_pattern
        A regular expression that matches the first bytes of a file.
    open
        Opens the tables of a file.
    has_named_tables
        Whether ``path:name`` selects tables in a file.
    """

    name: str
    magic_pattern: bytes
    open: Callable[[InputPath, FormatOptions], list[TableSource]]
    has_named_tables: bool = False


BINARY_FORMATS = (
    FileFormat("ROOT", rb"root\x00", open_root, has_named_tables=True),
    FileFormat("Parquet", rb"PAR[1E][\x00-\x1f]", open_parquet),
    # An HDF5 file may begin with a user block, as MATLAB's do.
    FileFormat("HDF5", rb"(?s)(.{512}|.{1024}|.{2048})?\x89HDF\r\n\x1a\n", open_hdf5, True),
    FileFormat("NumPy", rb"\x93NUMPY", open_numpy),
    FileFormat("NumPy archive", rb"(?s)PK\x03\x04.{26}[^\x00\n]*?\.npy", open_numpy, True),
    FileFormat("Feather", rb"ARROW1\x00", open_arrow),
    FileFormat("streamed Arrow", rb"\xff\xff\xff\xff", open_arrow),
)
TEXT_FORMAT = FileFormat("text", b"", open_csv)
MARKUP_PATTERN = (
    rb"(?i)(\xef\xbb\xbf)?\s*"
    rb"<(!--|(!doctype|\?xml|html|head|body|meta|script|title|LesHouches\w*)\b)"
)
_UNSUPPORTED_FORMATS = {
    "a Feather file of version 1": rb"FEA1",
    "a pickle": rb"\x80[\x02-\x05]",
    "a spreadsheet": rb"\xd0\xcf\x11\xe0",
    "JSON": rb'(\xef\xbb\xbf)?\s*(\[\s*[\[{]|\{\s*")',
    "HTML or XML": MARKUP_PATTERN,
    "a Git LFS pointer": rb"version https://git-lfs",
}
_UNSUPPORTED_ARCHIVES = {
    "a tar archive": rb"(?s).{257}ustar[\x00 ]",
    "a 7z archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "compressed with LZ4": rb"\x04\x22\x4d\x18",
}
_HEAD_BYTES = 4096


def open_tables(
    path: InputPath,
    table_name: str | None = None,
    *,
    partition_directories: Sequence[str] = (),
    column_names: Sequence[str] | None = None,
    has_label: bool = True,
) -> list[TableSource]:
    """Open a file of any supported format.

    Parameters
    ----------
    path
        The file.
    table_name
        The name of a tree, the key of a table in HDF5, or a glob pattern.
    partition_directories
        The directories between the one that the user named and the file, such as ``label=1``.
    column_names
        The names of the columns of a matrix, or of a text file without a header.
    has_label
        Whether a text file has a label column, so that an empty row cannot be an event.

    Returns
    -------
    list of TableSource
        One table, or one for each tree that matches `table_name`.

    Raises
    ------
    InputError
        If the format is unsupported, or the file is malformed.
    """
    if isinstance(path, Path) and not path.is_file():
        raise InputError(f"{path} is not a regular file; a pipe cannot be read twice, so save it")
    file_format = _detect_format(path)
    logger.info("Opening %s as %s", path, file_format.name)
    if table_name is not None and not file_format.has_named_tables:
        raise InputError(f"{path} is a {file_format.name} file, so it has no tree {table_name!r}")
    options = FormatOptions(table_name, partition_directories, column_names, has_label)
    return file_format.open(path, options)


def _detect_format(path: InputPath) -> FileFormat:
    with path.open("rb", _HEAD_BYTES) as file:
        if file_format := _match_binary_format(file.read(_HEAD_BYTES)):
            return file_format
    with open_decompressed(path) as stream:
        head = stream.read(_HEAD_BYTES)
    if _match_binary_format(head):
        raise InputError(f"decompress {path} first: only text is read from a compressed file")
    for description, pattern in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, head):
            raise InputError(f"{path} is {description}; save the events as CSV, Parquet or ROOT")
    for description, pattern in _UNSUPPORTED_ARCHIVES.items():
        if re.match(pattern, head):
            raise InputError(f"{path} is {description}; extract the file of events")
    return TEXT_FORMAT


def _match_binary_format(head: bytes) -> FileFormat | None:
    return next((entry for entry in BINARY_FORMATS if re.match(entry.magic_pattern, head)), None)
