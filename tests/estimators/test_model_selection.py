"""Levels of effort, selection on a part of the sample, and the reported four-vectors."""

import logging
import re

import numpy as np
import problems
import pytest
from helpers import assert_within_error, compute_gaussian_jsd, make_shifted_gaussians

from seplimit import InputError, jsd_before
from seplimit.estimators.ensemble import cross_fitting
from seplimit.estimators.ensemble.effort import EFFORT_SETTINGS


def test_floor_rises_with_effort():
    x, y = problems.draw_events("tanh network, 16", 6000, 0)
    low, high = (jsd_before(x, y, effort=effort).floor for effort in ("low", "high"))
    assert low < high < problems.compute_true_jsd("tanh network, 16", 100_000)


@pytest.mark.parametrize(("parameter", "value"), [("effort", "medium"), ("device", "cuda")])
def test_unknown_setting_is_rejected(parameter, value):
    with pytest.raises(InputError, match=f"{parameter}.*{value}"):
        jsd_before(*make_shifted_gaussians(100, [1.0]), **{parameter: value})


def test_large_sample_is_selected_on_a_part_and_fitted_whole(monkeypatch, caplog):
    settings = EFFORT_SETTINGS["normal"]._replace(selection_size=500)
    monkeypatch.setitem(EFFORT_SETTINGS, "normal", settings)
    row_counts = []
    fit_model = cross_fitting.fit_model

    def record_and_fit(arguments):
        row_counts.append(len(arguments.training.y))
        return fit_model(arguments)

    monkeypatch.setattr(cross_fitting, "fit_model", record_and_fit)
    with caplog.at_level(logging.INFO, "seplimit"):
        limit = jsd_before(*make_shifted_gaussians(5000, [2.0]))
    assert (row_counts[0], max(row_counts)) == (500, 4000)
    assert re.search("Selected base learners: .*Gaussians", caplog.text)
    assert_within_error(limit, compute_gaussian_jsd(2.0))


def test_nameless_four_vectors_are_reported_only_if_useful():
    x, y = problems.draw_events("a peak in one pair, 3 objects", 3000, 0)
    unrelated_y = x.iloc[:, 1] + np.random.default_rng(0).normal(size=len(x)) > 0
    assert len(jsd_before(x.to_numpy(), y).objects) == 3
    assert jsd_before(x.to_numpy(), unrelated_y).objects == ()
    assert len(jsd_before(x, unrelated_y).objects) == 3
