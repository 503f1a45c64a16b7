"""Draw the background's spectra in the spectators, before and after each classifier's cut."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from seplimit.analysis.audit.records import STACK_NAME, Spectrum
from seplimit.reporting import plotting

MAX_COLUMN_COUNT = 2
BEFORE_COLOR = "0.85"
LINE_LENGTH = 30


def get_grid_shape(spectra: Sequence[Spectrum]) -> tuple[int, int]:
    """Return the layout of `draw_spectra`.

    Parameters
    ----------
    spectra
        The attribute of an `Audit`, with at least one entry.

    Returns
    -------
    tuple of int
        The numbers of rows and columns.
    """
    column_count = min(len(spectra), MAX_COLUMN_COUNT)
    return -(-len(spectra) // column_count), column_count


def draw_spectra(
    figure: Figure | SubFigure, spectra: Sequence[Spectrum], names: Sequence[str], best: str
) -> None:
    """Draw a panel for each working point and spectator, in the styles of the ROC curves.

    Parameters
    ----------
    figure
        An empty figure.
    spectra, best
        The attributes of an `Audit`.
    names
        The names of all its classifiers.
    """
    styles: dict[str, dict[str, Any]] = {
        best: {"color": plotting.AFTER_COLOR, "ls": "-"},
        STACK_NAME: {"color": plotting.LIMIT_COLOR, "ls": "--"},
    }
    for index, name in enumerate([name for name in names if name not in styles]):
        styles[name] = {key: plotting.get_score_style(index)[key] for key in ("color", "ls")}
    row_count, column_count = get_grid_shape(spectra)
    for index, spectrum in enumerate(spectra):
        axes = figure.add_subplot(row_count, column_count, index + 1)
        _draw_spectrum(axes, spectrum, styles)
        if index % column_count == 0:
            axes.set_ylabel("fraction of background")
    # The legend of the ROC curves names the classifiers, where there is room for long names.
    handles = [Patch(color=BEFORE_COLOR), Line2D([], [], color="black")]
    labels = ["before the cut", "after it, in the colors above"]
    figure.legend(handles, labels, loc="outside upper center", ncols=2)


def _draw_spectrum(axes: Axes, spectrum: Spectrum, styles: Mapping[str, dict[str, Any]]) -> None:
    """Draw the bins that have edges, and then those with labels to their right."""
    edges = spectrum.edges if len(spectrum.edges) else np.zeros(1)
    width = edges[1] - edges[0] if len(edges) > 1 else 1.0
    edges = np.append(edges, edges[-1] + width * np.arange(1, len(spectrum.labels) + 1))
    centers = edges[:-1] + width / 2
    axes.stairs(spectrum.before[0], edges, fill=True, color=BEFORE_COLOR)
    for name, (fractions, errors) in spectrum.after.items():
        axes.stairs(fractions, edges, baseline=None, lw=1.4, **styles[name])
        color = styles[name]["color"]
        axes.vlines(centers, fractions - errors, fractions + errors, color=color, lw=0.7, alpha=0.6)
    labels = plotting.format_labels(spectrum.labels, LINE_LENGTH // 4)
    label_positions = centers[len(centers) - len(labels) :]
    if len(spectrum.edges):
        transform = axes.get_xaxis_transform()
        for position, label in zip(label_positions, labels, strict=True):
            label = label.replace("\n", "")
            axes.text(position, 1, label, rotation=90, ha="center", va="top", transform=transform)
    else:
        axes.set_xticks(label_positions, labels, rotation=90 * (len("".join(labels)) > LINE_LENGTH))
    fixed, efficiency = spectrum.point
    axes.set_title(f"{fixed} efficiency {efficiency:g}")
    axes.set(xlabel=plotting.format_labels([spectrum.spectator], LINE_LENGTH)[0], ylim=(0, None))
