"""The sentences of an audit."""

import pytest

from seplimit.analysis.audit.records import VerdictResult, WorkingPointLead
from seplimit.analysis.audit.sentences import (
    build_advice_sections,
    format_missing_gain,
    format_reason,
    format_sculpting_lines,
)
from seplimit.stats.working_points import WorkingPoint

SIGNAL_LEAD = WorkingPointLead(4, WorkingPoint("signal", 0.5), 0.1, 0.02)
BACKGROUND_LEAD = WorkingPointLead(4, WorkingPoint("background", 0.01), 0.15, 0.4)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (VerdictResult("above_limit", "above_interval", 0.8, threshold=0.3), "ends at 0.300"),
        (
            VerdictResult("room_left", "jsd_lead", 0.2, 0.01, lead=SIGNAL_LEAD),
            "0.200 ± 0.010 bit more, and passes 1 in 50 background events at 50% signal",
        ),
        (
            VerdictResult("room_left", "working_point_lead", lead=BACKGROUND_LEAD),
            "keeps 40.0% of the signal at a background efficiency of 0.01, where",
        ),
        (VerdictResult("needs_events", "not_converged", 0.012), "would gain about 0.012 bit"),
        (VerdictResult("needs_events", "not_converged", 0.0001), "under 0.001 bit"),
        (
            VerdictResult("cannot_tell", "uncertain_gap", event_factor=2.5),
            "about 3,700 events, 3 times these",
        ),
        (VerdictResult("at_limit", "within_tolerance", excess_bits=0.03), "0.030 bit above"),
    ],
)
def test_reason_states_numbers(result, expected):
    assert expected in format_reason(result, event_count=1234)


@pytest.mark.parametrize(
    ("verdict", "rule"),
    [
        ("above_limit", "above_interval"),
        ("needs_events", "not_converged"),
        ("cannot_tell", "too_few_events"),
    ],
)
def test_reason_names_missed_structure_before_leak(verdict, rule):
    result = VerdictResult(verdict, rule, shortfall_bits=0.09, excess_bits=0.05)
    reason = format_reason(result, 1234)
    assert reason.startswith("our learners may have missed something: the score holds 0.090 bit")
    assert reason.index("whole") < reason.index("`effort=high`") < reason.index("leak")
    assert "spent" not in reason
    reason = format_reason(result, 1234, "high", has_lists=True)
    assert "effort" not in reason
    assert "whole" not in reason


@pytest.mark.parametrize(
    ("fixed", "difference", "stack_z", "expected"),
    [
        ("background", 0.03, None, ""),
        ("signal", -0.03, 4.0, ""),
        ("signal", 0.03, None, "at the working points"),
        ("background", 0.01, 4.0, "at the working points"),
        ("background", 0.03, 3.1, "in significance"),
        ("background", 0.01, 3.1, "at the working points or in significance"),
    ],
)
def test_missing_gain_names_each_measure_without_one(fixed, difference, stack_z, expected):
    point = {"classifier": "seplimit", "fixed": fixed}
    point |= {"against_best": difference, "against_best_error": 0.01}
    significance = {"bdt": {"z": 3.0, "error": 0.1}, "seplimit": {"z": stack_z, "error": 0.1}}
    clause = format_missing_gain([point], significance if stack_z else {}, "bdt")
    assert clause.removeprefix(", but with no measurable gain ") == expected


def test_empty_advice_says_what_to_do_instead():
    regions, suggestions = build_advice_sections([], [], advice_for="old", best="new")
    assert regions.notes[0].startswith("No region was found")
    assert "for old, the best score that has room left" in regions.notes[1]
    assert "Train a more flexible classifier" in suggestions.notes[0]
    [section] = build_advice_sections([], [], advice_for=None, best="new")
    assert "no score was shown to have room left" in section.notes[0]


def test_only_significant_sculpting_by_a_score_is_named():
    values = [("a", 0.2, 0.01), ("a", 0.1, 0.01), ("b", 0.02, 0.01), ("seplimit", 0.2, 0.01)]
    rows = [{"spectator": "m", "classifier": c, "jsd": v, "error": e} for c, v, e in values]
    [line] = format_sculpting_lines(rows)
    assert line.endswith("spectrum of m is sculpted by a cut on a (up to 0.200 bit).")
