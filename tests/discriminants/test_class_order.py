"""The order of a discriminant's classes."""

import numpy as np
import pytest
from helpers import make_shifted_gaussians
from sklearn.model_selection import cross_val_score

from seplimit.discriminants import Fisher


@pytest.mark.parametrize("classes", [("background", "Signal"), (2, 10), ("b", "s")])
def test_class_order_follows_scikit_learn(classes):
    x, y = make_shifted_gaussians(1000, [1.5])
    labels = np.array(classes)[y.astype(int)]
    assert cross_val_score(Fisher(), x, labels, scoring="roc_auc").mean() > 0.82
    assert Fisher().fit(x, labels).score(x, labels) > 0.74
