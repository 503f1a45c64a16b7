"""Numba's cache of the KSG search, beside a read-only installation."""

import os
import shutil
import subprocess
import sys

from helpers import REPOSITORY_ROOT

PROGRAM = (
    "import numpy, seplimit; x = numpy.random.default_rng(0).random((900, 2));"
    "print(seplimit.jsd_before(x[:, 0], x[:, 0] > x[:, 1], method='ksg').value)"
)


def run_estimates(*environments):
    """Run one process for each environment at the same time."""
    command = [sys.executable, "-c", PROGRAM]
    processes = [subprocess.Popen(command, env=env, stdout=subprocess.PIPE) for env in environments]
    return [float(process.communicate()[0]) for process in processes]


def test_cache_is_shared_optional_and_invalidated_by_edits(tmp_path):
    source_root = tmp_path / "src"
    shutil.copytree(
        REPOSITORY_ROOT / "src", source_root, ignore=shutil.ignore_patterns("__pycache__")
    )
    package = source_root / "seplimit/estimators/ksg"
    (package / "__pycache__").touch()  # a file, so that not even root can write there
    environment = os.environ | {"PYTHONPATH": str(source_root), "XDG_CACHE_HOME": str(tmp_path)}
    values = run_estimates(environment, environment)
    assert list(tmp_path.glob("numba/*/*.nbi"))

    without_cache = environment | {"XDG_CACHE_HOME": str(package / "__init__.py")}
    values += run_estimates(environment, without_cache)
    assert len(set(values)) == 1

    inlined_path = package / "simd_vectors.py"  # it defines no cached kernel itself
    inlined_path.write_text(inlined_path.read_text().replace('"minnum"', '"maxnum"'))
    assert run_estimates(environment) != values[:1]
