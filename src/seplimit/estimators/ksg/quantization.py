"""Quantize each coordinate to a small integer code, monotonically and by quantile."""

from typing import NamedTuple

import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.estimators.ksg.jit import jit_cached, jit_inline
from seplimit.estimators.ksg.simd_vectors import maximum, minimum

CELLS_PER_CODE = 32  # so that few cells contain an edge
EVENTS_PER_CODE = 8  # sampled to set the edges, which need only be approximate quantiles


class Quantizer(NamedTuple):
    """A lookup table over uniform cells, with a binary search in cells that contain edges.

    Attributes
    ----------
    edges : array of shape (dimensions, codes)
        The value at which each code starts.
    grid : array of shape (dimensions, 2)
        The start of the first cell, and the number of cells per unit.
    table : array of shape (dimensions, cells + 1)
        The code at the start of each cell.
    """

    edges: Floats
    grid: Floats
    table: Ints


def fit_quantizer(x: Floats, code_count: int) -> Quantizer:
    """Set the edges of the codes at the quantiles of each column.

    Parameters
    ----------
    x : array of shape (events, dimensions)
        The coordinates.
    code_count
        The number of codes per dimension.

    Returns
    -------
    Quantizer
        The edges and their lookup table.
    """
    sample = np.sort(x[:: max(1, len(x) // (EVENTS_PER_CODE * code_count))].T)
    edges = np.ascontiguousarray(sample[:, np.arange(code_count) * sample.shape[1] // code_count])
    cell_count = CELLS_PER_CODE * code_count
    ranges = np.maximum(edges[:, -1] - edges[:, 0], 1e-100)
    grid = np.column_stack([edges[:, 0], (cell_count - 2) / ranges])
    edge_cells = ((edges[:, 1:] - grid[:, :1]) * grid[:, 1:]).astype(int)
    table = [np.bincount(cells + 1, minlength=cell_count + 1).cumsum() for cells in edge_cells]
    return Quantizer(edges, grid, np.array(table, np.uint16))


@jit_inline
def quantize_value(value: float, dimension: int, quantizer: Quantizer) -> int:
    """Look up the code of one coordinate.

    Parameters
    ----------
    value, dimension
        The coordinate and the index of its column.
    quantizer
        The fitted edges.

    Returns
    -------
    int
        The code. A larger value never has a smaller code.
    """
    edges, grid, table = quantizer
    j = np.uint32(dimension)
    position = (value - grid[j, 0]) * grid[j, 1]
    cell = np.uint32(minimum(maximum(position, 0.0), table.shape[1] - 2.0))
    low, high = np.uint32(table[j, cell]), np.uint32(table[j, np.uint32(cell + 1)])
    while low < high:
        middle = np.uint32((low + high + 1) >> 1)
        is_above = edges[j, middle] <= value
        low, high = middle if is_above else low, high if is_above else np.uint32(middle - 1)
    return int(low)


@jit_cached(allocates=False)
def quantize_array(columns: Floats, x: Floats, codes: Ints, quantizer: Quantizer) -> None:
    """Transpose the coordinates, and look up the code of each.

    Parameters
    ----------
    columns : array of shape (dimensions, events)
        The coordinates.
    x, codes : arrays of shape (events, dimensions)
        The output arrays for the coordinates and their codes.
    quantizer
        The fitted edges.
    """
    for i in range(len(x)):
        for j in range(len(columns)):
            x[i, j] = value = columns[j, i]
            codes[i, j] = quantize_value(value, j, quantizer)
