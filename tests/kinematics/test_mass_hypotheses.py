"""The search for the rest masses of daughters."""

import numpy as np
import pandas as pd
import pytest
from collisions import compute_peak
from structured import draw_decay, make_four_momenta, tabulate_vectors

from seplimit.kinematics.calibration import find_particles
from seplimit.kinematics.mass_hypotheses import find_mass_hypotheses
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.particles import stack_coordinates

EVENT_COUNT = 4000


def search_decays(parent_mass, daughter_masses, is_labeled=True):
    """Return the hypotheses, the momenta and the true masses, for a peak of width 0.2%."""
    rng = np.random.default_rng(0)
    masses = parent_mass * rng.uniform(0.985, 1.015, EVENT_COUNT)
    parent = make_four_momenta(rng.normal(0, (2, 2, 20), (EVENT_COUNT, 3)) * parent_mass, masses)
    first, second = draw_decay(parent, *daughter_masses, rng)
    table = pd.DataFrame(
        tabulate_vectors("a_P{}", first[:, 1:]) | tabulate_vectors("b_P{}", second[:, 1:])
    )
    particles = find_particles(table.to_numpy(), table.columns)
    momenta = Momenta.from_coordinates(stack_coordinates(particles, table.to_numpy()), particles)
    excess = compute_peak(masses, parent_mass, 0.002 * parent_mass) if is_labeled else 0.3
    y = rng.random(EVENT_COUNT) < 0.2 + 0.8 * excess
    weights = np.where(y, 0.5 / y.sum(), 0.5 / (~y).sum())
    return find_mass_hypotheses(momenta, y - 0.5, weights), momenta, masses


@pytest.mark.parametrize(
    ("parent_mass", "daughter_masses"),
    [(1.1157, (0.93827, 0.13957)), (1865, (139.57, 493.68)), (0.548, (0.10566, 0.10566))],
)
def test_tabulated_masses_are_found_in_either_unit(parent_mass, daughter_masses):
    (assignments,), momenta, masses = search_decays(parent_mass, daughter_masses)
    assert len(assignments) == len({*daughter_masses})
    errors = [abs(mass.evaluate(momenta) / masses - 1).max() for mass in assignments]
    assert min(errors) < 1e-5


def test_other_masses_are_fitted():
    (assignments,), momenta, masses = search_decays(120, (50, 21))
    spreads = [np.std(mass.evaluate(momenta) / masses) for mass in assignments]
    assert min(spreads) < 0.001  # half of the peak's width


def test_no_hypothesis_without_need():
    assert search_decays(1.865, (0.49368, 0.13957), is_labeled=False)[0] == []
    assert search_decays(3, (0, 0))[0] == []
