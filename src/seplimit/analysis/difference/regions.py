"""Choose up to three regions in which the samples differ, and write them as cuts."""

from collections.abc import Iterator, Sequence
from math import floor, inf, log, log10
from numbers import Real
from typing import NamedTuple

import numpy as np

from seplimit._typing import Bools, Floats
from seplimit.analysis.difference.evidence import (
    BOX_SHARE,
    LOG_SIGNIFICANCE_LEVEL,
    Evidence,
    adjust_for_share,
    find_necessary_conditions,
)
from seplimit.data.sample import Sample
from seplimit.stats.box_axes import Condition
from seplimit.stats.box_scan import ORDER_SHARES, Box, compute_box_mask, refine_box, scan_boxes
from seplimit.stats.contrast import Contrast
from seplimit.utils.quoting import format_literal, quote_name

MAX_REGION_COUNT = 3
MIN_Z_RATIO = 0.9  # for a smaller region to replace the most significant one


class Cut(NamedTuple):
    """A condition in terms of the variable's values.

    Attributes
    ----------
    column, expression
        The index of the variable, and the condition in the expression language.
    lower, upper
        The exclusive and the inclusive bound. Both are NaN to select NaN.
    """

    column: int
    expression: str
    lower: float
    upper: float

    def compute_mask(self, x: Floats) -> Bools:
        """Evaluate the condition.

        Parameters
        ----------
        x : array of shape (rows, columns)
            Encoded events.

        Returns
        -------
        array of shape (rows,)
            True where `expression` is.
        """
        values = x[:, self.column]
        if np.isnan(self.lower):
            return np.isnan(values)
        return ((values > self.lower) | (self.lower == -inf)) & (values <= self.upper)


def find_regions(
    contrast: Contrast, evidence: Evidence
) -> Iterator[tuple[tuple[Condition, ...], float]]:
    """Refine the most significant box, and scan the rows outside it for the next.

    Parameters
    ----------
    contrast, evidence
        The two samples, and the result of the first scan.

    Yields
    ------
    conditions : tuple of Condition
        The box.
    log_p_value : float
        Of the box before its refinement, or of the variable that it is the best interval of.
    """
    axes = list(evidence.marginals)
    marginals = dict(evidence.marginals)

    def get_log_p_value(box: Box) -> float:
        log_p_value = adjust_for_share(box.log_p_value, BOX_SHARE)
        within_axis = box.log_p_value + log(ORDER_SHARES[1] / len(axes))
        if len(box.conditions) == 1 and within_axis < LOG_SIGNIFICANCE_LEVEL:
            return min(log_p_value, marginals.get(box.conditions[0].axis, 0.0))
        return log_p_value

    log_p_value = -inf
    for index in range(MAX_REGION_COUNT if axes else 0):
        boxes = scan_boxes(contrast, axes) if index else evidence.boxes
        box = min(boxes, key=get_log_p_value)
        if (log_p_value := max(log_p_value, get_log_p_value(box))) >= LOG_SIGNIFICANCE_LEVEL:
            return
        conditions = refine_box(contrast, _choose_conditions(contrast, box, boxes, len(axes)))
        if len(conditions) == 1:
            conditions = _prefer_smaller_side(contrast, conditions[0])
            marginals.pop(conditions[0].axis, None)
        yield conditions, log_p_value
        if (remainder := contrast.reweight(~compute_box_mask(conditions))) is None:
            return
        contrast = remainder


def convert_to_cuts(sample: Sample, conditions: Sequence[Condition]) -> list[Cut]:
    """Choose short numbers for the bounds of a box.

    Parameters
    ----------
    sample
        The events that were binned.
    conditions
        The box.

    Returns
    -------
    list of Cut
        One for each condition. Each bound lies in the gap between the events on its two sides.
    """
    cuts: list[Cut] = []
    for index, (axis, start, stop) in enumerate(conditions):
        name = quote_name(sample.names[axis.column])
        categories = sample.encoding.categories.get(sample.names[axis.column])
        masks = [cut.compute_mask(sample.x) for cut in cuts]
        masks += [condition.compute_mask() for condition in conditions[index + 1 :]]
        rows = np.logical_and.reduce([axis.bins > 0, *masks])
        values, bins = sample.x[rows, axis.column], axis.bins[rows]
        if start == 0:
            lower = upper = np.nan
            is_text = categories is not None and not all(isinstance(c, Real) for c in categories)
            expression = f'!({name} != "")' if is_text else f"isnan({name})"
        elif categories is not None:
            upper = sample.x[np.argmax(axis.bins == start), axis.column]
            lower = upper - 1
            expression = f"{name} == {format_literal(categories[int(upper)])}"
        else:
            lower = _choose_bound(values, bins < start, -inf)
            upper = _choose_bound(values, bins < stop, inf)
            bounds = [(">", lower), ("<=", upper)]
            terms = [f"{name} {sign} {format_literal(b)}" for sign, b in bounds if abs(b) < inf]
            expression = " && ".join(terms) or f"!isnan({name})"
        cuts.append(Cut(axis.column, expression, float(lower), float(upper)))
    return cuts


def _choose_conditions(
    contrast: Contrast, best: Box, boxes: list[Box], axis_count: int
) -> list[Condition]:
    """Prefer a box with further necessary conditions, if it differs about as much as `best`."""
    conditions = list(find_necessary_conditions(contrast, best.conditions, axis_count))
    for box in boxes:
        axes = {condition.axis for condition in conditions}
        is_extension = axes < {condition.axis for condition in box.conditions}
        if is_extension and box.z_score >= MIN_Z_RATIO * best.z_score:
            necessary = find_necessary_conditions(contrast, box.conditions, axis_count)
            if len(necessary) == len(box.conditions):
                conditions = list(necessary)
    return conditions


def _prefer_smaller_side(contrast: Contrast, condition: Condition) -> tuple[Condition, ...]:
    """Replace an interval that holds most rows by a tail outside it, if that differs as much."""
    axis, start, stop = condition
    if axis.is_categorical or start == 0 or axis.counts[start:stop].sum() <= len(axis.bins) / 2:
        return (condition,)
    tails = Condition(axis, 1, start), Condition(axis, stop, len(axis.counts))
    z_scores = {c: contrast.compare_fractions(c.compute_mask()) for c in (condition, *tails)}
    z_scores[condition] *= MIN_Z_RATIO
    return (max(z_scores, key=z_scores.__getitem__),)


def _choose_bound(values: Floats, is_below: Bools, default: float) -> float:
    """Return the shortest decimal well inside a gap, so that float32 compares in the same way."""
    if is_below.all() or not is_below.any():
        return default
    low, high = float(values[is_below].max()), float(values[~is_below].min())
    low = low if low > -inf else min(high, 0) * 2 - 1
    high = high if high < inf else max(low, 0) * 2 + 1
    middle, half_gap = low / 2 + high / 2, high / 2 - low / 2
    first_decimal = -floor(log10(half_gap)) - 1 if half_gap else 0
    bounds = (round(middle, first_decimal + offset) for offset in range(3))
    return next((bound + 0.0 for bound in bounds if abs(bound - middle) < 0.9 * half_gap), low)
