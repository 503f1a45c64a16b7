"""The limit on slices of the UCI simulations, in the directory that SEPLIMIT_UCI names."""

import os
from pathlib import Path

import numpy as np
import pytest

import seplimit


def read_uci_events(file_name):
    path = Path(os.environ.get("SEPLIMIT_UCI", ""), file_name)
    if not path.exists():
        pytest.skip(f"SEPLIMIT_UCI has no {file_name}")
    events = seplimit.read_events(path, label=0, events=60_000)
    return events.x, events.y


def test_higgs_classifier_reaches_floor_on_test_events():
    x, y = read_uci_events("HIGGS.csv.gz")
    is_training = np.random.default_rng(0).random(len(y)) < 0.4
    limit = seplimit.jsd_before(x[is_training], y[is_training], threads=1)
    assert limit.floor >= 0.25
    assert not limit.converged
    assert len(limit.objects) == 6
    assert seplimit.jsd_before(x, y, method="ksg").value < limit.floor
    scores = limit.classifier.decision_function(x[~is_training])
    test_jsd = seplimit.jsd_after(scores, y[~is_training])
    assert test_jsd.value > limit.floor - 3 * np.hypot(limit.error, test_jsd.error)


def test_susy_limit_does_not_fall_with_more_variables():
    x, y = read_uci_events("SUSY.csv.gz")
    low_level = seplimit.jsd_before(x.iloc[::2, :8], y[::2], threads=1)
    all_variables = seplimit.jsd_before(x.iloc[::2], y[::2], threads=1)
    assert all_variables.high >= max(0.355, low_level.value)
