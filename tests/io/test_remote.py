"""Files at URLs, from a server on loopback."""

import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import h5py
import numpy as np
import pandas as pd
import pytest
import uproot

from seplimit import InputError, read_events
from seplimit.io.paths import resolve_paths

COLUMNS = {"x": np.arange(40) / 4, "y": np.arange(40) % 2}


class PlainHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class RangeHandler(PlainHandler):
    def do_GET(self):
        path = Path(self.translate_path(self.path))
        if "Range" not in self.headers or not path.is_file():
            super().do_GET()
            return
        start, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        body = path.read_bytes()[start : last + 1]
        self.send_response(206)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("served")
    pd.DataFrame(COLUMNS).to_csv(directory / "a.csv.gz", index=False)
    pd.DataFrame(COLUMNS).to_parquet(directory / "a.parquet")
    pd.DataFrame(COLUMNS).to_feather(directory / "a.feather")
    np.savez(directory / "a.npz", **COLUMNS)
    with uproot.recreate(directory / "a.root") as file, h5py.File(directory / "a.h5", "w") as hdf5:
        file.mktree("t", COLUMNS)
        hdf5.create_group("g").update(COLUMNS)
    return directory


@pytest.fixture(scope="module", params=[PlainHandler, RangeHandler])
def base_url(request, directory):
    handler = partial(request.param, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("suffix", ["root:t", "parquet", "csv.gz", "h5:g", "npz", "feather"])
def test_formats_are_read_over_http(base_url, suffix):
    events = read_events(f"{base_url}/a.{suffix}", label="y")
    np.testing.assert_array_equal(events.x["x"], COLUMNS["x"])
    assert events.file[0] == f"{base_url}/a.{suffix}"


def test_missing_file_is_named(base_url):
    with pytest.raises(InputError, match=f"cannot read {base_url}/b.root: 404"):
        read_events(f"{base_url}/b.root", label="y")


def test_pattern_lists_remote_files(directory):
    filesystem = fsspec.filesystem("memory")
    for name in "ab":
        filesystem.put_file(directory / "a.parquet", f"/parts/{name}.parquet")
    assert len(read_events("memory://parts/*.parquet", label="y").y) == 80
    filesystem.rm("/parts", recursive=True)


def test_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec_xrootd", None)
    with pytest.raises(InputError, match="Install fsspec-xrootd"):
        read_events("root://127.0.0.1//store/a.root:t", label="y")


@pytest.mark.parametrize(
    ("url", "table_name"),
    [
        ("http://127.0.0.1:80/a.root", None),
        ("http://127.0.0.1:80/a.h5", "INPUTS/jets"),
        ("root://127.0.0.1:1094//a.pool.root.1", "DF_*/cand"),
        ("http://127.0.0.1/a.root?time=12:30", None),
        ("http://127.0.0.1/a.root?download=1", "Events"),
    ],
)
def test_table_name_is_split_from_url(url, table_name):
    [location] = resolve_paths(f"{url}:{table_name}" if table_name else url)
    assert (str(location.path), location.table_name) == (url, table_name)
