"""Failure codes in a score are treated as NaN, and other extreme values keep their rank."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from seplimit.analysis.audit.metrics import ClassifierMetrics
from seplimit.analysis.audit.sentinels import find_sentinels
from seplimit.data.sample import Sample

Y = np.arange(4000) % 2 == 1
LOGITS = np.random.default_rng(0).normal(2.0 * Y - 1)
UNIFORM = np.random.default_rng(1).random(len(Y))
SAMPLE = Sample.from_arrays(UNIFORM, Y)


def compute_metrics(scores):
    return ClassifierMetrics("bdt", scores, SAMPLE)


def assert_same_ranking(actual, expected):
    np.testing.assert_array_equal(actual.ranking.roc_steps, expected.ranking.roc_steps)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("scores", "sentinel"),
    [
        (LOGITS, -999),
        (LOGITS, 9999),
        (LOGITS, np.float32(-99.9)),
        (LOGITS, 1e6),
        (LOGITS, -np.finfo(float).max),
        (LOGITS.round(), -100),
        (expit(LOGITS), -2),
        (np.tanh(LOGITS), 2),
        (1.0 * (LOGITS > 0), -999),
    ],
)
def test_sentinel_ranks_as_nan(scores, sentinel, sign):
    has_failed = UNIFORM < 0.2
    actual = compute_metrics(np.where(has_failed, sentinel, sign * scores))
    assert actual.is_flipped == (sign < 0)
    assert_same_ranking(actual, compute_metrics(np.where(has_failed, np.nan, sign * scores)))


@given(st.floats(0, 0.8), st.floats(0, 0.8), st.sampled_from([-999, 999]), st.sampled_from([1, -1]))
def test_failure_rates_do_not_change_direction(signal_rate, background_rate, sentinel, sign):
    has_failed = np.where(Y, signal_rate, background_rate) > UNIFORM
    actual = compute_metrics(np.where(has_failed, sentinel, sign * LOGITS))
    assert actual.is_flipped == (sign < 0)
    np.testing.assert_array_equal(np.isnan(actual.scores), has_failed)


def test_several_sentinels_are_named_in_note():
    scores = np.select([UNIFORM < 0.1, UNIFORM < 0.2], [-999, -998], -LOGITS)
    assert "-999 and -998 in bdt" in compute_metrics(scores).notes[0]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("epsilon", [0, 1e-15])
def test_saturated_logits_keep_rank(epsilon, sign):
    probabilities = np.select([LOGITS > 2.5, LOGITS < -2.5], [1, 0], expit(LOGITS))
    actual = compute_metrics(sign * logit(probabilities.clip(epsilon, 1 - epsilon)))
    assert not np.isnan(actual.scores).any()
    assert_same_ranking(actual, compute_metrics(probabilities))


@pytest.mark.parametrize(
    "scores",
    [
        LOGITS.round(),
        np.exp(5 * LOGITS),
        10.0 ** np.sign(LOGITS.round()),
        np.where(UNIFORM < 0.3 * Y, 0, np.roll(UNIFORM, 1) + 5),
    ],
    ids=["integers", "heavy tail", "three levels", "only the point mass separates"],
)
def test_ordinary_score_has_no_sentinel(scores):
    assert find_sentinels(scores, SAMPLE) == []
