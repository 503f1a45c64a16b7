"""Encode the elements of lists as network inputs, without labels, and pack them into chunks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.data.lists import ListCollection, compute_starts, concatenate_ranges
from seplimit.learners.element_geometry import (
    MIN_CONTINUOUS_LEVEL_COUNT,
    Geometry,
    find_uncertainties,
    mask_invalid,
)
from seplimit.learners.element_observables import compute_observables, iterate_blocks, sort_elements
from seplimit.learners.nn.layers import round_up_size
from seplimit.learners.particle_inputs import NormalScoreTable, look_up_scores
from seplimit.preprocessing.quantile_transform import QuantileTransform

CHUNK_SIZE = 8  # each list is padded to a multiple of this
INPUT_RESOLUTION = np.float32(1 / 32)  # inputs are stored as 8-bit multiples of this
BATCH_ELEMENT_COUNT = 200_000  # bounds the temporary arrays
MAX_FITTED_VALUE_COUNT = 10_000
MAX_COLLIMATED_DISTANCE = 0.4  # the median distance from the axis, in η and φ, within a jet
MAX_CENTERED_SPREAD_RATIO = 0.5  # a field that centering narrows this much is also given centered

type _ColumnTransforms = dict[int, QuantileTransform]


class PackedElements(NamedTuple):
    """The encoded elements of one collection.

    Attributes
    ----------
    inputs : int8 array of shape (chunks, CHUNK_SIZE, inputs)
        In units of `INPUT_RESOLUTION`.
    fractions : array of shape (chunks, CHUNK_SIZE)
        Each element's share of its event's weight. Zero marks padding.
    ranges : array of shape (events, 2)
        The first chunk and the number of chunks of each event.
    """

    inputs: Floats
    fractions: Floats
    ranges: Ints


class RawFeatures(NamedTuple):
    """Unscaled features, with each event's elements in order of decreasing weight.

    Attributes
    ----------
    fields : array of shape (..., fields)
        The stored fields of the elements, then the centered values and the significances.
    magnitudes, offsets : float32 arrays of shape (observables, ...)
        The observables of the elements. The first is the weight fraction.
    summaries : array of shape (events, observables)
        The length of each list, then its observables.
    """

    fields: Floats
    magnitudes: Floats
    offsets: Floats
    summaries: Floats


@dataclass(frozen=True)
class ElementEncoder:
    """Maps lists to inputs that do not depend on the order of their elements.

    Attributes
    ----------
    geometry
        The weight and the position of an element.
    is_collimated
        Whether the elements are the constituents of a jet. Only the event then gets the direction.
    centered_fields
        The fields with an offset in each event, such as the times of hits.
    field_transforms, summary_transforms, tables
        The scaling of the fields, of the observables of events, and of those of elements.
    categories
        The field index and the value of each indicator, such as one for each particle type.
    """

    geometry: Geometry
    is_collimated: bool
    centered_fields: Sequence[int]
    field_transforms: _ColumnTransforms
    summary_transforms: _ColumnTransforms
    tables: Sequence[NormalScoreTable]
    categories: Sequence[tuple[int, float]]

    @classmethod
    def fit(cls, reference: ListCollection) -> Self:
        """Find the geometry, and fit the scaling.

        Parameters
        ----------
        reference
            A subsample of the events, with at least one element.

        Returns
        -------
        ElementEncoder
            The fitted encoder.
        """
        geometry = Geometry.find(reference.names, reference.values)
        centered_fields = [
            field
            for field, values in enumerate(reference.values.T)
            if field not in geometry.fields.values() and _has_offset(values, reference.offsets)
        ]
        raw = _compute_raw_features(reference, geometry, centered_fields)
        is_collimated = geometry.has_azimuth and bool(
            np.median(raw.magnitudes[1]) < MAX_COLLIMATED_DISTANCE
            and np.median(raw.magnitudes[0]) < 1 / CHUNK_SIZE
        )
        fields = raw.fields[:: len(raw.fields) // MAX_FITTED_VALUE_COUNT + 1].copy()
        if is_collimated:
            roles = geometry.fields.items()
            fields[:, [field for role, field in roles if role not in ("pt", "energy")]] = 0
        categories = [
            (field, level)
            for field, values in enumerate(fields.T)
            if 2 < len(levels := np.unique(values)) < MIN_CONTINUOUS_LEVEL_COUNT
            for level in levels.tolist()
        ]
        transforms = _fit_columns(fields), _fit_columns(raw.summaries)
        tables = [*map(NormalScoreTable.fit, raw.magnitudes)]
        return cls(geometry, is_collimated, centered_fields, *transforms, tables, categories)

    def __call__(self, collection: ListCollection) -> tuple[PackedElements, Floats]:
        """Return the elements, and an array of shape (events, features) that describes the sets."""
        chunk_counts = -(-collection.lengths // CHUNK_SIZE)
        first_chunks = compute_starts(chunk_counts)
        slot_count = CHUNK_SIZE * max(1, int(chunk_counts.sum()))
        fractions = np.zeros(slot_count, np.float32)
        summaries = []
        boundaries = np.flatnonzero(np.diff(collection.offsets[:-1] // BATCH_ELEMENT_COUNT)) + 1
        for start, stop in pairwise([0, *boundaries, len(collection)]):
            batch = collection[start:stop]
            raw = _compute_raw_features(batch, self.geometry, self.centered_fields)
            encoded = self.encode_elements(raw, _transform_columns)
            if not start:
                inputs = np.zeros((slot_count, round_up_size(len(encoded))), np.int8)
            slots = concatenate_ranges(CHUNK_SIZE * first_chunks[start:stop], batch.lengths)
            inputs[slots, : len(encoded)] = encoded.astype(np.int8).T
            fractions[slots] = raw.magnitudes[0]
            summaries.append(_transform_columns(self.summary_transforms, raw.summaries))
        packed = PackedElements(
            inputs.reshape(-1, CHUNK_SIZE, inputs.shape[1]),
            fractions.reshape(-1, CHUNK_SIZE),
            np.column_stack([first_chunks, chunk_counts]),
        )
        return packed, np.concatenate(summaries)

    def encode_elements(
        self, raw: RawFeatures, transform_columns: Callable[[_ColumnTransforms, Floats], Floats]
    ) -> Floats:
        """Scale the features of elements.

        Parameters
        ----------
        raw
            The features.
        transform_columns
            Applies quantile transforms to the last axis of an array.

        Returns
        -------
        float32 array of shape (inputs, ...)
            In units of `INPUT_RESOLUTION`, and rounded to the values of int8.
        """
        blocks = [transform_columns(self.field_transforms, raw.fields)]
        if self.categories:
            fields, levels = zip(*self.categories, strict=True)
            with np.errstate(over="ignore"):  # an exported model gets single precision
                is_level = raw.fields[..., fields].astype("f") == np.array(levels, "f")
            blocks.append(np.float32(2) * is_level)
        scores = look_up_scores(self.tables, raw.magnitudes)
        inputs = np.concatenate([scores, raw.offsets, *(np.moveaxis(b, -1, 0) for b in blocks)])
        return np.rint(inputs / INPUT_RESOLUTION).clip(-127, 127)


def _compute_raw_features(
    collection: ListCollection, geometry: Geometry, centered_fields: Sequence[int]
) -> RawFeatures:
    weights, positions = geometry.compute_coordinates(collection.values)
    order = sort_elements(collection, weights)
    weights, positions, fields = weights[order], positions[order], collection.values[order]
    compute = partial(compute_observables, has_azimuth=geometry.has_azimuth)
    template = compute(np.ones((1, 1)), np.zeros((1, 1, positions.shape[1])))
    magnitudes, offsets = (np.empty((len(rows), len(order)), np.float32) for rows in template[:2])
    summaries = np.full((len(collection), template.summaries.shape[1]), np.nan)
    for events, elements in iterate_blocks(collection.offsets):
        block = compute(weights[elements], positions[elements])
        magnitudes[:, elements] = block.magnitudes
        offsets[:, elements] = block.offsets
        summaries[events] = block.summaries
    centered = [_center_values(fields[:, field], collection.offsets) for field in centered_fields]
    with np.errstate(all="ignore"):  # an uncertainty may be zero or missing
        # In single precision, as in an exported model, a value either is a point mass or is not.
        summaries = np.hstack([collection.lengths[:, None], summaries], dtype=np.float32)
        ratios = [fields[:, i] / fields[:, j] for i, j in find_uncertainties(collection.names)]
    fields = np.column_stack([fields, *centered, *ratios])
    return RawFeatures(fields, magnitudes, offsets, summaries)


def _center_values(values: Floats, offsets: Ints) -> Floats:
    """Subtract the median of each event's valid values."""
    values = mask_invalid(values)
    for _, elements in iterate_blocks(offsets):
        block = np.sort(values[elements])
        middle = np.count_nonzero(~np.isnan(block), axis=1, keepdims=True) // 2
        values[elements] -= np.take_along_axis(block, middle, axis=1)
    return values


def _has_offset(values: Floats, offsets: Ints) -> bool:
    """Return whether a field varies far less within events than between them."""
    deviations = np.abs(_center_values(values, offsets))
    is_measured = deviations > 0
    if not is_measured.any():
        return False
    spread = np.median(np.abs(values[is_measured] - np.median(values[is_measured])))
    return bool(np.median(deviations[is_measured]) < MAX_CENTERED_SPREAD_RATIO * spread)


def _fit_columns(values: Floats) -> _ColumnTransforms:
    """Fit normal scores to the columns that are not constant."""
    return {
        index: QuantileTransform.fit(column)[0]
        for index, column in enumerate(values.T)
        if len(np.unique(column)) > 1
    }


def _transform_columns(transforms: _ColumnTransforms, values: Floats) -> Floats:
    blocks = (transform(values[:, index]) for index, transform in transforms.items())
    return np.hstack([np.empty((len(values), 0), np.float32), *blocks])
