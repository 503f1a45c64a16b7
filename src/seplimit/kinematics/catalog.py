"""Enumeration of the observables that are worth testing, independently of the labels."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from seplimit.kinematics.observables import (
    BestPairing,
    Extremum,
    GroupObservable,
    Kind,
    Members,
    Observable,
    TaggedPair,
)
from seplimit.kinematics.particles import Particle

# By group size. Only the leading particles form larger groups, so that pairs dominate the cost.
LEADING_PARTICLE_COUNTS = {3: 8, 4: 6, 5: 6}
MAX_PARTICLES_FOR_ALL_KINDS = 10  # with more, a pair has only its mass and angles
MAX_TAGGED_PARTICLES = 6
EXTREMUM_KINDS: tuple[Kind, ...] = ("mass", "pt", "delta_phi", "delta_eta", "delta_r")
TAGGED_PAIR_KINDS: tuple[Kind, ...] = ("mass", "pt", "delta_r")


def list_groups(group_size: int, particle_count: int) -> list[Members]:
    """List the groups of one size.

    Parameters
    ----------
    group_size
        The number of particles in a group.
    particle_count
        The number of particles in an event.

    Returns
    -------
    list of tuple
        The indices of each group's particles.
    """
    leading_count = min(particle_count, LEADING_PARTICLE_COUNTS.get(group_size, particle_count))
    return list(combinations(range(leading_count), group_size))


def list_observables(
    particles: Sequence[Particle], pairing_sizes: Sequence[int] = (4, 6)
) -> list[Observable]:
    """List the observables of a set of particles.

    Parameters
    ----------
    particles
        The particles.
    pairing_sizes
        The numbers of leading particles to pair up: 4 give 3 pairings, and 6 give 45.

    Returns
    -------
    list of Observable
        Those of fixed groups, their extrema, tagged pairs and best pairings.
    """
    invisible = {i for i, particle in enumerate(particles) if particle.is_transverse}
    visible = tuple(i for i in range(len(particles)) if i not in invisible)
    fixed = list(dict.fromkeys(_generate_group_observables(particles, visible)))
    observables = [*fixed, *_generate_extrema(fixed, invisible), *_generate_tagged_pairs(particles)]
    for candidates in dict.fromkeys(visible[:size] for size in pairing_sizes if len(visible) >= 4):
        observables += [BestPairing("asymmetry", candidates), BestPairing("mean_mass", candidates)]
    return observables


def _generate_group_observables(
    particles: Sequence[Particle], visible: Members
) -> Iterator[GroupObservable]:
    has_all_kinds = len(particles) <= MAX_PARTICLES_FOR_ALL_KINDS
    kinds: list[Kind]
    for index, particle in enumerate(particles):
        kinds = ["pt", "rapidity", "mass"] if "px" in particle.calibrations else []
        yield from (GroupObservable(kind, (index,)) for kind in kinds)
    for pair in list_groups(2, len(particles)):
        kinds = ["mass", "delta_phi", "pt", "pt_ratio"] if has_all_kinds else ["mass", "delta_phi"]
        if {*pair} <= {*visible}:
            kinds += ["delta_eta", "delta_r"]
            kinds += ["rapidity"] if has_all_kinds else []
        yield from (GroupObservable(kind, pair) for kind in kinds)
    for group_size in LEADING_PARTICLE_COUNTS:
        kinds = ["mass", "pt"] if group_size == 3 else ["mass"]
        for group in list_groups(group_size, len(particles)):
            yield from (GroupObservable(kind, group) for kind in kinds)
    kinds = ["mass", "pt", "scalar_pt", "rapidity"]
    for group in filter(None, (tuple(range(len(particles))), visible)):
        yield from (GroupObservable(kind, group) for kind in kinds)


def _generate_extrema(fixed: list[GroupObservable], invisible: set[int]) -> Iterator[Extremum]:
    for kind, group_size, is_visible in product(EXTREMUM_KINDS, (2, 3), (True, False)):
        # Groups with missing momentum are not comparable with the others.
        observables = tuple(
            observable
            for observable in fixed
            if (observable.kind, len(observable.members)) == (kind, group_size)
            and invisible.isdisjoint(observable.members) == is_visible
        )
        if len(observables) > 1:
            yield from (Extremum("min", observables), Extremum("max", observables))


def _generate_tagged_pairs(particles: Sequence[Particle]) -> Iterator[TaggedPair]:
    tagged = tuple(i for i, particle in enumerate(particles) if "tag" in particle.calibrations)
    untagged = tuple(i for i in range(len(particles)) if i not in tagged)
    if len(candidates := tagged[:MAX_TAGGED_PARTICLES]) > 2:
        for order in ("highest", "lowest"):
            yield from (TaggedPair(kind, order, candidates) for kind in TAGGED_PAIR_KINDS)
            if untagged:
                yield TaggedPair("mass", order, candidates, untagged)
