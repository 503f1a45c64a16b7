"""Observables as arrays, against an independent implementation."""

import numpy as np
import problems
from collisions import draw_objects, tabulate_objects

from seplimit.kinematics.calibration import find_particles
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.observables import BestPairing, GroupObservable, TaggedPair
from seplimit.kinematics.particles import stack_coordinates

OBJECTS = draw_objects(4, 500, np.random.default_rng(0))
TABLE = tabulate_objects(OBJECTS, "j{n}_{field}", ("pt", "eta", "phi", "tag"))


def evaluate_observable(observable, table):
    particles = find_particles(table.to_numpy(), table.columns)
    coordinates = stack_coordinates(particles, table.to_numpy())
    return observable.evaluate(Momenta.from_coordinates(coordinates, particles))


def test_best_pairing_minimizes_mass_asymmetry():
    pairings = [((0, 1), (2, 3)), ((0, 2), (1, 3)), ((0, 3), (1, 2))]
    masses = np.array([[OBJECTS.compute_mass(*pair) for pair in pairing] for pairing in pairings])
    asymmetries = np.ptp(masses, axis=1) / masses.sum(axis=1)
    actual = evaluate_observable(BestPairing("asymmetry", (0, 1, 2, 3)), TABLE)
    np.testing.assert_allclose(actual, asymmetries.min(axis=0), atol=2e-3)
    actual = evaluate_observable(BestPairing("mean_mass", (0, 1, 2, 3)), TABLE)
    expected = np.choose(asymmetries.argmin(axis=0), masses.mean(axis=1))
    np.testing.assert_allclose(actual, expected, rtol=2e-3)


def test_tagged_pair_has_highest_tags():
    pairs = np.argsort(-OBJECTS.tag, axis=0, kind="stable")[:2].T
    expected = [OBJECTS.compute_mass(*pair)[event] for event, pair in enumerate(pairs)]
    actual = evaluate_observable(TaggedPair("mass", "highest", (0, 1, 2, 3)), TABLE)
    np.testing.assert_allclose(actual, expected, rtol=0.01)


def test_mass_with_missing_momentum_is_transverse_mass():
    objects = draw_objects(3, 6000, np.random.default_rng(0))
    expected = np.sqrt(
        2 * objects.pt[0] * objects.pt[2] * (1 - np.cos(objects.compute_delta_phi(0, 2)))
    )
    table = problems.tabulate_with_missing_momentum(objects)
    actual = evaluate_observable(GroupObservable("mass", (0, 2)), table)
    np.testing.assert_allclose(actual, expected, atol=0.3)
