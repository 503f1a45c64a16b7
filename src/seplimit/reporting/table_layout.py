"""Fit a table to a page without scrolling. All widths are in digits of the table's font."""

from collections.abc import Sequence
from itertools import batched
from math import ceil
from typing import NamedTuple

from seplimit.reporting.formatting import TableRow, compute_display_width

# Where less than its width is available, page.css shows a table as one block for each row.
TABLE_WIDTHS = (30, 38, 41, 46, 52, 60, 70, 80, 88, 96)
MAX_WORD_WIDTH = 16  # a longer word may break
MAX_UNBROKEN_WIDTH = 26  # a longer cell may break, even if it is a value
PADDING_WIDTH = 2


class TablePart(NamedTuple):
    """Those columns of a table that fit side by side.

    Attributes
    ----------
    headings
        The table's first column, and some of the others.
    width
        The first of `TABLE_WIDTHS` that they fit in.
    """

    headings: list[str]
    width: int


def split_columns(rows: Sequence[TableRow]) -> list[TablePart]:
    """Split a table into the fewest equal parts that are no wider than a page.

    Parameters
    ----------
    rows
        The cells by heading.

    Returns
    -------
    list of TablePart
        Empty if there is no row.
    """
    if not rows:
        return []
    widths = {
        heading: PADDING_WIDTH
        + max(_compute_word_width(heading), *(_compute_cell_width(row[heading]) for row in rows))
        for heading in rows[0]
    }
    first, *others = widths
    for part_count in range(1, len(widths) + 1):  # two columns always fit
        batches = batched(others, ceil(len(others) / part_count) or 1, strict=False)
        parts = [[first, *batch] for batch in batches] or [[first]]
        totals = [sum(map(widths.__getitem__, headings)) for headings in parts]
        if max(totals) <= TABLE_WIDTHS[-1]:
            break
    return [
        TablePart(headings, next(width for width in TABLE_WIDTHS if width >= total))
        for headings, total in zip(parts, totals, strict=True)
    ]


def classify_cell(cell: object) -> str:
    """Decide where a cell's text may break.

    Parameters
    ----------
    cell
        Any value, which is converted with `str`.

    Returns
    -------
    {"value", "words", "long"}
        Its CSS class: nowhere, between words, or anywhere.
    """
    text = str(cell)
    if text.lstrip("+-")[:1].isdigit() and compute_display_width(text) <= MAX_UNBROKEN_WIDTH:
        return "value"
    return "long" if _compute_word_width(text) == MAX_WORD_WIDTH else "words"


def _compute_cell_width(cell: object) -> int:
    width = compute_display_width(str(cell))
    if classify_cell(cell) == "value":
        return round(width - 0.4 * sum(map(str(cell).count, " .,()")))  # these are narrow
    return max(_compute_word_width(cell), min(width // 3, MAX_WORD_WIDTH))


def _compute_word_width(text: object) -> int:
    return min(max(map(compute_display_width, str(text).split()), default=0), MAX_WORD_WIDTH)
