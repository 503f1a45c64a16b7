"""Decay angles in the rest frames of parents of two, three or four particles."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import ClassVar

import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.observables import Members, TagRelation, evaluate_tag_relation
from seplimit.kinematics.particles import MEV, Particle
from seplimit.kinematics.vector_invariants import (
    compute_cross_product,
    compute_dot_product,
    compute_norm,
)
from seplimit.utils.arrays import look_up

PAIRINGS = np.array([[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]])
PAIRING_RELATIONS: tuple[tuple[TagRelation, ...], ...] = (
    ("opposite", "equal"),
    ("equal", "opposite"),
)
Z_MASS = 91.19  # GeV
BEAM_AXIS = np.array([[1.0], [0.0], [0.0]])  # the components are pz, px and py


@dataclass(frozen=True)
class DecayAngles:
    """The angles of the decay of the first two members' parent, and of the next two members'.

    Attributes
    ----------
    members
        Two particles, whose parent moves in the laboratory. Or three or four, which decay from a
        common parent.
    rest_masses
        One for each member, or none to keep the stored masses.
    is_tag_ordered
        Whether the member with the higher tag, such as the positive one, leads each pair.
    pairing_relations
        If given, four members are paired in each event so that their tags have these relations.
        Among such pairs, the one nearest to the Z mass comes first.
    """

    JOINT_ROW_COUNT: ClassVar[int] = 4  # the leading rows, which an amplitude couples

    members: Members
    rest_masses: tuple[float, ...] = ()
    is_tag_ordered: bool = False
    pairing_relations: tuple[TagRelation, ...] = ()

    def evaluate(self, momenta: Momenta) -> Floats:
        """Evaluate the cosines and sines of the angles, and some of their products.

        Parameters
        ----------
        momenta
            The particles' momenta, as arrays.

        Returns
        -------
        array of shape (rows, events)
            NaN where a member is absent.
        """
        daughters = np.stack(momenta.assign_masses(self.members, self.rest_masses))
        with np.errstate(all="ignore"):  # collinear, massless momenta have no rest frame
            if self.is_tag_ordered:
                order = self._order_members(daughters, momenta.tags[:, self.members])
                daughters = np.take_along_axis(daughters, order[:, None], axis=0)
            return np.stack(_compute_angles(daughters), dtype=np.float32)

    def _order_members(self, daughters: Floats, tags: Floats) -> Ints:
        order = np.tile(np.arange(len(daughters))[:, None], daughters.shape[-1])
        order = np.asarray(order, like=daughters)
        if self.pairing_relations:
            orders = np.vstack([PAIRINGS, PAIRINGS[:, ::-1]])
            costs = []
            for a, b, c, d in orders:
                mass = _compute_mass(daughters[a] + daughters[b])
                distance = np.minimum(abs(mass - Z_MASS), abs(mass * MEV - Z_MASS))
                costs.append(np.minimum(distance / (10 * Z_MASS), 0.5))
                for (tag, relation), (i, j) in product(
                    zip(tags, self.pairing_relations, strict=True), ((a, b), (c, d))
                ):
                    costs[-1] -= evaluate_tag_relation(relation, tag[i], tag[j])
            order = look_up(np.argmin(np.stack(costs), axis=0), orders).T
        keys = np.take_along_axis(tags[0] + tags[1] / 16, order, axis=0)
        for first in range(0, len(order) - 1, 2):
            pair = order[first : first + 2]
            pair[:] = np.where(keys[first] < keys[first + 1], pair[::-1], pair)
        return order


def list_decay_angles(particles: Sequence[Particle]) -> list[DecayAngles]:
    """List the decay angles of the four leading visible particles.

    Parameters
    ----------
    particles
        The particles.

    Returns
    -------
    list of DecayAngles
        Those of each pair, of each pair among the first three, and of each pairing of all four.
    """
    leading = tuple(i for i, particle in enumerate(particles) if not particle.is_transverse)[:4]
    groups: list[Members] = list(combinations(leading, 2))
    if len(leading) >= 3:
        groups += [tuple(np.roll(leading[:3], shift).tolist()) for shift in range(3)]
    if len(leading) == 4:
        groups += map(tuple, np.take(leading, PAIRINGS).tolist())
    angles = [DecayAngles(group) for group in groups]
    tagged = {i for i, particle in enumerate(particles) if "tag" in particle.calibrations}
    if {*leading} <= tagged:
        angles += [DecayAngles(group, is_tag_ordered=True) for group in groups]
        if len(leading) == 4:
            angles += [DecayAngles(leading, (), True, relations) for relations in PAIRING_RELATIONS]
    return angles


def _compute_angles(daughters: Floats) -> list[Floats]:
    total = daughters.sum(axis=0)
    if len(daughters) > 2:
        daughters = np.stack([_boost(daughter, total) for daughter in daughters])
    axis, direction = _compute_directions(*daughters[:2])
    cosine = compute_dot_product(axis, direction)
    # The angle to the beam is signed by the parent's motion, as in the Collins-Soper frame.
    beam_cosine = (direction if len(daughters) == 2 else axis)[0] * np.sign(total[1])
    production = [beam_cosine, *_compute_azimuth(axis, BEAM_AXIS + 0 * axis, direction)]
    if len(daughters) < 4:
        return [cosine, *production]
    second_axis, second_direction = _compute_directions(*daughters[2:])
    second_cosine = compute_dot_product(second_axis, second_direction)
    azimuth = _compute_azimuth(axis, direction, second_direction)
    # Interference terms, of which no single angle shows a trace.
    factors = [cosine, second_cosine, cosine * second_cosine]
    interference = [a * b for a, b in product(factors, azimuth)]
    return [cosine, second_cosine, *azimuth, *production, factors[-1], *interference]


def _compute_directions(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Return the parent's direction, and that of the first daughter in its rest frame."""
    parent = first + second
    momentum = _boost(first, parent)[1:]
    return parent[1:] / compute_norm(parent[1:]), momentum / compute_norm(momentum)


def _compute_azimuth(axis: Floats, start: Floats, end: Floats) -> list[Floats]:
    """Return the cosine and the sine of the rotation about a unit vector from `start` to `end`."""
    normal = compute_cross_product(axis, start)
    cosine = compute_dot_product(normal, compute_cross_product(axis, end))
    sine = compute_dot_product(normal, end)
    norm = np.sqrt(cosine * cosine + sine * sine)
    return [cosine / norm, sine / norm]


def _boost(momentum: Floats, frame: Floats) -> Floats:
    mass = _compute_mass(frame)
    energy = (momentum[0] * frame[0] - compute_dot_product(momentum[1:], frame[1:])) / mass
    return np.vstack(
        [energy, momentum[1:] - frame[1:] * ((momentum[0] + energy) / (frame[0] + mass))]
    )


def _compute_mass(momentum: Floats) -> Floats:
    return np.sqrt(momentum[0] ** 2 - compute_dot_product(momentum[1:], momentum[1:]))
