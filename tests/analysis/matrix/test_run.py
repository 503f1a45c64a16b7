"""The matrix on three Gaussian classes, whose pairs have exact JSDs."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import compute_gaussian_jsd
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from seplimit import InputError, audit, compute_jsd_matrix
from seplimit.analysis.matrix.class_scores import extract_log_scores, parse_class_scores
from seplimit.data.labels import encode_classes

MEANS = {"gluon": (0, 0), "top": (2, 0), "$W$": (0, 1.5)}
LABELS = np.resize(list(MEANS), 3000)
EVENTS = pd.DataFrame(np.random.default_rng(0).normal([MEANS[label] for label in LABELS]))
EVENTS.columns = ["a", "b"]
# The exact posterior from `a` alone: optimal for gluon against top, and blind to the W.
LOGITS = np.column_stack([mean * EVENTS["a"] - mean**2 / 2 for mean, _ in MEANS.values()])
PROBABILITIES = dict(zip(MEANS, softmax(LOGITS, axis=1).T, strict=True))


@pytest.fixture(scope="module")
def matrix():
    frame = EVENTS.assign(p_top=PROBABILITIES["top"])
    scores = PROBABILITIES | {"top": "p_top"}
    return compute_jsd_matrix(frame, LABELS, scores, threads=1)


def test_pairs_match_exact_jsds(matrix):
    assert matrix.classes == ["$W$", "gluon", "top"]
    assert len(matrix.rows) == 3
    for row in matrix.rows:
        distance = np.linalg.norm(np.subtract(MEANS[row["first"]], MEANS[row["second"]]))
        assert abs(row["value"] - compute_gaussian_jsd(distance)) < 3 * row["error"]
        assert row["low"] <= row["value"] <= row["high"]


def test_verdicts_name_the_confused_pairs(matrix):
    w_gluon, w_top, gluon_top = matrix.rows
    assert w_gluon["verdict"] == w_top["verdict"] == "room_left"
    assert abs(w_gluon["after"]) < 0.01
    assert gluon_top["verdict"] in ("at_limit", "cannot_tell")
    assert abs(gluon_top["after"] - compute_gaussian_jsd(2)) < 3 * gluon_top["after_error"]
    assert str(matrix).startswith(
        "The scores have room left on 2 of 3 pairs, most on $W$ against g"
    )


def test_pair_equals_audit(matrix):
    mask = LABELS != "$W$"
    ratio = PROBABILITIES["gluon"] / PROBABILITIES["top"]
    expected = audit(EVENTS[mask], LABELS[mask], ratio[mask], signal_label="gluon", threads=1)
    row = matrix.rows[-1]
    assert (row["value"], row["high"]) == (expected.before.value, expected.before.high)
    assert (row["after"], row["verdict"]) == (expected.after.value, expected.verdict)


def test_array_columns_follow_scikit_learn_or_flags():
    x = EVENTS[:600]
    labels = LABELS[:600].astype("<U5")
    labels[labels == "$W$"] = "W"  # which scikit-learn sorts before the lower-case labels
    logits = {name: x @ np.array(mean) for name, mean in zip(labels, MEANS.values(), strict=False)}
    options = {"effort": "low", "threads": 1}

    def measure_ratios(y, scores):
        result = compute_jsd_matrix(x, y, scores, **options)
        json.dumps(result.to_dict())
        return {frozenset((row["first"], row["second"])): row["after"] for row in result.rows}

    expected = pytest.approx(measure_ratios(labels, logits), abs=0.01)
    sorted_logits = np.column_stack([logits[name] for name in np.unique(labels)])
    assert measure_ratios(labels.astype(bytes), sorted_logits) == expected
    flags = pd.DataFrame({name: labels == name for name in logits})
    assert measure_ratios(flags, np.column_stack([*logits.values()])) == expected


def test_invalid_weight_has_its_index_in_all_events():
    with pytest.raises(InputError, match="event 3000 is"):
        compute_jsd_matrix(EVENTS, LABELS, weights=[1] * 2999 + [np.nan])


def test_class_may_contain_equals_sign():
    assert parse_class_scores(["m=500=p", "top=a==b"]) == {"m=500": "p", "top": "a==b"}


def test_result_has_json_and_page(matrix, tmp_path):
    assert json.loads(json.dumps(matrix.to_dict()))["rows"] == matrix.rows
    matrix.write_report(tmp_path / "matrix.html")
    assert "gluon against top" in (tmp_path / "matrix.html").read_text()


@pytest.mark.parametrize("values", [LOGITS, softmax(LOGITS, axis=1)], ids=["logits", "softmax"])
def test_score_differences_are_log_ratios(values):
    _, log_scores, _ = extract_log_scores(EVENTS, values, list(MEANS), None)
    assert np.allclose(np.diff(log_scores), np.diff(LOGITS))


def test_sentinel_in_probabilities_is_undefined():
    values = softmax(LOGITS, axis=1)
    values[0] = -999
    _, log_scores, notes = extract_log_scores(EVENTS, values, list(MEANS), None)
    assert np.isnan(log_scores).any(axis=1).nonzero()[0].tolist() == [0]
    assert "-999" in notes[0]


@pytest.mark.parametrize(
    ("labels", "scores", "message"),
    [
        (np.arange(3000) % 21, None, "2 to 20 classes"),
        (np.zeros(3000), None, "2 to 20 classes"),
        (np.minimum(np.arange(3000) // 1499, 2), None, "the class 2 has 2 events"),
        (LABELS, {"top": "a", "gluon": "a"}, r"none for '\$W\$'"),
        (np.ones((3000, 3)), None, r"exactly one of them; event 1 has \[1.0, 1.0, 1.0\]"),
        (LABELS, {"tops": "a"}, "did you mean 'top'"),
        (LABELS, dict.fromkeys(MEANS, "c"), "unknown score column 'c'"),
        (LABELS, LOGITS[:, :2], r"\(events, 3\)"),
    ],
)
def test_invalid_input_is_rejected(labels, scores, message):
    with pytest.raises(InputError, match=message):
        compute_jsd_matrix(EVENTS, labels, scores)


@given(st.lists(st.sampled_from(["Top", " top", "W", "2", "2.0", "10"]), min_size=1))
def test_spellings_of_a_label_are_one_class(labels):
    classes = encode_classes(pd.Series(labels))
    keys = [label.strip().lower().removesuffix(".0") for label in labels]
    assert (pd.factorize(classes.codes)[0] == pd.factorize(pd.Series(keys))[0]).all()
    assert set(classes.categories) <= set(labels)
