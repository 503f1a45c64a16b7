"""The stacking model's solver against a general optimizer."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from seplimit.data.weights import balance_weights
from seplimit.estimators.ensemble.stacking import fit_nonnegative_logistic_regression


@pytest.mark.parametrize("negative_fraction", [0, 0.2])
def test_coefficients_match_scipy(negative_fraction):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(3000, 4))
    y = rng.random(3000) < expit(inputs @ [1.5, 0.5, -1, 0])
    signs = np.where(rng.random(3000) < negative_fraction, -1, 1)
    weights = balance_weights(y, signs * rng.random(3000))

    def compute_loss(coefficients):
        margins = np.where(y, 1, -1) * (inputs @ coefficients)
        penalty = weights @ weights * coefficients @ coefficients / 2
        return weights @ np.logaddexp(0, -margins) + penalty

    expected = minimize(compute_loss, np.zeros(4), bounds=[(0, None)] * 4, tol=1e-12).x
    actual = fit_nonnegative_logistic_regression(inputs, y, weights, None)
    assert actual == pytest.approx(expected, abs=0.01)
    assert actual[2] == 0
