"""Directories that earlier releases wrote work after `seplimit init --update`."""

import gzip
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import compute_gaussian_jsd, make_shifted_gaussians
from workflow_runner import Workflow

from seplimit.cli.init import write_workflow
from seplimit.cli.main import main
from seplimit.version import __version__

RELEASES = ["0.1.0", "0.2.0"]


def write_release(directory, release, url="SERVER_URL"):
    files = yaml.safe_load((Path(__file__).parent / f"releases/{release}.yaml").read_text())
    for name, text in (files | {"workflow/rules/common.smk": "# edited"}).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text.replace("SERVER_URL", url))


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


@pytest.mark.parametrize("release", RELEASES)
def test_update_keeps_edits_and_results(tmp_path, release, capsys):
    directory = tmp_path / "old"
    write_release(directory, release)
    for name in ("Snakefile", "workflow/report/caption.rst", "scripts/mine.py"):
        (directory / name).write_text(f"my {name}")
    old_files = read_files(directory)
    write_workflow(tmp_path / "new")
    expected = read_files(tmp_path / "new")
    del expected["config/demo.yaml"], expected["config/paper.yaml"]  # the fixtures have neither
    kept_prefixes = ("config/", "results/", ".snakemake/", "workflow/report/", "scripts/mine.py")
    expected |= {name: data for name, data in old_files.items() if name.startswith(kept_prefixes)}
    for name in ("Snakefile", "workflow/rules/common.smk"):
        expected[f"{name}.yours"] = old_files[name]

    assert main(["init", "--update", str(directory)]) == 0
    assert "Snakefile is now Snakefile.yours" in capsys.readouterr().out
    assert read_files(directory) == expected

    (directory / "Snakefile").write_text("edited again")
    assert main(["init", "--update", str(directory)]) == 0
    assert read_files(directory) == expected | {"Snakefile": b"edited again"}


def test_update_refuses_other_directories(tmp_path, run_failing_command):
    assert "that `seplimit init` wrote" in run_failing_command("init", "--update", tmp_path)
    assert not read_files(tmp_path)


def test_version_mismatch_is_one_line(tmp_path):
    workflow = Workflow(tmp_path)
    rules_path = tmp_path / "workflow/rules/version.smk"
    rules_path.write_text(rules_path.read_text().replace(__version__, "0.1.7"))
    [line] = workflow.run("--dry-run", fails=True).splitlines()
    assert "from seplimit 0.1.7" in line
    assert line.endswith(f"`seplimit init --update {tmp_path}`")


@pytest.mark.parametrize("release", RELEASES)
def test_old_run_is_measured_again_from_its_cache(tmp_path, server, release):
    url = server.url("/a.csv.gz")
    write_release(tmp_path, release, url)
    x, y = make_shifted_gaussians(319, [1])
    # The binary files, in the layout that both releases share.
    cache_directory = tmp_path / "resources" / hashlib.sha256(url.encode()).hexdigest()[:12]
    cache_directory.mkdir(parents=True)
    text = x.assign(label=y).to_csv(index=False)
    (cache_directory / "first-320-a.csv.gz").write_bytes(gzip.compress(text.encode()))
    x.assign(__label__=y).to_parquet(tmp_path / "results/run/events/events.parquet")
    np.savez(tmp_path / "results/run/events/events.split.npz", y=y, subset=y, test=y)

    assert main(["init", "--update", str(tmp_path)]) == 0
    target = "results/run/studies/s/limits/1-1.json"
    Workflow(tmp_path, initialize=False).run(target)
    [row] = json.loads((tmp_path / target).read_text())["rows"]
    assert row["events"] == 300
    # The fixture's row was measured on a shift of 2.
    assert row["low"] < compute_gaussian_jsd(1) < row["high"] < compute_gaussian_jsd(2)
    assert not server.requests
