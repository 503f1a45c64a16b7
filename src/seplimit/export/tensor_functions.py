"""NumPy's indexing, layout functions and products as ONNX operators."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from seplimit.export.array_protocol import DERIVED_FUNCTIONS, FunctionTable, find_common_dtype
from seplimit.export.eigenvectors import decompose_symmetric
from seplimit.export.elementwise import (
    broadcast_shapes,
    clip_values,
    convert_dtype,
    prevent_fusion,
    select_where,
)
from seplimit.export.graph import Node, Shape, Traced, apply_operator

MAX_INDEX = np.iinfo(np.int64).max


def index_tensor(x: Traced, key: Any) -> Traced:
    """Index a tensor.

    Parameters
    ----------
    x
        The tensor.
    key
        Integers, slices with positive steps, None, an ellipsis, and at most one array of integers,
        whose axes replace the one that it indexes.

    Returns
    -------
    Tensor
        ``x[key]``.
    """
    items = [*key] if isinstance(key, tuple) else [key]
    position = next((i for i, item in enumerate(items) if item is Ellipsis), len(items))
    used_count = sum(item is not None and item is not Ellipsis for item in items)
    items[position : position + 1] = [slice(None)] * (x.ndim - used_count)

    shape = [*x.shape]
    bounds = []
    for axis, item in enumerate(item for item in items if item is not None):
        if isinstance(item, slice) and item != slice(None):
            size = shape[axis]
            shape[axis] = None if size is None else len(range(size)[item])
            if size is None or shape[axis] != size:
                stop = MAX_INDEX if item.stop is None else item.stop
                bounds.append((item.start or 0, stop, axis, item.step or 1))
    if len(bounds) == 1 and (part := _find_concatenated_part(x, *bounds[0])) is not None:
        x = part
    elif bounds:
        x = apply_operator("Slice", [x, *np.array(bounds, np.int64).T], shape, x.dtype)

    axis = 0
    for item in items:
        if item is None:
            x = _expand_dims(x, axis)
        elif not isinstance(item, slice):
            axis_count = x.ndim
            x = take_indices(x, item, axis)
            axis += x.ndim - axis_count
        axis += 1
    return x


def take_indices(x: Traced, indices: Traced, axis: int) -> Traced:
    """Select along an axis like `np.take`.

    Parameters
    ----------
    x, indices
        The values and the integers. Either may be a constant.
    axis
        The axis of `x`.

    Returns
    -------
    Tensor
        The selected values.
    """
    axis %= x.ndim
    indices = convert_dtype(indices, np.int64)
    size = x.shape[axis]
    if size and not isinstance(indices, Node) and np.array_equal(indices, np.arange(size)):
        return x
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    if size == 1 and not indices.ndim and isinstance(x, Node):  # unlike Gather, it copies nothing
        is_undone = x.op_type == "Unsqueeze" and x.inputs[1] == [axis]
        return x.inputs[0] if is_undone else apply_operator("Squeeze", [x, [axis]], shape, x.dtype)
    return apply_operator("Gather", [x, indices], shape, x.dtype, axis=axis)


def multiply_matrices(first: Traced, second: Traced) -> Traced:
    """Multiply like `np.matmul`.

    Parameters
    ----------
    first, second
        Tensors or constants.

    Returns
    -------
    Tensor
        The product.
    """
    dtype = find_common_dtype(first, second)
    first, second = convert_dtype(first, dtype), convert_dtype(second, dtype)
    if second.ndim == 1 and first.ndim > 2:  # MatMul would loop over the rows
        return (first * second).sum(axis=-1)
    first, second = (prevent_fusion(x, "Transpose", "Mul", "Div") for x in (first, second))
    columns = second.shape[-1:] if second.ndim > 1 else ()
    shape = (*broadcast_shapes(first.shape[:-2], second.shape[:-2]), *first.shape[-2:-1], *columns)
    return apply_operator("MatMul", [first, second], shape, dtype)


def _find_concatenated_part(x: Traced, start: int, stop: int, axis: int, step: int) -> Traced:
    """Return the input of a concatenation that a slice selects, or None."""
    if x.op_type != "Concat" or x.attributes["axis"] % x.ndim != axis or x.shape[axis] is None:
        return None
    offset, selected = 0, range(x.shape[axis])[start:stop:step]
    for part in x.inputs:
        if selected == range(offset, offset := offset + part.shape[axis]) and isinstance(
            part, Node
        ):
            return part
    return None


def _replace_size(shape: Shape, axis: int, size: int | None) -> Shape:
    return tuple(size if i == axis % len(shape) else old for i, old in enumerate(shape))


def _expand_dims(x: Traced, axis: int) -> Traced:
    if not isinstance(x, Node):
        return np.expand_dims(x, axis)
    axis %= len(x.shape) + 1
    if x.op_type == "Squeeze" and x.inputs[1] == [axis]:
        return x.inputs[0]
    return apply_operator("Unsqueeze", [x, [axis]], (*x.shape[:axis], 1, *x.shape[axis:]), x.dtype)


def _transpose(x: Traced, axes: Sequence[int]) -> Traced:
    axes = [axis % x.ndim for axis in axes]
    if x.op_type == "Transpose":
        x, axes = x.inputs[0], [x.attributes["perm"][axis] for axis in axes]
    if axes == sorted(axes):
        return x
    return apply_operator("Transpose", [x], [x.shape[axis] for axis in axes], x.dtype, perm=axes)


def _reshape(x: Traced, shape: Sequence[int | None]) -> Traced:
    """Reshape. With several dynamic axes, each must keep its index."""
    sizes = [*shape]
    if None in sizes and -1 in sizes:
        sizes[sizes.index(-1)] = prod(filter(None, x.shape)) // -prod(filter(None, sizes))
    elif -1 in sizes:
        sizes[sizes.index(-1)] = None if None in x.shape else prod(x.shape) // -prod(shape)  # type: ignore[arg-type]
    dynamic_size = -1 if sizes.count(None) == 1 else 0
    target = np.array([dynamic_size if size is None else size for size in sizes], np.int64)
    return x if (*sizes,) == x.shape else apply_operator("Reshape", [x, target], sizes, x.dtype)


def _concatenate(arrays: Sequence[Traced], axis: int = 0, dtype: DTypeLike | None = None) -> Traced:
    dtype = dtype or find_common_dtype(*arrays)
    arrays = [convert_dtype(array, dtype) for array in arrays]
    arrays = [array for array in arrays if array.shape[axis] != 0] or arrays[:1]
    if len(arrays) == 1:
        return arrays[0]
    sizes = [array.shape[axis] for array in arrays]
    shape = _replace_size(arrays[0].shape, axis, None if None in sizes else sum(sizes))
    return apply_operator("Concat", arrays, shape, dtype, axis=axis)


def _stack(arrays: Sequence[Traced], axis: int = 0, dtype: DTypeLike | None = None) -> Traced:
    dtype = dtype or find_common_dtype(*arrays)
    return _concatenate([_expand_dims(convert_dtype(array, dtype), axis) for array in arrays], axis)


def _stack_columns(arrays: Sequence[Traced], dtype: DTypeLike | None = None) -> Traced:
    return _concatenate([array if array.ndim > 1 else array[:, None] for array in arrays], 1, dtype)


def _split(x: Traced, boundaries: Sequence[int], axis: int = 0) -> list[Traced]:
    leading = (slice(None),) * (axis % x.ndim)
    return [x[*leading, a:b] for a, b in zip([0, *boundaries], [*boundaries, None], strict=True)]


def _pad(x: Traced, widths: Sequence[tuple[int, int]], constant_values: float = 0) -> Traced:
    if not np.any(widths):
        return x
    shape = [size and size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)]
    inputs = [x, np.array(widths, np.int64).T.ravel(), np.array(constant_values, x.dtype)]
    return apply_operator("Pad", inputs, shape, x.dtype)


def _take_along_axis(x: Traced, indices: Traced, axis: int = -1) -> Traced:
    indices = convert_dtype(indices, np.int64)
    repeats = [
        size if size is not None and index_size == 1 and i != axis % x.ndim else 1
        for i, (size, index_size) in enumerate(zip(x.shape, indices.shape, strict=True))
    ]
    if {*repeats} != {1}:  # GatherElements does not broadcast
        shape = broadcast_shapes(indices.shape, (*repeats,))
        indices = apply_operator("Expand", [indices, repeats], shape, np.int64)
    return apply_operator("GatherElements", [x, indices], indices.shape, x.dtype, axis=axis)


def _argsort(x: Traced, axis: int = -1, **_: Any) -> Traced:
    """Sort stably. The values must not be NaN."""
    axis %= x.ndim
    count = apply_operator("Shape", [x], (1,), np.int64, start=axis, end=axis + 1)
    options: dict[str, Any] = {"axis": axis, "largest": 0, "output_index": 1, "output_count": 2}
    return apply_operator("TopK", [x, count], x.shape, np.int64, **options)


def _argmax(x: Traced, axis: int) -> Traced:
    shape = [size for index, size in enumerate(x.shape) if index != axis % x.ndim]
    return apply_operator("ArgMax", [x], shape, np.int64, axis=axis, keepdims=0)


def _sum_cumulatively(x: Traced, axis: int) -> Traced:
    x = x.astype(np.int64) if x.dtype == bool else x
    return apply_operator("CumSum", [x, np.int64(axis)], x.shape, x.dtype)


def _contract_axis(matrix: Traced, x: Traced, axes: int) -> Traced:
    """Multiply a matrix with the first axis of a tensor."""
    if axes != 1 or matrix.ndim != 2:
        return NotImplemented
    return (matrix @ x.reshape(len(x), -1)).reshape(len(matrix), *x.shape[1:])


def _sum_products(subscripts: str, *operands: Traced) -> Traced:
    """Evaluate `np.einsum` with explicit output. An ellipsis is allowed in a scalar product."""
    inputs, output = subscripts.split("->")
    terms = inputs.split(",")
    if len(terms) == 2 and terms[0] == terms[1] and terms[0][:-1] == output:
        return (operands[0] * operands[1]).sum(axis=-1)  # the operator Einsum is slower
    dtype = find_common_dtype(*operands)
    sizes = {
        letter: size
        for term, operand in zip(terms, operands, strict=True)
        for letter, size in zip(term, operand.shape, strict=True)
    }
    converted = [convert_dtype(operand, dtype) for operand in operands]
    shape = [sizes[letter] for letter in output]
    return apply_operator("Einsum", converted, shape, dtype, equation=subscripts)


def _create_ones(x: Traced, dtype: DTypeLike | None = None) -> Traced:
    shape = apply_operator("Shape", [x], (x.ndim,), np.int64)
    return apply_operator(
        "Expand", [np.ones((), dtype or x.dtype), shape], x.shape, dtype or x.dtype
    )


def _create_array(values: Traced, dtype: DTypeLike | None = None) -> Traced:
    if isinstance(values, Node):
        return convert_dtype(values, dtype or values.dtype)
    return _stack(values, dtype=dtype)


TENSOR_FUNCTIONS: FunctionTable = DERIVED_FUNCTIONS | {
    np.array: _create_array,
    np.asarray: _create_array,
    np.ascontiguousarray: _create_array,
    np.copy: _create_array,
    np.atleast_2d: lambda x: x if x.ndim > 1 else x[None],
    np.ones_like: _create_ones,
    np.linalg.eigh: decompose_symmetric,
    np.astype: convert_dtype,
    np.where: select_where,
    np.clip: clip_values,
    np.expand_dims: _expand_dims,
    np.transpose: _transpose,
    np.reshape: _reshape,
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.hstack: lambda arrays, dtype=None: _concatenate(arrays, min(1, arrays[0].ndim - 1), dtype),
    np.column_stack: _stack_columns,
    np.split: _split,
    np.hsplit: lambda x, boundaries: _split(x, boundaries, 1),
    np.pad: _pad,
    np.take: take_indices,
    np.take_along_axis: _take_along_axis,
    np.argsort: _argsort,
    np.argmax: _argmax,
    np.cumsum: _sum_cumulatively,
    np.tensordot: _contract_axis,
    np.einsum: _sum_products,
}
