"""Expectation-maximization against scikit-learn's."""

import numpy as np
from sklearn.mixture import GaussianMixture

from seplimit.learners.gaussian_mixture import (
    _compute_natural_parameters,
    _expand_quadratic,
    _fit_mixture,
    _run_e_step,
    _run_em_step,
)


def test_log_density_matches_scikit_learn():
    rng = np.random.default_rng(0)
    clusters = [
        rng.normal(size=(2000, 2)) @ [[1, 0], [skew, 0.7]] + 3 * skew for skew in (-1, 0, 1)
    ]
    x = rng.permutation(np.vstack(clusters)).astype(np.float32)
    terms = _expand_quadratic(x)
    weights = np.ones(len(x), np.float32)
    moments = _fit_mixture(x, terms, weights, 3, rng)
    for _ in range(50):  # the fit itself stops before full convergence
        moments = _run_em_step(_compute_natural_parameters(moments, 2), terms, weights)
    actual = _run_e_step(_compute_natural_parameters(moments, 2), terms)[1]
    expected = GaussianMixture(3, n_init=3, tol=1e-6, random_state=0).fit(x).score_samples(x)
    normalization = 0.5 - np.log(2 * np.pi)  # omitted, since it cancels in a ratio
    assert np.abs(actual + normalization - expected).mean() < 0.01
