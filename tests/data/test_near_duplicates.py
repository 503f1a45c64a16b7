"""Oversampling that leaves no exact duplicates."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_within_error
from scipy.spatial import cKDTree

from seplimit import InputError, jsd_before
from seplimit.data.sample import Sample


def oversample_by_smote(rng, source_count, row_count, column_count):
    sources = rng.normal(size=(source_count, column_count))
    start = rng.integers(source_count, size=row_count)
    end = cKDTree(sources).query(sources, 6)[1][start, rng.integers(1, 6, row_count)]
    return sources[start] + rng.random((row_count, 1)) * (sources[end] - sources[start])


def oversample_by_smearing(rng, source_count, copy_count, column_count, width):
    repeated = np.repeat(rng.normal(size=(source_count, column_count)), copy_count, axis=0)
    return rng.normal(repeated, width)


def make_sample(signal, background):
    x = np.vstack([signal, background])
    return Sample.from_arrays(x, np.arange(len(x)) < len(signal))


@pytest.mark.parametrize(("column_count", "decimals"), [(4, 15), (10, 4), (10, 3), (3, 4)])
def test_smote_is_refused(column_count, decimals):
    rng = np.random.default_rng(0)
    signal = oversample_by_smote(rng, 300, 3000, column_count)
    sample = make_sample(signal.round(decimals), rng.normal(size=signal.shape).round(decimals))
    with pytest.raises(InputError, match=r"SMOTE.*groups"):
        sample.group_duplicates()
    assert len(sample.group_duplicates(strict=False).y) == 6000


@pytest.mark.parametrize(
    ("source_count", "copy_count", "column_count"),
    [(30, 100, 5), (30, 100, 2), (15, 200, 8), (30, 500, 5)],
)
def test_large_smeared_clusters_are_refused(source_count, copy_count, column_count):
    rng = np.random.default_rng(0)
    signal = oversample_by_smearing(rng, source_count, copy_count, column_count, 0.02)
    with pytest.raises(InputError, match="groups"):
        make_sample(signal, rng.normal(size=(3000, column_count))).group_duplicates()


def test_separated_classes_on_a_curve_are_not_refused():
    signal, background = np.random.default_rng(0).normal([[[5]], [[0]]], 1, (2, 3000, 1))
    groups = make_sample(*(np.c_[t, t**3] for t in (signal, background))).group_duplicates().groups
    assert groups is None or np.bincount(groups).max() < 30


def test_clusters_shared_by_both_classes_are_not_refused():
    x = oversample_by_smearing(np.random.default_rng(0), 30, 200, 5, 0.02)
    assert make_sample(x[::2], x[1::2]).group_duplicates().groups is None


@pytest.mark.parametrize("decimals", [1, 2, 3, 15])
@pytest.mark.parametrize("column_count", [2, 3])
def test_independent_rounded_events_are_not_refused(column_count, decimals):
    rng = np.random.default_rng(0)
    for class_size in [55] * 10 + [100] * 5 + [1000]:
        x = rng.normal(size=(2, class_size, column_count)).round(decimals)
        groups = make_sample(*x).group_duplicates().groups
        assert groups is None or np.bincount(groups).max() < 10


def test_overlapping_clusters_are_refused_until_groups_are_given(run_command, tmp_path):
    x = oversample_by_smearing(np.random.default_rng(0), 1000, 3, 4, 0.08)
    x = pd.DataFrame(x, columns=[*"abcd"])
    y = np.arange(3000) < 1500
    with pytest.raises(InputError, match=r"near-duplicates.*`groups`"):
        jsd_before(x, y)
    collisions = np.arange(3000) // 3
    limit = jsd_before(x, y, groups=collisions)
    assert_within_error(limit, 0)
    x.assign(y=y, collision=collisions).to_parquet(tmp_path / "events.parquet")
    result = run_command("limit", tmp_path / "events.parquet", "--label=y", "--group=collision")
    assert result["value"] == limit.value


def test_events_on_curve_or_parallel_lines_are_not_refused():
    rng = np.random.default_rng(0)
    y = np.arange(20_000) % 2
    a, b = rng.normal(size=(2, 20_000))
    for columns in ([a, np.sin(5 * a)], [rng.integers(100, size=20_000) + 1e-4 * a, b]):
        groups = Sample.from_arrays(np.transpose(columns), y).group_duplicates().groups
        assert groups is None or np.bincount(groups).max() < len(y) / 200  # too small to matter
