"""The analysis commands: results, outputs, notes and errors."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import uproot
from helpers import make_shifted_gaussians

import seplimit
from seplimit.analysis.audit import score_writer
from seplimit.cli.main import main
from seplimit.reporting.output_detection import is_scores_file

X, Y = make_shifted_gaussians(400, [2, 0])
AUDIT = ["audit", "events.csv", "--label=y", "--score=x1"]


@pytest.fixture(autouse=True)
def write_events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=Y, event=np.arange(400), constant=3.0).to_csv("events.csv", index=False)


@pytest.mark.parametrize(
    ("option", "name", "content"),
    [
        ("--save-scores", "part1.csv", b"x1,x2,y\n1,2,0\n"),
        ("--save-scores", "part1.root", b"root\0"),
        ("--plot", "talk.pdf", b"%PDF-1.4\n%%EOF\n"),
        ("--report", "index.html", b"<!doctype html><title>Home</title>"),
    ],
)
def test_output_never_replaces_foreign_file(run_failing_command, tmp_path, option, name, content):
    (tmp_path / name).write_bytes(content)
    message = run_failing_command(
        "audit", "events.csv", "--label=unknown", "--score=x1", option, name
    )
    assert f"{option} {name} would overwrite" in message
    assert (tmp_path / name).read_bytes() == content


def test_rerun_replaces_previous_outputs(run_command, tmp_path):
    outputs = ["--save-scores=scores.csv", "--plot=roc.png", "--report=audit.html"]
    run_command(*AUDIT, *outputs)
    run_command(*AUDIT, *outputs, "--events=300")
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 301


def test_saved_friend_tree_has_every_input_entry(run_command, monkeypatch):
    monkeypatch.setattr(score_writer, "BASKET_ENTRY_COUNT", 150)
    X[Y].to_csv("s.csv", index=False)
    X[~Y].to_csv("b.csv", index=False)
    arguments = ["audit", "--signal=s.csv", "--background=b.csv", "--score=x1", "--cut=x2<1.5"]
    for name in ("scores.csv", "scores.root"):
        run_command(*arguments, "--events=300", "--save-scores", name)
    table = pd.read_csv("scores.csv")
    expected = np.full(400, np.nan)
    expected[table["entry"] + 200 * (table["file"] == "b.csv")] = table["seplimit"]
    scores = uproot.open("scores.root:scores")["seplimit"].array(library="np")
    np.testing.assert_allclose(scores, expected, rtol=1e-6)
    assert is_scores_file(Path("scores.root"))


def test_significance_of_sample_uses_whole_yields(run_command):
    result = run_command(*AUDIT, "--significance", "--events=300")
    assert [row["sum_of_weights"] for row in result["yields"]] == pytest.approx([200, 200])


def test_ksg_accepts_sample_of_unweighted_file(run_command):
    assert (
        run_command("limit", "events.csv", "--label=y", "--method=ksg", "--events=300")["value"]
        > 0.3
    )


def test_notes_are_printed_once(run_command, capsys):
    notes = run_command("limit", "events.csv", "--label=y")["notes"]
    assert main(["limit", "events.csv", "--label=y", "--threads=1"]) == 0
    output = "".join(capsys.readouterr())
    assert [output.count(note) for note in notes] == [1, 1]
    assert "event" in notes[0]
    assert "constant" in notes[1]


def test_limit_matches_library(run_command):
    X.assign(kind=np.where(Y, "ttH", "ttbar")).to_parquet("events.parquet")
    expected = seplimit.jsd_before(X, Y, seed=3, threads=1)
    result = run_command(
        "limit", "events.parquet", "--label=kind", "--signal-label=tth", "--seed=3"
    )
    for field in ("value", "error", "floor", "converged"):
        assert result[field] == getattr(expected, field)


def test_score_is_never_variable(run_command):
    result = run_command("audit", "--variables", "x*", "--label=y", "--score", "X1", "events.csv")
    assert result["before"]["value"] < 0.05 < result["after"]["value"]


def test_scan_prints_table_and_writes_plot(tmp_path, capsys):
    options = ["--label=y", "--variables=x*", "--mode=alone", "--plot=scan.pdf", "--threads=1"]
    assert main(["scan", "events.csv", *options]) == 0
    table, _, sources = capsys.readouterr().out.partition("Measured on x1, x2\n")
    assert [line.split()[0] for line in table.splitlines() if line.startswith("x")] == [*X]
    assert "kept 400 of 400 events" in sources
    assert (tmp_path / "scan.pdf").read_bytes().startswith(b"%PDF")


def test_verbose_logs_learner_times_to_stderr(capsys):
    arguments = ["limit", "events.csv", "--label=y", "--variables=x*", "--threads=1"]
    assert main([*arguments, "--verbose"]) == 0
    verbose_output = capsys.readouterr()
    assert re.search(r"gaussian.* \d+\.\d+ ?s", verbose_output.err, re.IGNORECASE)
    assert main(arguments) == 0
    assert capsys.readouterr() == (verbose_output.out, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["limit", "--plot=limit.doc"], "must end in one of .png"),
        (["limit", "--plot=missing/limit.png"], "there is no directory missing"),
        (["limit", "--weight=w"], "unknown weight 'w'"),
        (["limit", "--exclude=x1,x2,event,constant"], "no column"),
        (["limit", "--signal=other.csv"], "both --signal and --background"),
        (["limit", "--background-label=0"], "--background-label requires --signal-label"),
        (["matrix", "--score=x1==2"], "--score takes CLASS=COLUMN"),
        (["matrix", "--score=0=x1", "--score=0=x2"], "two columns for the class '0'"),
        (["matrix", "--score=2=x1"], "unknown class '2' in --score"),
        (["compare", "--methods=fischer"], "did you mean 'fisher'"),
        (["audit", "--score=x1", "--save-scores=events.csv"], "would overwrite an input file"),
        (["audit", "--score=x1", "--background-uncertainty=0.1"], "requires --significance"),
    ],
)
def test_invalid_option_fails_in_one_line(run_failing_command, arguments, message):
    assert message in run_failing_command(*arguments, "events.csv", "--label=y", "--variables=x*")
