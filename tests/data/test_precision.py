"""Classes that were stored at different precisions."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_within_error, compute_gaussian_jsd

from seplimit import jsd_after, jsd_before
from seplimit.data.sample import Sample

CLASS_SIZE = 3000
LABELS = np.arange(2 * CLASS_SIZE) < CLASS_SIZE


def draw_classes():
    rng = np.random.default_rng(0)
    return rng.normal(1, 1, CLASS_SIZE), rng.normal(0, 1, CLASS_SIZE)


def round_to_digits(values, digit_count):
    return np.array([float(f"{value:.{digit_count}g}") for value in values])


def round_first_half(values, decimals):
    return np.r_[values[: CLASS_SIZE // 2].round(decimals), values[CLASS_SIZE // 2 :]]


def pass_through(values, dtype):
    return values.astype(dtype).astype(float)


MIXED_PRECISIONS = {
    "float32": (lambda s, b: (pass_through(s.round(2), "f4"), b.round(2)), "multiples of 0.01"),
    "scaled float32": (
        lambda s, b: (pass_through(s.round(2), "f4") / 1000, b.round(2) / 1000),
        "multiples of 1e-05",
    ),
    "two decimals": (lambda s, b: (s.round(2), b), "multiples of 0.01"),
    "one against two decimals": (lambda s, b: (s.round(2), b.round(1)), "multiples of 0.1"),
    "integers": (lambda s, b: ((20 * s).round(), 20 * b), "multiples of 1"),
    "significant digits": (lambda s, b: (s, round_to_digits(b, 2)), "2 significant digits"),
    "float16": (lambda s, b: (pass_through(s, "f2"), pass_through(b, "f4")), "float16"),
    "one of two files": (lambda s, b: (s, round_first_half(b, 2)), "multiples of 0.01"),
    "all but one file": (lambda s, b: (s.round(2), round_first_half(b, 2)), "multiples of 0.01"),
    "three formats": (
        lambda s, b: (s.round(4), round_first_half(b.round(4), 1)),
        "multiples of 0.1",
    ),
}


@pytest.mark.parametrize(("store", "grid"), MIXED_PRECISIONS.values(), ids=MIXED_PRECISIONS)
def test_classes_are_compared_at_coarser_precision(store, grid):
    result = jsd_after({"score": np.concatenate(store(*draw_classes()))}, LABELS)
    assert_within_error(result, compute_gaussian_jsd(1))
    [note] = result.notes
    assert f"Rounded 'score' to {grid}," in note


@pytest.mark.parametrize("method", ["auto", "ksg"])
def test_limit_ignores_rounding_of_one_class(method):
    signal, background = draw_classes()
    x = np.r_[signal.round(2), background]
    assert_within_error(jsd_before(x, LABELS, method=method, threads=1), compute_gaussian_jsd(1))


def test_sentinel_is_one_level_in_both_float_formats():
    signal, background = draw_classes()
    signal[::3] = background[::3] = -99.9
    sample = Sample.from_arrays(np.r_[pass_through(signal, "f4"), background], LABELS)
    assert len(np.unique(sample.x[sample.x < -99])) == 1
    assert "float32" in sample.notes[0]


def test_discrete_column_follows_format_of_its_file():
    signal, background = draw_classes()
    tag = np.resize([0, 1.0865380764, 2.1730761528], CLASS_SIZE)
    x = np.r_[np.c_[signal, tag].round(3), np.c_[background, tag]]
    assert np.unique(Sample.from_arrays(x, LABELS).x[:, 1]).tolist() == [0, 1.087, 2.173]


def test_isolated_points_are_rounded_if_both_classes_have_them():
    rng = np.random.default_rng(0)
    values = rng.choice(rng.normal(size=200), 2 * CLASS_SIZE)
    sample = Sample.from_arrays(np.where(LABELS, values.round(5), values), LABELS)
    assert sample.x[:, 0] == pytest.approx(values.round(5), abs=1e-12)


def test_rounding_keeps_input_and_special_values_and_applies_to_new_events():
    signal, background = draw_classes()
    background[:5] = special_values = [np.nan, np.inf, -np.inf, 1e300, 0]
    x = np.r_[signal.round(2), background][:, None]
    original = x.copy()
    sample = Sample.from_arrays(x, LABELS)
    np.testing.assert_array_equal(x, original)
    np.testing.assert_array_equal(sample.x[CLASS_SIZE:][:5, 0], special_values)
    assert sample.encoding.transform([0.1234, 7.777]).tolist() == [[0.12], [7.78]]
    assert sample.match_precision().notes == sample.notes


def generate_real_differences():
    rng = np.random.default_rng(0)
    signal, background = draw_classes()
    yield "constant", (np.zeros(CLASS_SIZE), background)
    yield "count", (rng.poisson(10, CLASS_SIZE), rng.gamma(10, 1, CLASS_SIZE))
    yield "three masses", (rng.choice([0.5, 0.75, 1], CLASS_SIZE), background)
    yield "mass scan", (25.0 * rng.integers(4, 80, CLASS_SIZE), 1000 + 300 * background)
    yield "rare class", (signal[:12].round(1), background)
    yield "timestamps", (1.7e9 + signal, background)
    counts = rng.poisson(100, (2, CLASS_SIZE))
    yield "imputed mean", (np.where(signal > 1, 99.34, counts[0]), counts[1])
    yield "ratios", [np.divide(*rng.integers(1, end, (2, CLASS_SIZE))) for end in (20, 200)]
    yield "equal decimals", [np.exp(2 * values).round(2) for values in (signal, background)]
    yield "equal digits", [round_to_digits(np.exp(2 * values), 3) for values in draw_classes()]
    masses = pass_through(1.865 + np.array([0.008 * signal, 0.05 * background]), "f4")
    yield "float32 differences", masses - float(np.float32(1.865))


REAL_DIFFERENCES = dict(generate_real_differences())


@pytest.mark.parametrize(("signal", "background"), REAL_DIFFERENCES.values(), ids=REAL_DIFFERENCES)
def test_real_differences_are_not_rounded(signal, background):
    x = pd.Series(np.r_[signal, background])
    sample = Sample.from_arrays(x, x.index < len(signal))
    assert sample.notes == ()
    np.testing.assert_array_equal(sample.x[:, 0], x)
