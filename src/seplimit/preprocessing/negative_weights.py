"""Replace negative event weights by positive ones that describe the same distributions."""

from fractions import Fraction

import numpy as np

from seplimit._typing import Bools, Floats
from seplimit.data.splitting import Splitter
from seplimit.data.weights import balance_weights

MIN_CLASS_SIZE = 200  # in a smaller class, the mean sign is taken to be constant
MIN_LEAF_EVENT_COUNT = 50
MIN_MEAN_SIGN = 0.01  # leaves no event without weight


def compute_positive_weights(x: Floats, y: Bools, weights: Floats, splitter: Splitter) -> Floats:
    """Multiply each absolute weight by the local mean sign of its class.

    A loss with negative weights has no minimum. See Nachman and Thaler, Phys. Rev. D 102, 076004
    (2020). The result is fitted to these events: use it for training, never for evaluation.

    Parameters
    ----------
    x : array of shape (rows, features)
        The features on which the mean sign is regressed.
    y, weights : arrays of shape (rows,)
        Signal mask and signed weights.
    splitter
        Provides the groups, and the validation set for early stopping.

    Returns
    -------
    array of shape (rows,)
        Non-negative weights that sum to 1/2 in each class.
    """
    positive_weights = np.abs(weights)
    for mask in (y, ~y):
        if weights[mask].min(initial=0) < 0:
            class_splitter = splitter.select_rows(mask)
            positive_weights[mask] *= _regress_signs(x[mask], weights[mask], class_splitter)
    return balance_weights(y, positive_weights)


def _regress_signs(x: Floats, weights: Floats, splitter: Splitter) -> Floats | float:
    """Return the local mean sign of the weights, or 1 if the class is too small to fit it."""
    group_count = len(np.unique(splitter.groups))
    if group_count < MIN_CLASS_SIZE:
        return 1.0

    from sklearn.ensemble import HistGradientBoostingRegressor  # slow to import

    signs = np.sign(weights)
    magnitudes = np.abs(weights) / np.abs(weights).mean()
    is_validation = splitter.select_fraction(Fraction(1, 5))
    regressor = HistGradientBoostingRegressor(
        max_leaf_nodes=8,
        min_samples_leaf=round(MIN_LEAF_EVENT_COUNT * len(x) / group_count),
        early_stopping=True,
        n_iter_no_change=3,
        random_state=0,
    ).fit(
        *(array[~is_validation] for array in (x, signs, magnitudes)),
        X_val=x[is_validation],
        y_val=signs[is_validation],
        sample_weight_val=magnitudes[is_validation],
    )
    return np.clip(regressor.predict(x), MIN_MEAN_SIGN, 1)
