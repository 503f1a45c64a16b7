# Figures, tables and the page. These jobs take seconds, so none is submitted to a cluster.

MEASURING_STAGES = ("convert", "split", *STEP_STAGES, "growth", "discriminants", "timing")


rule figure:
    input:
        get_measurement_files,
    output:
        png=report(
            f"{RUN}/figures/{{figure}}.png",
            caption="../report/caption.rst",
            category="Figures",
        ),
        pdf=f"{RUN}/figures/{{figure}}.pdf",
    log:
        f"{RUN}/logs/figure/{{figure}}.log",
    benchmark:
        f"{RUN}/benchmarks/figure/{{figure}}.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(600),
        runtime=scale_by_attempt(10),
    params:
        **track_params(
            "figure",
            kind=lambda wildcards: get_output_spec(wildcards).kind,
            studies=lambda wildcards: describe_studies(get_output_spec(wildcards).studies),
            caption=get_caption,
        ),
    script:
        "../../scripts/figure.py"


rule table:
    input:
        get_measurement_files,
    output:
        csv=report(
            f"{RUN}/tables/{{table}}.csv",
            caption="../report/caption.rst",
            category="Tables",
        ),
        md=f"{RUN}/tables/{{table}}.md",
        tex=f"{RUN}/tables/{{table}}.tex",
        table_json=f"{RUN}/tables/{{table}}.table.json",
    log:
        f"{RUN}/logs/table/{{table}}.log",
    benchmark:
        f"{RUN}/benchmarks/table/{{table}}.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(600),
        runtime=scale_by_attempt(10),
    params:
        **track_params(
            "table",
            kind=lambda wildcards: get_output_spec(wildcards).kind,
            studies=lambda wildcards: describe_studies(get_output_spec(wildcards).studies),
            caption=get_caption,
        ),
    script:
        "../../scripts/table.py"


rule summary:
    input:
        list_measurement_files(PLAN.studies, (*STEP_STAGES, "discriminants")),
    output:
        measurements=f"{RUN}/measurements.csv",
        limits=f"{RUN}/limits.csv",
        discriminants=f"{RUN}/discriminants.csv",
    log:
        f"{RUN}/logs/summary.log",
    benchmark:
        f"{RUN}/benchmarks/summary/all.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(600),
        runtime=scale_by_attempt(10),
    params:
        **track_params(
            "summary",
            studies=describe_studies(PLAN.studies),
        ),
    script:
        "../../scripts/summary.py"


# Written last: a directory that has these files holds all results of its config.yaml.
rule page:
    input:
        origins=list_measurement_files(PLAN.studies, ()),
        results=PLAN.list_targets(),
    output:
        page=f"{RUN}/index.html",
        provenance=f"{RUN}/provenance.json",
    log:
        f"{RUN}/logs/page.log",
    benchmark:
        f"{RUN}/benchmarks/page/all.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(600),
        runtime=scale_by_attempt(10),
    params:
        **track_params(
            "page",
            config=config,
            code_hashes={stage: compute_code_hash(stage) for stage in MEASURING_STAGES},
            outline=lambda wildcards: build_outline(PLAN),
        ),
    script:
        "../../scripts/page.py"
