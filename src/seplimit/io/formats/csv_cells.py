"""Splitting of a line of delimited text into cells, and classification of the cells."""

import csv
import re
from collections.abc import Sequence
from itertools import compress

from seplimit.data.encoding import MALFORMED_NUMBER_PATTERN, MISSING_TOKENS

UNIT_PATTERN = re.compile(r"[\[(]\D*[\])]|[kMGT]eV\S*|m?rad|[cm]m|ns")
_INTEGER_PATTERN = re.compile(r"[-+−]?\d+")
_NUMBER_PATTERN = re.compile(r"(?ai)[-+−]?((\d+[.,]?\d*|[.,]\d+)(e[-+−]?\d+)?|inf(inity)?)")
_MAX_INTEGER_DIGITS = 20  # of 64 bits. A longer integer is an identifier, and stays exact as text.


def split_line(line: str, delimiter: str, *, is_padded: bool = False) -> list[str]:
    """Split a line into cells.

    Parameters
    ----------
    line
        The line. A leading ``#`` is removed, since NumPy writes one before a header.
    delimiter
        The separator.
    is_padded
        Whether a run of spaces is one separator.

    Returns
    -------
    list of str
        The cells, without surrounding whitespace.
    """
    line = re.sub(r"^\ufeff?(#(?!N/A) *)?", "", line)
    line = " ".join(line.split()) if is_padded else line
    try:
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != " "), [])
    except csv.Error:  # a cell of more than 128 kB
        row = line.split(delimiter)
    return [cell.strip() for cell in row]


def is_number(cell: str) -> bool:
    """Test whether a cell is a number.

    Parameters
    ----------
    cell
        The text of the cell.

    Returns
    -------
    bool
        True for a number with a decimal point or a decimal comma.
    """
    return _NUMBER_PATTERN.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Test whether a cell is text.

    Parameters
    ----------
    cell
        The text of the cell.

    Returns
    -------
    bool
        False for a number or a missing value.
    """
    return not is_number(cell) and cell.lower() not in MISSING_TOKENS


def infer_column_type(column: Sequence[str]) -> type | None:
    """Infer the type of a column.

    A malformed number does not make the column text, so that the parser reports its line.

    Parameters
    ----------
    column
        The first cells of the column.

    Returns
    -------
    type or None
        `int`, `float` or `str`, or None if every cell is missing.
    """
    cells = [cell for cell in column if cell.lower() not in MISSING_TOKENS]
    words = [cell for cell in cells if not is_number(cell)]
    if not cells:
        return None
    if words == cells or not all(re.fullmatch(MALFORMED_NUMBER_PATTERN, word) for word in words):
        return str
    if all(map(_INTEGER_PATTERN.fullmatch, cells)):
        return int if max(map(len, cells)) <= _MAX_INTEGER_DIGITS else str
    return float


def diagnose_invalid_row(
    row: Sequence[str], is_numeric: Sequence[bool], header: Sequence[str] | None
) -> str | None:
    """Detect a repeated header or a row of units.

    Parameters
    ----------
    row
        The cells of a row below the header.
    is_numeric
        Whether each column is numeric.
    header
        The column names, if the file has a header.

    Returns
    -------
    str or None
        The predicate of an error message, or None if the row may be an event.
    """
    if header and any(map(is_word, header)) and {*row, ""} >= {*header}:
        return "repeats the header; delete it"
    cells = list(compress(row, is_numeric))
    words = list(filter(is_word, cells))
    has_number = any(re.match(r"\W*\d", cell) for cell in cells)
    if any(map(UNIT_PATTERN.fullmatch, words)) or (len(words) > 1 and not has_number):
        excerpt = ", ".join(row)[:60]
        return f"has text in numeric columns ({excerpt!r}); delete it if it is a row of units"
    return None
