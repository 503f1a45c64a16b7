"""The pairing of input files with the files that hold further columns of their events."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from seplimit.errors import InputError
from seplimit.io.formats.detection import open_tables
from seplimit.io.formats.join import join_tables
from seplimit.io.formats.split import count_rows, split_table
from seplimit.io.paths import FileLocation, resolve_paths
from seplimit.io.read_errors import EmptyFileError
from seplimit.io.table_source import TableSource


class FriendFiles:
    """The friends of a sequence of input files.

    Parameters
    ----------
    specs
        Paths, patterns or directories. If they match one file for each input file, these are
        paired in order. Otherwise each specification does so, or matches one file that spans all
        input files, like the friend of a ``TChain``. A single input file gets every match.
    file_count
        The number of input files.
    open_file
        Opens the non-empty tables of the input file of an index.
    column_names
        The option `columns`, which applies to a friend unless the input file itself needed it.

    Raises
    ------
    InputError
        If the numbers of files do not match.
    """

    def __init__(
        self,
        specs: Sequence[str | Path],
        file_count: int,
        open_file: Callable[[int], list[TableSource]],
        column_names: list[str] | None,
    ) -> None:
        self._file_count = file_count
        self._open_file = open_file
        self._column_names = column_names
        self._parts: dict[FileLocation, list[TableSource]] = {}
        # A group has one friend for each input file, or one for all.
        self._groups = list(map(resolve_paths, specs))
        friends = [friend for group in self._groups for friend in group]
        if file_count == 1:
            self._groups = [[friend] for friend in friends]
        elif len(friends) == file_count:
            self._groups = [friends]
        elif any(len(group) not in (1, file_count) for group in self._groups):
            raise InputError(
                f"there are {file_count:,} input files, but `friend` names {len(friends):,}; "
                "give one friend for each input file, in the same order, or one for all"
            )

    def join_friends(self, file_index: int, tables: list[TableSource]) -> list[TableSource]:
        """Join the friends of one input file to its tables.

        Parameters
        ----------
        file_index, tables
            The argument and the result of `open_file`.

        Returns
        -------
        list of TableSource
            The joined tables. A name that is taken gets the friend's tree as a prefix, or else
            ``friend``.

        Raises
        ------
        InputError
            If a friend has another number of tables or of rows.
        """
        joined = tables
        for group in self._groups if tables else ():
            if len(group) == self._file_count:
                friend = group[file_index]
                parts = self._open_friend(friend, tables[0])
            else:
                [friend] = group
                if friend not in self._parts:
                    self._parts[friend] = _split_friend(
                        self._open_friend(friend, tables[0]), self._row_counts
                    )
                parts = [self._parts[friend][file_index]]
            if len(parts) != len(tables):
                parts = _split_friend(parts, list(map(count_rows, tables)))
            tree_name = friend.table_name or ""
            prefix = tree_name if tree_name.isidentifier() else "friend"
            joined = [join_tables(*pair, prefix) for pair in zip(joined, parts, strict=True)]
        return joined

    @cached_property
    def _row_counts(self) -> list[int]:
        files = map(self._open_file, range(self._file_count))
        return [sum(map(count_rows, tables)) for tables in files]

    def _open_friend(self, friend: FileLocation, table: TableSource) -> list[TableSource]:
        names = self._column_names
        try:
            tables = open_tables(
                friend.path,
                friend.table_name,
                partition_directories=friend.partition_directories,
                column_names=None if table.column_names == names else names,
                has_label=False,
            )
        except EmptyFileError:
            tables = []
        if not (tables := [part for part in tables if part.row_count != 0]):
            raise InputError(f"{table.name} has events, but not its friend {friend.path}")
        return tables


def _split_friend(tables: Sequence[TableSource], row_counts: Sequence[int]) -> list[TableSource]:
    """Split the only table of a friend among consecutive input tables or files."""
    if len(tables) > 1:
        raise InputError(
            f"the friend {tables[0].name} is one of {len(tables):,} trees; expected one tree for "
            "each input tree of its file, or one for all"
        )
    if (row_count := count_rows(tables[0])) != sum(row_counts):
        raise InputError(
            f"the {len(row_counts):,} inputs have {sum(row_counts):,} rows in all, but their "
            f"friend {tables[0].name} has {row_count:,}; a friend is joined row by row, so give "
            "one of the total length, or one for each input"
        )
    return split_table(tables[0], row_counts)
