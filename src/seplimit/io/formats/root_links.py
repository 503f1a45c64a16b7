"""The friends and aliases that are stored in a TTree."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from seplimit.errors import InputError
from seplimit.io.remote import URL_PATTERN, InputPath, RemoteFile
from seplimit.io.table_source import TableSource


def locate_friend(file_name: str, path: InputPath) -> InputPath:
    """Find the file of a stored friend.

    ROOT resolves a relative name in the working directory. The main file's directory comes first
    here, so that each of many directories gets its own friend, and moved files stay together.

    Parameters
    ----------
    file_name
        The stored name, which is empty for a tree in the same file.
    path
        The file of the main tree.

    Returns
    -------
    Path or RemoteFile
        The file.

    Raises
    ------
    InputError
        If there is no such file, or if it is neither local nor on the server of `path`.
    """
    if not file_name:
        return path
    file_name = file_name.removeprefix("file://").removeprefix("file:")
    if isinstance(path, RemoteFile):
        if file_name.startswith("/".join(path.url.split("/")[:3]) + "/"):
            return RemoteFile(file_name)
        if not URL_PATTERN.match(file_name):
            name = posixpath.basename(file_name) if file_name.startswith("/") else file_name
            return RemoteFile(posixpath.join(posixpath.dirname(path.url.partition("?")[0]), name))
    if URL_PATTERN.match(file_name):  # opening a file must not contact a server that nobody named
        raise InputError(f"{file_name} is on another server; pass it as `friend` to read it")
    assert isinstance(path, Path)
    for candidate in (path.parent / file_name, Path(file_name), path.parent / Path(file_name).name):
        if candidate.is_file():
            return candidate
    raise InputError(f"there is no file {file_name}")


def find_index_keys(record: bytes) -> list[str]:
    """Find the names that ``TTree::BuildIndex`` was given. uproot cannot deserialize the index.

    Parameters
    ----------
    record
        The serialized tree.

    Returns
    -------
    list of str
        The major and the minor name, or nothing if the tree has no index.
    """
    if not (data := record.partition(b"\xff\xff\xff\xffTTreeIndex\0")[2]):
        return []
    # Six bytes of header precede the base class, which begins with its size in 30 bits.
    offset = 10 + (int.from_bytes(data[6:10]) & 0x3FFFFFFF)
    keys = []
    for _ in range(2):  # strings that begin with their length
        keys.append(data[offset + 1 : (offset := offset + 1 + data[offset])].decode())
    return keys


def align_by_index(table: TableSource, friend: TableSource, keys: Sequence[str]) -> TableSource:
    """Reorder a friend that has an index from ``TTree::BuildIndex``.

    Parameters
    ----------
    table
        The main tree.
    friend
        The indexed tree. Its selected columns are held in memory while they are read.
    keys
        The index's major and minor names.

    Returns
    -------
    TableSource
        For each row of `table`, the first row of `friend` with its keys, or nulls.

    Raises
    ------
    InputError
        If a key is not a scalar branch of both trees.
    """
    keys = [key for key in keys if key != "0"]
    for key in keys:
        if not all(key in tree.column_names and tree.is_scalar(key) for tree in (table, friend)):
            raise InputError(f"its index uses {key!r}, which is not a plain branch of both trees")

    def make_index(batch: pa.Table) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([batch[key].to_numpy().astype(np.int64) for key in keys])

    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        rows = pa.concat_tables(friend.read_batches(list(dict.fromkeys([*names, *keys]))))
        is_first = ~(index := make_index(rows)).duplicated()
        rows = rows.select(list(names)).filter(is_first)
        index = index[is_first]
        for batch in table.read_batches(keys):
            indices = index.get_indexer(make_index(batch))
            yield rows.take(pa.array(indices, mask=indices < 0))

    names = [name for name in friend.column_names if name not in keys]
    return replace(friend, column_names=names, read_batches=read_batches, row_count=table.row_count)


def add_aliases(table: TableSource, stored_aliases: Mapping[str, str]) -> TableSource:
    """Add the names from ``TTree::SetAlias``. As in ROOT, a branch of the same name wins.

    Parameters
    ----------
    table
        The tree, with its friends.
    stored_aliases
        A mapping from each name to a branch, a record or an expression.

    Returns
    -------
    TableSource
        The table with more aliases and definitions.
    """
    aliases: dict[str, str] = {}
    definitions = {}
    spellings = {**table.aliases, **{name: name for name in table.column_names}}
    for alias, text in stored_aliases.items():
        if alias in spellings:
            continue
        if members := [name for name in spellings if f"{name}.".startswith(f"{text}.")]:
            aliases |= {alias + name.removeprefix(text): spellings[name] for name in members}
        else:
            definitions[alias] = text
    return replace(
        table, aliases=aliases | {**table.aliases}, definitions={**table.definitions, **definitions}
    )
