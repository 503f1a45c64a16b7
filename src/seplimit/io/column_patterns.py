"""Expansion of a name, a pattern or an expression with ranges to the columns that it denotes."""

import re

from seplimit.io.column_expression import ColumnExpression, bind_expression
from seplimit.io.table_source import RANGE_PATTERN, TableSource
from seplimit.utils.quoting import quote_name

INDEXED_PATTERN = re.compile(r"(.+?)((\[\d*:?\d*\])+)")  # as Jet_*[:2]


def match_columns(entry: str, table: TableSource) -> list[str]:
    """Match a name or a pattern. ``x[0]`` is an index if ``x`` is a list, and else a pattern.

    Parameters
    ----------
    entry
        One item of an option.
    table
        The table whose columns to match.

    Returns
    -------
    list of str
        The column names; empty if `entry` is an expression or is unknown.
    """
    if entry in table.definitions:
        return []
    if (name := table.find_column(entry)) is not None:
        return [name]
    match = RANGE_PATTERN.fullmatch(entry)
    if match and table.find_column(f"{match[1]}[{match[2] or 0}]"):  # a flattened list
        return table.expand_entries([entry])
    if _expand_list_pattern(entry, table):
        return []
    # The name of a list of records stands for its members.
    members = (name for name in table.column_names if name.startswith(f"{entry}."))
    return table.match_columns(entry) or [*filter(table.is_list, members)]


def expand_expression(entry: str, table: TableSource, kind: str = "variable") -> list[str]:
    """Validate an expression, and expand its ranges to one expression for each element.

    Parameters
    ----------
    entry, table
        As for `match_columns`.
    kind
        As for `ColumnExpression`.

    Returns
    -------
    list of str
        The names of the resulting columns.
    """
    is_name = re.fullmatch(r"[\w.*?]+", entry) and not is_product(entry, table)
    if is_name and entry not in table.definitions:
        table.resolve_column(entry, kind)  # raises: the name or pattern matches nothing
    names = []
    for text in _expand_list_pattern(entry, table) or [entry]:
        elements = bind_expression(text, table, kind).expand_ranges() if ":" in text else []
        names += [ColumnExpression(item, table, kind).name for item in elements or [text]]
    return names


def is_product(entry: str, table: TableSource) -> bool:
    """Test whether the asterisks in an entry can be multiplications or powers.

    Parameters
    ----------
    entry, table
        As for `match_columns`.

    Returns
    -------
    bool
        True if there are several factors, and each is a column or a number.
    """
    factors = re.split(r"\*\*?", entry)
    return len(factors) > 1 and all(
        re.fullmatch(r"[\d.]+(e\d+)?|pi", factor)
        or table.find_column(factor)
        or factor in table.definitions
        for factor in factors
    )


def _expand_list_pattern(entry: str, table: TableSource) -> list[str]:
    """Expand ``Jet_*[:2]`` to ``Jet_pt[:2]``, ``Jet_eta[:2]`` and so on."""
    if not (match := INDEXED_PATTERN.fullmatch(entry)):
        return []
    pattern, indices = match.group(1, 2)
    if re.search(r"\w\*\w", pattern) and table.find_column(pattern.partition("*")[0]):
        return []  # a product
    column = table.find_column(pattern)
    names = filter(table.is_list, [column] if column else table.match_columns(pattern))
    return [f"{quote_name(name, allow_colon=True)}{indices}" for name in names]
