# Download each dataset, convert it to Parquet and split it into subsets.

INGEST_PRIORITY = 1_000_000  # above any measuring job, so that the longest of those is ready early


rule download:
    output:
        receipt=f"{RUN}/events/{{dataset}}.download.json",
    log:
        f"{RUN}/logs/download/{{dataset}}.log",
    benchmark:
        f"{RUN}/benchmarks/download/{{dataset}}.tsv"
    priority: INGEST_PRIORITY
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=scale_by_attempt(500),
        runtime=scale_by_attempt(240),
    params:
        **track_params(
            "download",
            urls=lambda wildcards: get_dataset(wildcards).urls,
            sha256=lambda wildcards: get_dataset(wildcards).sha256,
            rows=get_download_row_count,
            cache=PLAN.config.cache,
        ),
    script:
        "../../scripts/download.py"


rule convert:
    input:
        get_source_files,
    output:
        events=f"{RUN}/events/{{dataset}}.parquet",
        origin=f"{RUN}/events/{{dataset}}.origin.json",
    log:
        f"{RUN}/logs/convert/{{dataset}}.log",
    benchmark:
        f"{RUN}/benchmarks/convert/{{dataset}}.tsv"
    priority: INGEST_PRIORITY
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=request_memory("convert"),
        runtime=request_runtime("convert"),
    params:
        **track_params(
            "convert",
            dataset=lambda wildcards: get_dataset(wildcards).conversion_settings,
            source_versions=get_source_versions,
            sample_download=lambda wildcards: get_resolver(wildcards).sample_download,
            extra_columns=lambda wildcards: get_resolver(wildcards).extra_columns,
            scores=lambda wildcards: get_resolver(wildcards).stored_scores,
            seed=SEED,
        ),
    script:
        "../../scripts/convert.py"


rule split:
    input:
        events=rules.convert.output.events,
    output:
        split=f"{RUN}/events/{{dataset}}.split.npz",
    log:
        f"{RUN}/logs/split/{{dataset}}.log",
    benchmark:
        f"{RUN}/benchmarks/split/{{dataset}}.tsv"
    priority: INGEST_PRIORITY
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=request_memory("split"),
        runtime=request_runtime("split"),
    params:
        **track_params(
            "split",
            signal_label=lambda wildcards: get_dataset(wildcards).signal_label,
            subset_count=lambda wildcards: get_dataset(wildcards).subsets,
            extra_columns=lambda wildcards: get_resolver(wildcards).extra_columns,
            seed=SEED,
        ),
    script:
        "../../scripts/split.py"
