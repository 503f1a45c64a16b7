"""Gaussian discriminant analysis, which fits shifts, widths and correlations from few events."""

from dataclasses import dataclass
from typing import override

import numpy as np

from seplimit._typing import Floats
from seplimit.learners.base import Model, TrainingSet

COVARIANCE_RIDGE = 2e-4  # keeps the covariance invertible if a column is a function of others
MIN_EVENTS_PER_FEATURE = 5  # with fewer, both classes get the pooled covariance


class _Gaussian:
    def __init__(self, mean: Floats, covariance: Floats) -> None:
        cholesky_factor = np.linalg.cholesky(covariance)
        self.mean = mean
        self.whitening = np.linalg.inv(cholesky_factor).T
        self.log_volume = np.log(np.diag(cholesky_factor)).sum()

    def compute_log_density(self, x: Floats) -> Floats:
        """Return the log-density up to a constant."""
        whitened = (x - self.mean) @ self.whitening
        return -np.einsum("ij,ij->i", whitened, whitened) / 2 - self.log_volume

    def compute_quadratic_form(self) -> Floats:
        """Return the matrix M for which the log-density is (1, x) M (1, x), with M[1:, 0] = 0."""
        precision = self.whitening @ self.whitening.T
        form = np.pad(-precision / 2, (1, 0))
        form[0, 1:] = precision @ self.mean
        form[0, 0] = -form[0, 1:] @ self.mean / 2 - self.log_volume
        return form


@dataclass(frozen=True)
class GaussianModel(Model):
    """Ratios of Gaussians, each a quadratic form in the features.

    Attributes
    ----------
    pairs
        The Gaussians of signal and of background, for each covariance structure.
    """

    pairs: list[list[_Gaussian]]

    @override
    def predict_logits(self, x: Floats) -> Floats:
        logits = np.array([
            signal.compute_log_density(x) - background.compute_log_density(x)
            for signal, background in self.pairs
        ])  # fmt: skip
        logits[1] -= logits[0]  # separates widths from shifts, so that stacking can drop either
        return logits

    def compute_quadratic_forms(self) -> list[tuple[Floats, Floats, Floats]]:
        """Express each output as x A x + b x + c.

        Returns
        -------
        list of tuple
            The matrix A, the vector b and the number c of each output.
        """
        forms = np.array([
            signal.compute_quadratic_form() - background.compute_quadratic_form()
            for signal, background in self.pairs
        ])  # fmt: skip
        forms[1] -= forms[0]
        return [(form[1:, 1:], form[0, 1:], form[0, 0]) for form in forms]


def compute_class_moments(training: TrainingSet, ridge: float) -> tuple[list[Floats], list[Floats]]:
    """Compute the weighted mean and covariance of each class.

    Parameters
    ----------
    training
        The events.
    ridge
        Added to the diagonal of each covariance.

    Returns
    -------
    means, covariances : lists of two arrays
        Those of signal, then those of background.
    """
    means, covariances = [], []
    for mask in (training.y, ~training.y):
        x = training.x[mask]
        weights = 2 * training.weights[mask]
        means.append(weights @ x)
        deviations = (x - means[-1]) * np.sqrt(weights)[:, None]
        covariances.append(deviations.T @ deviations + ridge * np.eye(x.shape[1]))
    return means, covariances


def fit_gaussians(training: TrainingSet, rng: np.random.Generator) -> Model:
    """Fit one Gaussian to each class, with five covariance structures.

    Parameters
    ----------
    training
        Events as normal scores.
    rng
        Unused.

    Returns
    -------
    Model
        One output for each structure.
    """
    means, covariances = compute_class_moments(training, COVARIANCE_RIDGE)
    pooled = (covariances[0] + covariances[1]) / 2
    feature_count = len(pooled)
    shrinkage = min(1, MIN_EVENTS_PER_FEATURE * feature_count / training.effective_size)
    covariances = [shrinkage * pooled + (1 - shrinkage) * matrix for matrix in covariances]
    scales = [np.trace(np.linalg.solve(pooled, matrix)) / feature_count for matrix in covariances]
    structures = (
        (means, [np.diag(np.diag(pooled))] * 2),  # shifts
        (means, [np.diag(np.diag(matrix)) for matrix in covariances]),  # shifts and widths
        ([np.zeros(feature_count)] * 2, [scale * pooled for scale in scales]),  # overall scale
        (means, [pooled] * 2),  # linear discriminant
        (means, covariances),  # quadratic discriminant
    )
    return GaussianModel([list(map(_Gaussian, *moments, strict=True)) for moments in structures])
