"""`compare_samples` from end to end, and its result."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from seplimit import compare_samples, read_events
from seplimit.errors import InputError

OPTIONS = {"effort": "low", "threads": 1}
MASS = "m <b>$ (GeV)"


@pytest.fixture(scope="module")
def frame():
    """Data have an extra category, more NaN, and a higher mass, which is stored rounded."""
    rng = np.random.default_rng(0)
    is_data = np.arange(1200) < 500
    is_extra, is_missing = rng.random((2, 1200)) < np.where(is_data, 0.25, [[0], [0.04]])
    mass = rng.normal(90 + 4 * is_data, 5)
    return pd.DataFrame({
        MASS: np.where(is_data, mass.round(), mass),
        "trigger": np.where(is_extra, 'say "x"', rng.choice(["e", "mu"], 1200)),
        "isolation": np.where(is_missing, np.nan, rng.random(1200)),
        "noise": rng.random(1200),
        "constant": 1.0,
        "weight": rng.choice([1.0, 0.0, -1.0], 1200, p=[0.9, 0.05, 0.05]),
        "origin": np.where(is_data, "Data", "simulation"),
    })  # fmt: skip


@pytest.fixture(scope="module")
def difference(frame):
    x = frame.drop(columns=["weight", "origin"])
    return compare_samples(x, frame.origin, weights=frame.weight, signal_label="data", **OPTIONS)


def test_result_names_samples_and_variables(difference):
    assert (difference.samples, difference.events) == (["Data", "simulation"], [500, 700])
    assert difference.p_value < 1e-10 and difference.z_score > 6
    assert 0 < difference.low < difference.value < difference.high
    table = difference.to_frame()
    assert set(table.variable) == {MASS, "trigger", "isolation"} and table.alone.all()
    assert table.p_value.is_monotonic_increasing and table.p_value.min() >= difference.p_value
    fields = json.loads(json.dumps(difference.to_dict(), allow_nan=False))
    assert fields["variables"] == difference.variables and fields["regions"] == difference.regions


def test_cuts_reproduce_counts_in_file(frame, difference, tmp_path):
    frame.to_parquet(path := tmp_path / "events.parquet")
    assert len(difference.regions) == 3
    for region in difference.regions:
        rows = read_events(path, variables=["noise"], cut=region["cut"]).entry
        selected = frame.iloc[rows]
        assert [sum(selected.origin == name) for name in difference.samples] == region["counts"]
        sums = [part.weight[part.origin == "Data"].sum() for part in (selected, frame)]
        assert region["fractions"][0] == pytest.approx(sums[0] / sums[1])


def test_figure_has_normalized_overlays_above_ratios(difference):
    difference.draw_figure(figure := Figure())
    assert [axes.get_ylabel() for axes in figure.axes] == ["fraction of the sample", "ratio"] * 4
    *labels, last_label = (overlay.label for overlay in difference.overlays)
    assert {*labels} == {MASS, "trigger", "isolation"} and last_label.startswith("classifier")
    for overlay in difference.overlays:
        assert overlay.fractions.sum(axis=1) == pytest.approx([1, 1])


def test_page_escapes_names(difference, tmp_path):
    difference.write_report(path := tmp_path / "page.html")
    page = path.read_text()
    assert "m &lt;b&gt;$ (GeV)" in page and MASS not in page
    assert str(difference).startswith("The samples 'Data' and 'simulation' differ: p = ")


def test_classifier_finds_parity_of_four():
    x = np.random.default_rng(0).normal(size=(1200, 5))
    difference = compare_samples(x, x[:, 1:].prod(axis=1) > 0, **OPTIONS)
    assert difference.p_value < 1e-10
    assert sorted(row["variable"] for row in difference.variables) == ["1", "2", "3", "4"]
    assert str(difference).count("only together with") == 4


def test_identical_samples_do_not_differ():
    x = np.tile(np.random.default_rng(0).normal(size=100), 2)
    difference = compare_samples(x, np.arange(200) < 100, sample_names=("old", "new"), **OPTIONS)
    assert (difference.p_value, difference.z_score) == (1, 0)
    assert difference.variables == difference.regions == []
    assert str(difference).startswith("No difference was found between the samples 'old' and 'new'")


def test_constant_samples_do_not_differ():
    difference = compare_samples(np.ones(40), np.arange(40) % 2)
    difference.draw_figure(Figure())
    assert difference.p_value == 1


def test_sample_names_must_be_two():
    with pytest.raises(InputError, match="`sample_names` must be two names"):
        compare_samples(np.arange(40), np.arange(40) % 2, sample_names="ab")


def test_second_table_is_rejected():
    with pytest.raises(InputError, match="concatenate both samples"):
        compare_samples(np.zeros((50, 2)), np.zeros((60, 2)))
