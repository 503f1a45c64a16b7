"""Observables in words."""

from collections.abc import Sequence

from seplimit.kinematics.observables import (
    BestPairing,
    Extremum,
    GroupObservable,
    Kind,
    MassDistance,
    Observable,
    TaggedPair,
    TagRelation,
)
from seplimit.kinematics.particles import TAG_ROLES, Particle

KIND_NAMES: dict[Kind, str] = {
    "mass": "mass",
    "pt": "pT",
    "scalar_pt": "scalar sum of pT",
    "pt_ratio": "pT ratio",
    "rapidity": "|pz/E|",
    "delta_phi": "Δφ",
    "delta_eta": "|Δη|",
    "delta_r": "ΔR",
}
RELATION_NAMES: dict[TagRelation, str] = {
    "equal": "equal {}s",
    "opposite": "opposite {}s",
    "highest": "the highest {} in both",
    "greater": "a greater {} in the first",
    "less": "a lesser {} in the first",
}
GROUP_NAMES = {1: "object", 2: "pair", 3: "triple"}
MAX_LISTED_PARTICLES = 3  # more are abbreviated as "all objects", where that is possible


def describe_observable(observable: Observable, particles: Sequence[Particle]) -> str:
    """Describe an observable.

    Parameters
    ----------
    observable
        Any observable that has an expression.
    particles
        The particles that it refers to.

    Returns
    -------
    str
        A noun phrase, such as "mass of jet_1 and jet_2".

    Raises
    ------
    TypeError
        If `observable` has no description.
    """

    def name_kind(kind: Kind, members: Sequence[int]) -> str:
        is_transverse = kind == "mass" and any(particles[i].is_transverse for i in members)
        return "transverse mass" if is_transverse else KIND_NAMES[kind]

    def name_members(members: Sequence[int]) -> str:
        excluded = [particle.name for i, particle in enumerate(particles) if i not in members]
        if len(members) > MAX_LISTED_PARTICLES and len(excluded) < 2:
            return " but ".join(["all objects", *excluded])
        *others, last = (particles[i].name for i in members)
        return f"{', '.join(others)} and {last}" if others else last

    def name_any_group(observables: Sequence[GroupObservable]) -> str:
        first = observables[0]
        group = GROUP_NAMES.get(len(first.members), len(first.members))
        members = sorted({i for observable in observables for i in observable.members})
        subject = name_kind(first.kind, first.members)
        return f"{subject} of any {group} of {name_members(members)}{name_conditions(first)}"

    def name_conditions(observable: GroupObservable) -> str:
        masses = ", ".join(f"{mass:g}" for mass in observable.rest_masses)
        conditions = [f"the rest masses {masses}"] if masses else []
        conditions += [
            RELATION_NAMES[relation].format(role.replace("_", " "))
            for role, relation in zip(TAG_ROLES, observable.tag_relations, strict=False)
            if relation != "any"
        ]
        return f", with {' and '.join(conditions)}" if conditions else ""

    match observable:
        case GroupObservable(kind, members):
            subject = f"{name_kind(kind, members)} of {name_members(members)}"
            return subject + name_conditions(observable)
        case Extremum(extreme, observables):
            return f"{'smallest' if extreme == 'min' else 'largest'} {name_any_group(observables)}"
        case MassDistance(masses, center):
            return f"distance from {center:g} of the nearest {name_any_group(masses)}"
        case TaggedPair(kind, order, candidates, extra_members):
            subject = name_kind(kind, extra_members + candidates[:2])
            suffix = f", with {name_members(extra_members)}" if extra_members else ""
            return f"{subject} of the two objects with the {order} tags{suffix}"
        case BestPairing(pairing_kind, candidates):
            subject = "mass asymmetry" if pairing_kind == "asymmetry" else "mean mass"
            return f"{subject} of the two pairs of {name_members(candidates)} that agree best"
    raise TypeError(f"`observable` has no description: {observable!r}")
