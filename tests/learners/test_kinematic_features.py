"""What the kinematic learners add to the limit."""

import numpy as np
import pandas as pd
import problems
from hypothesis import given, settings
from hypothesis import strategies as st

import seplimit


def test_limit_and_its_classifier_capture_resonance():
    name = "a 4 GeV peak in any pair, 5 objects"
    limit = seplimit.jsd_before(*problems.draw_events(name, 6000, 0), threads=1)
    assert limit.low < problems.compute_true_jsd(name, 400_000) < limit.high < limit.low + 0.12
    assert limit.objects == tuple(f"jet_{number}" for number in range(1, 6))
    assert "jet_5" in str(limit)
    x, y = problems.draw_events(name, 20_000, 1)
    test_jsd = seplimit.jsd_after(limit.classifier.decision_function(x), y)
    assert test_jsd.value > limit.floor - 3 * np.hypot(limit.error, test_jsd.error)


def test_select_keeps_resonant_pair():
    x, y = problems.draw_events("a peak in one pair, 3 objects", 4000, 0)
    selected = seplimit.select(x, y, threads=1).selected
    assert selected == ["pt1", "eta1", "phi1", "pt3", "eta3", "phi3"]


@settings(max_examples=6)
@given(st.integers(0, 99), st.sampled_from([np.nan, np.inf, -999, 0, 1e300]), st.floats(0, 1))
def test_limit_accepts_arbitrary_values_in_particle_columns(seed, special_value, fraction):
    rng = np.random.default_rng(seed)
    is_special = rng.random((120, 6)) < fraction * rng.random(6)
    x = np.where(is_special, special_value, rng.normal(size=(120, 6)))
    table = pd.DataFrame(x, columns=["pt1", "eta1", "phi1", "px2", "py2", "pz2"])
    assert abs(seplimit.jsd_before(table, np.arange(120) % 2).value) < 0.2
