# On the upper limit of separability: the paper's figures and tables, and your own studies.

from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# With --directory, or in a module, this is not the working directory.
WORKFLOW_DIRECTORY = Path(str(workflow.current_basedir))
BASE_CONFIG = Path("config/config.yaml")


configfile: BASE_CONFIG if BASE_CONFIG.exists() else WORKFLOW_DIRECTORY / BASE_CONFIG


report: "workflow/report/workflow.rst"


include: "workflow/rules/version.smk"
include: "workflow/rules/setup.smk"
include: "workflow/rules/common.smk"
include: "workflow/rules/ingest.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/analyses.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        PLAN.list_targets(),
        rules.page.output,
