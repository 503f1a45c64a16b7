"""Draw an audit's ROC curves as rejections on a logarithmic axis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from seplimit.analysis.audit.metrics import is_rejection_measured
from seplimit.analysis.audit.records import STACK_NAME, ClassifierRow, WorkingPointRow
from seplimit.reporting.plotting import AFTER_COLOR, LIMIT_COLOR, format_labels, get_score_style
from seplimit.stats.roc import RocCurve

SIGNAL_EFFICIENCIES = np.linspace(0.01, 1, 397)
MIN_EVENT_COUNT = 3  # of the background; a curve ends where fewer would pass
LINE_LENGTH = 60  # characters in a line of a name
# A legend with more entries or a longer name goes below the plot.
MAX_INSIDE_ENTRY_COUNT = 4
MAX_INSIDE_NAME_LENGTH = 20
PLOT_HEIGHT_INCHES = 4.4
LEGEND_LINE_INCHES = 0.2


def compute_figure_height(rows: Sequence[ClassifierRow]) -> float:
    """Compute the height that `draw_roc_curves` needs.

    Parameters
    ----------
    rows
        The attribute of an `Audit`.

    Returns
    -------
    float
        In inches, with room for a legend below the plot.
    """
    labels = format_labels((row["classifier"] for row in rows), LINE_LENGTH)
    line_count = 0 if _fits_inside(labels) else len("\n".join(labels).splitlines())
    return PLOT_HEIGHT_INCHES + LEGEND_LINE_INCHES * line_count


def _fits_inside(labels: Sequence[str]) -> bool:
    return len(labels) <= MAX_INSIDE_ENTRY_COUNT and max(map(len, labels)) <= MAX_INSIDE_NAME_LENGTH


def draw_roc_curves(
    axes: Axes,
    curves: Mapping[str, RocCurve],
    rows: Sequence[ClassifierRow],
    working_points: Sequence[WorkingPointRow],
    best: str,
    background_event_count: int,
) -> None:
    """Draw each classifier's background rejection against its signal efficiency.

    Parameters
    ----------
    axes
        The axes to draw on. If they fill a cell of a grid, the lower part of the cell gets a
        panel with each curve's ratio to the stack's.
    curves, rows, working_points, best
        The attributes of an `Audit`.
    background_event_count
        The number of background events, which limits the rejection.
    """
    points = [*filter(is_rejection_measured, working_points)]
    marked_efficiencies = (point["background_efficiency"] for point in points)
    min_efficiency = min(MIN_EVENT_COUNT / background_event_count, 0.1, *marked_efficiencies)
    rejections = {}
    for name, curve in curves.items():
        efficiencies = curve.background_efficiency(SIGNAL_EFFICIENCIES)
        rejections[name] = 1 / np.where(efficiencies >= min_efficiency, efficiencies, np.nan)

    ratio_axes = None
    if (cell := axes.get_subplotspec()) is not None:
        grid = cell.subgridspec(2, 1, height_ratios=(3, 1))
        axes.set_subplotspec(grid[0])
        ratio_axes = axes.figure.add_subplot(grid[1], sharex=axes)
    names = [row["classifier"] for row in rows]
    short_names = format_labels(names, LINE_LENGTH)
    styles = {STACK_NAME: (LIMIT_COLOR, "--"), best: (AFTER_COLOR, "-")}
    for index, name in enumerate([name for name in names if name not in styles]):
        styles[name] = get_score_style(index)["color"], get_score_style(index)["ls"]
    # The legend gets its entries explicitly, or it would skip a name that starts with "_".
    lines = []
    labels = []
    for name, short_name, row in zip(names, short_names, rows, strict=True):
        color, style = styles[name]
        lines += axes.plot(SIGNAL_EFFICIENCIES, rejections[name], ls=style, color=color)
        label = f"{name}, held out" if name == STACK_NAME else short_name
        labels.append(f"{label} (AUC {row['auc']:.3f})")
        if name == best:
            axes.set_title(f"{label}: {str(row['verdict']).replace('_', ' ')}")
        for point in points:
            if point["classifier"] == name:
                x_error = point["error"] if point["fixed"] == "background" else 0
                position = point["signal_efficiency"], point["rejection"] or 0
                axes.errorbar(*position, point["rejection_error"], x_error, fmt="o", color=color)
        if ratio_axes:
            ratios = rejections[name] / rejections[STACK_NAME]
            ratio_axes.plot(SIGNAL_EFFICIENCIES, ratios, ls=style, color=color)

    axes.set(yscale="log", ylabel="background rejection, 1/ε")
    axes.set(xlim=(0, 1), ylim=(1, 1.5 / min_efficiency))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_locator(LogLocator())
    axes.grid(alpha=0.25)
    if _fits_inside(short_names):
        # The comparison is False for NaN, where the curve has already left the top of the axes.
        rejection_below_legend = rejections[STACK_NAME][len(SIGNAL_EFFICIENCIES) * 2 // 3]
        is_corner_free = rejection_below_legend <= min_efficiency**-0.6
        axes.legend(lines, labels, loc="upper right" if is_corner_free else "lower left")
    else:
        lowest_axes = ratio_axes or axes
        below_label = lowest_axes.transAxes + ScaledTranslation(
            0, -0.45, axes.figure.dpi_scale_trans
        )
        anchor: Any = {"bbox_to_anchor": (0, 0), "bbox_transform": below_label}
        lowest_axes.legend(lines, labels, loc="upper left", borderaxespad=0, **anchor)
    (ratio_axes or axes).set_xlabel("signal efficiency")
    if ratio_axes:
        max_ratio = np.clip(ratio_axes.get_ylim()[1], 1.3, 2.5)
        ratio_axes.set(ylabel=f"ratio to\n{STACK_NAME}", ylim=(0, max_ratio))
        ratio_axes.grid(alpha=0.25)
        axes.tick_params(labelbottom=False)
