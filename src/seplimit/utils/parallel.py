"""Run tasks in single-threaded processes, so that no result depends on the number of CPUs."""

import logging
import multiprocessing
import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import lru_cache
from numbers import Integral
from typing import Any

from joblib import Parallel, cpu_count
from joblib.externals.loky import process_executor
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from seplimit.errors import InputError
from seplimit.utils.process import configure_process

logger = logging.getLogger(__name__)


def get_cpu_count() -> int:
    """Return the number of CPUs that this process may use.

    Returns
    -------
    int
        The minimum that the affinity mask, the cgroup quota and Slurm allow.
    """
    # Not every Slurm cluster enforces its allocation through the affinity mask.
    allocation = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE")
    return min(cpu_count(), int(allocation or sys.maxsize))


def resolve_thread_count(threads: int | None) -> int:
    """Validate the public parameter `threads` and apply its default.

    Parameters
    ----------
    threads
        The requested number of CPUs, or None for all that are allowed.

    Returns
    -------
    int
        The number of CPUs to use.

    Raises
    ------
    InputError
        If `threads` is not a positive integer.
    """
    if threads is None:
        return get_cpu_count()
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"`threads` must be at least 1 and an integer, got {threads!r}")
    return int(threads)


def run_parallel(calls: Iterable[Any], process_count: int) -> Iterable[Any]:
    """Run delayed calls in worker processes.

    Parameters
    ----------
    calls
        Results of `joblib.delayed`.
    process_count
        The number of workers. With 1, or inside another pool, the calls run in this process.

    Returns
    -------
    iterable
        The results, lazily and in the order of the calls.
    """
    # Inside another pool, the CPUs are in use already, and a daemonic worker cannot have children.
    if multiprocessing.parent_process() or get_active_backend()[0].nesting_level:
        logger.info("Running serially inside another pool's worker")
        process_count = 1
    # joblib's other backends lack generators, or share the native thread limits between tasks.
    return Parallel(
        process_count,
        backend="loky",
        return_as="generator",
        batch_size=1,
        initializer=_initialize_worker,
    )(calls)


def limit_native_threads() -> AbstractContextManager[object]:
    """Limit the loaded BLAS and OpenMP libraries to one thread.

    Returns
    -------
    context manager
        Restores the previous limits on exit.
    """
    return _get_threadpool_controller(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _get_threadpool_controller(module_count: int) -> ThreadpoolController:
    """Cache the slow search for native libraries until the next import."""
    return ThreadpoolController()


def _initialize_worker() -> None:
    configure_process()
    os.environ["JAX_PLATFORMS"] = "cpu"  # only the main process uses a GPU
    _disable_memory_leak_check()


def _disable_memory_leak_check() -> None:
    """Patch loky, which would take TensorFlow's import for a leak and restart the worker."""
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize  # loky has no public setting for this
