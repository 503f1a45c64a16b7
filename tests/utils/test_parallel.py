import os
import subprocess
import sys
import time

import pytest
from joblib import Parallel, delayed, parallel_config

from seplimit import InputError
from seplimit.utils.parallel import get_cpu_count, resolve_thread_count, run_parallel


def get_worker_pids():
    return {*run_parallel([delayed(os.getpid)()] * 2, 2)}


@pytest.mark.parametrize("variable", ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"])
def test_cpu_count_respects_slurm(monkeypatch, variable):
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    monkeypatch.setenv(variable, "1")
    assert get_cpu_count() == resolve_thread_count(None) == 1
    assert resolve_thread_count(3) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs an affinity mask")
def test_cpu_count_respects_affinity():
    allowed_cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed_cpus)])
    try:
        assert get_cpu_count() == 1
    finally:
        os.sched_setaffinity(0, allowed_cpus)


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2"])
def test_invalid_thread_count_raises(threads):
    with pytest.raises(InputError, match="`threads`"):
        resolve_thread_count(threads)


@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "loky"])
def test_workers_start_under_any_joblib_backend(backend):
    with parallel_config(backend=backend):
        assert os.getpid() not in get_worker_pids()


def test_calls_are_serial_inside_joblib_threads():
    pids = Parallel(2, backend="threading")([delayed(get_worker_pids)()] * 2)
    assert pids == [{os.getpid()}] * 2


def test_calls_are_serial_inside_daemonic_worker(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        """
import multiprocessing, os, joblib
from seplimit.utils.parallel import run_parallel

def is_serial():
    return {*run_parallel([joblib.delayed(os.getpid)()] * 2, 2)} == {os.getpid()}

with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply(is_serial)
"""
    )
    subprocess.run([sys.executable, "-W", "error::UserWarning", script], check=True, timeout=60)


def test_worker_survives_large_import():
    def run_task(task_index):
        # loky records a worker's memory after its first task, and checks it once a second.
        if task_index >= 2 and not hasattr(sys, "library"):
            sys.library = b"x" * 400_000_000
        time.sleep(0.6)
        return os.getpid()

    assert len({*run_parallel(map(delayed(run_task), range(12)), 2)}) <= 2


def test_keras_is_blocked_only_in_seplimit_workers():
    def is_keras_blocked():
        return sys.modules.get("keras", "absent") is None

    assert all(run_parallel([delayed(is_keras_blocked)()] * 2, 2))
    assert not any(Parallel(2)([delayed(is_keras_blocked)()] * 2))
    assert not is_keras_blocked()
