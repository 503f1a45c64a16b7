"""Detect interpolated oversampling, such as SMOTE, from events in line with their neighbors.

The cosine distance of two directions is 1 - |cos θ|, which is about θ²/2 for a small angle θ.
"""

import numpy as np

from seplimit._typing import Floats, Ints

EXACT_COSINE_DISTANCE = 1e-9  # the tolerance for unrounded values
MAX_ROUNDING_COSINE_DISTANCE = 0.002  # the largest tolerance that rounding may add in two columns
MIN_SCATTER_COSINE_DISTANCE = 0.1  # of directions that are clearly different
MIN_ALIGNED_FRACTION = 0.03  # of the events
MIN_ALIGNED_PAIR_COUNT = 20  # beyond chance
MAX_RANGE_TO_IQR_RATIO = 300
MAX_TIED_FRACTION = 0.02  # of a continuous column's rows, at one value
RESOLUTION_WINDOW_SIZE = 256  # in distinct values
MIN_SQUARED_DISTANCE = 2.0**-46  # prevents a division by zero


def has_interpolated_rows(x: Floats, neighbors: Ints) -> bool:
    """Test whether many events are collinear with two neighbors, up to rounding, but not with all.

    Parameters
    ----------
    x : ndarray of shape (events, variables)
        The untransformed values of one class.
    neighbors : ndarray of shape (probes, neighbors)
        The nearest neighbors of the first rows of `x`, nearest first.

    Returns
    -------
    bool
        Whether the events contain line segments in various directions.
    """
    x = x[:, [_is_continuous(column) for column in x.T]]
    if x.shape[1] < 2:
        return False
    x = x / np.abs(x).max(axis=0)
    x /= x.std(axis=0)
    probe_count = len(neighbors)
    cosine_distances = compute_cosine_distances(x, neighbors)
    # Rounding rotates the direction to a neighbor by up to the resolution over the distance.
    resolutions = np.column_stack([_estimate_resolution(column)[:probe_count] for column in x.T])
    squared_distances = np.square(x[neighbors] - x[:probe_count, None]).sum(axis=2)
    squared_distances = np.minimum(squared_distances[:, :1], squared_distances[:, 1:])
    tolerances = np.square(resolutions).sum(axis=1, keepdims=True) / 2
    tolerances = tolerances / (squared_distances + MIN_SQUARED_DISTANCE)
    # Events a few rounding steps apart are collinear by chance, though rarely in many columns.
    is_testable = tolerances < MAX_ROUNDING_COSINE_DISTANCE * min(x.shape[1] - 1, 4) ** 2
    is_testable &= cosine_distances.max(axis=1, keepdims=True) > MIN_SCATTER_COSINE_DISTANCE
    angle_ratios = np.sqrt(np.abs(cosine_distances) / (tolerances + EXACT_COSINE_DISTANCE))
    is_aligned_pair = is_testable & (angle_ratios < 1)
    # Chance alignment is at least twice as frequent at one to three times the tolerated angle.
    chance_count = np.count_nonzero(is_testable & ~is_aligned_pair & (angle_ratios < 3))
    is_aligned = is_aligned_pair.any(axis=1)
    if (
        is_aligned.mean() < MIN_ALIGNED_FRACTION + 2 / probe_count
        or is_aligned_pair.sum() - chance_count < MIN_ALIGNED_PAIR_COUNT
    ):
        return False
    # The lines of a grid are parallel.
    directions = _compute_directions(x, neighbors[:, :1])[is_aligned, 0]
    return bool(np.mean(1 - np.abs(directions @ directions[0])) > MIN_SCATTER_COSINE_DISTANCE)


def compute_cosine_distances(points: Floats, neighbors: Ints) -> Floats:
    """Compare the direction to each point's nearest neighbor with those to its other neighbors.

    Parameters
    ----------
    points : ndarray of shape (events, variables)
        The coordinates.
    neighbors : ndarray of shape (probes, neighbors)
        The nearest neighbors of the first points, nearest first.

    Returns
    -------
    ndarray of shape (probes, neighbors - 1)
        The cosine distances.
    """
    directions = _compute_directions(points, neighbors)
    return 1 - np.abs(np.einsum("pv,pnv->pn", directions[:, 0], directions[:, 1:]))


def _compute_directions(points: Floats, neighbors: Ints) -> Floats:
    offsets = points[neighbors] - points[: len(neighbors), None]
    return offsets / (np.linalg.norm(offsets, axis=2, keepdims=True) + np.finfo(offsets.dtype).tiny)


def _is_continuous(column: Floats) -> bool:
    """Return whether a column has no point mass, and no outlier that would dominate its scale."""
    counts = np.unique(column, return_counts=True)[1]
    if not np.isfinite(column).all() or counts.max() > MAX_TIED_FRACTION * len(column) + 2:
        return False
    minimum, low, high, maximum = np.quantile(column / 4, [0, 0.25, 0.75, 1])
    return bool((maximum - minimum) / MAX_RANGE_TO_IQR_RATIO < high - low)


def _estimate_resolution(column: Floats) -> Floats:
    """Return an upper bound on each value's rounding step: the smallest gap among its neighbors."""
    from scipy.ndimage import minimum_filter1d

    levels, inverse = np.unique(column, return_inverse=True)
    return minimum_filter1d(np.diff(levels, append=np.inf), RESOLUTION_WINDOW_SIZE)[inverse]
