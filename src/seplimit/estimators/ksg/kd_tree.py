"""A k-d tree with 64 children per node and quantized bounding boxes."""

from typing import NamedTuple

import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.estimators.ksg.jit import jit_cached, jit_inline
from seplimit.estimators.ksg.quantization import Quantizer, fit_quantizer, quantize_array
from seplimit.estimators.ksg.simd import LANES, allocate_aligned, uint

# 8-bit codes compare twice as fast as 16-bit codes, but are too coarse for more events per axis.
MAX_EVENTS_PER_AXIS_FOR_8_BITS = 400
MAX_HALVINGS_PER_SORT = 3  # more would make the upper nodes thin along one dimension
SPREAD_EVENT_COUNT = 32  # enough to find the widest dimension of a node


class KDTree(NamedTuple):
    """Blocks of `LANES` boxes, ordered by level from the points to the children of the root.

    Attributes
    ----------
    quantizer
        Maps coordinates to the codes in `lows` and `highs`.
    lows, highs : arrays of shape (blocks, dimensions, LANES)
        The corners of the boxes.
    level_starts, level_sizes : arrays of shape (levels,)
        The first block and the number of boxes of each level.
    """

    quantizer: Quantizer
    lows: Ints
    highs: Ints
    level_starts: Ints
    level_sizes: Ints


def build_tree(x: Floats) -> tuple[Ints, Floats, KDTree]:
    """Build the tree of a set of points.

    Parameters
    ----------
    x : array of shape (events, dimensions)
        The coordinates. If they are in column-major order, their memory is reused for `points`.

    Returns
    -------
    order : array
        The row indices in leaf order. The last is repeated to fill its leaf.
    points : array of shape (events, dimensions)
        The coordinates in leaf order, and row-major.
    tree : KDTree
        The tree.
    """
    is_dense = len(x) ** (1 / x.shape[1]) > MAX_EVENTS_PER_AXIS_FOR_8_BITS
    code_dtype, code_count = (np.uint16, 2048) if is_dense else (np.uint8, 256)
    quantizer = fit_quantizer(x, code_count)
    columns = np.require(x.T, float, ["C", "W"])
    rows, codes = np.empty(x.shape), np.empty(x.shape, code_dtype)
    quantize_array(columns, rows, codes, quantizer)
    order = _pad_to_lanes(_sort_into_leaves(rows, codes, code_count))
    points = columns.reshape(x.shape)  # fresh memory would cost as much as the copy
    np.take(rows, order[: len(x)], axis=0, out=points, mode="clip")  # "raise" would buffer `out`
    leaves = np.empty((len(order) // LANES, x.shape[1], LANES), code_dtype)
    _gather_codes(order, codes, leaves)

    lows, highs, level_sizes = [leaves], [leaves], [len(x)]
    while len(lows[-1]) > 1:
        level_sizes.append(len(lows[-1]))
        lows.append(_make_blocks(lows[-1].min(axis=2)))
        highs.append(_make_blocks(highs[-1].max(axis=2)))
    level_starts = np.cumsum([0] + [len(level) for level in lows])
    corners = _concatenate_aligned(lows), _concatenate_aligned(highs)
    return order, points, KDTree(quantizer, *corners, level_starts, np.array(level_sizes))


def _pad_to_lanes(rows: Ints) -> Ints:
    return np.concatenate([rows, np.repeat(rows[-1:], -len(rows) % LANES, axis=0)])


def _make_blocks(corners: Ints) -> Ints:
    blocks = _pad_to_lanes(corners).reshape(-1, LANES, corners.shape[1])
    return np.ascontiguousarray(blocks.transpose(0, 2, 1))


def _concatenate_aligned(levels: list[Ints]) -> Ints:
    shape = sum(map(len, levels)), *levels[0].shape[1:]
    return np.concatenate(levels, out=allocate_aligned(shape, levels[0].dtype))


@jit_cached(allocates=False)
def _gather_codes(order: Ints, codes: Ints, leaves: Ints) -> None:
    for leaf in range(len(leaves)):
        for j in range(codes.shape[1]):
            for lane in range(LANES):
                leaves[leaf, j, lane] = codes[order[uint(leaf * LANES + lane)], j]


@jit_cached(allocates=True)
def _sort_into_leaves(x: Floats, codes: Ints, code_count: int) -> Ints:
    """Split at powers of two, so that each aligned range of 64 or 64² events is a subtree."""
    order = np.arange(len(x), dtype=np.uint32)
    buffer = np.empty(len(x), np.uint32)
    keys = np.empty(len(x), np.uint16)
    offsets = np.empty(code_count, np.uint32)
    spreads = np.empty(x.shape[1])
    stack = [(0, len(x))]
    while stack:
        start, stop = stack.pop()
        if stop - start <= LANES:
            continue
        dimension, child_size = _choose_split(x, order[start:stop], spreads)

        # A counting sort along that dimension.
        for key in range(code_count):
            offsets[key] = 0
        for i in range(uint(start), uint(stop)):
            keys[i] = codes[order[i], uint(dimension)]
            offsets[keys[i]] += 1
        offset = start
        for key in range(code_count):
            offsets[key], offset = offset, offset + offsets[key]
        for i in range(uint(start), uint(stop)):
            buffer[offsets[keys[i]]] = order[i]
            offsets[keys[i]] += 1
        for i in range(uint(start), uint(stop)):
            order[i] = buffer[i]
        for child_start in range(start, stop, child_size):
            stack.append((child_start, min(child_start + child_size, stop)))
    return order


@jit_inline
def _choose_split(x: Floats, indices: Ints, spreads: Floats) -> tuple[int, int]:
    """Return the widest dimension, and the size of the ranges to split it into."""
    stride = len(indices) // SPREAD_EVENT_COUNT
    for j in range(x.shape[1]):
        spread = 0.0
        for i in range(stride, len(indices), stride):
            spread += abs(x[indices[i], j] - x[indices[i - stride], j])
        spreads[j] = spread
    padded_size = LANES
    depth = 0
    while padded_size < len(indices):
        padded_size *= 2
        depth += 1
    # One sort replaces all the halvings that a binary tree would apply to the widest dimension.
    widest_dimension = _argmax(spreads)
    halving_count = 0
    for _ in range(depth):
        dimension = _argmax(spreads)
        spreads[dimension] /= 2
        halving_count += dimension == widest_dimension
    return widest_dimension, padded_size >> min(halving_count, MAX_HALVINGS_PER_SORT)


@jit_inline
def _argmax(values: Floats) -> int:
    best_index = 0
    for i in range(len(values)):
        best_index = i if values[i] > values[best_index] else best_index
    return best_index
