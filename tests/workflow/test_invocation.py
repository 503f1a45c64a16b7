"""The ways in which Snakemake's users start a workflow."""

import json
import re
import shutil
import subprocess
from importlib.util import find_spec

import pandas as pd
import pytest
from helpers import make_shifted_gaussians
from workflow_runner import Workflow

STUDY = {"dataset": "events", "variables": ["x1"], "epochs": 2}


def make_config(**dataset):
    dataset = {"path": "events.csv", "subsets": 2, "synthetic": True} | dataset
    return {"run": "run", "datasets": {"events": dataset}, "studies": {"s": STUDY}}


def write_events(directory, event_count=400, variable_count=1):
    x, y = make_shifted_gaussians(event_count, [2] * variable_count)
    x.assign(label=y).to_csv(directory / "events.csv", index=False)
    return x


def test_directory_option_keeps_base_config(tmp_path):
    workflow = Workflow(tmp_path / "workflow", make_config(cut="x1 > 0"))
    x = write_events(workflow.directory)
    (workflow.directory / "overlay.yaml").write_text("datasets: {events: {title: overlay}}")
    output_directory = tmp_path / "output"
    origin = "results/run/events/events.origin.json"
    workflow.run(origin, "--directory", output_directory, "--configfile", "overlay.yaml")
    assert json.loads((output_directory / origin).read_text())["events"] == (x["x1"] > 0).sum()
    assert not (workflow.directory / "results").exists()


def test_module_runs_with_prefix_and_renamed_rules(tmp_path):
    Workflow(tmp_path / "seplimit")
    importer = Workflow(tmp_path / "importer", initialize=False)
    importer.directory.mkdir()
    write_events(importer.directory)
    (importer.directory / "config.yaml").write_text(json.dumps({"section": make_config()}))
    (importer.directory / "Snakefile").write_text("""
configfile: "config.yaml"
module limit:
    snakefile: "../seplimit/Snakefile"
    config: config["section"]
    prefix: "limit"
use rule * from limit as limit_*
""")
    override = "section={studies: {s: {patience: null, limit_events: 0}}}"
    output = importer.run("--config", override, cores=2)
    results = importer.directory / "limit/results/run"
    assert output.endswith("limit/results/run/index.html\n")
    assert pd.read_csv(results / "measurements.csv")["jsd_before"].min() > 0.2
    assert "patience: null" in (results / "config.yaml").read_text()
    assert not (importer.directory / "results").exists()


def test_only_fetches_just_the_selected_data(tmp_path):
    jobs = Workflow(tmp_path).list_pending_jobs(
        "--config",
        "only=[ratio]",
        "studies={hzz: null, ratio: {dataset: higgs, variables: [m_bb/m_wwbb], patience: ~}}",
    )
    expected = {f"{rule}/higgs" for rule in ("download", "convert", "split")}
    expected |= {f"{rule}/ratio.1-1" for rule in ("ksg", "networks", "limits")}
    assert jobs == expected | {"figure/study_ratio", "table/study_ratio", "summary", "page"}


def test_slurm_requests_without_profile(tmp_path):
    jobs = Workflow(tmp_path).describe_pending_jobs(
        *("--executor", "slurm", "--jobs", "5", "--cores", "256"),
        *("--config", "device=gpu", "only=higgs_high"),
        cores=None,
    )
    assert "threads:" not in jobs["timing/higgs_high"]  # Snakemake omits the default of 1
    gpu_rules = {job.partition("/")[0] for job, text in jobs.items() if re.search(r"\bgpu=1", text)}
    assert gpu_rules == {"networks", "limits", "growth"}


@pytest.mark.skipif(bool(find_spec("jax_plugins")), reason="JAX's GPU support is installed")
def test_missing_gpu_support_stops_run_before_any_job(tmp_path):
    write_events(tmp_path)
    output = Workflow(tmp_path, make_config() | {"device": "gpu"}).run(fails=True)
    assert "pip install 'seplimit[gpu]'" in output.splitlines()[-1]
    assert not (tmp_path / "results").exists()


def test_cleared_cache_reruns_download_only_for_convert(tmp_path, server):
    write_events(tmp_path)
    url = server.url("/events.csv", (tmp_path / "events.csv").read_bytes())
    workflow = Workflow(tmp_path, make_config(path=None, urls=[url]))
    target = "results/run/events/events.parquet"
    workflow.run(target)
    shutil.rmtree(tmp_path / "resources")
    assert not workflow.list_pending_jobs(target)
    assert workflow.list_pending_jobs(target, "--config", "seed=2") == {
        "download/events",
        "convert/events",
    }


def test_copied_directory_has_nothing_to_do(tmp_path):
    workflow = Workflow(tmp_path / "original", make_config())
    write_events(workflow.directory, 40_000, 4)  # above the 1 MB that Snakemake checksums
    target = "results/run/events/events.split.npz"
    workflow.run(target)
    copy = Workflow(tmp_path / "copy", initialize=False)
    subprocess.run(["cp", "-r", workflow.directory, copy.directory], check=True)
    # The order of cp depends on the file system, so make it the worst one.
    for name in ("results/run/events/events.parquet", "events.csv", "scripts/split.py"):
        (copy.directory / name).touch()
    assert not copy.list_pending_jobs(target)
    assert copy.list_pending_jobs(target, "--config", "datasets={events: {subsets: 3}}") == {
        "split/events"
    }
