"""The four-momenta of all particles, and the masses of their sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from seplimit._typing import Floats
from seplimit.kinematics.array_math import ArrayMath
from seplimit.kinematics.particles import COORDINATES, Operand, Particle


def compute_four_momentum(pt: Operand, eta: Operand, phi: Operand, mass: Operand) -> list[Operand]:
    """Convert collider coordinates to Cartesian components.

    Parameters
    ----------
    pt, eta, phi, mass
        Arrays or symbols.

    Returns
    -------
    list
        E, pz, px and py.
    """
    energy = np.hypot(pt * np.cosh(eta), mass)
    return [energy, pt * np.sinh(eta), pt * np.cos(phi), pt * np.sin(phi)]


@dataclass(frozen=True)
class Momenta:
    """The inputs of every observable. In arrays, an absent particle's values are NaN.

    Attributes
    ----------
    particles
        The particles, which observables refer to by index.
    pt, eta, phi : of shape (particles, events)
        The collider coordinates. Symbols have no axis of events.
    tags : of shape (2, particles, events)
        The first and second tags.
    four_momenta : of shape (particles, 4, events)
        E, pz, px and py.
    math
        The namespace that matches the type of these values.
    """

    particles: Sequence[Particle]
    pt: Operand
    eta: Operand
    phi: Operand
    tags: Operand
    four_momenta: Operand
    math: ArrayMath

    @classmethod
    def from_coordinates(cls, coordinates: Floats, particles: Sequence[Particle]) -> Self:
        """Build the momenta as arrays.

        Parameters
        ----------
        coordinates : array of shape (events, len(particles) * len(COORDINATES))
            The output of `stack_coordinates`.
        particles
            The particles that it describes.

        Returns
        -------
        Momenta
            The momenta in each event.
        """
        shape = len(particles), len(COORDINATES), len(coordinates)
        by_particle = np.ascontiguousarray(coordinates.T, like=coordinates).reshape(shape)
        pt, eta, phi, mass, *tags = by_particle.transpose(1, 0, 2)
        four_momenta = np.stack(compute_four_momentum(pt, eta, phi, mass), axis=1)
        return cls(particles, pt, eta, phi, np.stack(tags), four_momenta, ArrayMath())

    def sum_momenta(self, members: Sequence[int]) -> Operand:
        """Add the four-momenta of a group.

        Parameters
        ----------
        members
            The indices of the particles, possibly none.

        Returns
        -------
        Operand
            The total E, pz, px and py.
        """
        terms = (self.four_momenta[member] for member in members)
        return reduce(np.add, terms, np.zeros_like(self.four_momenta[0]))

    def assign_masses(self, members: Sequence[int], rest_masses: Sequence[float]) -> list[Operand]:
        """Recompute the energies of a group under a mass hypothesis.

        Parameters
        ----------
        members
            The indices of the particles.
        rest_masses
            One for each member, or none to keep the stored masses.

        Returns
        -------
        list
            Each member's E, pz, px and py. Arrays have double precision, which a narrow peak of
            fast particles requires.
        """
        four_momenta = [self.math.promote(self.four_momenta[member]).copy() for member in members]
        for four_momentum, mass in zip(four_momenta, rest_masses, strict=False):
            four_momentum[0] = np.sqrt(sum(map(np.square, four_momentum[1:])) + mass**2)
        return four_momenta

    def compute_mass(self, members: Sequence[int]) -> Operand:
        """Compute the invariant mass of a group.

        Parameters
        ----------
        members
            The indices of the particles.

        Returns
        -------
        Operand
            With missing momentum, the transverse mass: the minimum over its unknown pz.
        """
        invisible = [member for member in members if self.particles[member].is_transverse]
        visible = [member for member in members if member not in invisible]
        energy, pz, px, py = self.sum_momenta(visible)
        squared_et = self.math.subtract_squares(energy, pz)
        if invisible:
            missing_et, _, missing_px, missing_py = self.sum_momenta(invisible)
            squared_et = np.square(np.sqrt(np.maximum(squared_et, 0)) + missing_et)
            px, py = px + missing_px, py + missing_py
        return np.sqrt(np.maximum(squared_et - np.square(px) - np.square(py), 0))
