"""Detect columns that are samples in time or cells of an image.

Names propose an arrangement. The values confirm it: neighbors have similar distributions, and
correlate more than distant columns do.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from math import isqrt

import numpy as np

from seplimit._typing import Floats, Ints

MISSING_CELL = -1
MIN_CELL_COUNT = 12
MIN_AXIS_LENGTH = 4  # a shorter axis counts channels
MIN_FILL_FRACTION = 0.4  # of the cells that the indices in the names span
MAX_INSPECTED_VALUE_COUNT = 500_000
MAX_INSPECTED_ROW_COUNT = 10_000
RANK_LEVELS = np.linspace(0, 1, 65)
MAX_TYPICAL_DISTANCE = 0.06  # between the rank distributions of neighbors
MAX_DISTANCE = 0.15  # the same, between any neighbors that have no numbered names
MAX_ROUGHNESS = 0.6  # differences of neighbors' means, relative to those half a row apart
MIN_Z_SCORE = 5
MIN_EXCESS_AFFINITY = 0.005
MIN_CUT_AFFINITY = 0.1  # on both sides of a seam that is evidence enough by itself
CUT_RATIO = 4  # of that affinity to the one across the seam
MAX_SEAM_FRACTION = 0.85  # of the mean affinity of neighbors; high, since an axis may be periodic
MIN_SORTED_FRACTION = 0.995
INDEX_PATTERN = re.compile(r"(?:(?<![^\W_])-)?\d{1,9}")  # a hyphen after a word is no sign
# With such a name, or with two indices, cells need not correlate.
GRID_NAME_PATTERN = re.compile(
    r"adc|sample|wave|wf|pulse|trace|tick|pix|cell|img|image|tower|strip|crystal|^[st]\W?_?#|#.+#"
)


def find_grid(x: Floats, names: Sequence[Hashable]) -> Ints | None:
    """Find the largest grid, with all other grids of its shape as further channels.

    Parameters
    ----------
    x : array of shape (events, columns)
        The encoded events.
    names
        The names of the columns.

    Returns
    -------
    array of shape (channels, height, width) or None
        The column of each cell, or `MISSING_CELL`. A waveform has a height of 1.
    """
    if len(names) < MIN_CELL_COUNT:
        return None
    x = x[:: len(x) // min(MAX_INSPECTED_ROW_COUNT, MAX_INSPECTED_VALUE_COUNT // len(names)) + 1]
    families = list(_iterate_families(names)) or [("", _find_similar_run(x))]
    # One sorted or padded field marks all fields of that shape as slots for particles.
    slot_shapes = {cells.shape for _, cells in families if _are_slots(x, cells)}
    grids = [
        grid
        for pattern, cells in families
        if cells.shape not in slot_shapes and cells.size >= MIN_CELL_COUNT
        if (grid := _arrange_cells(x, cells, bool(GRID_NAME_PATTERN.search(pattern)))) is not None
    ]
    if not grids:
        return None
    shape = max(grids, key=np.size).shape[1:]
    return np.concatenate([grid for grid in grids if grid.shape[1:] == shape])


def _iterate_families(names: Sequence[Hashable]) -> Iterator[tuple[str, Ints]]:
    """Yield each pattern of numbered names, and its columns with an axis for each varying index."""
    families = defaultdict(list)
    for column, name in enumerate(names):
        if isinstance(name, str) and (indices := INDEX_PATTERN.findall(name)):
            pattern = INDEX_PATTERN.sub("#", name.lower())
            families[pattern, len(indices)].append([column, *map(int, indices)])
    for (pattern, _), members in families.items():
        columns, *axes = np.transpose(members)
        positions = [np.unique(axis, return_inverse=True)[1] for axis in axes if np.ptp(axis)]
        shape = [axis.max() + 1 for axis in positions]
        if shape and len(columns) >= max(
            MIN_CELL_COUNT, MIN_FILL_FRACTION * np.prod(shape, dtype=float)
        ):
            cells = np.full(shape, MISSING_CELL)
            cells[*positions] = columns
            yield pattern, cells


def _find_similar_run(x: Floats) -> Ints:
    """Return the longest run of consecutive columns with similar distributions."""
    ranks = _compute_pooled_ranks(x)
    if _has_square_profile(ranks):
        return np.arange(x.shape[1])
    distances = _measure_distances(ranks)
    # An image's bright center makes steps too, but smaller ones than unrelated variables make.
    breaks = np.flatnonzero(distances > max(MAX_DISTANCE, 2 * np.quantile(distances, 0.8))) + 1
    return max(np.split(np.arange(x.shape[1]), breaks), key=len)


def _has_square_profile(ranks: Floats) -> bool:
    """Tell whether the columns' means form a smooth square image, as those of centered jets do."""
    means = ranks.mean(axis=0)
    side = isqrt(len(means))
    if side <= MIN_AXIS_LENGTH or side * side != len(means):
        return False
    horizontal, vertical, distant = (
        np.abs(means[lag:] - means[:-lag]).mean() for lag in (1, side, side // 2)
    )
    error = ranks.std(axis=0).mean() / np.sqrt(len(ranks))
    return bool(max(horizontal, vertical, MIN_Z_SCORE * error / 2) < MAX_ROUGHNESS * distant)


def _are_slots(x: Floats, cells: Ints) -> bool:
    """Tell whether the values along an axis are sorted, or end in padding of varying length."""
    for axis in range(cells.ndim):
        lines = np.moveaxis(cells, axis, -1).reshape(-1, cells.shape[axis])
        for line in lines[:4] if lines.shape[1] >= MIN_AXIS_LENGTH else ():
            values = np.nan_to_num(x[:, line[line != MISSING_CELL]], nan=-np.inf)
            before, after = values[:, :-1], values[:, 1:]
            is_padding = values == np.sort(values[:, -1])[len(x) // 2]
            padding_starts = np.sum(is_padding[:, 1:] > is_padding[:, :-1])
            padding_ends = np.sum(is_padding[:, 1:] < is_padding[:, :-1])
            if np.sum(after < before) > max(len(x), MIN_SORTED_FRACTION * np.sum(after != before)):
                return True
            if (
                padding_starts > max(len(x) / 4, 200 * padding_ends)
                and not is_padding[:, 0].mean() > 0.5
            ):
                return True
    return False


def _compute_pooled_ranks(x: Floats) -> Floats:
    """Return coarse ranks from -1/2 to 1/2 among all values. NaN is the largest."""
    edges = np.sort(x, axis=None)[(RANK_LEVELS * (x.size - 1)).astype(int)]
    return (np.searchsorted(edges, x) / len(edges) - 0.5).astype(np.float32)


def _measure_distances(ranks: Floats) -> Floats:
    """Return the Wasserstein distance between each column's ranks and the next column's."""
    return np.abs(np.diff(np.sort(ranks, axis=0), axis=1)).mean(axis=0)


def _arrange_cells(x: Floats, cells: Ints, is_named: bool) -> Ints | None:
    """Decide which axes are spatial and which count channels; None if none is spatial."""
    ranks = _compute_pooled_ranks(np.where(cells.ravel() == MISSING_CELL, 0, x[:, cells.ravel()]))
    if cells.ndim == 1 and _has_square_profile(ranks):
        return cells.reshape(1, isqrt(cells.size), -1)
    # An oscillating pulse correlates the magnitudes of neighbors, even if not their values.
    affinity = _correlate(ranks) + _correlate((ranks - ranks.mean(axis=0)) ** 2)
    indices: Ints = np.arange(cells.size).reshape(cells.shape)
    if cells.ndim == 1 or max(cells.shape[:-1]) < MIN_AXIS_LENGTH:
        indices = indices.reshape(*cells.shape[:-1], *_unflatten(affinity, cells.shape[-1]))
    long_axes = [axis for axis, length in enumerate(indices.shape) if length >= MIN_AXIS_LENGTH]
    axes = [axis for axis in long_axes if _is_local(affinity, indices, axis)]
    axes = (axes or (long_axes if is_named else []))[-2:]
    if not axes:
        return None
    indices = np.moveaxis(indices, axes, range(-len(axes), 0))
    indices = indices.reshape(-1, indices.shape[-2] if len(axes) == 2 else 1, indices.shape[-1])
    is_similar = np.median(_measure_distances(ranks[:, indices.ravel()])) < MAX_TYPICAL_DISTANCE
    is_large = indices[0].size >= MIN_CELL_COUNT or indices.size >= 2 * MIN_CELL_COUNT
    is_plausible = is_similar or (is_named and _is_local(affinity, indices, 2))
    return cells.ravel()[indices] if is_large and is_plausible else None


def _correlate(x: Floats) -> Floats:
    centered = x - x.mean(axis=0)
    centered /= np.maximum(np.linalg.norm(centered, axis=0), 1e-2)
    return centered.T @ centered


def _is_local(affinity: Floats, indices: Ints, axis: int) -> bool:
    """Tell whether neighbors along an axis have another affinity than distant cells."""
    lines = np.moveaxis(indices, axis, 0)
    near = affinity[lines[:-1], lines[1:]]
    distance = max(2, len(lines) // 2)
    far = affinity[lines[:-distance], lines[distance:]]
    # Arbitrary correlations scatter from one pair to the next, whereas a grid's vary smoothly.
    scatter = np.quantile(np.abs(np.diff(near, axis=0)), 0.68)
    error = scatter * np.sqrt(1.5 / near.size)
    return bool(abs(near.mean() - far.mean()) > max(MIN_EXCESS_AFFINITY, MIN_Z_SCORE * error))


def _unflatten(affinity: Floats, length: int) -> list[int]:
    """Recover the shape of a flattened array from the seams between its rows or layers."""
    strides = [1]
    for stride in range(MIN_AXIS_LENGTH, length // 2 + 1):
        step = strides[-1]
        if length % stride or stride % step or stride < MIN_AXIS_LENGTH * step:
            continue
        links = affinity.diagonal(step)[: length - step]
        starts = np.arange(stride, length, stride)[:, None] + np.arange(step)
        before, seam, after = (links[starts + shift * step].mean() for shift in (-2, -1, 0))
        is_cut = min(before, after) > max(MIN_CUT_AFFINITY, CUT_RATIO * seam)
        # A weaker seam needs a peak at the stride, which a ringing waveform has without any seam.
        lower, peak, upper = (affinity.diagonal(stride + k * step).mean() for k in (-1, 0, 1))
        is_peak = peak > max(lower, upper) + MIN_EXCESS_AFFINITY
        if is_cut or (is_peak and seam < MAX_SEAM_FRACTION * links.mean()):
            strides.append(stride)
    return [outer // inner for inner, outer in pairwise([*strides, length])][::-1]
