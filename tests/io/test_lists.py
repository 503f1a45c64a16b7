"""Whole lists as variables of `read_events`."""

import awkward as ak
import numpy as np
import pyarrow as pa
import pytest

from seplimit import InputError, read_events
from seplimit.data.sample import Sample
from seplimit.io.event_stream import EventStream
from seplimit.io.formats import parquet, root_branches
from seplimit.io.options import ReadOptions

EVENT_COUNT = 120
JET_COUNTS = np.arange(EVENT_COUNT) % 5
JETS = ak.unflatten(np.arange(1, JET_COUNTS.sum() + 1, dtype=np.float32), JET_COUNTS)
COLUMNS = {
    "y": np.arange(EVENT_COUNT) % 2,
    "met": np.arange(EVENT_COUNT) / 2,
    "Jet_pt": JETS,
    "Jet_id": ak.values_astype(JETS, np.int32) % 7,
    "Jet_isB": JETS % 3 == 0,
    "Muon_pt": JETS[::-1] / 2,
    "image": np.arange(EVENT_COUNT * 6.0).reshape(-1, 2, 3),
}
FORMATS = ["ttree", "rntuple", "parquet"]


@pytest.fixture(autouse=True)
def use_small_batches(monkeypatch):
    monkeypatch.setattr(root_branches, "MAX_BATCH_ROWS", 50)
    monkeypatch.setattr(parquet, "MAX_BATCH_ROWS", 50)


@pytest.mark.parametrize("file_format", FORMATS)
def test_lists_follow_cut_and_sampling(write_table, file_format):
    files = [write_table(name, COLUMNS, file_format) for name in ("first", "second")]
    variables = ["met", "Jet_*", "Muon_pt", "image", "log(Jet_pt/met)"]
    events = read_events(files, label="y", variables=variables, cut="met > 10", events=150)
    assert len(events.y) == 150 and events.entry.min() > 20 and len(events.file.unique()) == 2
    for name in COLUMNS.keys() - {"y"}:
        assert events.x[name].tolist() == COLUMNS[name][events.entry].tolist()
    expected = np.log(ak.flatten((JETS / COLUMNS["met"].clip(1))[events.entry]))
    np.testing.assert_allclose(np.concatenate(events.x["log(Jet_pt/met)"].tolist()), expected)
    assert events.x["Jet_pt"].dtype.pyarrow_dtype == pa.large_list(pa.float32())

    sample = Sample.from_arrays(events.x, events.y)
    assert [len(collection.names) for collection in sample.lists] == [4, 1]
    summaries = read_events(files, label="y", variables=sample.names, cut="met > 10", events=150)
    np.testing.assert_allclose(summaries.x, sample.x)


@pytest.mark.parametrize("file_format", FORMATS[1:])
def test_name_of_records_selects_members(write_table, file_format):
    columns = {"y": COLUMNS["y"], "jet": ak.zip({"pt": JETS, "m": 2 * JETS, "area": JETS})}
    file = write_table("events", columns, file_format)
    events = read_events(file, label="y", variables="jet", exclude="jet.area")
    assert events.variables == ["jet.pt", "jet.m"]
    assert events.x["jet.m"].tolist() == (2 * JETS).tolist()


def test_pattern_skips_text_and_nested_lists(write_table):
    nested = {"Jet_kind": [["b"], []] * 60, "Jet_hits": [[[1.0], [2.0, 3.0]], []] * 60}
    file = write_table("events", COLUMNS | nested, "parquet")
    events = read_events(file, label="y", variables=["Jet_*", 'Jet_kind=="b"', "Jet_hits[][0]"])
    assert events.variables[:3] == ["Jet_pt", "Jet_id", "Jet_isB"]
    assert events.x.iloc[0, 3:].tolist() == [[1], [1, 2]]
    assert "Jet_kind" in events.notes[0] and "Jet_hits" in events.notes[1]
    with pytest.raises(InputError, match=r"'Jet_kind'.*list of text"):
        read_events(file, label="y", variables="Jet_kind")
    with pytest.raises(InputError, match=r"list of lists.*Jet_hits\[\]\[0\]"):
        read_events(file, label="y", variables="2*Jet_hits")


def test_elements_of_list_expression_can_be_indexed(write_table):
    file = write_table("events", COLUMNS, "parquet")
    events = read_events(file, label="y", variables="`2*Jet_pt`[1]", cut="Length$(Jet_pt) > 1")
    assert events.x.iloc[:, 0].tolist() == (2 * JETS[JET_COUNTS > 1, 1]).tolist()


def test_list_type_is_equal_in_all_files(write_table):
    signal = write_table("signal", {"v": JETS})
    background = write_table("background", {"v": ak.values_astype(JETS, float)}, "parquet")
    events = read_events(signal=signal, background=background, variables="v")
    assert events.x["v"].tolist() == 2 * JETS.tolist()
    scalar = write_table("scalar", {"v": COLUMNS["met"]})
    with pytest.raises(InputError, match=r"'v' is a list of depth 1 in signal.*depth 0 in scalar"):
        read_events(signal=signal, background=scalar, variables="v")


def test_long_lists_shorten_parquet_batches(write_table, monkeypatch):
    monkeypatch.setattr(parquet, "MAX_BATCH_CELLS", 1000)
    file = write_table("events", {"y": COLUMNS["y"], "v": np.ones((EVENT_COUNT, 99))}, "parquet")
    assert {len(batch) for batch in EventStream(ReadOptions(file, label="y", variables="v"))} == {
        10
    }
