"""The inputs of a saved model, and the conversion of events to them."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from seplimit._typing import Floats, Ints
from seplimit.data.encoding import Encoding
from seplimit.data.list_expansion import read_elements
from seplimit.data.lists import compute_starts, concatenate_ranges
from seplimit.data.sample import Sample
from seplimit.errors import InputError, UnknownNameError

SCALAR_INPUT = "x"
OUTPUT = "log_odds"
# These bound the memory of a batch. An element of a list meets dozens of others in the graph.
MAX_BATCH_EVENT_COUNT = 1024
MAX_BATCH_VALUE_COUNT = 2**17
VALUES_PER_ELEMENT = 16


@dataclass(frozen=True)
class ListInput:
    """The input of a variable that holds lists.

    Attributes
    ----------
    variable, name
        The variable, and the name of its input.
    shape
        The shape of one event's value. The first size is None if it varies.
    length_name
        In that case, the name of the input of lengths, which lists of one collection share.
    """

    variable: str
    name: str
    shape: Sequence[int | None]
    length_name: str | None

    @property
    def field_count(self) -> int:
        """The numbers in one element."""
        return prod(filter(None, self.shape[1:]))


class EventArrays(NamedTuple):
    """Events as numbers.

    Attributes
    ----------
    scalars : array of shape (events, scalar variables)
        The values, or the codes of categories.
    lists
        For each `ListInput`, the result of `read_elements`.
    """

    scalars: Floats
    lists: Sequence[tuple[Ints, Floats]]


@dataclass(frozen=True)
class Signature:
    """How the variables map to the inputs of the graph. Its fields are stored as metadata.

    Attributes
    ----------
    variables
        The names of all variables and spectators.
    categories
        The categories of each categorical variable, in the order of their codes.
    lists
        The variables that hold lists. The others are the columns of the input ``x``.
    """

    variables: Sequence[str]
    categories: Mapping[str, Sequence[Any]]
    lists: Sequence[ListInput]

    @classmethod
    def from_encoding(cls, encoding: Encoding) -> Self:
        """Derive the inputs from the encoding of a sample.

        Parameters
        ----------
        encoding
            The fitted encoding.

        Returns
        -------
        Signature
            The lists are in the order of `encoding.expansion.shapes`.
        """
        lists = []
        if expansion := encoding.expansion:
            length_names = {
                variable: f"length_{index}"
                for index, variables in enumerate(expansion.collections.values())
                for variable in variables
            }
            lists = [
                ListInput(str(variable), f"list_{index}", shape, length_names.get(variable))
                for index, (variable, shape) in enumerate(expansion.shapes.items())
            ]
        categories = {
            str(name): levels.tolist() if levels.dtype.kind in "biuf" else [*map(str, levels)]
            for name, levels in encoding.categories.items()
        }
        return cls([*map(str, encoding.variables)], categories, lists)

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> Self:
        """Invert `to_metadata`.

        Parameters
        ----------
        metadata
            The parsed metadata of a file.

        Returns
        -------
        Signature
            The inputs of that file.
        """
        lists = [ListInput(**entry) for entry in metadata["lists"]]
        return cls(metadata["variables"], metadata["categories"], lists)

    def to_metadata(self) -> dict[str, Any]:
        """Convert to plain values.

        Returns
        -------
        dict
            The fields by name.
        """
        return asdict(self)

    @property
    def scalar_indices(self) -> list[int]:
        """The indices in `variables` of the columns of the input ``x``."""
        list_variables = {entry.variable for entry in self.lists}
        return [index for index, name in enumerate(self.variables) if name not in list_variables]

    def read_frame(self, frame: pd.DataFrame) -> EventArrays:
        """Convert a table. An unseen category counts as missing.

        Parameters
        ----------
        frame
            Columns are matched by name if both tables have names, else by position.

        Returns
        -------
        EventArrays
            The events.

        Raises
        ------
        InputError
            If a column is absent, or has another type or shape than in the fit.
        """
        frame = frame.iloc[:, self._find_columns([*frame.columns])].set_axis(self.variables, axis=1)
        scalars = frame.iloc[:, self.scalar_indices]
        values = np.empty((len(frame), 0))
        if self.scalar_indices:
            categories: dict[Hashable, pd.Index] = {
                name: _convert_categories(levels, scalars[name])
                for name, levels in self.categories.items()
            }
            values = Encoding((*scalars.columns,), categories).transform(scalars)
        lists = [read_elements(frame[entry.variable], (*entry.shape,)) for entry in self.lists]
        first_lists: dict[str | None, tuple[str, Ints]] = {}
        for entry, (lengths, _) in zip(self.lists, lists, strict=True):
            name, expected = first_lists.setdefault(entry.length_name, (entry.variable, lengths))
            if entry.length_name and (is_unequal := lengths != expected).any():
                raise InputError(
                    f"the lists {name!r} and {entry.variable!r} had equal lengths in the fit, "
                    f"but differ in event {is_unequal.argmax() + 1}"
                )
        return EventArrays(values, lists)

    def read_sample(self, sample: Sample) -> EventArrays:
        """Convert the events of the sample whose encoding gave this signature.

        Parameters
        ----------
        sample
            Any of its rows.

        Returns
        -------
        EventArrays
            The events.
        """
        if not self.lists:
            return EventArrays(sample.x, [])
        assert sample.encoding.expansion
        columns_by_variable = {
            str(variable): [*map(sample.names.index, names)]
            for variable, names in sample.encoding.expansion.columns_by_variable.items()
        }
        length_names = dict.fromkeys(entry.length_name for entry in self.lists if entry.length_name)
        collections = dict(zip(length_names, sample.lists, strict=True))
        fields = {name: iter(collection.values.T) for name, collection in collections.items()}
        lists = []
        for entry in self.lists:
            if name := entry.length_name:
                values = np.column_stack([next(fields[name]) for _ in range(entry.field_count)])
                lists.append((collections[name].lengths, values))
            else:
                values = sample.x[:, columns_by_variable[entry.variable]]
                lengths = np.full(len(values), entry.shape[0])
                lists.append((lengths, values.reshape(-1, entry.field_count)))
        columns = [columns_by_variable[self.variables[index]][0] for index in self.scalar_indices]
        return EventArrays(sample.x[:, columns], lists)

    def iterate_feeds(self, events: EventArrays) -> Iterator[tuple[Ints, dict[str, Any]]]:
        """Split events into batches of bounded size, whose lists have similar lengths.

        Parameters
        ----------
        events
            The result of `read_frame` or `read_sample`.

        Yields
        ------
        rows : array of int
            The indices of a batch's events.
        feed : dict
            The graph's inputs by name.
        """
        sizes = np.full(len(events.scalars), 1 + events.scalars.shape[1])
        for entry, (lengths, _) in zip(self.lists, events.lists, strict=True):
            sizes += entry.shape[0] or lengths * VALUES_PER_ELEMENT
        order = np.argsort(-sizes, kind="stable")
        all_starts = [compute_starts(lengths) for lengths, _ in events.lists]
        while len(order):
            event_count = np.clip(
                MAX_BATCH_VALUE_COUNT // sizes[order[0]], 1, MAX_BATCH_EVENT_COUNT
            )
            rows, order = np.split(order, [event_count])
            feed = (
                {SCALAR_INPUT: _narrow_floats(events.scalars[rows])} if self.scalar_indices else {}
            )
            for entry, starts, elements in zip(self.lists, all_starts, events.lists, strict=True):
                lengths = elements[0][rows].astype(np.int64)
                values = _narrow_floats(elements[1][concatenate_ranges(starts[rows], lengths)])
                slot_count = entry.shape[0] or int(lengths.max(initial=1))
                padded = np.full((len(rows), slot_count, entry.field_count), np.nan, np.float32)
                padded[np.arange(slot_count) < lengths[:, None]] = values
                feed[entry.name] = padded.reshape(*padded.shape[:2], *filter(None, entry.shape[1:]))
                feed |= {entry.length_name: lengths} if entry.length_name else {}
            yield rows, feed

    def _find_columns(self, labels: list[Hashable]) -> list[int]:
        """Return the index in `labels` of each variable."""
        names = [*map(str, labels)]
        if names == self.variables:
            return [*range(len(names))]
        indices = {name: index for index, name in enumerate(names)}
        missing_names = [name for name in self.variables if name not in indices]
        is_table_positional = labels == [*range(len(labels))]
        is_model_positional = self.variables == [*map(str, range(len(self.variables)))]
        if (is_table_positional and is_model_positional) or (
            missing_names and (is_table_positional or is_model_positional)
        ):
            if len(names) != len(self.variables):
                raise InputError(
                    f"the model was fitted on {len(self.variables)} variables, not {len(names)}"
                )
            return [*range(len(names))]
        if missing_names:
            raise UnknownNameError("column", missing_names[0], names, "the new events")
        return [indices[name] for name in self.variables]


def _convert_categories(levels: Sequence[Any], column: pd.Series) -> pd.Index:
    """Match text categories to a column in which all of them happen to be numbers."""
    index = pd.Index(levels)
    if column.dtype.kind not in "iuf" or index.dtype.kind in "biuf":
        return index
    numbers = pd.to_numeric(index, errors="coerce")
    return numbers.astype(object).where(numbers.notna() & ~numbers.duplicated(), index)


def _narrow_floats(values: Floats) -> Any:
    with np.errstate(over="ignore"):  # a value beyond the range becomes infinite
        return values.astype(np.float32)
