"""The rules behind the verdicts."""

import math
from dataclasses import replace

import numpy as np
import pytest
from helpers import make_shifted_gaussians
from sklearn.ensemble import RandomForestClassifier

import seplimit
from seplimit.analysis.audit.metrics import ClassifierMetrics
from seplimit.analysis.audit.records import STACK_NAME
from seplimit.analysis.audit.verdict import decide_verdict
from seplimit.data.sample import Sample
from seplimit.estimators.ensemble.cross_fitting import CrossFitter
from seplimit.estimators.ensemble.extrapolation import estimate_limit
from seplimit.estimators.ensemble.prepared_sample import PreparedSample

X, Y = make_shifted_gaussians(10_000, [1, 1])


def make_decider(x, y):
    """Return a function that decides for a score, after replacing fields of the limit."""
    sample = Sample.from_arrays(x, y).group_duplicates()
    prepared = PreparedSample(sample, 0)
    estimate = estimate_limit(CrossFitter(prepared, 1))
    out_of_fold = estimate.out_of_fold
    stack = ClassifierMetrics(STACK_NAME, out_of_fold.logits, sample, out_of_fold.floor)

    def decide(scores, **changes):
        score = ClassifierMetrics("score", np.asarray(scores), sample)
        return decide_verdict(score, stack, replace(estimate, **changes), [], prepared)

    return decide


@pytest.fixture(scope="module")
def decide():
    return make_decider(X, Y)


def test_optimal_score_needs_events_while_limit_rises(decide):
    result = decide(X.sum(axis=1), converged=False, doubling_gain=0.012)
    assert (result.verdict, result.bits) == ("needs_events", 0.012)


def test_wide_interval_is_not_at_limit(decide):
    result = decide(X.sum(axis=1), high=0.36)
    assert (result.verdict, result.rule) == ("cannot_tell", "uncertain_gap")


@pytest.mark.parametrize("converged", [True, False])
def test_overtrained_score_is_above_limit(decide, converged):
    scores = RandomForestClassifier(3, random_state=0).fit(X, Y).predict_proba(X)[:, 1]
    assert decide(scores, converged=converged).verdict == "above_limit"
    assert decide(scores, converged=False, high=1.0).excess_bits > 0.1


@pytest.mark.parametrize("high", [0.4, 1.0])
def test_stack_shortfall_is_reported_only_before_convergence(decide, high):
    scores = RandomForestClassifier(3, random_state=0).fit(X, Y).predict_proba(X)[:, 1]
    result = decide(scores, converged=False, high=high)
    assert result.verdict == ("needs_events" if high == 1 else "above_limit")
    assert result.shortfall_bits > 0.1
    assert not decide(scores, converged=True, high=high).shortfall_bits
    assert not decide(X.sum(axis=1), converged=False, high=high).shortfall_bits


def test_mass_peak_has_no_gap_but_leaves_room():
    y = np.arange(4000) % 2
    mass = np.random.default_rng(0).normal(125, np.where(y, 2, 10))
    audit = seplimit.audit(mass, y, mass)
    assert audit.verdict == "room_left"
    assert audit.reason.startswith("a cut on the score leaves")
    assert abs(audit.gap) < 3 * audit.gap_error


def test_small_sample_gets_sufficient_event_factor():
    x, y = make_shifted_gaussians(100, [0.5] * 8)
    result = make_decider(x, y)(x.sum(axis=1))
    assert (result.verdict, result.rule) == ("cannot_tell", "too_few_events")
    larger_sample = make_shifted_gaussians(100 * math.ceil(result.event_factor), [0.5] * 8)
    assert seplimit.jsd_before(*larger_sample, threads=1).high < 1
