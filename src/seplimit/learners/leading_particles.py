"""The hardest elements of short lists, such as an event's jets and muons, as four-vectors."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, override

import numpy as np

from seplimit._typing import Floats
from seplimit.data.lists import ListCollection
from seplimit.data.sample import Sample
from seplimit.kinematics.calibration import find_particles
from seplimit.kinematics.particles import restrict_particles, stack_coordinates
from seplimit.learners.element_geometry import Geometry
from seplimit.learners.element_inputs import draw_reference_rows
from seplimit.learners.element_observables import sort_elements
from seplimit.learners.particle_inputs import PREDICTION_BATCH_SIZE, ParticleStructure

MAX_MEDIAN_LENGTH = 12  # in longer lists, the leading elements hold too little of the information
MAX_SLOT_COUNT = 10  # in all collections together
MIN_OCCUPANCY = 0.05  # the fraction of the events in which a slot must be filled


class _Slot(NamedTuple):
    collection_index: int
    rank: int  # 0 for the hardest element


@dataclass(frozen=True)
class LeadingParticleStructure(ParticleStructure):
    """The leading elements of lists, and the four-vectors among the plain columns.

    The particles refer to an extended table, which appends the fields of each slot to the columns.

    Attributes
    ----------
    slots
        The elements that are appended.
    geometries
        By the index of a collection, the weight by which it is sorted.
    requirements
        For each column of the extended table, the columns of the sample that it needs.
    """

    slots: Sequence[_Slot]
    geometries: Mapping[int, Geometry]
    requirements: Sequence[Set[int]]

    @classmethod
    @override
    def find(cls, sample: Sample) -> Self | None:
        rows = draw_reference_rows(sample)
        lists = {index: collection[rows] for index, collection in enumerate(sample.lists)}
        geometries = {}
        occupancies = {}
        for index, collection in lists.items():
            lengths = collection.lengths
            if np.median(lengths) > MAX_MEDIAN_LENGTH:
                continue
            if (geometry := Geometry.find(collection.names, collection.values)).has_azimuth:
                geometries[index] = geometry
                for rank in range(MAX_SLOT_COUNT):
                    occupancies[_Slot(index, rank)] = np.mean(lengths > rank)
        slots = sorted(occupancies, key=lambda slot: -occupancies[slot])[:MAX_SLOT_COUNT]
        if not (slots := [slot for slot in slots if occupancies[slot] >= MIN_OCCUPANCY]):
            return None

        names = list(sample.names)
        requirements = [{column} for column in range(len(names))]
        for index, rank in slots:
            columns = lists[index].summary_columns
            roles = geometries[index].fields
            sort_fields = [roles[role] for role in ("pt", "energy", "px", "py") if role in roles]
            sort_columns = {column for i in sort_fields for column in columns[i]}
            names += [f"{name}[{rank}]" for name in lists[index].names]
            requirements += [sort_columns.union(field_columns) for field_columns in columns]
        x = _append_slots(sample.x[rows], lists, slots, geometries)
        x[:, [*sample.summary_columns]] = np.nan  # Sum$(Jet_phi) is no direction
        structure = cls(find_particles(x, names), slots, geometries, requirements)
        return structure.restrict({*range(len(sample.names))})

    @property
    @override
    def columns(self) -> set[int]:
        return {column for extended in super().columns for column in self.requirements[extended]}

    @property
    @override
    def replaced_columns(self) -> set[int]:
        """The summaries of the lists, and the absolute φ of the plain four-vectors."""
        return (self.columns - super().columns) | (self.columns & super().replaced_columns)

    @override
    def restrict(self, columns: Set[int]) -> Self | None:
        available = {i for i, required in enumerate(self.requirements) if required <= columns}
        structure = replace(self, particles=restrict_particles(self.particles, available))
        particle_columns = {i for particle in structure.particles for i in particle.columns}
        return None if particle_columns <= columns else structure

    @override
    def build_features(self, x: Floats, lists: Sequence[ListCollection], plain: Floats) -> Floats:
        coordinates = []
        for start in range(0, len(x), PREDICTION_BATCH_SIZE):
            rows = slice(start, start + PREDICTION_BATCH_SIZE)
            batch = {index: lists[index][rows] for index in self.geometries}
            extended = _append_slots(x[rows], batch, self.slots, self.geometries)
            coordinates.append(stack_coordinates(self.particles, extended))
        return np.hstack([np.concatenate(coordinates), plain])


def _append_slots(
    x: Floats,
    lists: Mapping[int, ListCollection],
    slots: Sequence[_Slot],
    geometries: Mapping[int, Geometry],
) -> Floats:
    """Return the extended table, with NaN in empty slots."""
    orders = {
        index: sort_elements(lists[index], geometry.compute_coordinates(lists[index].values)[0])
        for index, geometry in geometries.items()
    }
    blocks = [x]
    for index, rank in slots:
        collection = lists[index]
        elements = collection.offsets[:-1] + rank
        is_filled = elements < collection.offsets[1:]
        blocks.append(np.full((len(x), len(collection.names)), np.nan))
        blocks[-1][is_filled] = collection.values[orders[index][elements[is_filled]]]
    return np.hstack(blocks)
