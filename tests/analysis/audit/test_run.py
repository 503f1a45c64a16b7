"""The audit from input to result."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from audit import draw_narrow_peak_events, draw_tagger_events
from helpers import compute_gaussian_jsd, make_shifted_gaussians
from scipy import stats

import seplimit
from seplimit import InputError


def get_verdicts(audit):
    return {row["classifier"]: row["verdict"] for row in audit.rows}


@pytest.fixture(scope="module")
def audit():
    x, y = make_shifted_gaussians(10_000, [1, 1])
    table = x.assign(partial=x["x1"], optimal=x["x1"] + x["x2"], negated=-x["x2"])
    files = np.where(y, "signal", np.where(x["x1"] > 0, "hard", "soft"))
    return seplimit.audit(table, y, ["partial", "optimal", "negated"], files=files, threads=1)


def test_optimal_score_is_at_limit_and_advice_is_for_another(audit):
    assert (audit.best, audit.verdict) == ("optimal", "at_limit")
    assert audit.gap_error < audit.before.error
    assert audit.advice_for == max(audit.rows[:3:2], key=lambda row: row["jsd"])["classifier"]
    assert (
        audit.suggestions[0]["expression"] == {"partial": "x2", "negated": "x1"}[audit.advice_for]
    )
    for row in audit.rows[1::2]:
        assert row["auc"] == pytest.approx(stats.norm.cdf(1), abs=0.015)
        efficiency = audit.curves[row["classifier"]].background_efficiency(0.5)
        assert efficiency == pytest.approx(stats.norm.sf(2**0.5), abs=0.015)


def test_scores_are_compared_and_are_not_variables(audit):
    assert list(get_verdicts(audit).values()) == ["room_left", "at_limit", "room_left", None]
    assert audit.before.classifier.encoding.names == ("x1", "x2")
    assert [row["flipped"] for row in audit.rows] == [False, False, True, False]
    expected = compute_gaussian_jsd(1) - compute_gaussian_jsd(2**0.5)
    for row in audit.rows[::2]:
        assert abs(row["against_best"] - expected) < 3 * row["against_best_error"]


def test_default_working_points_match_exact_values(audit):
    at_50, at_10, at_1 = (row for row in audit.working_points if row["classifier"] == "partial")
    assert (at_10["signal_efficiency"], at_1["background_efficiency"]) == (0.1, 0.01)
    assert abs(at_50["rejection"] - 1 / stats.norm.sf(1)) < 3 * at_50["rejection_error"]
    expected_ratio = stats.norm.sf(2**0.5) / stats.norm.sf(1)
    assert abs(at_50["ratio"] - expected_ratio) < 3 * at_50["ratio_error"]
    assert abs(at_1["signal_efficiency"] - stats.norm.sf(stats.norm.isf(0.01) - 1)) < 0.04


def test_rejection_by_background_file(audit):
    rows = {
        row["file"]: row
        for row in audit.backgrounds
        if (row["classifier"], row["at"]) == ("partial", 0.5)
    }
    assert abs(rows["hard"]["efficiency"] - 2 * stats.norm.sf(1)) < 3 * rows["hard"]["error"]
    assert (rows["hard"]["share"], rows["soft"]["rejection"]) == (1, None)
    assert sum(row["events"] for row in audit.yields) == 10_000


def test_loss_in_far_tail_leaves_room():
    x, y, exact = draw_tagger_events(30_000, np.random.default_rng(0))
    audit = seplimit.audit(x, y, {"tagger": x["a"], "exact": exact}, threads=1)
    assert get_verdicts(audit) == {"tagger": "room_left", "exact": "at_limit", "seplimit": None}
    assert audit.rows[0]["against_best"] > -0.02
    tagger_point, _, stack_point = audit.working_points[-3:]
    assert tagger_point["signal_efficiency"] < 0.1 < 0.3 < stack_point["signal_efficiency"]


def test_missed_narrow_peak_leaves_room():
    x, y, exact = draw_narrow_peak_events(10_000, np.random.default_rng(0))
    verdicts = get_verdicts(seplimit.audit(x, y, {"pt": x["jet_1_pt"], "exact": exact}, threads=1))
    assert verdicts["pt"] == "room_left"
    assert verdicts["exact"] not in ("room_left", "above_limit")


@pytest.mark.parametrize("value", [0.3, np.nan])
def test_constant_score_is_reported_without_rounding_noise(value):
    x, y = make_shifted_gaussians(700, [1, 1], signal_fraction=0.3)
    scores = np.full(len(y), value)
    text = str(seplimit.audit(x, y, scores, weights=1 + x["x1"] ** 2, significance=True))
    assert "'score' is constant" in text
    assert not re.search(r"\.\d{6}|e-\d", text)
    assert "constant" in str(seplimit.jsd_after(scores, y))


def test_score_rounded_in_one_class_is_compared_at_coarser_precision():
    x, y = make_shifted_gaussians(2000, [1])
    rounded = x["x1"].round(1).to_numpy()
    audit = seplimit.audit(x, y, np.where(y, rounded, x["x1"]))
    assert audit.after == seplimit.jsd_after(rounded, y)
    assert any("score" in note for note in audit.notes)


EDGE_CASES = {
    "constant score": lambda x, y, rng: {"score": np.ones(len(y))},
    "undefined and infinite values": lambda x, y, rng: {
        "x": x.mask(x > 1).mask(x < -1, -np.inf),
        "score": x["x2"].mask(x["x2"] < 0).mask(x["x2"] > 1, np.inf),
    },
    "constant variables": lambda x, y, rng: {"x": 0 * x},
    "perfect separation": lambda x, y, rng: {"x": x.assign(x1=y)},
    "negative weights": lambda x, y, rng: {"weights": rng.choice([1, 1, 1, -1], len(y))},
    "groups": lambda x, y, rng: {"groups": np.arange(len(y)) // 3},
    "twenty events": lambda x, y, rng: {"x": x[:20], "y": np.arange(20) % 2, "score": "x2"},
    "column index": lambda x, y, rng: {"x": x.to_numpy(), "y": pd.Series(y)[::-1], "score": 1},
}


@pytest.mark.parametrize("case", EDGE_CASES)
def test_audit_edge_cases_return_finite_values(case):
    x, y = make_shifted_gaussians(500, [2, 0.3])
    arguments = {"x": x, "y": y, "score": x["x2"].to_numpy()}
    arguments |= EDGE_CASES[case](x, y, np.random.default_rng(0))
    files = np.arange(len(arguments["y"])) % 2
    audit = seplimit.audit(**arguments, significance=True, files=files)
    json.dumps(audit.to_dict(), allow_nan=False)
    assert "nan" not in str(audit).split()
    assert np.isfinite(audit.held_out).all()
    assert "<svg" in audit._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": ["x1", "x3"]}, "unknown score column 'x3'"),
        ({"score": ["x1", "x2"]}, "no variable besides"),
        ({"score": []}, "0 scores; expected 1 to 20"),
        ({"score": np.ones((100, 2))}, "2 columns"),
        ({"score": [0.5] * 99}, "100 events"),
        ({"score": {"seplimit": np.ones(100)}}, "another name"),
        ({"signal_efficiency": 50}, "`signal_efficiency=50`"),
        ({"background_uncertainty": 0.1}, "requires `significance=True`"),
        ({"background_uncertainty": 10, "significance": True}, "0.1 for 10%"),
        ({"seed": -1}, "`seed=-1`"),
    ],
)
def test_invalid_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        seplimit.audit(*make_shifted_gaussians(100, [1, 1]), **{"score": "x1"} | options)
