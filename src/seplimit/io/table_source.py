"""The interface of an opened table in any file format."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from seplimit.errors import InputError, UnknownNameError, format_name_list

ENTRY_COLUMN = "__entry__"  # the zero-based row number of an event in its file
RANGE_PATTERN = re.compile(r"(.+)\[(\d{0,4}):(\d{1,4})\]")  # such as Jet_pt[:4]


class FormatOptions(NamedTuple):
    """The options of a format's reader, which uses those that apply to it.

    Attributes
    ----------
    table_name, partition_directories, column_names, has_label
        As in `open_tables`.
    """

    table_name: str | None
    partition_directories: Sequence[str]
    column_names: Sequence[str] | None
    has_label: bool


@dataclass(frozen=True)
class TableSource:
    """A table with named columns that is read in batches.

    Attributes
    ----------
    name
        The path or ``path:tree``, for messages.
    column_names
        The columns in file order.
    read_batches
        Takes column names and yields Arrow tables that contain those columns.
    column_types
        The numeric, string or list type of each column, or None if it is unsupported.
        A column that is not listed is float64.
    aliases
        A mapping from alternative names to column names. A column that is only here, and not in
        `column_names`, can be read but is no default variable.
    index_columns
        The columns that the file marks as row labels.
    weight
        A factor of the weight of every event.
    row_count
        The number of rows, if it is known without reading them.
    notes
        Sentences about skipped lines. Reading may append more.
    definitions
        A mapping from names that are not columns to expressions, as ``TTree::SetAlias`` stores.
    default_lists
        The list columns that are default variables, such as a matrix of features.
    """

    name: str
    column_names: list[str]
    read_batches: Callable[[Sequence[str]], Iterator[pa.Table]] = lambda _: iter(())
    column_types: Mapping[str, pa.DataType | None] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    index_columns: Sequence[str] = ()
    weight: float = 1.0
    row_count: int | None = None
    notes: list[str] = field(default_factory=list)
    definitions: Mapping[str, str] = field(default_factory=dict)
    default_lists: Sequence[str] = ()

    def get_type(self, name: str) -> pa.DataType | None:
        """Get the type of a column.

        Parameters
        ----------
        name
            The exact column name.

        Returns
        -------
        pyarrow.DataType or None
            The type, or None if it is unsupported.
        """
        return self.column_types.get(name, pa.float64())

    def is_list(self, name: str) -> bool:
        """Test whether a column has a list per event.

        Parameters
        ----------
        name
            The exact column name.

        Returns
        -------
        bool
            True for a jagged or fixed-size list.
        """
        return (data_type := self.get_type(name)) is not None and pa.types.is_nested(data_type)

    def is_scalar(self, name: str) -> bool:
        """Test whether a column has one number or string per event.

        Parameters
        ----------
        name
            The exact column name.

        Returns
        -------
        bool
            False for a list or an unsupported type.
        """
        return self.get_type(name) is not None and not self.is_list(name)

    def find_column(self, name: object) -> str | None:
        """Look up a column by name or alias, ignoring case if there is no exact match.

        Parameters
        ----------
        name
            The name that the user gave.

        Returns
        -------
        str or None
            The exact column name, or None if there is no unique match.
        """
        exact, normalized = self._name_indexes
        return exact.get(str(name)) or normalized.get(str(name).strip().lower())

    def resolve_column(self, name: object, kind: str = "column") -> str:
        """Look up a column that must exist.

        Parameters
        ----------
        name
            The name that the user gave.
        kind
            The role of the column, for error messages.

        Returns
        -------
        str
            The exact column name.

        Raises
        ------
        UnknownNameError
            If no column matches.
        InputError
            If `name` is a record, or an ambiguous member of records.
        """
        if (column := self.find_column(name)) is not None:
            return column
        pattern = re.compile(rf"{re.escape(str(name))}\..+|.+\.{re.escape(str(name))}")
        if members := format_name_list(list(filter(pattern.fullmatch, self.column_names))):
            raise InputError(f"{name!r} in {self.name} is not a {kind}; name one of {members}")
        error = UnknownNameError(kind, name, [*self.column_names, *self.definitions], self.name)
        if self.notes:  # the name may be in a line that was skipped as a title
            error.hint += f" ({self.notes[0]})"
        raise error

    def resolve_readable_column(self, name: object, kind: str = "column") -> str:
        """Look up a column that must exist and have a supported type.

        Parameters
        ----------
        name
            The name that the user gave.
        kind
            The role of the column, for error messages.

        Returns
        -------
        str
            The exact column name.

        Raises
        ------
        InputError
            If no column matches, or its type is unsupported.
        """
        if self.get_type(column := self.resolve_column(name, kind)) is None:
            raise InputError(f"{column!r} in {self.name} contains neither numbers nor text")
        return column

    def match_columns(self, pattern: str) -> list[str]:
        """Find the columns that match a glob pattern.

        Parameters
        ----------
        pattern
            A case-sensitive pattern, such as ``Jet_*``.

        Returns
        -------
        list of str
            The columns whose names match or, if there are none, whose aliases match.
        """
        names = [name for name in self.column_names if fnmatchcase(name, pattern)]
        aliased = (name for alias, name in self.aliases.items() if fnmatchcase(alias, pattern))
        return names or list(dict.fromkeys(aliased))

    def expand_entries(self, entries: Iterable[object], kind: str = "column") -> list[str]:
        """Expand a selection of columns.

        Parameters
        ----------
        entries
            Names, comma-separated lists, glob patterns, or ranges such as ``Jet_pt[:4]``.
        kind
            The role of the columns, for error messages.

        Returns
        -------
        list of str
            The exact column names, without duplicates.
        """
        names = []
        for entry in self.split_entries(entries):
            if (column := self.find_column(entry)) is not None:
                names.append(column)
            elif match := RANGE_PATTERN.fullmatch(entry):
                indices = range(int(match[2] or 0), int(match[3]))
                names += self.expand_entries([f"{match[1]}[{index}]" for index in indices], kind)
            else:
                names += self.match_columns(entry) or [self.resolve_column(entry, kind)]
        return list(dict.fromkeys(names))

    def split_entries(self, entries: Iterable[object]) -> Iterator[str]:
        """Split comma-separated entries.

        Parameters
        ----------
        entries
            Names or expressions. A comma in brackets, quotes or a column name is not a separator.

        Yields
        ------
        str
            Each item.
        """
        for entry in map(str, entries):
            yield from [entry] if self.find_column(entry) is not None else _split_at_commas(entry)

    @cached_property
    def _name_indexes(self) -> tuple[dict[str, str], dict[str, str | None]]:
        """The columns by exact and by lower-case name. An ambiguous name maps to None."""
        exact = {**self.aliases, **{name: name for name in self.column_names}}
        normalized: dict[str, str | None] = {}
        for spelling, name in exact.items():
            key = spelling.strip().lower()
            normalized[key] = name if normalized.get(key, name) == name else None
        return exact, normalized


def _split_at_commas(text: str) -> list[str]:
    items = [""]
    depth = 0
    for token in re.findall(r"""`[^`]*`|"[^"]*"|.""", text, re.DOTALL):
        depth += (token in "([") - (token in ")]")
        if token == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items if item.strip()]
