"""Exit statuses and lazy imports."""

import subprocess
import sys

from helpers import make_shifted_gaussians


def test_missing_file_is_named(run_failing_command):
    assert "there is no file none.csv" in run_failing_command("limit", "none.csv", "--label=0")


def test_init_does_not_overwrite_files(run_failing_command, tmp_path):
    (tmp_path / "Snakefile").write_text("user content")
    assert "already has Snakefile" in run_failing_command("init", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["user content"]


def test_slow_imports_are_lazy(tmp_path):
    x, y = make_shifted_gaussians(100, [2, 0])
    x.assign(y=y).to_csv(tmp_path / "events.csv", index=False)
    program = """
import contextlib, sys, seplimit, seplimit.cli.main
with contextlib.suppress(SystemExit):
    seplimit.cli.main.main(["audit", "--help"])
assert not {"numpy", "pandas", "pyarrow"} & {*sys.modules}
import seplimit.cli.commands
seplimit.read_events("events.csv", label="y")
assert not {"awkward", "uproot", "matplotlib", "sklearn", "numba"} & {*sys.modules}
import seplimit.pipeline.gpu_support, seplimit.pipeline.plan
seplimit.jsd_after(range(40), [0, 1] * 20)
seplimit.jsd_before(range(40), [0, 1] * 20, method="ksg")
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)
