"""Time each analysis through the library, the command and the workflow.

    python benchmarks/interfaces.py [EVENTS ...] [--only NAME ...]

The events are four low-level and two high-level variables of the SUSY surrogate, on which nothing
was tuned. The command and the workflow start a process, and read a Parquet file. Each time is the
shortest of the runs that start within six seconds.
"""

import argparse
import json
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import CHECKOUT, print_header, print_row, run_command, run_python, time_call

import seplimit
from seplimit.synthetic import GENERATORS

COLUMN_INDICES = [0, 1, 3, 6, 9, 13]


class Case(NamedTuple):
    arguments: str
    function: Callable
    study: dict | None = None  # None if the workflow would also train the paper's networks
    label: str = "label"


CASES = {
    "ksg": Case("limit --method ksg", partial(seplimit.jsd_before, method="ksg")),
    "limit": Case("limit", seplimit.jsd_before),
    "scan": Case("scan", seplimit.scan),
    "select": Case("select", seplimit.select),
    "audit": Case("audit --score MT2", partial(seplimit.audit, score="MT2")),
    "compare": Case("compare", seplimit.compare),
    "spectator": Case(
        "limit --spectator MT2", partial(seplimit.jsd_before, spectator="MT2"), {"spectator": "MT2"}
    ),
    "diff": Case("diff", seplimit.compare_samples, {"diff": True}),
    "matrix": Case("matrix", seplimit.compute_jsd_matrix, {"matrix": True}, "process"),
    "model": Case(
        "limit --save-model model.onnx",
        lambda x, y: seplimit.jsd_before(x, y).save_model("model.onnx"),
        {"save_model": True, "epochs": 1},
    ),
}


def draw_events(event_count):
    """Return the variables, and the labels of two and of three classes."""
    generator = GENERATORS["susy_stand_in"]()
    x, y = generator.draw_events(event_count, np.random.default_rng(event_count))
    labels = {"label": y, "process": np.where(y, 2, np.arange(event_count) % 2)}
    return pd.DataFrame(x, columns=generator.columns).iloc[:, COLUMN_INDICES], labels


def run_workflow(case):
    datasets = {"events": {"path": "events.parquet", "label": case.label}}
    studies = {"timed": {"dataset": "events", "limit_events": 0} | case.study}
    config = {"run": "timed", "datasets": datasets, "studies": studies}
    Path("config/config.yaml").write_text(json.dumps(config))
    run_python(CHECKOUT, "-m", "snakemake", "--cores", "all", "--forceall", capture_output=True)


def format_times(*calls):
    times = (call and time_call(call, budget_seconds=6)[1] for call in calls)
    return " / ".join(f"{seconds:.1f}" if seconds else "–" for seconds in times)


def time_cases(event_count, names):
    """Yield each row's name and cell. The working directory must hold a workflow."""
    x, labels = draw_events(event_count)
    for name in names:
        case = CASES[name]
        y = labels[case.label]
        x.assign(**{case.label: y}).to_parquet("events.parquet")
        arguments = *case.arguments.split(), f"--label={case.label}", "events.parquet"
        cell = format_times(
            partial(case.function, x, y),
            partial(run_command, CHECKOUT, *arguments),
            case.study and partial(run_workflow, case),
        )
        yield case.arguments, cell
    if "model" in names:
        arguments = "predict", "model.onnx", "events.parquet", "--output", "scores.root"
        cell = format_times(
            lambda: seplimit.load_model("model.onnx").decision_function(x),
            partial(run_command, CHECKOUT, *arguments),
            None,
        )
        yield "predict", cell


def main(event_counts, only):
    with TemporaryDirectory() as directory, chdir(directory):
        run_command(CHECKOUT, "init", ".")
        columns = [dict(time_cases(event_count, only)) for event_count in event_counts]
    print_header(
        "seconds: library / command / workflow", *(f"{count:,} × 6" for count in event_counts)
    )
    for name in columns[0]:
        print_row(f"`{name}`", *(column[name] for column in columns))
    print(f"\n`seplimit --help`: {time_call(run_command, CHECKOUT, '--help')[1]:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "event_counts", nargs="*", type=int, default=[2_000, 100_000], metavar="EVENTS"
    )
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    main(**vars(parser.parse_args()))
