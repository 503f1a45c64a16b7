"""The paper's estimator implemented with SciPy, in the fastest form that we know."""

import numpy as np
from scipy.spatial import cKDTree

from seplimit.estimators.ksg.estimator import (
    balance_classes,
    compute_jsd_from_counts,
    scale_features,
)


def estimate_ksg_with_scipy(x, y, k=1, seed=0):
    """Use one k-d tree per class, a leaf size of 32, queries in tree order, and one core."""
    rng = np.random.default_rng(seed)
    x, y = balance_classes(x, y, rng)
    x = scale_features(x, rng)
    trees = [cKDTree(x[y == label], leafsize=32) for label in (True, False)]
    counts = []
    for tree, other_tree in (trees, trees[::-1]):
        queries = tree.data[tree.indices]
        radii = np.nextafter(tree.query(queries, k=[k + 1], p=np.inf)[0][:, 0], 0)
        counts.append(other_tree.query_ball_point(queries, radii, p=np.inf, return_length=True))
    return compute_jsd_from_counts(np.concatenate(counts), k)[0]
