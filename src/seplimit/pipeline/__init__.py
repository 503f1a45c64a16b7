"""The workflow without Snakemake: its config, plan, stored events and jobs."""
