"""Particle detection, unit inference, its notes, and invariance to row order."""

import numpy as np
import pandas as pd
import problems
import pytest
from collisions import draw_objects, tabulate_like_uci, tabulate_objects
from hypothesis import given, settings
from hypothesis import strategies as st

from seplimit.kinematics.calibration import describe_calibrations, find_particles
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.observables import GroupObservable
from seplimit.kinematics.particles import restrict_particles, stack_coordinates

MASSIVE = draw_objects(3, 6000, np.random.default_rng(0), massive=True, absent_fraction=0.3)
MASSLESS = draw_objects(3, 6000, np.random.default_rng(0))
UNITS = [[1], [1000], [1]]
POLAR_FIELDS = ("pt", "eta", "phi", "m")
TABLES = {
    "polar": tabulate_objects(MASSIVE, "j{n}_{field}", POLAR_FIELDS),
    "energy": tabulate_objects(MASSIVE, "j{n}_{field}", ("pt", "eta", "phi", "E")),
    "cartesian": tabulate_objects(MASSIVE, "j{n}_{field}", ("E", "px", "py", "pz")),
    "degrees": tabulate_objects(
        MASSIVE._replace(phi=np.degrees(MASSIVE.phi) % 360), "{field}{n}", POLAR_FIELDS
    ),
    "mixed units": tabulate_objects(
        MASSIVE._replace(pt=MASSIVE.pt * UNITS, m=MASSIVE.m * UNITS), "{field}{n}", POLAR_FIELDS
    ),
}


def detect_particles(table):
    table = pd.DataFrame(table)
    particles = find_particles(table.to_numpy(float), list(table.columns))
    return particles, describe_calibrations(particles, list(table.columns))


def compute_momenta(table):
    particles, _ = detect_particles(table)
    coordinates = stack_coordinates(particles, np.asarray(table, float))
    return Momenta.from_coordinates(coordinates, particles)


def make_table(median_pts, fields=("pt", "eta", "phi")):
    objects = draw_objects(len(median_pts), 1000, np.random.default_rng(0), massive=True)
    scales = np.array(median_pts)[:, None] / np.median(objects.pt, axis=1, keepdims=True)
    objects = objects._replace(pt=objects.pt * scales, m=objects.m * scales)
    return tabulate_objects(objects, "{field}{n}", fields)


@pytest.mark.parametrize("padding", [np.nan, -999, 0])
@pytest.mark.parametrize("has_names", [True, False])
@pytest.mark.parametrize("layout", TABLES)
def test_masses_are_independent_of_layout(layout, has_names, padding):
    table = TABLES[layout].fillna(padding)
    momenta = compute_momenta(table if has_names else table.to_numpy())
    for members in ((0, 1), (0, 1, 2)):
        np.testing.assert_allclose(
            momenta.compute_mass(members), MASSIVE.compute_mass(*members), 5e-3
        )


@pytest.mark.parametrize("angle_name", ["theta", "cosTheta"])
def test_spherical_coordinates_are_converted(angle_name):
    pt, eta, phi, mass, _ = MASSIVE
    theta = np.arctan2(1, np.sinh(eta))
    fields = {"p": pt * np.cosh(eta), "phi": phi, "m": mass}
    fields[angle_name] = np.degrees(theta) if angle_name == "theta" else np.cos(theta)
    columns = {f"mu{i}_{name}": values[i] for name, values in fields.items() for i in range(3)}
    momenta = compute_momenta(pd.DataFrame(columns).fillna(-999))
    np.testing.assert_allclose(momenta.compute_mass((0, 1, 2)), MASSIVE.compute_mass(0, 1, 2), 5e-3)


def test_columns_ordered_by_field_are_detected():
    momenta = compute_momenta(np.vstack(MASSLESS[:3]).T)
    delta_r = GroupObservable("delta_r", (0, 2)).evaluate(momenta)
    np.testing.assert_allclose(delta_r, MASSLESS.compute_delta_r(0, 2), atol=1e-5)


def test_standardized_columns_are_restored():
    """Only a common pT factor and, without a cut on η, its spread remain unknown."""
    momenta = compute_momenta(tabulate_like_uci(MASSLESS))
    factors = (momenta.pt / MASSLESS.pt).mean(axis=1)
    assert factors == pytest.approx(factors[0], rel=0.01)
    delta_phi = GroupObservable("delta_phi", (0, 1)).evaluate(momenta)
    np.testing.assert_allclose(delta_phi, MASSLESS.compute_delta_phi(0, 1), atol=0.01)


@pytest.mark.parametrize("name", [*problems.PLAIN, *problems.INTRICATE])
def test_generic_columns_are_not_particles(name):
    assert detect_particles(problems.draw_events(name, 3000, 0)[0]) == ([], [])


@pytest.mark.parametrize("event_count", [100, 300, 3000])
def test_independent_gaussian_columns_are_not_a_particle(event_count):
    """Equal widths, a wider third column and a skewed fourth resemble px, py, pz and E."""
    rng = np.random.default_rng(0)
    for _ in range(20):
        x = rng.normal(size=(event_count, 3)) * [1, 1, 2]
        assert detect_particles(x)[0] == []
        assert detect_particles(np.c_[x, rng.exponential(size=event_count)])[0] == []


def test_particles_record_whether_they_are_named():
    table = TABLES["cartesian"]
    assert [particle.is_named for particle in detect_particles(table)[0]] == [True] * 3
    assert [particle.is_named for particle in detect_particles(table.to_numpy())[0]] == [False] * 3


def test_restriction_keeps_only_available_columns():
    particles, _ = detect_particles(TABLES["polar"])
    restricted = restrict_particles(particles, {0, 2, 3, 5, 6, 8})
    assert [particle.columns for particle in restricted] == [[2, 0, 3], [6, 5]]
    assert restrict_particles(particles, {0, 1, 2, 4, 8}) == []


@pytest.mark.parametrize("fields", [("pt", "eta", "phi"), ("px", "py", "pz")])
@pytest.mark.parametrize(
    ("median_pts", "expected_scales"),
    [
        ((550, 10, 10), (1, 1, 1)),
        ((10, 10, 550), (1, 1, 1)),
        ((2500, 3, 0.5), (1, 1, 1)),
        ((550_000, 10_000, 10_000), (1, 1, 1)),
        ((40_000, 500, 500), (1, 1, 1)),
        ((550_000, 10, 10), (1e-3, 1, 1)),
        ((80, 10_000, 10_000), (1, 1e-3, 1e-3)),
        ((550, 400_000, 300), (1, 1e-3, 1)),
    ],
)
def test_momenta_are_rescaled_only_for_mixed_units(median_pts, expected_scales, fields):
    particles, notes = detect_particles(make_table(median_pts, fields))
    assert (
        tuple(particle.calibrations[fields[0]].scale for particle in particles) == expected_scales
    )
    assert bool(notes) == (1e-3 in expected_scales)


def test_soft_tracks_keep_their_unit():
    """A spread of 1 GeV is no sign of standardization, if φ is in radians."""
    objects = MASSLESS._replace(pt=0.3 + np.random.default_rng(0).exponential(size=(3, 6000)))
    assert detect_particles(tabulate_objects(objects, "{field}{n}"))[1] == []


def test_notes_name_converted_columns():
    table = make_table((50, 40_000), ("pt", "eta", "phi", "m", "tag"))
    table["phi1"] = np.degrees(table["phi1"])
    table["tag2"] *= 3
    assert sorted(detect_particles(table)[1]) == [
        "For four-vectors, converted from MeV to GeV: pt2, m2.",
        "For four-vectors, converted from degrees to radians: phi1.",
        "For four-vectors, mapped to a common range: tag1, tag2.",
    ]


def test_notes_name_standardized_columns():
    _, notes = detect_particles(tabulate_like_uci(draw_objects(2, 2000, np.random.default_rng(0))))
    assert notes == ["For four-vectors, treated as standardized and rescaled: 0, 1, 2, 3, 4, 5."]


def test_notes_are_empty_for_physical_units():
    assert detect_particles(make_table((50, 40), ("pt", "eta", "phi", "E", "tag")))[1] == []


@settings(max_examples=5)
@given(seed=st.integers(0, 99))
def test_calibration_ignores_row_order(seed):
    rng = np.random.default_rng(seed)
    x = tabulate_like_uci(draw_objects(3, 2000, rng))
    indices = rng.permutation(2000)
    expected, actual = detect_particles(x)[0], detect_particles(x[indices])[0]
    assert len(expected) == len(actual) == 3
    for expected_particle, particle in zip(expected, actual, strict=True):
        np.testing.assert_allclose(
            particle.compute_coordinates(x), expected_particle.compute_coordinates(x), 1e-5
        )


def test_calibration_sees_both_classes_of_interleaved_rows():
    table = tabulate_objects(draw_objects(2, 40_000, np.random.default_rng(0)), "{field}{n}")
    table["tag1"] = table["tag2"] = np.arange(40_000) % 2 * 5
    assert detect_particles(table)[0][0].calibrations["tag"].scale == pytest.approx(2 / 5)
