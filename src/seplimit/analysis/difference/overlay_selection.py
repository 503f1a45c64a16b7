"""Choose the distributions that the figure shows."""

from collections.abc import Iterator

import numpy as np

from seplimit.analysis.difference.evidence import LOG_SIGNIFICANCE_LEVEL, Evidence
from seplimit.analysis.difference.overlays import Overlay
from seplimit.analysis.difference.regions import Cut, convert_to_cuts
from seplimit.data.sample import Sample
from seplimit.stats.box_axes import Axis, Condition
from seplimit.stats.contrast import Contrast

MIN_OVERLAY_COUNT = 2  # filled up with the variables that come closest to differing


def generate_overlays(
    sample: Sample, contrast: Contrast, evidence: Evidence, regions: list[list[Cut]]
) -> Iterator[Overlay]:
    """Show each side of each region within the other sides, then the remaining variables.

    Parameters
    ----------
    sample, contrast, evidence
        The events, their weights and the result of the tests.
    regions
        The cuts of each region.

    Yields
    ------
    Overlay
        The most informative first.
    """

    def build_overlay(column: int, others: list[Cut], cut: Cut | None = None) -> Overlay:
        shown_columns.add(column)
        name = sample.names[column]
        masks = [other.compute_mask(sample.x) for other in others]
        return Overlay.from_values(
            contrast,
            sample.x[:, column],
            (str(name), " && ".join(other.expression for other in others)),
            sample.encoding.categories.get(name),
            np.logical_and.reduce(masks) if masks else None,
            cut and cut.compute_mask(sample.x),
        )

    shown_columns: set[int] = set()
    for cuts in regions:
        new_cuts = [cut for cut in cuts if cut.column not in shown_columns]
        for cut in new_cuts or cuts[1:2]:
            yield build_overlay(cut.column, [other for other in cuts if other is not cut], cut)
    findings = [((axis,), value) for axis, value in evidence.marginals.items()]
    for (axis, *partners), value in sorted([*findings, *evidence.interactions], key=lambda f: f[1]):
        if value >= LOG_SIGNIFICANCE_LEVEL and (regions or len(shown_columns) >= MIN_OVERLAY_COUNT):
            return
        if axis.column not in shown_columns:
            cuts = convert_to_cuts(sample, [*map(_get_upper_part, partners)])
            yield build_overlay(axis.column, cuts)


def _get_upper_part(axis: Axis) -> Condition:
    """Select the last category, or about the upper third, in which a changed dependence shows."""
    last_bin = len(axis.counts) - 1
    start = min(last_bin, 1 + int(np.searchsorted(axis.ranks[1:], 2 / 3)))
    return Condition(axis, last_bin if axis.is_categorical else start, last_bin + 1)
