"""A label that is stored as one flag for each class, as in a one-hot encoding."""

import re
from itertools import compress

import numpy as np
import pyarrow as pa

from seplimit.errors import InputError, format_name_list
from seplimit.io.column_expression import ColumnExpression
from seplimit.io.column_patterns import expand_expression, is_product, match_columns
from seplimit.io.options import to_list
from seplimit.io.table_source import ENTRY_COLUMN, RANGE_PATTERN, TableSource


class ClassFlags:
    """Flags that evaluate as one label, whose value is the name of the flag that is set.

    Parameters
    ----------
    texts
        The flags' columns or expressions.
    table
        The table whose columns they refer to.

    Attributes
    ----------
    class_names
        The name of each flag.
    name, column_names
        As for `ColumnExpression`.
    """

    def __init__(self, texts: list[str], table: TableSource) -> None:
        self._flags = [ColumnExpression(text, table, "label") for text in texts]
        self._table_name = table.name
        self.class_names = [flag.name for flag in self._flags]
        self.name = ", ".join(self.class_names)
        self.column_names = [name for flag in self._flags for name in flag.column_names]

    def evaluate(self, batch: pa.Table) -> pa.Array:
        """Determine the class of each event.

        Parameters
        ----------
        batch
            Events with `column_names` and `ENTRY_COLUMN`.

        Returns
        -------
        pyarrow.Array
            The class names, with null for an event in which no flag is set.

        Raises
        ------
        InputError
            If a flag is neither 0 nor 1, or an event has several flags set.
        """
        values = np.stack([flag.evaluate_numbers(batch) for flag in self._flags])
        is_set = values == 1
        is_invalid = ~is_set & (values != 0)
        set_counts = is_set.sum(axis=0)
        for index in np.flatnonzero(is_invalid.any(axis=0) | (set_counts > 1))[:1]:
            names = format_name_list([*compress(self.class_names, is_set[:, index])])
            problem = f"has several flags of `label` set ({names}); expected one class"
            for flag_index in np.flatnonzero(is_invalid[:, index])[:1]:
                problem = (
                    f"has {values[flag_index, index]:g} in {self.class_names[flag_index]!r}; "
                    "where `label` names several columns, each must be 0 or 1"
                )
            event_number = batch[ENTRY_COLUMN][int(index)].as_py() + 1
            raise InputError(f"{self._table_name}: event {event_number} {problem}")
        return pa.array(self.class_names).take(pa.array(is_set.argmax(0), mask=set_counts == 0))


def bind_label(label: object, table: TableSource) -> ColumnExpression | ClassFlags | None:
    """Resolve the option `label` in one table.

    Parameters
    ----------
    label
        A column or an expression, or else flags: a list, a pattern or a range such as ``y[:5]``.
    table
        The table.

    Returns
    -------
    ColumnExpression, ClassFlags or None
        The flags if `label` denotes several columns, and None if it is None.
    """
    if label is None:
        return None
    texts = []
    for entry in table.split_entries(to_list(label)):
        is_pattern = re.fullmatch(r"[\w.*?]*[*?][\w.*?]*", entry) or RANGE_PATTERN.fullmatch(entry)
        if is_pattern and not is_product(entry, table):
            texts += match_columns(entry, table) or expand_expression(entry, table, "label")
        else:
            texts.append(entry)
    if len(texts := list(dict.fromkeys(texts))) > 1:
        return ClassFlags(texts, table)
    return ColumnExpression(texts[0] if texts else label, table, "label")
