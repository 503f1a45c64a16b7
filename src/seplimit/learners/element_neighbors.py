"""Relate the elements of a list to other objects: a muon to the jets, or a jet to the MET."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.data.lists import ListCollection
from seplimit.kinematics.detection_by_name import detect_by_name
from seplimit.learners.element_geometry import DERIVED_FIELD_NAME, Geometry
from seplimit.learners.element_observables import sort_elements, wrap_azimuth
from seplimit.learners.padded_columns import PaddedColumns

MAX_NEIGHBOR_COUNT = 4  # the other collections and objects that an element is related to
MAX_PARTNER_COUNT = 16  # the hardest elements of another collection
MIN_ABSOLUTE_PHI_SPREAD = 1.0  # a narrower φ is relative to some axis


class _Directions(NamedTuple):
    """A list, or the columns of one object, with an absolute φ."""

    location: int | PaddedColumns
    geometry: Geometry
    required_columns: tuple[int, ...]


@dataclass(frozen=True)
class RelatedList:
    """A collection of the sample, with a further field for the distance to each neighbor.

    Attributes
    ----------
    collection_index
        The index into `Sample.lists`.
    fields
        The fields that are read. The distances follow the stored fields.
    directions
        Its own directions, then those of its neighbors. Empty if it has no absolute φ.
    """

    collection_index: int
    fields: Sequence[int]
    directions: Sequence[_Directions]

    def select_fields(self, fields: Sequence[int]) -> Self:
        """Select fields.

        Parameters
        ----------
        fields
            Their indices among the current fields.

        Returns
        -------
        RelatedList
            A copy that reads only these.
        """
        return replace(self, fields=[self.fields[field] for field in fields])

    def read_elements(self, x: Floats, lists: Sequence[ListCollection]) -> ListCollection:
        """Extract the collection from events.

        Parameters
        ----------
        x, lists
            Encoded events.

        Returns
        -------
        ListCollection
            The selected fields. A distance requires the columns of both directions.
        """
        collection = lists[self.collection_index]
        if len(self.directions) > 1:
            own, *neighbors = self.directions
            _, positions = own.geometry.compute_coordinates(collection.values)
            distances = [
                _compute_nearest_distances(
                    positions, collection.offsets, _read(location, x, lists), geometry
                )
                for location, geometry, _ in neighbors
            ]
            columns = [own.required_columns + other.required_columns for other in neighbors]
            collection = replace(
                collection,
                names=(*collection.names, *[DERIVED_FIELD_NAME] * len(neighbors)),
                summary_columns=(*collection.summary_columns, *columns),
                values=np.column_stack([collection.values, *distances]),
            )
        return select_list_fields(collection, self.fields)


def relate_lists(
    x: Floats, lists: Sequence[ListCollection], names: Sequence[Hashable]
) -> list[RelatedList]:
    """Find the neighbors of each collection among the others and the plain objects.

    Parameters
    ----------
    x, lists
        A subsample of the encoded events.
    names
        The column names, with "" for the summaries of lists.

    Returns
    -------
    list of RelatedList
        One for each of `lists`, with all its fields.
    """
    locations: list[int | PaddedColumns] = [*range(len(lists))]
    for particle in detect_by_name(names)[:MAX_NEIGHBOR_COUNT] if lists else []:
        columns = np.array([[*particle.columns.values()]])
        locations.append(PaddedColumns((*particle.columns,), columns, np.zeros(columns.size)))
    directions = {}
    for index, location in enumerate(locations):
        collection = _read(location, x, lists)
        geometry = Geometry.find(collection.names, collection.values)
        if geometry.has_azimuth:
            phi = geometry.compute_coordinates(collection.values)[1][:, -1]
            if np.nan_to_num(phi).std() > MIN_ABSOLUTE_PHI_SPREAD:
                required = sum(
                    (collection.summary_columns[i] for i in geometry.fields.values()), ()
                )
                directions[index] = _Directions(location, geometry, required)
    related_lists = []
    for index, collection in enumerate(lists):
        related = []
        if index in directions:
            neighbors = [directions[other] for other in directions if other != index]
            related = [directions[index], *neighbors[-MAX_NEIGHBOR_COUNT:]]
        field_count = len(collection.names) + len(related[1:])
        related_lists.append(RelatedList(index, range(field_count), related))
    return related_lists


def select_list_fields(collection: ListCollection, fields: Sequence[int]) -> ListCollection:
    """Select fields of a collection.

    Parameters
    ----------
    collection
        The events.
    fields
        Increasing indices of fields.

    Returns
    -------
    ListCollection
        The same events with only these fields.
    """
    if len(fields) == len(collection.names):
        return collection
    return replace(
        collection,
        names=tuple(collection.names[field] for field in fields),
        summary_columns=tuple(collection.summary_columns[field] for field in fields),
        values=collection.values[:, fields],
    )


def _read(
    location: int | PaddedColumns, x: Floats, lists: Sequence[ListCollection]
) -> ListCollection:
    return lists[location] if isinstance(location, int) else location.read_elements(x, lists)


def _compute_nearest_distances(
    positions: Floats, offsets: Ints, partners: ListCollection, geometry: Geometry
) -> Floats:
    """Return each position's ΔR to the nearest partner, or Δφ if either lacks η, or NaN."""
    weights, partner_positions = geometry.compute_coordinates(partners.values)
    partner_positions = partner_positions[sort_elements(partners, weights)]
    dimension_count = min(positions.shape[1], partner_positions.shape[1])
    events = np.repeat(np.arange(len(partners)), np.diff(offsets))
    starts, stops = partners.offsets[events], partners.offsets[events + 1]
    squares = np.full(len(positions), np.nan, np.float32)
    elements = np.arange(len(positions))
    for rank in range(MAX_PARTNER_COUNT):
        elements = elements[starts[elements] + rank < stops[elements]]
        differences = partner_positions[starts[elements] + rank, -dimension_count:]
        differences = wrap_azimuth(differences - positions[elements, -dimension_count:])
        new_squares = np.einsum("id,id->i", differences, differences)
        squares[elements] = np.fmin(squares[elements], new_squares)
    return np.sqrt(squares)
