"""Parallel cross-fitting and its log."""

import logging
import os
import re

import problems
import pytest
from helpers import make_shifted_gaussians
from joblib import delayed

from seplimit import jsd_before
from seplimit.estimators.ensemble import cross_fitting
from seplimit.utils.parallel import run_parallel


@pytest.mark.parametrize("name", ["shift, 1", "a peak in one pair, 3 objects"])
def test_result_is_independent_of_process_count(name, monkeypatch):
    process_ids = set()

    def record_and_run(calls, process_count):
        process_ids.update(run_parallel([delayed(os.getpid)()], process_count))
        return run_parallel(calls, process_count)

    monkeypatch.setattr(cross_fitting, "MIN_ROWS_FOR_MULTIPROCESSING", 0)
    monkeypatch.setattr(cross_fitting, "MIN_ROWS_FOR_MULTIPROCESSING_WITH_PARTICLES", 0)
    x, y = problems.draw_events(name, 4000, 0)
    expected = jsd_before(x, y, threads=1)
    monkeypatch.setattr(cross_fitting, "run_parallel", record_and_run)
    assert jsd_before(x, y, threads=2) == expected
    assert process_ids and os.getpid() not in process_ids


def test_log_has_selected_learners_and_their_times(caplog):
    with caplog.at_level(logging.INFO, "seplimit"):
        jsd_before(*make_shifted_gaussians(400, [2]))
    [selection] = re.findall(r"Selected base learners: (.*)", caplog.text)
    assert "Gaussians (columns=1, capacity=0)" in selection
    seconds = dict(re.findall(r"Fitted (.*): \d+ × ([\d.]+) s", caplog.text))
    assert set(re.findall(r"\w[\w ]* \(.*?\)", selection)) < set(seconds)
    assert float(seconds["tanh network (columns=1, capacity=0)"]) > 0
