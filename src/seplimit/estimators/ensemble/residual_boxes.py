"""Find small regions that the ensemble missed, such as a dead patch that one class lacks.

Learners see too few events there to leave their smooth fit, so the learning curve is flat. A
scan of the out-of-fold residuals finds such a region from a few dozen events.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from seplimit._typing import Floats
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.stats.box_axes import build_axes
from seplimit.stats.box_scan import compute_box_mask, refine_box, scan_boxes
from seplimit.stats.contrast import Contrast
from seplimit.stats.paired_estimate import compute_pointwise_information
from seplimit.utils.parallel import limit_native_threads

logger = logging.getLogger(__name__)

MAX_P_VALUE = 0.04  # Bonferroni's bound for overlapping boxes, of which chance reaches about half
LOWER_BOUND_P_VALUE = 0.001
MAX_BOX_COUNT = 6
MIN_GAIN_BITS = 0.001  # of a box, for the scan to be repeated
MAX_ROW_COUNT = 60_000  # a region that needs more rows to be found is worth less than 0.001 bit
LOGIT_OFFSETS = (0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6)  # of either sign


class MissedInformation(NamedTuple):
    """The bits that a constant offset in each box adds to the logits.

    Attributes
    ----------
    gain, error
        The in-sample gain and its standard error.
    min_gain
        A lower bound that allows for the choice of the boxes.
    """

    gain: float = 0.0
    error: float = 0.0
    min_gain: float = 0.0


def estimate_missed_information(
    prepared: PreparedSample, columns: Sequence[int], logits: Floats
) -> MissedInformation:
    """Correct the logits in one significant box after another.

    Parameters
    ----------
    prepared
        The sample.
    columns
        Indices of the usable columns that a box may bound.
    logits : array of shape (rows,)
        The ensemble's out-of-fold predictions.

    Returns
    -------
    MissedInformation
        Zero if no box is significant.
    """
    if not columns:
        return MissedInformation()
    rows = prepared.splitter.subsample_indices(MAX_ROW_COUNT)
    y, weights, groups = prepared.get_targets(rows)
    if min(weights[y].sum(), weights[~y].sum()) <= 0:
        return MissedInformation()
    axes = build_axes(prepared.sample, columns, rows)
    logits = logits[rows]
    initial_terms = compute_pointwise_information(logits, y)
    offsets = np.r_[0, LOGIT_OFFSETS, np.negative(LOGIT_OFFSETS)][:, None]
    min_gain = 0.0
    with limit_native_threads():
        contrast = Contrast.from_arrays(y, weights, groups, axes)
        for _ in range(MAX_BOX_COUNT if axes else 0):
            # Weighted by the other class's probability, the classes are equal for exact logits.
            probabilities = expit(np.where(y, logits, -logits))
            if (residuals := contrast.reweight(1 - probabilities, probabilities)) is None:
                break
            box = scan_boxes(residuals, axes)[0]
            if box.log_p_value > np.log(MAX_P_VALUE):
                break
            mask = compute_box_mask(refine_box(residuals, box.conditions))
            gains = compute_pointwise_information(logits[mask] + offsets, y[mask]) @ weights[mask]
            logits[mask] += offsets[gains.argmax()]
            gain = gains.max() - gains[0]
            # The part of z² that a search among equal classes could reach.
            excess = 2 * (np.log(LOWER_BOUND_P_VALUE) - box.log_p_value)
            chance_fraction = np.clip(1 - excess / box.z_score**2, 0, 1)
            min_gain += gain * (1 - np.sqrt(chance_fraction)) ** 2
            names = [prepared.sample.names[condition.axis.column] for condition in box.conditions]
            logger.info("The ensemble missed %.4f bit in a box in %s", gain, names)
            if gain < MIN_GAIN_BITS:
                break
    estimate = prepared.make_estimate(
        compute_pointwise_information(logits, y) - initial_terms, rows
    )
    return MissedInformation(estimate.value, estimate.error, float(min_gain))
