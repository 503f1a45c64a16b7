"""A list is one variable of `scan`, `select` and `JSDSelector`, and is summarized in `compare`."""

import numpy as np
import pandas as pd
import pytest

import seplimit
from seplimit import InputError, JSDSelector


@pytest.fixture(scope="module")
def events():
    """Return a frame of lists, of which only `noise` is independent of the class, and labels."""
    rng = np.random.default_rng(0)
    y = np.arange(800) % 2
    lengths = rng.poisson(4, len(y))
    boundaries = np.cumsum(lengths)[:-1]
    noise, shifted = rng.normal([0 * np.repeat(y, lengths), np.repeat(y, lengths)])
    columns = {
        "noise": np.split(noise, boundaries),
        "shifted": np.split(shifted, boundaries),
        "copy": np.split(shifted, boundaries),
        "pulse": list(rng.normal(np.outer(y, [0, 0, 1.5]))),
    }
    return pd.DataFrame(columns), y


def test_scan_has_one_row_for_each_list(events):
    x, y = events
    rows = seplimit.scan(x[["noise", "shifted", "pulse"]], y, effort="low", threads=1).rows
    assert [(row["variable"], row["adds"] > 3 * row["adds_error"]) for row in rows] == [
        ("noise", False),
        ("shifted", True),
        ("pulse", True),
    ]


def test_selector_keeps_whole_lists(events):
    x, y = events
    selector = JSDSelector(threads=1, effort="low").fit(x, y)
    reasons = [row["reason"] for row in selector.selection_.rows]
    assert reasons == ["noise", "kept", "redundant: copy of shifted", "kept"]
    assert selector.get_feature_names_out().tolist() == ["shifted", "pulse"]
    transformed = selector.transform(x)
    assert list(transformed) == ["shifted", "pulse"]
    assert transformed["shifted"].tolist() == [values.tolist() for values in x["shifted"]]


def test_compare_gives_summaries_to_methods(events):
    x, y = events
    result = seplimit.compare(
        x[["noise", "shifted"]], y, methods=["fisher"], effort="low", threads=1
    )
    assert any("sum of squares of each list: noise, shifted" in note for note in result.notes)
    model = result.models["fisher"]
    assert model.feature_names_in_.tolist() == ["noise", "shifted"]
    assert model.score(x, y) > 0.75


@pytest.mark.parametrize("analysis", [seplimit.scan, seplimit.select, seplimit.compare])
@pytest.mark.parametrize("parameter", ["effort", "device"])
def test_unknown_setting_is_rejected(events, analysis, parameter):
    with pytest.raises(InputError, match=parameter):
        analysis(*events, **{parameter: "other"})
