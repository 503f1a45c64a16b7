"""Exact neighbor counts in the maximum norm.

The 64 events of a leaf query the tree together. Their pairwise distances give each query an initial
radius, and so a box. One vector comparison of codes finds the boxes that overlap a node, and
another finds the points of a leaf that lie in a box. The codes only filter candidates, whose
distances are then computed in double precision.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.estimators.ksg.jit import jit_cached, jit_inline
from seplimit.estimators.ksg.kd_tree import KDTree, build_tree
from seplimit.estimators.ksg.neighbor_search_1d import count_other_class_neighbors_1d
from seplimit.estimators.ksg.quantization import quantize_value
from seplimit.estimators.ksg.simd import (
    LANES,
    allocate_aligned,
    count_set_bits,
    count_trailing_zeros,
    find_contained_points,
    find_overlapping_boxes,
    uint,
)
from seplimit.estimators.ksg.simd_vectors import (
    VECTOR_SIZE,
    abs_difference,
    less_than,
    load,
    maximum,
    minimum,
    store,
)

LEAVES_PER_TASK = 256
UNION_BOX = LANES  # index of the bounding box of all query boxes


class _Workspace(NamedTuple):
    """The search state for the queries of one leaf. An axis of length LANES is the query."""

    x: Floats  # (dimensions, LANES)
    distances: Floats  # (LANES, LANES): pairwise, within the leaf
    class_penalties: Floats  # (2, LANES): for each class, inf at queries of the other class, else 0
    self_penalties: Floats  # (1, 2 LANES): inf at index LANES, else 0; read at a sliding offset
    nearest: Floats  # (k, LANES): the smallest distances within the query's class, ascending
    low: Ints  # (2, dimensions, LANES): lower corners of the query boxes, then of their union
    high: Ints  # the upper corners, likewise
    spans: Ints  # (LANES, dimensions, 2): the query boxes, as `find_contained_points` takes them
    point_masks: Ints  # (LANES,): bit masks of the current leaf's points in each query box
    stack: Ints  # (nodes, 2): the level and index of each node still to visit
    candidates: Ints  # (events, 3): a query, a leaf, and a bit mask of points of the other class


def count_other_class_neighbors(x: Floats, y: Bools, k: int, thread_count: int) -> Ints:
    """Count the events of the other class that are nearer than the k-th of the same class.

    Parameters
    ----------
    x : array of shape (events, dimensions)
        The coordinates, which are overwritten if they are in column-major order.
    y : array of shape (events,)
        The labels.
    k
        The rank of the neighbor that sets each event's radius.
    thread_count
        The number of threads. The result does not depend on it.

    Returns
    -------
    array of shape (events,)
        The counts, in no particular order.
    """
    event_count, dimension_count = x.shape
    if dimension_count == 1:
        return count_other_class_neighbors_1d(np.require(x.ravel(), float, ["C", "W"]), y, k)
    order, x, tree = build_tree(x)
    y = y.take(order)
    is_member = np.array([~y, y])
    is_member[:, event_count:] = False  # the padding
    class_masks = np.packbits(is_member, axis=1, bitorder="little").view("<i8")
    counts = np.zeros(len(y), np.int32)
    leaf_count = len(y) // LANES

    @cache
    def get_workspace(thread_id: int) -> _Workspace:
        return _Workspace(
            x=allocate_aligned((dimension_count, LANES)),
            distances=allocate_aligned((LANES, LANES)),
            class_penalties=allocate_aligned((2, LANES)),
            self_penalties=np.where(np.arange(2 * LANES) == LANES, np.inf, 0)[None],
            nearest=allocate_aligned((k, LANES)),
            low=allocate_aligned((2, dimension_count, LANES), tree.lows.dtype),
            high=allocate_aligned((2, dimension_count, LANES), tree.lows.dtype),
            spans=allocate_aligned((LANES, dimension_count, 2), np.uint32),
            point_masks=np.empty(LANES, int),
            stack=np.empty((LANES * len(tree.level_sizes), 2), int),
            candidates=np.empty((len(y), 3), int),
        )

    def run_task(first_leaf: int) -> None:
        workspace = get_workspace(threading.get_ident())
        stop_leaf = min(first_leaf + LEAVES_PER_TASK, leaf_count)
        _search_leaves(x, y, class_masks, tree, workspace, first_leaf, stop_leaf, counts)

    with ThreadPoolExecutor(thread_count) as pool:
        list(pool.map(run_task, range(0, leaf_count, LEAVES_PER_TASK)))
    return counts[:event_count]


@jit_cached(allocates=False)
def _search_leaves(
    x: Floats, y: Bools, class_masks: Ints, tree: KDTree, workspace: _Workspace, first_leaf: int,
    stop_leaf: int, counts: Ints,
) -> None:  # fmt: skip
    """Fill `counts` for a range of leaves. `class_masks` has a bit mask per class and leaf."""
    for query_leaf in range(first_leaf, stop_leaf):
        start = query_leaf * LANES
        query_count = min(LANES, tree.level_sizes[0] - start)
        _search_within_leaf(x, y[start : start + LANES], start, query_count, workspace)
        for query in range(LANES):
            _update_box(query, tree, workspace)
        candidate_count = _traverse_tree(x, y, class_masks, tree, workspace, query_leaf)

        radii = workspace.nearest[-1]
        leaf_counts, leaf_y = counts[start:], y[start:]
        for query in range(query_count):
            mask = 0
            for lane in range(0, LANES, VECTOR_SIZE):
                mask |= less_than(load(workspace.distances, query, lane), radii[query]) << lane
            other_class = uint(1 - leaf_y[query])
            leaf_counts[query] = count_set_bits(mask & class_masks[other_class, query_leaf])
        candidates = workspace.candidates
        for i in range(candidate_count):
            query, leaf, mask = candidates[i, 0], candidates[i, 1], candidates[i, 2]
            while mask:
                point = leaf * LANES + count_trailing_zeros(mask)
                distance = _compute_distance(x, min(start + query, len(x) - 1), point)
                leaf_counts[uint(query)] += distance < radii[uint(query)]
                mask &= mask - 1


@jit_inline
def _search_within_leaf(
    x: Floats, y: Bools, start: int, point_count: int, workspace: _Workspace
) -> None:
    """Compute the pairwise distances within a leaf, and each query's k smallest in its class."""
    leaf_x, class_penalties, nearest = workspace.x, workspace.class_penalties, workspace.nearest
    for query in range(LANES):
        for j in range(x.shape[1]):
            leaf_x[j, query] = x[uint(start + min(query, point_count - 1)), j]
        for rank in range(len(nearest)):
            nearest[rank, query] = np.inf
        class_penalties[uint(y[query]), query] = 0
        class_penalties[uint(1 - y[query]), query] = np.inf
    for lane in range(0, LANES, VECTOR_SIZE):
        for point in range(point_count):
            distances = abs_difference(load(leaf_x, 0, lane), leaf_x[0, point])
            for j in range(1, x.shape[1]):
                differences = abs_difference(load(leaf_x, j, lane), leaf_x[j, point])
                distances = maximum(distances, differences)
            store(workspace.distances, point, lane, distances)
            distances = maximum(distances, load(class_penalties, y[point], lane))
            distances = maximum(distances, load(workspace.self_penalties, 0, LANES - point + lane))
            for rank in range(len(nearest)):
                previous = load(nearest, rank, lane)
                store(nearest, rank, lane, minimum(distances, previous))
                distances = maximum(distances, previous)


@jit_inline
def _traverse_tree(
    x: Floats, y: Bools, class_masks: Ints, tree: KDTree, workspace: _Workspace, query_leaf: int
) -> int:
    """Shrink the radii with the points of other leaves, and return the number of candidates."""
    low, high, nearest, stack = workspace.low, workspace.high, workspace.nearest, workspace.stack
    candidate_count = 0
    root_level = len(tree.level_sizes)
    stack_size = 0
    if root_level > 1:
        stack_size = _push_children(root_level, 0, query_leaf, tree, workspace, 0)
    while stack_size:
        stack_size -= 1
        level, node = stack[uint(stack_size), 0], stack[uint(stack_size), 1]
        box = tree.level_starts[uint(level)] * LANES + node
        overlap_mask = find_overlapping_boxes(low, high, 0, tree.lows, tree.highs, box)
        if level > 1:
            if overlap_mask:
                stack_size = _push_children(level, node, query_leaf, tree, workspace, stack_size)
            continue
        hit_mask = 0  # the queries with a point in their box; most have none
        while overlap_mask and node != query_leaf:
            query = count_trailing_zeros(overlap_mask)
            overlap_mask &= overlap_mask - 1
            point_mask = find_contained_points(tree.lows, node, workspace.spans, query)
            workspace.point_masks[uint(query)] = point_mask
            hit_mask |= int(point_mask != 0) << query
        while hit_mask:
            query = count_trailing_zeros(hit_mask)
            hit_mask &= hit_mask - 1
            event = min(query_leaf * LANES + query, len(x) - 1)  # the padding repeats the last
            point_mask = workspace.point_masks[uint(query)]
            label = uint(y[uint(event)])
            same_class_mask = point_mask & class_masks[label, uint(node)]
            other_class_mask = point_mask & class_masks[uint(1 - label), uint(node)]
            candidate = workspace.candidates[uint(candidate_count)]
            candidate[0], candidate[1], candidate[2] = query, node, other_class_mask
            candidate_count += other_class_mask != 0
            if same_class_mask:
                radius = nearest[-1, uint(query)]
                while same_class_mask:
                    point = node * LANES + count_trailing_zeros(same_class_mask)
                    _insert_distance(_compute_distance(x, event, point), nearest, uint(query))
                    same_class_mask &= same_class_mask - 1
                if nearest[-1, uint(query)] < radius:
                    _update_box(query, tree, workspace)
    return candidate_count


@jit_inline
def _push_children(
    level: int, node: int, query_leaf: int, tree: KDTree, workspace: _Workspace, stack_size: int
) -> int:
    """Push the children that overlap the union box, nearest last, and return the stack size."""
    low, high, stack = workspace.low, workspace.high, workspace.stack
    for j in range(low.shape[1]):
        lowest, highest = low[0, j, 0], high[0, j, 0]
        for query in range(LANES):
            lowest, highest = min(lowest, low[0, j, query]), max(highest, high[0, j, query])
        low[1, j, 0], high[1, j, 0] = lowest, highest
    block = tree.level_starts[level - 1] + node
    overlap_mask = find_overlapping_boxes(tree.lows, tree.highs, block, low, high, UNION_BOX)
    ancestor_lane = query_leaf // LANES ** (level - 2) % LANES
    for xor_distance in range(LANES - 1, -1, -1):
        lane = ancestor_lane ^ xor_distance  # nodes that share more leading bits were split later
        child = node * LANES + lane
        stack[uint(stack_size), 0], stack[uint(stack_size), 1] = level - 1, child
        stack_size += (overlap_mask >> lane) & (child < tree.level_sizes[level - 1])
    return stack_size


@jit_inline
def _update_box(query: int, tree: KDTree, workspace: _Workspace) -> None:
    """Quantize the box that a query's current radius defines."""
    lane = uint(query)
    radius = workspace.nearest[-1, lane]
    broadcast = 0x01010101 if workspace.low.itemsize == 1 else 0x00010001  # fills a 32-bit word
    for j in range(len(workspace.x)):
        low = quantize_value(workspace.x[j, lane] - radius, j, tree.quantizer)
        high = quantize_value(workspace.x[j, lane] + radius, j, tree.quantizer)
        workspace.low[0, j, lane], workspace.high[0, j, lane] = low, high
        workspace.spans[lane, j, 0] = low * broadcast
        workspace.spans[lane, j, 1] = (high - low) * broadcast


@jit_inline
def _compute_distance(x: Floats, first: int, second: int) -> float:
    distance = 0.0
    for j in range(x.shape[1]):
        distance = maximum(distance, abs(x[uint(first), j] - x[uint(second), j]))
    return distance


@jit_inline
def _insert_distance(distance: float, nearest: Floats, query: int) -> None:
    """Insert into a query's sorted distances without branches, dropping the largest."""
    for rank in range(len(nearest)):
        previous = nearest[rank, query]
        nearest[rank, query], distance = minimum(distance, previous), maximum(distance, previous)
