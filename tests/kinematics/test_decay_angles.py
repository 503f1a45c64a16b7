"""Decay angles against those with which the decays were generated."""

import numpy as np
import pandas as pd
from structured import boost_momenta, make_four_momenta

from seplimit.kinematics.calibration import find_particles
from seplimit.kinematics.decay_angles import DecayAngles, list_decay_angles
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.particles import stack_coordinates

EVENT_COUNT = 300


def draw_leptons(rng):
    """Return four momenta from bosons along ±z at rest, then both cos θ, and the planes' angle."""
    cosines = rng.uniform(-1, 1, (2, EVENT_COUNT))
    azimuths = rng.uniform(-np.pi, np.pi, (2, EVENT_COUNT))
    leptons = []
    for sign, mass, cosine, phi in zip((1, -1), (91, 30), cosines, azimuths, strict=True):
        sine = np.sqrt(1 - cosine**2)
        momenta = mass / 2 * np.c_[sine * np.cos(phi), sine * np.sin(phi), sign * cosine]
        boson = make_four_momenta(np.tile([0, 0, sign * 40], (EVENT_COUNT, 1)), mass)
        leptons += [boost_momenta(make_four_momenta(p, 0), boson, 1) for p in (momenta, -momenta)]
    parent = make_four_momenta(rng.normal(0, 50, (EVENT_COUNT, 3)), 100)
    momenta = np.array([boost_momenta(lepton, parent, 1)[:, 1:] for lepton in leptons])
    angle = azimuths[1] - azimuths[0]
    return momenta, [*cosines, np.cos(angle), np.sin(angle)]


def make_momenta(fields, names):
    table = pd.DataFrame(
        {f"l{i}_{name}": fields[i, :, j] for i in range(4) for j, name in enumerate(names)}
    )
    particles = find_particles(table.to_numpy(), table.columns)
    return Momenta.from_coordinates(stack_coordinates(particles, table.to_numpy()), particles)


def test_angles_match_generated_ones():
    fields, expected = draw_leptons(np.random.default_rng(0))
    momenta = make_momenta(fields, ("px", "py", "pz"))
    np.testing.assert_allclose(DecayAngles((0, 1, 2, 3)).evaluate(momenta)[:4], expected, atol=1e-3)


def test_charges_and_flavors_pair_shuffled_leptons():
    rng = np.random.default_rng(1)
    fields, expected = draw_leptons(rng)
    tags = np.array([[1, 11], [-1, 11], [1, 13], [-1, 13]])[:, None].repeat(EVENT_COUNT, axis=1)
    order = np.argsort(rng.random((4, EVENT_COUNT, 1)), axis=0)
    fields = np.take_along_axis(np.dstack([fields, tags]), order, axis=0)
    momenta = make_momenta(fields, ("px", "py", "pz", "charge", "flavor"))
    matches = [
        angles.pairing_relations
        for angles in list_decay_angles(momenta.particles)
        if np.allclose(angles.evaluate(momenta)[:4], expected, atol=1e-3)
    ]
    assert ("opposite", "equal") in matches
    assert () not in matches
