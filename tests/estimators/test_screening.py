"""The screen for dependences."""

import numpy as np
import problems
import pytest

from seplimit.data.splitting import Splitter
from seplimit.data.weights import balance_weights
from seplimit.estimators.ensemble import screening


def find_column_sets(x, y, weights=None, groups=None):
    rng = np.random.default_rng(0)
    splitter = Splitter.from_labels(y, groups, rng)
    ranks = dict(enumerate(np.float32(x.T)))
    dependences = screening.find_dependences(ranks, y, balance_weights(y, weights), splitter, rng)
    return {dependence.columns for dependence in dependences}


def compute_parity(x):
    return np.sign(x[:, :3] - 0.5).prod(axis=1)


def test_screen_finds_only_parity_columns():
    x, y = problems.draw_events("parity of 5 + 5 noise", 4000, 0)
    assert find_column_sets((x + 1) / 2, y) == {(0, 1, 2, 3, 4)}


@pytest.mark.parametrize("max_event_count", [400, 20_000])
@pytest.mark.parametrize("has_parity", [False, True])
def test_screen_counts_near_duplicates_once(has_parity, max_event_count, monkeypatch):
    monkeypatch.setattr(screening, "MAX_JOINT_EVENT_COUNT", max_event_count)
    rng = np.random.default_rng(0)
    x = rng.random((400, 4))
    y = compute_parity(x) > 0 if has_parity else rng.random(400) < 0.5
    groups = np.repeat(np.arange(400), 10)
    column_sets = find_column_sets(rng.normal(x[groups], 1e-3), y[groups], groups=groups)
    assert column_sets == ({(0, 1, 2)} if has_parity else set())


@pytest.mark.parametrize("is_swapped", [False, True])
def test_screen_finds_weak_reweighting_of_same_events(is_swapped):
    x = np.random.default_rng(0).random((1000, 4))
    weights = np.append(np.ones(1000), 1 + 0.05 * compute_parity(x))
    y = np.repeat([not is_swapped, is_swapped], 1000)
    groups = np.tile(np.arange(1000), 2)
    assert find_column_sets(x[groups], y, weights, groups) == {(0, 1, 2)}


def test_screen_uses_all_rows_of_group():
    rng = np.random.default_rng(0)
    x = rng.random((2000, 4))
    y = rng.random(2000) < 0.5 + 0.2 * compute_parity(x)
    assert find_column_sets(x, y, groups=np.arange(2000) // 20) == {(0, 1, 2)}
