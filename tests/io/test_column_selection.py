"""Variables from lists, records, patterns, and files with different columns."""

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import make_shifted_gaussians

from seplimit import InputError, read_events
from seplimit.io.formats import root_branches

pytestmark = pytest.mark.usefixtures("write_table")  # for its working directory
X, Y = make_shifted_gaussians(120, [1, 2])
FLAT_COLUMNS = {"x1": X["x1"].to_numpy(), "x2": X["x2"].to_numpy(), "y": Y.astype(np.int32)}
JET_COUNTS = np.arange(120) % 4
JETS = ak.unflatten(np.arange(JET_COUNTS.sum(), dtype=np.float32), JET_COUNTS)
FORMATS = ["ttree", "rntuple", "parquet"]
INDEX_WRITERS = {
    "csv": lambda frame, name: frame.to_csv(name),
    "saved twice": lambda frame, name: frame.reset_index(names="Unnamed: 0").to_csv(name),
    "reset": lambda frame, name: frame.reset_index().to_parquet(name),
    "parquet": lambda frame, name: frame.to_parquet(name),
    "named index": lambda frame, name: frame.rename_axis("k").to_parquet(name),
    "counter": lambda frame, name: frame.assign(n=range(len(frame))).to_csv(name, index=False),
}


def select_rows(rows):
    return {name: column[rows] for name, column in FLAT_COLUMNS.items()}


@pytest.mark.parametrize("file_format", FORMATS)
def test_list_elements_are_variables(write_table, file_format, monkeypatch):
    monkeypatch.setattr(root_branches, "MAX_BATCH_ROWS", 50)
    fixed = np.arange(240.0).reshape(120, 2)
    file = write_table(
        "events", FLAT_COLUMNS | {"Jet_pt": JETS, "Jet_eta": -JETS, "vars": fixed}, file_format
    )
    events = read_events(
        file, label="y", variables=["Jet_p*[:2]", "Jet_eta[:2]", "vars[1],max(x1,x2)", "x1*x2"]
    )
    leading = ak.to_numpy(ak.fill_none(ak.pad_none(JETS, 2, clip=True), np.nan))
    expected = [leading, -leading, fixed[:, 1], X.max(axis=1), X.prod(axis=1)]
    np.testing.assert_array_equal(events.x, np.column_stack(expected))
    assert list(events.x)[:3] == ["Jet_pt[0]", "Jet_pt[1]", "Jet_eta[0]"]
    assert events.entry.tolist() == list(range(120))

    default_events = read_events(file, label="y")
    assert "Jet_pt" not in default_events.x and "Jet_pt" in default_events.notes[0]
    assert "`variables`" in default_events.notes[0]
    with pytest.raises(InputError, match=r"jagged.*Jet_pt\[0\].*Sum\$\(Jet_pt\)"):
        read_events(file, label="y", score="Jet_pt")


@pytest.mark.parametrize("file_format", FORMATS[1:])
def test_record_members_are_columns(write_table, file_format):
    records = {
        "lep": ak.zip({"pt": FLAT_COLUMNS["x1"], "iso": ak.zip({"near": FLAT_COLUMNS["x2"]})})
    }
    file = write_table(
        "events", records | {"jet": ak.zip({"pt": JETS, "m": 2 * JETS}), "y": Y}, file_format
    )
    events = read_events(file, label="y")
    assert list(events.x) == ["lep.pt", "lep.iso.near"]
    np.testing.assert_array_equal(events.x, X)
    sums = read_events(file, label="y", variables=["Sum$(jet.m)", "jet.size()"]).x
    np.testing.assert_array_equal(sums.T, [ak.sum(2 * JETS, axis=1), JET_COUNTS])
    with pytest.raises(InputError, match=r"name one of lep\.pt, lep\.iso\.near"):
        read_events(file, label="y", variables="lep")


def test_flattened_file_accepts_list_expressions():
    flat = pd.DataFrame({"Jet.PT[0]": X["x1"], "Jet.PT[1]": X["x2"], "y": Y})
    flat.to_parquet("flat.parquet")
    events = read_events("flat.parquet", label="y", variables="Jet.PT[:2]", cut="Jet.PT[1] > 0")
    np.testing.assert_array_equal(events.x, X[X["x2"] > 0])


def test_ambiguous_product_is_rejected(write_table):
    file = write_table("events.root", FLAT_COLUMNS | {"x1_over_x2": FLAT_COLUMNS["x1"]})
    with pytest.raises(InputError, match=r"write \(x1\*x2\) for the product"):
        read_events(file, label="y", variables="x1*x2")


def test_default_variables_are_common_to_all_files(write_table):
    write_table("s.root", select_rows(Y) | {"truth": np.ones(60)})
    write_table("b_1.root", select_rows(~Y) | {"trigger": np.ones(60)})
    write_table("b_2.root", {"X1": FLAT_COLUMNS["x1"], "y": FLAT_COLUMNS["y"]})
    events = read_events(signal="s.root", background="b_*.root", exclude=["y"])
    assert list(events.x) == ["x1"]
    assert events.notes == ["Left out, as not every file has them: truth, trigger, x2."]
    with pytest.raises(InputError, match=r"unknown variable 'x2' in b_2\.root"):
        read_events(signal="s.root", background="b_*.root", variables="x2")


@pytest.mark.parametrize("writer", INDEX_WRITERS)
def test_row_number_is_omitted_with_note(writer):
    INDEX_WRITERS[writer](X[Y], "s")
    INDEX_WRITERS[writer](X[~Y], "b")
    events = read_events(signal="s", background="b")
    assert list(events.x) == ["x1", "x2"] and "as row numbers" in events.notes[0]


def test_tmva_class_zero_is_signal(write_table):
    columns = {"x": FLAT_COLUMNS["x1"], "classID": 1 - FLAT_COLUMNS["y"]}
    names = ak.Array(np.where(Y, "Signal", "Background").tolist())
    events = read_events(write_table("tmva.root", columns | {"className": names}), label="classID")
    assert list(events.x) == ["x"] and (events.y == Y).all()
    assert (read_events("tmva.root", label="classID", signal_label=0).y == Y).all()
    with pytest.raises(InputError, match="name the signal label"):
        read_events(write_table("bare.root", columns), label="classID")


def test_duplicate_column_name_is_rejected():
    pq.write_table(pa.table([[1.0], [2.0], [1]], names=["a", "a", "y"]), "twice.parquet")
    with pytest.raises(InputError, match="two columns named 'a'"):
        read_events("twice.parquet", label="y")


@pytest.mark.parametrize(
    ("spectator", "expected_variables"),
    [("M", ["a", "b"]), ("log(m)", ["a", "b"]), (["m", "a/b"], ["a", "b"]), ("m,a", ["b"])],
)
def test_spectator_is_no_variable(write_table, spectator, expected_variables):
    columns = {name: [1.5, 2.5] for name in "mabp"} | {"y": [0, 1]}
    file = write_table("a.parquet", columns, "parquet")
    events = read_events(file, label="y", spectator=spectator, score="p")
    assert events.variables == expected_variables
    assert list(events.x) == [*expected_variables, *events.spectators, "p"]


@pytest.mark.parametrize(
    ("spectator", "message"),
    [
        ("m,a,a+m", "at most 2"),
        ("p", "both a `spectator` and a `score`"),
        ("mm", "unknown spectator 'mm'"),
        ("v", "the spectator 'v' is jagged"),
    ],
)
def test_invalid_spectator_is_rejected(write_table, spectator, message):
    columns = {name: [1.5, 2.5] for name in "map"} | {"y": [0, 1], "v": [[1], []]}
    file = write_table("a.parquet", columns, "parquet")
    with pytest.raises(InputError, match=message):
        read_events(file, label="y", spectator=spectator, score="p")
