"""Quantile transforms as piecewise linear functions, evaluated for all columns at once.

A `QuantileTransform` stores every distinct training value. Here runs of neighboring values share
one segment, whose edges lie midway between two values, so the tables are small and hold no events.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from seplimit._typing import Floats
from seplimit.export.graph import Traced
from seplimit.preprocessing.quantile_transform import MAX_POINT_MASS_COUNT, QuantileTransform
from seplimit.utils.arrays import look_up

# A segment is found in two steps, each among this many edges.
MAX_RADIX = 16
MAX_TOTAL_SEGMENT_COUNT = 80_000  # of all columns; bounds the tables at about 2 MB
RESERVED_SEGMENT_COUNT = 1 + 2 * MAX_POINT_MASS_COUNT  # NaN; a point mass splits a segment in three
GRID_RANGE = 2.7  # the extreme score, in units of the Gaussian whose quantiles space the segments
PARAMETER_COUNT = 3  # a segment's center, the inverse of half its width, and half its rise


def trace_quantile_transforms(transforms: Sequence[QuantileTransform], values: Traced) -> Traced:
    """Map columns to normal scores and point-mass indicators.

    The result is exact for point masses, NaN, and columns with few distinct values. All values are
    compared in single precision.

    Parameters
    ----------
    transforms
        The transform of each column; at least one.
    values : tensor of shape (..., columns)
        The raw values.

    Returns
    -------
    tensor of shape (..., outputs)
        The outputs of all transforms side by side, in single precision.
    """
    column_count = len(transforms)
    radix = min(MAX_RADIX, math.isqrt(MAX_TOTAL_SEGMENT_COUNT // column_count))
    widths = np.array([transform.table.shape[1] for transform in transforms])
    all_edges = np.full((column_count, radix**2), np.nan, np.float32)  # no value reaches a NaN
    all_rows = np.zeros((column_count, radix**2, PARAMETER_COUNT + widths.max()), np.float32)
    for column, transform in enumerate(transforms):
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            edges, rows = _tabulate_segments(transform, radix**2 - RESERVED_SEGMENT_COUNT)
        all_edges[column, : len(edges)] = edges
        all_rows[column, : len(rows), : rows.shape[1]] = rows

    x = values.astype(np.float32)[..., None]
    first_blocks = radix * np.arange(column_count)
    blocks = _count_reached_edges(x, all_edges[:, radix - 1 : -1 : radix]) + first_blocks
    block_edges = look_up(blocks, all_edges.reshape(-1, radix))
    segments = blocks * radix + _count_reached_edges(x, block_edges)
    rows = look_up(segments, all_rows.reshape(-1, all_rows.shape[-1]))
    centers, scales, half_rises, outputs = np.split(rows, [1, 2, PARAMETER_COUNT], axis=-1)
    offsets = (x - centers) * scales
    offsets = np.where(np.isnan(offsets), 0, offsets).clip(-1, 1) * half_rises
    if widths.max() > 1:
        offsets = offsets * np.eye(widths.max(), dtype=np.float32)[0]  # only the score varies
    outputs = (outputs + offsets).reshape(*values.shape[:-1], column_count * int(widths.max()))
    return outputs[..., np.flatnonzero(np.arange(widths.max()) < widths[:, None])]


def _count_reached_edges(x: Traced, edges: Traced) -> Traced:
    return (x >= edges).sum(axis=-1)  # 0 for NaN


def _tabulate_segments(transform: QuantileTransform, max_count: int) -> tuple[Floats, Floats]:
    """Return the lower edges of the segments, and the rows of NaN and of each segment."""
    rows = np.pad(transform.table, [(0, 0), (PARAMETER_COUNT, 0)])
    is_point_mass = (transform.table[1:, 1:] > 0).any(axis=1)
    values = transform.values[~is_point_mass].astype(float)
    if not len(values):  # all were NaN
        return np.empty(0), rows[:1]
    edges, segment_rows = _merge_levels(values, rows[1:][~is_point_mass], max_count)
    masses = transform.values[is_point_mass].astype(np.float32)
    all_edges = np.unique([*edges, *masses, *np.nextafter(masses, np.inf)])
    segment_rows = segment_rows[np.searchsorted(edges, all_edges, side="right") - 1]
    segment_rows[np.searchsorted(all_edges, masses)] = rows[1:][is_point_mass]
    return all_edges, np.vstack([rows[:1], segment_rows])


def _merge_levels(values: Floats, rows: Floats, max_count: int) -> tuple[Floats, Floats]:
    """Merge the levels whose scores share a cell of a grid, which bounds the error of a score."""
    scores = rows[:, PARAMETER_COUNT].astype(float)
    cells = np.arange(len(values))
    if len(values) > max_count:
        cells = (max_count * ndtr(GRID_RANGE * scores / np.abs(scores).max())).astype(int)
    first = np.flatnonzero(np.diff(cells, prepend=-1))
    last = np.append(first[1:], len(values)) - 1
    below, above = values[last[:-1]], values[first[1:]]
    midpoints = (below / 2 + above / 2).astype(np.float32)
    edges = np.fmax(midpoints, np.nextafter(below.astype(np.float32), np.inf))

    widening = 1 + 1 / (last - first)  # by half a level beyond each end
    half_rises = widening * (scores[last] - scores[first]) / 2
    scales = (2 / widening / (values[last] - values[first])).astype(np.float32)
    centers = (values[first] / 2 + values[last] / 2).astype(np.float32)
    is_sloped = np.isfinite(scales) & np.isfinite(centers)
    rows = rows[first]
    rows[:, :PARAMETER_COUNT] = np.where(is_sloped, [centers, scales, half_rises], 0).T
    rows[:, PARAMETER_COUNT] = (scores[first] + scores[last]) / 2
    return np.append(np.float32(-np.inf), edges), rows
