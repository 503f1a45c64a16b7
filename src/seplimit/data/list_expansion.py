"""Expand the list columns of a table into scalar columns and collections of elements."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seplimit._typing import Floats, Ints
from seplimit.data.lists import LENGTH_FORMAT, SUMMARY_FORMATS, ListCollection
from seplimit.data.precision import Precision
from seplimit.data.structs import LIST_TYPES
from seplimit.errors import InputError
from seplimit.utils.quoting import quote_name

# Equal lengths are no coincidence if this many events have another than the commonest length.
MIN_EVIDENCE_COUNT = 20

type Shape = tuple[int | None, ...]  # of one event's value; the first length is None if it varies


@dataclass(frozen=True)
class ListExpansion:
    """A fitted transform from a table with lists to a table of scalars and to collections.

    A list of fixed length becomes a column for each element. Any other list becomes a field of a
    `ListCollection` and its summary columns, or several fields if its elements are vectors.

    Attributes
    ----------
    columns_by_variable
        The names of the output columns of each input column, whether it holds lists or not.
    shapes
        The shape of each input column that holds lists.
    collections
        The input columns of each collection, by the name of its length column.
    """

    columns_by_variable: Mapping[Hashable, tuple[Hashable, ...]]
    shapes: Mapping[Hashable, Shape]
    collections: Mapping[str, Sequence[Hashable]]

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> Self | None:
        """Find the shapes of the lists, and the collections that they form.

        Parameters
        ----------
        frame
            The output of `convert_to_frame`.

        Returns
        -------
        ListExpansion or None
            None if no column holds lists.

        Raises
        ------
        InputError
            If a name is repeated, or lists hold text or lists of varying length.
        """
        if not any(map(is_list_dtype, frame.dtypes)):
            return None
        if frame.columns.has_duplicates:
            name = frame.columns[frame.columns.duplicated()][0]
            raise InputError(f"`x` has two columns named {name!r}; rename one of them")
        columns: dict[Hashable, tuple[Hashable, ...]] = {name: (name,) for name in frame}
        shapes: dict[Hashable, Shape] = {}
        collections: dict[str, list[Hashable]] = {}
        length_names: dict[tuple[bytes, str | None], str] = {}
        for name in frame.columns[[*map(is_list_dtype, frame.dtypes)]]:
            (lengths, *inner_lengths), _ = _flatten_lists(frame[name])
            inner_shape = (int(level.max(initial=1)) for level in inner_lengths)
            shapes[name] = shape = (_find_fixed_length(lengths), *inner_shape)
            expressions = _format_elements(name, shape)
            if shape[0] is not None:
                columns[name] = tuple(expressions)
                continue
            key = _make_collection_key(name, lengths)
            length_name = length_names.setdefault(key, LENGTH_FORMAT.format(expressions[0]))
            collections.setdefault(length_name, []).append(name)
            columns[name] = (length_name, *chain(*map(_format_summaries, expressions)))
        return cls(columns, shapes, collections)

    def select_columns(self, names: Sequence[Hashable]) -> Self:
        """Keep the input columns that some output columns need.

        Parameters
        ----------
        names
            The output columns.

        Returns
        -------
        ListExpansion
            The reduced transform, whose variables are in the order of `names`.
        """
        indices = {name: index for index, name in enumerate(names)}
        items = self.columns_by_variable.items()
        kept = {variable: columns for variable, columns in items if indices.keys() >= {*columns}}
        remaining = indices.keys() - chain(*kept.values())
        kept |= {variable: columns for variable, columns in items if remaining & {*columns}}
        order = sorted(kept, key=lambda variable: max(indices.get(c, 0) for c in kept[variable]))
        return replace(self, columns_by_variable={variable: kept[variable] for variable in order})

    def expand(
        self, frame: pd.DataFrame, precisions: Mapping[Hashable, tuple[Precision, ...]]
    ) -> tuple[pd.DataFrame, tuple[ListCollection, ...]]:
        """Transform a table.

        Parameters
        ----------
        frame
            A table with the input columns.
        precisions
            The grids that fields are rounded to, by name.

        Returns
        -------
        scalars : DataFrame
            The output columns. An input column such as ``Sum$(v)`` replaces the computed one.
        lists : tuple of ListCollection
            The collections, which refer to the columns of `scalars`.

        Raises
        ------
        InputError
            If a column has another shape than in the fit.
        """
        names = list(dict.fromkeys(chain(*self.columns_by_variable.values())))
        columns: dict[Hashable, Any] = {}
        lists = []
        for length_name, variables in self.collections.items():
            if variables := [name for name in variables if name in self.columns_by_variable]:
                collection = self._build_collection(frame[variables], length_name, names)
                lists.append(collection.round_fields(precisions))
                columns |= {names[index]: values for index, values in lists[-1].compute_summaries()}
        for name, outputs in self.columns_by_variable.items():
            if name not in self.shapes:
                columns[name] = frame[name].array
            elif self.shapes[name][0] is not None:
                lengths, values = read_elements(frame[name], self.shapes[name])
                matrix = np.full((len(frame), len(outputs)), np.nan, values.dtype)
                matrix[lengths > 0] = values.reshape(-1, len(outputs))
                columns = dict(zip(outputs, matrix.T, strict=True)) | columns
        return pd.DataFrame({name: columns[name] for name in names}, copy=False), tuple(lists)

    def _build_collection(
        self, frame: pd.DataFrame, length_name: str, column_names: list[Hashable]
    ) -> ListCollection:
        all_lengths, blocks = zip(
            *(read_elements(frame[name], self.shapes[name]) for name in frame), strict=True
        )
        field_names = []
        summary_columns = []
        for name, lengths in zip(frame, all_lengths, strict=True):
            if (is_unequal := lengths != all_lengths[0]).any():
                raise InputError(
                    f"the lists {frame.columns[0]!r} and {name!r} had equal lengths in the fit, "
                    f"but differ in event {is_unequal.argmax() + 1}"
                )
            for expression in _format_elements(name, self.shapes[name]):
                field_names.append(expression if len(self.shapes[name]) > 1 else str(name))
                summary_names = [length_name, *_format_summaries(expression)]
                summary_columns.append(tuple(map(column_names.index, summary_names)))
        offsets = np.append(0, np.cumsum(all_lengths[0]))
        return ListCollection(
            tuple(field_names), tuple(summary_columns), offsets, np.hstack(blocks)
        )


def is_list_dtype(dtype: object) -> bool:
    """Test whether a column of `convert_to_frame` holds lists.

    Parameters
    ----------
    dtype
        The column's pandas type.

    Returns
    -------
    bool
        True for an Arrow list type.
    """
    return isinstance(dtype, pd.ArrowDtype) and isinstance(dtype.pyarrow_dtype, LIST_TYPES)


def _flatten_lists(column: pd.Series) -> tuple[list[Ints], Any]:
    """Return the lengths at each level of nesting, and the numbers. A null list is empty."""
    if not is_list_dtype(column.dtype):
        if not column.isna().all():
            raise InputError(f"column {column.name!r} held lists in the fit, but now does not")
        return [np.zeros(len(column), np.int64)], pa.array([], pa.float32())
    elements = pa.array(column)
    levels = []
    while isinstance(elements.type, LIST_TYPES):
        levels.append(np.asarray(pc.list_value_length(elements).fill_null(0), np.int64))
        elements = pc.list_flatten(elements)
    if elements.type == pa.string():
        raise InputError(f"column {column.name!r} holds lists of text, not of numbers; exclude it")
    if any(len(level) and level.min() != level.max() for level in levels[1:]):
        name = quote_name(column.name, allow_colon=True)
        raise InputError(
            f"column {column.name!r} holds lists of lists of varying length; exclude it, or take "
            f"one of them as {name}[0], or the first element of each as {name}[][0]"
        )
    return levels, elements


def read_elements(column: pd.Series, shape: Shape) -> tuple[Ints, Floats]:
    """Read the numbers of a list column.

    Parameters
    ----------
    column, shape
        The lists, and the shape that they had in the fit.

    Returns
    -------
    lengths : array of shape (events,)
        The length of each list.
    values : array of shape (elements, fields)
        A row of numbers for each element.

    Raises
    ------
    InputError
        If the column has another shape.
    """
    (lengths, *inner_lengths), numbers = _flatten_lists(column)
    if shape[0] is not None and (is_wrong := (lengths != shape[0]) & (lengths > 0)).any():
        raise InputError(
            f"column {column.name!r} had {shape[0]} elements in every event of the fit, "
            f"but has {lengths[is_wrong][0]} in event {is_wrong.argmax() + 1}"
        )
    if lengths.any() and shape[1:] != tuple(level.max(initial=0) for level in inner_lengths):
        raise InputError(f"the elements of column {column.name!r} must have the shape {shape[1:]}")
    values = np.asarray(numbers)  # a null number becomes NaN, and a null Boolean None
    if values.dtype != np.float32:
        values = values.astype(float, copy=False)
        with np.errstate(over="ignore"):
            narrowed = values.astype(np.float32)
        values = narrowed if np.array_equal(narrowed, values, equal_nan=True) else values
    return lengths, values.reshape(-1, prod(filter(None, shape[1:])))


def _find_fixed_length(lengths: Ints) -> int | None:
    """Return the length of all lists, of which a minority may be absent, or None if it varies."""
    length = int(lengths.max(initial=0))
    full_count = np.count_nonzero(lengths == length)
    is_mostly_full = length > 1 and full_count > len(lengths) / 2
    is_fixed = full_count == (np.count_nonzero(lengths) if is_mostly_full else len(lengths))
    return length if length and is_fixed else None


def _make_collection_key(name: Hashable, lengths: Ints) -> tuple[bytes, str | None]:
    """Return equal keys for the fields of one collection."""
    if len(lengths) - np.bincount(lengths).max() >= MIN_EVIDENCE_COUNT:
        return lengths.tobytes(), None
    prefix = re.search(r"[^\W_]+(?=[_.:])", str(name))  # Muon in log(Muon_pt)
    return lengths.tobytes(), prefix[0] if prefix else str(name)


def _format_elements(name: Hashable, shape: Shape) -> list[str]:
    """Return the expression of each element, as ``v[2]``, or of each field, as ``v[][2]``."""
    expressions = [quote_name(name, allow_colon=True)]
    for length in () if shape == (None,) else shape:
        indices = [""] if length is None else range(length)
        expressions = [f"{expression}[{index}]" for expression in expressions for index in indices]
    return expressions


def _format_summaries(expression: str) -> list[str]:
    return [summary_format.format(expression) for summary_format in SUMMARY_FORMATS]
