# Measure the studies. A span is a range of a study's steps that share a job.


rule ksg:
    input:
        unpack(get_stored_events),
    output:
        rows=f"{RUN}/studies/{{study}}/ksg/{{span}}.json",
    log:
        f"{RUN}/logs/ksg/{{study}}.{{span}}.log",
    benchmark:
        f"{RUN}/benchmarks/ksg/{{study}}.{{span}}.tsv"
    priority: prioritize_by_cost("ksg")
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=request_memory("ksg"),
        runtime=request_runtime("ksg"),
    params:
        **track_params(
            "ksg",
            steps=get_steps,
            k=lambda wildcards: get_study(wildcards).k,
            seed=SEED,
        ),
    script:
        "../../scripts/ksg.py"


rule networks:
    input:
        unpack(get_stored_events),
    output:
        rows=f"{RUN}/studies/{{study}}/networks/{{span}}.json",
        arrays=f"{RUN}/studies/{{study}}/networks/{{span}}.npz",
    log:
        f"{RUN}/logs/networks/{{study}}.{{span}}.log",
    benchmark:
        f"{RUN}/benchmarks/networks/{{study}}.{{span}}.tsv"
    priority: prioritize_by_cost("networks")
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=request_memory("networks"),
        runtime=request_runtime("networks"),
        gpu=get_gpu_count,
    params:
        **track_params(
            "networks",
            steps=get_training_steps,
            device=PLAN.config.device,
            seed=SEED,
        ),
    script:
        "../../scripts/networks.py"


rule limits:
    input:
        unpack(get_stored_events),
    output:
        rows=f"{RUN}/studies/{{study}}/limits/{{span}}.json",
    log:
        f"{RUN}/logs/limits/{{study}}.{{span}}.log",
    benchmark:
        f"{RUN}/benchmarks/limits/{{study}}.{{span}}.tsv"
    priority: prioritize_by_cost("limits")
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=request_memory("limits"),
        runtime=request_runtime("limits"),
        gpu=get_gpu_count,
    params:
        **track_params(
            "limits",
            steps=get_steps,
            max_events=lambda wildcards: get_study(wildcards).limit_events,
            last_step=lambda wildcards: len(PLAN.steps[wildcards.study]),
            effort=get_effort,
            device=PLAN.config.device,
            seed=SEED,
        ),
    script:
        "../../scripts/limits.py"


rule discriminants:
    input:
        unpack(get_stored_events),
    output:
        rows=f"{RUN}/studies/{{study}}/discriminants.json",
    log:
        f"{RUN}/logs/discriminants/{{study}}.log",
    benchmark:
        f"{RUN}/benchmarks/discriminants/{{study}}.tsv"
    priority: prioritize_by_cost("discriminants")
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=request_memory("discriminants"),
        runtime=request_runtime("discriminants"),
    params:
        **track_params(
            "discriminants",
            variables=get_variables,
            methods=lambda wildcards: get_study(wildcards).discriminants,
            is_lecture=lambda wildcards: is_lecture_example(PLAN.config, get_study(wildcards)),
            seed=SEED,
        ),
    script:
        "../../scripts/discriminants.py"


rule growth:
    input:
        unpack(get_stored_events),
    output:
        rows=f"{RUN}/studies/{{study}}/growth.json",
    log:
        f"{RUN}/logs/growth/{{study}}.log",
    benchmark:
        f"{RUN}/benchmarks/growth/{{study}}.tsv"
    priority: prioritize_by_cost("growth")
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=request_memory("growth"),
        runtime=request_runtime("growth"),
        gpu=get_gpu_count,
    params:
        **track_params(
            "growth",
            steps=get_training_steps,
            max_events=lambda wildcards: get_study(wildcards).limit_events,
            k=lambda wildcards: get_study(wildcards).k,
            effort=get_effort,
            device=PLAN.config.device,
            seed=SEED,
        ),
    script:
        "../../scripts/growth.py"


# A local job reserves every core, so that no other job runs, and times one.
# On a cluster it requests one, and the Slurm profile reserves the node.
rule timing:
    input:
        unpack(get_stored_events),
    output:
        rows=f"{RUN}/studies/{{study}}/timing.json",
    log:
        f"{RUN}/logs/timing/{{study}}.log",
    benchmark:
        f"{RUN}/benchmarks/timing/{{study}}.tsv"
    conda:
        ENVIRONMENT
    threads: ALL_CORES if IS_LOCAL_RUN else 1
    resources:
        mem_mb=request_memory("timing"),
        runtime=request_runtime("timing"),
    params:
        **track_params(
            "timing",
            variables=get_timing_variables,
            k=lambda wildcards: get_study(wildcards).k,
            seed=SEED,
        ),
    script:
        "../../scripts/timing.py"
