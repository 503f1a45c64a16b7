"""Draw docs/idea.png from synthetic events: python tools/draw_idea.py."""

from pathlib import Path

import numpy as np
from scipy.special import expit

import seplimit
from seplimit.reporting.plotting import (
    AFTER_COLOR,
    EXACT_COLOR,
    LIMIT_COLOR,
    REFERENCE_COLOR,
    open_figure,
)
from seplimit.stats.jsd import compute_binned_jsd
from seplimit.synthetic.gaussians import compute_shift_jsd

EVENT_COUNT = 12_000
SEPARATIONS = (0.5, 1.5, 3.5)


def draw_gaussians(axes_column):
    x = np.linspace(-3.5, 7, 300)
    for axes, separation in zip(axes_column, SEPARATIONS, strict=True):
        for mean, color, name in (
            (0, REFERENCE_COLOR, "background"),
            (separation, LIMIT_COLOR, "signal"),
        ):
            axes.fill_between(x, np.exp(-((x - mean) ** 2) / 2), color=color, alpha=0.5, label=name)
        title = f"JSD {compute_shift_jsd(separation):.2f} bit"
        axes.set(xticks=[], yticks=[], ylim=(0, 1.1), title=title)
        axes.spines["left"].set_visible(False)
    axes_column[0].legend(loc="upper right")


def generate_events(event_count, rng):
    """Return six variables, and each event's exact probability of signal."""
    x = rng.normal(size=(event_count, 6))
    return x, expit(1.5 * (x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3] * x[:, 4])))


def draw_limit(axes):
    rng = np.random.default_rng(0)
    x, probabilities = generate_events(EVENT_COUNT, rng)
    y = rng.random(EVENT_COUNT) < probabilities
    seplimit.jsd_before(x, y).plot(axes)
    score_jsd = seplimit.jsd_after(x[:, 0] + x[:, 1] * x[:, 2], y).value
    _, probabilities = generate_events(1_000_000, rng)
    axes.axhline(
        compute_binned_jsd(probabilities, 1 - probabilities),
        color=EXACT_COLOR,
        ls=":",
        label="the true JSD",
    )
    axes.axhline(score_jsd, color=AFTER_COLOR, ls="--", label="a score that misses two variables")
    axes.set(ylim=(score_jsd - 0.11, None), title="Synthetic events in six variables")
    axes.legend(loc="lower right", fontsize=8)


with open_figure(Path(__file__).parents[1] / "docs/idea.png") as figure:
    figure.set_size_inches(9, 4)
    left, right = figure.subfigures(1, 2, width_ratios=(1, 2))
    draw_gaussians(left.subplots(len(SEPARATIONS)))
    draw_limit(right.subplots())
