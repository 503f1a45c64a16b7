"""Verdicts on synthetic measurements in ten subsets."""

import numpy as np
import pytest

from seplimit.paper.study_results import StudyResults
from seplimit.paper.verdicts import build_verdict_table


def make_study(
    name, before, after, *, scatter=0.002, event_count=5_000_000, synthetic=False, limits=()
):
    """`before`, `after` and `limits` (low, high, converged) have an entry for each step."""
    before, after = np.broadcast_arrays(np.atleast_1d(before), after)
    rows = {"ksg": [], "networks": [], "limits": []}
    for step, (step_before, step_after) in enumerate(zip(before, after, strict=True), 1):
        for subset, noise in enumerate(np.linspace(-scatter, scatter, 10) * (-1) ** step, 1):
            key = {"step": step, "subset": subset}
            rows["ksg"].append(key | {"jsd_before": step_before + noise})
            rows["networks"].append(key | {"jsd_after": step_after, "auc": 0.78, "rejection": []})
    for low, high, converged in limits:
        interval = {"limit": (low + high) / 2, "low": low, "high": high, "converged": converged}
        rows["limits"].append(interval | {"objects": [], "giveaways": [], "notes": []})
    return StudyResults(
        name=name,
        dataset="events",
        origin="test events",
        synthetic=synthetic,
        generator=None,
        prefixes=False,
        is_paper_study=True,
        scores=[],
        labels=["step"] * len(before),
        variables=[[*"abcdefg"]],
        source={"events": event_count},
        stages={stage: {"rows": stage_rows} for stage, stage_rows in rows.items()},
    )


def get_verdict(claim, *studies):
    [row] = [row for row in build_verdict_table(*studies).rows if claim in row["claim"]]
    return row["verdict"]


@pytest.mark.parametrize(
    ("claim", "before", "after", "options", "expected"),
    [
        ("tracks", 0.22, 0.20, {}, "agrees"),
        ("tracks", 0.22, 0.15, {}, "disagrees"),
        ("tracks", 0.22, 0.15, {"scatter": 0.2}, "cannot tell"),
        ("never exceeds", 0.22, 0.20, {}, "agrees"),
        ("never exceeds", 0.16, 0.20, {}, "disagrees"),
        ("Tables II and III", 0.22, 0.19, {}, "agrees"),
        ("Tables II and III", 0.19, 0.19, {}, "disagrees"),
        ("Tables II and III", 0.19, 0.17, {"event_count": 60_000}, "agrees"),  # on the AUC alone
        ("Tables II and III", 0.22, 0.19, {"synthetic": True}, "cannot tell"),
        ("fit their AUCs", 0.22, 0.19, {}, "disagrees"),  # 0.15 bit is too low for an AUC of 0.78
        ("under the limit", 0.22, 0.19, {"limits": [(0.20, 0.23, True)]}, "agrees"),
        ("under the limit", 0.22, 0.19, {"limits": [(0.17, 0.20, True)]}, "disagrees"),
        ("under the limit", 0.22, 0.19, {"limits": [(0.10, 0.12, False)]}, "cannot tell"),
        ("under the limit", 0.22, 0.19, {"limits": [(0.10, 0.40, True)]}, "cannot tell"),
    ],
)
def test_verdicts_on_higgs_masses(claim, before, after, options, expected):
    assert get_verdict(claim, make_study("higgs_high", before, after, **options)) == expected


@pytest.mark.parametrize(
    ("gain", "scatter", "last_limit", "expected"),
    [
        (0.0, 0.002, None, "agrees"),
        (0.05, 0.002, None, "disagrees"),
        (0.05, 0.2, None, "cannot tell"),
        (0.0, 0.2, (0.84, 0.87, True), "agrees"),
        (0.0, 0.2, (0.84, 0.95, False), "cannot tell"),
        (0.0, 0.002, (0.88, 0.90, True), "disagrees"),
    ],
)
def test_redundancy_verdict(gain, scatter, last_limit, expected):
    limits = [(0.83, 0.86, True)] * 4 + [last_limit] if last_limit else ()
    before = [0.49, 0.72, 0.85, 0.85, 0.85 + gain]
    study = make_study("gaussian_redundant", before, 0.5, scatter=scatter, limits=limits)
    if scatter > 0.1:  # steps 3 and 5 would otherwise scatter together
        for row in study.stages["ksg"]["rows"][-10:]:
            row["jsd_before"] = 2 * before[-1] - row["jsd_before"]
    assert get_verdict("Redundant", study) == expected


@pytest.mark.parametrize(
    ("after", "expected"),
    [([0.2, 0.4], "agrees"), ([0.2, 0.6], "disagrees"), ([0.5, 0.5], "cannot tell")],
)
def test_undertraining_verdict(after, expected):
    assert get_verdict("Undertraining", make_study("gaussian_undertrained", 0.5, after)) == expected


def test_counterexample_refutes_claim_and_is_quoted():
    supporting = make_study("higgs_high", 0.22, 0.19)
    refuting = make_study("higgs_all", 0.1, 0.2, synthetic=True)
    table = build_verdict_table(supporting, refuting)
    assert table.rows[1]["verdict"] == "disagrees"
    assert table.rows[1]["measured"].endswith("the networks exceed it in 1 of 2 tests.")
    first, second = table.sections[1].rows
    assert [*first.values()][:2] == ["synthetic HIGGS, all variables", "+0.100 ± 0.001"]
    assert (first["verdict"], second["verdict"]) == ("disagrees", "agrees")


def test_undecided_claims_say_why():
    rows = build_verdict_table(make_study("higgs_high", 0.22, 0.19, synthetic=True)).rows
    assert rows[3]["measured"] == "No study in this run tests it."
    assert rows[4]["measured"] == "Published numbers cannot be judged on synthetic events."
