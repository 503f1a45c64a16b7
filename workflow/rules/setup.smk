# Validate the config, build the plan and prepare the run's directory.

import os
import sys

from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake.settings.types import DeploymentMethod

from seplimit.errors import InputError
from seplimit.pipeline.code_hash import PACKAGE_DIRECTORY
from seplimit.pipeline.gpu_support import describe_missing_gpu_support
from seplimit.pipeline.ingestion import find_download
from seplimit.pipeline.log_handler import RunLogHandler
from seplimit.pipeline.outputs import list_result_files
from seplimit.pipeline.overrides import restore_override_types
from seplimit.pipeline.plan import Plan
from seplimit.pipeline.run_directory import RunDirectory

if " " in sys.executable:
    raise SystemExit(f"Snakemake cannot run scripts with a space in the path {sys.executable}")
restore_override_types(config, workflow.config_settings.config_args or ())
try:
    PLAN = Plan(config, WORKFLOW_DIRECTORY)
    RUN_DIRECTORY = RunDirectory(
        Path(workflow.modifier.modify_path(PLAN.directory)),  # with a module's `prefix`
        config,
        list_result_files(PLAN.full_config),
    )
    RUN_DIRECTORY.check_config_unchanged()
except InputError as error:
    raise SystemExit(f"Error in the config: {error}") from None

# A job in a conda environment imports seplimit from this directory.
os.environ.update(SEPLIMIT_PACKAGE=str(PACKAGE_DIRECTORY))
# For a remote module, this puts the file into the source cache beside the scripts that import it.
workflow.source_path("../../scripts/job_context.py")
SCRIPT_PATHS = {path.name: path for path in sorted(WORKFLOW_DIRECTORY.glob("scripts/*.py"))}

if workflow.is_main_process:
    input_paths = [path for dataset in PLAN.datasets.values() for path in dataset.input_paths]
    RUN_DIRECTORY.update_sources(SCRIPT_PATHS | {str(path): path for path in input_paths})
    for name in PLAN.datasets:
        # Without its receipt, `download` runs again, but only once `convert` has to.
        receipt_path = RUN_DIRECTORY.path / f"events/{name}.download.json"
        if receipt_path.exists() and not find_download(receipt_path):
            receipt_path.unlink()
    is_quiet = Quietness.ALL in (workflow.output_settings.quiet or ())
    handler = RunLogHandler(RUN_DIRECTORY, is_quiet, workflow.output_settings.dryrun)
    # Each `use rule` of a module evaluates this file again.
    if all(other.name != handler.name for other in logger.handlers):
        logger.addHandler(handler)

GPU_PROBLEM = workflow.is_main_process and describe_missing_gpu_support(PLAN.config)
# Jobs in a conda environment have other packages than this process.
if GPU_PROBLEM and DeploymentMethod.CONDA not in workflow.deployment_settings.deployment_method:
    if workflow.output_settings.dryrun or not workflow.modifier.is_main_snakefile():
        logger.warning(f"Warning: {GPU_PROBLEM}")  # these never call `onstart`

    onstart:
        raise SystemExit(f"Error in the config: {GPU_PROBLEM}")
