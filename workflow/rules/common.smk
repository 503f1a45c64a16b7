# Functions that give each job its inputs, parameters and resources.

import hashlib
import json
import re
from functools import partial

from seplimit.pipeline.code_hash import CODE_PATHS, compute_code_hash
from seplimit.pipeline.outputs import STEP_STAGES, is_lecture_example
from seplimit.pipeline.page_outline import build_outline
from seplimit.pipeline.resources import ANALYSIS_THREADS

RUN = PLAN.directory
SEED = PLAN.config.seed
ENVIRONMENT = "../../envs/environment.yaml"
# Snakemake reduces this to --cores; `workflow.cores` would break --unlock and --report.
ALL_CORES = 4096
IS_LOCAL_RUN = workflow.is_main_process and workflow.resource_settings.nodes is None


def match_any(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def match_studies(analysis, **keys):
    """Match the studies that run `analysis`, and whose config has these values."""
    return match_any(
        name
        for name, study in PLAN.studies.items()
        if analysis in study.analyses and study.model_dump(include=set(keys)) == keys
    )


wildcard_constraints:
    dataset=match_any(PLAN.datasets),
    study=match_any(PLAN.studies),
    span=r"\d+-\d+",
    figure=match_any(PLAN.figures),
    table=match_any(PLAN.tables),


def track_params(stage, **params):
    """Return a rule's named `params`, with a checksum of them and of the code that it runs.

    Each value is a constant or a function of the wildcards. Snakemake compares the values as an
    unnamed set, so without the checksum it would miss two parameters that swap their values.
    """

    def evaluate_param(name, wildcards):
        value = params[name](wildcards) if callable(params[name]) else params[name]
        return json.loads(json.dumps(value, sort_keys=True, default=str))

    def compute_checksum(wildcards):
        names = (f"{stage}.py", "job_context.py") if CODE_PATHS[stage] else ()
        scripts = [path.read_text("utf-8") for name, path in SCRIPT_PATHS.items() if name in names]
        values = {name: evaluate_param(name, wildcards) for name in params}
        text = json.dumps([compute_code_hash(stage), scripts, values])
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    # Constants become functions too, or Snakemake would take a name such as m_{jj} for a wildcard.
    getters = {name: partial(evaluate_param, name) for name in params}
    return getters | {"checksum": compute_checksum}


def request_memory(stage):
    return lambda wildcards, attempt: int(get_cost(stage, wildcards).memory_mb) * 2 ** (attempt - 1)


def request_runtime(stage):
    return lambda wildcards, attempt: get_cost(stage, wildcards).runtime_minutes * 2 ** (
        attempt - 1
    )


def prioritize_by_cost(stage):
    """Start the longest jobs first, so that all cores finish together."""
    return lambda wildcards: 1 + round(get_cost(stage, wildcards).seconds)


def scale_by_attempt(amount):
    return lambda wildcards, attempt: amount * attempt


def get_cost(stage, wildcards):
    name = wildcards.get("study") or wildcards.dataset
    stage = wildcards.get("question", stage)
    return PLAN.estimate_job_cost(stage, name, wildcards.get("span"))


def get_gpu_count(wildcards):
    return 1 if PLAN.config.device == "gpu" else None


def get_dataset(wildcards):
    return PLAN.datasets[wildcards.dataset]


def get_resolver(wildcards):
    return PLAN.resolvers[wildcards.dataset]


def get_study(wildcards):
    return PLAN.studies[wildcards.study]


def get_effort(wildcards):
    return get_study(wildcards).effort


def get_download_row_count(wildcards):
    dataset = get_dataset(wildcards)
    return None if dataset.sha256 or get_resolver(wildcards).sample_download else dataset.events


def get_source_files(wildcards):
    if get_dataset(wildcards).urls:
        return [f"{RUN}/events/{wildcards.dataset}.download.json"]
    # `local` exempts them from a module's `prefix`.
    return [local(str(path)) for path in get_dataset(wildcards).input_paths]


def get_source_versions(wildcards):
    """Snakemake itself misses an input that is replaced by a file with an older timestamp."""
    dataset = get_dataset(wildcards)
    if dataset.generator:
        return compute_code_hash("generator")
    return [RUN_DIRECTORY.fingerprints.get(str(path)) for path in dataset.input_paths]


def get_stored_events(wildcards):
    stem = f"{RUN}/events/{get_study(wildcards).dataset}"
    return {"events": f"{stem}.parquet", "split": f"{stem}.split.npz"}


def get_variables(wildcards):
    return PLAN.inputs[wildcards.study].variables


def get_training_steps(wildcards):
    steps = PLAN.get_steps(wildcards.study, wildcards.get("span"))
    return [{"number": s.number, "variables": s.variables, "training": s.training} for s in steps]


def get_steps(wildcards):
    """Omit the training settings, so that a change to them reruns only the networks."""
    steps = PLAN.get_steps(wildcards.study, wildcards.span)
    return [{"number": step.number, "variables": step.variables} for step in steps]


def get_timing_variables(wildcards):
    """Return the study's variables, and then the dataset's others."""
    columns = PLAN.resolvers[get_study(wildcards).dataset].columns
    return list(dict.fromkeys(get_variables(wildcards) + columns))


def get_analysis_inputs(wildcards):
    """Omit the split where the classes need not be a signal and a background."""
    files = get_stored_events(wildcards)
    if wildcards.question in ("diff", "matrix"):
        del files["split"]
    return files | {"origin": f"{RUN}/events/{get_study(wildcards).dataset}.origin.json"}


def get_analysis_columns(wildcards):
    inputs = PLAN.inputs[wildcards.study]
    scores = inputs.scores if wildcards.question in ("audit", "matrix") else []
    return inputs._asdict() | {"scores": scores}


def get_analysis_options(wildcards):
    study = get_study(wildcards)
    options = {"scan": {"mode": study.scan}, "audit": study.audit_options}
    return options.get(wildcards.question, {})


def get_analysis_dataset(wildcards):
    dataset = PLAN.datasets[get_study(wildcards).dataset]
    return dataset.model_dump(include={"columns", "cut", "signal_label"})


def get_output_spec(wildcards):
    if wildcards.get("question"):
        return PLAN.analyses[f"{wildcards.question}_{wildcards.study}"]
    if wildcards.get("figure"):
        return PLAN.figures[wildcards.figure]
    return PLAN.tables[wildcards.table]


def list_measurement_files(studies, stages):
    origins = {f"{RUN}/events/{PLAN.studies[study].dataset}.origin.json" for study in studies}
    pairs = [(study, stage) for study in studies for stage in stages]
    return sorted(origins) + [file for pair in pairs for file in PLAN.list_stage_files(*pair)]


def get_measurement_files(wildcards):
    spec = get_output_spec(wildcards)
    return list_measurement_files(spec.studies, spec.stages)


def describe_studies(studies):
    return [(study, PLAN.describe_study(study)) for study in studies]


def get_caption(wildcards):
    """Omit the user's own text, since Snakemake's report reads the caption as markup."""
    spec = get_output_spec(wildcards)
    is_synthetic = [PLAN.describe_study(study)["synthetic"] for study in spec.studies]
    if all(is_synthetic):
        return f"{spec.caption} Synthetic events."
    return f"{spec.caption} Some events are synthetic." if any(is_synthetic) else spec.caption
