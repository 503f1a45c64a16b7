"""Signals end the command and its workers without output."""

import os
import signal
import subprocess
import sys

import pytest

# The command, with a subcommand that keeps two workers busy.
BUSY_PROGRAM = """
import sys, time, joblib, seplimit.cli.main, seplimit.cli.init

def run_task(_):
    print("working", flush=True)
    time.sleep(60)

seplimit.cli.init.write_workflow = lambda _: joblib.Parallel(2)(map(joblib.delayed(run_task), "ab"))
sys.argv[1:] = ["init", "."]
sys.exit(seplimit.cli.main.main())
"""
# The command, interrupted while it imports a module.
INTERRUPTED_PROGRAM = """
import signal, sys
def interrupt_import(event, arguments):
    if event == "import" and arguments[0] == "{}":
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt_import)
sys.argv[1:] = ["limit", "events.csv", "--label=y"]
from seplimit.cli.main import main
sys.exit(main())
"""
# Prints whether SIGINT is blocked in two workers, and in their parent.
SIGNAL_MASK_PROGRAM = """
import signal, joblib
from seplimit.utils.process import install_signal_handlers

def is_sigint_blocked():
    return signal.SIGINT in signal.pthread_sigmask(signal.SIG_BLOCK, [])

install_signal_handlers()
print(*joblib.Parallel(2)([joblib.delayed(is_sigint_blocked)()] * 2), is_sigint_blocked())
"""
# Prints the slow libraries that TensorFlow has imported, before and after a use of `tf.lite`.
TENSORFLOW_PROGRAM = """
import sys
from seplimit.utils.process import configure_process

configure_process()
import tensorflow as tf

print(*(name for name in ("keras", "jax", "h5py", "requests") if sys.modules.get(name)))
print(tf.lite.TFLiteConverter.__name__, "jax" in sys.modules)
"""


def start_program(source, directory):
    return subprocess.Popen(
        [sys.executable, "-c", source],
        cwd=directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize(
    ("send_signal", "signal_number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)]
)
def test_signal_terminates_workers_without_output(tmp_path, send_signal, signal_number):
    with start_program(BUSY_PROGRAM, tmp_path) as process:
        try:
            assert "working" in process.stdout.readline()
            send_signal(process.pid, signal_number)
            _, stderr = process.communicate(timeout=20)  # a live worker would keep the pipes open
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert (process.returncode, stderr) == (128 + signal_number, "")


@pytest.mark.parametrize("module", ["argparse", "numpy"])
def test_sigint_during_import_exits_without_output(tmp_path, module):
    with start_program(INTERRUPTED_PROGRAM.format(module), tmp_path) as process:
        assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 130


def test_sigint_is_blocked_only_in_workers(tmp_path):
    with start_program(SIGNAL_MASK_PROGRAM, tmp_path) as process:
        assert process.communicate(timeout=60) == ("True True False\n", "")


def test_tensorflow_namespaces_load_on_first_use(tmp_path):
    with start_program(TENSORFLOW_PROGRAM, tmp_path) as process:
        assert process.communicate(timeout=120)[0] == "\nTFLiteConverterV2 True\n"
