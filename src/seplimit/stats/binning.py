"""Quantile bins with finer tails, and with edges that have few digits."""

import numpy as np

from seplimit._typing import Floats, Ints

BIN_COUNT_FACTOR = 1.2  # times the cube root of the event count, to balance bias and variance
MIN_TAIL_BIN_SIZE = 8  # in events
MAX_TAIL_HALVINGS = 6


def compute_bin_edges(values: Floats, refinement: int = 1) -> Floats:
    """Choose bin edges. A value that many events share gets a separate bin.

    Parameters
    ----------
    values
        One column. Non-finite values are ignored.
    refinement
        A factor on the number of bins.

    Returns
    -------
    ndarray
        The inner edges, in ascending order.
    """
    ordered = np.sort(values[np.isfinite(values)]).astype(float)
    if not (event_count := len(ordered)):
        return ordered
    bin_count = round(refinement * BIN_COUNT_FACTOR * event_count ** (1 / 3)) + 1
    tails = 0.5 ** np.arange(1, MAX_TAIL_HALVINGS + 1) / bin_count
    tails = tails[tails * event_count >= MIN_TAIL_BIN_SIZE]
    fractions = np.concatenate([tails, np.arange(1, bin_count) / bin_count, 1 - tails])
    quantiles = ordered[(fractions * event_count).astype(int)]
    starts, stops = (np.searchsorted(ordered, quantiles, side) for side in ("left", "right"))
    indices = np.union1d(stops, starts[stops - starts > event_count / bin_count / 2])
    indices = indices[(indices > 0) & (indices < event_count)]
    edges = ordered[indices - 1] / 2 + ordered[indices] / 2
    widths = np.diff(edges, prepend=ordered[0], append=ordered[-1])
    min_widths = np.maximum(np.minimum(widths[:-1], widths[1:]), np.finfo(float).tiny)
    decimals = (1 - np.floor(np.log10(min_widths))).astype(int)
    return np.unique([*map(round, edges.tolist(), decimals.tolist(), strict=True)])


def assign_bins(values: Floats, edges: Floats) -> Ints:
    """Assign values to bins.

    Parameters
    ----------
    values
        One column.
    edges
        The inner edges. Bin n is the interval (edges[n - 1], edges[n]].

    Returns
    -------
    ndarray
        Each value's bin. NaN has a separate bin after the last.
    """
    bins = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    return bins.astype(np.int16)
