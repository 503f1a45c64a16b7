"""The figures of the lecture's example, H → ZZ → 4 leptons."""

from math import ceil

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from seplimit.method_names import METHOD_NAMES
from seplimit.paper.study_results import StudyResults
from seplimit.reporting.escaping import escape_matplotlib
from seplimit.reporting.plotting import AFTER_COLOR, EXACT_COLOR, LIMIT_COLOR, REFERENCE_COLOR

SIGNAL_COLOR = "#f0a030"
BACKGROUND_COLOR = REFERENCE_COLOR


def _draw_boundaries(figure: Figure, study: StudyResults) -> None:
    stage = study.stages["discriminants"]
    methods = study.get_rows("discriminants")
    exact = np.array(stage["d"]["exact"])
    signal, background = map(np.transpose, stage["events"])
    column_count = min(4, len(methods) + 1)  # one panel holds the legend
    row_count = ceil((len(methods) + 1) / column_count)
    figure.set_size_inches(2.5 * column_count, 2.5 * row_count + 0.4)
    panels = figure.subplots(row_count, column_count, sharex=True, sharey=True, squeeze=False).flat
    for axes, row in zip(panels[: len(methods)], methods.itertuples(), strict=True):
        for events, color in ((background, BACKGROUND_COLOR), (signal, SIGNAL_COLOR)):
            axes.scatter(*events, 2, color, alpha=0.5, lw=0, rasterized=True)
        fitted = np.where(np.isnan(exact), np.nan, stage["d"][row.method])
        axes.contour(*stage["axes"], exact, [0.5], colors="black", linestyles="--", linewidths=1)
        axes.contour(*stage["axes"], fitted, [0.5], colors=AFTER_COLOR, linewidths=1.2)
        axes.set_title(f"{METHOD_NAMES[row.method]}: {row.jsd_after:.3f} bit", fontsize=9)
    for axes in panels[len(methods) :]:
        axes.set_axis_off()
    handles = [
        Line2D([], [], color=AFTER_COLOR, label="the method's D(x) = 1/2"),
        Line2D([], [], color="black", ls="--", label=f"exact ({study.exact_jsds[-1]:.3f} bit)"),
        Line2D([], [], color=SIGNAL_COLOR, marker=".", ls="", label="signal"),
        Line2D([], [], color=BACKGROUND_COLOR, marker=".", ls="", label="background"),
    ]
    panels[len(methods)].legend(handles=handles, loc="center")
    figure.suptitle(escape_matplotlib(study.origin))
    figure.supxlabel("$m_{Z_1}$ (GeV)")
    figure.supylabel("$m_{Z_2}$ (GeV)")


def _draw_grid_search(figure: Figure, study: StudyResults) -> None:
    stage = study.stages["discriminants"]
    axes = figure.add_subplot(title=escape_matplotlib(study.origin), xlim=(0, 1), ylim=(0, 1.02))
    signal, background = np.transpose(stage["cloud"])
    label = f"{len(signal):,} random cuts"
    axes.scatter(background, signal, 3, LIMIT_COLOR, alpha=0.35, lw=0, rasterized=True, label=label)
    best_cuts = stage["cuts"]["background_efficiency"], stage["cuts"]["signal_efficiency"]
    axes.plot(*best_cuts, "o", ms=3, color=AFTER_COLOR, label="the best of them")
    axes.plot(*stage["roc"][::-1], color="black", label="exact ROC curve")
    axes.set(xlabel="background efficiency", ylabel="signal efficiency")
    axes.legend(loc="lower right", markerscale=2, frameon=True, edgecolor="none")


def _draw_squared_loss(figure: Figure, study: StudyResults) -> None:
    axes = figure.add_subplot(title=escape_matplotlib(study.origin))
    exact, fitted = np.array(study.stages["discriminants"]["posteriors"])
    label = f"held-out events (RMS difference {np.sqrt(np.mean((fitted - exact) ** 2)):.3f})"
    axes.scatter(exact, fitted, 4, AFTER_COLOR, alpha=0.4, lw=0, rasterized=True, label=label)
    axes.axline((0, 0), slope=1, color=EXACT_COLOR, ls=":", label="equality")
    axes.set(xlabel="exact p(s|x), at 1 signal to 20 background", ylabel="network output")
    axes.legend(loc="upper left", markerscale=2)


LECTURE_FIGURES = {
    "boundaries": _draw_boundaries,
    "grid_search": _draw_grid_search,
    "squared_loss": _draw_squared_loss,
}
