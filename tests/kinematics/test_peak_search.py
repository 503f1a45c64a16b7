"""Sensitivity and false positives of the peak search."""

import numpy as np
import pandas as pd
import problems
import pytest
from collisions import compute_peak, draw_objects, tabulate_like_uci, tabulate_objects

from seplimit.kinematics.calibration import find_particles
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.particles import stack_coordinates
from seplimit.kinematics.peak_search import find_peaks, fit_eta_scale


def make_momenta(objects, indices=slice(None)):
    table = tabulate_objects(objects, "{field}{n}")
    particles = find_particles(table.to_numpy(), table.columns)
    coordinates = stack_coordinates(particles, table.to_numpy()[indices])
    return Momenta.from_coordinates(coordinates, particles)


def search_peaks(momenta, y, groups=None):
    weights = np.where(y, 0.5 / y.sum(), 0.5 / (~y).sum())
    return find_peaks(momenta, y - 0.5, weights, np.arange(len(y)) if groups is None else groups)


def test_faint_peak_in_any_pair_is_located():
    rng = np.random.default_rng(0)
    objects = draw_objects(4, 20_000, rng)
    excess = np.max(
        [compute_peak(objects.compute_mass(*pair), 80, 2) for pair in objects.list_combinations(2)],
        axis=0,
    )
    y = rng.random(20_000) < 0.45 + 0.4 * excess
    momenta = make_momenta(objects)
    strongest = search_peaks(momenta, y)[0]
    assert len(strongest.masses) == 6
    assert np.exp(strongest.center) == pytest.approx(80, abs=1)
    # About 5% of null samples have a false peak.
    assert sum(bool(search_peaks(momenta, rng.permutation(y))) for _ in range(8)) <= 2


def test_grouped_duplicates_create_no_peak():
    indices = np.r_[np.repeat(np.arange(60), 50), np.arange(60, 3060)]
    momenta = make_momenta(draw_objects(3, 3060, np.random.default_rng(0)), indices)
    assert not search_peaks(momenta, indices < 60, groups=indices)
    assert search_peaks(momenta, indices < 60)


def test_peak_is_restricted_to_opposite_charges_of_equal_flavor():
    table, y = problems.draw_events("opposite-charge same-flavour pair", 4000, 0)
    particles = find_particles(table.to_numpy(), table.columns)
    momenta = Momenta.from_coordinates(stack_coordinates(particles, table.to_numpy()), particles)
    peaks = [peak for peak in search_peaks(momenta, y) if len(peak.masses) == 6]
    assert ("opposite", "equal") in {peak.masses[0].tag_relations for peak in peaks}


@pytest.mark.parametrize("is_standardized", [True, False])
def test_eta_scale_is_fitted_only_for_standardized_columns(is_standardized):
    rng = np.random.default_rng(0)
    objects = draw_objects(3, 8000, rng)
    objects = objects._replace(eta=1.4 * objects.eta)
    y = rng.random(8000) < 0.3 + 0.7 * compute_peak(objects.compute_mass(0, 1), 150, 6)
    x = tabulate_like_uci(objects) if is_standardized else tabulate_objects(objects, "{field}{n}")
    particles = find_particles(np.asarray(x), list(pd.DataFrame(x)))
    momenta = Momenta.from_coordinates(stack_coordinates(particles, np.asarray(x)), particles)
    scale = fit_eta_scale(momenta, y - y.mean(), np.ones(8000), np.arange(8000))
    assert scale == pytest.approx(objects.eta.std() if is_standardized else 1, rel=0.05)
