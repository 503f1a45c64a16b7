"""Discriminants that estimate the density of each class."""

from fractions import Fraction
from typing import override

import numpy as np
from scipy.stats import multivariate_normal
from sklearn.naive_bayes import CategoricalNB

from seplimit._typing import Floats
from seplimit.discriminants.base import Discriminant
from seplimit.discriminants.kernels import compute_kernel_sums, fit_platt_scaling
from seplimit.learners.base import TrainingSet
from seplimit.learners.gaussian import compute_class_moments
from seplimit.preprocessing.robust_scaling import RobustScaler

RIDGE = 1e-6  # keeps the covariance invertible with a constant column
BIN_COUNT_FACTOR = 1.2  # times the cube root of the event count, where bias and variance balance
MAX_BIN_COUNT = 200
VALIDATION_EVENT_COUNT = 3000  # about this many select the bandwidth, and at most a fifth
DENSITY_FLOOR_FRACTION = 1e-3  # of the total density, added to each class to bound the ratio
BANDWIDTHS = np.geomspace(0.03, 2, 13)  # in units of each variable's scale


class Quadratic(Discriminant):
    """One Gaussian per class, from weighted moments, which scikit-learn's version lacks."""

    POOLS_COVARIANCES = False

    @override
    def _fit(self, training: TrainingSet, rng: np.random.Generator) -> None:
        self.scaler_ = RobustScaler.fit(training.x)
        scaled = training.replace_features(self.scaler_.transform_linear(training.x))
        means, covariances = compute_class_moments(scaled, RIDGE)
        if self.POOLS_COVARIANCES:
            covariances = [(covariances[0] + covariances[1]) / 2] * 2
        self.densities_ = [
            multivariate_normal(mean, covariance, allow_singular=True)
            for mean, covariance in zip(means, covariances, strict=True)
        ]

    @override
    def predict_logits(self, x: Floats) -> Floats:
        x = self.scaler_.transform_linear(x)
        signal_deviance, background_deviance = (
            np.sum(density.cov_object.whiten(x - density.mean) ** 2, axis=1)
            + density.cov_object.log_pdet
            for density in self.densities_
        )
        return (background_deviance - signal_deviance) / 2


class Fisher(Quadratic):
    """Two Gaussians with a pooled covariance, which makes the decision boundary a plane."""

    POOLS_COVARIANCES = True


class NaiveBayes(Discriminant):
    """A product of one-dimensional histograms, which assumes independent variables."""

    @override
    def _fit(self, training: TrainingSet, rng: np.random.Generator) -> None:
        effective_size = training.effective_size
        bin_count = int(np.clip(BIN_COUNT_FACTOR * effective_size ** (1 / 3), 3, MAX_BIN_COUNT))
        levels = np.linspace(0, 1, bin_count + 1)[1:-1]
        self.edges_ = [
            np.unique(np.quantile(column, levels, weights=training.weights, method="inverted_cdf"))
            for column in np.where(np.isnan(training.x), -np.inf, training.x).T
        ]
        category_counts = [2 * len(edges) + 2 for edges in self.edges_]
        self.model_ = CategoricalNB(min_categories=category_counts, class_prior=[0.5, 0.5])
        bins = self._assign_bins(training.x)
        self.model_.fit(bins, training.y, training.weights * effective_size)

    def _assign_bins(self, x: Floats) -> Floats:
        """Give a separate bin to NaN and to each value on an edge, as a count or a sentinel is."""
        bins = [
            np.searchsorted(edges, column) + np.searchsorted(edges, column, "right") + 1
            for edges, column in zip(self.edges_, x.T, strict=True)
        ]
        return np.where(np.isnan(x), 0, np.transpose(bins))

    @override
    def predict_logits(self, x: Floats) -> Floats:
        return self.model_.predict_joint_log_proba(self._assign_bins(x)) @ [-1, 1]


class KernelDensity(Discriminant):
    """A Gaussian kernel on every event, with the bandwidth of lowest validation loss."""

    DEFAULT_MAX_EVENTS = 30_000

    @override
    def _fit(self, training: TrainingSet, rng: np.random.Generator) -> None:
        self.scaler_ = RobustScaler.fit(training.x)
        self.centers_ = training.replace_features(self.scaler_.transform(training.x))
        validation_fraction = Fraction(1, max(5, len(training.y) // VALIDATION_EVENT_COUNT))
        centers, validation = self.centers_.split(validation_fraction)
        calibrations, informations = [], []
        for bandwidth in BANDWIDTHS:
            log_ratios = _compute_log_ratios(validation.x, centers, bandwidth)
            calibrations.append(fit_platt_scaling(log_ratios, validation))  # smoothing shrinks them
            informations.append(validation.compute_information(calibrations[-1](log_ratios)))
        self.bandwidth_ = BANDWIDTHS[np.argmax(informations)]
        self.calibration_ = calibrations[np.argmax(informations)]

    @override
    def predict_logits(self, x: Floats) -> Floats:
        x = self.scaler_.transform(x)
        return self.calibration_(_compute_log_ratios(x, self.centers_, self.bandwidth_))


def _compute_log_ratios(x: Floats, centers: TrainingSet, bandwidth: float) -> Floats:
    weights = centers.weights[:, None] * np.column_stack([centers.y, ~centers.y])
    densities = compute_kernel_sums(x, centers.x, weights * len(weights), bandwidth)
    floors = DENSITY_FLOOR_FRACTION * densities.sum(axis=1, keepdims=True)
    return np.log(densities + floors + 1e-12) @ [1, -1]
