"""The ROOT reader: selection of trees, and their friends."""

import fnmatch
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from seplimit.errors import InputError, UnknownNameError, format_name_list
from seplimit.io.compression import prefetch_items
from seplimit.io.formats.join import join_tables
from seplimit.io.formats.root_links import (
    add_aliases,
    align_by_index,
    find_index_keys,
    locate_friend,
)
from seplimit.io.read_errors import EmptyFileError, translate_read_errors
from seplimit.io.remote import InputPath, RemoteFile
from seplimit.io.table_source import FormatOptions, TableSource

_TREE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
# The event trees of NanoAOD, ATLAS's formats and Delphes, whose files also have metadata trees.
_EVENT_TREE_NAMES = ("Events", "CollectionTree", "EventData", "Delphes")


def open_root(path: InputPath, options: FormatOptions) -> list[TableSource]:
    """Open trees of a ROOT file. uproot keeps no file handle open between reads.

    Parameters
    ----------
    path
        The file.
    options
        Its `table_name` is the name of a tree or a glob pattern. It may be None if the file has
        one tree, or one with a conventional name for events.

    Returns
    -------
    list of TableSource
        One table for each selected TTree or RNTuple, with its stored friends and aliases.

    Raises
    ------
    InputError
        If the file is unreadable, or `table_name` selects no tree.
    """
    with translate_read_errors(path):
        file = _open_file(path)
        return [
            _open_tree(file, name, path, f"{path}:{name}" if options.table_name else str(path))
            for name in _select_trees(_list_trees(file), options.table_name, path)
        ]


def _open_file(path: InputPath, **options: Any) -> Any:
    import uproot

    is_streamed = isinstance(path, RemoteFile) and path.supports_ranges
    location = str(path) if is_streamed else str(Path(path).absolute())
    file = uproot.open({location: None}, array_cache=None, object_cache=None, **options)
    if file.file.source.num_bytes < file.file.fEND:
        raise InputError(f"{path} is corrupt or truncated (it ends before its last record)")
    return file


def _list_trees(file: Any) -> list[str]:
    return [name for name, kind in file.classnames(cycle=False).items() if kind in _TREE_CLASSES]


def _open_tree(
    file: Any, name: str, path: InputPath, table_name: str, ancestors: Sequence[object] = ()
) -> TableSource:
    """Open a tree with its friends, except `ancestors`, since trees may be each other's friends."""
    import uproot

    from seplimit.io.formats.root_branches import open_rntuple, open_ttree

    tree = file[name]
    if not isinstance(tree, uproot.TTree):
        return _wrap_reader(open_rntuple(tree, table_name), path)
    table = _wrap_reader(open_ttree(tree, table_name), path)
    ancestors = [*ancestors, (path.resolve(), name)]
    try:
        with translate_read_errors(path):
            elements = _list_friends(tree, path)
    except InputError as error:
        elements = []
        table.notes.append(f"Skipped the friends of {table_name}: {error}.")
    for element in elements:
        friend_name = str(element.member("fTreeName"))
        try:
            friend_path = locate_friend(str(element.member("fTitle")), path)
            if (friend_path.resolve(), friend_name) not in ancestors:
                friend = _open_friend(table, friend_path, friend_name, ancestors)
                table = join_tables(table, friend, str(element.member("fName")))
                table.notes.append(f"Joined {friend.name}, a stored friend of {table_name}.")
        except InputError as error:  # as in ROOT, the tree's own branches stay readable
            table.notes.insert(0, f"Skipped the friend {friend_name!r} of {table_name}: {error}.")
    return add_aliases(table, tree.aliases)


def _open_friend(
    table: TableSource, path: InputPath, name: str, ancestors: Sequence[object]
) -> TableSource:
    with translate_read_errors(path):
        file = _open_file(path)
        tree_names = _list_trees(file)
        # ROOT stores the name of a tree in a directory without the directory.
        matches = [tree_name for tree_name in tree_names if tree_name.endswith(f"/{name}")]
        if name not in tree_names and len(matches) == 1:
            [name] = matches
        name = _select_trees(tree_names, name, path)[0]
        friend = _open_tree(file, name, path, f"{path}:{name}", ancestors)
        keys = find_index_keys(_get_record(file[name]))
        return align_by_index(table, friend, keys) if keys else friend


def _get_record(tree: Any) -> bytes:
    """Get the serialized metadata of a TTree. An RNTuple has none."""
    return tree.chunk.raw_data.tobytes() if hasattr(tree, "chunk") else b""


def _list_friends(tree: Any, path: InputPath) -> list[Any]:
    # uproot skips the friends by default, which is faster and cannot fail on users' own classes.
    if b"TFriendElement\0" not in _get_record(tree):
        return []
    file = _open_file(path, minimal_ttree_metadata=False)
    return list(file[tree.object_path].member("fFriends") or ())


def _select_trees(names: list[str], pattern: str | None, path: InputPath) -> list[str]:
    if not names:
        raise EmptyFileError(f"{path} has no events: it contains no tree")
    if pattern is None:
        defaults = [name for name in names if len(names) == 1 or name in _EVENT_TREE_NAMES]
        if len(defaults) != 1:
            raise InputError(f"name a tree as {path}:TREE; the file has: {format_name_list(names)}")
        return defaults
    pattern = pattern.lstrip("/")
    if pattern.partition(";")[0] in names:  # a name, with an optional cycle number
        return [pattern]
    if matches := [name for name in names if fnmatch.fnmatchcase(name, pattern)]:
        return matches
    raise UnknownNameError("tree", pattern, names, str(path))


def _wrap_reader(table: TableSource, path: InputPath) -> TableSource:
    """Add prefetching and the translation of errors to `table.read_batches`."""

    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        with translate_read_errors(path), prefetch_items(table.read_batches(names)) as batches:
            yield from batches

    return replace(table, read_batches=read_batches)
