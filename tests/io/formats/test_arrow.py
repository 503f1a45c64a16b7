"""Feather files and Arrow streams."""

import polars as pl
import pyarrow as pa
import pytest

from seplimit import InputError, read_events

TABLE = pa.table(
    {
        "unused": [0.0] * 4,
        "lep": [{"pt": 1.5}, {"pt": 2.5}, None, {"pt": 4.5}],
        "jets": [[1.0], [], [2.0, 3.0], None],
        "y": pa.array(["s", "b", "s", "b"]).dictionary_encode(),
    }
)


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
@pytest.mark.parametrize("open_writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_columns_are_read_across_batches(tmp_path, open_writer, compression):
    path = tmp_path / "events.arrow"
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with open_writer(str(path), TABLE.schema, options=options) as writer:
        writer.write_table(TABLE, max_chunksize=3)
    events = read_events(tmp_path, label="y", variables=["lep.pt", "Sum$(jets)"])
    assert events.x.fillna(-1).to_numpy().tolist() == [[1.5, 1], [2.5, 0], [-1, 5], [4.5, 0]]
    assert events.y.tolist() == [True, False, True, False]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"events\.arrow is corrupt or truncated"):
        read_events(path, label="y")


@pytest.mark.parametrize("method", ["write_ipc", "write_ipc_stream", "write_parquet"])
def test_text_of_polars_is_read(tmp_path, method):
    words = ["e", None, "mu"]
    columns = {"text": words, "category": words, "enum": words, "words": [words, [], ["e"]]}
    types = [pl.String, pl.Categorical, pl.Enum(["mu", "e"]), pl.List(pl.Categorical)]
    getattr(pl.DataFrame(columns, dict(zip(columns, types, strict=True))), method)(tmp_path / "a")
    x = read_events(tmp_path / "a", variables='text,category,enum,Sum$(words=="e")').x
    assert x.fillna("-").T.to_numpy().tolist() == [*[["e", "-", "mu"]] * 3, [1, 0, 1]]
