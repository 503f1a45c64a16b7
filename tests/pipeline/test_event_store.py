"""From a dataset's source to the samples that jobs load."""

import gzip
from functools import partialmethod

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from helpers import make_shifted_gaussians
from hypothesis import given, settings
from hypothesis import strategies as st

from seplimit.io.download import fetch_file
from seplimit.io.reserved_columns import LABEL_COLUMN
from seplimit.pipeline.event_store import EventStore, split_dataset
from seplimit.pipeline.ingestion import convert_dataset
from seplimit.pipeline.jobs.ksg import measure_ksg
from seplimit.pipeline.plan import Plan
from seplimit.utils.serialization import write_arrays


@pytest.fixture
def build_store(tmp_path):
    """Run the jobs `download`, `convert` and `split`; return the plan, the store and the notes."""

    def build(events, study=None, /, **dataset):
        events.to_parquet(tmp_path / "source.parquet")
        dataset = {"path": str(tmp_path / "source.parquet"), "subsets": 2} | dataset
        study = {"dataset": "d"} | (study or {})
        plan = Plan({"run": "run", "datasets": {"d": dataset}, "studies": {"s": study}})
        dataset = plan.datasets["d"]
        resolver = plan.resolvers["d"]
        download_path = fetch_file(dataset.urls, None, None, tmp_path) if dataset.urls else None
        events_path = str(tmp_path / "d.parquet")
        origin = convert_dataset(
            dataset,
            events_path,
            download_path=download_path,
            sample_download=resolver.sample_download,
            extra_columns=resolver.extra_columns,
            scores=resolver.stored_scores,
        )
        arrays = split_dataset(events_path, None, dataset.subsets, 1, resolver.extra_columns)
        write_arrays(tmp_path / "d.npz", arrays)
        return plan, EventStore(events_path, str(tmp_path / "d.npz")), origin["notes"]

    return build


def make_events(event_count=1000, signal_fraction=0.5):
    x, y = make_shifted_gaussians(event_count, [1, 0], 0, signal_fraction)
    return x.assign(label=y)


def load_all_rows(store, variables):
    return store.load_samples(variables, [np.arange(len(store.y))])[0]


def test_expression_of_stored_columns_needs_no_conversion(build_store):
    events = make_events()
    plan, store, _ = build_store(events, {"variables": ["x1/x2", "x*"]})
    assert plan.inputs["s"].variables == ["x1/x2", "x1", "x2"]
    assert plan.resolvers["d"].extra_columns == []
    assert load_all_rows(store, ["x1/x2"]).x[:, 0] == pytest.approx(events["x1"] / events["x2"])


def test_identifier_is_omitted_unless_named(build_store):
    events = make_events().assign(event=np.arange(1000) * 7)
    plan, _, notes = build_store(events)
    assert plan.inputs["s"].variables == ["x1", "x2"]
    assert any("event." in note for note in notes)
    _, store, _ = build_store(events, {"variables": ["event"]})
    assert load_all_rows(store, ["event"]).x[:, 0].tolist() == events["event"].tolist()


def test_list_elements_are_stored_for_a_study(build_store):
    events = make_events()
    events["jet_pt"] = events[["x2", "x1"]].to_numpy().tolist()
    plan, store, _ = build_store(events, {"variables": ["jet_pt[:2]"]})
    assert load_all_rows(store, plan.inputs["s"].variables).x.tolist() == events["jet_pt"].tolist()


def make_list_events(event_count=1000):
    rng = np.random.default_rng(0)
    lengths = rng.poisson(4, event_count)
    lists = {name: [rng.normal(size=length) for length in lengths] for name in ("x_pt", "x_eta")}
    return make_events(event_count).assign(**lists)


@pytest.mark.parametrize(
    ("study_variables", "dataset_variables", "dropped"),
    [([], ["x*"], []), (["x*"], [], []), (["x1", "x_*"], [], []), (["x_*"], [], ["x1", "x2"])],
    ids=["dataset", "pattern with scalars", "extra columns", "only lists"],
)
def test_whole_lists_reach_samples(
    build_store, monkeypatch, study_variables, dataset_variables, dropped
):
    monkeypatch.setattr(
        "pyarrow.parquet.ParquetWriter.write_table",
        partialmethod(pq.ParquetWriter.write_table, row_group_size=300),
    )
    events = make_list_events().drop(columns=dropped)
    plan, store, notes = build_store(
        events, {"variables": study_variables}, variables=dataset_variables
    )
    assert not [note for note in notes if "x_eta" in note]
    variables = plan.inputs["s"].variables
    assert variables[-2:] == ["x_pt", "x_eta"]
    assert plan.resolvers["d"].list_sizes["x_pt"] == pytest.approx(4, abs=1)
    index_sets = [np.array([950, 3, 400, 3]), np.arange(100, 700)]
    for sample, rows in zip(store.load_samples(variables, index_sets), index_sets, strict=True):
        [collection] = sample.select_named_columns(["x_eta"]).lists
        expected = events["x_eta"].iloc[rows]
        assert collection.lengths.tolist() == expected.map(len).tolist()
        assert collection.values[:, 0].tolist() == np.concatenate([*expected]).tolist()
        assert sample.x[:, sample.names.index("Sum$(x_eta)")] == pytest.approx(expected.map(sum))


def test_events_with_empty_lists_are_not_duplicates(build_store):
    events = make_list_events()[["x_pt", "label"]]
    events["x_pt"] = [values[: index % 3] for index, values in enumerate(events["x_pt"])]
    _, store, _ = build_store(pd.concat([events, events[1:300:3]]), variables=["x_pt"])
    assert store.is_test[:1000:3].mean() == pytest.approx(0.3, abs=0.1)
    is_filled = events["x_pt"][1:300:3].map(len).to_numpy() > 0
    assert (store.is_test[1:300:3] == store.is_test[1000:])[is_filled].all()


def test_expression_of_stored_lists_needs_no_conversion(build_store):
    events = make_list_events()
    variables = ["Sum$(x_pt*x_eta)", "abs(x_eta)"]
    plan, store, _ = build_store(events, {"variables": variables}, variables=["x*"])
    assert plan.resolvers["d"].extra_columns == []
    sample = load_all_rows(store, variables)
    assert sample.x[:, 0] == pytest.approx((events["x_pt"] * events["x_eta"]).map(sum))
    assert sample.lists[0].values[:, 0] == pytest.approx(abs(np.concatenate(events["x_eta"])))


@pytest.mark.parametrize("listed", [[], ["x*", "p"], ["x*", "p", "log(p/(1-p))"]])
def test_score_expression_keeps_order_and_omits_its_column(build_store, listed):
    events = make_events().assign(p=np.linspace(0, 1, 1000))
    plan, store, _ = build_store(events, {"score": "log(p/(1-p))"}, variables=listed)
    assert plan.inputs["s"].variables == ["x1", "x2"]
    scores = store.columns.read_frame(plan.inputs["s"].scores, np.arange(1000), "score").iloc[:, 0]
    assert scores.is_monotonic_increasing and scores.is_unique


@pytest.mark.parametrize("source", ["file", "weighted file", "download"])
def test_yields_are_those_of_the_whole_file(build_store, server, source):
    events = make_events(5000, 0.2).assign(w=np.random.default_rng(0).uniform(1, 3, 5000))
    dataset = {"weight": "w"} if source == "weighted file" else {"exclude": "w"}
    if source == "download":
        body = gzip.compress(events.to_csv(index=False).encode())
        dataset |= {"path": None, "urls": [server.url("/a.csv.gz", body)]}
    study = {"variables": ["x1"], "score": "x2", "significance": True}
    _, store, _ = build_store(events, study, events=500, **dataset)
    [sample] = store.load_samples([], [store.subsample_indices(300, seed=0)])
    expected = np.bincount(events["label"], events["w"] if "weight" in dataset else None)
    assert len(store.y) == 500
    assert np.bincount(sample.y, store.scale_to_yields(sample)) == pytest.approx(expected)


def test_file_with_fewer_events_is_used_whole(build_store):
    _, store, notes = build_store(make_events(), events=500_000)
    assert len(store.y) == 1000
    assert "There are 1,000 events, fewer than `events: 500000`." in notes


def test_classes_are_compared_at_the_coarser_precision(build_store):
    events = make_events(4000)
    events["x2"] = events["x2"].where(events["label"], events["x2"].round(1))
    _, store, _ = build_store(events)
    result = measure_ksg(store, [{"number": 1, "variables": ["x2"]}], k=3, seed=0)
    assert max(row["jsd_before"] for row in result["rows"]) < 0.05  # x2 is noise
    assert any("x2" in note for note in result["notes"])


def test_duplicates_stay_together_and_are_noted(build_store):
    events = pd.concat([make_events(), make_events().head(200)], ignore_index=True)
    _, store, _ = build_store(events.assign(event=range(1200)), {"variables": ["x1", "event"]})
    assert (store.is_test[:200] == store.is_test[1000:]).all()
    assert "1,200 rows count as 1,000" in store.notes[0]


@settings(max_examples=10)
@given(st.integers(2500, 5000), st.floats(0.45, 0.55), st.integers(0, 99))
def test_subsets_are_balanced_and_keep_duplicates_together(
    tmp_path_factory, event_count, signal_fraction, seed
):
    x, y = make_shifted_gaussians(event_count, [1, 1], seed, signal_fraction)
    path = tmp_path_factory.mktemp("split") / "events.parquet"
    x.assign(**{LABEL_COLUMN: y}).iloc[[*range(event_count), *range(100)]].to_parquet(path)
    arrays = split_dataset(str(path), None, None, seed)
    for key in ("subset", "test"):
        assert (arrays[key][:100] == arrays[key][event_count:]).all()
    subset = arrays["subset"][:event_count]
    sizes = np.bincount(subset)
    assert len(sizes) == 10
    assert np.ptp(sizes) <= 2
    assert np.bincount(subset, arrays["test"][:event_count]) / sizes == pytest.approx(0.3, abs=0.01)
