"""The limit against exact answers. `benchmarks/accuracy.py` runs all problems at full size."""

import subprocess
import sys
import tracemalloc

import numpy as np
import problems
import pytest
from helpers import assert_within_error, compute_gaussian_jsd, make_shifted_gaussians
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr

from seplimit import InputError, Limit, jsd_before

TRUTH_EVENT_COUNT = 400_000


@pytest.mark.parametrize(
    "name",
    [
        "widths, 10",
        "correlations, 8",
        "mixture of 3, 4",
        "XOR + 20 noise",
        "parity of 4 bits + 8",
        "fine wave, 1",
        "tags and sentinels, 4",
    ],
)
def test_limit_matches_true_jsd(name):
    limit = jsd_before(*problems.draw_events(name, 10_000, 0), threads=1)
    expected = problems.compute_true_jsd(name, TRUTH_EVENT_COUNT)
    assert limit.value == pytest.approx(expected, abs=0.035)
    assert limit.floor < expected + 3 * limit.error


def test_limit_uses_variables_missed_by_screen():
    """On this draw, two of the six variables are in no significant product of cosines."""
    name = "rotated wave, 6"
    limit = jsd_before(*problems.draw_events(name, 50_000, 2017), threads=1)
    assert limit.value == pytest.approx(
        problems.compute_true_jsd(name, TRUTH_EVENT_COUNT), abs=0.035
    )


def test_interval_covers_true_jsd_before_convergence():
    name = "mixture of 12, 6"
    limit = jsd_before(*problems.draw_events(name, 14_000, 0))
    true_jsd = problems.compute_true_jsd(name, TRUTH_EVENT_COUNT)
    assert limit.floor + 3 * limit.error < true_jsd < limit.high < 1
    assert not limit.converged


def test_top_is_open_while_learning_curve_is_steep():
    name = "forty boxes, 15"
    limit = jsd_before(*problems.draw_events(name, 8000, 0))
    assert limit.floor + 5 * limit.error < problems.compute_true_jsd(name, TRUTH_EVENT_COUNT)
    assert limit.high == 1
    assert not limit.converged
    assert [point.events for point in limit.curve] == [2000, 4000, 8000]
    doubled = jsd_before(*problems.draw_events(name, 16_000, 1), threads=1)
    assert doubled.floor - limit.floor == pytest.approx(limit.doubling_gain, abs=3 * limit.error)


def test_interval_covers_true_jsd_of_small_samples():
    limits = [jsd_before(*make_shifted_gaussians(300, [2], seed)) for seed in range(10)]
    expected = compute_gaussian_jsd(2)
    assert all(limit.high - limit.low < 0.35 for limit in limits)
    # At 95% coverage, three misses in ten have a probability of 1%.
    assert sum(limit.low < expected < limit.high for limit in limits) >= 8


@settings(max_examples=6)
@given(st.integers(20, 200), st.integers(1, 4), st.integers(0, 3), st.integers(0, 99))
def test_floor_does_not_exceed_true_jsd_of_tiny_samples(event_count, column_count, decimals, seed):
    """The classes overlap, since the error is too small if they separate completely by chance."""
    shift = seed % 3 / column_count**0.5
    x, y = make_shifted_gaussians(event_count, [shift] * column_count, seed)
    limit = jsd_before(x.round(decimals), y)
    assert 0 < limit.error < 0.5
    assert limit.floor < compute_gaussian_jsd(shift * column_count**0.5) + 3 * limit.error


@pytest.mark.parametrize("event_count", [20, 90])
def test_separable_tiny_sample_has_no_upper_bound(event_count):
    limit = jsd_before(*make_shifted_gaussians(event_count, [8]))
    assert limit.floor > 0.5 and limit.high >= 1 and not limit.converged


def test_monte_carlo_truth_matches_integration():
    expected = compute_gaussian_jsd(0.8 * 5**0.5)
    assert problems.compute_true_jsd("shift, 5", TRUTH_EVENT_COUNT) == pytest.approx(
        expected, abs=2e-3
    )


@pytest.mark.parametrize(("event_count", "column_count"), [(200, 1), (200, 10), (1000, 4)])
def test_limit_is_zero_without_signal(event_count, column_count):
    for seed in range(3):
        x, y = make_shifted_gaussians(event_count, [0] * column_count, seed)
        assert_within_error(jsd_before(x, y), 0)


def test_converged_limit_bounds_optimal_classifier():
    limit = jsd_before(*make_shifted_gaussians(8000, [1, 1]))
    assert limit.converged and "and has converged" in str(limit)
    distance = np.sqrt(2)
    assert 0 < limit.max_auc - ndtr(distance / np.sqrt(2)) < 0.03
    assert 0 < limit.max_accuracy - ndtr(distance / 2) < 0.08


def test_unconverged_limit_is_shown_as_lower_bound():
    limit = jsd_before(*problems.draw_events("mixture of 12, 6", 2000, 0))
    assert not limit.converged and "has not converged" in str(limit)


def test_negative_value_is_clipped_only_for_display():
    limit = Limit(-0.004, 0.003, 1000, low=-0.004, high=0.002, floor=-0.005, converged=True)
    assert "a JSD of 0.000 ± 0.003 bit" in str(limit)
    assert limit.to_dict()["value"] == limit.to_frame()["value"][0] == -0.004


def test_memory_is_linear_in_column_count():
    def measure_peak_memory(column_count):
        x, y = make_shifted_gaussians(2000, [1] + [0] * (column_count - 1))
        tracemalloc.start()
        jsd_before(x, y)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    assert measure_peak_memory(200) < 4 * measure_peak_memory(50)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.zeros((30, 2001)), np.arange(30) % 2, "maximum of 2,000"),
        (np.zeros((30, 2, 2)), np.arange(30) % 2, "shape"),
        (np.zeros(30), np.arange(31) % 2, "30 events"),
        (np.zeros(30), np.arange(30) % 3, "3 values"),
        (np.zeros(30), [np.nan] + [0, 1] * 14 + [1], "event 1 has no label"),
    ],
)
def test_limit_rejects_invalid_arrays(x, y, message):
    with pytest.raises(InputError, match=message):
        jsd_before(x, y)


def test_limit_rejects_class_with_zero_weights():
    x, y = make_shifted_gaussians(100, [1])
    with pytest.raises(InputError, match="0 background events of non-zero weight"):
        jsd_before(x, y, weights=y)


@pytest.mark.parametrize("method", ["auto", "ksg"])
@pytest.mark.parametrize(("parameter", "value"), [("k", -5), ("seed", -1), ("threads", 0)])
def test_limit_rejects_invalid_parameter(method, parameter, value):
    with pytest.raises(InputError, match=rf"\b{parameter}\b.*{value}"):
        jsd_before(*make_shifted_gaussians(100, [1]), method=method, **{parameter: value})


def test_library_imports_neither_tensorflow_nor_snakemake():
    program = (
        "import sys, seplimit; [getattr(seplimit, name) for name in seplimit.__all__];"
        "seplimit.jsd_before(range(40), [0, 1] * 20);"
        "assert not {'tensorflow', 'snakemake'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
