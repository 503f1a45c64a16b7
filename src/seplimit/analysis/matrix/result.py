"""The result of `compute_jsd_matrix`."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict, override

import numpy as np
import pandas as pd

from seplimit.analysis.audit.records import Verdict
from seplimit.analysis.result import AnalysisResult, Axes, Figure
from seplimit.reporting.escaping import escape_control_characters
from seplimit.reporting.formatting import TableRow, format_bits, format_interval, format_limit

CELL_WIDTH_INCHES = 1.1
CELL_HEIGHT_INCHES = 0.65
MAX_LABEL_LINE_LENGTH = 12  # fits below a cell
MIN_DARK_BITS = 0.55  # a cell above this gets white text


class PairRow(TypedDict):
    """The limit of one pair of classes. The last five keys exist only with scores.

    Attributes
    ----------
    first, second
        The labels. The first is the signal.
    value, error, low, high, floor, converged, events
        As in `Limit`.
    after, after_error
        The JSD of the ratio of the two classes' scores, in bits.
    gap, gap_error
        `value` minus `after`, with the paired error.
    verdict
        The audit's verdict on that ratio.
    """

    first: Hashable
    second: Hashable
    value: float
    error: float
    low: float
    high: float
    floor: float
    converged: bool
    events: int
    after: NotRequired[float]
    after_error: NotRequired[float]
    gap: NotRequired[float]
    gap_error: NotRequired[float]
    verdict: NotRequired[Verdict]


@dataclass(frozen=True, repr=False)
class JSDMatrix(AnalysisResult):
    """The limit of every pair of classes.

    Attributes
    ----------
    classes
        The labels, in order.
    rows
        One row for each pair.
    """

    classes: list[Hashable]
    rows: list[PairRow]

    @override
    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    @override
    def to_dict(self) -> dict[str, Any]:
        return {"classes": self.classes, "rows": self.rows} | super().to_dict()

    @override
    def format_summary(self) -> list[str]:
        hardest = min(self.rows, key=lambda row: row["value"])
        lines = [
            f"The hardest pair is {format_pair(hardest)}, at {format_bits(hardest['value'])} bit."
        ]
        if "verdict" in hardest:
            rows = [row for row in self.rows if row["verdict"] == "room_left"]
            if rows:
                pair = format_pair(max(rows, key=lambda row: row["floor"] - row["after"]))
                count = f"{len(rows)} of {len(self.rows)} pairs"
                headline = f"The scores have room left on {count}, most on {pair}."
            else:
                counts = Counter(row["verdict"] for row in self.rows).most_common()
                listing = ", ".join(f"{verdict} for {count}" for verdict, count in counts)
                headline = f"No pair has the verdict room_left: {listing}."
            lines.insert(0, headline)
        return [*map(escape_control_characters, lines)]

    @override
    def format_table(self) -> list[TableRow]:
        return [*map(_format_row, self.rows)]

    @override
    def format_title(self) -> str:
        return f"The limit of each pair of {len(self.classes)} classes"

    @override
    def format_figure_caption(self) -> str:
        if "verdict" in self.rows[0]:
            return "Each cell has the limit, the JSD of the ratio of two scores, and its verdict."
        return "Each cell has the limit of a pair, and its 95% interval."

    @override
    def draw_figure(self, figure: Figure) -> None:
        cell_count = max(3, len(self.classes) - 1)
        figure.set_size_inches(
            3 + CELL_WIDTH_INCHES * cell_count, 1.5 + CELL_HEIGHT_INCHES * cell_count
        )
        super().draw_figure(figure)

    @override
    def draw_axes(self, axes: Axes) -> None:
        from seplimit.reporting.plotting import format_labels  # imports Matplotlib

        size = len(self.classes) - 1
        values = np.full((size, size), np.nan)
        for row in self.rows:
            x = self.classes.index(row["first"])
            y = self.classes.index(row["second"]) - 1
            values[y, x] = row["value"]
            color = "white" if row["value"] > MIN_DARK_BITS else "black"
            axes.text(x, y, _format_cell(row), color=color, fontsize=8, ha="center", va="center")
        image = axes.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        axes.figure.colorbar(image, ax=axes, label="limit: JSD (bit)")
        names = format_labels(self.classes, MAX_LABEL_LINE_LENGTH)
        axes.set_xticks(range(size), names[:-1])
        axes.set_yticks(range(size), names[1:])
        axes.tick_params(which="both", length=0)
        axes.grid(visible=False)
        axes.spines[:].set_visible(False)


def format_pair(row: PairRow) -> str:
    """Name a pair of classes.

    Parameters
    ----------
    row
        The pair.

    Returns
    -------
    str
        For example "top against gluon".
    """
    return f"{row['first']} against {row['second']}"


def _format_row(row: PairRow) -> TableRow:
    limit = format_limit(row["value"], row["low"], row["high"], row["converged"])
    cells = {"pair": format_pair(row), "limit (95% interval)": limit}
    cells["a classifier reached"] = format_bits(row["floor"], row["error"])
    if "verdict" in row:
        cells["the scores reach"] = format_bits(row["after"], row["after_error"])
        cells["verdict"] = row["verdict"]
    return cells


def _format_cell(row: PairRow) -> str:
    if "verdict" in row:
        limit, after = format_bits(row["value"]), format_bits(row["after"])
        return f"limit {limit}\nscores {after}\n{row['verdict']}"
    interval = format_interval(row["low"], row["high"], row["converged"])
    return f"{format_bits(row['value'])}\n{interval}"
