"""Bin each variable by its pooled quantiles, without labels, for scans over intervals and boxes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.sample import Sample

MAX_FINE_BIN_COUNT = 1024
MIN_FINE_BIN_SIZE = 4  # rows
MIN_CELL_SIZE = 16  # rows in a cell of two coarse bins
MIN_COARSE_BIN_COUNT = 4
MAX_COARSE_BIN_COUNT = 96


class Intervals(NamedTuple):
    """The ranges of fine bins that a scan tries on one axis.

    Attributes
    ----------
    boundaries
        The fine bins at which an interval may start or stop.
    starts, stops
        Indices into `boundaries`. The stop is exclusive.
    log_priors
        Each interval's share of the significance level. Every width has the same total.
    """

    boundaries: Ints
    starts: Ints
    stops: Ints
    log_priors: Floats


@dataclass(frozen=True, eq=False)
class Axis:
    """A binned variable.

    Attributes
    ----------
    column
        The index of the variable.
    bins
        Each row's fine bin: 0 for NaN, and from 1 in ascending order of the values.
    counts
        The number of rows in each fine bin.
    is_categorical
        Whether the bins have no order, so that an interval is a single bin.
    """

    column: int
    bins: Ints
    counts: Ints
    is_categorical: bool

    @classmethod
    def from_values(cls, column: int, values: Floats, is_categorical: bool) -> Self:
        """Bin a variable. Tails get narrower bins, and a frequent value a bin of its own.

        Parameters
        ----------
        column, is_categorical
            As the attributes.
        values : array of shape (rows,)
            Numbers or category codes, which may be NaN.

        Returns
        -------
        Axis
            An axis on which only the bin of NaN can be empty.
        """
        values = np.ascontiguousarray(values)
        is_missing = np.isnan(values)
        ordered = np.sort(values[~is_missing])
        edges = np.unique(ordered) if is_categorical else _find_edges(ordered)
        bins = np.where(is_missing, 0, np.searchsorted(edges, values) + 1)
        counts = np.bincount(bins)
        return cls(column, bins.astype(np.min_scalar_type(len(counts))), counts, is_categorical)

    @cached_property
    def ranks(self) -> Floats:
        """The mid-rank of each fine bin among the defined values, and 1/2 for NaN."""
        counts = self.counts[1:]
        return np.append(0.5, (np.cumsum(counts) - counts / 2) / counts.sum())

    @cached_property
    def scores(self) -> Floats:
        """The normal score of each fine bin, with zero mean and unit variance over the rows."""
        return self.standardize(ndtri(self.ranks)[:, None])[:, 0]

    @cached_property
    def fine_intervals(self) -> Intervals:
        """The intervals for a scan of this axis alone."""
        return _list_intervals(np.arange(len(self.counts) + 1), self)

    @cached_property
    def coarse_intervals(self) -> Intervals:
        """The intervals for a scan together with other axes."""
        bin_count = np.sqrt(len(self.bins) / MIN_CELL_SIZE)
        bin_count = np.clip(bin_count, MIN_COARSE_BIN_COUNT, MAX_COARSE_BIN_COUNT).round()
        is_start = np.diff(np.floor(self.ranks[1:] * bin_count), prepend=-1) > 0
        starts = np.flatnonzero(is_start | self.is_categorical) + 1
        return _list_intervals(np.r_[0, starts, len(self.counts)], self)

    @cached_property
    def coarse_bins(self) -> Ints:
        """Each row's bin among the boundaries of `coarse_intervals`."""
        widths = np.diff(self.coarse_intervals.boundaries)
        return np.repeat(np.arange(len(widths), dtype=self.bins.dtype), widths)[self.bins]

    def standardize(self, table: Floats) -> Floats:
        """Center and scale functions of the fine bin.

        Parameters
        ----------
        table : array of shape (fine bins, functions)
            The values of the functions.

        Returns
        -------
        array of the shape of `table`
            Float32 with zero mean and unit variance over the rows, or zero for a constant.
        """
        table = table - self.counts @ table / len(self.bins)
        scales = np.sqrt(self.counts @ table**2 / len(self.bins))
        return (table / np.where(scales > 1e-9, scales, np.inf)).astype(np.float32)


class Condition(NamedTuple):
    """One side of a box.

    Attributes
    ----------
    axis, start, stop
        The axis, and a range of its fine bins whose stop is exclusive.
    """

    axis: Axis
    start: int
    stop: int

    def compute_mask(self) -> Bools:
        """Select the rows that satisfy the condition.

        Returns
        -------
        array of shape (rows,)
            True for the rows in the range.
        """
        return (self.axis.bins >= self.start) & (self.axis.bins < self.stop)


def build_axes(
    sample: Sample, columns: Iterable[int], rows: Ints | slice = slice(None)
) -> list[Axis]:
    """Bin some columns of a sample.

    Parameters
    ----------
    sample
        The events.
    columns, rows
        Indices into `sample.x`.

    Returns
    -------
    list of Axis
        One for each column that is not constant in these rows.
    """
    categories = sample.encoding.categories
    axes = (
        Axis.from_values(column, sample.x[rows, column], sample.names[column] in categories)
        for column in columns
    )
    return [axis for axis in axes if np.count_nonzero(axis.counts) > 1]


def stack_scores(axes: list[Axis]) -> Floats:
    """Look up the normal scores of all rows.

    Parameters
    ----------
    axes
        At least one axis.

    Returns
    -------
    array of shape (rows, axes)
        The standardized scores in float32.
    """
    return np.array([axis.scores[axis.bins] for axis in axes]).T


def _find_edges(ordered: Floats) -> Floats:
    """Return the largest value of each bin."""
    size = len(ordered)
    if not size:
        return ordered
    step = max(MIN_FINE_BIN_SIZE, size / MAX_FINE_BIN_COUNT)
    tail_sizes = MIN_FINE_BIN_SIZE * 2 ** np.arange(np.log2(step / MIN_FINE_BIN_SIZE) - 0.5)
    positions = np.r_[tail_sizes, np.arange(step, size, step), size - tail_sizes, size]
    edges = ordered[positions.astype(int) - 1]
    first_indices = np.searchsorted(ordered, edges)
    is_frequent = np.searchsorted(ordered, edges, "right") - first_indices >= step
    return np.union1d(edges, ordered[first_indices[is_frequent & (first_indices > 0)] - 1])


def _list_intervals(boundaries: Ints, axis: Axis) -> Intervals:
    """List widths that grow by √2, each at offsets of half the width, and the bin of NaN."""
    bin_count = len(boundaries) - 2  # without NaN
    widths = np.unique(np.round(2 ** np.arange(0, np.log2(max(2, 0.8 * bin_count)), 0.5)))
    families = []
    for width in [1] if axis.is_categorical else widths.astype(int):
        last_start = bin_count + 1 - width
        starts = np.append(np.arange(1, last_start, max(1, width // 2)), last_start)
        families.append((starts, starts + width))
    if axis.counts[0]:
        families.append((np.array([0]), np.array([1])))
    sizes = [len(starts) for starts, _ in families]
    log_priors = -np.log(len(families) * np.repeat(sizes, sizes))
    starts, stops = map(np.concatenate, zip(*families, strict=True))
    return Intervals(boundaries, starts, stops, log_priors.astype(np.float32))
