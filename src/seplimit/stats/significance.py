"""The expected significance of a counting experiment after the best cut on a score."""

from typing import TypedDict

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.splitting import Splitter
from seplimit.stats.roc import compute_dense_ranks

FOLD_COUNT = 5
SPLIT_COUNT = 200
BLOCK_COUNT = 500  # the splits move whole blocks, so their cost does not grow with the events
CUT_COUNT = 400  # half are uniform in the rank, and half in its logarithm
MIN_BACKGROUND_EVENT_COUNT = 25  # effective events after a cut, which give its yield to 20%
MIN_VARIANCE_RATIO = 1e-9  # the background's systematic variance over its Poisson variance
DERIVATIVE_STEP = 1e-3  # relative


class SignificanceResult(TypedDict):
    """The expected significance, and the yields that pass the cut.

    Attributes
    ----------
    z, error
        The Asimov significance, and its error from the finite sample.
    signal, background
        The yields.
    background_events
        The effective sample size of the background.
    """

    z: float
    error: float
    signal: float
    background: float
    background_events: float


def compute_asimov_z(s: Floats | float, b: Floats | float, uncertainty: float = 0.0) -> Floats:
    """Compute the median discovery significance.

    See Cowan, Cranmer, Gross and Vitells, Eur. Phys. J. C 71, 1554 (2011).

    Parameters
    ----------
    s, b
        The expected yields of signal and background.
    uncertainty
        The relative uncertainty of `b`.

    Returns
    -------
    array
        The significance, in the broadcast shape of `s` and `b`.

    Examples
    --------
    >>> [round(float(compute_asimov_z(10, 100, uncertainty)), 3) for uncertainty in (0, 0.1)]
    [0.984, 0.69]
    """
    variance_ratio = np.maximum(uncertainty**2 * np.asarray(b), MIN_VARIANCE_RATIO)
    profiled_b = b + s * variance_ratio / (1 + variance_ratio)  # under the null hypothesis
    count_term = (s + b) * np.log1p(s / (1 + variance_ratio) / profiled_b)
    constraint_term = b / variance_ratio * np.log1p(s * variance_ratio / (1 + variance_ratio) / b)
    return np.sqrt(2 * np.maximum(count_term - constraint_term, 0))


def estimate_significance(
    scores: Floats, y: Bools, yields: Floats, splitter: Splitter, uncertainty: float = 0.0
) -> SignificanceResult:
    """Estimate the significance after the best cut, by repeated cross-validation.

    Each fold is counted after the cut that is best for the other folds. An event counts with the
    fraction of the `SPLIT_COUNT` splits in which it passes.

    Parameters
    ----------
    scores, y : array of shape (events,)
        The score, which is high for signal, and the labels.
    yields : array of shape (events,)
        Event weights that sum to the expected yield of each class.
    splitter
        Assigns the events to blocks.
    uncertainty
        The relative uncertainty of the background's yield.

    Returns
    -------
    SignificanceResult
        The significance is 0 if no signal or no background passes.
    """
    cuts = _find_tightest_cuts(scores)
    blocks = splitter.assign_folds(BLOCK_COUNT)
    groups = splitter.groups
    variances = np.zeros(len(y))
    variances[~y] = _compute_variance_increments(cuts[~y], yields[~y], groups[~y])
    histograms = [
        np.bincount(blocks * CUT_COUNT + cuts, values, BLOCK_COUNT * CUT_COUNT)
        for values in (yields * y, yields * ~y, variances)
    ]
    block_sums = np.reshape(histograms, (-1, BLOCK_COUNT, CUT_COUNT)).cumsum(axis=2)
    passes = _compute_pass_fractions(block_sums, uncertainty)[blocks, cuts]
    signal, background = (np.bincount(groups, yields * passes * mask) for mask in (y, ~y))
    b_error = float(np.sqrt(background @ background))
    s = max(float(signal.sum()), 0.0)
    b = max(float(background.sum()), b_error)
    if not s or not b:
        return SignificanceResult(z=0.0, error=0.0, signal=s, background=b, background_events=0.0)

    step = DERIVATIVE_STEP
    z, z_above_s = compute_asimov_z(np.array([s, s * (1 + step)]), b, uncertainty)
    z_below_b, z_above_b = compute_asimov_z(s, b * np.array([1 - step, 1 + step]), uncertainty)
    dz_ds = (z_above_s - z) / (step * s)
    dz_db = (z_above_b - z_below_b) / (2 * step * b)
    # Z falls as a power of b, so noise in b biases it upward.
    exponent = dz_db * b / z if z else 0.0
    bias_factor = 1 + exponent * (exponent - 1) / 2 * (b_error / b) ** 2
    return SignificanceResult(
        z=float(z / bias_factor),
        error=float(np.linalg.norm(dz_ds * signal + dz_db * background)),
        signal=s,
        background=b,
        background_events=(b / b_error) ** 2,
    )


def _find_tightest_cuts(scores: Floats) -> Ints:
    """Return the index of the tightest cut that each event passes. Cut 0 is the tightest."""
    ranks = compute_dense_ranks(scores)
    counts_at_or_above = np.cumsum(np.bincount(ranks)[::-1])[ranks.max() - ranks]
    grid = 1, len(ranks), CUT_COUNT // 2
    return np.searchsorted(np.union1d(np.linspace(*grid), np.geomspace(*grid)), counts_at_or_above)


def _compute_pass_fractions(block_sums: Floats, uncertainty: float) -> Floats:
    """Return the fraction of the splits that accept each cut's events in each block."""
    # The blocks are random already, so the splits need no seed of their own.
    folds = np.tile(np.arange(BLOCK_COUNT) % FOLD_COUNT, (SPLIT_COUNT, 1))
    folds = np.random.default_rng(0).permuted(folds, axis=1)
    is_held_out = (folds[:, None] == np.arange(FOLD_COUNT)[:, None]).reshape(-1, BLOCK_COUNT)
    fraction = (FOLD_COUNT - 1) / FOLD_COUNT
    s, b, variance = (~is_held_out).astype(float) @ block_sums
    valid = (s > 0) & (b > 0) & (b * b >= MIN_BACKGROUND_EVENT_COUNT * fraction * variance)
    upper_b = b + np.sqrt(np.abs(variance))  # so that a downward fluctuation is not selected
    z = np.full(s.shape, -1.0)
    z[valid] = compute_asimov_z(s[valid] / fraction, upper_b[valid] / fraction, uncertainty)
    # Every event passes if no cut leaves enough background.
    best_cuts = np.where(valid.any(axis=1), z.argmax(axis=1), CUT_COUNT)
    return is_held_out.T.astype(float) @ (np.arange(CUT_COUNT) <= best_cuts[:, None]) / SPLIT_COUNT


def _compute_variance_increments(cuts: Ints, yields: Floats, groups: Ints) -> Floats:
    """Return what each row adds to the square of its group's yield as the cut is loosened."""
    order = np.argsort(groups.astype(np.int64) * CUT_COUNT + cuts)
    yields = yields[order]
    groups = groups[order]
    preceding_yields = np.cumsum(yields) - yields
    preceding_yields -= preceding_yields[np.searchsorted(groups, groups)]  # within the group
    increments = np.empty(len(order))
    increments[order] = yields * (yields + 2 * preceding_yields)
    return increments
