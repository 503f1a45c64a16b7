"""Linear splines in one or two spectators, with an additional knot for NaN."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from seplimit._typing import Floats, Ints
from seplimit.data.sample import Sample
from seplimit.data.weights import compute_effective_size

MIN_SEGMENT_FACTOR = 1.0  # times the cube root of the event count, for all spectators together
REFINEMENTS = (1, 2, 4)
MIN_EVENTS_PER_SEGMENT = 25
MAX_SEGMENT_COUNT = 150
TAIL_FRACTION = 0.0005  # beyond the outermost knots, where a spline is constant
MAX_LEVEL_COUNT = 16  # a spectator with no more values has a knot on each
POINT_MASS_FRACTION = 0.02
RIDGE_PENALTY = 0.5  # toward the mean, in events


class SpectatorSpline:
    """Least-squares fits of a spline to quantities of the same events.

    Parameters
    ----------
    knots
        For each spectator, at least two ascending values.
    spectators : array of shape (events, spectators)
        The events' values.
    weights : array of shape (events,)
        Their weights, of which the absolute values are used.

    Attributes
    ----------
    design : sparse array of shape (events, knots)
        Interpolates values at the knots to the events.
    event_counts : array of shape (knots,)
        The effective number of events around each knot.
    """

    def __init__(self, knots: tuple[Floats, ...], spectators: Floats, weights: Floats) -> None:
        self.knots = knots
        self.weights = np.abs(weights) / np.abs(weights).mean()
        self.design = build_design_matrix(knots, spectators)
        self._totals: Floats = self.weights @ self.design
        squares = self.weights**2 @ self.design
        event_weights = np.divide(squares, self._totals, np.ones(len(squares)), where=squares > 0)
        self.event_counts: Floats = self._totals / event_weights
        gram = self.design.T @ self.design.multiply(self.weights[:, None])
        self._solver = splu((gram + sparse.diags_array(RIDGE_PENALTY * event_weights)).tocsc())

    def fit_knots(self, values: Floats) -> Floats:
        """Fit the mean of a quantity as a function of the spectators.

        Parameters
        ----------
        values : array of shape (events,)
            The quantity.

        Returns
        -------
        array of shape (knots,)
            The spline's values at the knots.
        """
        mean = np.average(values, weights=self.weights)
        return np.asarray(mean + self._solver.solve(self.weights * (values - mean) @ self.design))

    def compute_explained_fraction(self, values: Floats) -> float:
        """Compute the fraction of a quantity's variance that the spectators explain.

        Parameters
        ----------
        values : array of shape (events,)
            The quantity.

        Returns
        -------
        float
            The coefficient of determination, which is 0 for a constant.
        """
        values = values - np.average(values, weights=self.weights)
        residuals = values - self.design @ self.fit_knots(values)
        variance = self.weights @ values**2
        return float(1 - self.weights @ residuals**2 / variance) if variance else 0.0

    def fit_histograms(self, bins: Ints, signs: Floats, bin_count: int) -> tuple[Floats, Floats]:
        """Fit the distribution of a binned quantity as a function of the spectators.

        Parameters
        ----------
        bins, signs : arrays of shape (events,)
            Each event's bin, and a number with the sign of its weight.
        bin_count
            The number of bins.

        Returns
        -------
        pooled, local : arrays of shape (bins,) and (knots, bins)
            The histograms of all events and at each knot. Each sums to the weights' mean sign.
        """
        weights = np.copysign(self.weights, signs)
        entries = weights, bins, np.arange(len(bins) + 1)
        indicators = sparse.csr_array(entries, shape=(len(bins), bin_count))
        pooled = np.bincount(bins, weights, bin_count) / len(bins)
        excess = (self.design.T @ indicators).toarray() - np.outer(self._totals, pooled)
        return pooled, pooled + self._solver.solve(excess)


def build_design_matrix(knots: Sequence[Floats], spectators: Floats) -> sparse.csr_array:
    """Build the matrix of linear or bilinear interpolation.

    Parameters
    ----------
    knots, spectators
        As for `SpectatorSpline`.

    Returns
    -------
    sparse array of shape (events, knots)
        The columns are in row-major order, with one more for NaN after each spectator's knots.
    """
    event_count = len(spectators)
    indices = np.zeros((event_count, 1), int)
    coefficients = np.ones((event_count, 1))
    size = 1
    for axis_knots, values in zip(knots, spectators.T, strict=True):
        knot_count = len(axis_knots)
        positions = np.interp(values, axis_knots, np.arange(knot_count))
        positions[np.isnan(values)] = knot_count
        left = np.minimum(positions.astype(int), knot_count - 1)[:, None]
        fractions = positions[:, None] - left
        indices = indices * (knot_count + 1) + left
        indices = np.hstack([indices, indices + 1])
        coefficients = np.hstack([coefficients * (1 - fractions), coefficients * fractions])
        size *= knot_count + 1
    offsets = np.arange(event_count + 1) * indices.shape[1]
    entries = coefficients.ravel(), indices.ravel(), offsets
    return sparse.csr_array(entries, shape=(event_count, size))


def list_knot_layouts(
    sample: Sample, background: Ints, signal: Ints
) -> Iterator[tuple[Floats, ...]]:
    """Place knots at quantiles of both classes, so that a narrow peak is resolved too.

    Parameters
    ----------
    sample
        The events, with spectators.
    background, signal
        The rows to use of each class.

    Yields
    ------
    tuple of arrays
        The knots of each spectator, from the coarsest layout to the finest.
    """
    event_count = compute_effective_size(np.abs(sample.balanced_weights[background]))
    # The signal gets at most a third of the knots, since only background is fitted.
    rows = np.concatenate([background, signal[: len(background) // 2]])
    columns = np.sort(sample.spectator_values[rows], axis=0).T
    is_categorical = [name in sample.encoding.categories for name in sample.spectators]
    min_count = MIN_SEGMENT_FACTOR * event_count ** (1 / 3)
    max_count = max(min_count, min(MAX_SEGMENT_COUNT, event_count / MIN_EVENTS_PER_SEGMENT))
    for refinement in REFINEMENTS:
        if (count := min_count * refinement ** len(columns)) <= max_count:
            segment_count = int(np.ceil(count ** (1 / len(columns))))
            pairs = zip(columns, is_categorical, strict=True)
            yield tuple(_place_knots(column, segment_count, flag) for column, flag in pairs)


def _place_knots(ordered: Floats, segment_count: int, is_categorical: bool) -> Floats:
    """Return quantiles, and each point mass with its neighbors, since a spline may jump there."""
    ordered = ordered[np.isfinite(ordered)]
    levels, counts = np.unique(ordered, return_counts=True)
    if is_categorical or len(levels) <= MAX_LEVEL_COUNT:
        knots = levels
    else:
        fractions = np.linspace(TAIL_FRACTION, 1 - TAIL_FRACTION, segment_count + 1)
        if segment_count > 2:  # the outermost segments of a falling spectrum are long
            fractions = np.append(fractions, [0.25 / segment_count, 1 - 0.25 / segment_count])
        is_point_mass = counts > max(POINT_MASS_FRACTION * len(ordered), MIN_EVENTS_PER_SEGMENT)
        is_knot = np.convolve(is_point_mass, np.ones(3), "same") > 0
        knots = np.append(np.quantile(ordered, fractions), levels[is_knot])
    knots = knots[np.unique(knots.clip(-1e38, 1e38).astype(np.float32), return_index=True)[1]]
    # Without two distinct values, the spline is constant between any two knots.
    start = knots[0] if len(knots) else 0.0
    return knots if len(knots) > 1 else np.array([start, start + 1 + abs(start)])
