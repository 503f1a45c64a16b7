"""The inputs of the set network: encoded elements in chunks, and features of whole events."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Self, override

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.lists import ListCollection
from seplimit.data.sample import Sample
from seplimit.learners.element_encoding import ElementEncoder, PackedElements
from seplimit.learners.element_geometry import DERIVED_FIELD_NAME
from seplimit.learners.element_neighbors import RelatedList, relate_lists, select_list_fields
from seplimit.learners.padded_columns import PaddedColumns, find_padded_columns
from seplimit.learners.structure import Structure

MAX_REFERENCE_EVENT_COUNT = 4000
MIN_REFERENCE_EVENT_COUNT = 300
MAX_REFERENCE_ELEMENT_COUNT = 80_000
MIN_REFERENCE_ELEMENT_COUNT = 10


@dataclass(frozen=True)
class SetFeatures:
    """A sequence of events that consist of sets. A selection shares the elements' arrays.

    Attributes
    ----------
    plain : array of shape (events, features)
        The plain features, and the observables of each whole set.
    sets
        The elements of each collection.
    """

    plain: Floats
    sets: Sequence[PackedElements]

    def __len__(self) -> int:
        return len(self.plain)

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        """Select events."""
        sets = [packed._replace(ranges=packed.ranges[rows]) for packed in self.sets]
        return type(self)(self.plain[rows], sets)


@dataclass(frozen=True)
class ElementSource:
    """One collection of elements, stored as lists or as padded columns.

    Attributes
    ----------
    location
        Reads the collection from events.
    reference
        A subsample of the events, to which the encoder is fitted.
    """

    location: RelatedList | PaddedColumns
    reference: ListCollection

    @cached_property
    def encoder(self) -> ElementEncoder:
        """The encoder of the elements."""
        return ElementEncoder.fit(self.reference)

    def restrict(self, columns: Set[int]) -> Self | None:
        """Keep the fields whose columns are all available.

        Parameters
        ----------
        columns
            The available columns.

        Returns
        -------
        ElementSource or None
            None if no field remains.
        """
        field_columns = self.reference.summary_columns
        fields = [field for field, required in enumerate(field_columns) if {*required} <= columns]
        if len(fields) in (0, len(field_columns)):
            return self if fields else None
        location = self.location.select_fields(fields)
        return type(self)(location, select_list_fields(self.reference, fields))


@dataclass(frozen=True)
class SetStructure(Structure):
    """Unordered collections of particles, tracks or hits. Their learner gets `SetFeatures`.

    Attributes
    ----------
    sources
        At least one collection.
    """

    sources: Sequence[ElementSource]

    @classmethod
    @override
    def find(cls, sample: Sample) -> Self | None:
        rows = draw_reference_rows(sample)
        x = sample.x[rows]
        lists = [collection[rows] for collection in sample.lists]
        summary_columns = sample.summary_columns
        names = ["" if i in summary_columns else name for i, name in enumerate(sample.names)]
        sources = []
        for location in relate_lists(x, lists, names) + find_padded_columns(x, names):
            reference = location.read_elements(x, lists)
            if len(reference.values) >= MIN_REFERENCE_ELEMENT_COUNT:
                count = int(np.searchsorted(reference.offsets, MAX_REFERENCE_ELEMENT_COUNT))
                reference = reference[: max(count, MIN_REFERENCE_EVENT_COUNT)]
                sources.append(ElementSource(location, reference))
        return cls(sources) if sources else None

    @property
    @override
    def columns(self) -> set[int]:
        fields = (field for source in self.sources for field in source.reference.summary_columns)
        return set[int]().union(*fields)

    @property
    @override
    def replaced_columns(self) -> set[int]:
        """All but the columns of plain neighbors, such as the MET."""
        return {
            column
            for source in self.sources
            for name, columns in zip(
                source.reference.names, source.reference.summary_columns, strict=True
            )
            if name != DERIVED_FIELD_NAME
            for column in columns
        }

    @override
    def restrict(self, columns: Set[int]) -> Self | None:
        sources = [kept for source in self.sources if (kept := source.restrict(columns))]
        return type(self)(sources) if sources else None

    @override
    def build_features(
        self, x: Floats, lists: Sequence[ListCollection], plain: Floats
    ) -> SetFeatures:
        encoded = [
            source.encoder(source.location.read_elements(x, lists)) for source in self.sources
        ]
        sets, summaries = zip(*encoded, strict=True)
        return SetFeatures(np.hstack([*summaries, plain]), sets)


def draw_reference_rows(sample: Sample) -> Ints:
    """Choose the events on which lists are examined.

    Parameters
    ----------
    sample
        All events.

    Returns
    -------
    array of int
        Row indices in random order, since a file may be sorted by class.
    """
    row_count = min(len(sample.x), MAX_REFERENCE_EVENT_COUNT)
    return np.random.default_rng(0).choice(len(sample.x), row_count, replace=False)
