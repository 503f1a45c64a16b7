"""Tables and columns from other libraries."""

import awkward
import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from helpers import make_shifted_gaussians

from seplimit import InputError
from seplimit.data.sample import Sample


def test_reordered_label_index_is_rejected():
    x, y = make_shifted_gaussians(200, [2])
    with pytest.raises(InputError, match="another index"):
        Sample.from_arrays(x, pd.Series(y).sample(frac=1, random_state=0))
    assert (Sample.from_arrays(x[100:], pd.Series(y[100:])).y == y[100:]).all()


def test_masked_values_are_missing():
    x, y = make_shifted_gaussians(200, [0])
    sample = Sample.from_arrays(np.ma.array(x["x1"], mask=y), y)
    assert np.isnan(sample.x[:, 0]).tolist() == y.tolist()
    with pytest.raises(InputError, match="event 1 has no label"):
        Sample.from_arrays(x, np.ma.array(y * 1, mask=np.arange(200) == 0))


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: polars.DataFrame(x.to_dict("list")),
        pyarrow.table,
        lambda x: awkward.Array(
            x.to_dict("list") | {"x1": x[["x1", "x2"]].to_numpy().copy("C")[:, 0]}
        ),
        lambda x: x.to_records(index=False),
        lambda x: {name: column.to_numpy() for name, column in x.items()},
    ],
    ids=["polars", "arrow", "strided awkward", "records", "dict"],
)
def test_table_types_match_pandas(convert):
    x, y = make_shifted_gaussians(100, [1, 0])
    x["kind"] = np.where(x["x2"] > 0, "e", "mu")
    actual = Sample.from_arrays(convert(x), polars.Series(y))
    expected = Sample.from_arrays(x, y)
    assert actual.names == expected.names
    np.testing.assert_array_equal(actual.x, expected.x)
    np.testing.assert_array_equal(actual.y, y)
