"""Kinematic observables. Each formula yields an array or an expression, depending on its inputs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import Literal, override

import numpy as np

from seplimit._typing import Floats
from seplimit.kinematics.array_math import TINY, Extreme
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.particles import MAX_TAG, Operand

type Kind = Literal[
    "mass", "pt", "scalar_pt", "pt_ratio", "rapidity", "delta_phi", "delta_eta", "delta_r"
]
type TagRelation = Literal["any", "equal", "opposite", "highest", "greater", "less"]
type Members = tuple[int, ...]  # indices into the list of particles

ABSENT_TAG = -MAX_TAG - 1  # below every tag and every negated tag
TAG_TOLERANCE = 1e-5  # calibrated tags that differ only by rounding are tied


def evaluate_tag_relation(relation: TagRelation, first: Operand, second: Operand) -> Operand:
    """Compare the tags of two particles.

    Parameters
    ----------
    relation
        "opposite" holds for tags symmetric about the middle of their range, such as opposite
        charges or the PDG codes of a particle and its antiparticle. "highest" holds if both tags
        are at the top of the range.
    first, second
        The tags.

    Returns
    -------
    Operand
        Whether the relation holds.
    """
    match relation:
        case "any":
            return True
        case "equal":
            return np.abs(first - second) < TAG_TOLERANCE
        case "opposite":
            return np.abs(first + second - MAX_TAG) < TAG_TOLERANCE
        case "highest":
            return first + second > 2 * MAX_TAG - TAG_TOLERANCE
        case "greater":
            return first > second + TAG_TOLERANCE
        case "less":
            return second > first + TAG_TOLERANCE


class Observable(ABC):
    """One number for each event, computed from its particles."""

    @abstractmethod
    def evaluate(self, momenta: Momenta) -> Operand:
        """Evaluate the observable.

        Parameters
        ----------
        momenta
            The particles' momenta, as arrays or as symbols.

        Returns
        -------
        array of shape (events,), or Symbol
            NaN where a required particle is absent.
        """


@dataclass(frozen=True)
class GroupObservable(Observable):
    """An observable of a fixed group of particles.

    Attributes
    ----------
    kind
        The formula. Ratios and differences take two particles.
    members
        The indices of the particles.
    rest_masses
        For a mass, a hypothesis for each member. Without one, the stored masses apply.
    tag_relations
        The observable is defined only where the first and last members' tags have these relations.
    """

    kind: Kind
    members: Members
    rest_masses: tuple[float, ...] = ()
    tag_relations: tuple[TagRelation, ...] = ()

    @override
    def evaluate(self, momenta: Momenta) -> Operand:
        math = momenta.math
        first, last = self.members[0], self.members[-1]
        match self.kind:
            case "scalar_pt":  # defined in every event
                return sum(math.fill_absent(momenta.pt[i], i, 0) for i in self.members)
            case "mass" if self.rest_masses:
                four_momenta = momenta.assign_masses(self.members, self.rest_masses)
                squares = np.square(reduce(np.add, four_momenta))
                value = np.sqrt(np.maximum(reduce(np.subtract, squares), 0))
            case "mass":
                value = momenta.compute_mass(self.members)
            case "pt":
                value = math.compute_norm(*momenta.sum_momenta(self.members)[2:])
            case "pt_ratio":
                value = momenta.pt[last] / momenta.pt[first]
            case "rapidity":  # its tanh, which orders the events identically
                energy, pz = momenta.sum_momenta(self.members)[:2]
                value = np.abs(pz / energy)
            case "delta_phi":
                value = math.fold_angle(momenta.phi[first] - momenta.phi[last])
            case "delta_eta":
                value = np.abs(momenta.eta[first] - momenta.eta[last])
            case "delta_r":
                delta_phi = math.fold_angle(momenta.phi[first] - momenta.phi[last])
                value = math.compute_norm(momenta.eta[first] - momenta.eta[last], delta_phi)
        for tags, relation in zip(momenta.tags, self.tag_relations, strict=False):
            if relation != "any":
                holds = evaluate_tag_relation(relation, tags[first], tags[last])
                value = math.select_first([holds], [value, np.nan])
        return math.mask_absent(value, self.members)


@dataclass(frozen=True)
class Extremum(Observable):
    """The minimum or maximum of an observable over the groups that are present.

    Attributes
    ----------
    extreme
        Whether to take the minimum or the maximum.
    observables
        One observable for each group.
    """

    extreme: Extreme
    observables: tuple[GroupObservable, ...]

    @override
    def evaluate(self, momenta: Momenta) -> Operand:
        values = (observable.evaluate(momenta) for observable in self.observables)
        return momenta.math.find_extreme(self.extreme, values)


@dataclass(frozen=True)
class MassDistance(Observable):
    """The distance from a value to the nearest of several masses.

    Attributes
    ----------
    masses
        The candidate masses.
    center
        The value, in the masses' unit.
    """

    masses: tuple[GroupObservable, ...]
    center: float

    @override
    def evaluate(self, momenta: Momenta) -> Operand:
        distances = (np.abs(mass.evaluate(momenta) - self.center) for mass in self.masses)
        return momenta.math.find_extreme("min", distances)


@dataclass(frozen=True)
class TaggedPair(Observable):
    """An observable of the two particles with the most extreme tags. The earlier wins a tie.

    Attributes
    ----------
    kind
        The formula.
    order
        Whether the pair has the highest or the lowest tags.
    candidates
        The particles from which the pair is selected in each event.
    extra_members
        The particles that join the pair.
    """

    kind: Kind
    order: Literal["highest", "lowest"]
    candidates: Members
    extra_members: Members = ()

    @override
    def evaluate(self, momenta: Momenta) -> Operand:
        math = momenta.math
        tags = momenta.tags[0] if self.order == "highest" else -momenta.tags[0]
        keys = {i: math.fill_absent(tags[i], i, ABSENT_TAG) for i in self.candidates}
        pairs = list(combinations(self.candidates, 2))
        conditions = [
            math.find_extreme("min", (keys[i] for i in pair))
            > math.find_extreme("max", (keys[i] for i in keys if i not in pair)) - TAG_TOLERANCE
            for pair in pairs[:-1]
        ]
        choices = [GroupObservable(self.kind, self.extra_members + pair) for pair in pairs]
        return math.select_first(conditions, [choice.evaluate(momenta) for choice in choices])


@dataclass(frozen=True)
class BestPairing(Observable):
    """An observable of the two disjoint pairs whose masses agree best, as in HH → 4b.

    Attributes
    ----------
    kind
        The asymmetry or the mean of the two masses.
    candidates
        The particles from which the pairs are selected in each event.
    """

    kind: Literal["asymmetry", "mean_mass"]
    candidates: Members

    @override
    def evaluate(self, momenta: Momenta) -> Operand:
        math = momenta.math
        pairs = combinations(self.candidates, 2)
        masses = {pair: GroupObservable("mass", pair).evaluate(momenta) for pair in pairs}
        pairings = [(masses[a], masses[b]) for a, b in combinations(masses, 2) if not {*a} & {*b}]
        asymmetries = [math.compute_asymmetry(*pairing) for pairing in pairings]
        min_asymmetry = math.find_extreme("min", asymmetries)
        if self.kind == "asymmetry":
            return min_asymmetry
        conditions = [asymmetry == min_asymmetry for asymmetry in asymmetries[:-1]]
        return math.select_first(conditions, [a + b for a, b in pairings]) / 2


@dataclass(frozen=True)
class Peak(Observable):
    """The signed offset of the nearest mass from a peak, in widths. It takes arrays only.

    Attributes
    ----------
    masses
        The candidate masses.
    center, width
        The peak's position and standard deviation in log(mass).
    """

    masses: tuple[GroupObservable, ...]
    center: float
    width: float

    @override
    def evaluate(self, momenta: Momenta) -> Floats:
        offsets = [self.compute_offsets(mass.evaluate(momenta)) for mass in self.masses]
        if len(offsets) == 1:
            return offsets[0]
        distance = reduce(np.fmin, map(np.abs, offsets))
        is_above = reduce(np.logical_or, (offset == distance for offset in offsets))
        return np.where(is_above, distance, -distance)

    def compute_offsets(self, masses: Floats) -> Floats:
        """Convert masses to offsets from the peak.

        Parameters
        ----------
        masses
            Non-negative values of any shape.

        Returns
        -------
        array
            The offsets in widths.
        """
        return (np.log(masses + TINY) - self.center) / self.width
