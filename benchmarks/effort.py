"""What the limit costs: effort levels, large samples, the command, `select`, scaling and a GPU.

    python benchmarks/effort.py [PART ...] [--against CHECKOUT] [--fraction FRACTION]

Times are wall times on all cores with a warm compilation cache, unless a table says otherwise. The
other checkout runs with its defaults. `gpu` runs only if it is named. Keep the machine idle.
"""

from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import problems
import structured
from common import (
    CHECKOUT,
    find_uci_file,
    format_interval,
    make_parser,
    print_header,
    print_row,
    read_uci_events,
    run_command,
    run_sections,
    time_analysis,
    time_call,
    time_interleaved,
)
from interfaces import draw_events as draw_surrogate_events
from scipy.special import expit

from seplimit.synthetic import GENERATORS

SEED = 2027
EFFORT_LEVELS = ("low", "normal", "high")
DEVICES = ("gpu", "cpu")
PLAIN_PROBLEM = "tanh network, 16"


def read_higgs(column_count, arguments):
    if not (path := find_uci_file("HIGGS.csv.gz")):
        return None
    x, y = read_uci_events(path)
    event_count = round(arguments.fraction * len(y))
    return x[:event_count, :column_count], y[:event_count]


def draw_plain_events(event_count, arguments):
    return problems.draw_events(PLAIN_PROBLEM, round(arguments.fraction * event_count), SEED)


def draw_list_events(event_count, length_factor, arguments):
    rng = np.random.default_rng(SEED)
    x = structured.draw_hit_lists(round(arguments.fraction * event_count), rng, length_factor)
    logits = problems.compute_in_batches(structured.compute_elongation_logits, x)
    return x, rng.random(len(x)) < expit(logits - np.median(logits))


def print_comparison(title, analysis, sample, variants, against):
    """Print a row for the other checkout, and one for each variant's options in this checkout.

    The ratio is to the first row.
    """
    names, format_cells = {
        "limit": (("floor", "interval"), format_limit_cells),
        "select": (("kept",), format_selection_cells),
    }[analysis]
    print_header(f"{title}, {len(sample[1]):,} events", *names, "seconds", "ratio to the first row")
    runs = [("other checkout", against, {})] if against else []
    runs += [(name, CHECKOUT, options) for name, options in variants.items()]
    durations = []
    for name, checkout, options in runs:
        result = time_analysis(checkout, analysis, *sample, **options)
        durations.append(result["seconds"])
        ratio = durations[-1] / durations[0]
        print_row(name, *format_cells(result), f"{durations[-1]:.1f}", f"{ratio:.2f}")


def format_limit_cells(limit):
    return f"{limit['floor']:.3f}", format_interval(limit)


def format_selection_cells(selection):
    return (len(selection["selected"]),)


def benchmark_effort(arguments):
    if sample := read_higgs(21, arguments):
        variants = {f"`{level}`": {"effort": level} for level in arguments.levels}
        print_comparison("UCI HIGGS 21", "limit", sample, variants, arguments.against)


def benchmark_large_sample(arguments):
    sample = draw_plain_events(1_000_000, arguments)
    print_comparison(PLAIN_PROBLEM, "limit", sample, {"this checkout": {}}, arguments.against)


def benchmark_selection(arguments):
    if sample := read_higgs(28, arguments):
        title = "`select` on UCI HIGGS 28"
        print_comparison(title, "select", sample, {"this checkout": {}}, arguments.against)


def benchmark_gpu(arguments):
    variants = {f"`{device}`": {"device": device} for device in arguments.devices}
    print_comparison(
        PLAIN_PROBLEM, "limit", draw_plain_events(5_000_000, arguments), variants, None
    )


def benchmark_command(arguments):
    """Time the command with warm caches, without XLA's, and without Numba's as after an install."""
    x, y = draw_surrogate_events(GENERATORS["susy_stand_in"](), round(arguments.fraction * 2_000))
    checkouts = [CHECKOUT, *([arguments.against] if arguments.against else [])]
    other_names = ["other checkout", "ratio"] if arguments.against else []
    print_header(f"`limit` as a command, {len(y):,} × 6", "seconds", *other_names)

    def print_timings(title, timings):
        seconds, *other_durations = (duration for _, duration in timings)
        cells = [(f"{duration:.1f}", f"{seconds / duration:.2f}") for duration in other_durations]
        print_row(title, f"{seconds:.1f}", *chain(*cells))

    def run_without_caches(command, variable_names):
        with TemporaryDirectory() as cache_directory:
            command(environment=dict.fromkeys(variable_names, cache_directory))

    with TemporaryDirectory() as directory:
        path = Path(directory, "events.csv")
        x.assign(label=y).to_csv(path, index=False)
        commands = [
            partial(run_command, checkout, "limit", "--label=label", path) for checkout in checkouts
        ]
        for command in commands:
            command()
        print_timings("warm caches", time_interleaved(*commands))
        for title, variable_names in {
            "empty XLA cache": ["XDG_CACHE_HOME"],
            "empty XLA and Numba caches": ["XDG_CACHE_HOME", "NUMBA_CACHE_DIR"],
        }.items():
            calls = (partial(run_without_caches, command, variable_names) for command in commands)
            print_timings(title, [time_call(call) for call in calls])


def benchmark_scaling(arguments):
    """Run on one core, so that a single process holds all of the memory."""
    small_plain = draw_plain_events(30_000, arguments)
    large_plain = draw_plain_events(300_000, arguments)
    plain_samples = {PLAIN_PROBLEM: small_plain, "ten times the events": large_plain}
    list_samples = {
        "list of hits": draw_list_events(10_000, 1, arguments),
        "ten times the events": draw_list_events(100_000, 1, arguments),
        "ten times the elements": draw_list_events(10_000, 10, arguments),
    }
    tables = [("this", CHECKOUT, plain_samples), ("this", CHECKOUT, list_samples)]
    if arguments.against:  # it may not accept lists
        tables.append(("other", arguments.against, plain_samples))
    for checkout_name, checkout, samples in tables:
        print_header(
            f"one core, {checkout_name} checkout", "events", "seconds", "ratio", "peak memory (MB)",
            "ratio", "above the warm-up (MB)",
        )  # fmt: skip
        reference = None
        for name, (x, y) in samples.items():
            result = time_analysis(checkout, "limit", x, y, threads=1)
            reference = reference or result
            print_row(
                name,
                f"{len(y):,}",
                f"{result['seconds']:.1f}",
                f"{result['seconds'] / reference['seconds']:.1f}",
                f"{result['peak_megabytes']:.0f}",
                f"{result['peak_megabytes'] / reference['peak_megabytes']:.1f}",
                f"{result['peak_megabytes'] - result['initial_megabytes']:.0f}",
            )


CPU_SECTIONS = {
    "levels": benchmark_effort,
    "million": benchmark_large_sample,
    "command": benchmark_command,
    "select": benchmark_selection,
    "scaling": benchmark_scaling,
}

if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--fraction", type=float, default=1, help="scale every number of events")
    parser.add_argument("--levels", nargs="+", choices=EFFORT_LEVELS, default=EFFORT_LEVELS)
    parser.add_argument("--devices", nargs="+", choices=DEVICES, default=DEVICES)
    run_sections(CPU_SECTIONS | {"gpu": benchmark_gpu}, parser, CPU_SECTIONS)
