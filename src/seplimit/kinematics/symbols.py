"""Symbols that turn NumPy arithmetic into the text of an expression."""

from dataclasses import dataclass
from typing import Any, override

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from seplimit._typing import Floats
from seplimit.kinematics.particles import Operand

COMPARISON, SUM, PRODUCT, POWER, ATOM = range(5)  # precedence levels
NO_OP_TOLERANCE = 3e-7  # relative; the rounding of single precision

# The template, its precedence, and the minimum precedence of each operand without parentheses.
OPERATORS: dict[np.ufunc, tuple[str, int, tuple[int, ...]]] = {
    np.less: ("{}<{}", COMPARISON, (SUM, SUM)),
    np.greater: ("{}>{}", COMPARISON, (SUM, SUM)),
    np.equal: ("{}=={}", COMPARISON, (SUM, SUM)),
    np.not_equal: ("{}!={}", COMPARISON, (SUM, SUM)),
    np.add: ("{}+{}", SUM, (SUM, SUM)),
    np.subtract: ("{}-{}", SUM, (SUM, PRODUCT)),
    np.negative: ("-{}", SUM, (PRODUCT,)),
    np.multiply: ("{}*{}", PRODUCT, (PRODUCT, PRODUCT)),
    np.divide: ("{}/{}", PRODUCT, (PRODUCT, POWER)),
    np.square: ("{}^2", POWER, (ATOM,)),
}
FUNCTION_NAMES: dict[np.ufunc, str] = {
    np.abs: "abs", np.sqrt: "sqrt", np.log: "log", np.hypot: "hypot", np.isfinite: "isfinite",
    np.sin: "sin", np.cos: "cos", np.tan: "tan", np.arccos: "acos", np.arctan2: "atan2",
    np.sinh: "sinh", np.cosh: "cosh", np.arcsinh: "asinh", np.arctanh: "atanh",
    np.minimum: "min", np.maximum: "max", np.fmin: "fmin", np.fmax: "fmax",
}  # fmt: skip
IDENTITY_ELEMENTS: dict[np.ufunc, int] = {np.add: 0, np.multiply: 1}
CORRECTIONS = {np.minimum, np.maximum, np.fmax, np.hypot}  # often equal to their first operand


@dataclass(frozen=True, eq=False)
class Symbol(NDArrayOperatorsMixin):
    """An operand that records operators and ufuncs as text.

    Attributes
    ----------
    text
        The expression so far.
    values : array of shape (events,), or None
        Its values, if known. A correction that changes none of them is left out of the text.
    precedence
        That of the outermost operator.
    """

    text: str
    values: Floats | None = None
    precedence: int = ATOM

    @override
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> Operand:
        if ufunc is np.multiply and operands[0] is operands[1]:
            return np.square(self)  # on an array of symbols, `np.square` multiplies
        for constant in (operand for operand in operands if not isinstance(operand, Symbol)):
            if constant == IDENTITY_ELEMENTS.get(ufunc):
                return self
            if constant == 0 and ufunc in (np.multiply, np.divide):
                return 0.0
        values = None
        if self.values is not None:
            values = ufunc(*(op.values if isinstance(op, Symbol) else op for op in operands))
            if ufunc in CORRECTIONS and np.allclose(values, self.values, NO_OP_TOLERANCE, 0, True):
                return self
        if ufunc in FUNCTION_NAMES:
            arguments = ",".join(map(format_operand, operands))
            return Symbol(f"{FUNCTION_NAMES[ufunc]}({arguments})", values)
        template, precedence, min_precedences = OPERATORS[ufunc]
        left, *right = map(format_operand, operands, min_precedences, strict=True)
        if ufunc is np.add and right[0].startswith("-"):
            template = "{}{}"
        return Symbol(template.format(left, *right), values, precedence)

    def clip(self: Operand, low: float, high: float) -> Operand:
        """Limit the symbol to a range, like `ndarray.clip`.

        Parameters
        ----------
        low, high
            The bounds.

        Returns
        -------
        Symbol
            The clamped symbol.
        """
        return np.minimum(np.maximum(self, low), high)


def format_operand(operand: Operand, min_precedence: int = COMPARISON) -> str:
    """Format a symbol or a constant.

    Parameters
    ----------
    operand
        The value. A constant is written in single precision.
    min_precedence
        An operand of lower precedence is parenthesized.

    Returns
    -------
    str
        The expression.
    """
    if not isinstance(operand, Symbol):
        operand = Symbol(f"{operand:.7g}", precedence=SUM if operand < 0 else ATOM)
    return operand.text if operand.precedence >= min_precedence else f"({operand.text})"
