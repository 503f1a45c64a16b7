"""A reconstructed object, such as a jet: its columns, their calibration, and its coordinates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from seplimit._typing import Floats

type Role = Literal[
    "pt", "eta", "phi", "px", "py", "pz", "momentum", "theta", "cos_theta", "mass", "energy",
    "tag", "second_tag",
]  # fmt: skip
type Operand = Any  # an array, a constant, or a `symbols.Symbol`

TAG_ROLES: tuple[Role, ...] = ("tag", "second_tag")
COORDINATES: tuple[Role, ...] = ("pt", "eta", "phi", "mass", *TAG_ROLES)
MAX_TAG = 2.0  # tags range from 0 to this value, which suits a network
MEV = 1e-3
MAX_ETA = 10  # beyond any detector's acceptance
MAX_THETA = 3.14159  # just below π, and beyond MAX_ETA
MAX_MOMENTUM = 1e12  # beyond any unit; its square still fits single precision


class ColumnCalibration(NamedTuple):
    """An affine map from a column to physical units.

    Attributes
    ----------
    column
        The column's index.
    scale, offset
        The physical value is `scale * x[:, column] + offset`.
    """

    column: int
    scale: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Particle:
    """The columns that describe one object of each event.

    Attributes
    ----------
    name
        The display name.
    calibrations
        The column and unit conversion of each stored role.
    sentinel_threshold
        Stored pT values up to this one mark the particle as absent.
    is_named
        Whether the columns' names identify it. Otherwise only their distributions suggest it.
    """

    name: str
    calibrations: Mapping[Role, ColumnCalibration]
    sentinel_threshold: float | None = None
    is_named: bool = True

    @property
    def is_transverse(self) -> bool:
        """Whether the particle has no longitudinal coordinate, like missing momentum."""
        return self.calibrations.keys().isdisjoint({"eta", "theta", "cos_theta", "pz"})

    @property
    def is_rescaled(self) -> bool:
        """Whether its pT was stored without a unit, and restored only approximately."""
        pt = self.calibrations.get("pt")
        return pt is not None and (pt.scale not in (1, MEV) or pt.offset != 0)

    @property
    def columns(self) -> list[int]:
        """The indices of the particle's columns."""
        return [calibration.column for calibration in self.calibrations.values()]

    def read_role(self, columns: Operand, role: Role, default: float = 0.0) -> Operand:
        """Return a stored value in physical units.

        Parameters
        ----------
        columns
            Arrays or symbols, by column index.
        role
            The value to read.
        default
            The constant that replaces a role without a column.

        Returns
        -------
        Operand
            The calibrated column.
        """
        if role not in self.calibrations:
            return np.float64(default)
        column, scale, offset = self.calibrations[role]
        return (scale * columns[column] + offset).clip(-MAX_MOMENTUM, MAX_MOMENTUM)

    def derive_coordinates(self, columns: Operand) -> tuple[list[Operand], list[Operand]]:
        """Convert the stored roles to `COORDINATES`, as arrays or as symbols.

        Parameters
        ----------
        columns
            Arrays or symbols, by column index.

        Returns
        -------
        coordinates : list
            One operand for each of `COORDINATES`, valid where the particle is present.
        conditions : list
            The particle is present where all of these hold. Domain checks come first.
        """
        read = partial(self.read_role, columns)
        roles = self.calibrations
        pt, eta, phi = read("pt", 1.0), read("eta"), read("phi")
        conditions = []
        if "px" in roles:
            px, py = read("px"), read("py")
            conditions.append(px != py)  # both hold the same sentinel in padding
            pt, phi = np.hypot(px, py), np.arctan2(py, px)
            eta = np.arcsinh(read("pz") / pt)
        elif "theta" in roles:
            theta = read("theta")
            conditions += [theta > 0, theta < MAX_THETA]
            eta = -np.log(np.tan(theta / 2))
        elif "cos_theta" in roles:
            cos_theta = read("cos_theta")
            conditions.append(np.abs(cos_theta) < 1)
            eta = np.arctanh(cos_theta)
        if "momentum" in roles:
            pt = read("momentum") / np.cosh(eta)
        elif "pt" in roles and self.sentinel_threshold is not None:
            conditions.append(columns[roles["pt"].column] > self.sentinel_threshold)
        conditions += [pt > 0, np.abs(eta) < MAX_ETA, np.isfinite(phi)]

        mass = np.fmax(read("mass"), 0)
        if "energy" in roles:
            energy = np.fmax(read("energy"), 0)
            mass = np.sqrt(np.fmax(np.square(energy) - np.square(pt * np.cosh(eta)), 0))
        tags = [np.minimum(np.fmax(read(role), 0), MAX_TAG) for role in TAG_ROLES]
        return [pt, eta, phi, mass, *tags], conditions

    def compute_coordinates(self, x: Floats) -> Floats:
        """Compute the particle's coordinates in each event.

        Parameters
        ----------
        x : array of shape (events, columns)
            The events.

        Returns
        -------
        float32 array of shape (len(COORDINATES), events)
            NaN where the particle is absent.
        """
        with np.errstate(all="ignore"):  # absent particles can hold any values
            coordinates, conditions = self.derive_coordinates(x.T)
        is_present = reduce(np.logical_and, conditions)
        rows = [np.where(is_present, row, np.nan) for row in coordinates]
        return np.array(rows, np.float32, like=x)


def stack_coordinates(particles: Sequence[Particle], x: Floats) -> Floats:
    """Compute the coordinates of several particles, side by side.

    Parameters
    ----------
    particles
        The particles, possibly none.
    x : array of shape (events, columns)
        The events.

    Returns
    -------
    float32 array of shape (events, len(particles) * len(COORDINATES))
        NaN where a particle is absent.
    """
    blocks = [particle.compute_coordinates(x) for particle in particles]
    return np.vstack([np.empty((0, len(x)), np.float32), *blocks]).T


def restrict_particles(particles: Sequence[Particle], columns: Collection[int]) -> list[Particle]:
    """Restrict particles to a subset of the columns.

    Parameters
    ----------
    particles
        The particles found among all columns.
    columns
        The indices of the available columns.

    Returns
    -------
    list of Particle
        Those that keep a direction. Empty if no observable can be computed from them.
    """
    restricted = []
    for particle in particles:
        roles = {role: c for role, c in particle.calibrations.items() if c.column in columns}
        if "phi" in roles or {"pt", "eta"} <= {*roles} or {"px", "py"} <= {*roles}:
            restricted.append(replace(particle, calibrations=roles))
    has_cartesian = any("px" in particle.calibrations for particle in restricted)
    return restricted if len(restricted) > 1 or has_cartesian else []
