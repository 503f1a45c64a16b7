"""A sample of `events` rows stands for the whole file."""

import numpy as np
import pandas as pd
import pytest

from seplimit import read_events

RNG = np.random.default_rng(0)
PROCESS = RNG.choice(["ttH", "ttbar", "wjets"], 2000)
FRAME = pd.DataFrame({"x": RNG.normal(size=2000), "w": RNG.normal(1, 1, 2000), "y": PROCESS})


@pytest.fixture
def path(tmp_path):
    FRAME.to_parquet(tmp_path / "events.parquet")
    return tmp_path / "events.parquet"


@pytest.mark.parametrize("weight", ["w", None])
def test_sample_weights_sum_to_class_yields(path, weight):
    events = read_events(path, label="y", signal_label="ttH", weight=weight, cut="x>0", events=200)
    passing = FRAME[FRAME["x"] > 0]
    weights = passing["w"] if weight else np.ones(len(passing))
    expected = np.bincount(passing["y"] == "ttH", weights)
    np.testing.assert_allclose(np.bincount(events.y, events.weights), expected)
    factors = events.weights / (FRAME["w"][events.entry] if weight else 1)
    assert len(np.unique(np.round(factors, 9))) == 2
    assert f"Sampled 200 of {len(passing):,} events" in events.notes[-1]


def test_complete_sample_is_not_scaled(path):
    assert read_events(path, label="y", signal_label="ttH", events=2000).weights is None
