"""Scalar formulas compile to few nodes, and every kinematic formula can be compiled."""

from functools import partial

import numpy as np
import pytest
from onnx_graphs import compile_model, trace_function

from seplimit.export.vectorization import vectorize
from seplimit.kinematics.catalog import list_observables
from seplimit.kinematics.decay_angles import DecayAngles, list_decay_angles
from seplimit.kinematics.momenta import Momenta
from seplimit.kinematics.observables import GroupObservable, Peak
from seplimit.kinematics.particles import ColumnCalibration, Particle, stack_coordinates
from seplimit.kinematics.vector_invariants import list_vector_invariants
from seplimit.kinematics.vectors import Vector

EVENT_COUNT = 300
ROLES = [
    ("pt", "eta", "phi", "mass", "tag", "second_tag"),
    ("px", "py", "pz", "energy", "tag", "second_tag"),
    ("momentum", "theta", "phi", "tag", "second_tag"),
    ("pt", "cos_theta", "phi", "tag", "second_tag"),
    ("pt", "phi"),
]
RANGES = {"eta": (-2, 2), "phi": (-3, 3), "theta": (0.3, 2.8), "cos_theta": (-0.9, 0.9)}
RANGES |= {"px": (-50, 50), "py": (-50, 50), "pz": (-50, 50), "energy": (90, 120)}


def count_nodes(function, x):
    return len(trace_function(partial(vectorize, function), x).graph.node)


def assert_matches_numpy(function, x, rng):
    is_bad = rng.random(x.shape) < 0.01
    x = np.where(is_bad, rng.choice([np.nan, np.inf, -np.inf, -999, 0], x.shape), x)
    x[:3] = [[np.nan], [-999], [0]]
    values = compile_model(trace_function(partial(vectorize, function), x))(x)
    with np.errstate(all="ignore"):
        expected = function(x)
    assert 0.5 < np.isfinite(expected).mean() < 1
    # A mass near zero, or a tie between pairings, amplifies the rounding of a few values.
    is_close = np.isclose(values, expected, 1e-3, 1e-3, equal_nan=True)
    assert is_close.mean() > 0.999
    assert is_close.mean(axis=0).min() > 0.98


def test_observables_of_particles_match_numpy():
    rng = np.random.default_rng(0)
    columns, particles = [], []
    for roles in ROLES:
        calibrations = {role: ColumnCalibration(len(columns) + i) for i, role in enumerate(roles)}
        particles.append(Particle(str(roles), calibrations))
        for role in roles:
            values = rng.uniform(*RANGES.get(role, (10, 80)), EVENT_COUNT)
            columns.append(rng.choice([0.0, 2.0], EVENT_COUNT) if "tag" in role else values)
    masses = [GroupObservable("mass", (0, i), (0.1, 0.5), ("opposite",)) for i in (1, 2, 3)]
    sources = [*list_observables(particles), *list_decay_angles(particles), *masses]
    sources += [Peak((*masses,), 4.5, 0.1), DecayAngles((0, 1), (0.1, 0.5))]

    def compute_observables(x):
        momenta = Momenta.from_coordinates(stack_coordinates(particles, x), particles)
        return np.vstack([source.evaluate(momenta) for source in sources]).T

    assert_matches_numpy(compute_observables, np.transpose(columns), rng)


@pytest.mark.parametrize("system", ["collider", "cylindrical", "spherical", "equatorial"])
def test_invariants_of_vectors_match_numpy(system):
    rng = np.random.default_rng(1)
    vectors = [
        Vector("position", (0, 1, 2)),
        Vector("position", (3, 4)),
        Vector("momentum", (5, 6, 7), system),
    ]

    def compute_invariants(x):
        components = np.stack([vector.compute_components(x) for vector in vectors])
        # Sums of the same vectors are coplanar, so the angles among three of them are noise.
        sources = [s for s in list_vector_invariants(vectors) if len(s.operands) < 3]
        return np.vstack([source.evaluate(components) for source in sources]).T

    assert_matches_numpy(compute_invariants, rng.normal(size=(EVENT_COUNT, 8)), rng)


def test_node_count_is_independent_of_the_number_of_formulas():
    def compute_products(x):
        pairs = np.transpose(np.triu_indices(x.shape[1], 1))
        return np.stack([np.sqrt(np.exp(x[:, i]) * x[:, j] + i + 1) for i, j in pairs], axis=1)

    counts = [count_nodes(compute_products, np.ones((1, size))) for size in (14, 30)]
    assert max(counts) < 15


def test_unused_formulas_add_no_node():
    def select_sine(x):
        return np.hstack([np.exp(x) * np.log(x), np.sin(x)])[:, 2:]

    assert count_nodes(select_sine, np.ones((1, 2))) == count_nodes(np.sin, np.ones((1, 2)))


def test_constant_outputs_are_broadcast():
    def append_constants(x):
        return np.hstack([np.full((len(x), 2), [np.nan, 3]), x[:, ::-1]])

    x = np.arange(6.0).reshape(3, 2)
    model = trace_function(partial(vectorize, append_constants), x)
    np.testing.assert_array_equal(compile_model(model)(x), append_constants(x))
