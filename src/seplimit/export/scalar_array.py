"""An array of separately traced numbers, for formulas that are written one particle at a time.

The code is traced on a single event, so all shapes are static, and NumPy itself rearranges the
numbers' indices. `vectorization` then turns the numbers that are needed into a few tensors.
"""

from collections.abc import Callable, Hashable
from functools import cache, partial, reduce
from typing import Any, NamedTuple, override

import numpy as np
from numpy.typing import DTypeLike

from seplimit._typing import Floats, Ints
from seplimit.export.array_protocol import (
    DERIVED_FUNCTIONS,
    FunctionTable,
    TracedArray,
    find_common_dtype,
    resolve_dtypes,
)
from seplimit.export.graph import Traced
from seplimit.utils.arrays import look_up

# A chain of one of these becomes a single operation with many operands.
ASSOCIATIVE_OPERATIONS = {np.add, np.fmin, np.fmax, np.logical_and, np.logical_or}
RIGHT_IDENTITIES = {np.add: 0, np.subtract: 0, np.multiply: 1, np.divide: 1, np.logical_and: True}
LAYOUT_FUNCTIONS = (
    np.concatenate, np.stack, np.hstack, np.vstack, np.hsplit, np.reshape, np.transpose,
    np.take, np.atleast_2d, np.copy, np.ascontiguousarray,
)  # fmt: skip


class Scalar(NamedTuple):
    """One number in each event.

    Attributes
    ----------
    operation
        An elementwise function, `np.astype`, `look_up`, or None for an input or a constant.
    operands
        The indices of its arguments.
    dtype
        The type of the number.
    argument
        The bytes of a constant, the index of a table, or the column of an input.
    """

    operation: Any
    operands: tuple[int, ...]
    dtype: np.dtype[Any]
    argument: Hashable = None

    @property
    def value(self) -> Any:
        """The value of a constant, or else None."""
        is_constant = isinstance(self.argument, bytes)
        return np.frombuffer(self.argument, self.dtype)[0] if is_constant else None  # type: ignore[call-overload]


class ScalarTrace:
    """The record of a computation, in which equal scalars have one index.

    Attributes
    ----------
    scalars : list of Scalar
        Each after its operands.
    tables : list of array
        The tables of `look_up`.
    """

    def __init__(self) -> None:
        self.scalars: list[Scalar] = []
        self.tables: list[Floats] = []
        self.add_scalar = cache(self._append_scalar)

    def _append_scalar(self, scalar: Scalar) -> int:
        self.scalars.append(scalar)
        return len(self.scalars) - 1

    def convert(self, values: Traced, dtype: DTypeLike | None = None) -> ScalarArray:
        """Convert constants, traced arrays or nested lists of them to one traced array.

        Parameters
        ----------
        values
            The values.
        dtype
            The type of the result, by default that of `values`.

        Returns
        -------
        ScalarArray
            The values in this trace.
        """
        dtype = np.dtype(dtype or find_common_dtype(values))
        if isinstance(values, ScalarArray):
            return values if values.dtype == dtype else self.apply(np.astype, dtype, values)
        if isinstance(values, list | tuple):
            indices = np.array([self.convert(row, dtype).indices for row in values], np.intp)
        else:
            constants = np.asarray(values, dtype)
            flat = [self._add_constant(value) for value in constants.flat]
            indices = np.array(flat, np.intp).reshape(constants.shape)
        return ScalarArray(self, indices, dtype)

    def apply(
        self,
        operation: Any,
        dtype: np.dtype[Any],
        *operands: ScalarArray,
        argument: Hashable = None,
    ) -> ScalarArray:
        """Record an elementwise operation.

        Parameters
        ----------
        operation, dtype, argument
            As for `Scalar`.
        *operands
            Arrays that broadcast, of the types that `operation` takes.

        Returns
        -------
        ScalarArray
            The results.
        """
        rows = np.broadcast(*(operand.indices for operand in operands))
        scalars = (Scalar(operation, (*map(int, row),), dtype, argument) for row in rows)
        indices = np.array([*map(self._simplify, scalars)], np.intp)
        return ScalarArray(self, indices.reshape(rows.shape), dtype)

    def _add_constant(self, value: Any) -> int:
        return self.add_scalar(Scalar(None, (), value.dtype, value.tobytes()))

    def _simplify(self, scalar: Scalar) -> int:
        """Return the index of an equal scalar, with constants folded and chains flattened."""
        operation, operands = scalar[:2]
        values = [self.scalars[index].value for index in operands]
        if all(value is not None for value in values):
            if operation is np.astype:
                values.append(scalar.dtype)
            elif operation is look_up:
                values.append(self.tables[scalar.argument])  # type: ignore[call-overload]
            with np.errstate(all="ignore"):
                return self._add_constant(np.asarray(operation(*values))[()])
        if operation is np.where and (values[0] is not None or operands[1] == operands[2]):
            return operands[1 if values[0] else 2]
        if operation in RIGHT_IDENTITIES:
            if values[1] == RIGHT_IDENTITIES[operation]:
                return operands[0]
            if values[0] == operation.identity is not None:
                return operands[1]
        first = self.scalars[operands[0]]
        if operation in ASSOCIATIVE_OPERATIONS and first.operation is operation:
            chain = (*first.operands, operands[1])
            if all(self.scalars[index].value is None for index in chain):
                scalar = scalar._replace(operands=chain)
        return self.add_scalar(scalar)


class ScalarArray(TracedArray):
    """An array of static shape whose elements are scalars of a trace.

    Parameters
    ----------
    trace
        The record.
    indices
        The index of each element in `trace`. Views and assignments act on this array.
    dtype
        The type of all elements.
    """

    def __init__(self, trace: ScalarTrace, indices: Ints, dtype: np.dtype[Any]) -> None:
        self.trace = trace
        self.indices = np.asarray(indices)
        self.shape = self.indices.shape
        self.dtype = dtype

    def __getitem__(self, key: Any) -> ScalarArray:
        """Select elements by constant indices."""
        return ScalarArray(self.trace, self.indices[key], self.dtype)

    def __setitem__(self, key: Any, values: Traced) -> None:
        """Replace elements."""
        self.indices[key] = self.trace.convert(values, self.dtype).indices

    @override
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Traced:
        if method == "reduce" and not options.get("keepdims"):
            return reduce(ufunc, np.moveaxis(inputs[0], options.get("axis", 0), 0))
        [target] = options.pop("out", [None])
        if method != "__call__" or options or ufunc.signature or isinstance(target, np.ndarray):
            return NotImplemented
        *input_dtypes, dtype = resolve_dtypes(ufunc, inputs)
        operands = map(self.trace.convert, inputs, input_dtypes, strict=True)
        result = self.trace.apply(ufunc, dtype, *operands)
        if target is None:
            return result
        target[...] = result
        return target

    @override
    def __array_function__(
        self, function: Callable[..., Any], types: Any, args: Any, kwargs: Any
    ) -> Traced:
        if function in LAYOUT_FUNCTIONS:
            return _rearrange(self.trace, function, *args, **kwargs)
        if function in (np.zeros, np.ones, np.empty):
            create = np.ones if function is np.ones else np.zeros
            return self.trace.convert(create(*args, **kwargs))
        if function in _TRACE_FUNCTIONS:
            return _TRACE_FUNCTIONS[function](self.trace, *args, **kwargs)
        return super().__array_function__(function, types, args, kwargs)


def _rearrange(
    trace: ScalarTrace, function: Callable[..., Any], values: Traced, *args: Any, **options: Any
) -> Traced:
    """Apply a function that only moves elements, of an array or of a list of arrays."""
    dtype = np.dtype(options.pop("dtype", None) or find_common_dtype(values))
    if isinstance(values, ScalarArray):
        result = function(trace.convert(values, dtype).indices, *args, **options)
    else:
        result = function([trace.convert(v, dtype).indices for v in values], *args, **options)
    wrap = partial(ScalarArray, trace, dtype=dtype)
    return [*map(wrap, result)] if isinstance(result, list) else wrap(result)


def _select_where(trace: ScalarTrace, condition: Traced, *choices: Traced) -> ScalarArray:
    dtype = find_common_dtype(*choices)
    converted = [trace.convert(choice, dtype) for choice in choices]
    return trace.apply(np.where, dtype, trace.convert(condition, bool), *converted)


def _clip(trace: ScalarTrace, *operands: Traced) -> ScalarArray:
    dtype = find_common_dtype(*operands)
    return trace.apply(np.clip, dtype, *(trace.convert(operand, dtype) for operand in operands))


def _broadcast_arrays(trace: ScalarTrace, *values: Traced) -> list[ScalarArray]:
    arrays = [*map(trace.convert, values)]
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    return [ScalarArray(trace, np.broadcast_to(a.indices, shape), a.dtype) for a in arrays]


def _take_along_axis(trace: ScalarTrace, values: Traced, indices: Traced, axis: int) -> Traced:
    rows = [np.take(values, [index], axis=axis) for index in range(values.shape[axis])]
    conditions = [trace.convert(indices) == index for index in range(len(rows) - 1)]
    return np.select(conditions, rows[:-1], rows[-1])


def _argmin(values: Traced, axis: int) -> Traced:
    """Return the index of the first minimum. With NaN, it is unspecified."""
    is_minimum = np.moveaxis(values, axis, 0) == np.fmin.reduce(values, axis=axis)
    return np.select([*is_minimum][:-1], range(len(is_minimum) - 1), len(is_minimum) - 1)


@look_up.register
def _look_up(indices: ScalarArray, table: Floats) -> Traced:
    trace = indices.trace
    if table.ndim > 1:
        return np.stack([look_up(indices, column) for column in table.swapaxes(0, 1)], indices.ndim)
    trace.tables.append(table)
    return trace.apply(look_up, table.dtype, indices, argument=len(trace.tables) - 1)


_TRACE_FUNCTIONS: FunctionTable = {
    np.array: lambda trace, values, dtype=None: trace.convert(values, dtype).copy(),
    np.asarray: ScalarTrace.convert,
    np.astype: lambda trace, values, dtype, **_: trace.convert(values, dtype).copy(),
    np.zeros_like: lambda trace, values: trace.convert(np.zeros(values.shape, values.dtype)),
    np.where: _select_where,
    np.clip: _clip,
    np.broadcast_arrays: _broadcast_arrays,
    np.take_along_axis: _take_along_axis,
}
ScalarArray.FUNCTIONS = DERIVED_FUNCTIONS | {np.argmin: _argmin}
