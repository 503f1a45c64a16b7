"""A user's file in the workflow: weights, a category, scores, and names with special characters."""

import json
import os

import numpy as np
import pandas as pd
from helpers import compute_gaussian_jsd, make_shifted_gaussians
from workflow_runner import Workflow

from seplimit.utils.serialization import read_arrays

NAMES = ["m_{jj}", "$x$", "a&b", "=1+1", "η"]
EVENT_COUNT = 3000
COLLISIONS = np.arange(EVENT_COUNT) // 2


def write_events(path):
    x, y = make_shifted_gaussians(EVENT_COUNT, [2, 0, 0, 0, 0])
    x = x.set_axis(NAMES, axis=1)
    x["η"] = np.where(x["η"] > 0, "barrel", "endcap")
    signs = np.random.default_rng(1).choice([1, -1], EVENT_COUNT, p=[0.95, 0.05])
    x = x.assign(bdt=x["$x$"], mlp=x["a&b"] + 0.3 * x["m_{jj}"], runNumber=COLLISIONS // 500)
    x = x.assign(w=signs, Class=np.where(y, "S", "B"), collision=COLLISIONS)
    x.to_csv(path, index=False, sep=";")


def test_weighted_study_with_all_analyses(tmp_path):
    events_path = tmp_path / "my events.csv"
    write_events(events_path)
    dataset = {"path": events_path.name, "label": "class", "weight": "w", "subsets": 2}
    dataset["group"] = "collision"
    study = {"dataset": "mine", "scan": "alone", "select": True, "epochs": 20}
    study |= {"score": ["bdt", "mlp"], "significance": True, "save_scores": True}
    study["discriminants"] = ["rgs", "rulefit"]
    config = {"run": "r", "datasets": {"mine": dataset}, "studies": {"s": study}}
    workflow = Workflow(tmp_path, config)
    workflow.run(cores=2)
    workflow.run("--report", "report.html", cores=None)

    results = tmp_path / "results/r"
    measurements = pd.read_csv(results / "measurements.csv")
    assert measurements["jsd_before"].isna().all()  # the paper's estimator takes no weights
    assert measurements["auc"].min() > 0.88
    [limit] = pd.read_csv(results / "limits.csv").itertuples()
    assert abs(limit.limit - compute_gaussian_jsd(2)) < 3 * limit.error
    assert json.loads((results / "tables/select_s.json").read_text())["selected"] == ["m_{jj}"]
    audit = json.loads((results / "tables/audit_s.json").read_text())
    assert audit["verdict"] == "room_left"
    assert {"bdt", "mlp"} < {*audit["significance"]}
    assert len(pd.read_csv(results / "tables/audit_s_scores.csv")["seplimit"]) == EVENT_COUNT
    assert "mlp" in (results / "tables/audit_s.html").read_text()
    scanned_variables = pd.read_csv(results / "tables/scan_s.csv")["variable"].tolist()
    assert scanned_variables == [name.replace("=", "'=") for name in NAMES]
    assert r"a\&b" in (results / "tables/scan_s.tex").read_text()
    assert "negative weights" in (results / "tables/discriminants_s.md").read_text()
    [origin] = json.loads((results / "provenance.json").read_text())["inputs"]
    assert len(origin["sha256"][events_path.name]) == 64

    split = read_arrays(results / "events/mine.split.npz")
    assignments = pd.DataFrame({key: split[key] for key in ("subset", "test")})
    assert assignments.groupby(COLLISIONS).nunique().eq(1).all(axis=None)

    page = (results / "index.html").read_text()
    assert all(text in page for text in ("Your studies", "room_left", "a&amp;b", "runNumber"))
    assert "claims" not in page
    assert "Carrara" not in page
    assert any("runNumber" in note for note in audit["notes"])

    events_path.write_bytes(events_path.read_bytes().replace(b";S", b";s"))
    os.utime(events_path, (1e9, 1e9))  # as `cp -p` or `tar` would set it
    assert {"convert/mine", "limits/s.1-1"} <= workflow.list_pending_jobs()
