"""Plots of intervals that have no upper end."""

import pandas as pd
from matplotlib.figure import Figure

from seplimit.analysis.limit.result import Limit
from seplimit.estimators.ensemble.extrapolation import CurvePoint
from seplimit.reporting.plotting import draw_bars, draw_methods

OPEN_LIMIT = {"value": 0.2, "error": 0.01, "low": 0.15, "high": 1.0, "converged": False}


def test_open_top_does_not_flatten_bars():
    rows = pd.DataFrame([OPEN_LIMIT, OPEN_LIMIT | {"high": 0.3, "converged": True}])
    draw_bars(axes := Figure().subplots(), rows.assign(name=["a", "b"]), "name", "value", "JSD")
    assert 0.3 < axes.get_xlim()[1] < 0.5


def test_open_top_does_not_flatten_methods():
    rows = pd.DataFrame({"method": ["fisher"], "jsd_after": [0.25], "error": [0.01]})
    draw_methods(axes := Figure().subplots(), rows, OPEN_LIMIT)
    assert 0.26 < axes.get_xlim()[1] < 0.5


def test_open_top_does_not_flatten_learning_curve():
    curve = (CurvePoint(500, 0.1, 0.01), CurvePoint(1000, 0.16, 0.01))
    axes = Limit(events=1000, curve=curve, **OPEN_LIMIT).plot(Figure().subplots())
    assert 0.2 < axes.get_ylim()[1] < 0.5
