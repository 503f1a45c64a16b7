"""HDF5 files, through h5py and through PyTables."""

import os
import pickle
import warnings
from unittest.mock import Mock

import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest

from seplimit import InputError, read_events
from seplimit.io.formats import array_table, hdf5_file
from seplimit.io.formats.detection import open_tables

FRAME = pd.DataFrame(
    {
        "x": [0.5, np.nan, 2.5, 3.5, 4.5],
        "y": [0, 1, 0, 1, 1],
        "channel": ["ee", "µµ", None, "ee", "nan"],
        "m (GeV)": np.float32([1, 2, 3, 4, 5]),
        "flag": [True, False, True, True, False],
        "z": [5.0, 6.0, 7.0, 8.0, 9.0],
    }
)


@pytest.fixture(params=["h5py", "pytables"])
def backend(request, monkeypatch):
    if request.param == "pytables":
        monkeypatch.setattr(hdf5_file._H5pyFile, "__init__", Mock(side_effect=ImportError))
    return request.param


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(array_table, "MAX_BATCH_ROWS", 2)
    return tmp_path / "events.h5"


def write_frame(frame, path, key="df", **options):
    with warnings.catch_warnings(action="ignore"):  # of pickling, and of unusual names
        frame.to_hdf(path, key=key, **options)


def write_datasets(path, datasets, **options):
    with h5py.File(path, "a") as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, **options)


def read_columns(path, key=None, names=None):
    [table] = open_tables(path, key)
    names = list(map(table.resolve_column, names or filter(table.get_type, table.column_names)))
    rows = [row for batch in table.read_batches(names) for row in batch.to_pylist()]
    return {name: [None if row[name] != row[name] else row[name] for row in rows] for name in names}


def to_lists(frame):
    return {str(name): [None if pd.isna(x) else x for x in frame[name]] for name in frame}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"complib": "blosc", "complevel": 5},
        {"format": "table", "complib": "blosc:zstd", "complevel": 5},
        {"format": "table", "data_columns": ["x", "channel"], "complib": "bzip2", "complevel": 1},
    ],
)
def test_pandas_layouts_are_read(path, backend, options):
    frame = FRAME.assign(day=pd.Timestamp("2020-01-01"))
    if options.get("complib") == "blosc":  # pandas fails to compress dates in this layout
        frame["day"] = 1j
    if options.get("format"):
        frame["kind"] = pd.Categorical(["b", None, "a", "b", "c"])
        frame["charge"] = pd.Categorical([-1, 1, 1, -1, 1])
    write_frame(frame, path, **options)
    columns = read_columns(path)
    assert list(columns.items()) == list(to_lists(frame.drop(columns="day")).items())


@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_pandas_index_is_no_default_variable(path, backend, layout):
    frame = FRAME[["x", "y"]].assign(event=[7, 3, 3, 9, 1], sample=list("aabbc"))
    for key, index in {"plain": "event", "multi": ["sample", "event"]}.items():
        write_frame(frame.set_index(index), path, key, format=layout)
        assert read_columns(path, key) == to_lists(frame)
        assert "event" not in read_events(f"{path}:{key}", label="y").variables
    write_frame(FRAME.z, path, "series", format=layout)
    assert read_columns(path, "series", ["z", "index"]) == to_lists(FRAME[["z"]].reset_index())


@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_wide_frame_is_read(path, layout):
    frame = pd.DataFrame(np.arange(200.0).reshape(5, 40)).assign(y=1)
    write_frame(frame, path, format=layout)
    assert read_columns(path) == to_lists(frame)


def test_pandas_objects_and_unusual_names_are_read(path, backend):
    objects = {0: [1, None], np.int64(1): ["a", 2], "lists": [np.ones(1), []], "sets": [{1}, {2}]}
    write_frame(pd.DataFrame(objects, dtype=object), path)
    assert read_columns(path) == {"0": [1, None], "1": ["a", "2"], "lists": [[1], []]}
    write_frame(pd.DataFrame({("jet", "pt"): [1.5], ("y", ""): [1]}), path)
    assert read_columns(path) == {"jet.pt": [1.5], "y": [1]}
    write_frame(FRAME[:0], path)
    with pytest.raises(InputError, match="has no events"):
        read_events(path, label="y")


def test_key_selects_tables(path, backend):
    for key in ("run_1/df", "run_2/df"):
        write_frame(FRAME, path, key)
    assert len(read_events(f"{path}:/run_1", label="y").y) == 5
    assert len(read_events(f"{path}:run_*/df", label="y").y) == 10
    with pytest.raises(InputError, match=r"events.h5:KEY; the file has: run_1/df, run_2/df"):
        read_events(path, label="y")
    with pytest.raises(InputError, match=r"unknown key 'run1'.*did you mean 'run_1'"):
        read_events(f"{path}:run1", label="y")


def test_groups_of_other_lengths_need_a_key(path, backend):
    write_datasets(path, {"train/y": np.arange(40) % 2, "test/y": np.arange(30) % 2})
    with pytest.raises(InputError, match="the file has: test, train"):
        read_columns(path)
    assert len(read_columns(path, "test")["y"]) == 30


def test_nested_groups_have_masked_lists(path, backend):
    datasets = {
        "INPUTS/Jets/pt": [[3.0, 2.0], [4.0, 0.0], [0.0, 0.0]],
        "INPUTS/Jets/MASK": [[True, True], [True, False], [False, False]],
        "INPUTS/Met/pt": np.array([1, 2, 3], ">f4"),
        "energy": [[1], [2], [3]],
        "names": np.array([b"a", b"b"]),
    }
    write_datasets(path, datasets, compression="gzip", shuffle=True, fletcher32=True)
    assert read_columns(path, names=["INPUTS/Jets/pt", "Met.pt", "energy"]) == {
        "INPUTS.Jets.pt": [[3, 2], [4], []],
        "INPUTS.Met.pt": [1, 2, 3],
        "energy": [1, 2, 3],
    }
    assert "their length is not 3: names" in open_tables(path)[0].notes[0]


def test_compound_dataset_is_read(path, backend):
    dtype = [("pt", "f2"), ("p", [("x", "f8"), ("y", "f8")]), ("v", "i4", 2), ("name", "S3")]
    write_datasets(path, {"jets": np.array([(1.5, (2, 3), (4, 5), b"b")] * 3, dtype)})
    expected = {"pt": 1.5, "p.x": 2, "p.y": 3, "v": [4, 5], "name": "b"}
    assert read_columns(path) == {name: [value] * 3 for name, value in expected.items()}


def test_extra_reads_what_pytables_cannot(path, backend):
    tracks = np.array([[(1, True), (2, False)], [(3, True), (4, True)]], "f4,?")
    tracks.dtype.names = "d0", "valid"
    write_datasets(path, {"lzf": [1.0, 2.0]}, compression="lzf")
    write_datasets(path, {"tracks": tracks, "text": np.array(["µ", "e"], h5py.string_dtype())})
    expected = {
        "lzf": {"lzf": [1, 2]},
        "tracks": {"d0": [[1], [3, 4]]},
        "text": {"text": ["µ", "e"]},
    }
    for key, columns in expected.items():
        if backend == "h5py":
            assert read_columns(path, key, list(columns)) == columns
        else:
            with pytest.raises(InputError, match=r"pip install 'seplimit\[hdf5\]'"):
                read_columns(path, key)


def test_plugin_filter_is_read(path):
    write_datasets(path, {"x": np.zeros(500)}, **hdf5plugin.Zstd())
    assert read_columns(path) == {"x": [0] * 500}


def test_variable_length_dataset_is_a_list(path, backend):
    lists = np.array([np.ones(2), np.ones(0), np.ones(1)], h5py.vlen_dtype(float))
    write_datasets(path, {"hits": lists})
    assert read_columns(path) == {"hits": [[1, 1], [], [1]]}


def test_other_files_are_not_read(path, backend, tmp_path):
    other = tmp_path / "other.h5"
    write_datasets(other, {"group/marker": np.arange(3.0)})
    np.arange(3.0).tofile(tmp_path / "raw")
    with h5py.File(path, "w") as file:
        file["y"] = [0, 1, 0]
        file["link"] = h5py.ExternalLink(str(other), "group")
        file["soft"] = h5py.SoftLink("/link/marker")
        file.create_dataset("raw", (3,), float, external=str(tmp_path / "raw"))
        layout = h5py.VirtualLayout((3,), float)
        layout[:] = h5py.VirtualSource(other, "group/marker", (3,))
        file.create_virtual_dataset("virtual", layout)
    [table] = open_tables(path)
    assert table.column_names == ["y"]
    assert sum("is stored in other files" in note for note in table.notes) == 3
    for key in ("link", "link/marker", "raw", "virtual", "soft"):
        with pytest.raises(InputError, match=r"stored in other files|unknown key 'soft'"):
            open_tables(path, key)


def test_pickles_are_not_executed(path, backend, tmp_path):
    marker = tmp_path / "marker"

    class MarkerWriter:
        def __reduce__(self):
            return os.mkdir, (str(marker),)

    write_frame(FRAME.assign(payload=MarkerWriter()), path, "fixed")
    write_frame(FRAME, path, "table", format="table")
    payload = pickle.dumps(MarkerWriter(), 0)
    with h5py.File(path, "a") as file:
        for node in ("/", "fixed", "fixed/axis1", "table", "table/table"):
            file[node].attrs["comment"] = np.bytes_(payload)
        file["table"].attrs["levels"] = np.bytes_(payload)
    assert read_columns(path, "fixed") == read_columns(path, "table") == to_lists(FRAME)
    assert not marker.exists()
    pickle.loads(payload)
    assert marker.exists()


def test_truncated_file_is_named(path, backend):
    write_frame(FRAME, path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match=r"events\.h5 is corrupt or truncated"):
        read_events(path, label="y")
