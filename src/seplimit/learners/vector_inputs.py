"""The input matrix of the learner on vectors in space."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Self, override

import numpy as np

from seplimit._typing import Floats
from seplimit.data.lists import ListCollection
from seplimit.data.sample import Sample
from seplimit.kinematics.particles import (
    ColumnCalibration,
    Particle,
    Role,
    restrict_particles,
    stack_coordinates,
)
from seplimit.kinematics.vector_detection import find_vectors
from seplimit.kinematics.vectors import Vector
from seplimit.learners.particle_inputs import ParticleStructure
from seplimit.learners.structure import Structure

MAX_VECTORS = 16
MAX_PLAIN_MOMENTA = 4  # more momenta without any other vector are left to the pair network
CARTESIAN_ROLES: tuple[Role, ...] = ("px", "py", "pz")


@dataclass(frozen=True)
class VectorStructure(Structure):
    """Vectors. Their learner gets the particles' coordinates, the vectors and the plain features.

    Attributes
    ----------
    vectors
        At least two vectors.
    particles
        The four-vectors, if any, so that one network sees masses beside the geometry.
    """

    vectors: Sequence[Vector]
    particles: Sequence[Particle]

    @classmethod
    @override
    def find(cls, sample: Sample) -> Self | None:
        excluded_columns = sample.summary_columns
        vectors = find_vectors(sample.x, sample.names)
        vectors = [vector for vector in vectors if excluded_columns.isdisjoint(vector.columns)]
        vectors = vectors[:MAX_VECTORS]
        if not _is_informative(vectors):
            return None
        if four_vectors := ParticleStructure.find(sample):
            return cls(vectors, four_vectors.particles)
        unknown = (vector for vector in vectors if vector.kind == "unknown")
        return cls(vectors, [*map(_convert_to_particle, unknown)])

    @property
    @override
    def columns(self) -> set[int]:
        columns = {column for vector in self.vectors for column in vector.columns}
        return columns | ParticleStructure(self.particles).columns

    @property
    @override
    def replaced_columns(self) -> set[int]:
        """A detector need not be symmetric, so the search may also select a component."""
        return set()

    @override
    def restrict(self, columns: Set[int]) -> Self | None:
        vectors = [vector for vector in self.vectors if {*vector.columns} <= columns]
        particles = restrict_particles(self.particles, columns)
        return type(self)(vectors, particles) if _is_informative(vectors) else None

    @override
    def build_features(self, x: Floats, lists: Sequence[ListCollection], plain: Floats) -> Floats:
        components = [vector.compute_components(x).T for vector in self.vectors]
        return np.hstack([stack_coordinates(self.particles, x), *components, plain])


def _is_informative(vectors: Sequence[Vector]) -> bool:
    """Return whether the vectors have invariants that the four-vector learners lack."""
    if len(vectors) < 2:
        return False
    if any(vector.kind != "momentum" and vector.system != "collider" for vector in vectors):
        return True
    is_cartesian = all(vector.system == "cartesian" for vector in vectors)
    return is_cartesian and len(vectors) <= MAX_PLAIN_MOMENTA


def _convert_to_particle(vector: Vector) -> Particle:
    calibrations = dict(zip(CARTESIAN_ROLES, map(ColumnCalibration, vector.columns), strict=True))
    return Particle(f"columns {vector.columns}", calibrations, is_named=False)
