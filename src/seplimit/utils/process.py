"""Process-wide settings for the command, its workers and the workflow's jobs.

The library never applies them to a user's process.
"""

import atexit
import gc
import importlib.util
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder

# Imports allocate about 100,000 objects and no garbage, so the default threshold wastes time.
GC_THRESHOLD = 50_000
# The resource tracker deletes the workers' shared files after an exit, and would warn about them.
RESOURCE_TRACKER_WARNING_FILTER = "ignore:resource_tracker"
TENSORFLOW_API_PACKAGE = "tensorflow._api.v2"  # its subpackages only collect the public names


def configure_process() -> None:
    """Shorten the startup and the shutdown of this process."""
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)  # skips the final garbage collection
    os.environ.setdefault("PJRT_NPROC", "1")  # the size of XLA's thread pool
    _block_keras_import()
    _defer_tensorflow_namespaces()


def install_signal_handlers() -> None:
    """Make SIGINT and SIGTERM end this process and its workers at once, without a traceback."""
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(signal_number) != signal.SIG_IGN:  # ignored in a background job
            signal.signal(signal_number, _kill_workers_and_exit)
    warning_filters = [os.environ.get("PYTHONWARNINGS"), RESOURCE_TRACKER_WARNING_FILTER]
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, warning_filters))
    if hasattr(signal, "pthread_sigmask"):  # not on Windows
        _block_sigint_in_child_processes()


def _block_keras_import() -> None:
    """Patch `sys.modules`, so that TensorFlow skips Keras and saves a third of its import time."""
    sys.modules.setdefault("keras", None)  # type: ignore[arg-type]


def _defer_tensorflow_namespaces() -> None:
    """Patch `sys.meta_path`, so that `tf.compat`, `tf.lite` and the like load on first use.

    They import JAX, h5py, requests and a second Keras, which takes half of the remaining time.
    """
    if _LazyNamespaceFinder not in sys.meta_path:
        sys.meta_path.insert(0, _LazyNamespaceFinder)


class _LazyNamespaceFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: object = None, /) -> ModuleSpec | None:
        if name.rpartition(".")[0] != TENSORFLOW_API_PACKAGE:
            return None
        if (spec := PathFinder.find_spec(name, path)) and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
        return spec


def _kill_workers_and_exit(signal_number: int, _: object) -> None:
    """Exit without an exception, which an interrupted import or callback could swallow."""
    try:
        # Early in startup, multiprocessing is not imported yet, and there is no worker either.
        workers = sys.modules["multiprocessing"].active_children()
        for worker in workers:
            with suppress(ProcessLookupError):
                os.kill(worker.pid, signal.SIGKILL)
        for worker in workers:
            with suppress(ChildProcessError):  # joblib may have reaped it first
                os.waitpid(worker.pid, 0)
    finally:
        os._exit(128 + signal_number)


def _block_sigint_in_child_processes() -> None:
    """Patch `BaseProcess.start`, so that Ctrl-C prints no traceback from a starting worker."""
    # A terminal sends SIGINT to the workers too. joblib's initializer runs too late to ignore it,
    # but a new process inherits the signal mask.
    from multiprocessing.process import BaseProcess

    original_start = BaseProcess.start

    def start_with_sigint_blocked(self: BaseProcess) -> None:
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # starting it later would unblock SIGINT
        previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            original_start(self)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)

    BaseProcess.start = start_with_sigint_blocked  # type: ignore[method-assign]
