"""Invariants of vectors against their definitions, and under rotations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from seplimit.kinematics.vector_invariants import (
    MAX_INVARIANT_SETS,
    VectorInvariants,
    VectorSum,
    list_vector_invariants,
)
from seplimit.kinematics.vectors import Vector


def make_vectors(*kinds):
    return [Vector(kind, (3 * i, 3 * i + 1, 3 * i + 2)) for i, kind in enumerate(kinds)]


@settings(max_examples=5)
@given(st.floats(-3, 3))
def test_invariants_ignore_rotations_about_z(angle):
    components = np.random.default_rng(0).normal(size=(4, 3, 20))
    rotated = Rotation.from_euler("z", angle).as_matrix() @ components
    vectors = make_vectors("position", "position", "momentum", "direction")
    for invariants in list_vector_invariants(vectors):
        if len(invariants.operands) < 3 or abs(invariants.evaluate(components)[0]).max() > 1e-9:
            expected = invariants.evaluate(components)
            np.testing.assert_allclose(invariants.evaluate(rotated), expected, atol=1e-6)


def test_tiny_pointing_angle_and_impact_parameter_are_resolved():
    primary, secondary, momentum = [1, 2, 0], [1 + 2**-14, 2, 8], [0, 0, 4e4]
    components = np.array([primary, secondary, momentum], np.float32)[..., None]
    flight = VectorSum((1,), (0,))
    values = VectorInvariants((flight, VectorSum((2,)))).evaluate(components)[:, 0]
    assert values[0] == pytest.approx(2**-17, rel=1e-5)
    for expected in (2**-14, 8, 8 / 4e4):  # the impact parameter, decay length and L/p
        assert np.isclose(values, expected, 1e-5, 0).any()


def test_triple_gives_distance_between_skew_lines():
    components = np.array([[5.0, 7, 3], [2, 0, 0], [1, 4, 0]])[..., None]
    values = VectorInvariants(tuple(VectorSum((i,)) for i in range(3))).evaluate(components)
    assert values[:2, 0] == pytest.approx([24, 3])


def test_catalog_is_bounded_and_keeps_pointing_angles():
    invariants = list_vector_invariants(make_vectors(*["position"] * 6, *["momentum"] * 10))
    assert len(invariants) <= sum(MAX_INVARIANT_SETS.values())
    operand_sets = [{*item.operands} for item in invariants]
    assert {VectorSum((5,), (4,)), VectorSum((15,))} in operand_sets
