"""NumPy's ufuncs and their reductions as ONNX operators."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike
from onnx.helper import np_dtype_to_tensor_dtype
from scipy.special import expit

from seplimit.export.array_protocol import find_common_dtype, resolve_dtypes
from seplimit.export.graph import Node, Shape, Traced, apply_operator

OPERATORS: dict[np.ufunc, str] = {
    np.add: "Add", np.subtract: "Sub", np.multiply: "Mul", np.divide: "Div", np.negative: "Neg",
    np.abs: "Abs", np.sign: "Sign", np.sqrt: "Sqrt", np.exp: "Exp", np.log: "Log", np.tanh: "Tanh",
    np.reciprocal: "Reciprocal", np.rint: "Round", np.floor: "Floor", np.ceil: "Ceil",
    np.minimum: "Min", np.maximum: "Max", np.isnan: "IsNaN", np.sin: "Sin", expit: "Sigmoid",
    np.less: "Less", np.less_equal: "LessOrEqual", np.equal: "Equal",
    np.greater: "Greater", np.greater_equal: "GreaterOrEqual",
    np.logical_and: "And", np.logical_or: "Or", np.logical_xor: "Xor", np.logical_not: "Not",
}  # fmt: skip
# ONNX Runtime has these in single precision only.
SINGLE_PRECISION_OPERATORS: dict[np.ufunc, str] = {
    np.cos: "Cos", np.tan: "Tan", np.arccos: "Acos", np.arctan: "Atan",
    np.sinh: "Sinh", np.cosh: "Cosh", np.arcsinh: "Asinh", np.arctanh: "Atanh",
}  # fmt: skip
BOOLEAN_EQUIVALENTS: dict[np.ufunc, np.ufunc] = {
    np.bitwise_and: np.logical_and, np.multiply: np.logical_and, np.invert: np.logical_not,
    np.bitwise_or: np.logical_or, np.add: np.logical_or, np.bitwise_xor: np.logical_xor,
}  # fmt: skip
REDUCTIONS: dict[np.ufunc, str] = {
    np.add: "ReduceSum", np.multiply: "ReduceProd",
    np.minimum: "ReduceMin", np.maximum: "ReduceMax",
}  # fmt: skip


def broadcast_shapes(*shapes: Shape) -> Shape:
    """Compute the shape to which others broadcast.

    Parameters
    ----------
    *shapes
        Shapes with None for a dynamic axis.

    Returns
    -------
    tuple
        An axis is dynamic if it is so in any of `shapes`.
    """
    axes = zip_longest(*map(reversed, shapes), fillvalue=1)
    sizes = [None if None in axis else np.broadcast_shapes(*axis)[0] for axis in axes]  # type: ignore[arg-type]
    return tuple(reversed(sizes))


def convert_dtype(x: Traced, dtype: DTypeLike, **_: Any) -> Traced:
    """Convert a tensor or a constant.

    Parameters
    ----------
    x
        The values.
    dtype
        The new type.
    **_
        NumPy's options on copies and memory order, which a graph does not have.

    Returns
    -------
    Tensor or ndarray
        The converted values.
    """
    if not isinstance(x, Node):
        return np.asarray(x, dtype)
    if x.dtype == dtype:
        return x
    if x.op_type == "Transpose":  # ONNX Runtime 1.32 can crash on Transpose, Cast, MatMul
        return np.transpose(convert_dtype(x.inputs[0], dtype), x.attributes["perm"])
    if x.op_type == "Cast" and np.can_cast(x.inputs[0].dtype, x.dtype):  # it changed no value
        return convert_dtype(x.inputs[0], dtype)
    return apply_operator("Cast", [x], x.shape, dtype, to=np_dtype_to_tensor_dtype(np.dtype(dtype)))


def apply_ufunc(ufunc: np.ufunc, *operands: Traced) -> Traced:
    """Apply an elementwise function, with NumPy's types and its treatment of NaN.

    Parameters
    ----------
    ufunc
        The function.
    *operands
        At least one tensor, and any constants.

    Returns
    -------
    Tensor
        The result, or NotImplemented.
    """
    *input_dtypes, dtype = resolve_dtypes(ufunc, operands)
    operands = tuple(map(convert_dtype, operands, input_dtypes, strict=True))
    if dtype.kind == "b":
        ufunc = BOOLEAN_EQUIVALENTS.get(ufunc, ufunc)
    if ufunc is np.multiply and _is_one(operands[1]):
        return operands[0]
    if ufunc in (np.multiply, np.divide) and any(map(_is_scalar_constant, operands)):
        operands = tuple(prevent_fusion(operand, "MatMul") for operand in operands)
    if ufunc in COMPOSITES:
        return COMPOSITES[ufunc](*operands)
    if ufunc in SINGLE_PRECISION_OPERATORS:
        single = convert_dtype(operands[0], np.float32)
        return _apply(SINGLE_PRECISION_OPERATORS[ufunc], [single], np.float32).astype(dtype)
    return _apply(OPERATORS[ufunc], operands, dtype) if ufunc in OPERATORS else NotImplemented


def reduce_axes(ufunc: np.ufunc, x: Traced, axis: Any = 0, keepdims: bool = False) -> Traced:
    """Reduce a tensor. The minimum and the maximum of values with NaN are unspecified.

    Parameters
    ----------
    ufunc
        The binary function.
    x
        The tensor.
    axis, keepdims
        As for `np.sum`.

    Returns
    -------
    Tensor
        The result.
    """
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    reduce = partial(reduce_axes, axis=axes, keepdims=keepdims)
    if ufunc in (np.logical_and, np.logical_or):
        extreme = np.minimum if ufunc is np.logical_and else np.maximum
        return reduce(extreme, x.astype(bool).astype(np.float32)).astype(bool)
    if ufunc in (np.fmin, np.fmax):
        extreme, neutral = (np.minimum, np.inf) if ufunc is np.fmin else (np.maximum, -np.inf)
        is_missing = np.isnan(x)
        values = reduce(extreme, np.where(is_missing, neutral, x))
        return np.where(reduce(np.logical_and, is_missing), np.nan, values)
    x = x.astype(np.int64) if x.dtype == bool else x
    shape = [
        1 if i in axes else size for i, size in enumerate(x.shape) if keepdims or i not in axes
    ]
    return apply_operator(REDUCTIONS[ufunc], [x, axes], shape, x.dtype, keepdims=int(keepdims))


def select_where(condition: Traced, first: Traced, second: Traced) -> Traced:
    """Select like `np.where`.

    Parameters
    ----------
    condition, first, second
        Tensors or constants.

    Returns
    -------
    Tensor
        `first` where `condition` holds, and `second` elsewhere.
    """
    dtype = find_common_dtype(first, second)
    condition = convert_dtype(condition, bool)
    first, second = convert_dtype(first, dtype), convert_dtype(second, dtype)
    if dtype.kind == "b":  # ONNX Runtime selects only numbers
        return condition & first | ~condition & second
    if not isinstance(condition, Node) and not condition.ndim:
        chosen = first if condition else second
        if chosen.shape == broadcast_shapes(first.shape, second.shape):
            return chosen
    return _apply("Where", [condition, first, second], dtype)


def clip_values(x: Traced, low: Traced, high: Traced, **_: Any) -> Traced:
    """Limit values like `np.clip`.

    Parameters
    ----------
    x, low, high
        Tensors or constants.
    **_
        NumPy's `out`, which a graph does not have.

    Returns
    -------
    Tensor
        The limited values, with NaN where `x` has it.
    """
    dtype = find_common_dtype(x, low, high)
    x, low, high = (convert_dtype(value, dtype) for value in (x, low, high))
    if low.ndim or high.ndim:
        return np.minimum(np.maximum(x, low), high)
    return _apply("Clip", [x, low, high], dtype)


def prevent_fusion(x: Traced, *op_types: str) -> Traced:
    """Keep ONNX Runtime from fusing a float64 MatMul with a transposition or a scalar factor.

    Version 1.24 would then fail to load the graph, since its FusedMatMul takes only float32.

    Parameters
    ----------
    x
        A tensor or a constant that is about to be consumed.
    *op_types
        The operators that could be fused with the consumer.

    Returns
    -------
    Tensor or ndarray
        `x`, or a copy that the optimizer does not remove.
    """
    if not isinstance(x, Node) or x.dtype != np.float64 or x.op_type not in op_types:
        return x
    is_fusable = x.op_type not in ("Mul", "Div") or any(map(_is_scalar_constant, x.inputs))
    return _apply("Max", [x], x.dtype) if is_fusable else x


def _is_scalar_constant(value: Traced) -> bool:
    return not isinstance(value, Node) and value.size == 1


def _apply(op_type: str, operands: Sequence[Traced], dtype: DTypeLike) -> Traced:
    shape = broadcast_shapes(*(operand.shape for operand in operands))
    return apply_operator(op_type, operands, shape, dtype)


def _is_one(value: Traced) -> bool:
    return not isinstance(value, Node) and not value.ndim and value == 1


def _select_defined(is_preferred: np.ufunc, first: Traced, second: Traced) -> Traced:
    """Return the minimum or the maximum, or the operand that is not NaN."""
    if not isinstance(first, Node):
        first, second = second, first
    is_first = is_preferred(first, second)
    if isinstance(second, Node) or np.isnan(second).any():
        is_first |= np.isnan(second)
    return np.where(is_first, first, second)


def _copy_sign(magnitude: Traced, sign: Traced) -> Traced:
    one = np.ones((), sign.dtype)
    return np.abs(magnitude) * np.where(sign + 1 / sign < 0, -one, one)  # -0 is negative too


def _compute_arctan2(y: Traced, x: Traced) -> Traced:
    angle = np.arctan(y / np.where(x == 0, np.finfo(x.dtype).tiny, x))
    return np.where(x < 0, angle + np.copysign(np.pi, y), angle)


def _raise_to_power(base: Traced, exponent: Traced) -> Traced:
    """Multiply for a small integer exponent, since the operator Pow is far slower."""
    if isinstance(exponent, Node) or exponent.ndim or exponent.item() not in (0.5, *range(1, 9)):
        return _apply("Pow", [base, exponent], base.dtype)
    if exponent <= 1:
        return base if exponent == 1 else np.sqrt(base)
    square = np.square(base ** int(exponent // 2))
    return square * base if exponent % 2 else square


COMPOSITES: dict[np.ufunc, Callable[..., Traced]] = {
    np.square: lambda x: x * x,
    np.hypot: lambda x, y: np.sqrt(x * x + y * y),
    np.not_equal: lambda x, y: ~(x == y),
    np.isfinite: lambda x: np.abs(x) < np.inf,
    np.isinf: lambda x: np.abs(x) == np.inf,
    np.fmin: partial(_select_defined, np.less),
    np.fmax: partial(_select_defined, np.greater),
    np.copysign: _copy_sign,
    np.arctan2: _compute_arctan2,
    np.power: _raise_to_power,
}
