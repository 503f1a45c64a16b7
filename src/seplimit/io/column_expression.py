"""A variable, score, label, weight, group or cut: a column name, or else an expression."""

import difflib
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seplimit._typing import Bools, Floats
from seplimit.data.encoding import parse_numbers_or_booleans
from seplimit.data.structs import make_float_list_type
from seplimit.errors import InputError
from seplimit.io.bound_expression import BoundExpression
from seplimit.io.read_errors import make_jagged_column_error
from seplimit.io.table_source import TableSource

PLAIN_NAME_PATTERN = re.compile(r"[^\W\d][\w.]*")  # cannot be an expression, so is not parsed


class ColumnExpression:
    """One number or string for each event of a table, or for a variable a list of numbers.

    Parameters
    ----------
    text
        A column name or an expression. A column of that name takes precedence.
    table
        The table whose columns it refers to.
    kind
        Its purpose, such as "weight", for error messages. "score" selects IEEE arithmetic.

    Attributes
    ----------
    name
        The name of the resulting column.
    column_names
        The columns of `table` that it reads.
    list_type
        The Arrow type that holds its lists of floats exactly, or None if it is not a list.

    Raises
    ------
    InputError
        If the syntax is invalid, a name is unknown, or the result is a list that is not allowed.
    """

    def __init__(self, text: object, table: TableSource, kind: str) -> None:
        text = str(text)
        self._expression: BoundExpression | None = None
        is_name = table.find_column(text) is not None or PLAIN_NAME_PATTERN.fullmatch(text)
        if is_name and text not in table.definitions:
            self.name = table.resolve_readable_column(text, kind)
            self.column_names = [self.name]
            list_type = table.get_type(self.name) if table.is_list(self.name) else None
            if list_type is not None and kind != "variable":
                raise make_jagged_column_error(kind, self.name, self.name, table.name)
        else:
            self._expression = bind_expression(text, table, kind)
            list_type = self._expression.list_type
            if list_type is None or kind != "variable":
                self._expression.check_scalar()
            self.name = re.sub(r"\A`([^`]+)`\Z", r"\1", text.strip())
            self.column_names = self._expression.column_names
            if not self.column_names and kind in ("variable", "score", "label", "spectator"):
                table.resolve_column(text, kind)  # raises: a constant is an unknown position
        self.list_type = None if list_type is None else make_float_list_type(list_type)
        if list_type is not None and self.list_type is None:
            raise InputError(
                f"the variable {text!r} in {table.name} is a list of text; "
                'take one element with [0], or compare it with a word, as in == "e"'
            )

    def evaluate(self, batch: pa.Table, *, keep_float32: bool = False) -> Any:
        """Evaluate as a variable or label.

        Parameters
        ----------
        batch
            Events with `column_names`.
        keep_float32
            Whether a column of float32 is returned as it is, which saves a copy.

        Returns
        -------
        pyarrow.Array or pyarrow.ChunkedArray
            Doubles, strings, or lists of `list_type`.
        """
        values = self._evaluate_raw(batch)
        if self.list_type is not None:
            return values.cast(self.list_type, safe=False)
        if isinstance(values, np.ndarray):
            return pa.array(values.astype(float, copy=False))
        if values.type == pa.string() or (keep_float32 and values.type == pa.float32()):
            return values
        return values.cast(pa.float64(), safe=False)

    def evaluate_numbers(self, batch: pa.Table) -> Floats:
        """Evaluate as a weight.

        Parameters
        ----------
        batch
            Events with `column_names`.

        Returns
        -------
        array of shape (events,)
            The values, with NaN for a string that is not a number or a Boolean.
        """
        values = self.evaluate(batch)
        if values.type != pa.string():
            return values.to_numpy(zero_copy_only=False)
        return parse_numbers_or_booleans(values.to_pandas())[0]

    def evaluate_keys(self, batch: pa.Table) -> Any:
        """Evaluate as a group key.

        Parameters
        ----------
        batch
            Events with `column_names`.

        Returns
        -------
        pyarrow.Array or pyarrow.ChunkedArray
            Strings, in which an integer is exact and independent of its storage type.
        """
        values = self._evaluate_raw(batch)
        if isinstance(values, np.ndarray):
            if values.dtype == object:
                keys = [None if value != value else str(int(value)) for value in values]
                return pa.array(keys, pa.string())
            values = pa.array(values)
        if pa.types.is_floating(values.type):
            numbers = pd.Series(values.to_numpy(zero_copy_only=False))
            is_integral = ((numbers % 1 == 0) & (numbers.abs() < 2**63) | numbers.isna()).all()
            values = pa.array(numbers).cast(pa.int64() if is_integral else pa.float64(), safe=False)
        return pc.utf8_trim_whitespace(values.cast(pa.string()))

    def evaluate_mask(self, batch: pa.Table) -> Bools:
        """Evaluate as a cut. As in C, an integer other than 0 is true.

        Parameters
        ----------
        batch
            Events with `column_names`.

        Returns
        -------
        array of shape (events,)
            True for the events that pass.

        Raises
        ------
        InputError
            If the values are text, or fractions, which ROOT would apply as weights.
        """
        values = self._evaluate_raw(batch)
        if isinstance(values, np.ndarray) and values.dtype == bool:
            return values
        numbers = self.evaluate_numbers(batch)
        is_text = not isinstance(values, np.ndarray) and values.type == pa.string()
        if (np.abs(numbers - np.trunc(numbers)) > 0).any() or (is_text and np.isnan(numbers).all()):
            raise InputError(
                f"the cut {self.name[:200]!r} is not true or false for each event; "
                "compare it with a value, or pass its factors as `weight`"
            )
        return np.abs(numbers) > 0

    def _evaluate_raw(self, batch: pa.Table) -> Any:
        return batch[self.name] if self._expression is None else self._expression.evaluate(batch)


def bind_expression(text: str, table: TableSource, kind: str) -> BoundExpression:
    """Parse an expression and resolve its names.

    Parameters
    ----------
    text, table, kind
        As for `ColumnExpression`.

    Returns
    -------
    BoundExpression
        The expression, which may be list-valued.

    Raises
    ------
    InputError
        If `text` is invalid. The message suggests a column whose name resembles all of `text`.
    """
    try:
        return BoundExpression(text, table, kind)
    except InputError as error:
        matches = difflib.get_close_matches(text[:200], table.column_names, n=1, cutoff=0.8)
        if matches and not PLAIN_NAME_PATTERN.fullmatch(matches[0]):
            raise InputError(f"{error} (or did you mean the column {matches[0]!r}?)") from None
        raise
