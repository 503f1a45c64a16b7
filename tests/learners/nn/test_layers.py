"""Padded sizes and activations."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seplimit.learners.nn.layers import apply_sine, round_up_size


@given(st.integers(1, 10**6))
def test_padded_size_is_tight_and_stable(size):
    padded_size = round_up_size(size)
    assert size <= padded_size <= max(size + 7, 1.5 * size)
    assert round_up_size(padded_size) == padded_size


def test_thousand_sizes_share_few_shapes():
    assert len(set(map(round_up_size, range(1, 1001)))) == 14


def test_polynomial_matches_sine():
    angles = np.linspace(-100, 100, 10_001, dtype=np.float32)
    assert np.abs(apply_sine(angles) - np.sin(angles)).max() < 0.011
