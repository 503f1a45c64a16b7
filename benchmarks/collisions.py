"""Synthetic collisions: objects with falling pT, correlated η and uniform φ, and their tables.

This module does not use seplimit's kinematics, so that the problems test those independently.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd


class Objects(NamedTuple):
    """Fields of shape (objects, events), which are NaN for an absent object."""

    pt: np.ndarray
    eta: np.ndarray
    phi: np.ndarray
    m: np.ndarray
    tag: np.ndarray

    def compute_momenta(self, indices=slice(None)):
        pt, eta, phi, m, _ = (field[indices] for field in self)
        energy = np.hypot(pt * np.cosh(eta), m)
        return np.array([energy, pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)])

    def compute_mass(self, *indices):
        energy, *momentum = self.compute_momenta(list(indices)).sum(axis=1)
        return np.sqrt(np.maximum(energy**2 - np.square(momentum).sum(axis=0), 0))

    def compute_delta_phi(self, i, j):
        return np.arccos(np.cos(self.phi[i] - self.phi[j]))

    def compute_delta_r(self, i, j):
        return np.hypot(self.eta[i] - self.eta[j], self.compute_delta_phi(i, j))

    def list_combinations(self, size):
        return list(combinations(range(len(self.pt)), size))


def draw_objects(object_count, event_count, rng, massive=False, absent_fraction=0.0):
    """Draw pT-ordered objects, of which the last is absent in `absent_fraction` of the events."""
    shape = object_count, event_count
    pt = -np.sort(-(20 + rng.exponential(35, shape)), axis=0)
    eta = 0.6 * rng.normal(size=event_count) + 0.9 * rng.normal(size=shape)
    phi = rng.uniform(-np.pi, np.pi, shape)
    m = massive * pt * rng.uniform(0.05, 0.25, shape)
    fields = np.array([pt, eta, phi, m, rng.random(shape) < 0.4])
    fields[:, -1, rng.random(event_count) < absent_fraction] = np.nan
    return Objects(*fields)


def compute_peak(mass, center, width):
    """Evaluate a Gaussian of height 1, which is 0 for an undefined mass."""
    return np.nan_to_num(np.exp(-(((mass - center) / width) ** 2) / 2))


def tabulate_objects(objects, pattern, fields=("pt", "eta", "phi")):
    """Return a table whose column names follow `pattern`, such as "jet_{n}_{field}"."""
    momenta = dict(zip(("e", "px", "py", "pz"), objects.compute_momenta(), strict=True))
    values = objects._asdict() | momenta
    return pd.DataFrame(
        {
            pattern.format(n=index + 1, index=index, field=field): values[field.lower()][index]
            for index in range(len(objects.pt))
            for field in fields
        }
    )


def tabulate_like_uci(objects):
    """Return an array with each pT over its mean, and each angle over its standard deviation."""
    pt, eta, phi = (field.T for field in objects[:3])
    columns = pt / pt.mean(axis=0), eta / eta.std(axis=0), phi / phi.std(axis=0)
    return np.stack(columns, axis=2).reshape(len(pt), -1)
