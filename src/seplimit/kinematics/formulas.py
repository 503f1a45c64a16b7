"""Observables as expressions that `variables` and `cut` accept.

An expression agrees with the observable's array on every event, including the undefined ones.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, override

import numpy as np

from seplimit._typing import Floats
from seplimit.kinematics.array_math import ArrayMath, Extreme
from seplimit.kinematics.momenta import Momenta, compute_four_momentum
from seplimit.kinematics.particles import Operand, Particle
from seplimit.kinematics.symbols import Symbol, format_operand
from seplimit.utils.quoting import quote_name


def build_symbolic_momenta(
    particles: Sequence[Particle], names: Sequence[Hashable], x: Floats
) -> Momenta:
    """Build momenta on which an observable evaluates to a `Symbol`.

    Parameters
    ----------
    particles
        At least one particle.
    names
        The column names.
    x : array of shape (events, columns)
        The events. Guards and clamps that none of them needs are omitted.

    Returns
    -------
    Momenta
        Momenta that hold symbols. `format_operand` turns an observable's value into text.
    """
    with np.errstate(all="ignore"):
        traces, guards = zip(*(_trace_particle(p, names, x) for p in particles), strict=True)
    operands = np.array(traces, object)
    pt, eta, phi = operands[:, :3].T
    tags, four_momenta = operands[:, 3:5].T, operands[:, 5:]
    return _SymbolicMomenta(particles, pt, eta, phi, tags, four_momenta, ExpressionMath(guards))


class _Guard(NamedTuple):
    """The conditions for a particle's presence, and whether NaN columns already imply them."""

    conditions: list[str]
    is_implicit: bool


@dataclass(frozen=True)
class ExpressionMath(ArrayMath):
    """Operations in the form that gives the shortest text.

    Attributes
    ----------
    guards
        The test for each particle's presence.
    """

    guards: Sequence[_Guard]

    @override
    def compute_norm(self, a: Operand, b: Operand) -> Operand:
        return np.hypot(a, b)

    @override
    def subtract_squares(self, a: Operand, b: Operand) -> Operand:
        return np.square(a) - np.square(b)

    @override
    def promote(self, operand: Operand) -> Operand:
        return operand

    @override
    def fold_angle(self, angle: Operand) -> Operand:
        return np.arccos(np.cos(angle))

    @override
    def compute_asymmetry(self, a: Operand, b: Operand) -> Operand:
        return np.abs(2 / (1 + a / b) - 1)  # writes each operand once

    @override
    def find_extreme(self, extreme: Extreme, operands: Iterable[Operand]) -> Operand:
        operands = list(operands)
        if len(operands) == 1:
            return operands[0]
        middle = len(operands) // 2  # a balanced tree stays within the parser's nesting limit
        halves = (self.find_extreme(extreme, h) for h in (operands[:middle], operands[middle:]))
        if any(guard.conditions for guard in self.guards):
            return super().find_extreme(extreme, halves)
        return (np.minimum if extreme == "min" else np.maximum)(*halves)

    @override
    def select_first(self, conditions: Sequence[Operand], choices: Sequence[Operand]) -> Operand:
        *texts, default = map(format_operand, choices)
        cases = map("{} ? {} : ".format, map(format_operand, conditions), texts, strict=True)
        return Symbol(f"({''.join(cases)}{default})")

    @override
    def mask_absent(self, operand: Operand, members: Sequence[int]) -> Operand:
        if all(self.guards[member].is_implicit for member in members):
            return operand
        return self._apply_guards(operand, members, np.nan)

    @override
    def fill_absent(self, operand: Operand, member: int, lower_bound: float) -> Operand:
        return self._apply_guards(operand, [member], lower_bound)

    def _apply_guards(self, operand: Operand, members: Sequence[int], default: float) -> Operand:
        conditions = [text for member in members for text in self.guards[member].conditions]
        if not conditions:
            return operand
        return self.select_first([Symbol(" && ".join(conditions))], [operand, default])


class _SymbolicMomenta(Momenta):
    """Momenta that abbreviate the mass of two or three massless particles."""

    @override
    def compute_mass(self, members: Sequence[int]) -> Operand:
        group = [self.particles[member] for member in members]
        is_transverse = any(particle.is_transverse for particle in group)
        roles = {role for particle in group for role in particle.calibrations}
        if roles & {"px", "mass", "energy"} or not 2 <= len(members) <= (2 if is_transverse else 3):
            return super().compute_mass(members)
        squared_mass = 0
        for a, b in combinations(members, 2):
            cosh = 1 if is_transverse else np.cosh(self.eta[a] - self.eta[b])
            squared_mass += 2 * self.pt[a] * self.pt[b] * (cosh - np.cos(self.phi[a] - self.phi[b]))
        return np.sqrt(squared_mass)


def _trace_particle(
    particle: Particle, names: Sequence[Hashable], x: Floats
) -> tuple[list[Operand], _Guard]:
    """Return the symbols of pT, η, φ, two tags, E, pz, px and py, and the particle's guard."""
    is_absent = np.isnan(particle.compute_coordinates(x)[0])
    columns = {i: Symbol(quote_name(names[i]), x[~is_absent, i]) for i in particle.columns}
    (pt, eta, phi, mass, *tags), conditions = particle.derive_coordinates(columns)

    # Stored components replace their round trip through pT, η, φ and the mass.
    energy, pz, px, py = compute_four_momentum(pt, eta, phi, 0)
    if "px" in particle.calibrations:
        px, py, pz = (particle.read_role(columns, role) for role in ("px", "py", "pz"))
        energy = np.hypot(pt, pz)
    if "energy" in particle.calibrations:
        energy = np.fmax(particle.read_role(columns, "energy"), energy)
    else:
        energy = np.hypot(energy, mass)

    # Keep only the conditions that reject an event which the earlier ones accept.
    absent_x = x[is_absent]
    is_accepted = np.ones(len(absent_x), bool)
    texts = []
    for symbol, holds in zip(conditions, particle.derive_coordinates(absent_x.T)[1], strict=True):
        if (is_accepted & ~holds).any():
            texts.append(symbol.text)
        is_accepted &= holds
    is_implicit = isinstance(pt, Symbol) and np.isnan(absent_x[:, particle.columns]).all()

    operands = [pt, eta, phi, *tags, energy, pz, px, py]
    untraced = [replace(op, values=None) if isinstance(op, Symbol) else op for op in operands]
    return untraced, _Guard(texts, bool(is_implicit))
