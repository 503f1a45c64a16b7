"""The operators, functions and constants of the expression language."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from seplimit.expressions import numeric
from seplimit.expressions.numeric import NumericArray, Operation, apply_exactly, is_true, to_float


class Function(NamedTuple):
    """An element-wise function.

    Attributes
    ----------
    argument_count
        The number of arguments.
    apply
        The implementation on arrays.
    """

    argument_count: int
    apply: Operation


def divide(numerator: NumericArray, denominator: NumericArray) -> NumericArray:
    """Divide as ``TTree::Draw`` does.

    Parameters
    ----------
    numerator, denominator
        The operands.

    Returns
    -------
    ndarray
        The quotient, which is 0 where a number is divided by 0.
    """
    numerator, denominator = to_float(numerator), to_float(denominator)
    return np.where((denominator == 0) & ~np.isnan(numerator), 0.0, numerator / denominator)


def _wrap_float(operation: Operation) -> Operation:
    """Wrap an operation so that its operands are converted to float64."""
    return lambda *operands: operation(*map(to_float, operands))


def _guard_domain(operation: Operation, is_outside: Operation) -> Operation:
    """Wrap a function so that it gives 0 outside its domain, as in ``TTree::Draw``."""
    return _wrap_float(lambda x: np.where(is_outside(x), 0.0, operation(x)))


def _wrap_bitwise(operation: Operation) -> Operation:
    """Wrap a bitwise operation so that Boolean operands give a Boolean result."""
    return lambda *operands: (
        operation(*operands)
        if all(operand.dtype == bool for operand in operands)
        else numeric.apply_to_integers(operation, *operands)
    )


def _compute_remainder(dividend: NumericArray, divisor: NumericArray) -> NumericArray:
    """Compute the integer remainder with the sign of `dividend`, as in C."""

    def compute_signed(a: NumericArray, b: NumericArray) -> NumericArray:
        b = np.where(b == 0, 1, b)
        return np.fmod(a, b) if a.dtype != object else np.sign(a) * (abs(a) % abs(b))

    remainder = numeric.apply_to_integers(compute_signed, dividend, divisor)
    return np.where(np.abs(to_float(divisor)) < 1, np.nan, remainder)


def _shift_left(values: NumericArray, bit_count: NumericArray) -> NumericArray:
    integers = numeric.apply_to_integers(np.positive, values)
    return apply_exactly(np.multiply, integers, 2.0 ** _mask_invalid_shifts(bit_count))


def _mask_invalid_shifts(bit_count: NumericArray) -> NumericArray:
    return np.where((bit_count >= 0) & (bit_count < 64), np.trunc(to_float(bit_count)), np.nan)


@_wrap_float
def _compute_power(base: NumericArray, exponent: NumericArray) -> NumericArray:
    power = base * base if exponent.size == 1 and exponent == 2 else base**exponent
    # NaN propagates, although pow(NaN, 0) is 1 in C.
    return np.where(np.isnan(base + 0 * np.sign(exponent)), np.nan, power)


BINARY_OPERATORS: dict[str, Operation] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": lambda a, b: (a < b) | (a > b),  # false for NaN, like the other comparisons
    **dict.fromkeys(("||", "or"), lambda a, b: is_true(a) | is_true(b)),
    **dict.fromkeys(("&&", "and"), lambda a, b: is_true(a) & is_true(b)),
    "|": _wrap_bitwise(np.bitwise_or),
    "&": _wrap_bitwise(np.bitwise_and),
    "<<": _shift_left,
    ">>": lambda a, b: numeric.apply_to_integers(np.right_shift, a, _mask_invalid_shifts(b)),
    "+": partial(apply_exactly, np.add),
    "-": partial(apply_exactly, np.subtract),
    "*": partial(apply_exactly, np.multiply),
    "/": divide,
    "%": _compute_remainder,
    **dict.fromkeys(("^", "**"), _compute_power),
}
UNARY_OPERATORS: dict[str, Operation] = {
    "+": partial(apply_exactly, np.positive),
    "-": partial(apply_exactly, np.negative),
    **dict.fromkeys(("!", "not"), lambda a: ~is_true(a)),
    "~": _wrap_bitwise(np.invert),
}
CONSTANTS = {"pi": math.pi, "true": 1.0, "false": 0.0, "ktrue": 1.0, "kfalse": 0.0, "nan": math.nan}

# Function names are in lower case, without the namespace TMath:: or std::.
_UFUNCS = {
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "atan": np.atan, "arctan": np.atan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "asinh": np.asinh, "arcsinh": np.asinh,
    "expm1": np.expm1, "log1p": np.log1p, "log2": np.log2, "sq": np.square,
    "floor": np.floor, "ceil": np.ceil, "nint": np.rint,
    "isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite, "finite": np.isfinite,
}  # fmt: skip
_NULLARY = {"pi": math.pi, "twopi": math.tau, "piover2": math.pi / 2, "e": math.e}
_NULLARY |= {"degtorad": math.pi / 180, "radtodeg": 180 / math.pi}
# Each function with a restricted domain, and the test for arguments outside it.
_RESTRICTED: dict[str, tuple[Operation, Operation]] = {
    "log": (np.log, lambda x: x <= 0),
    "log10": (np.log10, lambda x: x <= 0),
    **dict.fromkeys(("asin", "arcsin"), (np.asin, lambda x: np.abs(x) > 1)),
    **dict.fromkeys(("acos", "arccos"), (np.acos, lambda x: np.abs(x) > 1)),
    "acosh": (np.acosh, lambda x: x < 1),
    "atanh": (np.atanh, lambda x: np.abs(x) > 1),
}
_UNGUARDED = {name: Function(1, _wrap_float(ufunc)) for name, (ufunc, _) in _RESTRICTED.items()}
_UNGUARDED |= {"sqrt": Function(1, _wrap_float(np.sqrt)), "exp": Function(1, _wrap_float(np.exp))}
_UNARY: dict[str, Operation] = {
    **{name: _wrap_float(ufunc) for name, ufunc in _UFUNCS.items()},
    **{name: _guard_domain(*definition) for name, definition in _RESTRICTED.items()},
    **dict.fromkeys(("abs", "fabs"), partial(apply_exactly, np.abs)),
    "sqrt": _wrap_float(lambda x: np.sqrt(np.abs(x))),  # as in TTree::Draw
    "exp": _wrap_float(lambda x: np.where(x < -700, 0.0, np.exp(np.minimum(x, 700)))),  # likewise
    "erf": _wrap_float(np.vectorize(math.erf, [float])),
    "erfc": _wrap_float(np.vectorize(math.erfc, [float])),
    "int": partial(numeric.apply_to_integers, np.positive),
    "round": _wrap_float(lambda x: np.trunc(x + np.copysign(0.5, x))),
    "sign": _wrap_float(lambda x: np.where(x == 0, 1.0, np.sign(x))),
    "phi_mpi_pi": _wrap_float(lambda phi: (phi + np.pi) % (2 * np.pi) - np.pi),
}
_BINARY: dict[str, Operation] = {
    **dict.fromkeys(("pow", "power"), _compute_power),
    **dict.fromkeys(("atan2", "arctan2"), _wrap_float(np.arctan2)),
    **dict.fromkeys(("copysign", "tmath::sign"), _wrap_float(np.copysign)),
    "min": partial(apply_exactly, np.minimum),
    "max": partial(apply_exactly, np.maximum),
    "fmin": _wrap_float(np.fmin),  # unlike min and max, these ignore a NaN argument
    "fmax": _wrap_float(np.fmax),
    "hypot": _wrap_float(np.hypot),
    "fmod": _wrap_float(np.fmod),
}
FUNCTIONS = {
    **{name: Function(0, partial(np.array, [value])) for name, value in _NULLARY.items()},
    **{name: Function(1, operation) for name, operation in _UNARY.items()},
    **{name: Function(2, operation) for name, operation in _BINARY.items()},
    # With the namespace TMath::, ROOT too gives NaN or an infinity outside the domain.
    **{f"tmath::{name}": function for name, function in _UNGUARDED.items()},
}

# ROOT's result of 0 outside a domain would reorder a score, so scores use IEEE 754 results.
IEEE_BINARY_OPERATORS = BINARY_OPERATORS | {"/": _wrap_float(np.divide)}
IEEE_FUNCTIONS = FUNCTIONS | _UNGUARDED
