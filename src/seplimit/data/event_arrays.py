"""The arrays of labelled events, and the selection of their rows and columns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import chain
from typing import Self

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.encoding import Encoding
from seplimit.data.lists import ListCollection, collect_summary_columns, select_fields
from seplimit.data.splitting import Splitter
from seplimit.data.weights import balance_weights
from seplimit.errors import format_name_list


class ColumnRole(Enum):
    """The purpose of a column. Only variables are inputs of learners."""

    VARIABLE = auto()
    SCORE = auto()


@dataclass(frozen=True)
class EventArrays:
    """Encoded events of two classes. `Sample` adds their validation.

    Attributes
    ----------
    x : ndarray of shape (events, columns)
        The encoded variables, with NaN for missing values. A list gives several columns: its
        elements if it has a fixed length, and else its summaries, such as its sum.
    y
        True for signal.
    weights
        Event weights, or None for unweighted events.
    encoding
        The transform from the input table to `x`.
    groups
        Equal for rows that are not independent, or None if all are.
    input_indices
        Each row's index in the input table, or None if no rows were selected.
    notes
        One sentence for each change to the input: rounded columns and inferred groups.
    columns_by_role
        The columns that are not variables, by role and name.
    lists
        The elements of the lists of varying length.
    spectators
        The names of the columns of `x` that are held fixed. They are inputs of the learners, but
        not among `variables`.
    signal_without_background
        The fraction of the signal that reweighting to the spectators' spectrum left out, or None
        if the sample is not reweighted.
    """

    x: Floats
    y: Bools
    weights: Floats | None
    encoding: Encoding
    groups: Ints | None = None
    input_indices: Ints | None = None
    notes: tuple[str, ...] = ()
    columns_by_role: Mapping[ColumnRole, Mapping[Hashable, Floats]] = field(default_factory=dict)
    lists: tuple[ListCollection, ...] = ()
    spectators: tuple[Hashable, ...] = ()
    signal_without_background: float | None = None

    @property
    def names(self) -> tuple[Hashable, ...]:
        """The names of the columns of `x`."""
        return self.encoding.names

    @property
    def variables(self) -> tuple[Hashable, ...]:
        """The names of the variables, among which a list counts once."""
        return tuple(name for name in self.encoding.variables if name not in self.spectators)

    @property
    def variable_columns(self) -> list[tuple[int, ...]]:
        """The columns of `x` for each of `variables`. Lists may share their length's column."""
        if not (expansion := self.encoding.expansion):
            return [(i,) for i, name in enumerate(self.names) if name not in self.spectators]
        indices = {name: index for index, name in enumerate(self.names)}
        return [
            tuple(indices[name] for name in names if name in indices)
            for variable, names in expansion.columns_by_variable.items()
            if variable not in self.spectators
        ]

    @property
    def spectator_columns(self) -> tuple[int, ...]:
        """The columns of `x` that are `spectators`."""
        return tuple(map(self.names.index, self.spectators))

    @property
    def spectator_values(self) -> Floats:
        """Those columns, as an array of shape (events, spectators)."""
        return self.x[:, self.spectator_columns]

    @property
    def summary_columns(self) -> set[int]:
        """The columns of `x` that summarize the fields of `lists`."""
        return collect_summary_columns(self.lists)

    @property
    def balanced_weights(self) -> Floats:
        """The weights, rescaled so that each class sums to one half."""
        return balance_weights(self.y, self.weights)

    def get_columns(self, role: ColumnRole) -> Mapping[Hashable, Floats]:
        """Return the columns that have a role.

        Parameters
        ----------
        role
            The role to look up.

        Returns
        -------
        mapping
            By name, one value for each row.
        """
        if role is ColumnRole.VARIABLE:
            return dict(zip(self.names, self.x.T, strict=True))
        return self.columns_by_role.get(role, {})

    def select_rows(self, indices: Ints | Bools) -> Self:
        """Select a subset of the events.

        Parameters
        ----------
        indices
            Row indices, or a Boolean mask.

        Returns
        -------
        Self
            The selected events.
        """
        input_indices = np.arange(len(self.y)) if self.input_indices is None else self.input_indices
        return replace(
            self,
            x=self.x[indices],
            y=self.y[indices],
            weights=None if self.weights is None else self.weights[indices],
            groups=None if self.groups is None else self.groups[indices],
            input_indices=input_indices[indices],
            lists=tuple(collection[indices] for collection in self.lists),
            columns_by_role={
                role: {name: values[indices] for name, values in columns.items()}
                for role, columns in self.columns_by_role.items()
            },
        )

    def select_columns(self, indices: Sequence[int]) -> Self:
        """Select columns by index.

        Parameters
        ----------
        indices
            Column indices of `x`.

        Returns
        -------
        Self
            The same events with only these columns, and the lists that have all their summaries.
        """
        return replace(
            self,
            x=self.x[:, list(indices)],
            encoding=self.encoding.select_columns(indices),
            lists=select_fields(self.lists, indices),
        )

    def select_named_columns(self, names: Sequence[Hashable]) -> Self:
        """Select variables by name.

        Parameters
        ----------
        names
            Names of variables, or of single columns of `x`.

        Returns
        -------
        Self
            The same events with only these variables.
        """
        columns = {name: (column,) for column, name in enumerate(self.names)}
        indices = columns | dict(zip(self.variables, self.variable_columns, strict=True))
        return self.select_columns([*dict.fromkeys(chain(*(indices[name] for name in names)))])

    def describe_summaries(self, method: str) -> list[str]:
        """Describe the input of a method that cannot use the elements of lists.

        Parameters
        ----------
        method
            The subject of the sentence, in the singular.

        Returns
        -------
        list of str
            One note, or none if there are no lists of varying length.
        """
        if not (names := [name for collection in self.lists for name in collection.names]):
            return []
        return [
            f"{method} sees only the length, sum, minimum, maximum and sum of squares of each "
            f"list: {format_name_list(names)}."
        ]

    def make_splitter(self, rng: np.random.Generator) -> Splitter:
        """Create a splitter that stratifies by class and keeps groups whole.

        Parameters
        ----------
        rng
            Shuffles the groups.

        Returns
        -------
        Splitter
            The splitter of these rows.
        """
        return Splitter.from_labels(self.y, self.groups, rng)
