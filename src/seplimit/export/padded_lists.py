"""Lists as padded tensors, and the inputs that the learners compute from them.

Training keeps the elements of all events in one flat array. Here are the dense forms of the steps
that depend on that layout. The formulas themselves come from `learners`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seplimit.data.lists import ListCollection
from seplimit.export.graph import Traced
from seplimit.export.transforms import trace_quantile_transforms
from seplimit.learners.element_encoding import ElementEncoder, RawFeatures
from seplimit.learners.element_geometry import (
    DERIVED_FIELD_NAME,
    Geometry,
    find_uncertainties,
    mask_invalid,
)
from seplimit.learners.element_neighbors import MAX_PARTNER_COUNT, RelatedList
from seplimit.learners.element_observables import (
    compute_observables,
    compute_sort_keys,
    wrap_azimuth,
)
from seplimit.learners.leading_particles import LeadingParticleStructure
from seplimit.learners.padded_columns import PaddedColumns
from seplimit.preprocessing.quantile_transform import QuantileTransform


@dataclass(frozen=True)
class PaddedList:
    """A `ListCollection` in a graph.

    Attributes
    ----------
    names, summary_columns
        As for `ListCollection`.
    values : tensor of shape (events, slots, fields)
        The elements, with NaN in the empty slots. There is at least one slot.
    is_occupied : tensor of shape (events, slots)
        Which slots hold an element.
    """

    names: tuple[str, ...]
    summary_columns: tuple[tuple[int, ...], ...]
    values: Traced
    is_occupied: Traced

    @classmethod
    def from_lengths(cls, values: Traced, lengths: Traced, collection: ListCollection) -> Self:
        """Mask the padding of lists.

        Parameters
        ----------
        values : tensor of shape (events, slots, fields)
            Each event's elements, followed by any values. There may be no slots.
        lengths : tensor of shape (events,)
            The number of elements in each event.
        collection
            The collection of the sample, of which only the names and columns are read.

        Returns
        -------
        PaddedList
            The lists, with one more slot.
        """
        values = np.pad(values, [(0, 0), (0, 1), (0, 0)])
        slot_numbers = np.cumsum(np.ones_like(values[..., 0], lengths.dtype), axis=1)
        is_occupied = slot_numbers <= lengths[:, None]
        values = np.where(is_occupied[..., None], values, np.nan)
        return cls(collection.names, collection.summary_columns, values, is_occupied)

    @property
    def lengths(self) -> Traced:
        """The number of elements, as a float64 tensor of shape (events, 1)."""
        return self.is_occupied.astype(float).sum(axis=1, keepdims=True)

    def compute_summaries(self) -> tuple[list[int], Traced]:
        """Compute what `ListCollection.compute_summaries` yields.

        Returns
        -------
        columns : list of int
            Indices from `summary_columns`.
        values : float64 tensor of shape (events, len(columns))
            Their values.
        """
        is_missing = np.isnan(self.values)
        terms = np.where(is_missing, 0, self.values).astype(float)
        minima = np.where(is_missing, np.inf, self.values).min(axis=1)
        maxima = np.where(is_missing, -np.inf, self.values).max(axis=1)
        extrema = [np.where(minima > maxima, 0, extremum) for extremum in (minima, maxima)]
        blocks = [self.lengths, terms.sum(axis=1), *extrema, (terms * terms).sum(axis=1)]
        length_columns, *columns = np.transpose(self.summary_columns).tolist()
        return sum(columns, length_columns[:1]), np.hstack(blocks)

    def sort_elements(self, geometry: Geometry) -> tuple[Traced, Traced, Traced]:
        """Order each event's slots by decreasing weight, with the empty ones last.

        Parameters
        ----------
        geometry
            The weight and the position of an element.

        Returns
        -------
        values, weights, positions : tensors with the leading axes (events, slots)
            The fields, and the results of `Geometry.compute_coordinates`. An empty slot has no
            weight.
        """
        weights, positions = geometry.compute_coordinates(self.values)
        weights = weights * self.is_occupied
        order = np.argsort(compute_sort_keys(self.names, self.values, weights))
        return (
            np.take_along_axis(self.values, order[..., None], axis=1),
            np.take_along_axis(weights, order, axis=1),
            np.take_along_axis(positions, order[..., None], axis=1),
        )


def append_leading_elements(
    structure: LeadingParticleStructure, x: Traced, lists: Sequence[PaddedList]
) -> Traced:
    """Build the extended table to which the particles of a structure refer.

    Parameters
    ----------
    structure
        The slots.
    x, lists
        Encoded events.

    Returns
    -------
    tensor of shape (events, extended columns)
        `x`, then the fields of each slot, with NaN where it is empty.
    """
    blocks, starts = [x], {}
    for index in dict.fromkeys(slot.collection_index for slot in structure.slots):
        count = 1 + max(rank for other, rank in structure.slots if other == index)
        values = lists[index].sort_elements(structure.geometries[index])[0]
        values = np.pad(values, [(0, 0), (0, count), (0, 0)], constant_values=np.nan)
        starts[index] = sum(block.shape[1] for block in blocks)
        blocks.append(values[:, np.arange(count)].reshape(-1, count * values.shape[2]))
    columns = [*range(x.shape[1])]
    for index, rank in structure.slots:
        field_count = len(lists[index].names)
        columns += [starts[index] + rank * field_count + field for field in range(field_count)]
    return np.hstack(blocks)[:, columns]


def read_elements(
    location: RelatedList | PaddedColumns | int, x: Traced, lists: Sequence[PaddedList]
) -> PaddedList:
    """Extract a collection, like the method `read_elements` of `location`.

    Parameters
    ----------
    location
        A related list, padded columns, or an index into `lists`.
    x, lists
        Encoded events.

    Returns
    -------
    PaddedList
        The elements, without summary columns unless they are those of `lists`.
    """
    if isinstance(location, int):
        return lists[location]
    if isinstance(location, PaddedColumns):
        is_occupied = location.find_occupied_slots(x)
        values = np.where(is_occupied[..., None], x[:, location.columns], np.nan)
        return PaddedList(location.names, (), values, is_occupied)
    collection = lists[location.collection_index]
    blocks = [collection.values]
    for neighbor in location.directions[1:]:
        positions = location.directions[0].geometry.compute_coordinates(collection.values)[1]
        partners = read_elements(neighbor.location, x, lists)
        blocks.append(_compute_nearest_distances(positions, partners, neighbor.geometry))
    names = (*collection.names, *[DERIVED_FIELD_NAME] * len(blocks))
    return replace(
        collection,
        names=tuple(names[field] for field in location.fields),
        summary_columns=(),
        values=np.concatenate(blocks, axis=2)[..., [*location.fields]],
    )


def encode_list(encoder: ElementEncoder, collection: PaddedList) -> tuple[Traced, Traced, Traced]:
    """Encode a collection, like a call of `encoder`.

    Parameters
    ----------
    encoder
        The fitted encoder.
    collection
        The elements.

    Returns
    -------
    inputs : tensor of shape (events, slots, inputs)
        The encoded elements.
    fractions : tensor of shape (events, slots)
        Each element's share of its event's weight, and zero for an empty slot.
    summaries : tensor of shape (events, features)
        The features of the whole lists.
    """
    fields, weights, positions = collection.sort_elements(encoder.geometry)
    observables = compute_observables(weights, positions, has_azimuth=encoder.geometry.has_azimuth)
    lengths = collection.lengths
    summaries = np.hstack([lengths, np.where(lengths > 0, observables.summaries, np.nan)])
    blocks = [fields]
    if encoder.centered_fields:
        blocks.append(_subtract_medians(mask_invalid(fields[..., [*encoder.centered_fields]])))
    if pairs := find_uncertainties(collection.names):
        value_fields, uncertainty_fields = np.transpose(pairs)
        blocks.append(fields[..., value_fields] / fields[..., uncertainty_fields])
    raw = RawFeatures(np.concatenate(blocks, axis=2), *observables[:2], summaries)
    return (
        np.moveaxis(encoder.encode_elements(raw, _transform_columns), 0, -1),
        observables.magnitudes[:1][0],
        _transform_columns(encoder.summary_transforms, summaries),
    )


def _transform_columns(transforms: Mapping[int, QuantileTransform], values: Traced) -> Traced:
    values = values.astype(np.float32)[..., [*transforms]]
    return trace_quantile_transforms([*transforms.values()], values) if transforms else values


def _subtract_medians(values: Traced) -> Traced:
    """Subtract the upper median of each event's values that are not NaN."""
    is_missing = np.isnan(values)
    order = np.argsort(np.where(is_missing, np.inf, values), axis=1)
    middle = ((~is_missing).sum(axis=1, keepdims=True) / 2).astype(np.int64)
    return values - np.take_along_axis(values, np.take_along_axis(order, middle, axis=1), axis=1)


def _compute_nearest_distances(
    positions: Traced, partners: PaddedList, geometry: Geometry
) -> Traced:
    """Return a tensor of shape (events, slots, 1)."""
    if (partners.values.shape[1] or np.inf) <= MAX_PARTNER_COUNT:
        partner_positions = geometry.compute_coordinates(partners.values)[1]
    else:
        partner_positions = partners.sort_elements(geometry)[2][:, :MAX_PARTNER_COUNT]
    count = min(positions.shape[2], partner_positions.shape[2])
    differences = partner_positions[:, None, :, -count:] - positions[:, :, None, -count:]
    squares = np.square(wrap_azimuth(differences)).sum(axis=3).astype(np.float32)
    return np.sqrt(np.fmin.reduce(squares, axis=2, keepdims=True))
