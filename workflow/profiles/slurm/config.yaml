# snakemake --workflow-profile workflow/profiles/slurm --configfile config/paper.yaml
# Threads, memory and run time stand in the rules. See docs/cluster.md.
executor: slurm
jobs: 100
cores: 64  # the most that one job may ask for
local-cores: 2  # on the submitting host: downloads, figures and tables
retries: 2  # each with twice the memory and time
latency-wait: 60
rerun-incomplete: true
keep-going: true

# Table I is timed on one core of a node that runs nothing else.
set-resources:
  timing:
    slurm_extra: "'--exclusive'"
