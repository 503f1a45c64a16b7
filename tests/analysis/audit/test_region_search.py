"""Regions: where a score loses."""

import numpy as np
import pytest
from helpers import make_shifted_gaussians

import seplimit


@pytest.mark.parametrize("true_cut", ["eta > 1", "channel == 'ee'", "eta != eta"])
def test_region_matches_events_with_shuffled_score(true_cut, tmp_path):
    x, y = make_shifted_gaussians(4000, [2, 0])
    rng = np.random.default_rng(1)
    x = x.set_axis(["pt", "eta"], axis=1).assign(channel=rng.choice(["ee", "eμ", "μμ", "ττ"], 4000))
    x.loc[rng.random(4000) < 0.15, "eta"] = np.nan
    is_shuffled = x.eval(true_cut, engine="python").to_numpy()
    scores = np.where(is_shuffled, rng.permutation(x["pt"]), x["pt"])
    audit = seplimit.audit(x, y, scores, threads=1)

    region = audit.regions[0]
    x.assign(y=y).to_parquet(path := tmp_path / "events.parquet")
    passes = np.isin(
        np.arange(4000), seplimit.read_events(path, label="y", cut=region["cut"]).entry
    )
    assert is_shuffled[passes].mean() > 0.85
    assert passes[is_shuffled].mean() > 0.7
    assert region["share_of_events"] == pytest.approx(passes.mean(), abs=0.03)
    assert region["share"] > 0.5
    stack_lead = audit.rows[-1]["against_best"]
    assert region["share"] * stack_lead == pytest.approx(
        region["gain"], abs=3 * region["gain_error"]
    )
