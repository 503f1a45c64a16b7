"""Feature selection by backward elimination."""

import numpy as np
import problems
from helpers import make_shifted_gaussians

from seplimit import select


def test_select_finds_interacting_pair():
    selection = select(*problems.draw_events("XOR + 20 noise", 4000, 0))
    assert selection.selected == [0, 1]
    assert set(selection.to_frame()["reason"][2:]) == {"noise"}


def test_select_reports_reasons():
    x, y = make_shifted_gaussians(5000, [1.5, 1, 0])
    x["copy"] = 2 * x["x1"]
    x["smeared"] = x["x1"] + np.random.default_rng(1).normal(size=len(y))
    reasons = select(x, y).to_frame()["reason"].tolist()
    assert reasons == ["kept", "kept", "noise", "redundant: copy of x1", "redundant"]
