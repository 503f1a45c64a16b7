from itertools import combinations
from math import prod

import numpy as np

from seplimit.learners.element_observables import compute_observables


def test_correlators_match_explicit_sums_across_the_wrap_around():
    rng = np.random.default_rng(0)
    pt = np.sort(rng.exponential(size=7))[::-1]
    points = rng.normal(0, 0.3, (7, 2))
    wrapped = np.column_stack([points[:, 0], (points[:, 1] + 2 * np.pi) % (2 * np.pi) - np.pi])

    def sum_terms(size, exponent):
        return sum(
            prod(pt[[*members]] / pt.sum())
            * prod(np.linalg.norm(points[i] - points[j]) for i, j in combinations(members, 2))
            ** exponent
            for members in combinations(range(7), size)
        )

    expected = []
    for exponent in (0.5, 1, 2):
        pairs, triples = 2 * sum_terms(2, exponent), 6 * sum_terms(3, exponent)
        expected += [pairs, triples / pairs**3, triples / pairs**2]
    summaries = compute_observables(pt[None], wrapped[None], has_azimuth=True).summaries
    np.testing.assert_allclose(summaries[0, -9:].reshape(3, 3).T.ravel(), expected, rtol=1e-4)
