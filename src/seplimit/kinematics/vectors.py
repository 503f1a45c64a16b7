"""Vectors in space, such as momenta, vertices and directions, and their columns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from seplimit._typing import Floats
from seplimit.kinematics.particles import Operand

type VectorKind = Literal["position", "momentum", "direction", "unknown"]
type CoordinateSystem = Literal["cartesian", "collider", "cylindrical", "spherical", "equatorial"]

MIN_SENTINEL_MAGNITUDE = 99
MAX_COMPONENT = 1e18  # its square still fits single precision


@dataclass(frozen=True)
class Vector:
    """The columns that describe one vector of each event.

    Attributes
    ----------
    kind
        Positions are subtracted, momenta are added, and vectors of an unknown kind are both.
    columns
        In Cartesian coordinates x, y and an optional z. Otherwise the azimuth, then η, z, the
        polar angle or the latitude, then an optional pT, radius or magnitude.
    system
        The coordinate system.
    angle_unit
        The unit of the angles, in radians.
    """

    kind: VectorKind
    columns: tuple[int, ...]
    system: CoordinateSystem = "cartesian"
    angle_unit: float = 1.0

    def compute_components(self, x: Floats) -> Floats:
        """Compute the Cartesian components in each event.

        Parameters
        ----------
        x : array of shape (events, columns)
            The events.

        Returns
        -------
        float32 array of shape (3, events)
            NaN where the vector is absent. A two-vector has z = 0.
        """
        stored = x.T[list(self.columns)]
        is_sentinel = (stored == stored[0]).all(axis=0) & (abs(stored[0]) >= MIN_SENTINEL_MAGNITUDE)
        with np.errstate(all="ignore"):  # absent vectors can hold any values
            components = np.stack(np.broadcast_arrays(*self.derive_components(stored)))
        is_present = (np.abs(components) < MAX_COMPONENT).all(axis=0) & ~is_sentinel
        return np.where(is_present, components, np.nan).astype(np.float32)

    def derive_components(self, stored: Operand) -> list[Operand]:
        """Convert the stored coordinates, as arrays or as symbols.

        Parameters
        ----------
        stored
            One operand for each of `columns`.

        Returns
        -------
        list
            x, y and z.
        """
        if self.system == "cartesian":
            return [*stored, 0.0][:3]
        azimuth, polar, *magnitudes = stored
        azimuth, angle = self.angle_unit * azimuth, self.angle_unit * polar
        if self.system == "collider":
            transverse, z = 1.0, np.sinh(polar)
        elif self.system == "cylindrical":
            return [magnitudes[0] * np.cos(azimuth), magnitudes[0] * np.sin(azimuth), polar]
        elif self.system == "spherical":
            transverse, z = np.sin(angle), np.cos(angle)
        else:
            transverse, z = np.cos(angle), np.sin(angle)
        scale = magnitudes[0] if magnitudes else 1 / np.hypot(transverse, z)
        return [
            scale * transverse * np.cos(azimuth),
            scale * transverse * np.sin(azimuth),
            scale * z,
        ]
