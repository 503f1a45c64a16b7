"""Ratios of Gaussian mixtures, which suit clustered data.

A mixture is stored as its sufficient statistics, of shape (components, terms): the weighted sums
of all products of two entries of (1, x). Each step of expectation-maximization (EM) is then one
matrix product.
"""

from dataclasses import dataclass
from typing import override

import numpy as np

from seplimit._typing import Floats
from seplimit.learners.base import Model, TrainingSet
from seplimit.learners.gaussian import COVARIANCE_RIDGE
from seplimit.utils.batching import split_into_batches

COMPONENT_COUNTS = (4, 12, 32, 80)  # tried in this order
# These two limits hold at capacity 0, and keep a fit near one second.
MAX_ROW_COUNT = 40_000
MAX_PARAMETER_COUNT = 4_000
MIN_LOG_LIKELIHOOD_GAIN = 0.01  # per event, for the next component count to be tried
SHRINKAGE_FACTOR = 0.8  # of the logits in validation, since stacking will shrink them too
SEEDING_ROWS_PER_COMPONENT = 40
SEEDING_TRIAL_COUNT = 5  # for each center, as in greedy k-means++
WARM_UP_ROWS_PER_COMPONENT = 150
WARM_UP_STEP_COUNT = 20
FULL_STEP_COUNT = 4
ADAPTATION_STEP_COUNT = 8
PRIOR_EVENT_COUNT = 0.1  # keeps a component from vanishing or collapsing
MIN_COMPONENT_WEIGHT = 1e-6
MIN_EXPONENT = -40  # avoids subnormal numbers, which are slow


@dataclass(frozen=True)
class MixtureModel(Model):
    """Two ratios of Gaussian mixtures.

    Attributes
    ----------
    class_mixtures : nested lists of shape (classes, outputs, components, terms)
        The log-density of each component as coefficients of the products of two entries of (1, x),
        for signal first. None if no mixture separated the classes.
    """

    class_mixtures: list[list[Floats]] | None

    @override
    def predict_logits(self, x: Floats) -> Floats:
        if self.class_mixtures is None:
            return np.zeros((2, len(x)))
        batches = map(_expand_quadratic, split_into_batches(x))
        return np.hstack([_compute_log_ratios(self.class_mixtures, terms) for terms in batches])


def fit_gaussian_mixtures(
    training: TrainingSet, rng: np.random.Generator, capacity: int = 0
) -> Model:
    """Fit one mixture to both classes, then adapt it to each class.

    Errors in the shape that the classes share cancel in the ratio.

    Parameters
    ----------
    training
        Events as normal scores.
    rng
        Draws the initial centers.
    capacity
        Each step triples the limit on rows and doubles that on parameters.

    Returns
    -------
    Model
        Two outputs: with class-specific proportions, and with class-specific shapes as well.
    """
    train, validation = training.subsample(round(MAX_ROW_COUNT * 3**capacity)).split()
    feature_count = train.x.shape[1]
    max_parameter_count = min(MAX_PARAMETER_COUNT * 2**capacity, train.effective_size / 2)
    weights = (train.weights * train.effective_size).astype(np.float32)
    terms = _expand_quadratic(train.x)
    validation_terms = _expand_quadratic(validation.x)
    classes = [(terms[mask], weights[mask]) for mask in (train.y, ~train.y)]
    best_mixtures, best_information = None, 0.0
    previous_log_likelihood = -np.inf
    for component_count in COMPONENT_COUNTS:
        if component_count * terms.shape[1] > max_parameter_count:
            break
        pooled = _fit_mixture(train.x, terms, weights, component_count, rng)
        class_mixtures = [_adapt_mixture(pooled, *arrays, feature_count) for arrays in classes]
        information = max(
            validation.compute_information(SHRINKAGE_FACTOR * logits)
            for logits in _compute_log_ratios(class_mixtures, validation_terms)
        )
        if information > best_information:
            best_mixtures, best_information = class_mixtures, information
        parameters = _compute_natural_parameters(pooled, feature_count)
        log_likelihood = float(validation.weights @ _run_e_step(parameters, validation_terms)[1])
        if log_likelihood < previous_log_likelihood + MIN_LOG_LIKELIHOOD_GAIN:
            break
        previous_log_likelihood = log_likelihood
    return MixtureModel(best_mixtures)


def _expand_quadratic(x: Floats) -> Floats:
    """Return all products of two entries of (1, x), of shape (rows, terms)."""
    extended = np.vstack([np.ones(len(x), np.float32), x.T])
    return np.vstack([extended[i] * extended[i:] for i in range(len(extended))]).T


def _fit_mixture(
    x: Floats, terms: Floats, weights: Floats, component_count: int, rng: np.random.Generator
) -> Floats:
    """Run EM on a subsample, then on all rows, and return the sufficient statistics."""
    seeding_count = min(len(x), SEEDING_ROWS_PER_COMPONENT * component_count)
    seeding_rows = rng.choice(len(x), seeding_count, p=weights / weights.sum())
    centers = _initialize_kmeans_plus_plus(x[seeding_rows], component_count, rng)
    warm_up_count = component_count * max(2 * terms.shape[1], WARM_UP_ROWS_PER_COMPONENT)
    rows = rng.permutation(len(x))[:warm_up_count]
    nearest = (x[rows] @ centers.T - (centers**2).sum(axis=1) / 2).argmax(axis=1)
    subsample = terms[rows], weights[rows]
    moments = (np.eye(component_count, dtype=np.float32)[nearest].T * weights[rows]) @ terms[rows]
    for arrays in [subsample] * WARM_UP_STEP_COUNT + [(terms, weights)] * FULL_STEP_COUNT:
        moments = _run_em_step(_compute_natural_parameters(moments, x.shape[1]), *arrays)
    return moments


def _initialize_kmeans_plus_plus(x: Floats, center_count: int, rng: np.random.Generator) -> Floats:
    """Choose each center as the best of a few rows drawn by squared distance to earlier ones."""
    center_rows = [0]
    squared_distances = np.sum((x - x[0]) ** 2, axis=1, dtype=float)
    for _ in range(center_count - 1):
        cumulative = np.cumsum(squared_distances)
        trial_rows = np.searchsorted(cumulative, rng.random(SEEDING_TRIAL_COUNT) * cumulative[-1])
        trials = np.minimum(squared_distances, np.sum((x - x[trial_rows, None]) ** 2, axis=2))
        best_trial = trials.sum(axis=1).argmin()
        center_rows.append(trial_rows[best_trial])
        squared_distances = trials[best_trial]
    return x[center_rows]


def _adapt_mixture(
    pooled: Floats, terms: Floats, weights: Floats, feature_count: int
) -> list[Floats]:
    """Return a class's natural parameters with its proportions only, and with its shapes too."""
    pooled_shapes = pooled / np.maximum(pooled[:, :1], MIN_COMPONENT_WEIGHT)
    moments = _run_em_step(_compute_natural_parameters(pooled, feature_count), terms, weights)
    reweighted = pooled_shapes * (moments[:, :1] + PRIOR_EVENT_COUNT)

    def shrink_toward_pooled(moments: Floats) -> Floats:
        shrunk = moments + pooled_shapes * (2 * feature_count)  # the prior's weight, in events
        component_weights = moments[:, :1] + PRIOR_EVENT_COUNT
        shrunk *= component_weights / np.maximum(shrunk[:, :1], MIN_COMPONENT_WEIGHT)
        return _compute_natural_parameters(shrunk, feature_count)

    for _ in range(ADAPTATION_STEP_COUNT):
        moments = _run_em_step(shrink_toward_pooled(moments), terms, weights)
    return [_compute_natural_parameters(reweighted, feature_count), shrink_toward_pooled(moments)]


def _compute_log_ratios(class_mixtures: list[list[Floats]], terms: Floats) -> Floats:
    signal, background = (
        [_run_e_step(parameters, terms)[1] for parameters in mixtures]
        for mixtures in class_mixtures
    )
    return np.subtract(signal, background)


def _compute_natural_parameters(moments: Floats, feature_count: int) -> Floats:
    """Return each component's log-density, with its proportion, as coefficients of the terms."""
    i, j = np.triu_indices(feature_count + 1)
    weights = np.maximum(moments[:, 0].astype(float), MIN_COMPONENT_WEIGHT)
    matrices = np.empty((len(moments), feature_count + 1, feature_count + 1))
    matrices[:, i, j] = matrices[:, j, i] = moments / weights[:, None]
    matrices[:, 0, 0] = 1
    ridges = COVARIANCE_RIDGE + PRIOR_EVENT_COUNT / (weights + 1)
    matrices[:, 1:, 1:] += np.eye(feature_count) * ridges[:, None, None]
    # For such a matrix M of second moments, (1, x) M⁻¹ (1, x) is 1 + Mahalanobis distance².
    parameters = -np.linalg.inv(matrices)[:, i, j] * np.where(i == j, 0.5, 1)
    parameters[:, 0] += np.log(weights / weights.sum()) - np.linalg.slogdet(matrices)[1] / 2
    return parameters.astype(np.float32)


def _run_e_step(parameters: Floats, terms: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the unnormalized responsibilities, the log-density, and the responsibilities' sum."""
    exponents = parameters @ terms.T
    maxima = exponents.max(axis=0)
    exponents -= maxima
    responsibilities = np.exp(np.clip(exponents, MIN_EXPONENT, 0, out=exponents), out=exponents)
    totals = responsibilities.sum(axis=0)
    return responsibilities, maxima + np.log(totals), totals


def _run_em_step(parameters: Floats, terms: Floats, weights: Floats) -> Floats:
    responsibilities, _, totals = _run_e_step(parameters, terms)
    responsibilities *= weights / totals
    return responsibilities @ terms
