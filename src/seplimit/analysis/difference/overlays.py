"""Histograms of both samples, and their drawing above their ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from seplimit._typing import Bools, Floats
from seplimit.analysis.result import Axes, Figure
from seplimit.reporting.formatting import shorten_names
from seplimit.stats.contrast import Contrast

MIN_BIN_COUNT = 6
MAX_BIN_COUNT = 30
OVERFLOW_FRACTION = 0.001  # on each side, which the outer bins include
# Of the rows in one bin, or of empty bins, as beside a sentinel. Beyond it, bins are quantiles.
MAX_FRACTION = 0.6
MAX_TICK_COUNT = 6
MAX_RATIO = 3.0
MAX_BAND_WIDTH = 0.25
PANEL_SIZE = (4.4, 3.9)  # inches


@dataclass(frozen=True, eq=False)
class Overlay:
    """The distribution of one variable in both samples.

    Attributes
    ----------
    label, selection
        The variable, and the cut on other variables, which may be empty.
    edges
        The bin edges on the horizontal axis.
    fractions, errors : arrays of shape (2, bins)
        The fraction of each whole sample in each bin, and its standard error.
    ticks
        Labels by position, if the axis is not linear in the variable.
    has_missing_bin
        Whether the last bin holds NaN.
    span
        The range of a region on the horizontal axis, if there is one.
    """

    label: str
    selection: str
    edges: Floats
    fractions: Floats
    errors: Floats
    ticks: dict[float, str]
    has_missing_bin: bool
    span: tuple[float, float] | None

    @classmethod
    def from_values(
        cls,
        contrast: Contrast,
        values: Floats,
        labels: tuple[str, str],
        categories: pd.Index | None = None,
        is_selected: Bools | None = None,
        is_in_region: Bools | None = None,
    ) -> Self:
        """Fill the histograms.

        Parameters
        ----------
        contrast, values
            The two samples, and the variable's value in each row.
        labels
            The attributes `label` and `selection`.
        categories
            The names of the values, if they are codes.
        is_selected, is_in_region : arrays of shape (rows,), optional
            The rows to include, and those of the region to mark.

        Returns
        -------
        Overlay
            The histograms.
        """
        rows = np.arange(len(values)) if is_selected is None else np.flatnonzero(is_selected)
        is_missing = np.isnan(values[rows])
        y = contrast.y[rows]
        bin_count = int(np.clip(np.sqrt(min(y.sum(), (~y).sum())), MIN_BIN_COUNT, MAX_BIN_COUNT))
        positions = np.zeros(len(rows))
        positions[~is_missing], edges, ticks = _place_values(
            values[rows][~is_missing], categories, bin_count
        )
        positions = positions.clip(edges[0], np.nextafter(edges[-1], -np.inf))
        if is_missing.any():
            edges = np.append(edges, 2 * edges[-1] - edges[-2])
            positions[is_missing] = edges[-2:].mean()
        bin_count = len(edges) - 1
        cells = np.digitize(positions, edges[1:-1]) + bin_count * ~y
        weights = contrast.weights[rows]
        if contrast.groups is not None:  # the rows of a group in one bin fluctuate together
            keys, inverse = np.unique(
                contrast.groups[rows] * 2 * bin_count + cells, return_inverse=True
            )
            cells, weights = keys % (2 * bin_count), np.bincount(inverse, weights)
        fractions, variances = (
            np.bincount(cells, terms, 2 * bin_count).reshape(2, -1)
            for terms in (weights, weights**2)
        )
        span = None
        if is_in_region is not None and len(inside := positions[is_in_region[rows]]):
            outer_edges = edges[
                np.digitize([inside.min(), inside.max()], edges[1:-1]) + np.r_[0, 1]
            ]
            is_narrow = np.ptp(inside) < edges[1] - edges[0]
            span = tuple(outer_edges) if ticks or is_narrow else (inside.min(), inside.max())
        errors = np.sqrt(variances)
        return cls(*labels, edges, fractions, errors, ticks, bool(is_missing.any()), span)

    def draw_distributions(self, axes: Axes, sample_names: Sequence[str]) -> None:
        """Draw the first sample as points over the histogram of the second.

        Parameters
        ----------
        axes, sample_names
            The axes to draw on, and the names for the legend.
        """
        from seplimit.reporting.plotting import LIMIT_COLOR, format_labels

        handles: list[Any] = [
            axes.errorbar(self._centers, self.fractions[0], self.errors[0], **_POINT_STYLE),
            axes.stairs(self.fractions[1], self.edges, fill=True, color=LIMIT_COLOR, alpha=0.3),
        ]
        axes.stairs(self.fractions[1], self.edges, color=LIMIT_COLOR)
        top = max((self.fractions + self.errors).max(), 1e-9)
        axes.set(ylabel="fraction of the sample", ylim=(min(0, self.fractions.min()), 1.35 * top))
        axes.legend(handles, format_labels(sample_names, 28), loc="upper right", fontsize=8)
        if self.selection:
            axes.set_title(format_labels([f"where {self.selection}"], 56)[0], fontsize=8)
        self._draw_horizontal_axis(axes)

    def draw_ratio(self, axes: Axes) -> None:
        """Draw the first sample over the second. A triangle marks a ratio beyond the axis.

        Parameters
        ----------
        axes
            The axes to draw on.
        """
        from seplimit.reporting.plotting import LIMIT_COLOR

        reference = np.where(self.fractions[1] > 0, self.fractions[1], np.nan)
        ratios = self.fractions[0] / reference
        errors, band = self.errors / reference
        axes.axhline(1, color=LIMIT_COLOR, lw=1)
        axes.bar(self._centers, 2 * band, np.diff(self.edges), 1 - band, fc=(LIMIT_COLOR, 0.2))
        axes.errorbar(self._centers, ratios, errors, **_POINT_STYLE)
        is_precise = band < MAX_BAND_WIDTH  # sparse tails must not set the range
        deviations = (np.abs(ratios - 1) + errors)[is_precise]
        top = min(MAX_RATIO, 1 + 1.15 * deviations.max()) if deviations.any() else MAX_RATIO
        bottom = max(-0.12, 2 - top)
        is_above = (self.fractions[0] > 0) & ~(ratios < top)
        for mask, height, marker in ((is_above, 0.95, "k^"), (ratios < bottom, 0.05, "kv")):
            heights = np.full(mask.sum(), height)
            axes.plot(self._centers[mask], heights, marker, transform=axes.get_xaxis_transform())
        axes.set(ylabel="ratio", ylim=(bottom, top))
        self._draw_horizontal_axis(axes)

    @property
    def _centers(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    def _draw_horizontal_axis(self, axes: Axes) -> None:
        from seplimit.reporting.plotting import AFTER_COLOR, format_labels

        if self.span:
            axes.axvspan(*self.span, color=AFTER_COLOR, alpha=0.12, lw=0)
        axes.set(xlim=self.edges[[0, -1]], xlabel=format_labels([self.label], 44)[0])
        ticks = self.ticks
        if self.has_missing_bin:
            last = self.edges[0] + 0.9 * np.ptp(self.edges)
            positions = [tick for tick in axes.get_xticks() if self.edges[0] <= tick <= last]
            ticks = (ticks or {tick: f"{tick:g}" for tick in positions}) | {
                self._centers[-1]: "NaN"
            }
        if ticks:
            labels = format_labels(ticks.values())
            is_crowded = len(labels) * max(map(len, labels)) > 48
            axes.set_xticks(list(ticks), labels, rotation=90 * is_crowded, fontsize=9 - is_crowded)


_POINT_STYLE: dict[str, Any] = {"fmt": "o", "color": "black", "ms": 3, "elinewidth": 0.9}


def draw_overlays(figure: Figure, overlays: Sequence[Overlay], sample_names: Sequence[str]) -> None:
    """Draw each overlay above its ratio, in two columns.

    Parameters
    ----------
    figure
        An empty figure, which is resized.
    overlays, sample_names
        At least one overlay, and the names for the legends.
    """
    column_count = min(2, len(overlays))
    row_count = -(-len(overlays) // column_count)
    width = PANEL_SIZE[0] * max(column_count, 1.4)
    figure.set_size_inches(width, PANEL_SIZE[1] * row_count)
    grid = figure.add_gridspec(2 * row_count, column_count, height_ratios=[2.4, 1] * row_count)
    for index, overlay in enumerate(overlays):
        row, column = divmod(index, column_count)
        upper = figure.add_subplot(grid[2 * row, column])
        overlay.draw_distributions(upper, sample_names)
        upper.set_xlabel("")
        upper.tick_params(labelbottom=False)
        overlay.draw_ratio(figure.add_subplot(grid[2 * row + 1, column]))


def _place_values(
    values: Floats, categories: pd.Index | None, bin_count: int
) -> tuple[Floats, Floats, dict[float, str]]:
    """Return each value's position on the horizontal axis, the bin edges, and any tick labels."""
    levels, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    if categories is not None or len(levels) <= MAX_BIN_COUNT:
        shown = np.sort(np.argsort(-counts, kind="stable")[:MAX_BIN_COUNT])
        names = [f"{v:g}" if categories is None else categories[int(v)] for v in levels[shown]]
        names = shorten_names(names, 14) + ["other"] * (len(shown) < len(levels))
        slots = np.full(len(levels), len(shown))
        slots[shown] = np.arange(len(shown))
        step = 1 if categories is not None else max(1, -(-len(names) // (2 * MAX_TICK_COUNT)))
        ticks = {float(index): names[index] for index in range(0, len(names), step)}
        return slots[positions], np.arange(max(1, len(names)) + 1) - 0.5, ticks
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite, [OVERFLOW_FRACTION, 1 - OVERFLOW_FRACTION], method="nearest")
    edges = np.linspace(low, high, bin_count + 1)
    if np.all(finite == finite.round()):  # every bin needs the same number of integers
        step = max(1, np.ceil((high - low + 1) / bin_count))
        edges = low - 0.5 + step * np.arange(np.ceil((high - low + 1) / step) + 1)
    bin_counts = np.histogram(finite, edges)[0]
    if low < high and max(bin_counts.max() / len(finite), np.mean(bin_counts == 0)) < MAX_FRACTION:
        return values, edges, {}
    bounds = np.unique(np.quantile(finite, np.arange(bin_count) / bin_count, method="lower"))
    bounds = np.union1d(bounds, levels[:-1][counts[:-1] > len(values) / bin_count])
    bounds = np.union1d(bounds, levels[1:][counts[:-1] > len(values) / bin_count])
    step = -(-len(bounds) // MAX_TICK_COUNT)
    ticks = {float(index): f"{bounds[index]:.3g}" for index in range(0, len(bounds), step)}
    return np.digitize(values, bounds[1:]) + 0.5, np.arange(len(bounds) + 1.0), ticks
