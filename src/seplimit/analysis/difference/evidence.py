"""Run the tests that need no learner, and attribute their evidence to variables.

Each family of tests has a share of the significance level, and the p-value is the smallest one
after dividing by the share. That is valid for any dependence between the families.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import expm1, log, log1p
from typing import Self

import numpy as np

from seplimit.analysis.difference.product_scan import Interaction, scan_products
from seplimit.analysis.difference.result import MIN_P_VALUE, SIGNIFICANCE_LEVEL
from seplimit.analysis.difference.smooth_tests import run_smooth_tests
from seplimit.stats.box_axes import Axis, Condition
from seplimit.stats.box_scan import Box, compute_box_mask, scan_boxes
from seplimit.stats.contrast import Contrast, compute_log_p_value

SMOOTH_SHARE = 0.85
BOX_SHARE = 0.08
PRODUCT_SHARE = 0.05
LEARNER_SHARE = 0.02
LOG_SIGNIFICANCE_LEVEL = log(SIGNIFICANCE_LEVEL)


@dataclass(frozen=True)
class Evidence:
    """Logarithms of p-values, each adjusted for all four families.

    Attributes
    ----------
    log_p_value
        The smallest of the smooth tests, the boxes and the products.
    marginals
        That of each variable alone, the strongest first.
    interactions
        The significant ones. Each is about its first variable, given the others.
    boxes
        The result of `scan_boxes`, whose p-values are adjusted only for that family.
    """

    log_p_value: float
    marginals: dict[Axis, float]
    interactions: list[Interaction]
    boxes: list[Box]

    @classmethod
    def collect(cls, contrast: Contrast, axes: list[Axis], seed: int) -> Self:
        """Run the tests.

        Parameters
        ----------
        contrast
            The two samples.
        axes
            The variables, none of them constant.
        seed
            Seed of the resampling.

        Returns
        -------
        Evidence
            A p-value of 1 if there is no variable.
        """
        if not axes:
            return cls(0.0, {}, [], [])
        smooth = run_smooth_tests(contrast, axes, np.random.default_rng(seed))
        boxes = scan_boxes(contrast, axes)
        marginals = {
            axis: adjust_for_share(log_p_value, SMOOTH_SHARE)
            for axis, log_p_value in zip(axes, smooth.marginal_log_p_values, strict=True)
        }
        interactions: list[Interaction] = []
        for box in boxes:
            log_p_value = adjust_for_share(box.log_p_value, BOX_SHARE)
            if len(box.conditions) == 1:
                axis = box.conditions[0].axis
                marginals[axis] = min(marginals[axis], log_p_value)
            elif log_p_value < LOG_SIGNIFICANCE_LEVEL:
                necessary = find_necessary_conditions(contrast, box.conditions, len(axes))
                values = {term.axis: max(log_p_value, value) for term, value in necessary.items()}
                interactions += _split_interaction(values)
        marginals = dict(sorted(marginals.items(), key=lambda item: item[1]))
        log_p_values = [
            adjust_for_share(smooth.log_p_value, SMOOTH_SHARE),
            adjust_for_share(boxes[0].log_p_value, BOX_SHARE),
        ]
        for product in scan_products(contrast, list(marginals)):
            log_p_values.append(adjust_for_share(product.log_p_value, PRODUCT_SHARE))
            if log_p_values[-1] < LOG_SIGNIFICANCE_LEVEL:
                interactions += _split_interaction(dict.fromkeys(product.axes, log_p_values[-1]))
        interactions.sort(key=lambda interaction: interaction.log_p_value)
        return cls(min(log_p_values), marginals, interactions, boxes)


def adjust_for_share(log_p_value: float, share: float) -> float:
    """Divide a p-value by its share, in Šidák's form, which approaches 1 smoothly.

    Parameters
    ----------
    log_p_value, share
        The logarithm of a family's p-value, and the family's share of the significance level.

    Returns
    -------
    float
        The logarithm of the adjusted p-value, at most 0.
    """
    if log_p_value < -30:
        return float(log_p_value - log(share))
    return log(-expm1(log1p(-np.exp(log_p_value)) / share)) if log_p_value < -1e-9 else 0.0


def convert_to_p_value(log_p_value: float) -> float:
    """Convert a log p-value for a result.

    Parameters
    ----------
    log_p_value
        The natural logarithm.

    Returns
    -------
    float
        A p-value from `MIN_P_VALUE` to 1.
    """
    return max(MIN_P_VALUE, float(np.exp(min(0, log_p_value))))


def find_necessary_conditions(
    contrast: Contrast, conditions: tuple[Condition, ...], axis_count: int
) -> dict[Condition, float]:
    """Drop the conditions that make no significant difference among the rows that pass the others.

    Parameters
    ----------
    contrast, conditions
        The two samples, and a box in which they differ.
    axis_count
        The number of variables that were searched.

    Returns
    -------
    dict
        At least one condition, each with the log p-value of that test, adjusted for its choice.
    """
    log_p_values = dict.fromkeys(conditions, 0.0)
    if len(conditions) == 1:
        return log_p_values
    for condition in conditions:
        others = [other for other in conditions if other != condition]
        if restricted := contrast.reweight(compute_box_mask(others)):
            z_score = restricted.compare_fractions(condition.compute_mask())
            choice_count = axis_count * len(condition.axis.coarse_intervals.starts)
            log_p_values[condition] = compute_log_p_value(z_score) + log(choice_count)
    weakest = max(conditions, key=log_p_values.__getitem__)
    if log_p_values[weakest] < LOG_SIGNIFICANCE_LEVEL:
        return log_p_values
    others = [other for other in conditions if other != weakest]
    return find_necessary_conditions(contrast, tuple(others), axis_count)


def _split_interaction(log_p_values: dict[Axis, float]) -> Iterator[Interaction]:
    for axis, log_p_value in log_p_values.items():
        if partners := [other for other in log_p_values if other is not axis]:
            yield Interaction((axis, *partners), log_p_value)
