"""The whole workflow on a few synthetic events, and the jobs that an edit reruns."""

import json
import re
import shlex
import shutil

import pandas as pd
import pytest
import yaml
from helpers import REPOSITORY_ROOT
from workflow_runner import Workflow

from seplimit import jsd_after
from seplimit.utils.serialization import read_arrays

pytestmark = pytest.mark.xdist_group("paper")
TINY_CONFIG = ("--configfile", REPOSITORY_ROOT / "tests/tiny.yaml")


@pytest.fixture(scope="module")
def workflow(tmp_path_factory):
    workflow = Workflow(tmp_path_factory.mktemp("paper"))
    workflow.output = workflow.run(*TINY_CONFIG, "--quiet", "all", cores=2)
    return workflow


@pytest.fixture
def results(workflow):
    return workflow.directory / "results/tiny"


def get_rule_names(jobs):
    return {job.partition("/")[0] for job in jobs}


def list_jobs_after_edit(workflow, overlay):
    (workflow.directory / "edit.yaml").write_text(overlay)
    jobs = workflow.list_pending_jobs(*TINY_CONFIG, "edit.yaml")
    return jobs - {"summary", "page", "table/verdicts"}


def test_outputs_are_complete_and_labeled_synthetic(results):
    assert len(list(results.glob("figures/fig[1-6]_*"))) == 12
    assert len(list(results.glob("tables/table[1-3]_*"))) == 12
    assert all("synthetic" in path.read_text() for path in results.glob("tables/*"))
    assert "quoted" in (results / "tables/table2_higgs.tex").read_text()


def test_quiet_run_prints_progress_and_page_path(workflow):
    *progress_lines, last_line = workflow.output.splitlines()
    assert len(progress_lines) == 10
    assert all(line.endswith("jobs done") for line in progress_lines)
    assert last_line.endswith("results/tiny/index.html")


def test_page_follows_paper_order_and_is_self_contained(results):
    page = (results / "index.html").read_text()
    assert re.findall(r"<b>Figure (\d)", page) == [*"123456"]
    assert re.findall(r"<b>Table (I+)\.", page) == ["I", "II", "III"]
    assert re.findall(r'<h2 id="(\w+)"', page) == ["claims", "paper", "lecture", "provenance"]
    sources = re.findall(r'src="([^,"]*)', page)
    assert sources == ["data:image/png;base64"] * len([*results.glob("figures/*.png")])
    assert "All events in this run are synthetic" in page
    assert page.count("cannot be judged on synthetic events") == 2


def test_growth_has_several_sample_sizes(results):
    rows = pd.read_csv(results / "tables/growth.csv")
    assert {*rows["quantity"]} == {"JSD before", "JSD after", "Limit"}
    assert rows.query("quantity == 'JSD after'")["events"].nunique() == 2


def test_measurements_match_exact_values(results):
    rows = pd.read_csv(results / "measurements.csv").query("study == 'gaussian_variables'")
    for column in ("jsd_before", "jsd_after"):
        means = rows.groupby("step")[column].mean().tolist()
        assert means == pytest.approx([0.4859, 0.7215, 0.8453], abs=0.06)
    methods = pd.read_csv(results / "discriminants.csv")["method"]
    assert methods.tolist() == ["rgs", "fisher", "rulefit"]


def test_limit_matches_exact_value(results):
    limits = pd.read_csv(results / "limits.csv")
    assert limits["study"].value_counts().to_dict() == {"higgs_high": 2, "susy_all": 2, "hzz": 1}
    [row] = limits.query("study == 'hzz'").itertuples()
    assert abs(row.limit - row.exact) < 3 * row.error < 0.15


def test_stored_scores_reproduce_measurement(results):
    arrays = read_arrays(results / "studies/hzz/networks/1-1.npz")
    row = pd.read_csv(results / "measurements.csv").query("study == 'hzz'").iloc[0]
    result = jsd_after(arrays["step_1/subset_1/test_scores"], arrays["subset_1/test_labels"])
    assert result.value == pytest.approx(row["jsd_after"], abs=1e-4)
    assert arrays["step_1/subset_1/learning_curve"].shape == (3, 2)


def test_config_and_versions_are_recorded(results):
    assert yaml.safe_load((results / "config.yaml").read_text())["defaults"]["epochs"] == 3
    assert "tensorflow" in json.loads((results / "provenance.json").read_text())["versions"]


def test_second_run_does_nothing(workflow, results):
    output = workflow.run(*TINY_CONFIG)
    assert "Nothing to be done" in output
    assert output.endswith("results/tiny/index.html\n")
    assert (results / "provenance.json").exists()


def test_copy_of_finished_run_does_nothing(workflow, tmp_path):
    shutil.copytree(workflow.directory, tmp_path / "copy", copy_function=shutil.copy)
    assert not Workflow(tmp_path / "copy", initialize=False).list_pending_jobs(*TINY_CONFIG)


def test_new_study_runs_only_its_jobs(workflow):
    overlay = "studies: {mine: {dataset: higgs, variables: [m_bb, m_bb/m_jj]}}"
    expected = {f"{stage}/mine.1-1" for stage in ("ksg", "networks", "limits")}
    expected |= {"figure/study_mine", "table/study_mine"}
    assert list_jobs_after_edit(workflow, overlay) == expected


def test_epoch_change_reruns_only_one_studys_networks(workflow):
    jobs = list_jobs_after_edit(workflow, "studies: {susy_all: {epochs: 4}}")
    measuring_jobs = {job for job in jobs if not job.startswith(("figure", "table"))}
    assert measuring_jobs == {"networks/susy_all.1-2"}
    assert all("susy" in job for job in jobs)


def test_k_change_reruns_only_ksg_and_dropped_study_nothing(workflow):
    jobs = list_jobs_after_edit(workflow, "{studies: {hzz: null}, k: 3}")
    assert get_rule_names(jobs) == {"ksg", "timing", "growth", "figure", "table"}


@pytest.mark.parametrize(
    ("edited_files", "expected_rules"),
    [
        ("errors.py utils/progress.py reporting/plotting.py", {"figure", "table"}),
        ("estimators/ensemble/stacking.py", {"limits", "growth", "figure", "table"}),
    ],
)
def test_package_edit_reruns_dependent_rules(workflow, tmp_path, edited_files, expected_rules):
    source_root = tmp_path / "src"
    shutil.copytree(REPOSITORY_ROOT / "src", source_root, ignore=shutil.ignore_patterns("*.nb?"))
    for name in edited_files.split():
        path = source_root / "seplimit" / name
        path.write_text(path.read_text() + "EDITED = True\n")
    jobs = workflow.list_pending_jobs(*TINY_CONFIG, environment={"PYTHONPATH": str(source_root)})
    assert get_rule_names(jobs) - {"summary", "page"} == expected_rules


def test_misspelled_key_stops_run_without_traceback(workflow):
    output = workflow.run(*TINY_CONFIG, "--config", "sead=2", fails=True)
    assert "did you mean 'seed'" in output
    assert "Traceback" not in output


def list_documented_commands():
    patterns = ("README.md", "results/README.md", "docs/*.md")
    text = "".join(path.read_text() for glob in patterns for path in REPOSITORY_ROOT.glob(glob))
    return sorted({*re.findall(r"(?:^|`)snakemake (--[^`#\n]*[^`#\s])", text, re.MULTILINE)})


@pytest.mark.parametrize("command", list_documented_commands())
def test_documented_command_runs(workflow, command):
    """Commands that would download or submit get a dry run."""
    if "conda" in command and not shutil.which("conda"):
        pytest.skip("no conda")
    runs_no_job = re.match("--unlock|--report", command)
    workflow.run(*shlex.split(command), *(TINY_CONFIG if runs_no_job else ["-n"]), cores=None)
    if command.startswith("--report"):
        report = (workflow.directory / "report.html").read_text()
        assert "fig4_higgs.png" in report
        assert "verdicts.csv" in report
