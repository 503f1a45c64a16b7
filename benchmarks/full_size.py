"""Time a whole run of the workflow on two cores, beside another checkout's if one is named.

    python benchmarks/full_size.py [paper | tenth | default | demo | slices] [--against CHECKOUT]

The first three serve the surrogates on loopback, as gzipped CSV in the UCI layout. Each run starts
in a new directory under resources/full_size. Keep the machine idle.
"""

import argparse
import json
import os
import shutil
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
from common import CHECKOUT, find_uci_file, print_header, print_row, run_command, run_python
from isal import igzip
from joblib import Parallel, delayed

from seplimit.reporting.formatting import format_bits, format_limit
from seplimit.synthetic import GENERATORS
from seplimit.utils.atomic import write_atomically
from seplimit.utils.serialization import compute_sha256

WORK_DIRECTORY = CHECKOUT / "resources/full_size"
RUNS = {  # the config, and the number of events served from each surrogate
    "paper": ("paper", 5_000_000),
    "tenth": ("paper", 500_000),
    "default": ("config", 500_000),
    "demo": ("demo", 0),
    "slices": ("config", 0),
}
BLOCK_SIZE = 50_000  # events in one gzip member
STUDY_DATASETS = {
    "higgs_high": "higgs",
    "higgs_all": "higgs",
    "susy_low": "susy",
    "susy_all": "susy",
}


def make_gzip_member(name, block_index):
    x, y = GENERATORS[f"{name}_stand_in"]().draw_events(
        BLOCK_SIZE, np.random.default_rng([5, block_index])
    )
    values = np.column_stack([y, x])
    line_format = ",".join(["%.18e"] * values.shape[1]) + "\n"
    return igzip.compress((line_format * BLOCK_SIZE % tuple(values.ravel().tolist())).encode())


def make_served_dataset(name, event_count, port):
    path = WORK_DIRECTORY / f"{name.upper()}_{event_count}.csv.gz"
    if not path.exists():
        blocks = (
            delayed(make_gzip_member)(name, block_index)
            for block_index in range(event_count // BLOCK_SIZE)
        )
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as stream:
            stream.writelines(Parallel(-1, return_as="generator")(blocks))
    urls = [f"http://127.0.0.1:{port}/{path.name}"]
    return {"urls": urls, "sha256": compute_sha256(path), "synthetic": True, "events": event_count}


def print_job_table(name, run_directory):
    print_header(
        f"rule, {name} checkout", "jobs", "minutes, summed", "longest (min)", "peak memory (GB)"
    )
    for rule in sorted((run_directory / "benchmarks").iterdir()):
        jobs = pd.concat(pd.read_csv(path, sep="\t", na_values="-") for path in rule.iterdir())
        minutes = jobs["s"] / 60
        peak_gigabytes = jobs["max_rss"].max() * 2**20 / 1e9
        print_row(
            rule.name,
            len(jobs),
            f"{minutes.sum():.1f}",
            f"{minutes.max():.1f}",
            f"{peak_gigabytes:.2f}",
        )


def print_accuracy_table(run_directory):
    print_header("study (synthetic)", "true JSD", "the limit", "KSG", "networks")
    measurements, limits = (
        pd.read_csv(run_directory / f"{name}.csv") for name in ("measurements", "limits")
    )
    for study, name in STUDY_DATASETS.items():
        generator = GENERATORS[f"{name}_stand_in"]()
        last_step = measurements[measurements["study"] == study].query("step == step.max()")
        limit = limits[limits["study"] == study].iloc[-1]
        means = (
            format_bits(last_step[key].mean(), last_step[key].std())
            for key in ("jsd_before", "jsd_after")
        )
        true_jsd = format_bits(generator.compute_exact_jsd(generator.columns))
        limit_text = format_limit(*limit[["limit", "low", "high", "converged"]])
        print_row(study, true_jsd, limit_text, *means)


def time_run(checkout, directory, config, datasets):
    """Return the wall time and the CPU time of a run, in minutes."""
    shutil.rmtree(directory, ignore_errors=True)
    run_command(checkout, "init", directory)
    (directory / "overlay.json").write_text(json.dumps({"run": "timed", "datasets": datasets}))
    options = ["--cores", "2", "--configfile", f"config/{config}.yaml", "overlay.json"]
    start = time.perf_counter()
    before = os.times()
    run_python(checkout, "-m", "snakemake", *options, "--quiet", "all", cwd=directory)
    after = os.times()
    cpu_seconds = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return (time.perf_counter() - start) / 60, cpu_seconds / 60


def main(run, against):
    config, event_count = RUNS[run]
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    checkouts = {"this": CHECKOUT} | ({"other": against} if against else {})
    handler = partial(SimpleHTTPRequestHandler, directory=WORK_DIRECTORY)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        datasets = {}
        for name in ("higgs", "susy"):
            if event_count:
                datasets[name] = make_served_dataset(name, event_count, server.server_port)
            elif run == "slices":
                if not (path := find_uci_file(f"{name.upper()}.csv.gz")):
                    raise SystemExit(f"SEPLIMIT_UCI names no directory with {name.upper()}.csv.gz")
                datasets[name] = {"path": str(path), "events": "all"}
        times = {
            name: time_run(checkout, WORK_DIRECTORY / f"{run}_{name}", config, datasets)
            for name, checkout in checkouts.items()
        }
        server.shutdown()

    print_header(run, "minutes", "CPU minutes", "this checkout's ratio")
    for name, (minutes, cpu_minutes) in times.items():
        print_row(
            f"{name} checkout",
            f"{minutes:.1f}",
            f"{cpu_minutes:.1f}",
            f"{times['this'][0] / minutes:.2f}",
        )
    for name in checkouts:
        print_job_table(name, WORK_DIRECTORY / f"{run}_{name}/results/timed")
    if run != "slices":
        print_accuracy_table(WORK_DIRECTORY / f"{run}_this/results/timed")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", nargs="?", choices=RUNS, default="paper")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    main(**vars(parser.parse_args()))
