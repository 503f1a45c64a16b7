"""Scan products of two or three variables' features, which find changed dependences."""

from collections.abc import Iterator
from itertools import combinations
from math import comb, log
from typing import NamedTuple

import numpy as np

from seplimit._typing import Floats
from seplimit.analysis.difference.smooth_tests import MAX_ABS_SCORE
from seplimit.stats.box_axes import Axis
from seplimit.stats.contrast import Contrast, compute_log_p_value

PAIR_SHARE = 0.75  # of the significance level; triples have the rest
FACTOR_SHARES = (0.6, 0.15, 0.07, 0.07, 0.03, 0.03, 0.025, 0.025)  # the score, then cosines
MAX_FACTOR_COUNT = 256  # of all variables together, unless each has only one
MAX_TRIPLE_AXIS_COUNT = 32
MAX_TESTED_COUNT = 12  # pairs, and as many triples
BATCH_SIZE = 8_192

type _Factor = tuple[Axis, Floats]  # a function of the axis's fine bin


class Interaction(NamedTuple):
    """Evidence that the dependence among some variables differs.

    Attributes
    ----------
    axes
        The variables.
    log_p_value
        The logarithm of the p-value, adjusted for all products. It is not clipped at 0.
    """

    axes: tuple[Axis, ...]
    log_p_value: float


def scan_products(contrast: Contrast, axes: list[Axis]) -> list[Interaction]:
    """Rank products by additive statistics, and test the best with a Bonferroni correction.

    Parameters
    ----------
    contrast
        The two samples.
    axes
        The variables. Triples are formed of the first `MAX_TRIPLE_AXIS_COUNT`, which may have
        been chosen with the labels.

    Returns
    -------
    list of Interaction
        The best product of several pairs and triples.
    """
    candidates = [*_rank_pairs(contrast, axes), *_rank_triples(contrast, axes)]
    return [
        Interaction(
            tuple(axis for axis, _ in factors), _test_product(contrast, factors) - log_prior
        )
        for factors, log_prior in candidates
    ]


def _build_factors(axis: Axis, count: int) -> Floats:
    cosines = np.cos(np.pi * axis.ranks[:, None] * np.arange(2, count + 1))
    scores = axis.scores.clip(-MAX_ABS_SCORE, MAX_ABS_SCORE)
    return axis.standardize(np.column_stack([scores, cosines]))


def _generate_batches(
    contrast: Contrast, factors: list[_Factor]
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Yield the factors' values, the signed weights and the variances of consecutive rows."""
    for start in range(0, len(contrast.y), BATCH_SIZE):
        rows = slice(start, start + BATCH_SIZE)
        values = np.hstack([table.take(axis.bins[rows], axis=0) for axis, table in factors])
        terms = np.array([contrast.signed_weights[rows], contrast.row_variances[rows]], np.float32)
        yield values, terms[0], terms[1]


def _compute_merits(contrast: Contrast, differences: Floats, variances: Floats) -> Floats:
    return differences**2 / (2 * variances + 1e-6 * contrast.row_variances.sum())


def _rank_pairs(contrast: Contrast, axes: list[Axis]) -> Iterator[tuple[list[_Factor], float]]:
    shares = np.array(FACTOR_SHARES[: max(1, MAX_FACTOR_COUNT // len(axes))])
    factors = [(axis, _build_factors(axis, len(shares))) for axis in axes]
    differences, variances = np.zeros((2, len(axes) * len(shares), len(axes) * len(shares)))
    for values, weights, row_variances in _generate_batches(contrast, factors):
        differences += (values.T * weights) @ values
        values **= 2
        variances += (values.T * row_variances) @ values
    first, second = np.triu_indices(len(axes), 1)
    merits = _compute_merits(contrast, differences, variances).reshape(2 * (len(axes), len(shares)))
    log_priors = np.log(np.outer(shares, shares) / shares.sum() ** 2).ravel()
    merits = merits[first, :, second, :].reshape(len(first), len(log_priors)) + log_priors
    for pair in np.argsort(-merits.max(axis=1))[:MAX_TESTED_COUNT]:
        best = int(merits[pair].argmax())
        members = zip((first[pair], second[pair]), divmod(best, len(shares)), strict=True)
        chosen = [(axes[member], factors[member][1][:, factor]) for member, factor in members]
        yield chosen, float(log_priors[best]) + log(PAIR_SHARE / len(first))


def _rank_triples(contrast: Contrast, axes: list[Axis]) -> Iterator[tuple[list[_Factor], float]]:
    factors = [(axis, _build_factors(axis, 1)) for axis in axes[:MAX_TRIPLE_AXIS_COUNT]]
    count = len(factors)
    differences, variances = np.zeros((2, count, count, count))
    for values, weights, row_variances in _generate_batches(contrast, factors):
        squares = values**2
        for first in range(count - 2):
            later = slice(first + 1, None)
            weighted = values[:, later].T * (weights * values[:, first])
            differences[first, later, later] += weighted @ values[:, later]
            weighted = squares[:, later].T * (row_variances * squares[:, first])
            variances[first, later, later] += weighted @ squares[:, later]
    triples = np.array([*combinations(range(count), 3)], int).reshape(-1, 3)
    merits = _compute_merits(contrast, differences, variances)[*triples.T]
    for triple in triples[np.argsort(-merits)[:MAX_TESTED_COUNT]]:
        chosen = [(axes[member], factors[member][1][:, 0]) for member in triple]
        yield chosen, log((1 - PAIR_SHARE) / comb(len(axes), 3))


def _test_product(contrast: Contrast, factors: list[_Factor]) -> float:
    """Test the part of a product that fewer factors cannot express, so that each one matters."""
    terms = np.ones((1, len(contrast.y)), np.float32)
    for axis, table in factors:
        terms = np.vstack([terms, terms * table[axis.bins]])
    moments = (terms @ terms.T).astype(float)
    coefficients = np.linalg.lstsq(moments[:-1, :-1], moments[-1, :-1], rcond=1e-5)[0]
    residuals = terms[-1] - coefficients.astype(np.float32) @ terms[:-1]
    if residuals.std() < 1e-2:  # as for a column and its copy with two values
        return 0.0
    return compute_log_p_value(contrast.compare_means(residuals[:, None])[0][0])
