"""A study of several classes gets the classes that the command reads."""

import json

import numpy as np
import pandas as pd
import pytest

from seplimit import InputError, read_events
from seplimit.pipeline.analysis_input import ClassNames, load_class_events
from seplimit.pipeline.ingestion import convert_dataset
from seplimit.pipeline.plan import Plan
from seplimit.pipeline.stored_columns import StoredColumns

KINDS = ["top", "W", "gluon"]
CODES = np.arange(300) % 3
FRAME = pd.DataFrame(np.random.default_rng(0).random((300, 4)), columns=["x", "p", "q", "r"])
SCORES = dict(zip(KINDS, "pqr", strict=True))


@pytest.fixture(autouse=True)
def write_events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events = FRAME.assign(event=np.arange(300) // 3)
    events.assign(kind=np.take(KINDS, CODES)).to_parquet("labels.parquet")
    events.assign(**{f"is_{k}": i == CODES for i, k in enumerate(KINDS)}).to_parquet(
        "flags.parquet"
    )
    for code, kind in enumerate(KINDS):
        events[code::3].sample(frac=1, random_state=code).to_parquet(f"{kind}.parquet", index=False)


def load_events(dataset, study, max_events=0):
    plan = Plan(
        {"run": "r", "datasets": {"d": dataset}, "studies": {"s": {"dataset": "d", **study}}}
    )
    dataset = plan.datasets["d"]
    origin = convert_dataset(dataset, "d.parquet", extra_columns=plan.resolvers["d"].extra_columns)
    names = ClassNames(**json.loads(json.dumps(origin["classes"])))
    columns = StoredColumns("d.parquet")
    return load_class_events(columns, plan.inputs["s"], max_events, 0, names, dataset.signal_label)


@pytest.mark.parametrize(
    "dataset",
    [
        {"path": "labels.parquet", "label": "kind"},
        {"path": "labels.parquet", "label": "kind", "classes": ["W", "top"]},
        {"path": "flags.parquet", "label": "is_*"},
        {"path": ["top.parquet", "W.parquet", "gluon.parquet"]},
        {"signal": "top.parquet", "background": ["W.parquet", "gluon.parquet"]},
    ],
)
def test_classes_and_scores_equal_those_of_reader(dataset):
    events = load_events(dataset, {"matrix": True, "variables": ["x"], "score": SCORES})
    options = {"files" if key == "path" else key: value for key, value in dataset.items()}
    expected = read_events(**options, variables="x", score=SCORES)
    assert events.labels.categories.tolist() == expected.labels.categories.tolist()
    assert events.labels.tolist() == expected.labels.tolist()
    assert events.class_scores == {k.lower(): v for k, v in expected.class_scores.items()}


def test_diff_keeps_order_of_files_and_pairs_of_groups():
    dataset = {"path": ["gluon.parquet", "top.parquet"], "group": "event"}
    events = load_events(dataset, {"diff": True}, max_events=60)
    assert events.labels[events.y].tolist() == ["gluon"] * 30
    assert set(events.groups[events.y]) == set(events.groups[~events.y])


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"diff": True}, "two entries in `path`, not 3"),
        ({"matrix": True, "score": ["p"]}, "CLASS=COLUMN"),
        ({"matrix": True, "score": {"top": "*"}}, "matches several columns"),
    ],
)
def test_unclear_classes_are_rejected_before_any_job(study, message):
    with pytest.raises(InputError, match=message):
        load_events({"path": [f"{kind}.parquet" for kind in KINDS]}, study)


def test_spectator_is_no_score():
    with pytest.raises(InputError, match="both a `spectator` and a `score`"):
        load_events({"path": "labels.parquet", "label": "kind"}, {"spectator": "p", "score": "p"})
