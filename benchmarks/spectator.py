"""The numbers in docs/spectator.md: python benchmarks/spectator.py [SECTION ...].

The section `jets` needs w_tagging.parquet in the directory that SEPLIMIT_UCI names: W and QCD jets
with substructure variables, `jet_mass`, the label `y`, the collision `event`, and the scores
`plain` and `decor`.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import find_uci_file, print_header, print_row, run_sections
from scipy import stats

import seplimit

EVENT_COUNT = 8000
DRAW_COUNT = 40
SCORE_DRAW_COUNT = 20
W_WINDOW = (72, 92)  # GeV


class Draw(NamedTuple):
    """Synthetic events in which `a` is a unit Gaussian around a function of the spectators."""

    x: pd.DataFrame
    y: np.ndarray
    options: dict
    log_ratio: np.ndarray  # exact, at fixed spectators
    jsd: float  # exact for the drawn signal's spectrum, where there is background


def compute_gaussian_jsd(distances):
    grid = np.linspace(0, 4, 81)[:, None]
    nodes, node_weights = np.polynomial.hermite_e.hermegauss(60)
    losses = np.logaddexp(0, -grid * nodes - grid**2 / 2) @ node_weights / np.sqrt(2 * np.pi)
    return np.interp(distances, grid[:, 0], 1 - losses / np.log(2))


def draw_events(case, seed, event_count=EVENT_COUNT):
    rng = np.random.default_rng([seed, CASES.index(case)])
    y = np.arange(event_count) % 2 == 1
    width = 1 if case == "a 1 GeV peak" else 10
    mass = np.where(y, rng.normal(90, width, event_count), 50 + rng.exponential(40, event_count))
    spectators = {"mass": mass}
    options = {}
    is_covered = y
    center = (mass - 90) / 15
    distance = np.full(event_count, 1.2)
    match case:
        case "separation that varies with the mass":
            distance = 1.3 + np.tanh((mass - 90) / 10)
        case "a pure proxy":
            distance = np.zeros(event_count)
        case "two spectators":
            spectators["pt"] = pt = rng.lognormal(6 + 0.25 * y, 0.3)
            center = center + 2 * np.log(pt / 400)
            distance = 1.2 + 0.5 * np.tanh(np.log(pt / 500) / 0.3)
        case "a discrete spectator":
            spectators = {"jets": (jets := rng.poisson(2 + 1.5 * y).clip(max=6))}
            center, distance = jets, 0.5 + 0.25 * jets
        case "a partly undefined mass":
            is_undefined = rng.random(event_count) < 0.3 - 0.2 * y
            mass[is_undefined], center[is_undefined], distance[is_undefined] = np.nan, 2, 0.4
        case "a blinded window":
            while (is_blinded := ~y & (np.abs(mass - 90) < 3)).any():
                mass[is_blinded] = 50 + rng.exponential(40, is_blinded.sum())
            center, is_covered = (mass - 90) / 15, y & (np.abs(mass - 90) > 3)
    noise = rng.normal(y * distance)
    if case == "negative weights":  # a sixth of the rows add a bump, and as many remove it
        kinds = rng.integers(6, size=event_count)
        noise[kinds < 2] = rng.normal(0.5, 0.7, np.count_nonzero(kinds < 2))
        options["weights"] = np.where(kinds == 0, -1.0, 1.0)
    x = pd.DataFrame({"a": center + noise, "proxy": rng.normal(center, 0.3), **spectators})
    log_ratio = distance * noise - distance**2 / 2
    jsd = compute_gaussian_jsd(distance[is_covered]).mean()
    return Draw(x, y, options | {"spectator": list(spectators)}, log_ratio, jsd)


CASES = (
    "a 10 GeV peak", "a 1 GeV peak", "separation that varies with the mass", "a pure proxy",
    "two spectators", "a discrete spectator", "a partly undefined mass", "a blinded window",
    "negative weights",
)  # fmt: skip


def benchmark_scores():
    """Measure `a`, which orders the events as the exact ratio does only at fixed spectators."""
    print_header("case", "exact", "bias", "RMS of the pulls", "beyond 3 errors", "signal left out")
    for case in CASES:
        rows = []
        for seed in range(SCORE_DRAW_COUNT):
            x, y, options, _, jsd = draw_events(case, seed)
            result = seplimit.jsd_after(x.drop(columns="proxy"), y, **options)
            rows.append((jsd, result.value - jsd, result.error, result.signal_without_background))
        jsds, deviations, errors, fractions = np.transpose(rows)
        pulls = deviations / errors
        print_row(
            case,
            f"{jsds.mean():.3f}",
            f"{deviations.mean():+.4f} ± {stats.sem(deviations):.4f}",
            f"{np.sqrt(np.mean(pulls**2)):.2f}",
            f"{np.count_nonzero(np.abs(pulls) > 3)} of {len(pulls)}",
            f"{fractions.mean():.1%}",
        )


def benchmark_limits():
    """Compare the limit with the exact JSD, and cut on its classifier in new events."""
    print_header("case", "exact", "limit", "pull", "efficiency by fifth of the spectator")
    for case in CASES:
        x, y, options, _, jsd = draw_events(case, 0)
        limit = seplimit.jsd_before(x, y, **options, threads=1)
        new = draw_events(case, 1, 40_000)
        background = new.x[~new.y]
        weights = new.options.get("weights", np.ones(len(new.y)))[~new.y]
        logits = limit.classifier.decision_function(background)
        order = np.argsort(-logits)
        passes = np.empty(len(logits))
        passes[order] = weights[order].cumsum() < 0.1 * weights.sum()
        fifths = (5 * background[options["spectator"][0]].rank(pct=True, na_option="top")).astype(
            int
        )
        fifths = np.unique(fifths.clip(upper=4), return_inverse=True)[1]
        efficiencies = np.bincount(fifths, weights * passes) / np.bincount(fifths, weights)
        print_row(
            case,
            f"{jsd:.3f}",
            f"{limit.value:.3f} ± {limit.error:.3f}",
            f"{(limit.value - jsd) / limit.error:+.1f}",
            ", ".join(f"{efficiency:.3f}" for efficiency in efficiencies),
        )


def benchmark_verdicts():
    """Audit three scores that have all the information at fixed mass, and one that has none."""
    verdicts = {}
    for seed in range(DRAW_COUNT):
        x, y, options, log_ratio, _ = draw_events(
            "separation that varies with the mass", seed, 4000
        )
        scores = {
            "the exact conditional ratio": log_ratio,
            "the same, decorrelated": x["a"] - (x["mass"] - 90) / 15,
            "the same, correlated with the mass": x["a"] + 0,
            "a proxy of the mass": x["proxy"] + 0,
        }
        for row in seplimit.audit(x, y, scores, **options, threads=1, seed=seed).rows[:-1]:
            verdicts.setdefault(row["classifier"], Counter())[row["verdict"]] += 1
    print_header("score", f"verdicts in {DRAW_COUNT} draws")
    for name, counts in verdicts.items():
        print_row(
            name, ", ".join(f"`{verdict}` {count}" for verdict, count in counts.most_common())
        )


def benchmark_jets():
    """Measure the background's share of the W window at 10% background efficiency."""
    if not (path := find_uci_file("w_tagging.parquet")):
        return
    jets = pd.read_parquet(path)
    x = jets.drop(columns=["y", "event", "wflat"], errors="ignore")
    result = seplimit.audit(
        x, jets["y"], ["plain", "decor"], groups=jets["event"], spectator="jet_mass",
        background_efficiency=0.1, threads=1,
    )  # fmt: skip
    background = jets.assign(seplimit=result.held_out)[jets["y"] == 0]
    in_window = background["jet_mass"].between(*W_WINDOW)
    print_header("classifier", "JSD at fixed mass", "verdict", "sculpting", "share of the window")
    print_row("no cut", "", "", "", f"{in_window.mean():.1%}")
    for row, sculpting in zip(result.rows, result.sculpting, strict=True):
        scores = background[row["classifier"]]
        print_row(
            row["classifier"],
            f"{row['jsd']:.3f} ± {row['jsd_error']:.3f}",
            row["verdict"] or "",
            f"{sculpting['jsd']:.3f} ± {sculpting['error']:.3f}",
            f"{in_window[scores > scores.quantile(0.9)].mean():.1%}",
        )


if __name__ == "__main__":
    run_sections(
        {
            "scores": benchmark_scores,
            "limits": benchmark_limits,
            "verdicts": benchmark_verdicts,
            "jets": benchmark_jets,
        }
    )
