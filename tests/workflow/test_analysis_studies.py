"""Studies with `spectator`, `diff`, `matrix` and `save_model`, on a user's files."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import compute_gaussian_jsd, make_shifted_gaussians
from workflow_runner import Workflow

from seplimit import load_model


def test_spectator_diff_and_matrix_studies(tmp_path):
    x, y = make_shifted_gaussians(2000, [2, 1])
    x = x.set_axis(["mass", "shape"], axis=1)
    x.to_parquet(tmp_path / "features.parquet")
    pd.DataFrame({"label": y}).to_csv(tmp_path / "labels.csv", index=False)
    rng = np.random.default_rng(1)
    for name, shift in {"data": 0, "simulation": 1, "other": 3}.items():
        events = pd.DataFrame(rng.normal([shift, 0], size=(1000, 2)), columns=["a", "b"])
        events.to_csv(tmp_path / f"{name}.csv", index=False)
    datasets = {
        "jets": {"path": "features.parquet", "friend": "labels.csv", "cut": "shape > -9"},
        "two": {"path": ["data.csv", "simulation.csv"]},
        "three": {"path": ["data.csv", "simulation.csv", "other.csv"]},
    }
    scores = {"data": "0*a", "simulation": "a - 0.5", "other": "3*a - 4.5"}
    studies = {
        "fixed": {"dataset": "jets", "spectator": "mass", "save_model": True},
        "closure": {"dataset": "two", "diff": True},
        "classes": {"dataset": "three", "matrix": True, "variables": ["a", "b"], "score": scores},
    }
    workflow = Workflow(tmp_path, {"run": "r", "datasets": datasets, "studies": studies})
    workflow.run(cores=2)

    results = tmp_path / "results/r"
    limit, difference, matrix = (
        json.loads((results / f"tables/{name}.json").read_text())
        for name in ("limit_fixed", "diff_closure", "matrix_classes")
    )
    assert abs(limit["value"] - compute_gaussian_jsd(1)) < 3 * limit["error"]
    assert pd.read_csv(results / "limits.csv")["limit"].tolist() == [pytest.approx(limit["value"])]
    model = load_model(results / "models/limit_fixed.onnx")
    assert (model.variables, model.cut) == (["shape", "mass"], "shape > -9")
    assert difference["p_value"] < 1e-6
    assert difference["variables"][0]["variable"] == "a"
    rows = {frozenset((row["first"], row["second"])): row for row in matrix["rows"]}
    row = rows[frozenset(("simulation", "other"))]
    assert abs(row["after"] - compute_gaussian_jsd(2)) < 3 * row["after_error"]
    page = (results / "index.html").read_text()
    assert all(name in page for name in studies)
    assert not (results / "studies").exists()  # none of them trains the paper's networks

    pd.DataFrame({"label": ~y}).to_csv(tmp_path / "labels.csv", index=False)
    assert {"convert/jets", "question/limit_fixed", "page"} <= workflow.list_pending_jobs()
