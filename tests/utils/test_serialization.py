"""The workflow's intermediate files."""

import pytest

from seplimit import InputError
from seplimit.utils.serialization import read_arrays, read_json, write_arrays, write_json


@pytest.mark.parametrize(("write", "read"), [(write_json, read_json), (write_arrays, read_arrays)])
def test_truncated_file_is_named(tmp_path, write, read):
    path = tmp_path / "values.npz"
    write(path, {"values": [1, 2, 3]})
    assert list(read(path)["values"]) == [1, 2, 3]
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(InputError, match=r"values\.npz is damaged"):
        read(path)
