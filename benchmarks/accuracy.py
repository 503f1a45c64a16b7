"""The limit against exact values and published networks.

    python benchmarks/accuracy.py [PART ...] [--only TEXT ...] [--events COUNT] [--draws COUNT]

Each limit runs on one core, and its CPU seconds include any compilation.
"""

import time
from itertools import chain, product

import numpy as np
import problems
from common import (
    find_uci_file,
    format_convergence,
    format_interval,
    make_parser,
    print_header,
    print_row,
    read_uci_events,
    run_sections,
)
from joblib import Parallel, delayed

import seplimit
from seplimit.reporting.formatting import format_bits

SEED = 2027  # not one that the estimator was developed on
SUITE_FAMILIES = {
    "plain": problems.PLAIN,
    "intricate": problems.INTRICATE,
    "kinematic": problems.KINEMATIC,
    "all": problems.SUITE,
}
LARGE_SAMPLE_PROBLEMS = ("tanh network, 16", "forty boxes, 15", "a peak in one pair, 3 objects")
JSD_FIELDS = ("floor", "value", "low", "high")
UCI_COLUMN_RANGES = {"HIGGS": ((21, 28), (0, 21), (0, 28)), "SUSY": ((0, 8), (0, 18))}
# The bits that published networks need on the first 21 and on all 28 variables. These are quoted
# values, which this script does not measure. The true JSD is at least as large.
PUBLISHED_BITS = {"HIGGS 21": (21, 0.371), "HIGGS 28": (28, 0.383)}
COVERAGE_EVENT_COUNTS = (2_000, 5_000, 10_000, 20_000)


def filter_names(names, arguments):
    return [name for name in names if any(text in name for text in arguments.only)]


def run_cases(function, cases):
    """Yield each case with its result, in the order of completion."""
    calls = (delayed(lambda case: (case, function(*case)))(case) for case in cases)
    return Parallel(-1, batch_size=1, return_as="generator_unordered")(calls)


def measure_limit(x, y, **options):
    start = time.process_time()
    limit = seplimit.jsd_before(x, y, threads=1, **options)
    return limit.to_dict() | {"seconds": time.process_time() - start}


def measure_problem(name, event_count):
    """Return the limit's fields, with the true JSD subtracted from those that are a JSD."""
    limit = measure_limit(*problems.draw_events(name, event_count, SEED))
    true_jsd = problems.compute_true_jsd(name)
    return limit | {field: limit[field] - true_jsd for field in JSD_FIELDS} | {"truth": true_jsd}


def summarize_converged(limits):
    """Return the number of converged limits, and the median width of their intervals."""
    widths = [limit["high"] - limit["low"] for limit in limits if limit["converged"]]
    return len(widths), f"{np.median(widths):.3f}" if widths else ""


def print_family_table(families, limits):
    print_header(
        "problems", "mean error", "worst", "the floor's mean shortfall", "interval holds the truth",
        "converged", "their median width", "converged, yet 0.01 too low", "CPU seconds",
    )  # fmt: skip
    for family, names in families.items():
        if not (rows := [limits[name] for name in names if name in limits]):
            continue
        errors = np.abs([limit["value"] for limit in rows])
        print_row(
            f"{len(rows)} {family}",
            f"{errors.mean():.4f}",
            f"{errors.max():.4f}",
            f"{-np.mean([limit['floor'] for limit in rows]):z.4f}",
            sum(limit["low"] <= 0 <= limit["high"] for limit in rows),
            *summarize_converged(rows),
            sum(limit["converged"] and limit["high"] < -0.01 for limit in rows),
            f"{sum(limit['seconds'] for limit in rows):.0f}",
        )


def benchmark_families(families, event_count, arguments):
    """Print a row for each problem and then one for each family, and return the limits."""
    names = filter_names(dict.fromkeys(chain(*families.values())), arguments)
    event_count = arguments.events or event_count
    print_header(
        f"problem, {event_count:,} events", "truth", "floor", "value", "interval", "converged",
        "CPU seconds",
    )  # fmt: skip
    limits = {}
    for (name, _), limit in run_cases(measure_problem, product(names, [event_count])):
        floor, value, low, high = (f"{limit[field]:+z.3f}" for field in JSD_FIELDS)
        print_row(
            name, f"{limit['truth']:.3f}", floor, value, f"{low} to {high}",
            format_convergence(limit), f"{limit['seconds']:.0f}",
        )  # fmt: skip
        limits[name] = limit
    print_family_table(families, limits)
    return limits


def benchmark_suite(arguments):
    limits = benchmark_families(SUITE_FAMILIES, 50_000, arguments)
    errors = []
    for name in filter_names(problems.PLAIN, arguments):
        x, y = problems.draw_events(name, arguments.events or 50_000, SEED)
        errors.append(abs(seplimit.jsd_before(x, y, method="ksg").value - limits[name]["truth"]))
    if errors:
        print(f"\nKSG on the plain ones: mean error {np.mean(errors):.4f}, worst {max(errors):.4f}")


def benchmark_structured(arguments):
    benchmark_families({"structured": problems.STRUCTURED}, 50_000, arguments)


def benchmark_small_samples(arguments):
    benchmark_families(SUITE_FAMILIES, 5_000, arguments)


def benchmark_large_samples(arguments):
    benchmark_families({"large samples": LARGE_SAMPLE_PROBLEMS}, 600_000, arguments)


def benchmark_coverage(arguments):
    """Count the random subsets of UCI HIGGS whose interval reaches the published networks."""
    if not (path := find_uci_file("HIGGS.csv.gz")):
        return
    x, y = read_uci_events(path)

    def measure_subset(name, event_count, draw_index):
        column_count, published_bits = PUBLISHED_BITS[name]
        rng = np.random.default_rng([SEED, column_count, event_count, draw_index])
        rows = rng.choice(len(y), event_count, replace=False)
        limit = measure_limit(x[rows, :column_count], y[rows])
        return limit | {"is_covered": limit["high"] >= published_bits}

    names = filter_names(PUBLISHED_BITS, arguments)
    event_counts = [arguments.events] if arguments.events else COVERAGE_EVENT_COUNTS
    cases = product(names, event_counts, range(arguments.draws or 5))
    limits = {key: [] for key in product(names, event_counts)}
    print_header(
        "UCI variables", "events", "floor", "interval", "converged", "reaches the networks"
    )
    for (name, event_count, _), limit in run_cases(measure_subset, cases):
        print_row(
            name, f"{event_count:,}", f"{limit['floor']:.3f}", format_interval(limit),
            format_convergence(limit), "yes" if limit["is_covered"] else "no",
        )  # fmt: skip
        limits[name, event_count].append(limit)
    print_header("draws", "reach the networks", "open top", "converged", "their median width")
    groups = {f"{name}, {count:,} events": rows for (name, count), rows in limits.items()}
    for title, rows in (groups | {"all": list(chain(*groups.values()))}).items():
        covered_count = sum(limit["is_covered"] for limit in rows)
        open_count = sum(limit["high"] >= 1 for limit in rows)
        print_row(title, f"{covered_count} of {len(rows)}", open_count, *summarize_converged(rows))


def measure_without_signal(event_count, negative_fraction, seed):
    rng = np.random.default_rng([seed, round(100 * negative_fraction)])
    x = rng.normal(size=(event_count, 6))
    y = rng.random(event_count) < 0.5
    weights = np.where(rng.random(event_count) < negative_fraction, -1, 1)
    limit = seplimit.jsd_before(x, y, weights=weights, threads=1)
    # The curve's last point is the estimate before it is shrunk toward zero.
    return limit.curve[-1].reached, limit.value, limit.error


def benchmark_without_signal(arguments):
    draw_count = arguments.draws or 40

    def format_mean(values):
        return f"{values.mean():+z.5f} ± {values.std(ddof=1) / np.sqrt(draw_count):.5f}"

    print_header(
        "events", "negative weights", "mean before shrinking", "mean of the values",
        "draws beyond three errors",
    )  # fmt: skip
    for event_count, fraction in ((600, 0), (6_000, 0), (6_000, 0.2), (6_000, 0.4)):
        seeds = range(SEED + 100, SEED + 100 + draw_count)
        calls = (delayed(measure_without_signal)(event_count, fraction, seed) for seed in seeds)
        unshrunk, values, errors = np.transpose(Parallel(-1)(calls))
        outliers = f"{np.sum(np.abs(unshrunk) > 3 * errors)} of {draw_count}"
        means = map(format_mean, (unshrunk, values))
        print_row(f"{event_count:,}", f"{fraction:.0%}", *means, outliers)


def benchmark_uci(arguments):
    samples = {}
    for dataset, ranges in UCI_COLUMN_RANGES.items():
        if path := find_uci_file(f"{dataset}.csv.gz"):
            x, y = read_uci_events(path)
            samples |= {
                f"{dataset} {stop - start}": (x[:, start:stop], y) for start, stop in ranges
            }
    if path := find_uci_file("higgs_rare_signal.parquet"):
        events = seplimit.read_events(path, label="label")
        samples["HIGGS 7, 6% signal"] = events.x, events.y

    def measure_sample(name):
        x, y = (values[: arguments.events] for values in samples[name])
        return measure_limit(x, y), measure_limit(x, y, method="ksg")

    print_header("UCI variables", "events", "floor", "value", "interval", "converged", "KSG")
    for (name,), (limit, ksg) in run_cases(measure_sample, zip(filter_names(samples, arguments))):
        print_row(
            name,
            f"{limit['events']:,}",
            format_bits(limit["floor"]),
            format_bits(limit["value"], limit["error"]),
            f"{format_bits(limit['low'])} to {format_bits(limit['high'])}",
            format_convergence(limit),
            format_bits(ksg["value"]),
        )


SECTIONS = {
    "suite": benchmark_suite,
    "structured": benchmark_structured,
    "few": benchmark_small_samples,
    "many": benchmark_large_samples,
    "coverage": benchmark_coverage,
    "nothing": benchmark_without_signal,
    "uci": benchmark_uci,
}

if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="TEXT",
        help="keep the problems or UCI variables whose name contains one of these",
    )  # fmt: skip
    parser.add_argument(
        "--events", type=int, help="replace the number of events (not of `nothing`)"
    )
    parser.add_argument("--draws", type=int, help="the draws in a row of `coverage` or `nothing`")
    run_sections(SECTIONS, parser)
