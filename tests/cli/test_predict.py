"""`--save-model`, `seplimit predict` and friend trees of scores."""

import contextlib
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from helpers import make_shifted_gaussians

from seplimit import load_model, read_events
from seplimit.cli.main import main
from seplimit.io.formats import parquet

X, Y = make_shifted_gaussians(400, [2, 1])
RNG = np.random.default_rng(0)
CHANNEL = np.where(RNG.random(400) < np.where(Y, 0.8, 0.2), "ee", "mm")
COLUMNS = {"a": X["x1"].to_numpy(), "b": X["x2"].to_numpy(), "channel": CHANNEL.tolist()}
COLUMNS["hits"] = ak.unflatten(RNG.normal(size=800), np.tile([1, 3], 200))
IS_SELECTED = COLUMNS["b"] > -1
VARIABLES = ["a + b", "hits[0]", "channel"]
ROOT_MACRO = """
TChain events("Events"); events.Add("data.root"); events.Add("data.root");
events.AddFriend("scores", "scores.root");
events.Draw("a*seplimit", "!TMath::IsNaN(seplimit)", "goff");
auto count = events.GetSelectedRows();
printf("%lld %.6f\\n", count, TMath::Mean(count, events.GetV1()));
gSystem->Exit(0);
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("predict")
    for name, columns in {"mc": COLUMNS | {"y": Y}, "data": COLUMNS}.items():
        with uproot.recreate(path / f"{name}.root") as file:
            file.mktree("Events", {key: ak.Array(values) for key, values in columns.items()})
    ak.to_parquet(ak.Array(COLUMNS), path / "data.parquet", extensionarray=False)
    options = [
        "--label=y",
        "--cut=b>-1",
        f"--save-model={path}/model.onnx",
        "--json",
        "--threads=1",
    ]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(["limit", str(path / "mc.root"), *options, "--variables", *VARIABLES]) == 0
    (path / "limit.json").write_text(output.getvalue())
    return path


@pytest.fixture(autouse=True)
def copy_files(directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(directory, tmp_path / "files"))


@pytest.fixture(scope="module")
def expected(directory):
    x = dict(zip(VARIABLES, [X["x1"] + X["x2"], COLUMNS["hits"][:, 0], CHANNEL], strict=True))
    logits = load_model(directory / "model.onnx").decision_function(pd.DataFrame(x))
    return np.where(IS_SELECTED, logits, np.nan)


def test_limit_reports_saved_model():
    model = json.loads(Path("limit.json").read_text())["model"]
    assert model["reached"] > 0.3
    assert model["size_bytes"] == Path("model.onnx").stat().st_size


@pytest.mark.parametrize("name", ["s.root", "s.parquet", "s.csv", "s.csv.gz"])
def test_output_has_entry_for_each_input_entry(run_command, expected, monkeypatch, name):
    monkeypatch.setattr(parquet, "MAX_BATCH_ROWS", 64)
    result = run_command("predict", "model.onnx", "data.root", "data.parquet", "--output", name)
    assert [(file["read"], file["scored"]) for file in result["files"]] == [
        (400, IS_SELECTED.sum())
    ] * 2
    events = read_events(["data.root", "data.parquet"], friend=name, variables="seplimit")
    np.testing.assert_allclose(events.x["seplimit"], np.tile(expected, 2), atol=1e-5)

    run_command("predict", "model.onnx", "data.parquet", "--output", name)  # replaces its output
    events = read_events("mc.root", friend=name, label="y", score="seplimit")
    np.testing.assert_allclose(events.x["seplimit"], expected, atol=1e-5)


def test_output_can_be_audited(run_command):
    run_command("predict", "model.onnx", "mc.root", "--output=s.root")
    options = ["--label=y", "--cut=b>-1", "--friend=s.root", "--score=seplimit", "--effort=low"]
    result = run_command("audit", "mc.root", "--variables=a", *options)
    assert [row["classifier"] for row in result["rows"]] == ["seplimit model", "seplimit"]


def test_variables_cut_and_friend_replace_stored_ones(run_command, expected):
    pd.DataFrame({"total": X["x1"] + X["x2"]}).to_csv("total.csv", index=False)
    options = ["--friend=total.csv", "--cut=", "--variables=total,hits[0],channel"]
    run_command("predict", "model.onnx", "data.root", "--output=s.csv", *options)
    scores = pd.read_csv("s.csv")["seplimit"]
    assert scores.notna().all()
    np.testing.assert_allclose(scores[IS_SELECTED], expected[IS_SELECTED], atol=1e-5)


def test_input_without_selected_events_gives_whole_friend(run_command):
    run_command("predict", "model.onnx", "data.root", "--output=s.root", "--cut=a>99")
    assert np.isnan(uproot.open("s.root:scores")["seplimit"].array(library="np")).sum() == 400
    with uproot.recreate("empty.root") as file:
        file.mktree("Events", {"a": float})
    result = run_command("predict", "model.onnx", "empty.root", "--output=s.root")
    assert result["notes"] == ["empty.root has no events."]
    assert uproot.open("s.root:scores").num_entries == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model.onnx data.root part.csv --output s.root", "unknown column 'b' in part.csv"),
        (
            "model.onnx data.root --output s.root --variables a",
            "names 1 columns, but the model takes 3",
        ),
        (
            "model.onnx data.root --output s.root --variables a b hits",
            "data.root, in the selected events from entry 0: column 'channel' holds lists",
        ),
        ("model.onnx data.root --output data.root", "would overwrite an input file"),
        ("model.onnx data.root --output part.csv --friend part.csv", "would overwrite an input"),
        ("model.onnx data.root --output mc.root", "not an earlier output"),
        ("model.onnx data.root --output part.csv", "not an earlier output"),
        ("model.onnx data.root --output s.txt", "must end in one of .root"),
        ("data.root model.onnx --output s.root", "data.root"),
    ],
)
def test_invalid_input_changes_no_file(run_failing_command, arguments, message):
    Path("part.csv").write_text("a,channel\n1,ee\n")
    contents = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run_failing_command("predict", *arguments.split())
    assert {path: path.read_bytes() for path in Path().iterdir()} == contents


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--save-model=other.onnx", "not an earlier output"),
        ("--method=ksg", "trains no classifier"),
    ],
)
def test_model_path_is_checked_before_reading(run_failing_command, option, message):
    Path("other.onnx").write_text("another program's model")
    options = [option, "--save-model=model.onnx"] if "ksg" in option else [option]
    assert message in run_failing_command("limit", "mc.root", "--label=unknown", *options)


def test_predict_imports_no_learner():
    program = """
import sys, seplimit.cli.main
assert not seplimit.cli.main.main("predict model.onnx data.parquet --output s.csv".split())
assert not {"jax", "matplotlib", "numba", "sklearn", "uproot"} & {*sys.modules}
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.skipif(not shutil.which("root"), reason="ROOT is not on the PATH")
def test_root_accepts_output_as_friend(run_command, expected):
    run_command("predict", "model.onnx", "data.root", "data.root", "--output=scores.root")
    command = ["root", "-b", "-l", "-q", "-e", " ".join(ROOT_MACRO.splitlines())]
    process = subprocess.run(command, check=True, capture_output=True, text=True)
    entry_count, mean = process.stdout.split()[:2]
    assert int(entry_count) == 2 * IS_SELECTED.sum()
    assert float(mean) == pytest.approx(np.nanmean(COLUMNS["a"] * expected), abs=1e-5)
