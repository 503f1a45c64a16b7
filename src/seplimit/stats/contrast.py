"""The z-score of a difference between two weighted samples, in a feature's mean or in a region.

A variance that is estimated from the observed weights is too small wherever one sample happens to
lack its rare, heavy events. So each row also has a counterpart: the weight that an event of the
other sample would have at the same position. For unweighted samples this gives the pooled variance
and the binomial test.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_ndtr, xlogy

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.splitting import draw_fixed_subsample
from seplimit.data.weights import balance_weights, compute_effective_size
from seplimit.stats.box_axes import Axis

# This mixture of the null model's variance with the observed one cancels the skewness to first
# order, as a likelihood ratio does.
NULL_VARIANCE_SHARE = 2 / 3
MIN_RELATIVE_VARIANCE = 1e-9  # above the rounding errors where paired events cancel
MAX_WEIGHT_MODEL_ROW_COUNT = 20_000
RIDGE_EVENTS_PER_COEFFICIENT = 0.25


@dataclass(frozen=True, eq=False)
class Contrast:
    """Two samples to compare. A unit is a group, or a row if there are no groups.

    Attributes
    ----------
    y
        True for the rows of the first sample.
    weights
        Weights that sum to 1 in each sample, and may be negative.
    counterparts
        For each row, the weight of a unit of the other sample, per row of a unit of its own.
    groups
        Each row's group, numbered from 0 without gaps, or None.
    """

    y: Bools
    weights: Floats
    counterparts: Floats
    groups: Ints | None

    @classmethod
    def from_arrays(
        cls, y: Bools, weights: Floats | None, groups: Ints | None, axes: list[Axis]
    ) -> Self:
        """Normalize the weights, and model the counterparts.

        Parameters
        ----------
        y, weights, groups : arrays of shape (rows,)
            The first sample's mask, optional weights and optional group numbers.
        axes
            The variables on which the weights may depend.

        Returns
        -------
        Contrast
            The two samples.
        """
        weights = 2 * balance_weights(y, weights)
        groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
        contrast = cls(y, weights, np.zeros(len(y)), groups)
        for mask in (y, ~y):
            magnitudes = _model_weight_magnitudes(axes, np.abs(weights), mask)
            unit_weights = contrast.sum_units(weights * mask)
            other_sizes = contrast.sum_units(1.0 * ~mask)
            scale = unit_weights @ unit_weights * other_sizes.sum() / (other_sizes @ other_sizes)
            contrast.counterparts[~mask] = scale * magnitudes[~mask]
        if groups is not None:  # a group in both samples could have the opposite net weight
            nets = contrast._unit_totals
            opposites = np.where(nets > 0, *contrast._paired_scales) * np.sign(nets)
            per_row = (opposites / np.bincount(groups))[groups] * np.where(y, 1, -1)
            np.copyto(contrast.counterparts, per_row, where=contrast._unit_sides[groups] == 0)
        return contrast

    @cached_property
    def signed_weights(self) -> Floats:
        """The weights, negated in the second sample."""
        return np.where(self.y, self.weights, -self.weights)

    @cached_property
    def row_variances(self) -> Floats:
        """Additive variances that ignore the groups, by which a scan ranks its candidates."""
        null_variances = np.maximum(0, self.weights * self.counterparts)
        return NULL_VARIANCE_SHARE * null_variances + (1 - NULL_VARIANCE_SHARE) * self.weights**2

    def sum_units(self, values: Floats) -> Floats:
        """Sum over the rows of each unit.

        Parameters
        ----------
        values : array of shape (rows,) or (rows, features)
            The terms.

        Returns
        -------
        array of shape (units,) or (units, features)
            The sums.
        """
        return values if self.groups is None else self._group_matrix @ values

    def reweight(
        self, factors: Floats | Bools, other_factors: Floats | Bools | None = None
    ) -> Self | None:
        """Multiply the weights, and normalize each sample again.

        Parameters
        ----------
        factors : array of shape (rows,)
            The factor of each row. A mask restricts the comparison to some rows.
        other_factors : array of shape (rows,), optional
            The factor that each row would get in the other sample; `factors` by default.

        Returns
        -------
        Contrast or None
            None if a sample has no positive total left.
        """
        weights = self.weights * factors
        totals = np.bincount(self.y, weights, 2)
        if totals.min() <= 0:
            return None
        counterparts = self.counterparts * (factors if other_factors is None else other_factors)
        counterparts /= np.where(self.y, *totals)
        weights /= np.where(self.y, *totals[::-1])
        return replace(self, weights=weights, counterparts=counterparts)

    def compare_means(self, features: Floats) -> tuple[Floats, Floats]:
        """Test the means of features of order 1.

        Parameters
        ----------
        features : array of shape (rows, features)
            Functions of the variables.

        Returns
        -------
        z_scores : array of shape (features,)
            Positive where the first sample has the larger mean.
        deviations : array of shape (units, features)
            Each unit's term of the difference of the means, in float32.
        """
        pooled_weights, signed_weights, signed_counterparts = self._float32_weights
        centered = features.astype(np.float32, copy=False)
        centered = centered - pooled_weights @ centered
        deviations = self.sum_units(centered * signed_weights[:, None])
        counterparts = self.sum_units(np.multiply(centered, signed_counterparts[:, None], centered))
        observed = np.einsum("ij,ij->j", deviations, deviations, dtype=float)
        null = np.einsum("ij,ij->j", deviations, counterparts, dtype=float)
        # The observed variance is valid asymptotically even if the counterparts are too small.
        variances = observed + NULL_VARIANCE_SHARE * np.maximum(0, null - observed)
        variances += MIN_RELATIVE_VARIANCE * self._sample_variances.sum()
        variances *= self._centering_correction
        return deviations.sum(axis=0, dtype=float) / np.sqrt(variances), deviations

    def compare_fractions(self, mask: Bools) -> float:
        """Test the fraction in a region by the likelihood ratio of two scaled Poisson counts.

        Parameters
        ----------
        mask : array of shape (rows,)
            The rows in the region, which may hold few events or none of one sample.

        Returns
        -------
        float
            The absolute z-score.
        """
        fraction = self._pooled_weights @ mask
        if fraction > 0.5:
            mask, fraction = ~mask, 1 - fraction
        nets = self.sum_units(self.signed_weights * mask)
        counterparts = self.sum_units(self.counterparts * mask)
        # A group in both samples counts for the one that it favors, as in McNemar's test.
        sides = np.where(is_paired := self._unit_sides == 0, np.sign(nets), self._unit_sides)
        counterparts[is_paired] = np.maximum(np.abs(nets[is_paired]), max(self._paired_scales))
        weights = nets * sides
        sums, squares, null_squares = (
            np.maximum(0, np.bincount(sides > 0, weights * factors, 2))
            for factors in (1, weights, counterparts)
        )
        if squares.sum() <= MIN_RELATIVE_VARIANCE * self._sample_variances.sum() * fraction:
            return 0.0
        tiny = np.finfo(float).tiny
        sizes = np.maximum(sums, np.sqrt(squares)) + tiny
        scales = np.maximum(squares / sizes, (null_squares / sizes)[::-1])  # of one count
        if not scales.all():
            return 0.0
        counts = sums / scales
        expected = counts.sum() * scales[::-1] / scales.sum()
        excess = np.sign(counts - expected) * max(0, abs(counts[0] - expected[0]) - 0.5)
        counts = np.maximum(0, expected + excess)  # with a continuity correction
        deviance = 2 * xlogy(counts, counts / (expected + tiny)).sum()
        # Each sample was normalized, which removes variance or adds that of the other rows.
        poisson_variance = expected @ scales**2
        centered = nets - fraction * self._unit_totals
        variance = max(
            centered @ centered + (1 - fraction) ** 2 * (poisson_variance - squares.sum()),
            centered @ centered * min(1, poisson_variance / squares.sum()),
            poisson_variance / len(self.y),
        )
        ratio = poisson_variance / (variance * self._centering_correction + tiny)
        return float(np.sqrt(max(0, deviance) * ratio))

    @cached_property
    def _group_matrix(self) -> csr_array:
        row_count = len(self.y)
        return csr_array((np.ones(row_count, np.float32), (self.groups, np.arange(row_count))))

    @cached_property
    def _unit_sides(self) -> Floats:
        """1 for a unit of the first sample, -1 for one of the second, and 0 for one of both."""
        return np.sign(self.sum_units(1.0 * self.y)) - np.sign(self.sum_units(1.0 * ~self.y))

    @cached_property
    def _unit_totals(self) -> Floats:
        return self.sum_units(self.signed_weights)

    @cached_property
    def _paired_scales(self) -> list[float]:
        """The typical size of a negative and of a positive net weight of groups in both samples."""
        nets = self._unit_totals[self._unit_sides == 0]
        parts = (-nets[nets < 0], nets[nets > 0])
        return [part @ part / part.sum() if len(part) else 0.0 for part in parts]

    @cached_property
    def _sample_variances(self) -> Floats:
        """The inverse effective size of the first and the second sample."""
        masks = (self.y, ~self.y)
        return np.array([np.sum(self.sum_units(self.weights * mask) ** 2) for mask in masks])

    @cached_property
    def _pooled_weights(self) -> Floats:
        """Weights that sum to 1, for the most precise mean if the samples are equal."""
        shares = self._sample_variances[::-1] / self._sample_variances.sum()
        return self.weights * np.where(self.y, *shares)

    @cached_property
    def _centering_correction(self) -> float:
        size = compute_effective_size(np.abs(self._pooled_weights), self.groups)
        return size / max(size - 1, 0.5)

    @cached_property
    def _float32_weights(self) -> Floats:
        signed_counterparts = np.where(self.y, self.counterparts, -self.counterparts)
        return np.array([self._pooled_weights, self.signed_weights, signed_counterparts], "float32")


def compute_log_p_value(z_score: float) -> float:
    """Convert a z-score to the logarithm of its two-sided p-value, which cannot underflow.

    Parameters
    ----------
    z_score
        A standard normal statistic.

    Returns
    -------
    float
        The natural logarithm.
    """
    return float(np.log(2) + log_ndtr(-abs(z_score)))


def _model_weight_magnitudes(axes: list[Axis], magnitudes: Floats, mask: Bools) -> Floats:
    """Predict one sample's weights for all rows, log-quadratically and relative to their mean."""
    rows = draw_fixed_subsample(mask & (magnitudes > 0), MAX_WEIGHT_MODEL_ROW_COUNT)
    if not axes or np.ptp(magnitudes[rows]) == 0:
        return np.ones(len(mask))
    tables = [axis.standardize(np.column_stack([axis.scores, axis.scores**2])) for axis in axes]
    x = np.hstack([table[axis.bins[rows]] for axis, table in zip(axes, tables, strict=True)])
    weights = magnitudes[rows] / magnitudes[rows].sum()
    x = x - weights @ x
    ridge = RIDGE_EVENTS_PER_COEFFICIENT * x.shape[1] * (weights @ weights)
    covariance = (x.T * weights) @ x + ridge * np.eye(x.shape[1])
    coefficients = np.linalg.solve(covariance, (weights * np.log(weights)) @ x).reshape(-1, 2)
    logs = np.zeros(len(mask))
    for axis, table, axis_coefficients in zip(axes, tables, coefficients, strict=True):
        logs += (table @ axis_coefficients)[axis.bins]
    predictions = np.exp(np.clip(logs - logs[rows].max(), -50, np.log(len(mask))))
    return predictions / np.average(predictions[mask], weights=magnitudes[mask])
