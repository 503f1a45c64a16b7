"""The forms in which an audit takes its scores."""

import awkward as ak
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import make_shifted_gaussians
from hypothesis import given
from hypothesis import strategies as st

import seplimit
from seplimit.analysis.audit.score_input import extract_scores

CONTAINERS = {
    "array": lambda values, name: values,
    "column vector": lambda values, name: values[:, None],
    "list": lambda values, name: values.tolist(),
    "masked array": lambda values, name: np.ma.masked_invalid(values),
    "list of arrays": lambda values, name: [values],
    "dict": lambda values, name: {name: values},
    "Series": lambda values, name: pd.Series(values, name=name),
    "nullable Series": lambda values, name: pd.Series(values, name=name, dtype="Float64"),
    "DataFrame": lambda values, name: pd.DataFrame({name: values}),
    "polars Series": lambda values, name: pl.Series(name, values),
    "polars DataFrame": lambda values, name: pl.DataFrame({name: values}),
    "Arrow array": lambda values, name: pa.array(values),
    "Arrow table": lambda values, name: pa.table({name: values}),
    "Awkward array": lambda values, name: ak.Array(values),
}


@pytest.mark.parametrize("container", CONTAINERS)
@given(seed=st.integers(0, 999), name=st.sampled_from(["x1", "x2", "bdt"]))
def test_container_changes_neither_score_nor_variables(container, seed, name):
    x, _ = make_shifted_gaussians(30, [1, 1], seed)
    expected = np.tanh(x["x1"] + x["x2"]).mask(x["x1"] > 1).to_numpy()
    variables, scores, notes = extract_scores(x, CONTAINERS[container](expected, name), x.index)
    assert list(variables) == ["x1", "x2"]
    assert notes == []
    np.testing.assert_array_equal(*scores.values(), expected)


def test_series_with_variable_name_gives_same_audit_as_array():
    x, y = make_shifted_gaussians(600, [2, 2])
    score = np.tanh(x["x1"] + x["x2"].to_numpy())
    assert score.name == "x1"
    expected = seplimit.audit(x, y, score.to_numpy())
    assert seplimit.audit(x, y, score).to_dict() == expected.to_dict()


def test_column_passed_as_series_is_dropped_with_note():
    x, _ = make_shifted_gaussians(30, [1, 1])
    variables, scores, [note] = extract_scores(x, x["x2"], x.index)
    assert (list(variables), list(scores)) == (["x1"], ["x2"])
    assert "'x2'" in note
