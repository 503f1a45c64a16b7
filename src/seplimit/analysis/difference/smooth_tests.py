"""Tests of broad differences, which are combined and calibrated together by resampling.

The statistic is the weighted harmonic mean of the p-values of features that were chosen without
the labels. Its null distribution comes from giving each unit's term a random sign, which keeps
the correlations among the features, the weights and the groups.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array
from scipy.special import log_ndtr, logsumexp

from seplimit._typing import Floats
from seplimit.stats.box_axes import Axis, stack_scores
from seplimit.stats.contrast import Contrast

RESAMPLE_COUNT = 2_000
MIN_TAIL_COUNT = 30  # resamples; beyond them, the p-value is extrapolated
BLOCK_COUNT = 512  # units are summed into blocks, so that resampling is independent of their number
MAX_BATCH_VALUE_COUNT = 4_000_000

# Shares of the significance level: of all variables one by one, and of each sum of squares.
MARGINAL_SHARE = 0.45
LOCATION_SHARE = 0.38
WHITENED_LOCATION_SHARE = 0.09
SCALE_SHARE = 0.03
COVARIANCE_SHARE = 0.03
KERNEL_SHARES = {1.4: 0.01, 3.0: 0.01}  # by the RMS length of the random features' wave vector
# Shares within one variable. Central thresholds also find a shift, so the score needs little.
SCORE_SHARE = 0.16
SQUARE_SHARE = 0.08
COSINE_SHARES = (0.05, 0.02, 0.02, 0.01, 0.01, 0.01)
THRESHOLD_SHARE = 0.64
THRESHOLD_RANKS = (0.1, 0.2, 0.27, 0.33, 0.39, 0.45, 0.5, 0.55, 0.61, 0.67, 0.73, 0.8, 0.9)
THRESHOLD_CONCENTRATION = 3  # a share is this power of rank × (1 - rank), like the KS test's focus
MISSING_SHARE = 0.2  # in addition, if the variable has NaN

MAX_CATEGORY_COUNT = 20  # the scan over boxes tests the rarer ones
MAX_ABS_SCORE = 2.5  # in squares and products, whose tails would otherwise dominate
MAX_COVARIANCE_COMPONENT_COUNT = 10
MIN_STANDARD_ERROR = 1e-9  # of a feature that is constant up to rounding
MIN_EIGENVALUE = 1e-4
RANDOM_FEATURE_COUNT = 48


class SmoothEvidence(NamedTuple):
    """Logarithms of p-values that are adjusted for all the smooth tests.

    Attributes
    ----------
    log_p_value
        Of the tests together.
    marginal_log_p_values : array of shape (axes,)
        Of each variable by itself. None is below `log_p_value`.
    """

    log_p_value: float
    marginal_log_p_values: Floats


def run_smooth_tests(
    contrast: Contrast, axes: list[Axis], rng: np.random.Generator
) -> SmoothEvidence:
    """Test each variable's shape, and the means, covariances and kernel means of all together.

    Parameters
    ----------
    contrast
        The two samples.
    axes
        At least one variable, none of them constant.
    rng
        Draws the random features and the signs.

    Returns
    -------
    SmoothEvidence
        The calibrated p-values.
    """
    resampler = _Resampler(contrast, rng)
    terms = []  # log(share / p), observed in the first entry and resampled in the others
    for axis in axes:
        table, shares = _build_marginal_features(axis)
        squares = resampler.resample(table.take(axis.bins, axis=0))[0] ** 2
        # exp(-z²/2) / √(1 + πz²/2) is a close upper bound of the two-sided p-value.
        log_inverses = squares / 2 + np.log1p(np.pi / 2 * squares) / 2
        peaks = log_inverses.max(axis=1)
        sums = np.exp(log_inverses - peaks[:, None]) @ (shares * MARGINAL_SHARE / len(axes))
        terms.append(peaks + np.log(sums))
    for share, batches in _generate_joint_features(stack_scores(axes), rng):
        z_scores, sketches = zip(*map(resampler.resample, batches), strict=True)
        terms.append(np.log(share) - _test_sum_of_squares(np.hstack(z_scores), np.hstack(sketches)))
    totals = logsumexp(terms, axis=0)
    observed = np.array([totals[0], *(term[0] for term in terms[: len(axes)])])
    log_p_values = _calibrate(observed, np.sort(totals[1:]))
    return SmoothEvidence(float(log_p_values[0]), log_p_values[1:])


class _Resampler:
    def __init__(self, contrast: Contrast, rng: np.random.Generator) -> None:
        self.contrast = contrast
        unit_count = len(contrast.sum_units(contrast.weights))
        block_count = min(unit_count, BLOCK_COUNT)
        signs = np.array([-1, 1], np.float32)
        blocks = rng.permutation(unit_count) % block_count
        entries = rng.choice(signs, unit_count), blocks, np.arange(unit_count + 1)
        self.block_matrix = csc_array(entries, (block_count, unit_count))
        self.signs = signs[rng.integers(0, 2, (RESAMPLE_COUNT, block_count), np.uint8)]

    def resample(self, features: Floats) -> tuple[Floats, Floats]:
        """Return the observed z-scores above the resampled ones, and the blocks' terms."""
        z_scores, deviations = self.contrast.compare_means(features)
        sketch = self.block_matrix @ deviations
        sketch /= np.maximum(np.linalg.norm(sketch, axis=0), MIN_STANDARD_ERROR)
        return np.vstack([z_scores, self.signs @ sketch], dtype=np.float32), sketch


def _build_marginal_features(axis: Axis) -> tuple[Floats, Floats]:
    """Return functions of the fine bin, and their shares."""
    bins = np.arange(len(axis.counts))[:, None]
    if axis.is_categorical:
        table = 1.0 * (bins == np.argsort(-axis.counts, kind="stable")[:MAX_CATEGORY_COUNT])
        shares = np.ones(table.shape[1])
    else:
        ranks = np.array(THRESHOLD_RANKS)
        thresholds = np.searchsorted(axis.ranks[1:], ranks) + 1
        cosines = np.cos(np.pi * axis.ranks[:, None] * np.arange(1, len(COSINE_SHARES) + 1))
        squares = np.minimum(axis.scores**2, MAX_ABS_SCORE**2)
        table = np.column_stack([axis.scores, squares, cosines, bins >= thresholds, bins == 0])
        threshold_shares = (ranks * (1 - ranks)) ** THRESHOLD_CONCENTRATION
        threshold_shares *= THRESHOLD_SHARE / threshold_shares.sum()
        shares = np.r_[SCORE_SHARE, SQUARE_SHARE, COSINE_SHARES, threshold_shares, MISSING_SHARE]
    table = axis.standardize(table)
    is_varying = table.any(axis=0)
    return table[:, is_varying], (shares[is_varying] / shares[is_varying].sum()).astype(np.float32)


def _generate_joint_features(
    scores: Floats, rng: np.random.Generator
) -> Iterator[tuple[float, Iterator[Floats]]]:
    """Yield the share of each family, and its features in batches of columns."""
    row_count, axis_count = scores.shape
    batch_size = max(4, MAX_BATCH_VALUE_COUNT // row_count)

    def split(count: int) -> Iterator[slice]:
        return (slice(start, start + batch_size) for start in range(0, count, batch_size))

    def clip(values: Floats) -> Floats:
        return values.clip(-MAX_ABS_SCORE, MAX_ABS_SCORE)

    yield LOCATION_SHARE, (scores[:, batch] for batch in split(axis_count))
    yield SCALE_SHARE, (clip(scores[:, batch]) ** 2 for batch in split(axis_count))
    eigenvalues, eigenvectors = np.linalg.eigh((scores.T @ scores).astype(float) / row_count)
    whitening = (eigenvectors / np.sqrt(eigenvalues.clip(MIN_EIGENVALUE))).astype(np.float32)
    yield WHITENED_LOCATION_SHARE, (scores @ whitening[:, batch] for batch in split(axis_count))
    # The thinnest directions show a resolution, and the widest a common scale.
    half_count = MAX_COVARIANCE_COMPONENT_COUNT // 2
    components = clip(scores @ np.delete(whitening, slice(half_count, -half_count), axis=1))
    first, second = np.triu_indices(components.shape[1])
    products = (components[:, first[b]] * components[:, second[b]] for b in split(len(first)))
    yield COVARIANCE_SHARE, products
    for frequency, share in KERNEL_SHARES.items():
        directions = rng.standard_normal((axis_count, RANDOM_FEATURE_COUNT), np.float32)
        directions *= frequency / np.sqrt(axis_count)
        phases = rng.uniform(0, np.pi, RANDOM_FEATURE_COUNT).astype(np.float32)
        yield share, (np.cos(scores @ directions[:, b] + phases[b]) for b in split(len(phases)))


def _test_sum_of_squares(z_scores: Floats, sketch: Floats) -> Floats:
    """Return log p-values from the chi-square distribution with the same three moments."""
    sums = np.einsum("ij,ij->i", z_scores, z_scores, dtype=float)
    correlations = sketch.T @ sketch
    if (variance := sums[1:].var()) < 1e-6:
        return np.zeros(len(sums))
    scale = np.sum((correlations @ correlations) * correlations) / np.sum(correlations**2)
    degrees = variance / (2 * scale**2)
    ratios = np.maximum(1.02, 1 + (sums - sums[1:].mean()) / (scale * degrees))
    # Barndorff-Nielsen's approximation, which does not underflow.
    roots = np.sqrt(degrees * (ratios - 1 - np.log(ratios)))
    return log_ndtr(-roots - np.log((ratios - 1) * np.sqrt(degrees / 2) / roots) / roots)


def _calibrate(observed: Floats, resampled: Floats) -> Floats:
    """Convert the logarithms of inverse harmonic means to log p-values."""
    counts = len(resampled) - np.searchsorted(resampled, observed)
    empirical = np.log((counts + 1) / (len(resampled) + 1))
    # For any dependence, the tail of a mean of inverse p-values falls as its inverse.
    anchor = resampled[-MIN_TAIL_COUNT]
    log_anchor_p_value = np.log((MIN_TAIL_COUNT + 1) / (len(resampled) + 1))
    tail = np.minimum(log_anchor_p_value, max(0, log_anchor_p_value + anchor) - observed)
    return np.where(observed > anchor, tail, empirical)
