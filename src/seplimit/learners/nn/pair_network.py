"""A network over all pairs and triples of a few particles, with shared weights.

Its inputs are invariant under rotations about the beam and under reflections, and include the
particles' tags, such as charges and flavors. What it learns of one pair holds for all, so it finds
a decay among any of the particles. A triple sees its three pairs, and the triples disjoint from it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from seplimit._typing import Floats
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.observables import GroupObservable, Kind, Members
from seplimit.kinematics.particles import Particle
from seplimit.learners.base import TrainingSet
from seplimit.learners.nn.layers import (
    Array,
    Parameters,
    apply_dense,
    apply_sine,
    apply_swish,
    initialize_dense,
    initialize_output,
    pad_columns,
    scale_width,
)
from seplimit.learners.nn.network import Network
from seplimit.learners.nn.schedule import TrainingSchedule, get_size_class, scale_schedule
from seplimit.learners.nn.training import TrainingJob
from seplimit.learners.particle_inputs import (
    ABSENT_SCORE,
    NormalScoreTable,
    ParticleStructure,
    generate_batches,
)

MAX_PAIRED_PARTICLES = 16  # 120 pairs
MAX_COMBINED_PARTICLES = 7  # in triples and in recoil masses; 35 triples
REFERENCE_GROUP_COUNT = 56  # the training is shortened in proportion beyond so many groups
MAX_STORED_GROUPS = 50_000_000  # in all training events; their inputs take about 1 GB
MAX_FITTED_EVENTS = 4_000  # for the normal scores of the observables
PAIR_KINDS: tuple[Kind, ...] = ("pt", "delta_phi", "delta_eta", "delta_r")
MASS_FREQUENCIES = np.array([2, 2, 4, 4], np.float32)  # in radians per unit of normal score
MASS_PHASES = np.array([0, 0.5, 0, 0.5], np.float32) * np.float32(np.pi)
GROUP_WIDTH = 32
HEAD_WIDTHS = (48, 32)
SCHEDULE = TrainingSchedule(step_count=1000, batch_size=256, learning_rate=0.016, weight_decay=0.15)
INPUT_RESOLUTION = np.float32(1 / 2048)  # inputs are stored as 16-bit multiples of this


class _Incidence(NamedTuple):
    """Matrices that relate the particles, the pairs and the triples."""

    pair_members: Floats
    triple_members: Floats
    triple_pairs: Floats  # averages over a triple's pairs
    disjoint_triples: Floats  # averages over the triples that share no particle with it


@dataclass(frozen=True)
class _GroupEncoder:
    """Computes the inputs of all groups of one size."""

    groups: list[Members]
    tables: list[NormalScoreTable]  # one for each observable, shared by all the groups

    def __call__(self, momenta: Momenta) -> Floats:
        observables = list(_compute_observables(self.groups, momenta))
        inputs = [table(values) for table, values in zip(self.tables, observables, strict=True)]
        for tags in momenta.tags[:, self.groups]:
            inputs += [tags.max(axis=1), tags.min(axis=1), tags.mean(axis=1)][: tags.shape[1]]
        values = np.where(np.isnan(observables[0]), np.float32(ABSENT_SCORE / 2), inputs)
        return np.ascontiguousarray((values / INPUT_RESOLUTION).astype(np.int16).T, like=values)


@dataclass(frozen=True)
class _PairTransform:
    particles: Sequence[Particle]
    encoders: list[_GroupEncoder]  # of the pairs, of the triples, and of all particles together

    def __call__(self, x: Floats) -> list[Floats]:
        blocks = []
        for momenta, plain_features in generate_batches(x, self.particles):
            pairs, triples, total = (encoder(momenta) for encoder in self.encoders)
            event_features = np.hstack([plain_features, total[:, 0, :2] * INPUT_RESOLUTION])
            blocks.append([pad_columns(event_features), pairs, triples])
        return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]


def build_pair_network(
    structure: ParticleStructure, training: TrainingSet, rng: np.random.Generator, capacity: int = 0
) -> list[TrainingJob]:
    """Build a network over the pairs and triples of the leading particles.

    Parameters
    ----------
    structure
        At least three particles.
    training
        The training events, with the features of `structure`.
    rng
        The source of the initial weights and of the batches.
    capacity
        Each step doubles the parameters and the training.

    Returns
    -------
    list of TrainingJob
        One job.
    """
    particles = structure.particles
    pairs: list[Members] = list(combinations(range(min(len(particles), MAX_PAIRED_PARTICLES)), 2))
    triples: list[Members] = list(
        combinations(range(min(len(particles), MAX_COMBINED_PARTICLES)), 3)
    )
    group_count = len(pairs) + len(triples)
    training = training.subsample(MAX_STORED_GROUPS // group_count)
    momenta, _ = next(generate_batches(training.subsample(MAX_FITTED_EVENTS).x, particles))
    group_lists = pairs, triples, [tuple(range(len(particles)))]
    transform = _PairTransform(particles, [_fit_encoder(groups, momenta) for groups in group_lists])
    inputs = transform(training.x)
    incidence = _build_incidence(pairs, triples)

    size = get_size_class(training.effective_size) + capacity
    width = scale_width(GROUP_WIDTH, size)
    first_width, second_width = (scale_width(base_width, size) for base_width in HEAD_WIDTHS)
    pair_input_count, triple_input_count = (
        group_inputs.shape[2] + len(MASS_FREQUENCIES) + members.shape[1]
        for group_inputs, members in zip(inputs[1:], incidence[:2], strict=True)
    )
    parameters = {
        "pair_input": initialize_dense(pair_input_count, width, rng),
        "triple_input": initialize_dense(triple_input_count, width, rng),
        "head_input": initialize_dense(2 * width + inputs[0].shape[1], first_width, rng),
        "head_hidden": initialize_dense(first_width, second_width, rng),
        "output": initialize_output(second_width),
    }
    for name in ("pair", "context", "pair_to_triple", "triple", "disjoint"):
        parameters[name] = initialize_dense(width, width, rng)
    step_count = round(SCHEDULE.step_count * min(1, REFERENCE_GROUP_COUNT / group_count))
    reference = SCHEDULE._replace(step_count=step_count)
    schedule = scale_schedule(reference, training.effective_size, capacity)
    network = Network(_forward, parameters, incidence, transform)
    return [TrainingJob(network, inputs, training.y, training.weights, schedule, rng)]


def _forward(parameters: Parameters, incidence: _Incidence, inputs: list[Array]) -> Array:
    """States have the shape (groups, events, width)."""
    xp = inputs[0].__array_namespace__()

    def embed(weights: Array, stored: Array, members: Array) -> Array:
        x = xp.swapaxes(stored, 0, 1) * INPUT_RESOLUTION
        x = xp.concatenate([x, apply_sine(x[..., :1] * MASS_FREQUENCIES + MASS_PHASES)], axis=-1)
        identities = apply_dense(weights[x.shape[-1] :], members)
        return x @ weights[: x.shape[-1]] + identities[:, None]

    def mix(matrix: Array, states: Array) -> Array:
        return xp.tensordot(matrix, states, 1)

    event_features, pair_inputs, triple_inputs = inputs
    pairs = apply_swish(embed(parameters["pair_input"], pair_inputs, incidence.pair_members))
    context = apply_dense(parameters["context"], pairs.mean(axis=0))
    pairs += apply_swish(pairs @ parameters["pair"][:-1] + context)

    triples = embed(parameters["triple_input"], triple_inputs, incidence.triple_members)
    triples += mix(incidence.triple_pairs, pairs @ parameters["pair_to_triple"][:-1])
    triples = apply_swish(triples)
    disjoint = mix(incidence.disjoint_triples, triples @ parameters["disjoint"][:-1])
    triples = apply_swish(apply_dense(parameters["triple"], triples) + disjoint)

    hidden = xp.concatenate([pairs.max(axis=0), triples.max(axis=0), event_features], axis=-1)
    hidden = apply_swish(apply_dense(parameters["head_input"], hidden))
    hidden = apply_swish(apply_dense(parameters["head_hidden"], hidden))
    return apply_dense(parameters["output"], hidden)


def _fit_encoder(groups: list[Members], momenta: Momenta) -> _GroupEncoder:
    return _GroupEncoder(
        groups, [*map(NormalScoreTable.fit, _compute_observables(groups, momenta))]
    )


def _compute_observables(groups: list[Members], momenta: Momenta) -> Iterator[Floats]:
    """Yield arrays of shape (groups, events), the mass first."""
    kinds = ("mass", *PAIR_KINDS) if len(groups[0]) == 2 else ("mass", "pt")
    for kind in kinds:
        yield np.stack([GroupObservable(kind, members).evaluate(momenta) for members in groups])
    leading = range(min(len(momenta.particles), MAX_COMBINED_PARTICLES))
    recoils = ([index for index in leading if index not in members] for members in groups)
    # The mass of one massless particle would be rounding noise.
    yield np.stack([momenta.compute_mass(recoil) * (len(recoil) > 1) for recoil in recoils])
    if len(groups[0]) == 2:
        yield from momenta.pt[groups].swapaxes(0, 1)


def _build_incidence(pairs: list[Members], triples: list[Members]) -> _Incidence:
    def average(is_related: Floats) -> Floats:
        return (is_related / np.maximum(is_related.sum(1, keepdims=True), 1)).astype(np.float32)

    identity = np.eye(pairs[-1][-1] + 1, dtype=np.float32)
    pair_members = identity[pairs].sum(axis=1)
    triple_members = identity[triples].sum(axis=1)
    return _Incidence(
        pair_members,
        triple_members,
        average(triple_members @ pair_members.T == 2),
        average(triple_members @ triple_members.T == 0),
    )
