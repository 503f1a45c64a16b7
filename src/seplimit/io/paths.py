"""Resolution of a file specification: a path or URL, ``path:tree``, a pattern or a directory."""

import glob
import os
import re
from pathlib import Path
from typing import NamedTuple

from seplimit.errors import InputError
from seplimit.io.remote import URL_PATTERN, InputPath, RemoteFile, expand_url

# A directory is read for the first of these formats that it holds, so side files are ignored.
DIRECTORY_SUFFIX_GROUPS = (
    {".parquet", ".pq", ".parq"},
    {".root"},
    {".csv", ".tsv"},
    {".feather", ".arrow", ".arrows", ".ipc"},
    {".h5", ".hdf5", ".hdf", ".he5"},
    {".npz"},
    {".npy"},
)
# The colon before a tree follows a suffix or a query. That of a port precedes the path.
_URL_TABLE_PATTERN = re.compile(
    r"([^/]+//[^/]*/[^?]*?\.[\w*]+):([^?]*)|([^?]+\?.*):([A-Za-z_][\w/;*]*)"
)


class FileLocation(NamedTuple):
    """One file that a specification resolves to.

    Attributes
    ----------
    spec
        The specification as it was written, which may match other files too.
    path
        The file.
    table_name
        The name of a tree in it, or a pattern.
    partition_directories
        The directories between the specified one and the file, such as ``label=1``.
    is_explicit
        False if the file was found through a pattern or a directory.
    """

    spec: str
    path: InputPath
    table_name: str | None = None
    partition_directories: tuple[str, ...] = ()
    is_explicit: bool = True

    @property
    def key(self) -> tuple[InputPath, str | None]:
        """A value that is equal for all spellings of one file and tree."""
        return self.path.resolve(), self.table_name

    @property
    def aliases(self) -> list[str]:
        """The strings by which a key of `scale` may refer to the file."""
        qualified_names = [f"{self.path}:{self.table_name}"] if self.table_name else []
        return [self.spec, str(self.path), *qualified_names]


def resolve_paths(spec: str | Path) -> list[FileLocation]:
    """Expand a file specification.

    Parameters
    ----------
    spec
        A path, a URL, a glob pattern or a directory, optionally followed by ``:tree``.

    Returns
    -------
    list of FileLocation
        The files, sorted by path.

    Raises
    ------
    InputError
        If no file matches.
    """
    if URL_PATTERN.match(local_spec := str(spec).removeprefix("file://")):
        return _resolve_url(local_spec)
    pattern, table_name = _split_table_name(local_spec)
    if not (matches := _expand_pattern(pattern)):
        is_glob = glob.escape(str(pattern)) != str(pattern)
        raise InputError(f"no file matches {pattern}" if is_glob else f"there is no file {pattern}")
    return [
        FileLocation(
            str(spec), path, table_name, path.relative_to(match).parts[:-1], path == pattern
        )
        for match in matches
        for path in (_list_directory(match) if match.is_dir() else [match])
    ]


def _resolve_url(spec: str) -> list[FileLocation]:
    match = _URL_TABLE_PATTERN.fullmatch(spec)
    url, table_name = (match[1] or match[3], match[2] or match[4]) if match else (spec, None)
    if not (files := expand_url(url)):
        raise InputError(f"no file matches {url}")
    return [FileLocation(spec, file, table_name, (), file == RemoteFile(url)) for file in files]


def _split_table_name(spec: str | Path) -> tuple[Path, str | None]:
    """Split ``path:tree`` at the last colon whose prefix exists, since a path may have colons."""
    text = os.path.expanduser(spec)  # noqa: PTH111, since Path would normalize the tree name too
    colon_indices = [index for index, character in enumerate(text) if character == ":"]
    for end in [len(text), *reversed(colon_indices)]:
        if end and _expand_pattern(Path(text[:end])):
            return Path(text[:end]), text[end + 1 :] or None
    return Path(text), None


def _expand_pattern(pattern: Path) -> list[Path]:
    if pattern.exists():
        return [pattern]
    return sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207


def _list_directory(directory: Path) -> list[Path]:
    """List the data files, skipping writers' metadata, whose names start with . or _."""
    visible_paths = [
        path
        for path in sorted(directory.rglob("*"))
        if path.is_file() and all(part[0] not in "._" for part in path.relative_to(directory).parts)
    ]
    for suffixes in DIRECTORY_SUFFIX_GROUPS:
        if paths := [path for path in visible_paths if suffixes & {*map(str.lower, path.suffixes)}]:
            return paths
    if not visible_paths:
        raise InputError(f"the directory {directory} holds no files")
    return visible_paths
