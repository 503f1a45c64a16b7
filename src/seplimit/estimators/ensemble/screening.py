"""Find the variables on which the class depends, alone or jointly, before any learner is fitted.

The class is correlated with products of cosines of the variables' ranks. Each factor has mean
zero, so a product with an independent noise variable has no correlation. Parity and fine
patterns, on which greedy learners make no progress, show directly.

The screen also uses the events that are evaluated later. Its threshold is so high that independent
events would give the same result, so it causes no selection bias.
"""

from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.splitting import Splitter
from seplimit.learners.cosine_series import compute_cosines, compute_product_basis, sum_products
from seplimit.utils.batching import split_into_batches

# By the order of a product, which is its number of variables.
MAX_FREQUENCY_COUNTS = {1: 64, 2: 24, 3: 6, 4: 2, 5: 1, 6: 1}
MAX_PRODUCT_COUNT = 200_000  # for each order; limits the frequencies if there are many variables
MAX_MARGINAL_EVENT_COUNT = 100_000
MAX_JOINT_EVENT_COUNT = 20_000
FAMILY_WISE_ERROR_RATE = 0.002  # for each order
MIN_RELATIVE_VARIANCE = 1e-6  # suppresses cosines that are constant on a discrete column


class Dependence(NamedTuple):
    """A set of columns on which the class depends.

    Attributes
    ----------
    columns
        The column indices.
    z_score
        The significance of their most significant product.
    """

    columns: tuple[int, ...]
    z_score: float


def find_dependences(
    ranks: dict[int, Floats],
    y: Bools,
    weights: Floats,
    splitter: Splitter,
    rng: np.random.Generator,
) -> list[Dependence]:
    """Test the class for dependence on every set of up to six columns.

    Parameters
    ----------
    ranks
        By column index, each row's rank between 0 and 1.
    y, weights : arrays of shape (rows,)
        Signal mask and weights, which may be negative.
    splitter
        Provides the groups and the subsamples.
    rng
        Thins large groups in a large sample.

    Returns
    -------
    list of Dependence
        Those that are significant after a Bonferroni correction, the strongest first.
    """
    columns = np.array(list(ranks))
    column_count = len(columns)
    dependences = []
    for order, max_frequency_count in MAX_FREQUENCY_COUNTS.items():
        # A product is a left times a right factor, so one matrix product sums all of them.
        half_orders = (order - order // 2, order // 2)
        pair_count = comb(column_count, half_orders[0]) * comb(column_count, half_orders[1])
        if order > column_count or (order > 2 and pair_count > MAX_PRODUCT_COUNT):
            break
        affordable_count = (MAX_PRODUCT_COUNT / pair_count) ** (1 / order)
        frequency_count = int(np.clip(affordable_count, 1, max_frequency_count))
        if order <= 2:  # higher orders reuse the subsample of order 2
            event_count = MAX_MARGINAL_EVENT_COUNT if order == 1 else MAX_JOINT_EVENT_COUNT
            rows, row_weights = _subsample_rows(weights, splitter, event_count, rng)
            row_ranks = np.array([column_ranks[rows] for column_ranks in ranks.values()])
            subsample = row_ranks, y[rows], row_weights, splitter.select_rows(rows)
        left, right = (np.array([*combinations(range(column_count), n)], int) for n in half_orders)
        z_scores = _compute_z_scores(*subsample, (left, right), range(1, frequency_count + 1))
        test_count = comb(column_count, order) * frequency_count**order
        threshold = -ndtri(FAMILY_WISE_ERROR_RATE / 2 / test_count)
        is_ordered = left[:, -1:] < right.min(axis=1, initial=column_count)
        dependences += [
            Dependence(tuple(columns[[*left[i], *right[j]]].tolist()), float(z_scores[i, j]))
            for i, j in np.argwhere(is_ordered & (z_scores > threshold))
        ]
    return sorted(dependences, key=lambda dependence: -dependence.z_score)


def collect_columns(dependences: list[Dependence]) -> list[int]:
    """List the columns that take part in any dependence.

    Parameters
    ----------
    dependences
        As returned by `find_dependences`.

    Returns
    -------
    list of int
        Each column once, in the order of its strongest dependence.
    """
    return list(dict.fromkeys(column for columns, _ in dependences for column in columns))


def _subsample_rows(
    weights: Floats, splitter: Splitter, max_event_count: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Return row indices and their weights. Large groups are thinned before any is dropped."""
    group_sizes = np.bincount(splitter.groups)
    # With groups, there is room for each event in both classes.
    max_row_count = max_event_count * min(2, int(group_sizes.max()))
    if len(weights) <= max_row_count:
        return np.arange(len(weights)), weights
    max_group_size = max(2, max_row_count / np.count_nonzero(group_sizes))
    probabilities = np.minimum(1, max_group_size / group_sizes[splitter.groups])
    rows = np.flatnonzero(rng.random(len(weights)) < probabilities)
    rows = rows[splitter.select_rows(rows).subsample_indices(max_row_count)]
    return rows, weights[rows] / probabilities[rows]


def _compute_z_scores(
    ranks: Floats,
    y: Bools,
    weights: Floats,
    splitter: Splitter,
    column_tuples: tuple[Ints, Ints],
    frequencies: range,
) -> Floats:
    """Return the largest z-score over the frequencies, for each left and right column tuple."""
    class_totals = np.abs(np.bincount(y, weights, 2)) + np.finfo(float).tiny
    weights = (weights / (2 * class_totals[y.astype(int)])).astype(np.float32)
    signed_weights = np.where(y, weights, -weights)
    means = sum(
        compute_cosines(ranks.take(rows, axis=1), frequencies) @ weights[rows]
        for rows in split_into_batches(np.arange(len(y)))
    )

    def compute_factors(rows: Ints) -> list[Floats]:
        cosines = compute_cosines(ranks.take(rows, axis=1), frequencies) - np.atleast_3d(means)
        return [compute_product_basis(cosines, tuples) for tuples in column_tuples]

    sums, variances = sum_products(compute_factors, signed_weights, splitter, np.float32)
    z_scores = np.abs(sums) / np.sqrt(variances + MIN_RELATIVE_VARIANCE * weights @ weights)
    left_count, right_count = map(len, column_tuples)
    return z_scores.reshape(left_count, len(sums) // left_count, right_count, -1).max(axis=(1, 3))
