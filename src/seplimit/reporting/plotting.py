"""The style of every figure, and the plots that the library and the workflow share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill
from typing import IO, Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seplimit.method_names import METHOD_NAMES
from seplimit.reporting.escaping import escape_matplotlib
from seplimit.reporting.fonts import PLACEHOLDER_FAMILY, add_fallback_fonts
from seplimit.reporting.formatting import format_bits, format_limit, is_top_open, shorten_names
from seplimit.reporting.output_detection import PLOT_CREATOR
from seplimit.stats.bounds import max_auc
from seplimit.utils.atomic import write_atomically

BEFORE_COLOR = "black"
AFTER_COLOR = "#d62728"
LIMIT_COLOR = "#1f6fb4"
EXACT_COLOR = "#1a9850"
REFERENCE_COLOR = "#7f7f7f"
SCORE_COLORS = (
    "#e08214", "#1a9850", "#8e44ad", "#17becf", "#8c564b", "#e377c2", "#a6a61c", "#4d4d4d",
)  # fmt: skip
OPEN_TOP_MARGIN_BITS = 0.05
MAX_LABEL_LENGTH = 36  # characters in a line of a tick label
# Applied with `matplotlib.rc_context`, so that the caller's settings stay unchanged.
STYLE: Any = {
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "figure.figsize": (6.4, 4.4),
    "figure.constrained_layout.use": True,
    "savefig.dpi": 160,
    "pdf.fonttype": 42,
    "svg.hashsalt": "seplimit",
    "text.usetex": False,
}


@contextmanager
def open_figure(*paths: str | Path) -> Iterator[Figure]:
    """Create a figure that needs no display, and save it atomically when the block ends.

    Parameters
    ----------
    *paths
        The PNG, PDF or SVG files to write.

    Yields
    ------
    Figure
        An empty figure. `STYLE` applies inside the block.
    """
    with matplotlib.rc_context(STYLE):
        figure = Figure()
        yield figure
        for path in paths:
            with write_atomically(path) as temporary_path:
                save_figure(figure, temporary_path, metadata={"Creator": PLOT_CREATOR})


def save_figure(figure: Figure, destination: Path | IO[str], **options: Any) -> None:
    """Save a figure with fonts for all of its characters.

    Parameters
    ----------
    figure
        A finished figure.
    destination, **options
        As for `Figure.savefig`.
    """
    families = add_fallback_fonts(figure)
    with matplotlib.rc_context():
        if families:  # OpenType fonts with PostScript outlines are invalid as Type 42
            matplotlib.rcParams["pdf.fonttype"] = 3
        if PLACEHOLDER_FAMILY in families:  # as text, for which the reader may have a font
            matplotlib.rcParams["svg.fonttype"] = "none"
        figure.savefig(destination, **options)


def format_labels(names: Iterable[object], line_length: int = MAX_LABEL_LENGTH) -> list[str]:
    """Turn users' names into distinct labels of about two lines at most.

    Parameters
    ----------
    names
        Any values, which are converted with `str`.
    line_length
        The number of characters in a line.

    Returns
    -------
    list of str
        The names, escaped for Matplotlib.
    """
    return [
        "\n".join(map(escape_matplotlib, fill(name, line_length).splitlines()))
        for name in shorten_names(names, 2 * line_length)
    ]


def get_score_style(index: int) -> dict[str, Any]:
    """Return the color, line style and marker of a user's score.

    Parameters
    ----------
    index
        The score's index. The first 24 differ in color or else in both line style and marker.

    Returns
    -------
    dict
        Keywords for `Axes.plot`.
    """
    line_style, marker = (("-", "D"), ("-.", "s"), (":", "v"))[index % 3]
    return {"color": SCORE_COLORS[index % len(SCORE_COLORS)], "ls": line_style, "marker": marker}


def draw_auc_bound(axes: Axes, value: float, error: float) -> None:
    """Mark a KSG estimate on the curve of the highest AUC that a JSD allows.

    Parameters
    ----------
    axes
        The axes to draw on.
    value, error
        The estimate and its standard error, in bits.
    """
    jsd_grid = np.linspace(0, 1, 61) ** 2
    axes.plot(jsd_grid, list(map(max_auc, jsd_grid)), color="black", label="highest AUC for a JSD")
    jsd = float(np.clip(value, 0, 1))
    label = f"KSG: {format_bits(value, error)} bit"
    axes.errorbar(jsd, max_auc(jsd), xerr=error, fmt="o", ms=7, color=LIMIT_COLOR, label=label)
    axes.set(xlabel="JSD (bit)", ylabel="AUC", xlim=(-0.02, 1.02), ylim=(0.49, 1.01))
    axes.legend(loc="lower right")


def compute_drawn_tops(values: pd.Series, highs: pd.Series, converged: pd.Series) -> pd.Series:
    """End the open intervals just beyond the others, so that they do not flatten a plot.

    Parameters
    ----------
    values, highs, converged
        Each estimate and the top of its interval in bits, and False where it has not converged.

    Returns
    -------
    Series
        The tops to draw. The caller marks the open ones with an arrow.
    """
    is_open = highs.combine(converged.ne(False), is_top_open).astype(bool)
    largest = max(values.max(), highs.mask(is_open, 0).max())
    return highs.mask(is_open, largest + OPEN_TOP_MARGIN_BITS).clip(0, 1)


def draw_bars(
    axes: Axes,
    rows: pd.DataFrame,
    label_column: str,
    value_column: str,
    axis_label: str,
    color: Any = LIMIT_COLOR,
) -> None:
    """Draw a horizontal bar with an uncertainty for each row.

    Parameters
    ----------
    axes
        The axes to draw on.
    rows
        The uncertainty runs from the column `low` to `high`, or else is the column `error`.
        An arrow marks the rows whose optional column `converged` is False.
    label_column, value_column
        The columns with each bar's label, and its length in bits.
    axis_label
        The label of the horizontal axis.
    color
        One color, or one for each row.
    """
    positions = np.arange(len(rows))
    values = rows[value_column].clip(0, 1)
    errors = rows["error"].fillna(0)
    interval = rows.reindex(columns=["low", "high"]).astype(float)
    low = interval["low"].fillna(values - errors).clip(0, 1)
    converged = rows.reindex(columns=["converged"])["converged"]
    high = compute_drawn_tops(values, interval["high"].fillna(values + errors), converged)
    axes.barh(positions, values, 0.65, color=color, alpha=0.75)
    axes.hlines(positions, low, high, color="black")
    if (is_lower_bound := converged.eq(False).to_numpy()).any():
        axes.plot(high[is_lower_bound], positions[is_lower_bound], "k", marker=9, ms=7, ls="")
        axis_label += "\n(arrow: not converged)"
    _label_rows(axes, rows[label_column])
    axes.set(xlabel=axis_label, xlim=(0, None))


def draw_methods(axes: Axes, rows: pd.DataFrame, limit: Mapping[str, Any]) -> None:
    """Draw the JSD of each discriminant against the limit.

    Parameters
    ----------
    axes
        The axes to draw on.
    rows
        The columns `method`, `jsd_after` and `error`.
    limit
        The keys `value`, `low`, `high` and `converged`.
    """
    rows = rows.sort_values("jsd_after", ascending=False)
    text = format_limit(limit["value"], limit["low"], limit["high"], limit["converged"])
    label = f"limit and its 95% interval: {text} bit"
    axes.axvspan(limit["low"], limit["high"], color=LIMIT_COLOR, alpha=0.25, lw=0, label=label)
    axes.axvline(np.clip(limit["value"], 0, 1), color=LIMIT_COLOR)
    jsd = rows["jsd_after"].clip(0, 1)
    axes.errorbar(jsd, range(len(rows)), xerr=rows["error"], fmt="o", color=AFTER_COLOR)
    if is_top_open(limit["high"], limit["converged"]):  # the band runs off the right edge
        left = min(limit["low"], (jsd - rows["error"]).min()) - OPEN_TOP_MARGIN_BITS / 5
        axes.set_xlim(left, min(1, max(limit["value"], jsd.max()) + OPEN_TOP_MARGIN_BITS))
    _label_rows(axes, rows["method"].map(METHOD_NAMES))
    axes.grid(axis="y", alpha=0.25)
    axes.set_xlabel("JSD of the method's output (bit)")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14))


def _label_rows(axes: Axes, labels: pd.Series) -> None:
    font_size = min(10, 240 / len(labels))
    axes.set_yticks(range(len(labels)), format_labels(labels), fontsize=font_size)
    axes.set_ylim(len(labels) - 0.4, -0.6)
