"""`seplimit audit`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import make_shifted_gaussians

SCORE_NAME = "_<b>$\\x{$&"  # special in Matplotlib, HTML and TeX


@pytest.fixture
def arguments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = make_shifted_gaussians(3000, [2, 1])
    x = x.assign(**{SCORE_NAME: x["x2"]}, w=np.where(np.arange(3000) % 10, 0.5, 0))
    for name, table in {"s": x[y], "=b": x[~y][:500], "c": x[~y][500:]}.items():
        table.to_csv(f"{name}.csv", index=False)
    files = ["--signal=s.csv", "--background", "=b.csv", "c.csv"]
    return ["audit", *files, "--weight=w", "--score", SCORE_NAME]


def test_audit_with_every_option(run_command, arguments):
    points = "--signal-efficiency 0.8 --background-efficiency 0.1 1e-5 --cut x1>-1"
    outputs = "--save-scores scores.csv.gz --report audit.html"
    yields = "--scale s.csv=0.01 --significance --background-uncertainty 0.1"
    result = run_command(*arguments, *f"{points} {outputs} {yields}".split())
    assert result["verdict"] == "room_left"
    assert result["suggestions"][0]["expression"] == "x1"
    assert [row["fixed"] for row in result["working_points"][::2]] == ["signal", "background"]
    assert any("1e-05 is left out" in note for note in result["notes"])
    stack = result["significance"]["seplimit"]
    assert result["significance"][SCORE_NAME]["z"] < stack["z"]
    assert stack["signal"] < result["yields"][0]["sum_of_weights"] < 8

    scores = pd.read_csv("scores.csv.gz")
    assert list(scores["file"].unique()) == ["s.csv", "'=b.csv", "c.csv"]
    events = pd.read_csv("c.csv")
    joined = scores[scores["file"] == "c.csv"].join(events, on="entry")
    assert len(joined) == (events["x1"] > -1).sum()
    assert (joined["w"] == 0).any()
    assert joined["seplimit"].corr(2 * joined["x1"] + joined["x2"]) > 0.97

    page = Path("audit.html").read_text()
    assert page.count("<svg") == 2
    assert "_&lt;b&gt;$" in page
    assert [text for text in ("<b>$", "src=", "<link", "<script") if text in page] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--save-scores ./c.csv", "input file"),
        ("--save-scores link.csv", "input file"),
        ("--save-scores scores.txt", ".csv.gz"),
        ("--report nowhere/audit.html", "directory"),
        ("--background-uncertainty 0.1", "--background-uncertainty 0.1 requires --significance"),
    ],
)
def test_audit_rejects_invalid_option(run_failing_command, arguments, options, message):
    Path("link.csv").symlink_to("s.csv")
    assert message in run_failing_command(*arguments, *options.split())
