"""Map columns to normal scores, so that units and outliers cannot affect a base learner."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.levels import MAX_DISCRETE_LEVEL_COUNT, find_point_masses

MAX_POINT_MASS_COUNT = 3
# In a continuous column, a value is a point mass if its count exceeds all three thresholds.
POINT_MASS_FRACTION = 0.02
POINT_MASS_MEDIAN_RATIO = 20
POINT_MASS_MIN_COUNT = 5  # more than chance gives
DOMINANT_FRACTION = 0.2  # beside a value this frequent, the median count is uninformative
MIN_SCALE = 0.3  # keeps a rare indicator from becoming a large input


@dataclass(frozen=True)
class QuantileTransform:
    """Map a column to its normal score and an indicator for each point mass, such as NaN or −999.

    Attributes
    ----------
    values : array of shape (levels - 1,)
        The sorted distinct values, without NaN.
    table : array of shape (levels, 1 + point masses)
        The output for NaN (level 0), then for each of `values`.
    """

    values: Floats
    table: Floats

    @classmethod
    def fit(cls, column: Floats, event_fractions: Floats | None = None) -> tuple[Self, Ints]:
        """Fit the transform to a column.

        Parameters
        ----------
        column : array of shape (rows,)
            The values, which may include NaN.
        event_fractions : array of shape (rows,), optional
            Weights that sum to 1 in each group. Counted in full, the duplicates of a held-out
            event would leave a gap in the ranks of the training events, which reveals its class.

        Returns
        -------
        transform : QuantileTransform
            The fitted transform.
        levels : array of shape (rows,)
            The index into `table` of each row.
        """
        is_defined = ~np.isnan(column)
        values, inverse = np.unique(column[is_defined], return_inverse=True)
        levels = np.zeros(len(column), np.int32)
        levels[is_defined] = inverse + 1
        counts = np.bincount(levels, event_fractions)
        table = _build_table(counts[counts > 0])
        unseen_nan_row = np.zeros_like(table[: int(is_defined.all())])
        return cls(values, np.vstack([unseen_nan_row, table])), levels

    def refit_table(
        self, levels: Ints, event_fractions: Floats | None, mask: Bools | None
    ) -> Floats:
        """Recompute the normal scores from a subset of the rows.

        Parameters
        ----------
        levels, event_fractions : arrays of shape (rows,)
            As in `fit`.
        mask : array of shape (rows,) or None
            The subset; all rows if None.

        Returns
        -------
        array of the shape of `table`
            The table with the same indicators. That of a discrete column is unchanged.
        """
        if mask is None:
            return self.table
        table = self.table.copy()
        is_continuous = ~self._is_point_mass
        weights = mask if event_fractions is None else mask * event_fractions
        counts = np.bincount(levels, weights, len(table))
        if np.count_nonzero(continuous_counts := counts[is_continuous]) > MAX_DISCRETE_LEVEL_COUNT:
            # The padding keeps the scores finite outside the range of the subset.
            padded_counts = np.pad(continuous_counts, 1, constant_values=0.25)
            scale = np.sqrt(counts.sum() / continuous_counts.sum())
            table[is_continuous, 0] = ndtri(compute_mid_ranks(padded_counts)[1:-1]) * scale
        return table

    def __call__(self, column: Floats) -> Floats:
        """Map values to rows of `table`; an unseen one takes the next higher continuous level."""
        levels = np.minimum(np.searchsorted(self.values, column) + 1, len(self.values))
        is_misassigned = self._is_point_mass[levels] & (self.values[levels - 1] != column)
        continuous_levels = np.flatnonzero(~self._is_point_mass[1:]) + 1
        next_indices = np.searchsorted(continuous_levels[:-1], levels[is_misassigned])
        levels[is_misassigned] = continuous_levels[next_indices]
        return self.table[np.where(np.isnan(column), 0, levels)]

    @property
    def _is_point_mass(self) -> Bools:
        return (self.table[:, 1:] > 0).any(axis=1)


def compute_mid_ranks(counts: Floats) -> Floats:
    """Compute the empirical distribution function at the middle of each level.

    Parameters
    ----------
    counts : array of shape (levels,)
        The number of events at each level, in increasing order of the values.

    Returns
    -------
    array of shape (levels,)
        Ranks between 0 and 1.
    """
    return (np.cumsum(counts) - counts / 2) / counts.sum()


def _build_table(counts: Floats) -> Floats:
    """Return standardized scores and indicators by level. A point mass gets the central score."""
    total = counts.sum()
    median_ratio = POINT_MASS_MEDIAN_RATIO if counts.max() < DOMINANT_FRACTION * total else 0
    is_point_mass = find_point_masses(counts, POINT_MASS_FRACTION, median_ratio)
    is_point_mass &= (counts > POINT_MASS_MIN_COUNT) & (len(counts) > MAX_DISCRETE_LEVEL_COUNT)
    most_frequent = np.argsort(-counts, kind="stable")[:MAX_POINT_MASS_COUNT]
    indicators = np.arange(len(counts))[:, None] == most_frequent[is_point_mass[most_frequent]]
    is_continuous = ~indicators.any(axis=1)
    scores = np.zeros(len(counts))
    scores[is_continuous] = ndtri(compute_mid_ranks(counts[is_continuous]))
    table = np.column_stack([scores, indicators])
    table -= counts @ table / total
    scale = np.sqrt(counts @ table**2 / total)
    return (table / np.maximum(scale, MIN_SCALE)).astype(np.float32)
