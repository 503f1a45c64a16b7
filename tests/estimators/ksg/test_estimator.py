"""The KSG estimator and its neighbor search, against brute force, SciPy and exact values."""

import numpy as np
import pytest
from baseline import estimate_ksg_with_scipy
from helpers import (
    assert_within_error,
    compute_discrete_jsd,
    compute_gaussian_jsd,
    make_shifted_gaussians,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import digamma

from seplimit import InputError, jsd_before
from seplimit.estimators.ksg.estimator import scale_features
from seplimit.estimators.ksg.neighbor_search import count_other_class_neighbors

DISTRIBUTIONS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "exact ties": lambda rng, shape: rng.integers(4, size=shape).astype(float),
    "ties in float32": lambda rng, shape: rng.integers(3, size=shape) + 1e-9 * rng.random(shape),
}


def count_by_brute_force(x, y, k):
    counts = []
    for point, label in zip(x, y, strict=True):
        distances = np.abs(x - point).max(axis=1)
        radius = np.sort(distances[y == label])[k]  # index 0 is the event itself
        counts.append(np.sum(distances[y != label] < radius))
    return np.array(counts)


@pytest.mark.parametrize("k", [1, 3, 8])
@given(
    event_count=st.integers(18, 700),
    variable_count=st.integers(1, 12),
    distribution=st.sampled_from(list(DISTRIBUTIONS)),
    seed=st.integers(0, 99),
)
def test_counts_equal_brute_force(k, event_count, variable_count, distribution, seed):
    rng = np.random.default_rng(seed)
    x = DISTRIBUTIONS[distribution](rng, (event_count, variable_count))
    y = rng.permutation(event_count) % 2 == 0
    expected = sorted(count_by_brute_force(x, y, k))
    assert sorted(count_other_class_neighbors(x, y, k, 1)) == expected


@pytest.mark.parametrize(("variable_count", "k"), [(1, 2), (2, 1), (7, 3)])
def test_value_equals_formula(variable_count, k):
    """With 5,000 events, the tree has three levels."""
    x, y = make_shifted_gaussians(5000, [0.5] * variable_count)
    counts = count_by_brute_force(scale_features(x.to_numpy(), np.random.default_rng(0)), y, k)
    nats = digamma(5000) - digamma(2500) + digamma(k) - digamma(k + counts).mean()
    assert jsd_before(x, y, method="ksg", k=k).value == pytest.approx(nats / np.log(2), abs=1e-12)


def test_scaling_matches_paper():
    x = np.random.default_rng(0).lognormal(size=(300, 3)) * [1, 50, 0.01]
    sigmoids = 1 / (1 + np.exp(-(x - x.mean(axis=0)) / x.std(axis=0)))
    distances = np.linalg.norm(sigmoids[:, None] - sigmoids, axis=2) + np.diag([np.inf] * 300)
    offsets = np.sqrt(np.mean((sigmoids - sigmoids[distances.argmin(axis=1)]) ** 2, axis=0))
    scaled = scale_features(x, np.random.default_rng(0))
    np.testing.assert_allclose(scaled - scaled[0], (sigmoids - sigmoids[0]) / offsets, atol=1e-5)


@pytest.mark.parametrize("variable_count", [1, 2, 3])
def test_large_sample_matches_scipy_for_any_thread_count(variable_count):
    x, y = make_shifted_gaussians(300_000, [1] * variable_count, signal_fraction=0.45)
    [value] = {jsd_before(x, y, method="ksg", threads=threads).value for threads in (1, 3)}
    assert value == pytest.approx(estimate_ksg_with_scipy(np.ascontiguousarray(x), y), abs=1e-12)


@pytest.mark.parametrize(("variable_count", "expected"), [(1, 0.4859), (3, 0.8453), (5, 0.9504)])
def test_value_matches_figure_2(variable_count, expected):
    assert compute_gaussian_jsd(2 * np.sqrt(variable_count)) == pytest.approx(expected, abs=1e-4)
    x, y = make_shifted_gaussians(20_000, [2] * variable_count)
    assert_within_error(jsd_before(x, y, method="ksg"), expected)


def test_discrete_column_matches_exact_jsd():
    rng = np.random.default_rng(0)
    y = rng.random(200_000) < 0.5
    result = jsd_before(rng.random(len(y)) < np.where(y, 0.75, 0.25), y, method="ksg")
    assert_within_error(result, compute_discrete_jsd([0.75, 0.25], [0.25, 0.75]))
    assert result.floor is None
    assert result.converged is None


def test_bootstrap_duplicates_do_not_bias_jsd():
    x, y = make_shifted_gaussians(2000, [0, 0])
    indices = np.random.default_rng(0).integers(2000, size=8000)
    assert_within_error(jsd_before(x.iloc[indices], y[indices], method="ksg"), 0)


def test_oversampling_does_not_change_value():
    x, y = make_shifted_gaussians(1060, [1, 0, 0], signal_fraction=60 / 1060)
    indices = np.repeat(np.arange(1060), np.where(y, 50, 1))
    expected = jsd_before(x, y, method="ksg").value
    assert jsd_before(x.iloc[indices], y[indices], method="ksg").value == expected


def test_constant_and_duplicate_columns_are_ignored():
    x, y = make_shifted_gaussians(200, [1, 1])
    expected = jsd_before(x, y, method="ksg").value
    assert jsd_before(x.assign(constant=1, duplicate=x["x1"]), y, method="ksg").value == expected


@pytest.mark.parametrize("variable_count", [1, 3])
def test_input_is_not_modified(variable_count):
    x = np.asfortranarray(np.random.default_rng(0).normal(size=(200, variable_count)))
    expected = x.copy()
    jsd_before(x, np.arange(200) % 2, method="ksg")
    np.testing.assert_array_equal(x, expected)


def test_weights_constant_within_each_class_are_ignored():
    x, y = make_shifted_gaussians(100, [1, 1])
    weighted = jsd_before(x, y, weights=np.where(y, 0.1, 7), method="ksg")
    assert weighted.value == jsd_before(x, y, method="ksg").value


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": -5}, "`k` must be an integer from 1 to 32, got -5"),
        ({"k": 2.5}, "`k` must be an integer"),
        ({"k": 30}, "more than 30 events"),
        ({"seed": -1}, "seed"),
        ({"weights": np.arange(1, 61)}, "event weights"),
    ],
)
def test_invalid_option_raises(options, message):
    with pytest.raises(InputError, match=message):
        jsd_before(*make_shifted_gaussians(60, [1, 1]), method="ksg", **options)


def test_missing_value_raises():
    x, y = make_shifted_gaussians(100, [1, 1])
    x.loc[5, "x2"] = np.nan
    with pytest.raises(InputError, match=r"missing.*'x2'"):
        jsd_before(x, y, method="ksg")
