"""From the config to jobs."""

import re

import pytest
import yaml
from helpers import REPOSITORY_ROOT
from snakemake.utils import update_config

from seplimit import InputError
from seplimit.pipeline.config import Config, StudyConfig
from seplimit.pipeline.dataset import DatasetConfig
from seplimit.pipeline.plan import Plan

DEMO_OVERLAY = (REPOSITORY_ROOT / "config/demo.yaml").read_text()
PAPER_OVERLAY = (REPOSITORY_ROOT / "config/paper.yaml").read_text()


def build_plan(*overlays):
    config = yaml.safe_load((REPOSITORY_ROOT / "config/config.yaml").read_text())
    for overlay in overlays:
        update_config(config, yaml.safe_load(overlay))
    return Plan(config)


@pytest.mark.parametrize(
    "overlay", ["{}", DEMO_OVERLAY, PAPER_OVERLAY], ids=["uci", "demo", "paper"]
)
def test_shipped_config_covers_whole_paper(overlay):
    targets = "\n".join(build_plan(overlay).list_targets())
    assert len(re.findall(r"figures/fig[1-6]_\w+\.(pdf|png)", targets)) == 12
    assert len(re.findall(r"tables/table[1-3]_\w+\.(csv|md|tex)", targets)) == 9


def test_full_paper_has_few_jobs():
    plan = build_plan(PAPER_OVERLAY)
    stages = ("ksg", "networks", "limits", "discriminants")
    files = [plan.list_stage_files(study, stage) for study in plan.studies for stage in stages]
    assert sum(map(len, files)) < 200


def test_resources_grow_with_event_count():
    small = build_plan().estimate_job_cost("networks", "higgs_all", "1-1")
    large = build_plan(PAPER_OVERLAY).estimate_job_cost("networks", "higgs_all", "1-1")
    assert small.memory_mb < large.memory_mb
    assert small.runtime_minutes < large.runtime_minutes


def test_generated_events_are_labeled_synthetic():
    demo = build_plan(DEMO_OVERLAY)
    assert all("synthetic" in demo.describe_study(study)["origin"] for study in demo.studies)
    assert build_plan().describe_study("higgs_high")["origin"] == "HIGGS, UCI simulation"


def test_dropped_study_removes_only_its_outputs():
    remaining = build_plan("studies: {higgs_high: null, susy_low: null}").list_targets()
    removed = set(build_plan().list_targets()) - set(remaining)
    assert removed
    assert all(re.search("higgs|susy_low|table1", path) for path in removed)


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ("studeis: {}", "did you mean 'studies'"),
        ("only: [higgs_hihg]", "in only; did you mean 'higgs_high'"),
        ("defaults: {limit_events: 0}", "studies.higgs_high: `discriminants` .* `limit_events`"),
        ("defaults: {limit_events: 5}", "limit_events: expected 0 or at least 20, got 5"),
        ("studies: {hzz: {epoch: 5}}", "studies.hzz: unknown key 'epoch'; did you mean 'epochs'"),
        ("studies: {higgs_hihg: {epochs: 5}}", "did you mean 'higgs_high'"),
        ("studies: {new: {dataset: higs}}", "did you mean 'higgs'"),
        ("studies: {new: {dataset: higgs, variables: [m_wbbb]}}", "did you mean 'm_wbb'"),
        ("studies: {new: {dataset: higgs, variables: [m_bb/m_wbbb]}}", "did you mean 'm_wbb'"),
        ("studies: {hzz: {discriminants: [forrest]}}", "did you mean 'forest'"),
        ("studies: {hzz: {effort: most}}", "studies.hzz.effort: .* 'low', 'normal' or 'high'"),
        ("studies: {hzz: {epochs: 0}}", "studies.hzz.epochs"),
        ("studies: {hzz: {hidden: []}}", "studies.hzz.hidden"),
        ("studies: {hzz: {significance: true}}", "requires a `score`"),
        ("studies: {../up: {dataset: hzz}}", "only letters"),
        ("datasets: {higgs: {path: '{a}.csv'}}", "takes braces for a wildcard"),
        ("datasets: {higgs: {path: none.csv}}", "there is no file none.csv"),
    ],
)
def test_invalid_config_is_reported(overlay, message):
    with pytest.raises(InputError, match=message):
        build_plan(overlay)


def test_k_precedence_is_study_defaults_top_level():
    assert build_plan().studies["hzz"].k == 1
    studies = build_plan("{k: 3, studies: {hzz: {k: 5}}}").studies
    assert (studies["hzz"].k, studies["susy_all"].k) == (5, 3)
    assert build_plan("{k: 3, defaults: {k: 2}}").studies["hzz"].k == 2


def test_effort_precedence_is_study_defaults_top_level():
    assert build_plan().studies["hzz"].effort == "normal"
    studies = build_plan("{effort: low, studies: {hzz: {effort: high}}}").studies
    assert (studies["hzz"].effort, studies["susy_all"].effort) == ("high", "low")
    assert build_plan("{effort: low, defaults: {effort: high}}").studies["hzz"].effort == "high"


def test_effort_scales_only_resources_of_limit():
    plans = [build_plan(f"effort: {effort}") for effort in ("low", "normal", "high")]
    low, normal, high = (plan.estimate_job_cost("limits", "higgs_all") for plan in plans)
    assert low.runtime_minutes < normal.runtime_minutes < high.runtime_minutes
    assert normal.memory_mb < high.memory_mb
    assert len({plan.estimate_job_cost("networks", "higgs_all") for plan in plans}) == 1


def test_growth_defaults_to_uci_samples():
    assert build_plan().figures["growth"].studies == ("higgs_high", "susy_all")
    assert "growth" not in build_plan(DEMO_OVERLAY).figures


def test_paper_study_name_on_other_dataset_is_user_study():
    plan = build_plan("studies: {higgs_high: {dataset: hzz, variables: []}}")
    assert "fig4_higgs" not in plan.figures
    assert "study_higgs_high" in plan.figures
    assert "higgs_high" not in plan.tables["verdicts"].studies


def test_quoted_values_are_converted():
    plan = build_plan("studies: {susy_all: {prefixes: 'false', epochs: '7'}}")
    assert (plan.studies["susy_all"].prefixes, plan.studies["susy_all"].epochs) == (False, 7)


def test_only_opens_no_other_dataset():
    plan = build_plan("{only: [susy_low], datasets: {higgs: {path: missing.csv}}}")
    assert [*plan.studies, *plan.datasets] == ["susy_low", "susy"]


def test_only_leaves_default_variables_unchanged():
    audit = "studies: {audit: {dataset: higgs, score: m_bb}}"
    variables = build_plan(audit, "only: higgs_all").inputs["higgs_all"].variables
    assert variables == build_plan(audit).inputs["higgs_all"].variables
    assert "m_bb" not in variables


def test_config_keys_are_documented():
    text = (REPOSITORY_ROOT / "docs/reference/config.md").read_text()
    key_cells = re.findall(r"^(?:\| |These keys .* do: )(`[^|\n]*)", text, re.MULTILINE)
    expected = {*Config.model_fields, *DatasetConfig.model_fields, *StudyConfig.model_fields}
    assert set(re.findall(r"`(\w+)`", " ".join(key_cells))) == expected
