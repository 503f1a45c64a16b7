"""Timing, other checkouts, the optional UCI files, and Markdown output."""

import argparse
import json
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

import seplimit

CHECKOUT = Path(__file__).resolve().parents[1]
MAX_REPEAT_COUNT = 5
MAX_REPEATED_SECONDS = 300  # compilation is a small part of a longer analysis
UCI_VARIABLE_SETS = {
    "HIGGS 7": ("HIGGS", slice(21, 28)),
    "SUSY 18": ("SUSY", slice(0, 18)),
    "HIGGS 28": ("HIGGS", slice(0, 28)),
}


def find_uci_file(name):
    """Return the file in the directory that SEPLIMIT_UCI names, or None if there is none.

    HIGGS.csv.gz and SUSY.csv.gz may be complete or partial. The rows that need an absent file are
    omitted.
    """
    directory = os.environ.get("SEPLIMIT_UCI")
    return path if directory and (path := Path(directory, name).resolve()).exists() else None


def read_uci_events(path):
    events = seplimit.read_events(path, label=0, events=100_000)
    return events.x.to_numpy(), events.y


def generate_uci_sets():
    for name, (dataset, columns) in UCI_VARIABLE_SETS.items():
        if path := find_uci_file(f"{dataset}.csv.gz"):
            x, y = read_uci_events(path)
            yield f"UCI {name}", x[:, columns].copy(), y


def run_python(checkout, *arguments, environment=None, **options):
    """Run Python with the checkout's seplimit, caching bytecode as an installed package does."""
    environment = os.environ | (environment or {}) | {"PYTHONPATH": str(checkout.resolve() / "src")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    subprocess.run([sys.executable, *arguments], env=environment, check=True, **options)


def run_command(checkout, *arguments, **options):
    program = "import sys; from seplimit.cli.main import main; sys.exit(main())"
    run_python(checkout, "-c", program, *arguments, capture_output=True, **options)


def time_analysis(checkout, analysis, x, y, **options):
    """Run "limit" or "select" in a new process, and return its fields, seconds and peak memory.

    A run that added to the compilation cache is repeated, so that the time is for a warm cache.
    """

    def count_cache_entries():
        return len(list(user_cache_path("seplimit").glob("xla/**")))

    with TemporaryDirectory() as directory:
        input_path = Path(directory, "input.pickle")
        output_path = Path(directory, "output.json")
        with input_path.open("wb") as stream:
            pickle.dump((analysis, x, y, options), stream)
        for _ in range(2):
            entry_count = count_cache_entries()
            run_python(checkout, CHECKOUT / "benchmarks/timed_call.py", input_path, output_path)
            result = json.loads(output_path.read_text())
            if count_cache_entries() == entry_count or result["seconds"] > MAX_REPEATED_SECONDS:
                break
    return result


def make_parser(description):
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def run_sections(sections, parser=None, default_names=None):
    """Run the functions that the command line names, or else `default_names` or all of them.

    Each function receives the parsed arguments if `parser` is given.
    """
    section_parser = parser or argparse.ArgumentParser()
    section_parser.add_argument("names", nargs="*", choices=sections)
    arguments = section_parser.parse_args()
    for name in arguments.names or default_names or sections:
        sections[name](*([arguments] if parser else []))


def time_call(function, *arguments, budget_seconds=3.0, **options):
    """Return the result, and the shortest duration of the calls that start within the budget."""
    durations = []
    while sum(durations) < budget_seconds and len(durations) < MAX_REPEAT_COUNT:
        start = time.perf_counter()
        result = function(*arguments, **options)
        durations.append(time.perf_counter() - start)
    return result, min(durations)


def time_interleaved(*functions, budget_seconds=20.0):
    """Return each function's result and shortest duration. Load affects interleaved calls alike."""
    rounds = []
    start = time.perf_counter()
    while time.perf_counter() - start < budget_seconds and len(rounds) < MAX_REPEAT_COUNT:
        rounds.append([time_call(function, budget_seconds=0.5) for function in functions])
    return [min(timings, key=lambda timing: timing[1]) for timings in zip(*rounds, strict=True)]


def format_interval(limit):
    return f"{limit['low']:.3f} to {limit['high']:.3f}"


def format_convergence(limit):
    return "yes" if limit["converged"] else "no"


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
