"""The base class that gives every result its text, table, JSON, plot and page."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from seplimit.data.sample import Sample
from seplimit.errors import format_name_list
from seplimit.reporting import formatting
from seplimit.reporting.escaping import escape_control_characters
from seplimit.reporting.formatting import TableRow, format_notes, format_text_table
from seplimit.reporting.sections import Section
from seplimit.reporting.tables import ReportTable
from seplimit.stats.leakage import find_leaking_columns
from seplimit.utils.atomic import write_atomically

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

# An alias is evaluated lazily, so `inspect.signature` works without the slow import of Matplotlib.
type Axes = matplotlib.axes.Axes
type Figure = matplotlib.figure.Figure


@dataclass(frozen=True, kw_only=True, repr=False)
class AnalysisResult(ABC):
    """The result of an analysis.

    A subclass implements `to_frame`, `format_summary`, `format_table` and `draw_axes`, and
    extends `to_dict`. It may override `format_title`, `build_sections` and `draw_figure`.

    Attributes
    ----------
    giveaways
        The columns that separate the classes by themselves, and so may leak the label.
    objects
        The four-vectors among the columns that were recognized by name, or proved useful.
    notes
        A sentence on each change made to the input, such as a dropped or rescaled column.
    spectators, signal_without_background
        The variables that were held fixed, and the fraction of the signal that was left out
        because no background has its values of them. That is None without a spectator.
    variable_names
        The variables that were analyzed, which the page lists.
    """

    giveaways: tuple[Hashable, ...] = ()
    objects: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list, hash=False)
    spectators: tuple[str, ...] = ()
    signal_without_background: float | None = None
    variable_names: tuple[str, ...] = ()

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """Convert the result to a table.

        Returns
        -------
        DataFrame
            The raw values.
        """

    @abstractmethod
    def format_summary(self) -> list[str]:
        """Format the main findings.

        Returns
        -------
        list of str
            Lines, of which the first can stand alone.
        """

    @abstractmethod
    def format_table(self) -> list[TableRow]:
        """Format the table.

        Returns
        -------
        list of TableRow
            The cells by heading. Empty if the result has no table.
        """

    @abstractmethod
    def draw_axes(self, axes: Axes) -> None:
        """Draw the result in the current Matplotlib style.

        Parameters
        ----------
        axes
            The axes to draw on.
        """

    def draw_figure(self, figure: Figure) -> None:
        """Draw the result on a whole figure, for a file or a page.

        Parameters
        ----------
        figure
            An empty figure. A result with several panels may resize it.
        """
        self.draw_axes(figure.subplots())

    def format_condition(self) -> str:
        """Name the spectators, for the start of a sentence.

        Returns
        -------
        str
            "At fixed mass, ", or an empty string if there is no spectator.
        """
        return f"At fixed {' and '.join(self.spectators)}, " if self.spectators else ""

    def format_figure_caption(self) -> str:
        """Explain the figure, for the page.

        Returns
        -------
        str
            Whole sentences. Empty by default.
        """
        return ""

    def format_title(self) -> str:
        """Format the title of the result's page.

        Returns
        -------
        str
            By default, the name of the class.
        """
        return type(self).__name__

    def format_table_notes(self) -> list[str]:
        """Explain the main table.

        Returns
        -------
        list of str
            Whole sentences, shown below it. Empty by default.
        """
        return []

    def build_sections(self) -> list[Section]:
        """Build the further tables, lists and figures of the text and the page.

        Returns
        -------
        list of Section
            Empty by default.
        """
        return []

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values.

        Returns
        -------
        dict
            The raw values, which can be serialized as JSON.
        """
        return {
            "giveaways": [*self.giveaways],
            "objects": [*self.objects],
            "spectators": [*self.spectators],
            "signal_without_background": self.signal_without_background,
            "notes": [*self.notes],
        }

    def warnings(self) -> list[str]:
        """List the reasons to distrust the result.

        Returns
        -------
        list of str
            One line for each reason.
        """
        return [formatting.format_leak_warning(self.giveaways)] if self.giveaways else []

    def plot(self, axes: Axes | None = None) -> Axes:
        """Draw the result.

        Parameters
        ----------
        axes
            The axes to draw on. By default, those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes that were drawn on.
        """
        from matplotlib import rc_context

        from seplimit.reporting.fonts import add_fallback_fonts
        from seplimit.reporting.plotting import STYLE

        with rc_context(STYLE):
            if axes is None:
                from matplotlib import pyplot

                axes = pyplot.subplots()[1]
            self.draw_axes(axes)
            add_fallback_fonts(axes.figure)
        return axes

    def write_report(self, path: str | Path, source_lines: Sequence[str] = ()) -> None:
        """Write the result as one self-contained HTML page, atomically.

        Parameters
        ----------
        path
            The destination.
        source_lines
            Lines that describe the events, shown at the end.
        """
        from seplimit.reporting.html import render_page  # Jinja is slow to import

        document = render_page(
            "result.html", result=self, sections=self._build_page_sections(source_lines)
        )
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(document, encoding="utf-8")

    def build_report_table(self, origin: str) -> ReportTable:
        """Collect everything that the workflow's tables and the run's page show of the result.

        Parameters
        ----------
        origin
            A line that describes the events.

        Returns
        -------
        ReportTable
            The main table, with the summary, the sections and the warnings.
        """
        return ReportTable(
            self.to_frame().assign(origin=origin),
            self.format_table(),
            self.format_table_notes(),
            summary=self.format_summary(),
            sections=[
                section for section in self._build_page_sections([origin]) if section.has_text
            ],
            warnings=[*self.warnings(), *self.notes],
            figure_caption=self.format_figure_caption(),
        )

    def __repr__(self) -> str:
        """Format the result for the terminal."""
        lines = self.format_summary()
        if rows := self.format_table():
            lines = [*lines, *[""] * bool(lines), *format_text_table(rows)]
        lines = [*lines, *self.format_table_notes()]
        section_lines = [line for part in self.build_sections() for line in part.format_lines()]
        remarks = [*format_notes(self.notes), *(f"Warning: {line}" for line in self.warnings())]
        if self.objects:
            names = format_name_list(self.objects)
            remarks.insert(0, f"Four-vectors found: {names}.")
        lines += [*section_lines, *([""] if section_lines and remarks else []), *remarks]
        return "\n".join(map(escape_control_characters, lines))

    def _repr_html_(self) -> str:
        from seplimit.reporting.html import render_fragment

        return render_fragment("result.html", result=self, sections=self._build_page_sections(()))

    def _build_page_sections(self, source_lines: Sequence[str]) -> list[Section]:
        """Add a last section, which lists the input in full."""
        lists = {
            "Variables": self.variable_names,
            "Spectators": self.spectators,
            "Four-vectors found": self.objects,
        }
        lines = [f"{label}: {', '.join(names)}" for label, names in lists.items() if names]
        lines += [line for line in source_lines if line not in self.notes]
        return [*self.build_sections(), Section("Input", notes=[*dict.fromkeys(lines)])]


def collect_common_fields(
    sample: Sample, objects: Iterable[str], notes: Iterable[str] = ()
) -> dict[str, Any]:
    """Collect the fields that every result has.

    Parameters
    ----------
    sample
        The events that were analyzed.
    objects
        The names of the four-vectors among its columns.
    notes
        Notes to follow those of `sample`. Repeated ones are dropped.

    Returns
    -------
    dict
        Keyword arguments for a subclass of `AnalysisResult`.
    """
    notes = list(dict.fromkeys([*sample.notes, *notes]))
    return {
        "giveaways": find_leaking_columns(sample),
        "objects": tuple(objects),
        "notes": notes,
        "variable_names": tuple(map(str, sample.variables)),
        "spectators": tuple(map(str, sample.spectators)),
        "signal_without_background": sample.signal_without_background,
    }
