"""Row-by-row joins of tables, like ROOT's friend trees."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import pyarrow as pa

from seplimit.errors import InputError, format_name_list
from seplimit.io.formats.split import select_counting_columns
from seplimit.io.table_source import TableSource


def join_tables(table: TableSource, friend: TableSource, prefix: str) -> TableSource:
    """Add the columns of another table with the same rows.

    As in ROOT, a name that both tables have refers to the column of `table`.

    Parameters
    ----------
    table
        The main table, which keeps its name and weight.
    friend
        The other table. Its file is read only if one of its columns is.
    prefix
        Each column of `friend` is also available as ``prefix.name``.

    Returns
    -------
    TableSource
        The joined table. If a row count is unknown, reading it checks the lengths.

    Raises
    ------
    InputError
        If the row counts differ.
    """
    if None not in (table.row_count, friend.row_count) and table.row_count != friend.row_count:
        raise InputError(_describe_lengths(table, friend, table.row_count, friend.row_count))
    reserved_names = {*table.column_names, *table.aliases, *table.definitions}
    new_names = {}
    for name in dict.fromkeys([*friend.column_names, *friend.aliases.values()]):
        new_name = name
        while new_name in reserved_names:
            new_name = f"{prefix}.{new_name}"
        new_names[name] = new_name
        reserved_names.add(new_name)
    original_names = {new_name: name for name, new_name in new_names.items()}
    aliases = {alias: new_names[name] for alias, name in friend.aliases.items()}
    aliases |= {f"{prefix}.{name}": new_name for name, new_name in new_names.items()}
    aliases |= {new_name: new_name for new_name in original_names}
    visible_names = [name for name in friend.column_names if new_names[name] == name]
    notes = [*table.notes, *friend.notes]
    if shadowed := [name for name in friend.column_names if new_names[name] != name]:
        notes.append(
            f"Both {table.name} and its friend {friend.name} have {format_name_list(shadowed)}; "
            f"write {new_names[shadowed[0]]} for the friend's column."
        )

    def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
        main_names = [name for name in names if name not in original_names]
        friend_names = [name for name in names if name in original_names]
        if not friend_names:
            yield from table.read_batches(main_names)
        else:
            if not main_names and None in (table.row_count, friend.row_count):
                main_names = select_counting_columns(table)
            selection = [original_names[name] for name in friend_names]
            batches = _zip_batches(table, main_names, friend, selection, friend_names)
            yield from (batch.select(list(names)) for batch in batches)
        notes.extend(note for note in [*table.notes, *friend.notes] if note not in notes)

    types = {new_name: friend.get_type(name) for name, new_name in new_names.items()}
    return replace(
        table,
        column_names=[*table.column_names, *visible_names],
        read_batches=read_batches,
        column_types={**table.column_types, **types},
        aliases={**aliases, **table.aliases},
        index_columns=[*table.index_columns, *map(new_names.__getitem__, friend.index_columns)],
        notes=notes,
        definitions={
            **{
                name: text
                for name, text in friend.definitions.items()
                if name not in reserved_names
            },
            **table.definitions,
        },
        default_lists=[*table.default_lists, *map(new_names.__getitem__, friend.default_lists)],
    )


def _zip_batches(
    table: TableSource,
    names: Sequence[str],
    friend: TableSource,
    friend_names: Sequence[str],
    new_names: Sequence[str],
) -> Iterator[pa.Table]:
    """Yield the overlaps of both tables' batches, with the friend's columns as `new_names`."""
    with (
        closing(_read_nonempty(table, names)) as lefts,
        closing(_read_nonempty(friend, friend_names)) as rights,
    ):
        if not names:
            yield from (batch.rename_columns(list(new_names)) for batch in rights)
            return
        left, right = next(lefts, None), next(rights, None)
        joined_count = 0
        while left is not None and right is not None:
            count = min(len(left), len(right))
            joined_count += count
            columns = left.slice(0, count).columns + right.slice(0, count).columns
            yield pa.table(columns, names=[*names, *new_names])
            left = left.slice(count) if count < len(left) else next(lefts, None)
            right = right.slice(count) if count < len(right) else next(rights, None)
        if left is not None or right is not None:
            left_count = joined_count + len(left or ()) + sum(map(len, lefts))
            right_count = joined_count + len(right or ()) + sum(map(len, rights))
            raise InputError(_describe_lengths(table, friend, left_count, right_count))


def _read_nonempty(table: TableSource, names: Sequence[str]) -> Generator[pa.Table]:
    for batch in table.read_batches(names) if names else ():
        if len(batch):
            yield batch.select(list(names))


def _describe_lengths(
    table: TableSource, friend: TableSource, row_count: int | None, friend_row_count: int | None
) -> str:
    return (
        f"{table.name} has {row_count:,} rows, but its friend {friend.name} has "
        f"{friend_row_count:,}; a friend is joined row by row, so the lengths must be equal"
    )
