"""The decompression setting of uproot."""

import numpy as np
import uproot
from isal import isal_zlib

from seplimit import read_events


def test_isal_is_used_only_during_reading(tmp_path, monkeypatch):
    path = tmp_path / "events.root"
    x = np.arange(9000.0) % 7
    with uproot.recreate(path, compression=uproot.ZLIB(1)) as file:
        file.mktree("tree", {"x": x, "y": np.arange(9000) % 2})
    calls = []
    decompress = isal_zlib.decompress

    def record_call(*arguments, **options):
        calls.append(arguments)
        return decompress(*arguments, **options)

    monkeypatch.setattr(isal_zlib, "decompress", record_call)
    np.testing.assert_array_equal(read_events(path, label="y", variables="x").x["x"], x)
    assert calls

    calls.clear()
    with uproot.open(path) as file:
        np.testing.assert_array_equal(file["tree"]["x"].array(library="np"), x)
    assert not calls
