# A study's analyses, as in the command. Each job also writes its figure, table and page.

ANALYSIS_OUTPUTS = {
    "png": report(
        f"{RUN}/figures/{{question}}_{{study}}.png",
        caption="../report/caption.rst",
        category="Figures",
    ),
    "pdf": f"{RUN}/figures/{{question}}_{{study}}.pdf",
    "csv": report(
        f"{RUN}/tables/{{question}}_{{study}}.csv",
        caption="../report/caption.rst",
        category="Tables",
    ),
    "md": f"{RUN}/tables/{{question}}_{{study}}.md",
    "tex": f"{RUN}/tables/{{question}}_{{study}}.tex",
    "json": f"{RUN}/tables/{{question}}_{{study}}.json",
    "table_json": f"{RUN}/tables/{{question}}_{{study}}.table.json",
    "html": f"{RUN}/tables/{{question}}_{{study}}.html",
}
SCORES_OUTPUT = {"scores": f"{RUN}/tables/{{question}}_{{study}}_scores.csv"}
MODEL_OUTPUT = {"model": f"{RUN}/models/{{question}}_{{study}}.onnx"}


rule question:
    input:
        unpack(get_analysis_inputs),
    output:
        **ANALYSIS_OUTPUTS,
    log:
        f"{RUN}/logs/question/{{question}}_{{study}}.log",
    benchmark:
        f"{RUN}/benchmarks/question/{{question}}_{{study}}.tsv"
    wildcard_constraints:
        question="scan|select|diff|matrix",
    priority: prioritize_by_cost("question")
    conda:
        ENVIRONMENT
    threads: ANALYSIS_THREADS
    resources:
        mem_mb=request_memory("question"),
        runtime=request_runtime("question"),
        gpu=get_gpu_count,
    params:
        **track_params(
            "question",
            columns=get_analysis_columns,
            dataset=get_analysis_dataset,
            options=get_analysis_options,
            max_events=lambda wildcards: get_study(wildcards).limit_events,
            effort=get_effort,
            device=PLAN.config.device,
            origin=lambda wildcards: PLAN.describe_study(wildcards.study)["origin"],
            caption=get_caption,
            seed=SEED,
        ),
    script:
        "../../scripts/question.py"


# The set of outputs of a rule is fixed, so each combination of optional files has its own.
use rule question as limit with:
    output:
        **ANALYSIS_OUTPUTS,
    wildcard_constraints:
        question="limit",
        study=match_studies("limit", save_model=False),


use rule question as limit_with_model with:
    output:
        **ANALYSIS_OUTPUTS,
        **MODEL_OUTPUT,
    wildcard_constraints:
        question="limit",
        study=match_studies("limit", save_model=True),


use rule question as audit with:
    output:
        **ANALYSIS_OUTPUTS,
    wildcard_constraints:
        question="audit",
        study=match_studies("audit", save_scores=False, save_model=False),


use rule question as audit_with_scores with:
    output:
        **ANALYSIS_OUTPUTS,
        **SCORES_OUTPUT,
    wildcard_constraints:
        question="audit",
        study=match_studies("audit", save_scores=True, save_model=False),


use rule question as audit_with_model with:
    output:
        **ANALYSIS_OUTPUTS,
        **MODEL_OUTPUT,
    wildcard_constraints:
        question="audit",
        study=match_studies("audit", save_scores=False, save_model=True),


use rule question as audit_with_scores_and_model with:
    output:
        **ANALYSIS_OUTPUTS,
        **SCORES_OUTPUT,
        **MODEL_OUTPUT,
    wildcard_constraints:
        question="audit",
        study=match_studies("audit", save_scores=True, save_model=True),
