"""Numba intrinsics that test 64 quantized boxes or points at once and return a bit mask.

Numba passes a typing context as the first argument of an intrinsic; kernels omit it. The docstrings
describe the values that a kernel passes and receives.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64  # the bits of a mask
CACHE_LINE_BYTES = 64

uint = np.uint64  # Numba omits the wraparound check for an unsigned index


def allocate_aligned(shape: tuple[int, ...], dtype: Any = float) -> Any:
    """Allocate an array at the start of a cache line.

    A vector load that spans two cache lines takes twice as long.

    Parameters
    ----------
    shape, dtype
        As for `numpy.empty`.

    Returns
    -------
    array
        The uninitialized array.
    """
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE_BYTES)


@intrinsic
def find_overlapping_boxes(
    _: Any, lows: Any, highs: Any, block: Any, low: Any, high: Any, box: Any
) -> Any:
    """Test a block of boxes for overlap with one reference box.

    Parameters
    ----------
    lows, highs, low, high : unsigned row-major arrays of shape (blocks, dimensions, LANES)
        The corners of boxes.
    block
        The index of the block in `lows` and `highs`.
    box
        The index of the reference box in `low` and `high`: its block times `LANES` plus its lane.

    Returns
    -------
    int
        A mask in which bit i is set if box i of the block overlaps the reference box.
    """

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lows, highs, low, high = (
            context.make_array(signature.args[i])(context, builder, arguments[i])
            for i in (0, 1, 3, 4)
        )
        block, box = arguments[2], arguments[5]
        lanes = box.type(LANES)
        dimension_count = builder.extract_value(lows.shape, 1)
        vector_type = ir.VectorType(lows.data.type.pointee, LANES)

        def load_corner(array: Any, row: Any) -> Any:
            offset = builder.add(builder.mul(row, lanes), builder.urem(box, lanes))
            return emit_broadcast(builder, builder.load(builder.gep(array.data, [offset])), LANES)

        gaps = cgutils.alloca_once_value(builder, vector_type(None))
        block_start = builder.mul(block, dimension_count)
        box_start = builder.mul(builder.udiv(box, lanes), dimension_count)
        with cgutils.for_range(builder, dimension_count) as loop:
            row, box_row = (builder.add(start, loop.index) for start in (block_start, box_start))
            above = _emit_excess(builder, _load_row(builder, lows, row), load_corner(high, box_row))
            below = _emit_excess(builder, load_corner(low, box_row), _load_row(builder, highs, row))
            builder.store(builder.or_(builder.load(gaps), builder.or_(above, below)), gaps)
        return _emit_zero_mask(builder, builder.load(gaps))

    return types.int64(lows, highs, types.intp, low, high, types.intp), codegen


@intrinsic
def find_contained_points(_: Any, points: Any, block: Any, spans: Any, box: Any) -> Any:
    """Test a block of points for containment in one box.

    Parameters
    ----------
    points : unsigned row-major array of shape (blocks, dimensions, LANES)
        The codes of the points.
    spans : array of shape (boxes, dimensions, 2)
        The lower corner and the width of each box. Each is repeated to fill a 32-bit word, because
        AVX2 broadcasts a word at no cost, but not a byte.
    block, box
        The indices into `points` and `spans`.

    Returns
    -------
    int
        A mask in which bit i is set if point i of the block lies in the box.
    """

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        points, spans = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2)
        )
        dimension_count = builder.extract_value(points.shape, 1)
        code_type = points.data.type.pointee
        vector_type = ir.VectorType(code_type, LANES)

        def load_span(dimension: Any, field: int) -> Any:
            index = [arguments[3], dimension, dimension.type(field)]
            pointer = cgutils.get_item_pointer(context, builder, signature.args[2], spans, index)
            words = emit_broadcast(builder, builder.load(pointer), LANES * code_type.width // 32)
            return builder.bitcast(words, vector_type)

        gaps = cgutils.alloca_once_value(builder, vector_type(None))
        block_start = builder.mul(arguments[1], dimension_count)
        with cgutils.for_range(builder, dimension_count) as loop:
            row = _load_row(builder, points, builder.add(block_start, loop.index))
            offsets = builder.sub(row, load_span(loop.index, 0))  # wraps around below the corner
            excess = _emit_excess(builder, offsets, load_span(loop.index, 1))
            builder.store(builder.or_(builder.load(gaps), excess), gaps)
        return _emit_zero_mask(builder, builder.load(gaps))

    return types.int64(points, types.intp, spans, types.intp), codegen


@intrinsic
def count_trailing_zeros(_: Any, mask: Any) -> Any:
    """Find the lowest set bit.

    Parameters
    ----------
    mask
        A non-zero integer.

    Returns
    -------
    int
        The index of that bit.
    """

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), codegen


@intrinsic
def count_set_bits(_: Any, mask: Any) -> Any:
    """Compute the population count.

    Parameters
    ----------
    mask
        An integer.

    Returns
    -------
    int
        The number of set bits.
    """

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), codegen


def emit_broadcast(builder: Any, value: Any, lane_count: int) -> Any:
    """Emit the instructions that repeat a scalar in every lane of a vector.

    Parameters
    ----------
    builder
        The LLVM instruction builder.
    value, lane_count
        The scalar and the length of the vector.

    Returns
    -------
    llvmlite.ir.Value
        The vector.
    """
    index_type = ir.IntType(32)
    zeros = ir.VectorType(value.type, lane_count)(None)
    vector = builder.insert_element(zeros, value, index_type(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(index_type, lane_count)(None))


def _load_row(builder: Any, array: Any, index: Any) -> Any:
    rows = builder.bitcast(array.data, ir.VectorType(array.data.type.pointee, LANES).as_pointer())
    return builder.load(builder.gep(rows, [index]), align=1)


def _emit_excess(builder: Any, a: Any, b: Any) -> Any:
    """Emit max(a - b, 0), which compiles to one saturating subtraction."""
    return builder.select(builder.icmp_unsigned(">", a, b), builder.sub(a, b), a.type(None))


def _emit_zero_mask(builder: Any, vector: Any) -> Any:
    is_zero = builder.icmp_unsigned("==", vector, vector.type(None))
    return builder.bitcast(is_zero, ir.IntType(LANES))
