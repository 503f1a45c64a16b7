"""Weights, scales, labels and groups, through the library, the command and the workflow."""

import json

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from workflow_runner import Workflow

from seplimit import InputError, read_events
from seplimit.pipeline.dataset import DatasetConfig
from seplimit.pipeline.ingestion import convert_dataset

SCALES = {"tth.root": 1, "ttbar_1.root": 0.83, "ttbar_2.root": 0.83, "wjets.root": 12.4}
SEARCH = {
    "signal": "tth.root",
    "background": ["ttbar_*.root", "wjets.root"],
    "scale": {"ttbar_*.root": 0.83, "wjets.root": 12.4},
    "weight": "genWeight*puWeight",
    "cut": "nJet>=2 && Sum$(Jet_btag>0.3)>=2",
    "variables": ["Jet_pt[0]", "met/ht"],
}


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """Write the synthetic files, and select their events in a Python loop."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = []
    for name, scale in SCALES.items():
        counts = rng.poisson(4, 300)
        jets = {key: ak.unflatten(rng.uniform(size=counts.sum()), counts) for key in ("pt", "btag")}
        flat = {
            key: rng.uniform(1, 2, 300) for key in ("met", "ht", "genWeight", "puWeight", "bdt")
        }
        with uproot.recreate(name) as file:
            file.mktree("Events", flat | {"Jet": ak.zip(jets)})
        for entry, event in enumerate(ak.Array(flat | jets).to_list()):
            if sum(tag > 0.3 for tag in event["btag"]) >= 2:
                weight = scale * event["genWeight"] * event["puWeight"]
                rows.append(
                    (name, entry, weight, event["pt"][0], event["met"] / event["ht"], event["bdt"])
                )
    return pd.DataFrame(rows, columns=["file", "entry", "w", *SEARCH["variables"], "bdt"])


def assert_sources_match(files, expected):
    assert [source["file"] for source in files] == list(SCALES)
    for source in files:
        weights = expected["w"][expected["file"] == source["file"]]
        assert (source["read"], source["kept"]) == (300, len(weights))
        assert source["sum_of_weights"] == pytest.approx(weights.sum())
        assert source["effective_count"] == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


@pytest.fixture
def write_csv(tmp_path):
    def write(name="events.csv", **columns):
        x = np.random.default_rng(0).normal(size=len(next(iter(columns.values()))))
        pd.DataFrame({"x": x} | columns).to_csv(tmp_path / name, index=False)
        return str(tmp_path / name)

    return write


def test_scaled_backgrounds_in_library(expected):
    events = read_events(**SEARCH, score=["bdt", "-bdt"])
    assert events.scores == ["bdt", "-bdt"] == list(events.x)[2:]
    np.testing.assert_allclose(events.x.iloc[:, :3], expected.iloc[:, 3:])
    np.testing.assert_allclose(events.weights, expected["w"])
    assert list(zip(events.file, events.entry, events.y, strict=True)) == [
        (event.file, event.entry, event.file == "tth.root") for event in expected.itertuples()
    ]
    assert_sources_match([vars(source) for source in events.sources], expected)


def test_scaled_backgrounds_in_command(expected, run_command):
    files = "--signal tth.root --background ttbar_*.root wjets.root"
    weights = "--scale ttbar_*.root=0.83 --scale ./wjets.root=6.2*2 --weight genWeight*puWeight"
    columns = ["--cut", SEARCH["cut"], "--variables", *SEARCH["variables"], "--score", "bdt"]
    result = run_command("audit", *files.split(), *weights.split(), *columns)
    measured_on = result["measured_on"]
    assert (measured_on["variables"], measured_on["scores"]) == (SEARCH["variables"], ["bdt"])
    assert_sources_match(measured_on["files"], expected)


def test_scaled_backgrounds_in_workflow(expected, tmp_path):
    study = {"dataset": "search", "variables": ["met/ht", "Jet_pt[:1]"]}
    config = {"run": "r", "datasets": {"search": SEARCH}, "studies": {"s": study}}
    Workflow(tmp_path, config).run("results/r/events/search.parquet")
    events = pd.read_parquet("results/r/events/search.parquet")
    np.testing.assert_allclose(
        events[["__entry__", "__weight__", *SEARCH["variables"]]], expected.iloc[:, 1:5]
    )
    assert events["__file__"].tolist() == expected["file"].tolist()
    source = json.loads((tmp_path / "results/r/events/search.origin.json").read_text())
    assert_sources_match(source["sources"], expected)
    assert list(source["sha256"]) == list(SCALES)
    assert source["notes"][0].startswith("tth.root (signal): kept")


@pytest.mark.parametrize(
    ("scale", "message"),
    [
        ({"wjet.root": 2}, "'wjet.root' matches no file; did you mean 'wjets.root'"),
        ({"*.root": 2, "tth.root": 3}, "tth.root has two scales"),
        ({"tth.root": "nan"}, "not a number"),
        ({"tth.root": "1,5"}, "unexpected ','"),
    ],
)
def test_invalid_scale_is_rejected(expected, scale, message):
    with pytest.raises(InputError, match=message):
        read_events(**SEARCH | {"scale": scale})


def test_pattern_scale_skips_explicit_files(expected):
    events = read_events(signal="tth.root", background="*.root", scale={"*.root": 2})
    assert [source.sum_of_weights for source in events.sources] == [300, 600, 600, 600]


def test_weight_factors_are_not_variables(expected):
    events = read_events(**SEARCH | {"variables": None})
    assert list(events.x) == ["met", "ht", "bdt", "nJet"]
    assert "genWeight, puWeight" in events.notes[0]


def test_weights_may_apply_to_one_class(write_csv):
    files = {
        "signal": write_csv("mc.csv", w=[2.5] * 30),
        "background": write_csv("data.csv", z=[1] * 20),
    }
    events = read_events(**files, signal_weight="w")
    assert events.weights.tolist() == [2.5] * 30 + [1] * 20 and list(events.x) == ["x"]
    assert read_events(**files).weights is None
    with pytest.raises(InputError, match=r"unknown weight 'w' in .*data\.csv.*`signal_weight`"):
        read_events(**files, weight="w")


def test_background_label_omits_other_labels(write_csv, tmp_path):
    file = write_csv(kind=["ttH", "ggH", "ttbar", "Wjets"] * 10, w=[2, None, 3, 4] * 10)
    options = {"label": "kind", "signal_label": "tth", "background_label": ["ttbar", "wjets"]}
    options |= {"weight": "w", "signal_weight": "10", "background_weight": "w"}
    events = read_events(file, **options)
    assert events.y.tolist() == [True, False, False] * 10
    assert events.weights.tolist() == [20, 9, 16] * 10
    convert_dataset(DatasetConfig(path=file, **options), tmp_path / "events.parquet")
    assert pd.read_parquet(tmp_path / "events.parquet")["__weight__"].tolist() == [20, 9, 16] * 10
    with pytest.raises(InputError, match="unknown background label 'ttbr'; did you mean 'ttbar'"):
        read_events(file, **options | {"background_label": "ttbr"})
    with pytest.raises(InputError, match="event 2 has a weight 'w' that is not a number"):
        read_events(file, label="kind", signal_label="ttH", weight="w")


def test_dominant_weights_get_note(write_csv):
    weights = np.tile([1e-4, 1], 200)  # the scale of a class does not matter
    assert read_events(write_csv(y=[1, 0] * 200, w=weights), label="y", weight="w").notes == []
    weights[1] = 199
    [note] = read_events(write_csv(y=[1, 0] * 200, w=weights), label="y", weight="w").notes
    assert "dominate the class 0: its 200 events have an effective count of 4," in note


def test_sources_describe_unscaled_sample(write_csv):
    events = read_events(write_csv(y=[1, 0] * 50, w=range(100)), label="y", weight="w", events=30)
    [source] = events.sources
    assert (source.read, source.kept, source.sum_of_weights) == (100, 30, events.entry.sum())


def test_columns_of_mixed_types_become_float64_or_text(tmp_path):
    frame = pd.DataFrame({"a": [0.1, None], "kind": [0.5, 2], "b": [0.1, 3]})
    frame.astype(np.float32).to_parquet(tmp_path / "s.parquet")
    frame.assign(kind=["0.5", "4"]).to_parquet(tmp_path / "b.parquet")
    files = [tmp_path / "s.parquet", tmp_path / "b.parquet"]
    for paths in (files[:1], files):
        x = read_events(paths, variables="a,kind,b").x
        expected = pd.concat([pd.read_parquet(path).astype(float) for path in paths])
        pd.testing.assert_frame_equal(x, expected.reset_index(drop=True), check_exact=True)


def test_missing_label_word_names_event(tmp_path):
    pd.DataFrame({"x": 0.5, "y": ["s", "b", "s", "n/a"]}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="event 4 has no label"):
        read_events(tmp_path / "a.parquet", label="y")


def test_groups_are_exact_across_files_and_formats(write_csv, tmp_path):
    numbers = 2**62 + np.arange(40) // 2
    pd.DataFrame({"x": 0.5, "event": numbers}).to_parquet(tmp_path / "b.parquet")
    files = {"signal": write_csv(event=numbers), "background": tmp_path / "b.parquet"}
    events = read_events(**files, group="event")
    assert events.groups.tolist() == [*np.arange(40) // 2] * 2 and list(events.x) == ["x"]
