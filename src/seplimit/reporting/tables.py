"""Write tables as CSV with raw values, and as Markdown and LaTeX with formatted ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from seplimit.method_names import METHOD_NAMES
from seplimit.reporting.escaping import escape_latex, escape_markdown, escape_spreadsheet
from seplimit.reporting.formatting import TableRow, format_bits
from seplimit.reporting.sections import Section, convert_cells_to_text
from seplimit.utils.atomic import write_atomically

MAX_UNWRAPPED_LENGTH = 26  # characters; a wider LaTeX column would push a table off the page
# Fractions of LaTeX's line width.
USABLE_WIDTH = 0.92  # without the cells' padding
UNWRAPPED_COLUMN_WIDTH = 0.13
MIN_WRAPPED_COLUMN_WIDTH = 0.15
MIN_REFERENCE_BITS = 0.005  # a fraction of a smaller limit is noise


@dataclass(frozen=True)
class ReportTable:
    """A table with raw and formatted values.

    Attributes
    ----------
    values
        The raw values.
    rows
        The formatted cells by heading.
    notes
        Paragraphs below the table.
    summary, sections, warnings, figure_caption
        An analysis' main findings, further parts, remarks on its input, and figure's caption.
    """

    values: pd.DataFrame
    rows: Sequence[TableRow]
    notes: Sequence[str] = ()
    summary: Sequence[str] = ()
    sections: Sequence[Section] = ()
    warnings: Sequence[str] = ()
    figure_caption: str = ""

    def to_dict(self) -> dict[str, Any]:
        """Convert the formatted table for JSON.

        Returns
        -------
        dict
            The attributes except `values`, with each cell as text.
        """
        return {
            "rows": convert_cells_to_text(self.rows),
            "notes": list(self.notes),
            "summary": list(self.summary),
            "sections": [section.to_dict() for section in self.sections],
            "warnings": list(self.warnings),
            "figure_caption": self.figure_caption,
        }

    def write(self, caption: str, *, csv: str | Path, md: str | Path, tex: str | Path) -> None:
        """Write the table in three formats, each atomically.

        Parameters
        ----------
        caption
            The caption of the Markdown and LaTeX tables.
        csv, md, tex
            The paths of the CSV, Markdown and LaTeX files.
        """
        write_csv(self.values, csv)
        notes = [*self.summary, *self.notes, *self.warnings] or ["(no rows)"] * (not self.rows)
        parts = [(caption, self.rows, notes)]
        for section in self.sections:
            findings = [": ".join(filter(None, finding)) for finding in section.findings]
            parts.append((section.caption, section.rows, [*findings, *section.notes]))
        for path, format_table in ((md, _format_markdown), (tex, _format_latex)):
            texts = (format_table(title, _list_cells(rows), notes) for title, rows, notes in parts)
            with write_atomically(path) as temporary_path:
                temporary_path.write_text("\n".join(texts), "utf-8")


def write_csv(values: pd.DataFrame, path: str | Path) -> None:
    """Write a CSV file atomically, with text escaped for spreadsheets.

    Parameters
    ----------
    values
        The table. Its index is not written.
    path
        The destination.
    """
    with write_atomically(path) as temporary_path:
        values.map(escape_spreadsheet).to_csv(temporary_path, index=False)


def format_comparison_rows(results: pd.DataFrame, limit: float, converged: bool) -> list[TableRow]:
    """Format the results of the discriminants against a limit.

    Parameters
    ----------
    results
        One row for each method, as in `Comparison.to_frame`.
    limit
        The JSD in bits of which each method's share is given.
    converged
        If False, `limit` is a lower bound, so that each share is an upper bound.

    Returns
    -------
    list of TableRow
        The methods by descending JSD.
    """
    heading = "share of the limit" + ("" if converged else ", at most")
    return [
        {
            "method": METHOD_NAMES[row["method"]],
            "JSD (bit)": format_bits(row["jsd_after"], row["error"]),
            heading: f"{max(0, row['jsd_after']) / limit:.0%}"
            if limit > MIN_REFERENCE_BITS
            else "",
            "AUC": f"{row['auc']:.3f} ± {row['auc_error']:.3f}",
            "training (s)": f"{row['seconds']:.2f}",
            "events": f"{row['events']:,}" + " (cap)" * row["capped"],
        }
        for row in results.sort_values("jsd_after", ascending=False).to_dict("records")
    ]


def _list_cells(rows: Sequence[TableRow]) -> list[list[str]]:
    return [list(map(str, line)) for line in [*rows[:1], *(row.values() for row in rows)]]


def _format_markdown(caption: str, cells: list[list[str]], notes: Sequence[str]) -> str:
    lines = ["| " + " | ".join(map(escape_markdown, row)) + " |" for row in cells]
    lines[1:1] = ["|" + "---|" * len(headings) for headings in cells[:1]]
    paragraphs = [escape_markdown(caption), "\n".join(lines), *map(escape_markdown, notes)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _format_latex(caption: str, cells: list[list[str]], notes: Sequence[str]) -> str:
    if not cells:
        paragraphs = [rf"\textbf{{{escape_latex(caption)}}}", *map(escape_latex, notes)]
        return "\n\n".join(paragraphs) + "\n"
    wraps = [max(map(len, column)) > MAX_UNWRAPPED_LENGTH for column in zip(*cells, strict=True)]
    remaining_width = USABLE_WIDTH - UNWRAPPED_COLUMN_WIDTH * wraps.count(False)
    width = max(MIN_WRAPPED_COLUMN_WIDTH, remaining_width / max(1, sum(wraps)))
    columns = "".join(f"p{{{width:.2f}\\linewidth}}" if wrap else "l" for wrap in wraps)
    header, *body = (" & ".join(map(escape_latex, row)) + r" \\" for row in cells)
    lines = [
        r"\begin{table}\centering\footnotesize",
        rf"\caption{{{escape_latex(caption)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\hline", header, r"\hline", *body, r"\hline"),
        r"\end{tabular}",
        *(rf"\par\smallskip {escape_latex(note)}" for note in notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
