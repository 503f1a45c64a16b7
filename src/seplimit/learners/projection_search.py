"""Search for the linear combinations of many columns on which the class depends.

Candidates maximize the correlation of the class with a Hermite polynomial of the projection. Degree
one finds trends, two finds shells and products of two, and higher degrees find waves and products
of more. Held-out rows decide which candidates are real, so heavy tails cause no false alarms.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from seplimit._typing import Floats
from seplimit.learners.base import TrainingSet
from seplimit.learners.nn.layers import pad_columns

MIN_DEVIATION = 1e-3  # keeps a constant feature from being amplified
VALIDATION_FRACTION = Fraction(1, 5)
EIGENVECTOR_COUNT = 12
START_COUNT = 16  # of the power iteration, for each of the degrees three and four
ITERATION_COUNT = 14
DAMPING = 0.6  # the weight of the previous vector, in the second half of the iterations
MAX_ABS_PROJECTION = 3.5  # in standard deviations; keeps outliers from dominating a polynomial
MIN_Z_SCORE = 3.7
# Of a unit vector, orthogonal to the stronger directions. A product of four leaves only 1/2.
MIN_NEW_COMPONENT = 0.45
MIN_COSTLY_NEW_COMPONENT = 0.7  # where a redundant direction would overfit
MIN_EVENTS_PER_SPARE_WEIGHT = 400  # for such a direction to cost under 0.002 bit


@dataclass(frozen=True)
class Whitening:
    """A linear map to uncorrelated features of unit variance.

    Attributes
    ----------
    mean : array of shape (features,)
        The mean of the inputs.
    matrix : array of shape (features, padded features)
        The map, with the zeros of `pad_columns`.
    """

    mean: Floats
    matrix: Floats

    @classmethod
    def fit(cls, x: Floats, ridge: float) -> Self:
        """Fit the map.

        Parameters
        ----------
        x : array of shape (rows, features)
            Finite values in single precision.
        ridge
            Added to each eigenvalue of the correlation matrix, to bound the amplification.

        Returns
        -------
        Whitening
            The fitted map.
        """
        mean = x.mean(axis=0, dtype=float).astype(np.float32)
        centered = x - mean
        covariance = (centered.T @ centered).astype(float) / len(x)
        scales = np.maximum(np.sqrt(covariance.diagonal()), MIN_DEVIATION)
        variances, axes = np.linalg.eigh(covariance / np.outer(scales, scales))
        matrix = (axes / np.sqrt(np.abs(variances) + ridge)) @ axes.T / scales[:, None]
        return cls(mean, pad_columns(matrix))

    def __call__(self, x: Floats) -> Floats:
        """Whiten and pad the features of some events."""
        return (x - self.mean) @ self.matrix


def find_directions(training: TrainingSet, rng: np.random.Generator) -> Floats:
    """Find the directions along which the classes differ significantly.

    Parameters
    ----------
    training
        The events, with whitened features.
    rng
        The source of the starting points.

    Returns
    -------
    array of shape (directions, features)
        Orthonormal rows, the most significant first. There may be none.
    """
    train, validation = training.split(VALIDATION_FRACTION)
    x = train.x - train.weights.astype(np.float32) @ train.x
    terms = (train.weights * (2 * train.y - 1)).astype(np.float32)
    trend = terms @ x
    # A trend would otherwise attract the iterations of higher degrees.
    weighted = x.T * train.weights.astype(np.float32)
    terms -= np.linalg.lstsq(weighted @ x, trend, rcond=1e-4)[0] @ weighted
    eigenvalues, eigenvectors = np.linalg.eigh((x.T * terms) @ x)
    quadratic = eigenvectors.T[np.argsort(-np.abs(eigenvalues))[:EIGENVECTOR_COUNT]]
    starts = rng.standard_normal((2, START_COUNT, x.shape[1]), np.float32)
    # The partial traces of the moments are good starts for a wave along one direction.
    radii = np.einsum("ij,ij->i", x, x) - x.shape[1]
    starts[0, :2] = trend, (terms * radii) @ x
    starts[1, :4] = quadratic[:4]
    candidates = [_normalize(trend[None]), quadratic, *_iterate_power_method(x, terms, starts)]

    terms = validation.weights * (2 * validation.y - 1)
    z_scores = []
    for degree, vectors in enumerate(candidates, 1):
        values = _evaluate_hermite(vectors @ validation.x.T, degree)
        values = (values - (values @ validation.weights)[:, None]) * terms
        errors = np.sqrt((values**2).sum(axis=1) * validation.rows_per_group)
        z_scores.extend(np.abs(values.sum(axis=1)) / np.maximum(errors, 1e-12))
    is_costly = training.effective_size < MIN_EVENTS_PER_SPARE_WEIGHT * x.shape[1]
    min_component = MIN_COSTLY_NEW_COMPONENT if is_costly else MIN_NEW_COMPONENT
    directions = np.empty((0, x.shape[1]), np.float32)
    for index in np.argsort(z_scores)[::-1]:
        vector = np.vstack(candidates)[index]
        vector -= directions @ vector @ directions
        if z_scores[index] > MIN_Z_SCORE and np.linalg.norm(vector) > min_component:
            directions = np.vstack([directions, _normalize(vector)])
    return directions


def _iterate_power_method(x: Floats, terms: Floats, vectors: Floats) -> Floats:
    """Approach eigenvectors of the third and the fourth moments, without forming these tensors."""
    for iteration in range(ITERATION_COUNT):
        vectors = _normalize(vectors)
        gradients = np.zeros((2 * START_COUNT, x.shape[1]), np.float32)
        for start in range(0, len(x), 2048):  # blocks stay in the CPU cache
            block = x[start : start + 2048]
            cubic, quartic = np.split(vectors.reshape(gradients.shape) @ block.T, 2)
            slopes = np.vstack([_evaluate_hermite(cubic, 2), _evaluate_hermite(quartic, 3)])
            gradients += (slopes * terms[start : start + 2048]) @ block
        updates = _normalize(gradients).reshape(vectors.shape)
        # Undamped steps leave a random start sooner, but then cycle around a product's maximum.
        damping = DAMPING if iteration >= ITERATION_COUNT // 2 else 0
        vectors = updates + damping * np.sign(np.vecdot(updates, vectors))[..., None] * vectors
    return _normalize(vectors)


def _evaluate_hermite(z: Floats, degree: int) -> Floats:
    z = np.clip(z, -MAX_ABS_PROJECTION, MAX_ABS_PROJECTION)
    previous: Floats | int = 1
    current = z
    for order in range(1, degree):
        previous, current = current, z * current - order * previous
    return current


def _normalize(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20)
