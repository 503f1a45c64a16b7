"""Properties of the input that must not change a sample or the JSD of a score."""

import numpy as np
import pytest
from helpers import make_shifted_gaussians
from hypothesis import given
from hypothesis import strategies as st

from seplimit import jsd_after
from seplimit.data.sample import Sample

seeds = st.integers(0, 99)


@st.composite
def labelled_scores(draw, decimals=(2, 15)):
    x, y = make_shifted_gaussians(
        draw(st.integers(400, 1500)), [draw(st.floats(0, 3))], draw(seeds)
    )
    return x["x1"].to_numpy().round(draw(st.sampled_from(decimals))), y


def assert_same_estimate(actual, expected, tolerance=1e-6):
    """The tolerance is in standard errors."""
    assert actual.value == pytest.approx(expected.value, abs=tolerance * expected.error)
    assert actual.error == pytest.approx(expected.error, rel=tolerance)


@given(labelled_scores(), seeds)
def test_jsd_is_invariant_to_row_order(events, seed):
    scores, y = events
    order = np.random.default_rng(seed).permutation(len(y))
    assert_same_estimate(jsd_after(scores[order], y[order]), jsd_after(scores, y))


@given(labelled_scores())
def test_jsd_is_invariant_to_swapping_classes(events):
    scores, y = events
    assert_same_estimate(jsd_after(scores, ~y), jsd_after(scores, y))


@given(labelled_scores(decimals=[15]), st.integers(1, 6), st.integers(1, 6))
def test_jsd_is_invariant_to_duplicating_rows(events, signal_factor, background_factor):
    scores, y = events
    rows = np.repeat(np.arange(len(y)), np.where(y, signal_factor, background_factor))
    # A rank on the edge of a cell can round either way.
    assert_same_estimate(jsd_after(scores[rows], y[rows]), jsd_after(scores, y), tolerance=0.05)


@given(labelled_scores())
def test_jsd_is_invariant_to_float32_in_one_class(events):
    scores, y = events
    mixed = np.where(y, scores.astype(np.float32), scores)
    assert_same_estimate(jsd_after(mixed, y), jsd_after(scores, y), tolerance=0.05)


@given(st.integers(2, 6), st.integers(1, 5), st.sampled_from([3, 15]), st.booleans(), seeds)
def test_sample_is_invariant_to_order_labels_duplicates_and_float32(
    column_count, copy_count, decimals, swap, seed
):
    x, y = make_shifted_gaussians(400, [1] * column_count, seed)
    x = x.to_numpy().round(decimals)
    rows = np.random.default_rng(seed).permutation(np.repeat(np.arange(400), copy_count))
    stored = np.where(y[:, None], x.astype(np.float32), x)[rows]
    sample = Sample.from_arrays(stored, y[rows] ^ swap).group_duplicates()
    for actual, expected in zip(sample.x.T, x[rows].T, strict=True):
        assert (actual == expected).all() or (actual == expected.astype(np.float32)).all()
    groups = np.arange(400) if sample.groups is None else sample.groups
    assert len({*groups}) == len({*zip(groups, rows, strict=True)}) == 400
