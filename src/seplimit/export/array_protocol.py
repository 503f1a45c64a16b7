"""The part of `ndarray`'s interface that follows from ufuncs and a few array functions."""

from collections.abc import Callable, Sequence
from functools import partialmethod, reduce
from math import prod
from typing import Any, ClassVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin

from seplimit.export.graph import Traced

type Axes = int | Sequence[int] | None
type FunctionTable = dict[Callable[..., Any], Callable[..., Traced]]


def resolve_dtypes(ufunc: np.ufunc, operands: Sequence[Traced]) -> tuple[np.dtype[Any], ...]:
    """Apply NumPy's promotion rules.

    Parameters
    ----------
    ufunc
        The function.
    operands
        Traced arrays and constants. Python's numbers adapt to the other operands.

    Returns
    -------
    tuple of dtype
        The type to which each operand is converted, then that of the result.
    """
    dtypes = [
        type(value) if type(value) in (int, float) else _get_dtype(value) for value in operands
    ]
    return ufunc.resolve_dtypes((*dtypes, None))


def find_common_dtype(*operands: Traced) -> np.dtype[Any]:
    """Compute `np.result_type` of traced arrays and constants.

    Parameters
    ----------
    *operands
        Arrays, numbers, or lists of them.

    Returns
    -------
    dtype
        The promoted type.
    """
    return np.result_type(*(v if type(v) in (int, float) else _get_dtype(v) for v in operands))


def _get_dtype(value: Traced) -> np.dtype[Any]:
    if isinstance(value, list | tuple):
        return find_common_dtype(*value)
    return value.dtype if isinstance(value, TracedArray) else np.asarray(value).dtype


def _reduce(x: Traced, ufunc: np.ufunc, axis: Axes = None, keepdims: bool = False) -> Traced:
    return ufunc.reduce(x, axis=axis, keepdims=keepdims)


def _compute_mean(x: Traced, axis: int | tuple[int, ...], keepdims: bool = False) -> Traced:
    count = prod(x.shape[index] for index in normalize_axis_tuple(axis, x.ndim))
    return x.sum(axis=axis, keepdims=keepdims) / count


def _replace_nonfinite(x: Traced, copy: bool = True, nan: float = 0.0) -> Traced:
    limit = np.finfo(x.dtype).max
    return np.where(np.isnan(x), nan, x).clip(-limit, limit)


def _select(conditions: Sequence[Traced], choices: Sequence[Traced], default: Traced = 0) -> Traced:
    """Select by bisection, so that the graph's depth is logarithmic in the number of choices."""
    if not (middle := (len(conditions) + 1) // 2):
        return default
    dtype = find_common_dtype(*choices, default)
    *choices, default = (dtype.type(v) if np.isscalar(v) else v for v in (*choices, default))
    first = _select(conditions[: middle - 1], choices[: middle - 1], choices[middle - 1])
    second = _select(conditions[middle:], choices[middle:], default)
    return np.where(reduce(np.logical_or, conditions[:middle]), first, second)


def _swap_axes(x: Traced, first: int, second: int) -> Traced:
    axes = [*range(x.ndim)]
    axes[first], axes[second] = axes[second], axes[first]
    return np.transpose(x, axes)


def _move_axis(x: Traced, source: int, destination: int) -> Traced:
    axes = [*range(x.ndim)]
    axes.insert(destination % x.ndim, axes.pop(source))
    return np.transpose(x, axes)


def _pack_arguments(x: Traced, function: Callable[..., Traced], *arguments: Any) -> Traced:
    is_packed = len(arguments) == 1 and isinstance(arguments[0], list | tuple)
    return function(x, arguments[0] if is_packed else arguments)


def _call_function(x: Traced, function: Callable[..., Traced], *args: Any, **kwargs: Any) -> Traced:
    return function(x, *args, **kwargs)


DERIVED_FUNCTIONS: FunctionTable = {
    np.sum: lambda x, *args, **kwargs: x.sum(*args, **kwargs),
    np.max: lambda x, *args, **kwargs: x.max(*args, **kwargs),
    np.min: lambda x, *args, **kwargs: x.min(*args, **kwargs),
    np.any: lambda x, *args, **kwargs: x.any(*args, **kwargs),
    np.all: lambda x, *args, **kwargs: x.all(*args, **kwargs),
    np.mean: _compute_mean,
    np.round: lambda x: np.rint(x),
    np.nan_to_num: _replace_nonfinite,
    np.isin: lambda x, values: reduce(np.logical_or, [x == value for value in values]),
    np.select: _select,
    np.swapaxes: _swap_axes,
    np.moveaxis: _move_axis,
}


class TracedArray(NDArrayOperatorsMixin):
    """An array that records what NumPy's functions do to it, in place of computing values.

    Code that creates an array from traced ones must pass ``like=``, as in
    ``np.array(rows, like=x)``. An unsupported function raises NumPy's `TypeError`.

    Attributes
    ----------
    shape, dtype
        As for `ndarray`.
    """

    FUNCTIONS: ClassVar[FunctionTable]
    shape: tuple[Any, ...]
    dtype: np.dtype[Any]

    sum = partialmethod(_reduce, np.add)
    max = partialmethod(_reduce, np.maximum)
    min = partialmethod(_reduce, np.minimum)
    any = partialmethod(_reduce, np.logical_or)
    all = partialmethod(_reduce, np.logical_and)
    mean = partialmethod(_call_function, np.mean)
    argmax = partialmethod(_call_function, np.argmax)
    astype = partialmethod(_call_function, np.astype)
    clip = partialmethod(_call_function, np.clip)
    copy = partialmethod(_call_function, np.copy)
    swapaxes = partialmethod(_call_function, np.swapaxes)
    take = partialmethod(_call_function, np.take)
    reshape = partialmethod(_pack_arguments, np.reshape)
    transpose = partialmethod(_pack_arguments, np.transpose)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def T(self: Traced) -> Traced:
        """The array with its axes reversed."""
        return np.transpose(self, range(self.ndim)[::-1])

    @property
    def mT(self: Traced) -> Traced:
        """The array with its last two axes swapped."""
        return np.swapaxes(self, -1, -2)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, args: Any, kwargs: Any
    ) -> Traced:
        implementation = self.FUNCTIONS.get(function)
        return implementation(*args, **kwargs) if implementation else NotImplemented

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return np

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(
            "a traced array has no values; pass `like` to the function that creates one"
        )

    def __bool__(self) -> bool:
        raise TypeError("a traced array has no truth value; select with `np.where`")

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self: Traced) -> Any:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, dtype={self.dtype})"
