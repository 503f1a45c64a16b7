"""Run Snakemake on a copy of the workflow."""

import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile

from seplimit.cli.init import write_workflow

# Snakemake starts from a fork server, since these imports take most of the time of a short run.
FORK_CONTEXT = multiprocessing.get_context("forkserver")
FORK_CONTEXT.set_forkserver_preload(
    ["__main__", "snakemake.cli", "snakemake.workflow", "seplimit.pipeline.plan"]
)


def run_snakemake(arguments, directory, environment, output_path):
    from snakemake.cli import main

    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    output_descriptor = os.open(output_path, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output_descriptor, stream.fileno())
    sys.argv = arguments
    main()


class Workflow:
    """A workflow in `directory`. `config` replaces the shipped config."""

    def __init__(self, directory, config=None, *, initialize=True):
        self.directory = directory
        self.config = config
        if initialize:
            write_workflow(directory)

    def build_command(self, *arguments, cores=1):
        if self.config:
            (self.directory / "config/config.yaml").write_text(json.dumps(self.config))
        options = [*arguments, "--cores", cores] if cores else arguments
        return [sys.executable, "-m", "snakemake", *map(str, options)]

    def run(self, *arguments, cores=1, fails=False, environment=None, **options):
        """Return Snakemake's output. `environment` or `options` start a new interpreter."""
        command = self.build_command(*arguments, cores=cores)
        if environment or options:
            options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            environment = os.environ | (environment or {})
            process = subprocess.run(command, cwd=self.directory, env=environment, **options)
            exit_code, output = process.returncode, process.stdout
        else:
            with tempfile.NamedTemporaryFile("r") as output_file:
                settings = command[2:], self.directory, dict(os.environ), output_file.name
                process = FORK_CONTEXT.Process(target=run_snakemake, args=settings)
                process.start()
                process.join()
                exit_code, output = process.exitcode, output_file.read()
        assert bool(exit_code) == fails, output[-4000:]
        return output

    def describe_pending_jobs(self, *arguments, **options):
        """Return the dry run's text on each job, by its log's name, as in "ksg/study.1-1"."""
        blocks = re.split(r"\n(?:local)?rule ", self.run(*arguments, "--dry-run", **options))
        return {
            block.split("/logs/")[1].partition(".log")[0]: block
            for block in blocks
            if "    log: " in block
        }

    def list_pending_jobs(self, *arguments, **options):
        return set(self.describe_pending_jobs(*arguments, **options))
