"""Statistics of the distinct values, or levels, of a column."""

import numpy as np

from seplimit._typing import Bools, Floats

MAX_DISCRETE_LEVEL_COUNT = 50  # a column with no more levels is discrete
MIN_UNIQUE_FRACTION = 0.99  # a column with this fraction of distinct values repeats only by chance


def count_levels(values: Floats) -> int:
    """Count the distinct values other than NaN.

    Parameters
    ----------
    values
        One column.

    Returns
    -------
    int
        The number of levels, which is at least 1.
    """
    ordered = np.sort(values[~np.isnan(values)])
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + 1


def is_row_number(values: Floats) -> bool:
    """Test whether a column numbers the rows, possibly once for each class.

    Parameters
    ----------
    values
        One column.

    Returns
    -------
    bool
        Whether the values are integers that hardly repeat.
    """
    is_integer = np.array_equal(values, np.round(values))
    return is_integer and count_levels(values) >= MIN_UNIQUE_FRACTION * len(values) / 2


def find_point_masses(counts: Floats, min_fraction: float, min_median_ratio: float = 0) -> Bools:
    """Find the levels that are far more frequent than the others, such as sentinels and padding.

    Parameters
    ----------
    counts
        The number of rows at each level.
    min_fraction
        The fraction of all rows that a point mass exceeds.
    min_median_ratio
        The multiple of the median non-zero count that a point mass exceeds.

    Returns
    -------
    ndarray
        True for the levels that are point masses.
    """
    median_count = np.median(counts[counts > 0])
    return counts > max(min_fraction * counts.sum(), min_median_ratio * median_count)
