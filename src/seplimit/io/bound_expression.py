"""Binding of the names in an expression to the columns of a table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from lark import Token

from seplimit.data.validation import check_size
from seplimit.errors import InputError, UnknownNameError
from seplimit.expressions import parser
from seplimit.expressions.evaluator import REDUCTIONS, Evaluator, get_column_name, get_slice_bounds
from seplimit.expressions.functions import CONSTANTS
from seplimit.expressions.jagged import Value, convert_to_lists
from seplimit.expressions.parser import ExpressionError, Tree, format_position, get_position
from seplimit.io.read_errors import make_jagged_column_error
from seplimit.io.table_source import ENTRY_COLUMN, TableSource


class BoundExpression:
    """An expression whose names are resolved in a table.

    Construction raises `InputError` for every error that does not depend on the events.

    Parameters
    ----------
    text
        The expression.
    table
        The table whose columns it uses.
    kind
        Its role, such as "cut". A "score" is evaluated with IEEE 754 infinities and NaN,
        since ROOT's result of 0 for ``x/0`` and ``log(0)`` would reorder it.

    Attributes
    ----------
    text
        The expression.
    column_names
        The columns that it reads.
    list_type
        The type of its value if that is a list per event, and else None.
    """

    def __init__(self, text: str, table: TableSource, kind: str) -> None:
        self.text = text
        self.column_names: list[str] = []
        self._table = table
        self._kind = kind
        self._bindings: dict[str, str | float | BoundExpression] = {}
        with self._locate_errors():
            self._tree = parser.parse_expression(text)
        for node in list(self._tree.iter_subtrees_topdown()):
            with self._locate_errors(get_position(node)):
                self._bind(node)
        empty_columns = {name: pa.array([], table.get_type(name)) for name in self.column_names}
        empty_batch = pa.table(empty_columns | {ENTRY_COLUMN: np.arange(0)})
        value = self._compute_value(empty_batch)
        self._depth = value.depth
        self.list_type = convert_to_lists(value).type if value.depth == 1 else None

    def evaluate(self, batch: pa.Table) -> Any:
        """Evaluate an expression whose value is a scalar or one list per event.

        Parameters
        ----------
        batch
            Events with `column_names` and `ENTRY_COLUMN`.

        Returns
        -------
        numpy.ndarray or pyarrow.Array of shape (event_count,)
            Numbers in a NumPy array, or strings or lists in an Arrow array.
        """
        value = self._compute_value(batch)
        if value.depth:
            return convert_to_lists(value)
        items = value.items
        return items if len(items) == len(batch) else items.take(np.zeros(len(batch), np.int64))

    def expand_ranges(self) -> list[str]:
        """Expand ``abs(eta[:2])`` to ``abs(eta[0])`` and ``abs(eta[1])``.

        Returns
        -------
        list of str
            One expression per index. Empty unless there are ranges, all of the same length.
        """
        slices = sorted(_find_unreduced_slices(self._tree), key=get_position, reverse=True)
        bounds = [(start, (stop or 0) - start) for start, stop in map(get_slice_bounds, slices)]
        if len({length for _, length in bounds}) != 1:
            return []
        check_size(0, bounds[0][1])
        texts = [self.text] * bounds[0][1]
        for node, (start, _) in zip(slices, bounds, strict=True):
            begin, end = get_position(node), get_position(node.children[-1]) + 1
            texts = [f"{text[:begin]}[{i}]{text[end:]}" for i, text in enumerate(texts, start)]
        return texts

    def check_scalar(self) -> None:
        """Check that the expression has one value per event.

        Raises
        ------
        InputError
            If its value is a list.
        """
        if self._depth:
            name = next(filter(self._table.is_list, self.column_names))
            error = make_jagged_column_error(self._kind, self.text, name, self._table.name)
            raise error

    @contextmanager
    def _locate_errors(self, position: int = 0) -> Iterator[None]:
        """Add the position in the expression to the message of an error."""
        try:
            yield
        except UnknownNameError as error:
            error.location += f", {format_position(self.text, position, self._kind)}"
            raise
        except InputError as error:
            position = error.position if isinstance(error, ExpressionError) else position
            location = format_position(self.text, position, self._kind)
            raise InputError(f"{location}: {error}") from None

    def _bind(self, node: Any) -> None:
        if node.data == "call" and node.children[0].endswith(".size") and len(node.children) == 1:
            node = self._rewrite_size_call(node)
        if node.data != "column":
            return
        self._merge_flattened_indices(node)
        name = get_column_name(node)
        binding = self._bindings[name] = self._find_binding(name)
        for column in binding.column_names if isinstance(binding, BoundExpression) else [binding]:
            if isinstance(column, str) and column not in (*self.column_names, ENTRY_COLUMN):
                self.column_names.append(column)

    def _rewrite_size_call(self, node: Any) -> Tree:
        """Rewrite ``jets.size()`` as ``Length$(jets)``, and return the new column node."""
        [token] = node.children
        name = token.removesuffix(".size").strip("@")
        # All members of a list of records have the same length.
        name = self._table.find_column(name) or [*self._table.match_columns(f"{name}.*"), name][0]
        column_node = Tree("column", [token.update(value=name)])
        node.children = [token.update(value="Length$"), column_node]
        return column_node

    def _merge_flattened_indices(self, node: Any) -> None:
        """Treat ``Jet_pt[0]`` as one name if the table has a column of that name."""
        token, *indices = node.children
        if indices and all(not isinstance(i, Token) and i.data == "number" for i in indices):
            name = token + "".join(f"[{index.children[0]}]" for index in indices)
            if self._table.find_column(name):
                node.children = [token.update(value=name)]

    def _find_binding(self, token: str) -> str | float | BoundExpression:
        table = self._table
        name = token.replace("`", "")
        if name in table.definitions:  # which cannot refer to itself
            others = {key: text for key, text in table.definitions.items() if key != name}
            definition = table.definitions[name]
            return BoundExpression(definition, replace(table, definitions=others), self._kind)
        is_row_count = name.lower() in ("entries$", "localentries$")
        if is_row_count and name not in table.column_names and table.row_count is not None:
            return float(table.row_count)
        if name not in table.column_names and name.lower() in ("entry$", "localentry$"):
            return ENTRY_COLUMN
        if name not in table.column_names and token.lower() in CONSTANTS:
            return CONSTANTS[token.lower()]
        if name != token and table.find_column(name) is None and re.search(r"[^\w. ]", name):
            return BoundExpression(name, table, self._kind)
        return table.resolve_readable_column(name)

    def _compute_value(self, batch: pa.Table) -> Value:
        def get_column(name: str) -> Value:
            binding = self._bindings[name]
            if isinstance(binding, BoundExpression):
                value = binding._compute_value(batch)
                is_indexable = value.depth == 1 and value.padding is None
                return Value(convert_to_lists(value)) if is_indexable else value
            if isinstance(binding, float):
                return Value(np.array([binding]))
            column = batch[binding]
            return Value(column.chunk(0) if column.num_chunks == 1 else column.combine_chunks())

        with self._locate_errors(), np.errstate(all="ignore"):
            return Evaluator(get_column, ieee=self._kind == "score").evaluate(self._tree)


def _find_unreduced_slices(node: Any) -> Iterator[Tree]:
    """Yield the slice nodes that are not inside a reduction such as ``Sum$``."""
    if isinstance(node, Token):
        return
    if node.data == "slice":
        yield node
    elif node.data != "call" or node.children[0].lower() not in REDUCTIONS:
        for child in node.children:
            yield from _find_unreduced_slices(child)
