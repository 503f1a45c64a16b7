"""Several classes in one read: from a label, from one flag each, or from files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from seplimit import InputError, read_events

RNG = np.random.default_rng(0)
KINDS = ["top", "W", "gluon"]
KIND = RNG.choice(KINDS, 900, p=[0.2, 0.3, 0.5])
FRAME = pd.DataFrame({"x": RNG.normal(size=900), "w": RNG.normal(1, 1, 900)})
FLAGS = {f"is_{kind}": np.equal(KIND, kind) for kind in KINDS}
SOURCES = {
    "label": ({"files": "label.parquet", "label": "kind"}, ""),
    "pattern": ({"files": "flags.parquet", "label": "is_*"}, "is_"),
    "list": ({"files": "flags.parquet", "label": [*FLAGS]}, "is_"),
    "commas": ({"files": "flags.parquet", "label": ",".join(FLAGS)}, "is_"),
    "files": ({"files": [f"{kind}.parquet" for kind in KINDS]}, ""),
}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("classes")
    FRAME.assign(kind=KIND).to_parquet(path / "label.parquet")
    FRAME.assign(**FLAGS).to_parquet(path / "flags.parquet")
    for kind in KINDS:
        FRAME[np.equal(KIND, kind)].to_parquet(path / f"{kind}.parquet", index=False)
    return path


@pytest.fixture(autouse=True)
def change_directory(directory, monkeypatch):
    monkeypatch.chdir(directory)


@pytest.mark.parametrize(("options", "prefix"), SOURCES.values(), ids=SOURCES)
def test_each_source_gives_classes_and_their_yields(options, prefix):
    kind_by_value = dict(zip(FRAME["x"], prefix + KIND, strict=True))
    events = read_events(**options, weight="w", events=200)
    assert (events.y, events.variables, len(events.x)) == (None, ["x"], 200)
    assert list(events.labels) == list(events.x["x"].map(kind_by_value))
    yields = pd.Series(events.weights).groupby(np.asarray(events.labels)).sum()
    assert yields.to_dict() == pytest.approx(FRAME["w"].groupby(prefix + KIND).sum().to_dict())


@pytest.mark.parametrize(("options", "prefix"), SOURCES.values(), ids=SOURCES)
def test_selected_classes_keep_their_order_and_scores(options, prefix):
    scores = {"TOP": "-x", "w": "2*x", "gluon": "x*x"}
    events = read_events(
        **options, classes=[f"{prefix}w", f"{prefix}top"], score=scores, variables="w"
    )
    assert list(events.labels.categories) == [f"{prefix}W", f"{prefix}top"]
    assert len(events.x) == np.count_nonzero(KIND != "gluon")
    assert events.class_scores == {f"{prefix}W": "2*x", f"{prefix}top": "-x"}
    with pytest.raises(InputError, match=f"unknown class .* did you mean '{prefix}gluon'"):
        read_events(**options, classes=f"{prefix}glon")
    with pytest.raises(InputError, match=r"unknown class 'Z' in `score`"):
        read_events(**options, score={"Z": "-x"}, variables="w")


def test_copies_of_class_are_no_default_variables(tmp_path):
    paths = [tmp_path / f"{kind}.csv" for kind in KINDS]
    for index, path in enumerate(paths):
        channel = np.resize(["ee", "mm"], 30)
        FRAME[["x"]][:30].assign(y=index, kind=path.stem, channel=channel).to_csv(path, index=False)
    events = read_events(paths)
    assert events.variables == ["x", "channel"]
    assert events.notes == ["Left out, as constant within each file and class: y, kind."]


def test_flags_name_signal_and_leave_out_unflagged_events():
    events = read_events("flags.parquet", label="is_top,is_W", signal_label="is_W")
    assert events.y.tolist() == (KIND[KIND != "gluon"] == "W").tolist()
    assert f"Left out {np.sum(KIND == 'gluon')} events with no flag" in events.notes[-1]


@pytest.mark.parametrize(
    ("label", "message"),
    [
        (["is_top", "x>0"], r"event \d+ has several flags of `label` set \(is_top, x>0\)"),
        (["is_top", "x"], r"event 1 has \S+ in 'x'; .* each must be 0 or 1"),
        (["x>9", "x<-9"], "no event has a flag"),
        ("label_*", "unknown label 'label_"),
    ],
)
def test_invalid_flags_are_rejected(label, message):
    with pytest.raises(InputError, match=message):
        read_events("flags.parquet", label=label)


def test_product_is_not_pattern_of_flags():
    assert read_events("flags.parquet", label="is_W*is_W").y.tolist() == [*FLAGS["is_W"]]


def test_range_of_list_is_one_hot_label(write_table):
    file = write_table("a.parquet", {"x": [1.5, 2.5], "y": [[0, 1], [1, 0]]}, "parquet")
    assert list(read_events(file, label="y[:2]").labels) == ["y[1]", "y[0]"]


def test_numeric_labels_are_sorted_integers(write_table):
    file = write_table("a.parquet", {"x": [0.5] * 4, "pid": [15, 4, 0, 4]}, "parquet")
    labels = read_events(file, label="pid").labels
    assert (list(labels.categories), labels.categories.dtype.kind) == ([0, 4, 15], "i")
    with pytest.raises(InputError, match="name the signal label"):
        read_events(file, label="pid", signal_weight="2")


def test_signal_and_background_files_are_labels():
    events = read_events(signal="top.parquet", background=["W.parquet", "glu*.parquet"])
    assert list(events.labels.categories) == ["top", "W", "glu*"]
    assert events.y.tolist() == list(events.labels == "top")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["a.csv.gz", "m12.5.csv"], ["a", "m12.5"]),
        (["jets.top.csv", "jets.qcd.csv"], ["jets.top", "jets.qcd"]),
        (["data/a.csv", "mc/a.csv"], ["data", "mc"]),
        (["null.csv", "b.csv"], ["null.csv", "b.csv"]),
        (["b.csv", "B.csv"], ["b.csv (1)", "B.csv (2)"]),
    ],
)
def test_file_classes_have_distinct_names(tmp_path, monkeypatch, files, expected):
    monkeypatch.chdir(tmp_path)
    for path in map(Path, files):
        path.parent.mkdir(exist_ok=True)
        FRAME[:3].to_csv(path, index=False)
    assert list(read_events(files).labels.categories) == expected


def test_file_in_two_classes_is_rejected():
    with pytest.raises(InputError, match=r"top\.parquet is matched as both t\* and \*p\."):
        read_events(["t*", "*p.parquet"])


def test_class_without_events_gets_note():
    files = ["top.parquet", "W.parquet", "gluon.parquet"]
    events = read_events(files, cut=f"Entry$ >= {np.sum(KIND == 'top')}")
    assert events.notes[-1] == "No event is left of these classes: top."


@pytest.mark.parametrize(
    "values", [[1, 0], [-128, 127, -1], [*range(-128, 128)], [0, 256], [0.5, 0], [1e30, 1]]
)
def test_numeric_labels_keep_their_values(write_table, values):
    write_table("labels.parquet", {"x": [0.0] * 2 * len(values), "y": values * 2}, "parquet")
    labels = read_events("labels.parquet", label="y", variables="x").labels
    assert labels.tolist() == values * 2
    assert labels.categories.tolist() == sorted(values)
