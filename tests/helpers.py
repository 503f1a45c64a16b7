"""Synthetic events, and independent reference implementations of the JSD."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import integrate, stats
from scipy.special import rel_entr

REPOSITORY_ROOT = Path(__file__).parents[1]


def make_shifted_gaussians(event_count, shifts, seed=0, signal_fraction=0.5):
    """Return unit Gaussians x1, x2, ... whose means differ by `shifts`, and the labels."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(event_count) < signal_fraction * event_count
    x = rng.normal(size=(event_count, len(shifts))) + np.outer(y, shifts)
    return pd.DataFrame(x, columns=[f"x{index + 1}" for index in range(len(shifts))]), y


def compute_discrete_jsd(p, q):
    p = np.asarray(p)
    q = np.asarray(q)
    mixture = (p + q) / 2
    return np.sum(rel_entr(p, mixture) + rel_entr(q, mixture)) / np.log(4)


def integrate_jsd(p, q):
    return integrate.quad(lambda t: compute_discrete_jsd(p(t), q(t)), -20, 20, limit=200)[0]


def compute_gaussian_jsd(distance):
    return integrate_jsd(stats.norm(distance).pdf, stats.norm().pdf)


def assert_within_error(result, expected):
    assert abs(result.value - expected) <= 3 * result.error, (result, expected)
