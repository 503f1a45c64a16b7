"""Kernel sums and score calibration, for the kernel density and the support vector machine."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from seplimit._typing import Floats
from seplimit.learners.base import TrainingSet

# The kernel values of this many events and centers fit in the CPU cache.
EVENT_BATCH_SIZE = 64
CENTER_BATCH_SIZE = 1024
MIN_EXPONENT = -60  # avoids subnormal numbers, which are very slow


def fit_platt_scaling(scores: Floats, validation: TrainingSet) -> np.polynomial.Polynomial:
    """Calibrate scores by logistic regression.

    Parameters
    ----------
    scores : array of shape (events,)
        The uncalibrated scores of `validation`.
    validation
        Events that the model was not trained on.

    Returns
    -------
    Polynomial
        The linear function that maps a score to a logit.
    """
    weights = validation.weights * (len(scores) / validation.rows_per_group)
    model = LogisticRegression().fit(scores[:, None], validation.y, weights)
    return np.polynomial.Polynomial([model.intercept_[0], model.coef_[0, 0]])


def compute_kernel_sums(
    x: Floats, centers: Floats, coefficients: Floats, bandwidth: float
) -> Floats:
    """Sum Gaussian kernels by float32 matrix products, far faster than scikit-learn's loops.

    Parameters
    ----------
    x : array of shape (events, variables)
        The points at which to evaluate the sums.
    centers : array of shape (kernels, variables)
        The means of the kernels.
    coefficients : array of shape (kernels,) or (kernels, sums)
        The factors of the kernels.
    bandwidth
        The standard deviation of the kernels.

    Returns
    -------
    array of shape (events,) or (events, sums)
        The sums.
    """
    # The product of the two matrices is -|x - center|² / (2 bandwidth²).
    left = np.column_stack([x, -(x**2).sum(axis=1) / 2, np.ones(len(x))]) / bandwidth
    right = np.vstack([centers.T, np.ones(len(centers)), -(centers**2).sum(axis=1) / 2]) / bandwidth
    left, right, coefficients = (array.astype(np.float32) for array in (left, right, coefficients))
    sums = np.zeros((len(x), *coefficients.shape[1:]))
    for center_start in range(0, len(centers), CENTER_BATCH_SIZE):
        columns = slice(center_start, center_start + CENTER_BATCH_SIZE)
        for start in range(0, len(x), EVENT_BATCH_SIZE):
            rows = slice(start, start + EVENT_BATCH_SIZE)
            exponents = left[rows] @ right[:, columns]
            exponents.clip(MIN_EXPONENT, 0, out=exponents)
            sums[rows] += np.exp(exponents, out=exponents) @ coefficients[columns]
    return sums
