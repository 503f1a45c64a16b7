"""The parts of a result below its main table, for the terminal and for pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from seplimit.reporting.escaping import escape_control_characters
from seplimit.reporting.formatting import TableRow, format_text_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Finding(NamedTuple):
    """A list item, such as a region or a suggested variable.

    Attributes
    ----------
    text
        What was found, in words.
    code
        An expression for the user to copy, or an empty string.
    """

    text: str
    code: str = ""


@dataclass(frozen=True)
class Section:
    """A captioned table, list, text or figure. A section without any of them is not shown.

    Attributes
    ----------
    caption
        A short heading without a final period.
    rows
        The cells of a table, by heading.
    findings
        The items of a list.
    notes
        Whole sentences, shown last.
    draw
        Draws on an empty figure. Only the result's own page shows it.
    is_printed
        False to leave the section out of the text for the terminal.
    """

    caption: str
    rows: Sequence[TableRow] = ()
    findings: Sequence[Finding] = ()
    notes: Sequence[str] = ()
    draw: Callable[[Figure], object] | None = None
    is_printed: bool = True

    @property
    def has_text(self) -> bool:
        """Whether the section has more than a figure."""
        return bool(self.rows or self.findings or self.notes)

    def format_lines(self) -> list[str]:
        """Format the section for the terminal.

        Returns
        -------
        list of str
            An empty line, the caption and the indented content. Empty if nothing is printed.
        """
        if not (self.has_text and self.is_printed):
            return []
        lines = format_text_table(self.rows)
        for text, code in self.findings:
            lines += [text, f"    {code}"] if code else [text]
        lines = [f"{self.caption}:", *(f"  {line}" for line in [*lines, *self.notes])]
        return ["", *map(escape_control_characters, lines)]

    def to_dict(self) -> dict[str, Any]:
        """Convert the section's text for JSON.

        Returns
        -------
        dict
            The attributes that hold text, with each cell converted by `str`.
        """
        return {
            "caption": self.caption,
            "rows": convert_cells_to_text(self.rows),
            "findings": [finding._asdict() for finding in self.findings],
            "notes": list(self.notes),
        }


def convert_cells_to_text(rows: Sequence[TableRow]) -> list[dict[str, str]]:
    """Convert a table's headings and cells with `str`.

    Parameters
    ----------
    rows
        The cells by heading.

    Returns
    -------
    list of dict
        The rows.
    """
    return [{str(heading): str(cell) for heading, cell in row.items()} for row in rows]
