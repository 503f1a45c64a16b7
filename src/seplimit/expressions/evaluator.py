"""Evaluation of a syntax tree on a batch of events."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from lark import Token

from seplimit.data.encoding import parse_numbers_or_booleans
from seplimit.data.lists import concatenate_ranges
from seplimit.data.structs import LIST_TYPES
from seplimit.errors import UnknownNameError
from seplimit.expressions import functions, jagged, numeric
from seplimit.expressions.jagged import OperandError, Value
from seplimit.expressions.numeric import NumericArray, Operation
from seplimit.expressions.parser import ExpressionError, Tree, get_position

# The functions that reduce each list to a scalar, with their argument counts.
REDUCTIONS = {"sum$": 1, "max$": 1, "min$": 1, "length$": 1, "maxif$": 2, "minif$": 2}
_REDUCTION_UFUNCS = {"sum": np.add, "max": np.maximum, "min": np.minimum}
_ARGUMENT_COUNTS = {name: function.argument_count for name, function in functions.FUNCTIONS.items()}
_ARGUMENT_COUNTS |= {**REDUCTIONS, "alt$": 2}
_FIRST_ITERATION = Value(np.zeros(1))


class Evaluator:
    """A recursive evaluator of syntax trees.

    Parameters
    ----------
    get_column
        Returns the value of a name.
    ieee
        Whether division by zero and arguments outside a domain give the IEEE 754 result
        (an infinity or NaN) in place of ROOT's.
    """

    def __init__(self, get_column: Callable[[str], Value], *, ieee: bool) -> None:
        self._get_column = get_column
        self._operators = functions.IEEE_BINARY_OPERATORS if ieee else functions.BINARY_OPERATORS
        self._functions = functions.IEEE_FUNCTIONS if ieee else functions.FUNCTIONS
        self._iteration = _FIRST_ITERATION
        self._is_iteration_used = False
        self._reduced_values: dict[int, Value] = {}  # by the `id` of the first argument

    def evaluate(self, node: Any) -> Value:
        """Evaluate a node.

        Parameters
        ----------
        node
            A syntax tree from `parse_expression`, or one of its subtrees.

        Returns
        -------
        Value
            The result.

        Raises
        ------
        ExpressionError
            If a function is unknown, or an operand has the wrong shape or type.
        """
        self._reduced_values.clear()
        return self._evaluate_loop(lambda: self._evaluate_node(node))

    def _evaluate_loop(self, evaluate_body: Callable[[], Value]) -> Value:
        """Evaluate ROOT's implicit loop. ``Iteration$`` needs its lengths, hence a second pass."""
        outer_state = self._iteration, self._is_iteration_used
        self._iteration, self._is_iteration_used = _FIRST_ITERATION, False
        value = evaluate_body()
        if self._is_iteration_used and (counts := value.counts) is not None:
            indices = concatenate_ranges(np.zeros_like(counts), counts)
            self._iteration = Value(numeric.to_float(indices), counts, value.depth)
            value = evaluate_body()
        self._iteration, self._is_iteration_used = outer_state
        return value

    def _evaluate_node(self, node: Any) -> Value:
        first, *rest = node.children
        try:
            match node.data:
                case "number":
                    return _parse_number(first)
                case "string":
                    return Value(pa.array([first[1:-1].encode(errors="replace").decode()]))
                case "iteration":
                    self._is_iteration_used = True
                    return self._iteration
                case "column":
                    return self._evaluate_column(node)
                case "unary":
                    return _apply(
                        functions.UNARY_OPERATORS[first.lower()], self._evaluate_node(*rest)
                    )
                case "binary":
                    return self._evaluate_binary(first, rest)
                case "comparison_chain":
                    return self._evaluate_comparison_chain(first, rest)
                case "conditional":
                    return _apply(_select, *map(self._evaluate_node, node.children))
                case _:
                    return self._evaluate_call(first, rest)
        except OperandError as error:
            raise ExpressionError(str(error), get_position(node)) from None

    def _evaluate_binary(self, first: Tree, rest: list[Any]) -> Value:
        """Evaluate operators of equal precedence from left to right."""
        value = self._evaluate_node(first)
        for operator, operand in zip(rest[::2], rest[1::2], strict=True):
            value = self._apply_operator(operator.lower(), value, self._evaluate_node(operand))
        return value

    def _evaluate_comparison_chain(self, first: Tree, rest: list[Any]) -> Value:
        """Evaluate ``a < b < c`` as ``a < b && b < c``."""
        left = self._evaluate_node(first)
        result = None
        for operator, operand in zip(rest[::2], rest[1::2], strict=True):
            comparison = self._apply_operator(operator, left, left := self._evaluate_node(operand))
            result = self._apply_operator("&&", result, comparison) if result else comparison
        return result or left

    def _apply_operator(self, operator: str, left: Value, right: Value) -> Value:
        are_strings = isinstance(left.items, pa.Array) and isinstance(right.items, pa.Array)
        if are_strings and operator in ("==", "!="):
            return _compare_strings(pc.equal if operator == "==" else pc.not_equal, left, right)
        return _apply(self._operators[operator], left, right)

    def _evaluate_call(self, token: Token, arguments: list[Tree]) -> Value:
        name = token.lower()
        if name not in _ARGUMENT_COUNTS:
            name = re.sub(r"^(tmath|std|tvector2)::", "", name)
        if (count := _ARGUMENT_COUNTS.get(name)) is None:
            raise OperandError(UnknownNameError("function", str(token), _ARGUMENT_COUNTS))
        if len(arguments) != count:
            raise OperandError(f"{token} takes {count} argument{'s' * (count != 1)}")
        if name in REDUCTIONS:
            return self._evaluate_reduction(name, arguments)
        values = [self._evaluate_node(argument) for argument in arguments]
        if name in self._functions:
            return _apply(self._functions[name].apply, *values)
        return _fill_missing(*values)

    def _evaluate_reduction(self, name: str, arguments: list[Tree]) -> Value:
        def evaluate_elements() -> Value:
            value, *conditions = map(self._evaluate_node, arguments)
            return (
                _apply(_select, *conditions, value, Value(np.array([np.nan])))
                if conditions
                else value
            )

        # The cache keeps the second pass of an outer loop from doubling the work at each level.
        if (key := id(arguments[0])) not in self._reduced_values:
            self._reduced_values[key] = _reduce(name, self._evaluate_loop(evaluate_elements))
        return self._reduced_values[key]

    def _evaluate_column(self, node: Tree) -> Value:
        value = self._get_column(get_column_name(node))
        for index in (child for child in node.children if not isinstance(child, Token)):
            if index.data == "slice":
                value = jagged.slice_lists(value, *get_slice_bounds(index))
            else:
                value = jagged.index_lists(value, self._evaluate_index(index))
        while isinstance(value.items, pa.Array) and isinstance(value.items.type, LIST_TYPES):
            value = jagged.slice_lists(value)
        if isinstance(value.items, pa.Array) and not pa.types.is_string(value.items.type):
            return Value(numeric.convert_from_arrow(value.items), value.counts, value.depth)
        return value

    def _evaluate_index(self, node: Any) -> Value:
        if node.data == "unary" and node.children[1].data == "number":
            message = "indices count from 0, and x[Length$(x)-1] is the last element"
            raise ExpressionError(message, get_position(node))
        return _apply(numeric.to_float, self._evaluate_node(node))


def get_column_name(node: Tree) -> str:
    """Get the name in a column node.

    Parameters
    ----------
    node
        The node, such as that of ``Jet[0].PT``.

    Returns
    -------
    str
        The name without indices, such as ``Jet.PT``.
    """
    return "".join(child for child in node.children if isinstance(child, Token))


def get_slice_bounds(node: Tree) -> tuple[int, int | None]:
    """Get the bounds of a slice node.

    Parameters
    ----------
    node
        The node, such as that of ``[1:3]``.

    Returns
    -------
    tuple
        The start, and the stop or None.

    Raises
    ------
    ExpressionError
        If a bound is not an integer.
    """
    start, _, stop = "".join(map(str, node.children[1:-1])).partition(":")
    if not re.fullmatch(r"\d{0,9}:\d{0,9}", f"{start}:{stop}"):
        raise ExpressionError("a range takes integers, as in [:4] or [1:3]", get_position(node))
    return int(start or 0), int(stop) if stop else None


def _parse_number(token: Token) -> Value:
    number = int(token, 16) if "x" in token.lower() else float(token)
    is_integer = token.isdigit() or isinstance(number, int)
    if is_integer and numeric.MAX_SAFE_INTEGER <= number <= numeric.MAX_EXACT_INTEGER:
        return Value(np.array([int(token[-20:]) if token.isdigit() else number], object))
    return Value(np.array([number], float))


def _to_numeric(items: Any) -> NumericArray:
    """Convert strings that spell numbers or Booleans. Numeric arrays are returned unchanged."""
    if not isinstance(items, pa.Array):
        return items
    numbers, is_word = parse_numbers_or_booleans(items.to_pandas())
    if is_word.any():
        word = items[int(is_word.argmax())].as_py()
        raise OperandError(f"{word!r} is text, which can only be compared to text with == or !=")
    return numbers


def _apply(operation: Operation, *operands: Value) -> Value:
    return jagged.apply_elementwise(lambda *items: operation(*map(_to_numeric, items)), *operands)


def _select(condition: NumericArray, if_true: NumericArray, if_false: NumericArray) -> NumericArray:
    return np.where(numeric.is_true(condition), if_true, if_false)


def _compare_strings(comparison: Callable[..., pa.Array], left: Value, right: Value) -> Value:
    def compare(*strings: pa.Array) -> NumericArray:
        a, b = map(pc.utf8_trim_whitespace, strings)
        a, b = (b, a) if len(a) == 1 else (a, b)
        return np.asarray(comparison(a, b[0] if len(b) == 1 else b).fill_null(False))

    return jagged.apply_elementwise(compare, left, right)


def _reduce(name: str, value: Value) -> Value:
    if name == "length$":
        return jagged.count_elements(value)
    return jagged.reduce_lists(_REDUCTION_UFUNCS[name[:3]], _apply(np.asarray, value))


def _fill_missing(value: Value, default: Value) -> Value:
    """Evaluate ``Alt$``. A scalar `default` also pads lists that are too short."""
    filled = _apply(lambda a, b: _select(numeric.is_nan(a), b, a), value, default)
    if filled.depth == 1 and not default.depth:
        return replace(filled, padding=_apply(np.asarray, default))
    return filled
