"""Robust scaling of the inputs of the paper's networks and the classic discriminants."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seplimit._typing import Floats, Ints

FIT_ROW_COUNT = 20_000
MAX_VALUE_FRACTION = 0.05  # of the rows; keeps a sentinel or point mass from setting the scale
NORMAL_CENTRAL_RANGE = 1.7  # standard deviations between the 20% and 80% quantiles of a Gaussian
LINEAR_RANGE = 1.5  # in units of the scale; beyond it, the output is logarithmic
MAX_ABS_OUTPUT = 1e15  # keeps sums of squares finite in single precision


@dataclass(frozen=True)
class RobustScaler:
    """Center and scale columns by their quantiles. A missing value becomes 0 and an indicator.

    Attributes
    ----------
    center, scale : arrays of shape (features,)
        The median, and the standard deviation that the central quantiles imply.
    flagged_columns
        Indices of the columns that get a missing-value indicator.
    """

    center: Floats
    scale: Floats
    flagged_columns: Ints

    @classmethod
    def fit(cls, x: Floats) -> Self:
        """Fit the scaler.

        Parameters
        ----------
        x : array of shape (rows, features)
            The training events.

        Returns
        -------
        RobustScaler
            The fitted scaler.
        """
        center = np.zeros(x.shape[1])
        scale = np.ones(x.shape[1])
        for column, values in enumerate(x[:: max(1, len(x) // FIT_ROW_COUNT)].T):
            distinct_values, counts = np.unique(values[np.isfinite(values)], return_counts=True)
            if len(distinct_values) > 1:
                max_count = max(1, int(MAX_VALUE_FRACTION * counts.sum()))
                # Differences of halved values cannot overflow.
                halves = np.repeat(distinct_values, np.minimum(counts, max_count)) / 2
                low, median, high = np.quantile(halves, [0.2, 0.5, 0.8])
                center[column] = 2 * median
                scale[column] = (high - low) / (NORMAL_CENTRAL_RANGE / 2) or np.ptp(halves)
        return cls(center, scale, np.flatnonzero(~np.isfinite(x).all(axis=0)))

    def transform_linear(self, x: Floats) -> Floats:
        """Scale without compressing the tails, so that a Gaussian stays Gaussian.

        Parameters
        ----------
        x : array of shape (rows, features)
            The events to scale.

        Returns
        -------
        array of shape (rows, features + flagged columns)
            The scaled columns, then the indicators.
        """
        is_finite = np.isfinite(x)
        with np.errstate(over="ignore"):
            scaled = np.clip((x - self.center) / self.scale, -MAX_ABS_OUTPUT, MAX_ABS_OUTPUT)
        return np.hstack([np.where(is_finite, scaled, 0), ~is_finite[:, self.flagged_columns]])

    def transform(self, x: Floats) -> Floats:
        """Scale, and compress the tails with an inverse hyperbolic sine.

        Parameters
        ----------
        x : array of shape (rows, features)
            The events to scale.

        Returns
        -------
        array of shape (rows, features + flagged columns)
            The scaled columns, then the indicators.
        """
        return LINEAR_RANGE * np.arcsinh(self.transform_linear(x) / LINEAR_RANGE)
