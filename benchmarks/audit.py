"""The numbers in docs/audit.md: python benchmarks/audit.py [SECTION ...]."""

import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import problems
from collisions import compute_peak
from common import find_uci_file, print_header, print_row, run_sections
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

import seplimit
from seplimit.analysis.audit.score_writer import write_scores
from seplimit.data.splitting import Splitter
from seplimit.stats.significance import (
    MIN_BACKGROUND_EVENT_COUNT,
    compute_asimov_z,
    estimate_significance,
)

DRAW_COUNT = 40


def draw_tagger_events(event_count, rng):
    """Draw synthetic events in which 0.4% of the background resembles signal in `a` but not `b`."""
    rare_fraction = 0.004
    rare_mean = (4, 5)
    y = np.arange(event_count) % 2 == 1
    is_rare = rng.random(event_count) < rare_fraction
    x = rng.normal(np.where(y[:, None], (3, 0), np.outer(is_rare, rare_mean)))
    components = [(1 - rare_fraction, (0, 0)), (rare_fraction, rare_mean)]
    background = sum(weight * stats.multivariate_normal(mean).pdf(x) for weight, mean in components)
    log_ratio = stats.multivariate_normal((3, 0)).logpdf(x) - np.log(background)
    return pd.DataFrame(x, columns=["a", "b"]), y, log_ratio


# Synthetic: the leading pT is informative, and a peak in one pair's mass adds 0.04 bit.
draw_narrow_peak_events = problems.make_logit_problem(
    problems.make_object_source(3),
    lambda objects: objects.pt[0] / 50 + 3.2 * compute_peak(objects.compute_mass(0, 1), 91, 3),
    problems.make_tabulator("jet_{n}_{field}"),
)


def format_verdict_counts(verdicts):
    return ", ".join(f"`{name}` {count}" for name, count in Counter(verdicts).most_common())


def benchmark_verdicts():
    print_header("synthetic problem", "events", "the exact ratio", "the first variable alone")
    cases = [
        ("a shift in 5 variables", problems.PLAIN["shift, 5"], 4000, DRAW_COUNT),
        ("the tagger", draw_tagger_events, 20_000, DRAW_COUNT),
        ("a 3 GeV peak in a pair's mass", draw_narrow_peak_events, 10_000, 10),
    ]
    for name, draw_events, event_count, draw_count in cases:
        verdicts = []
        for seed in range(draw_count):
            x, y, log_ratio = draw_events(event_count, np.random.default_rng(seed))
            scores = {"exact": log_ratio, "poor": np.asarray(x)[:, 0]}
            verdicts.append(seplimit.audit(x, y, scores, threads=1).to_frame()["verdict"][:2])
        counts = map(format_verdict_counts, np.transpose(verdicts).tolist())
        print_row(name, f"{event_count:,}", *counts)


def benchmark_significance(draw_count=400):
    """Use unit Gaussians, with yields of 30 signal and 10,000 background events."""
    print_header("shift", "events", "uncertainty", "best Z", "mean Z", "spread / mean error")
    cases = [(0, 4000, 0), (1, 4000, 0), (1, 4000, 0.1), (2, 4000, 0), (2, 100_000, 0.1)]
    for shift, event_count, uncertainty in cases:
        y = np.arange(event_count) % 2 == 1
        yields = np.where(y, 30, 1e4) / (event_count / 2)
        cuts = np.linspace(-6, stats.norm.isf(MIN_BACKGROUND_EVENT_COUNT / (event_count / 2)), 2000)
        passing_yields = 30 * stats.norm.sf(cuts - shift), 1e4 * stats.norm.sf(cuts)
        best_z = compute_asimov_z(*passing_yields, uncertainty).max()
        estimates = []
        for rng in map(np.random.default_rng, range(draw_count)):
            splitter = Splitter.from_labels(y, None, rng)
            result = estimate_significance(rng.normal(shift * y), y, yields, splitter, uncertainty)
            estimates.append((result["z"], result["error"]))
        z_scores, errors = np.transpose(estimates)
        mean = f"{z_scores.mean():.3f} ± {z_scores.std() / draw_count**0.5:.3f}"
        ratio = f"{z_scores.std() / errors.mean():.2f}"
        print_row(shift, f"{event_count:,}", f"{uncertainty:.0%}", f"{best_z:.3f}", mean, ratio)


def compute_tree_scores(x, y, is_training, **options):
    model = HistGradientBoostingClassifier(random_state=0, **options)
    return model.fit(x[is_training], y[is_training]).decision_function(x)


def benchmark_suggestions():
    """Train trees on one third of the events, audit another, and measure the gain on the last."""
    if not (path := find_uci_file("HIGGS.csv.gz")):
        return
    low_level = [str(column) for column in range(1, 22)]
    events = seplimit.read_events(path, label=0, variables=low_level, events=100_000)
    y = events.y
    folds = Splitter.from_labels(y, None, np.random.default_rng(0)).assign_folds(3)
    is_training, is_audited, is_test = (folds == fold for fold in range(3))
    baseline = compute_tree_scores(events.x.to_numpy(), y, is_training)
    audit = seplimit.audit(events.x[is_audited], y[is_audited], baseline[is_audited], threads=1)
    variables = low_level + [suggestion["expression"] for suggestion in audit.suggestions]
    extended_x = seplimit.read_events(path, label=0, variables=variables, events=100_000).x
    extended = compute_tree_scores(extended_x.to_numpy(), y, is_training)
    print_header("boosted trees on UCI HIGGS", "JSD")
    for name, scores in (
        ("21 low-level variables", baseline),
        (f"with the {len(audit.suggestions)} suggestions", extended),
    ):
        print_row(name, seplimit.jsd_after(scores[is_test], y[is_test]))


def benchmark_trained_trees():
    """Audit four samples of UCI SUSY, each with trees that were trained on the other events."""
    if not (path := find_uci_file("SUSY.csv.gz")):
        return
    events = seplimit.read_events(path, label=0, events=30_000)
    x = events.x.to_numpy()
    y = events.y
    folds = Splitter.from_labels(y, None, np.random.default_rng(0)).assign_folds(4)
    verdicts = []
    for mask in (folds == fold for fold in range(4)):
        scores = compute_tree_scores(x, y, ~mask, learning_rate=0.05, max_iter=400)
        verdicts.append(seplimit.audit(x[mask], y[mask], scores[mask], threads=1).verdict)
    print_header("boosted trees on UCI SUSY", "verdicts")
    print_row(f"four samples of {len(y) // 4:,} events", format_verdict_counts(verdicts))


def benchmark_cost():
    """Measure the CPU time on one thread, for three suboptimal scores and the significance."""
    print_header("synthetic problem", "events", "limit (s)", "audit", "with page and scores")
    cases = [("shift, 5", 10_000), ("shift, 5", 100_000), ("a peak in one pair, 3 objects", 30_000)]
    for name, event_count in cases:
        rng = np.random.default_rng(0)
        x, y, log_ratio = problems.PROBLEMS[name](event_count, rng)
        scores = {f"noise {scale}": rng.normal(log_ratio, scale) for scale in (1, 2, 3)}
        entries = np.arange(event_count)
        origins = pd.DataFrame({"file": entries % 3, "entry": entries})
        durations = []
        for _ in range(2):  # the first round also imports libraries
            timestamps = [time.process_time()]
            seplimit.jsd_before(x, y, threads=1)
            timestamps.append(time.process_time())
            audit = seplimit.audit(x, y, scores, significance=True, files=origins.file, threads=1)
            timestamps.append(time.process_time())
            with tempfile.TemporaryDirectory() as directory:
                audit.write_report(Path(directory, "audit.html"))
                write_scores(Path(directory, "scores.parquet"), origins, y, audit.held_out)
            durations.append(np.diff([*timestamps, time.process_time()]))
        limit_seconds, audit_seconds, output_seconds = np.min(durations, axis=0)
        totals = audit_seconds, audit_seconds + output_seconds
        ratios = (f"{seconds / limit_seconds:.2f}×" for seconds in totals)
        print_row(name, f"{event_count:,}", f"{limit_seconds:.1f}", *ratios)


SECTIONS = {
    "verdicts": benchmark_verdicts,
    "significance": benchmark_significance,
    "suggestions": benchmark_suggestions,
    "trees": benchmark_trained_trees,
    "cost": benchmark_cost,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(SECTIONS)
