"""The paper's network as a discriminant, and a Laplace posterior over its parameters."""

from typing import override

import numpy as np
from scipy.special import expit

from seplimit._typing import Floats
from seplimit.data.conversion import TableLike
from seplimit.data.sample import Sample
from seplimit.discriminants.base import Discriminant
from seplimit.learners.base import TrainingSet
from seplimit.learners.paper_mlp.settings import TrainingSettings
from seplimit.utils.batching import split_into_batches

EVIDENCE_ITERATION_COUNT = 30  # MacKay's fixed-point iteration converges in about ten
HERMITE_NODES, HERMITE_WEIGHTS = np.polynomial.hermite_e.hermegauss(24)


class NeuralNetwork(Discriminant):
    """Two hidden layers of tanh units, as in the paper."""

    DEFAULT_MAX_EVENTS = 500_000
    REQUIRES_TENSORFLOW = True
    SETTINGS = TrainingSettings()

    @override
    def _fit(self, training: TrainingSet, rng: np.random.Generator) -> None:
        from seplimit.learners.paper_mlp.training import train_networks  # imports TensorFlow

        groups = training.splitter.groups
        sample = Sample(training.x, training.y, training.weights, self.encoding_, groups)
        [self.network_] = train_networks([sample], self.SETTINGS, rng)

    @override
    def predict_logits(self, x: Floats) -> Floats:
        return self.network_.predict_logits(x)


class BayesianNetwork(NeuralNetwork):
    """A Laplace approximation over all parameters, with the prior's width set by the evidence.

    D(x) is the posterior mean. See MacKay, Neural Computation 4, 720 (1992).
    """

    DEFAULT_MAX_EVENTS = 100_000
    SETTINGS = TrainingSettings(hidden=(20, 12))

    def spread(self, X: TableLike) -> Floats:
        """Compute the posterior standard deviation of D(x).

        Parameters
        ----------
        X : table of shape (events, variables)
            The features.

        Returns
        -------
        array of shape (events,)
            The standard deviations.
        """
        return self._compute_moments(self._encode(X))[1]

    @override
    def _fit(self, training: TrainingSet, rng: np.random.Generator) -> None:
        super()._fit(training, rng)
        p = expit(self.network_.predict_logits(training.x))
        scales = np.sqrt(p * (1 - p) * training.weights * training.effective_size)
        batches = zip(split_into_batches(training.x), split_into_batches(scales), strict=True)
        jacobians = (self.network_.compute_jacobian(x) * scale for x, scale in batches)
        hessian = sum(jacobian @ jacobian.T for jacobian in jacobians)  # Gauss-Newton
        eigenvalues, eigenvectors = np.linalg.eigh(hessian)
        eigenvalues = np.maximum(eigenvalues, 0)
        squared_norm = sum(np.sum(array**2) for layer in self.network_.layers for array in layer)
        precision = 1.0  # of the prior
        for _ in range(EVIDENCE_ITERATION_COUNT):
            precision = np.sum(eigenvalues / (eigenvalues + precision)) / squared_norm + 1e-6
        self.covariance_factor_ = (eigenvectors / np.sqrt(eigenvalues + precision)).T

    def _compute_moments(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the mean and standard deviation of D(x), for the linearized network."""
        jacobians = map(self.network_.compute_jacobian, split_into_batches(x))
        logit_deviations = np.concatenate(
            [np.linalg.norm(self.covariance_factor_ @ jacobian, axis=0) for jacobian in jacobians]
        )
        d = expit(self.network_.predict_logits(x) + HERMITE_NODES[:, None] * logit_deviations)
        mean = np.average(d, axis=0, weights=HERMITE_WEIGHTS)
        return mean, np.sqrt(np.average((d - mean) ** 2, axis=0, weights=HERMITE_WEIGHTS))

    @override
    def predict_logits(self, x: Floats) -> Floats:
        d = np.clip(self._compute_moments(x)[0], 1e-15, 1 - 1e-15)
        return np.log(d / (1 - d))
