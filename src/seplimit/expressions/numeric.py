"""Arithmetic on arrays with missing values that keeps 64-bit integers exact.

Arrays are float64, with NaN for a missing value. If an integer exceeds the precision of float64,
the array holds Python integers instead, which is slower. Comparisons give Boolean arrays.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seplimit._typing import Bools, Floats

type NumericArray = NDArray[Any]
type Operation = Callable[..., NumericArray]

MAX_SAFE_INTEGER = 2**53  # float64 represents every integer up to this magnitude
MAX_EXACT_INTEGER = 2**64  # larger results are rounded, so that no integer grows without bound


def convert_from_arrow(column: pa.Array) -> NumericArray:
    """Convert a numeric or Boolean Arrow array.

    Parameters
    ----------
    column
        The array.

    Returns
    -------
    ndarray
        The values, with NaN for null.
    """
    if pa.types.is_boolean(column.type) and not column.null_count:
        return column.to_numpy(zero_copy_only=False)
    values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if column.type in (pa.int64(), pa.uint64()) and _has_magnitude(values, MAX_SAFE_INTEGER):
        integers = pc.fill_null(column, 0).to_numpy().astype(object)
        return np.where(np.isnan(values), np.nan, integers)
    return values


def to_float(values: NumericArray) -> Floats:
    """Convert an array to float64, without a copy if possible.

    Parameters
    ----------
    values
        The array.

    Returns
    -------
    ndarray
        The values, with large integers rounded.
    """
    return values.astype(float, copy=False)


def is_nan(values: NumericArray) -> Bools:
    """Test for NaN. Unlike `numpy.isnan`, this accepts arrays of Python integers.

    Parameters
    ----------
    values
        The array.

    Returns
    -------
    ndarray of bool
        True where a value is missing.
    """
    return values != values


def is_true(values: NumericArray) -> Bools:
    """Test for truth.

    Parameters
    ----------
    values
        The array.

    Returns
    -------
    ndarray of bool
        True where a value is neither 0 nor NaN.
    """
    return values if values.dtype == bool else (values > 0) | (values < 0)


def apply_exactly(operation: Operation, *operands: NumericArray) -> NumericArray:
    """Apply an operation that maps integers to integers, such as addition.

    Parameters
    ----------
    operation
        The operation.
    *operands
        Its arguments.

    Returns
    -------
    ndarray
        The result, which is exact up to `MAX_EXACT_INTEGER` if all operands are integers.
    """
    result = operation(*map(to_float, operands))
    has_large_operand = any(operand.dtype == object for operand in operands)
    needs_integers = has_large_operand or _has_magnitude(result, MAX_SAFE_INTEGER)
    if not needs_integers or not all(map(_is_integral, operands)):
        return result
    is_in_range = np.abs(result) <= MAX_EXACT_INTEGER  # false for NaN
    integers = [_truncate(operand)[0].astype(object) for operand in operands]
    return np.where(is_in_range, operation(*integers), result.astype(object))


def apply_to_integers(operation: Operation, *operands: NumericArray) -> NumericArray:
    """Truncate the operands to integers, as C does for ``%``, and apply an operation.

    Parameters
    ----------
    operation
        The operation.
    *operands
        Its arguments.

    Returns
    -------
    ndarray
        The result, with NaN where an operand is NaN or exceeds `MAX_EXACT_INTEGER`.
    """
    integers, valid_masks = zip(*map(_truncate, operands), strict=True)
    if any(operand.dtype == object for operand in integers):
        integers = tuple(operand.astype(object) for operand in integers)
    is_valid = np.logical_and.reduce(np.broadcast_arrays(*valid_masks))
    return np.where(is_valid, operation(*integers), np.nan)


def _truncate(values: NumericArray) -> tuple[NumericArray, Bools]:
    """Return the values as integers, with 0 for invalid ones, and the mask of valid ones."""
    rounded = to_float(values)
    is_valid = np.abs(rounded) <= MAX_EXACT_INTEGER
    values = np.where(is_valid, values, 0)
    if _has_magnitude(rounded, MAX_SAFE_INTEGER):
        return cast(NumericArray, np.frompyfunc(int, 1, 1)(values)), is_valid
    return values.astype(np.int64), is_valid


def _is_integral(values: NumericArray) -> bool:
    rounded = to_float(values)
    has_fraction = (np.abs(rounded - np.trunc(rounded)) > 0).any()
    return not has_fraction and not _has_magnitude(rounded, 2.0 * MAX_EXACT_INTEGER)


def _has_magnitude(values: Floats, threshold: float) -> bool:
    """Test whether any absolute value is at least `threshold`, ignoring NaN."""
    return bool(np.fmax.reduce(np.abs(values), initial=0) >= threshold)
