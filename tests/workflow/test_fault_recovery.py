"""After a fault the run gives a clear error or resumes, and ends with the reference results."""

import gzip
import os
import resource
import shutil
import signal
import subprocess
import time

import pytest
from helpers import make_shifted_gaussians
from server import Server
from workflow_runner import Workflow

pytestmark = pytest.mark.xdist_group("faults")
X, Y = make_shifted_gaussians(40_000, [1, 1])
BODY = gzip.compress(X.assign(label=Y).to_csv(index=False).encode(), 1)
TARGET = "results/run/measurements.csv"


def make_workflow(directory, url):
    dataset = {"urls": [url], "subsets": 2, "synthetic": True}
    study = {"dataset": "events", "variables": ["x1", "x2"], "epochs": 2, "limit_events": 0}
    config = {"run": "run", "datasets": {"events": dataset}, "studies": {"s": study}}
    return Workflow(directory, config)


def kill_run_when(workflow, condition):
    with subprocess.Popen(
        workflow.build_command(TARGET),
        cwd=workflow.directory,
        start_new_session=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        while not condition():
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    workflow.run("--unlock", cores=None)


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    with Server() as server:
        url = server.url("/a.csv.gz", BODY)
        workflow = make_workflow(tmp_path_factory.mktemp("reference"), url)
        workflow.run(TARGET, cores=2)
    return workflow


def test_run_recovers_from_successive_faults(tmp_path, server, reference):
    url = server.url("/a.csv.gz", BODY, truncate_at=[400_000], stalls=True)
    workflow = make_workflow(tmp_path, url)
    kill_run_when(
        workflow, lambda: any(path.stat().st_size for path in tmp_path.glob("resources/*/*.part"))
    )
    workflow.run("results/run/events/events.download.json", "--rerun-incomplete")
    assert server.requests[-1][1], "expected a Range header that resumes the download"

    output = workflow.run(TARGET, fails=True, preexec_fn=limit_file_size)
    assert "File too large" in output
    assert "events.parquet" in output

    kill_run_when(workflow, (tmp_path / "results/run/logs/networks/s.1-1.log").exists)

    events_path = tmp_path / "results/run/events/events.parquet"
    events_path.write_bytes(events_path.read_bytes()[:-1000])
    output = workflow.run(TARGET, "--rerun-incomplete", fails=True)
    assert "events.parquet is damaged; delete it and run again" in output
    events_path.unlink()

    workflow.run(TARGET, "--rerun-incomplete")  # on one core; the reference ran on two
    assert (tmp_path / TARGET).read_bytes() == (reference.directory / TARGET).read_bytes()
    assert len(server.requests) == 2


def test_results_without_metadata_accept_only_their_config(tmp_path, reference):
    shutil.copytree(reference.directory / "results", tmp_path / "results")
    workflow = Workflow(tmp_path, reference.config)  # its scripts are newer than the results
    assert not workflow.list_pending_jobs(TARGET)
    workflow.config = workflow.config | {"seed": 2}
    assert "was made with another config" in workflow.run(TARGET, "--dry-run", fails=True)


def test_unparsable_cached_file_is_downloaded_again(tmp_path, server):
    workflow = make_workflow(tmp_path, server.url("/a.csv.gz", BODY))
    workflow.run("results/run/events/events.download.json")
    [cached_path] = tmp_path.glob("resources/*/whole-*")
    cached_path.write_text("<html>Maintenance</html>")
    workflow.run("results/run/events/events.parquet")
    assert cached_path.read_bytes() == BODY
