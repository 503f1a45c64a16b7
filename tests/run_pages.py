"""Render a run's page from placeholder measurements, with the real plan, tables and template."""

import pandas as pd
import yaml
from helpers import REPOSITORY_ROOT
from PIL import Image

from seplimit.method_names import METHOD_NAMES
from seplimit.paper.html import render_run_page
from seplimit.paper.study_results import StudyResults
from seplimit.paper.tables import TABLES
from seplimit.pipeline.page_outline import build_outline
from seplimit.pipeline.plan import Plan
from seplimit.utils.serialization import write_json

SOURCE_NOTE = "Rounded to 2 decimals: <b>a</b>."
LIMIT_NOTE = "For four-vectors, converted from MeV to GeV: b."
VARIABLE_NOTE = "Not variables by default: event."
KSG_NOTE = "Grouped 20 near-duplicates."
FIRST_STEP_NOTE = "Grouped 10 duplicates."
WIDEST_FIGURE_SIZE = (1600, 800)  # in pixels


def load_default_config():
    return yaml.safe_load((REPOSITORY_ROOT / "config/config.yaml").read_text(encoding="utf-8"))


def make_study_results(name, description):
    steps = range(1, len(description["labels"]) + 1)
    keys = [{"step": step, "subset": subset} for step in steps for subset in (1, 2, 3)]
    limit = {"limit": 0.3, "low": 0.29, "high": 0.31, "floor": 0.29, "error": 0.005}
    limit |= {"converged": True, "events": 63199, "capped": True, "giveaways": ["b"], "objects": []}
    network = {"jsd_after": 0.2, "auc": 0.8, "rejection": [], "train_events": 4424}
    method = {"jsd_after": 0.2, "error": 0.01, "auc": 0.8, "auc_error": 0.01, "seconds": 12.0}
    rows = {
        "ksg": [key | {"jsd_before": 0.2 + key["subset"] / 1000} for key in keys],
        "networks": [key | network for key in keys],
        "limits": [limit | {"step": step, "notes": [SOURCE_NOTE, LIMIT_NOTE]} for step in steps],
        "timing": [{"variables": 1, "events": 63199, "seconds": 0.1}],
        "growth": [limit | {"events": 15799, "high": 1.0, "converged": False}],
        "discriminants": [
            method | {"method": key, "events": 44239, "capped": True} for key in METHOD_NAMES
        ],
    }
    rows["limits"][0]["notes"].append(FIRST_STEP_NOTE)
    source = {"dataset": description["dataset"], "events": 63199, "notes": [SOURCE_NOTE]}
    source["sha256"] = {"events.csv.gz": "0" * 64}
    stages = {stage: {"rows": stage_rows} for stage, stage_rows in rows.items()}
    stages["ksg"]["notes"] = [KSG_NOTE, SOURCE_NOTE]
    cut = " and ".join(f"0.123 <= {column} <= 4.567" for column in description["variables"][-1][:8])
    cuts = {"cut": [cut], "signal_efficiency": [0.1234], "background_efficiency": [0.1234]}
    stages["discriminants"] |= {"notes": [], "cuts": cuts, "rules": cuts}
    description = description | {"variable_notes": [VARIABLE_NOTE]}
    return StudyResults(name, **description, source=source, stages=stages)


def add_local_study(config, directory, **study):
    events = pd.DataFrame({"a": [0.5, 1.5], "b": [2.5, 0.1], "label": [0, 1]})
    events.to_csv(directory / "local.csv", index=False)
    config["datasets"]["local"] = {"path": str(directory / "local.csv"), "label": "label"}
    config["studies"]["local"] = {"dataset": "local", **study}


def render_placeholder_run(directory, config, analysis_result=None):
    """Return the page's HTML. `analysis_result` is that of every analysis in the config."""
    plan = Plan(config)
    studies = {name: make_study_results(name, plan.describe_study(name)) for name in plan.studies}
    for name in ("figures", "tables"):
        (directory / name).mkdir()
    (directory / "config.yaml").write_text(yaml.safe_dump(config))
    Image.new("1", WIDEST_FIGURE_SIZE).save(directory / "placeholder.png")
    for name in plan.figures | plan.analyses:
        (directory / f"figures/{name}.png").symlink_to(directory / "placeholder.png")
    for name, output in plan.tables.items():
        table = TABLES[output.kind](*(studies[study] for study in output.studies))
        write_json(directory / f"tables/{name}.table.json", table.to_dict())
    for name in plan.analyses:
        table = analysis_result.build_report_table("test events")
        write_json(directory / f"tables/{name}.table.json", table.to_dict())
    inputs = list({study.dataset: study.source for study in studies.values()}.values())
    return render_run_page(directory, build_outline(plan), {"inputs": inputs, "versions": {}})
