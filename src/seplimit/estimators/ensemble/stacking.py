"""Stacking: combine the out-of-fold logits of base learners by logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.conversion import TableLike, convert_to_frame
from seplimit.data.encoding import Encoding
from seplimit.data.lists import ListCollection
from seplimit.data.spectators import SpectatorLike, attach_spectators
from seplimit.data.weights import compute_effective_size
from seplimit.errors import InputError
from seplimit.estimators.ensemble.features import FeatureTransform
from seplimit.learners.base import Model
from seplimit.preprocessing.decorrelation import DecorrelationMap
from seplimit.stats.paired_estimate import compute_pointwise_information
from seplimit.utils.parallel import limit_native_threads

PREDICTION_BATCH_SIZE = 100_000
# The logits at which the basis functions saturate.
BASE_SATURATIONS = (1.0,)
CALIBRATION_SATURATIONS = (0.25, 0.7, 2.0)
MAX_ABS_LOGIT = 15  # of a base learner
MAX_NEWTON_STEP_COUNT = 30  # about six are needed
MIN_STEP = 1e-6  # of the line search
TOLERANCE = 0.01  # of the log-likelihood, summed over the effective number of events


@dataclass(frozen=True)
class StackingModel:
    """The final estimator: a non-negative combination of base logits, then a calibration.

    Attributes
    ----------
    coefficients
        Of the expanded base logits.
    calibration_coefficients
        Of the expanded combination.
    max_abs_logit
        The bound on the output, since the sample size supports no larger odds.
    """

    coefficients: Floats
    calibration_coefficients: Floats
    max_abs_logit: float

    @classmethod
    def fit(
        cls,
        base_logits: Floats,
        y: Bools,
        weights: Floats,
        groups: Ints | None = None,
        warm_start: Self | None = None,
    ) -> Self:
        """Fit both stages.

        Parameters
        ----------
        base_logits : array of shape (rows, outputs)
            Out-of-fold predictions of the base learners.
        y, weights, groups : arrays of shape (rows,)
            Signal mask, balanced weights, which may be negative, and optional group numbers.
        warm_start
            A model whose coefficients start the optimization.

        Returns
        -------
        StackingModel
            The fitted model.
        """
        inputs = expand_saturating_basis(base_logits)
        initial = warm_start.coefficients if warm_start else None
        coefficients = fit_nonnegative_logistic_regression(inputs, y, weights, groups, initial)
        inputs = expand_saturating_basis((inputs @ coefficients)[:, None], CALIBRATION_SATURATIONS)
        initial = warm_start.calibration_coefficients if warm_start else np.eye(inputs.shape[1])[0]
        calibration = fit_nonnegative_logistic_regression(inputs, y, weights, groups, initial)
        return cls(coefficients, calibration, np.log(4 * compute_effective_size(weights, groups)))

    def predict_logits(self, base_logits: Floats) -> Floats:
        """Combine the predictions of the base learners.

        Parameters
        ----------
        base_logits : array of shape (rows, outputs)
            Their logits.

        Returns
        -------
        array of shape (rows,)
            The stacked logits.
        """
        combined = expand_saturating_basis(base_logits) @ self.coefficients
        inputs = expand_saturating_basis(combined[:, None], CALIBRATION_SATURATIONS)
        logits = inputs @ self.calibration_coefficients
        return np.clip(logits, -self.max_abs_logit, self.max_abs_logit)


@dataclass(frozen=True, repr=False)
class StackingClassifier:
    """The mean of the stacked models of all folds, for new events.

    It was trained on all the events on which the limit was measured.

    Attributes
    ----------
    encoding
        Converts a table to numbers.
    transforms
        The feature transform of each base learner.
    folds
        For each fold, the base models and the stacking model.
    decorrelation
        With spectators, the map that makes the background's efficiency flat in them.
    """

    encoding: Encoding
    transforms: Sequence[FeatureTransform]
    folds: Sequence[tuple[Sequence[Model], StackingModel]]
    decorrelation: DecorrelationMap | None = None

    def decision_function(self, X: TableLike, *, spectator: SpectatorLike = None) -> Floats:
        """Predict the logarithm of p(x|signal) / p(x|background).

        Parameters
        ----------
        X : table of shape (events, variables)
            Events with the columns of the fit, spectators included.
        spectator
            The spectators' values, if they were passed to the fit as arrays and are not in `X`.

        Returns
        -------
        array of shape (events,)
            The logits, which are decorrelated from the spectators if there are any.

        Raises
        ------
        InputError
            If a column of the fit is missing.
        """
        frame = attach_spectators(convert_to_frame(X), spectator, None)[0]
        if self.decorrelation and frame.shape[1] < len(self.encoding.variables):
            names = " and ".join(repr(self.encoding.names[i]) for i in self.decorrelation.columns)
            raise InputError(
                f"the model was fitted on {len(self.encoding.variables)} columns, not "
                f"{frame.shape[1]}; it needs {names} too, in `X` or as `spectator`"
            )
        x, lists = self.encoding.transform_with_lists(frame)
        logits = self.predict_encoded(x, lists)
        return self.decorrelation(logits, x) if self.decorrelation else logits

    def predict_encoded(self, x: Floats, lists: Sequence[ListCollection]) -> Floats:
        """Predict the logits of encoded events, without `decorrelation`.

        Parameters
        ----------
        x, lists
            As in a `Sample`.

        Returns
        -------
        array of shape (events,)
            The mean of the folds' logits.
        """
        if not self.folds or not len(x):
            return np.zeros(len(x))
        starts = range(0, len(x), PREDICTION_BATCH_SIZE)
        batches = (slice(start, start + PREDICTION_BATCH_SIZE) for start in starts)
        with limit_native_threads():  # threads only slow down these many small matrix products
            return np.concatenate([self._predict_batch(x, lists, rows) for rows in batches])

    def predict_proba(self, X: TableLike, *, spectator: SpectatorLike = None) -> Floats:
        """Predict the class probabilities for equal priors.

        Parameters
        ----------
        X, spectator
            As for `decision_function`.

        Returns
        -------
        array of shape (events, 2)
            The probabilities of background and of signal.
        """
        signal_probability = expit(self.decision_function(X, spectator=spectator))
        return np.column_stack([1 - signal_probability, signal_probability])

    def _predict_batch(self, x: Floats, lists: Sequence[ListCollection], rows: slice) -> Floats:
        lists = [collection[rows] for collection in lists]
        matrices = [transform(x[rows], lists) for transform in self.transforms]
        fold_logits = []
        for models, stacking_model in self.folds:
            pairs = zip(models, matrices, strict=True)
            base_logits = np.vstack([model.predict_logits(matrix) for model, matrix in pairs])
            fold_logits.append(stacking_model.predict_logits(base_logits.T))
        return np.mean(fold_logits, axis=0)


def expand_saturating_basis(
    logits: Floats, saturations: tuple[float, ...] = BASE_SATURATIONS
) -> Floats:
    """Append saturated copies of the logits, with which a blurred step can become a sharp one.

    Parameters
    ----------
    logits : array of shape (rows, outputs)
        The logits to expand.
    saturations
        The bound of each copy.

    Returns
    -------
    array of shape (rows, outputs × (1 + saturations) + 2)
        The clipped logits, the copies, and an intercept of each sign.
    """
    saturated = [bound * np.tanh(logits / bound) for bound in saturations]
    ones = np.ones((len(logits), 1))
    return np.hstack([np.clip(logits, -MAX_ABS_LOGIT, MAX_ABS_LOGIT), *saturated, ones, -ones])


def fit_nonnegative_logistic_regression(
    inputs: Floats, y: Bools, weights: Floats, groups: Ints | None, initial: Floats | None = None
) -> Floats:
    """Minimize the cross-entropy by Newton's method, with no negative coefficient.

    The constraint keeps useless inputs at zero. The ridge penalty has the weight of one event, and
    also gives a loss with negative weights a minimum.

    Parameters
    ----------
    inputs : array of shape (rows, inputs)
        The design matrix.
    y, weights, groups : arrays of shape (rows,)
        Signal mask, balanced weights, which may be negative, and optional group numbers.
    initial : array of shape (inputs,), optional
        The starting point; zero by default.

    Returns
    -------
    array of shape (inputs,)
        The coefficients.
    """
    ridge = 1 / compute_effective_size(weights, groups)
    # The Hessian uses absolute weights with the same total, so that it is positive definite.
    hessian_weights = weights.sum() / np.abs(weights).sum() * np.abs(weights)

    def compute_loss(coefficients: Floats) -> float:
        information = weights @ compute_pointwise_information(inputs @ coefficients, y)
        return ridge * coefficients @ coefficients / 2 - information * np.log(2)

    coefficients = np.zeros(inputs.shape[1]) if initial is None else initial
    loss = compute_loss(coefficients)
    for _ in range(MAX_NEWTON_STEP_COUNT):
        p = expit(inputs @ coefficients)
        gradient = (weights * (p - y)) @ inputs + ridge * coefficients
        scaled_inputs = inputs * np.sqrt(hessian_weights * p * (1 - p))[:, None]
        hessian = scaled_inputs.T @ scaled_inputs + ridge * np.eye(len(coefficients))
        cholesky_factor = np.linalg.cholesky(hessian)
        target = np.linalg.solve(cholesky_factor, hessian @ coefficients - gradient)
        step = nnls(cholesky_factor.T, target, maxiter=100 * len(coefficients))[0] - coefficients
        if -step @ gradient < TOLERANCE * ridge:
            break
        while (new_loss := compute_loss(coefficients + step)) > loss and max(abs(step)) > MIN_STEP:
            step /= 2
        coefficients, loss = coefficients + step, new_loss
    return coefficients
