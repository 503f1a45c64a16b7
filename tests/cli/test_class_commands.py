"""The commands on two samples, on several classes, and at a fixed spectator."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from seplimit.reporting.output_detection import is_plot_file, is_report_file

RNG = np.random.default_rng(0)
KINDS = ["top", "W", "gluon"]
CODES = np.arange(600) % 3
FRAME = pd.DataFrame({"x": RNG.normal(2 * CODES), "mass": RNG.normal(size=600)})
KIND = np.take(KINDS, CODES)


@pytest.fixture(autouse=True)
def write_events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.assign(kind=KIND).to_csv("label.csv", index=False)
    FRAME.assign(**{f"is_{kind}": np.equal(KIND, kind) for kind in KINDS}).to_parquet("flags.pq")
    for code, kind in enumerate(KINDS):
        FRAME[code::3].to_csv(f"{kind}.csv", index=False)


def test_matrix_from_files_with_scores_and_outputs(run_command):
    scores = ["top=exp(-x*x/2)", "W.csv=exp(-sq(x-2)/2)", "gluon=(x==x)*exp(-sq(x-4)/2)"]
    options = ["--variables", "x", "mass", "--report=matrix.html", "--plot=matrix.png"]
    result = run_command("matrix", "top.csv", "W.csv", "gluon.csv", "--score", *scores, *options)
    rows = {(row["first"], row["second"]): row for row in result["rows"]}
    assert list(rows) == [("top", "W"), ("top", "gluon"), ("W", "gluon")]
    assert [row["after"] for row in rows.values()] == pytest.approx([0.49, 0.91, 0.49], abs=0.12)
    assert "gluon.csv: kept 200 of 200 events" in Path("matrix.html").read_text()
    assert is_report_file(Path("matrix.html"))
    assert is_plot_file(Path("matrix.png"))


def test_matrix_from_label_equals_matrix_from_flags(run_command):
    [by_label] = run_command("matrix", "label.csv", "--label=kind", "--classes", "w", "top")["rows"]
    [by_flags] = run_command("matrix", "--label", "is_W", "is_top", "flags.pq")["rows"]
    assert (by_label["first"], by_flags["first"]) == ("W", "is_W")
    assert by_label["value"] == by_flags["value"]


def test_diff_takes_two_files(run_command):
    result = run_command("diff", "top.csv", "W.csv")
    assert (result["samples"], result["variables"][0]["variable"]) == (["top", "W"], "x")
    assert result["p_value"] < 1e-3


def test_diff_names_pooled_labels(run_command):
    result = run_command("diff", "label.csv", "--label=kind", "--signal-label=top")
    assert result["samples"] == ["top", "W, gluon"]


def test_audit_gives_rejection_by_label_at_fixed_spectator(run_command):
    options = ["--label=kind", "--signal-label=top", "--score=-x", "--variables=x"]
    result = run_command("audit", *options, "--spectator", "mass", "label.csv")
    assert result["measured_on"]["spectators"] == ["mass"]
    assert result["sculpting"]
    assert {row["file"] for row in result["backgrounds"] if row["by"] == "label"} == {"W", "gluon"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("limit top.csv W.csv", "name the label column with --label, or use --signal and"),
        ("limit label.csv --label kind", "name the signal label with --signal-label"),
        ("diff top.csv W.csv gluon.csv", "give two files, not 3"),
        ("diff label.csv --label kind", "3 values"),
        ("matrix label.csv", "give one file or pattern for each class"),
    ],
)
def test_unclear_classes_are_rejected(run_failing_command, arguments, message):
    assert message in run_failing_command(*arguments.split())
