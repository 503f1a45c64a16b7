"""Stratified, group-aware splitting into folds, fractions and subsamples."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from seplimit._typing import Bools, Ints

TEST_FRACTION = Fraction(3, 10)  # the paper's 70/30 split
STRATUM_COUNT = 3
MIXED_STRATUM = 2


@dataclass(frozen=True)
class Splitter:
    """A random order of the groups within each stratum, from which every split is derived.

    Attributes
    ----------
    stratum
        For each row: 0 if its group is all background, 1 if all signal, and 2 if it has both.
    group_index
        For each row, the index of its group within the stratum, from 0 and without gaps.
    """

    stratum: Ints
    group_index: Ints

    @classmethod
    def from_labels(cls, y: Bools, groups: Ints | None, rng: np.random.Generator) -> Self:
        """Shuffle the groups of labelled rows.

        Parameters
        ----------
        y
            True for signal.
        groups
            Each row's group. With None, each row is a group.
        rng
            Shuffles the groups.

        Returns
        -------
        Splitter
            The splitter of these rows.
        """
        stratum = y.astype(np.int8)
        if groups is None:
            return cls._from_sort_keys(stratum, rng.permutation(len(y)))
        has_signal, has_background = (np.bincount(groups, mask) > 0 for mask in (y, ~y))
        stratum[(has_signal & has_background)[groups]] = MIXED_STRATUM
        return cls._from_sort_keys(stratum, rng.permutation(groups.max() + 1)[groups])

    @property
    def groups(self) -> Ints:
        """Each row's group, numbered uniquely across the strata."""
        return self.group_index * STRATUM_COUNT + self.stratum

    def assign_folds(self, fold_count: int) -> Ints:
        """Distribute the groups of each stratum evenly over folds.

        Parameters
        ----------
        fold_count
            The number of folds.

        Returns
        -------
        ndarray
            Each row's fold.
        """
        return self.group_index % fold_count

    def select_fraction(self, fraction: Fraction) -> Bools:
        """Select evenly spaced groups of each stratum, starting with its first.

        Parameters
        ----------
        fraction
            The fraction of the groups to select.

        Returns
        -------
        ndarray
            True for the selected rows.
        """
        scaled_index = self.group_index.astype(np.int64) * fraction.numerator
        return scaled_index % fraction.denominator < fraction.numerator

    def subsample_indices(self, max_rows: int) -> Ints:
        """Draw a subsample that keeps groups whole. The majority class is reduced first.

        Parameters
        ----------
        max_rows
            The maximum size. It is exceeded only if one group from each stratum already does.

        Returns
        -------
        ndarray
            The row indices, in ascending order.
        """
        cumulative_row_counts = np.cumsum(np.bincount(self.group_index))
        group_count = max(1, int(np.searchsorted(cumulative_row_counts, max_rows, side="right")))
        return np.flatnonzero(self.group_index < group_count)

    def select_rows(self, indices: Ints | Bools) -> Self:
        """Restrict the splitter to a subset of the rows.

        Parameters
        ----------
        indices
            Row indices, or a Boolean mask.

        Returns
        -------
        Splitter
            The splitter of the subset, with its groups in the same order.
        """
        return self._from_sort_keys(self.stratum[indices], self.group_index[indices])

    @classmethod
    def _from_sort_keys(cls, stratum: Ints, keys: Ints) -> Self:
        group_index = np.empty(len(keys), np.int32)
        for mask in (stratum == value for value in range(STRATUM_COUNT)):
            is_used = np.bincount(keys[mask]) > 0
            group_index[mask] = (np.cumsum(is_used) - 1)[keys[mask]]
        return cls(stratum, group_index)


def draw_fixed_subsample(mask: Bools, max_rows: int) -> Ints:
    """Draw rows at random, with a fixed seed, for a check whose cost must not grow with the data.

    Parameters
    ----------
    mask
        The rows to draw from.
    max_rows
        The maximum size of the subsample.

    Returns
    -------
    ndarray
        The row indices, shuffled.
    """
    rows = np.flatnonzero(mask)
    return np.random.default_rng(0).choice(rows, min(len(rows), max_rows), replace=False)
