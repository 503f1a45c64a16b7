"""Networks on the most informative observables of four-vectors and of vectors in space."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.kinematics.catalog import list_observables
from seplimit.kinematics.decay_angles import DecayAngles, list_decay_angles
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.observables import Observable, Peak
from seplimit.kinematics.particles import COORDINATES, Particle
from seplimit.kinematics.peak_search import find_peaks, fit_eta_scale
from seplimit.kinematics.vector_invariants import VectorInvariants, list_vector_invariants
from seplimit.kinematics.vectors import Vector
from seplimit.learners.additive import select_features_greedily
from seplimit.learners.base import TrainingSet
from seplimit.learners.nn.mlp import build_mlp
from seplimit.learners.nn.training import TrainingJob
from seplimit.learners.particle_inputs import (
    ABSENT_SCORE,
    PREDICTION_BATCH_SIZE,
    NormalScoreTable,
    ParticleStructure,
    encode_peak_offsets,
)
from seplimit.learners.vector_inputs import VectorStructure
from seplimit.utils.batching import split_into_batches

# A formula with one or several rows of values, or the index of a plain feature.
type _Source = Observable | DecayAngles | VectorInvariants | int

MAX_SEARCH_EVENTS = 60_000
MAX_SEARCHED_VALUES = 40_000_000  # of the vectors' invariants, in all searched events
INVARIANTS_PER_SET = 15  # on average
BIN_COUNT = 28  # of equal width in a normal score, or in the offset from a peak
MAX_SEARCH_STEPS = 24
MIN_STATISTIC = 5.0 * np.sqrt(2 * BIN_COUNT)  # five standard deviations of the χ²
REFRESH_INTERVAL = 6  # steps
MAX_BROAD_PARTICLES = 2  # with more, the pair network makes the broad network idle
BROAD_OBSERVABLE_COUNT = 48  # beside the plain variables, for when none is strong by itself


class _Inputs(NamedTuple):
    """The three parts of a structure's features."""

    momenta: Momenta
    components: Floats
    plain_features: Floats

    @classmethod
    def split(
        cls, x: Floats, particles: Sequence[Particle], vector_count: int, eta_scale: float = 1.0
    ) -> Self:
        widths = [len(particles) * len(COORDINATES), 3 * vector_count]
        coordinates, components, plain_features = np.hsplit(x, np.cumsum(widths))
        coordinates = coordinates.copy()
        coordinates[:, COORDINATES.index("eta") :: len(COORDINATES)] *= eta_scale
        components = np.ascontiguousarray(components.T, like=x).reshape(vector_count, 3, len(x))
        return cls(Momenta.from_coordinates(coordinates, particles), components, plain_features.T)

    def evaluate(self, source: _Source) -> Floats:
        if isinstance(source, int):
            return self.plain_features[source, None]
        if isinstance(source, VectorInvariants):
            return source.evaluate(self.components)
        return np.atleast_2d(source.evaluate(self.momenta))


class _Candidate(NamedTuple):
    """One row of a source, and the table that scales it unless it is a peak or a plain feature."""

    source: _Source
    row: int
    table: NormalScoreTable | None


@dataclass(frozen=True)
class _SelectedFeatures:
    """The transform from a structure's features to a network's inputs."""

    particles: Sequence[Particle]
    vector_count: int
    eta_scale: float
    candidates: list[_Candidate]

    def __call__(self, x: Floats) -> Floats:
        batches = split_into_batches(x, PREDICTION_BATCH_SIZE)
        blocks = [np.stack([*self._generate_columns(b)], dtype=np.float32).T for b in batches]
        return np.vstack(blocks)

    def _generate_columns(self, x: Floats) -> Iterator[Floats]:
        inputs = _Inputs.split(x, self.particles, self.vector_count, self.eta_scale)
        sources = dict.fromkeys(candidate.source for candidate in self.candidates)
        values_by_source = {source: inputs.evaluate(source) for source in sources}
        for source, row, table in self.candidates:
            values = values_by_source[source][row]
            if isinstance(source, Peak):
                yield from encode_peak_offsets(values)
            else:
                yield table(values) if table else values


def build_kinematic_networks(
    structure: ParticleStructure | VectorStructure,
    training: TrainingSet,
    rng: np.random.Generator,
    capacity: int = 0,
) -> list[TrainingJob]:
    """Build a network on the few selected features, and perhaps one on a broad set.

    Parameters
    ----------
    structure
        The particles and any vectors, whose coordinates lead the columns of `training.x`.
    training
        The training events.
    rng
        The source of randomness.
    capacity
        Each step about doubles the networks' size and training.

    Returns
    -------
    list of TrainingJob
        One job, and a second for the broad set if there are vectors or only two particles.
    """
    vectors = structure.vectors if isinstance(structure, VectorStructure) else ()
    return [
        job
        for features in _select_features(structure.particles, vectors, training)
        for job in build_mlp(training, rng, capacity, transform=features)
    ]


def _select_features(
    particles: Sequence[Particle], vectors: Sequence[Vector], training: TrainingSet
) -> list[_SelectedFeatures]:
    """Return the greedily selected features, and any broad set, which includes them."""
    training = training.subsample(MAX_SEARCH_EVENTS)
    inputs = _Inputs.split(training.x, particles, len(vectors))
    groups = training.splitter.groups
    if (
        eta_scale := fit_eta_scale(inputs.momenta, training.y - 0.5, training.weights, groups)
    ) != 1:
        inputs = _Inputs.split(training.x, particles, len(vectors), eta_scale)
    sources: list[_Source] = (
        [*_list_particle_sources(inputs.momenta, training)] if particles else []
    )
    if invariants := list_vector_invariants(vectors):
        invariant_count = INVARIANTS_PER_SET * len(invariants)
        training = training.subsample(MAX_SEARCHED_VALUES // invariant_count)
        inputs = _Inputs.split(training.x, particles, len(vectors), eta_scale)
    sources += [*invariants, *range(len(inputs.plain_features))]

    candidates, columns = [], []
    for source in sources:
        for row, values in enumerate(inputs.evaluate(source)):
            table = None if isinstance(source, Peak | int) else NormalScoreTable.fit(values)
            candidates.append(_Candidate(source, row, table))
            columns.append(_bin_scores(table(values) if table else values))
    selected, initial_statistics = select_features_greedily(
        np.zeros(len(training.y)),
        columns,
        training,
        bin_counts=[BIN_COUNT] * len(columns),
        max_step_count=MAX_SEARCH_STEPS,
        min_statistic=MIN_STATISTIC,
        refresh_interval=REFRESH_INTERVAL,
    )

    by_strength = np.argsort(-initial_statistics).tolist()
    selected = _add_joint_angles(selected, candidates)
    plain_start = len(candidates) - len(inputs.plain_features)
    ranked = [index for index in dict.fromkeys(selected + by_strength) if index < plain_start]
    broad = [*ranked[:BROAD_OBSERVABLE_COUNT], *range(plain_start, len(candidates))]
    has_broad = vectors or len(particles) <= MAX_BROAD_PARTICLES
    return [
        _SelectedFeatures(
            particles, len(vectors), eta_scale, [candidates[index] for index in indices]
        )
        for indices in ([selected or by_strength[:1], broad] if has_broad else [selected or broad])
    ]


def _list_particle_sources(momenta: Momenta, training: TrainingSet) -> list[_Source]:
    peaks = find_peaks(momenta, training.y - 0.5, training.weights, training.splitter.groups)
    masses = [peak.masses[0] for peak in peaks if len(peak.masses) == 1]
    masses = [mass for mass in masses if mass.rest_masses]
    angles = [DecayAngles(mass.members, mass.rest_masses) for mass in masses]
    particles = momenta.particles
    sources: list[_Source] = [
        *peaks,
        *masses,
        *list_observables(particles),
        *angles,
        *list_decay_angles(particles),
    ]
    return list(dict.fromkeys(sources))


def _add_joint_angles(selected: list[int], candidates: list[_Candidate]) -> list[int]:
    """Add the other angles of the first selected decay, since they act mostly in products."""
    for index in selected:
        source, row, _ = candidates[index]
        if isinstance(source, DecayAngles) and len(source.members) == 4:
            joint_indices = range(index - row, index - row + source.JOINT_ROW_COUNT)
            return list(dict.fromkeys([*selected, *joint_indices]))
    return selected


def _bin_scores(scores: Floats) -> Ints:
    positions = (scores - ABSENT_SCORE) * (BIN_COUNT / (-2 * ABSENT_SCORE))
    return np.fmin(np.fmax(positions, 0), BIN_COUNT - 1).astype(np.uint8)
