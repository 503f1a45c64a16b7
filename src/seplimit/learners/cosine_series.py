"""A cosine series in the ranks of a few variables, which suits parity and fine patterns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import override

import numpy as np
from scipy.special import ndtr

from seplimit._typing import Floats, Ints
from seplimit.data.splitting import Splitter
from seplimit.learners.base import Model, TrainingSet
from seplimit.utils.batching import split_into_batches

# By the number of features; each gives at most a few thousand terms.
FREQUENCY_COUNTS = {1: 256, 2: 64, 3: 20, 4: 9, 5: 5, 6: 4}
MIN_Z_SCORES = np.array([2.5, 4.2])  # of the terms that are kept; one series for each
CLUSTER_COUNT = 256  # sets of whole groups; the z-score of a term saturates at its square root


@dataclass(frozen=True)
class CosineSeriesModel(Model):
    """Cosine series in the ranks, and the sign of the last.

    Attributes
    ----------
    coefficients : array of shape (series, left factors, right factors)
        The factors are the product bases of the first and the second half of the features.
    """

    coefficients: Floats

    @override
    def predict_logits(self, x: Floats) -> Floats:
        factors = map(_compute_factors, split_into_batches(x))
        sums = np.hstack([(self.coefficients @ right * left).sum(1) for left, right in factors])
        # A truncated series blurs sharp edges, but changes its sign at the right position.
        return np.vstack([2 * sums, np.sign(sums[-1])])


def fit_cosine_series(training: TrainingSet, rng: np.random.Generator) -> Model:
    """Expand the difference of the class densities, and keep the significant terms.

    Parameters
    ----------
    training
        Events as normal scores, with at most six features.
    rng
        Unused.

    Returns
    -------
    Model
        One output for each of `MIN_Z_SCORES`, and the sign of the last.
    """
    signed_weights = np.where(training.y, training.weights, -training.weights).astype(np.float32)
    sums, variances = sum_products(
        lambda rows: _compute_factors(training.x[rows]), signed_weights, training.splitter, float
    )
    relative_variances = variances / np.maximum(sums**2, np.finfo(np.float32).tiny)
    shrinkage = np.clip(1 - (MIN_Z_SCORES[:, None, None] ** 2 * relative_variances) ** 2, 0, 1)
    return CosineSeriesModel((sums * shrinkage).astype(np.float32))


def compute_cosines(ranks: Floats, frequencies: range) -> Floats:
    """Evaluate cos(π × frequency × rank).

    Parameters
    ----------
    ranks : array of shape (features, rows)
        Values between 0 and 1.
    frequencies
        The numbers of half periods.

    Returns
    -------
    array of shape (features, frequencies, rows)
        The basis functions of each feature.
    """
    return np.cos(ranks[:, None] * (np.pi * np.array(frequencies, np.float32)[:, None]))


def compute_product_basis(cosines: Floats, feature_tuples: Ints) -> Floats:
    """Multiply the basis functions of several features, in every combination of frequencies.

    Parameters
    ----------
    cosines : array of shape (features, frequencies, rows)
        The basis functions of each feature.
    feature_tuples : array of shape (tuples, order)
        Indices of the features to multiply.

    Returns
    -------
    array of shape (tuples × frequencies ** order, rows)
        The products, tuple by tuple.
    """
    shape = (len(feature_tuples), -1, cosines.shape[-1])
    products = np.ones((shape[0], 1, shape[2]), np.float32)
    for features in feature_tuples.T:
        products = (products[:, :, None] * cosines[features][:, None]).reshape(shape)
    return products.reshape(shape[1:])


def sum_products(
    compute_factors: Callable[[Ints], list[Floats]],
    weights: Floats,
    splitter: Splitter,
    dtype: type,
) -> tuple[Floats, Floats]:
    """Compute the weighted sum of each product of a left and a right factor, and its variance.

    With groups, the variance is cluster-robust: duplicates add up in it, and an event in both
    classes cancels. Clusters of many groups keep that as cheap as a matrix product.

    Parameters
    ----------
    compute_factors
        Maps row indices to the left and the right factors, each of shape (factors, rows).
    weights : array of shape (rows,)
        Signed weights.
    splitter
        Provides the groups.
    dtype
        The type of the accumulators.

    Returns
    -------
    sums, variances : arrays of shape (left factors, right factors)
        The variances are those under the hypothesis that the expected sum is zero.
    """
    has_groups = np.bincount(splitter.groups).max() > 1
    clusters = splitter.assign_folds(CLUSTER_COUNT if has_groups else 1)
    cluster_ends = np.cumsum(np.bincount(clusters))
    zeros: Floats = np.zeros((1, 1), dtype)
    sums = variances = zeros
    for cluster_rows in np.split(np.argsort(clusters, kind="stable"), cluster_ends[:-1]):
        cluster_sums = zeros
        for rows in split_into_batches(cluster_rows):
            left, right = compute_factors(rows)
            right = right * weights[rows]
            cluster_sums = cluster_sums + left @ right.T
            if not has_groups:
                variances = variances + left**2 @ (right**2).T
        sums = sums + cluster_sums
        if has_groups:
            variances = variances + cluster_sums**2
    return sums, variances


def _compute_factors(x: Floats) -> list[Floats]:
    """Return the orthonormal product bases of the first and the second half of the features."""
    cosines = compute_cosines(ndtr(x.T), range(FREQUENCY_COUNTS[x.shape[1]]))
    cosines[:, 1:] *= np.sqrt(2)
    halves = np.array_split(np.arange(len(cosines)), 2)
    return [compute_product_basis(cosines, half[None]) for half in halves]
