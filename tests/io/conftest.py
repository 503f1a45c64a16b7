import awkward as ak
import pyarrow.parquet as pq
import pytest
import uproot


@pytest.fixture
def write_table(tmp_path, monkeypatch):
    """Change to an empty directory, and return a function that writes columns to a file there."""
    monkeypatch.chdir(tmp_path)

    def write(name, columns, file_format="ttree"):
        if file_format == "parquet":
            array = ak.to_packed(ak.Array(columns))
            pq.write_table(ak.to_arrow_table(array, extensionarray=False), name)
        else:
            with uproot.recreate(name) as file:
                (file.mktree if file_format == "ttree" else file.mkrntuple)("t", columns)
        return name

    return write
