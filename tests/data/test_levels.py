"""Point masses among the levels of a column."""

import numpy as np

from seplimit.data.levels import find_point_masses


def test_point_mass_exceeds_both_fraction_and_median_ratio():
    counts = np.array([0] * 20 + [2] * 10 + [30, 50])
    assert counts[find_point_masses(counts, 0.1)].tolist() == [30, 50]
    assert counts[find_point_masses(counts, 0.4)].tolist() == [50]
    assert counts[find_point_masses(counts, 0.1, 20)].tolist() == [50]
