"""The saved model: what it reaches, its size, its latency, and the time that saving adds.

    python benchmarks/model.py [higgs jets suite] [--only TEXT ...] [--events COUNT]

Everything runs on one core, and all times are CPU time. "reported" is what `save_model` measures
on its held-out fold. For a synthetic problem the file is also applied to new events.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import jets
import numpy as np
import onnxruntime
import problems
from common import (
    find_uci_file,
    make_parser,
    print_header,
    print_row,
    read_uci_events,
    run_sections,
)

import seplimit
from seplimit.data.conversion import convert_to_frame
from seplimit.data.weights import balance_weights
from seplimit.export.signature import Signature
from seplimit.stats.paired_estimate import compute_pointwise_information

SEED = 2027
SUITE_EVENT_COUNT = 5_000
NEW_EVENT_COUNT = 30_000
TIMED_EVENT_COUNT = 20
TIMED_ROUND_COUNT = 30
HEADINGS = (
    "floor", "reported", "of the floor", "kB", "ms for one event", "limit's seconds", "saving adds",
)  # fmt: skip


def measure_latency(path, metadata, x):
    """Return the mean seconds of a call to ONNX Runtime with one event, in the fastest round."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    signature = Signature.from_metadata(metadata)
    frame = convert_to_frame(x)
    rows = np.linspace(0, len(frame) - 1, TIMED_EVENT_COUNT, dtype=int)
    events = (signature.read_frame(frame.iloc[[row]]) for row in rows)
    feeds = [feed for event in events for _, feed in signature.iterate_feeds(event)]
    durations = []
    for _ in range(TIMED_ROUND_COUNT):
        start = time.thread_time()
        for feed in feeds:
            session.run(None, feed)
        durations.append(time.thread_time() - start)
    return min(durations) / len(feeds)


def fit_limit(x, y, **options):
    start = time.process_time()
    return seplimit.jsd_before(x, y, threads=1, **options), time.process_time() - start


def measure_model(title, x, limit, limit_seconds, new_events=None):
    """Print a row. Return the floor, and what the model reaches as reported and on new events."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "model.onnx")
        start = time.process_time()
        summary = limit.save_model(path)
        seconds = time.process_time() - start
        model = seplimit.load_model(path, threads=1)
        latency = measure_latency(path, model.metadata, x)
    values = [limit.floor, summary.reached]
    if new_events:
        new_x, new_y = new_events
        terms = compute_pointwise_information(model.decision_function(new_x), new_y)
        values.append(balance_weights(new_y, None) @ terms)
    print_row(
        title, f"{limit.floor:z.3f}", f"{summary.reached:z.3f} ± {summary.error:.3f}",
        f"{summary.reached / limit.floor:.1%}" if limit.floor > 2 * summary.error else "",
        f"{summary.size_bytes / 1000:.0f}", f"{1000 * latency:.2f}", f"{limit_seconds:.0f}",
        f"{seconds / limit_seconds:.0%}", *(f"{value:z.3f}" for value in values[2:]),
    )  # fmt: skip
    return values


def benchmark_higgs(arguments):
    if path := find_uci_file("HIGGS.csv.gz"):
        x, y = read_uci_events(path)
        print_header("UCI simulation", *HEADINGS)
        measure_model("HIGGS 21", x[:, :21], *fit_limit(x[:, :21], y))


def benchmark_jets(arguments):
    all_jets = jets.read_jets(jets.JET_COUNT)
    print_header("Pythia jets against gluon jets", *HEADINGS)
    for label in jets.SIGNAL_LABELS:
        table = all_jets[all_jets["label"].isin([label, "gluon"])]
        x, y = table[jets.LIST_NAMES], (table["label"] == label).to_numpy(bool)
        measure_model(label, x, *fit_limit(x, y, groups=table["event"].to_numpy(int)))


def benchmark_suite(arguments):
    print_header(f"synthetic problem, {arguments.events:,} events", *HEADINGS, "on new events")
    rows = []
    for name in problems.SUITE:
        if any(text in name for text in arguments.only):
            x, y = problems.draw_events(name, arguments.events, SEED)
            new_events = problems.draw_events(name, NEW_EVENT_COUNT, SEED + 1)
            rows.append(measure_model(name, x, *fit_limit(x, y), new_events))
    floor, reported, on_new_events = np.mean(rows, axis=0)
    print(
        f"\nThe mean floor of {len(rows)} problems is {floor:.4f}. The models report "
        f"{reported / floor:.1%} of it, and reach {on_new_events / floor:.1%} on new events."
    )


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="parts of names")
    parser.add_argument("--events", type=int, default=SUITE_EVENT_COUNT, metavar="COUNT")
    sections = {"higgs": benchmark_higgs, "jets": benchmark_jets, "suite": benchmark_suite}
    run_sections(sections, parser)
