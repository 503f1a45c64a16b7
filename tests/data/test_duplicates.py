"""Duplicates, and values that are equal by chance."""

import numpy as np
import pytest
from helpers import (
    assert_within_error,
    compute_discrete_jsd,
    compute_gaussian_jsd,
    make_shifted_gaussians,
)

from seplimit import audit, jsd_after, jsd_before
from seplimit.data.sample import Sample


@pytest.mark.parametrize("signal_fraction", [0.5, 0.05])
@pytest.mark.parametrize(("scale", "decimals"), [(1, 2), (1, 3), (10, 0), (100, 0)])
def test_rounded_scores_are_not_duplicates(scale, decimals, signal_fraction):
    y = np.arange(20_000) < 20_000 * signal_fraction
    scores = scale * np.random.default_rng(0).normal(5 * y)
    result = jsd_after(scores.round(decimals), y)
    assert result.notes == []
    assert result.error == pytest.approx(jsd_after(scores, y).error, rel=0.1)


def test_float32_scores_that_tie_by_chance_are_not_duplicates():
    scores = np.random.default_rng(0).random(20_000, np.float32)
    assert len(np.unique(scores)) < 20_000
    assert jsd_after(scores, np.arange(20_000) % 2).notes == []


def test_count_in_one_class_is_not_duplicates():
    rng = np.random.default_rng(0)
    scores = np.r_[rng.poisson(5, 1000), rng.gamma(5, 1, 1000)]
    assert Sample.from_arrays(scores, np.arange(2000) < 1000).group_duplicates().groups is None


@pytest.mark.parametrize("source_count", [20, 60, 500])
def test_resampled_full_precision_scores_count_once(source_count):
    rng = np.random.default_rng(0)
    signal = rng.choice(rng.normal(1, 1, source_count), 3000)
    sample = Sample.from_arrays(
        np.r_[signal, rng.normal(size=3000)], np.arange(6000) < 3000
    ).group_duplicates()
    assert len(np.unique(sample.groups[sample.y])) == len(np.unique(signal))
    [note] = sample.notes
    assert f"6,000 rows count as {len(np.unique(sample.groups)):,} independent" in note


def test_given_groups_get_no_note():
    rows = np.repeat(np.arange(200), 3)
    x = np.random.default_rng(0).normal(size=(200, 2))
    assert Sample.from_arrays(x[rows], rows % 2, groups=rows).group_duplicates().notes == ()


def oversample(draw_values):
    """Repeat 150 signal events ten times, and put eight of them in the background too."""
    signal = draw_values(size=(150, 6))
    background = draw_values(size=(1500, 6))
    background[:8] = signal[:8]
    return np.vstack([np.repeat(signal, 10, axis=0), background]).astype(float)


def generate_oversampled_tables():
    rng = np.random.default_rng(0)
    x = oversample(rng.normal)
    yield "plain", x
    yield "counts", oversample(lambda size: rng.poisson(4, size))
    yield "coarse counts", oversample(lambda size: rng.poisson(1, size))
    yield "row number", np.column_stack([x, rng.permutation(3000)])
    yield "column added later", np.column_stack([x, rng.random(3000)])
    yield "two precisions", np.where(np.arange(3000)[:, None] % 2, x, np.float32(x))
    yield "smeared", np.repeat(rng.normal(size=(1000, 6)), 3, 0) + rng.normal(0, 0.01, (3000, 6))


OVERSAMPLED_TABLES = dict(generate_oversampled_tables())


@pytest.mark.parametrize("x", OVERSAMPLED_TABLES.values(), ids=OVERSAMPLED_TABLES)
def test_duplicates_do_not_bias_jsd(x):
    limit = jsd_before(x, np.arange(3000) < 1500)
    assert_within_error(limit, 0)
    assert limit.value < 0.03


def test_duplicates_with_slightly_different_scores_do_not_bias_audit():
    x, y = make_shifted_gaussians(1500, [1, 1])
    rows = np.repeat(np.arange(1500), 4)
    scores = x.sum(axis=1).to_numpy()[rows] + np.random.default_rng(1).normal(0, 1e-6, 6000)
    result = audit(x.to_numpy()[rows], y[rows], scores)
    assert result.verdict != "room_left"
    assert abs(result.gap) < 3 * result.gap_error


def test_reweighted_events_in_both_classes_give_true_jsd():
    x = np.random.default_rng(0).normal(size=3000)
    weights = np.r_[np.exp(x - 0.5), np.ones(3000)]
    limit = jsd_before(np.r_[x, x], np.arange(6000) < 3000, weights=weights)
    assert_within_error(limit, compute_gaussian_jsd(1))


def test_dependent_discrete_columns_give_true_jsd():
    rng = np.random.default_rng(0)
    masses = rng.dirichlet(np.full(120, 0.3), 2)
    y = np.arange(20_000) % 2
    cells = np.where(y, *(rng.choice(120, 20_000, p=class_masses) for class_masses in masses))
    x = np.column_stack([cells // 12, cells % 12, cells // 12 + cells % 12])
    assert_within_error(jsd_before(x, y), compute_discrete_jsd(*masses))


def test_discrete_scores_with_many_levels_are_not_duplicates():
    rng = np.random.default_rng(0)
    y = np.arange(100_000) % 2
    levels = rng.normal(size=3000)
    scores = levels[np.minimum(rng.geometric(np.where(y, 0.002, 0.001)), 2999)]
    assert Sample.from_arrays(scores, y).group_duplicates().groups is None
