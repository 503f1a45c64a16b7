"""Suggestions: the features that add most to a score."""

import numpy as np
import problems
import pytest
from helpers import make_shifted_gaussians

import seplimit
from seplimit.analysis.audit.feature_search import suggest_features
from seplimit.analysis.audit.holdout import SearchValidationSplit
from seplimit.data.sample import Sample
from seplimit.estimators.ensemble.prepared_sample import PreparedSample


def split_events(x, y, scores):
    prepared = PreparedSample(Sample.from_arrays(x, y).group_duplicates(), 0)
    return SearchValidationSplit(prepared, np.asarray(scores, float))


def find_suggestions(x, y, scores):
    return [feature.record for feature in suggest_features(split_events(x, y, scores))]


@pytest.mark.parametrize(
    ("problem", "description"),
    [
        ("a peak in one pair, 3 objects", "mass of object 1 and object 3"),
        ("a 4 GeV peak in any pair, 5 objects", "of the nearest mass of any pair of all objects"),
    ],
)
def test_resonance_mass_is_suggested_with_its_gain(problem, description):
    x, y, exact = problems.PROBLEMS[problem](10_000, np.random.default_rng(0))
    first, *_ = find_suggestions(x, y, np.zeros(len(y)))
    true_jsd = seplimit.jsd_after(exact, y).value
    assert first["description"].endswith(description)
    assert 0.85 * true_jsd < first["gain"] < true_jsd + 3 * first["gain_error"]
    assert find_suggestions(x, y, exact) == []


def test_pointing_angle_is_suggested_as_valid_expression(tmp_path):
    x, y, exact = problems.PROBLEMS["pointing angle"](4000, np.random.default_rng(0))
    first, *_ = find_suggestions(x, y, np.zeros(len(y)))
    x.assign(y=y).to_parquet(path := tmp_path / "events.parquet")
    values = seplimit.read_events(path, label="y", variables=[first["expression"]]).x
    assert seplimit.jsd_after(values, y).value > 0.85 * seplimit.jsd_after(exact, y).value


def test_product_is_suggested_among_many_variables(tmp_path):
    x, y = make_shifted_gaussians(6000, [0] * 12)
    x = x.rename(columns={"x3": "m(jj)"})
    x["m(jj)"] = np.where(y, 0.6, -0.6) * x["x7"] + 0.8 * x["m(jj)"] + 5
    first, *_ = find_suggestions(x, y, x["x1"])
    x.assign(y=y).to_parquet(path := tmp_path / "events.parquet")
    [values] = seplimit.read_events(path, label="y", variables=[first["expression"]]).x.to_numpy().T
    assert np.corrcoef(values, (x["m(jj)"] - 5) * x["x7"])[0, 1] > 0.999


def test_rejected_suggestion_does_not_affect_later_gains():
    x, y = make_shifted_gaussians(4000, [0, 1])
    scores = np.zeros(len(y))
    [expected] = find_suggestions(x, y, scores)
    split = split_events(x, y, scores)
    search_indices = split.indices[split.search]
    x.loc[search_indices, "x1"] += 3 * y[search_indices]  # separates in the search half only
    assert find_suggestions(x, y, scores) == [expected]


def test_duplicates_do_not_change_gain():
    x, y = make_shifted_gaussians(3300, [1, 1.5], signal_fraction=0.1)
    indices = np.repeat(np.arange(len(y)), np.where(y, 20, 1))
    expected, *_ = find_suggestions(x, y, x["x1"])
    actual, *_ = find_suggestions(x.iloc[indices], y[indices], x["x1"].iloc[indices])
    assert actual["expression"] == expected["expression"] == "x2"
    assert actual["gain"] == pytest.approx(expected["gain"], abs=2 * expected["gain_error"])
    assert actual["gain_error"] == pytest.approx(expected["gain_error"], rel=0.3)
