"""Values near the ends of the range of floats."""

import numpy as np
import pytest
from helpers import assert_within_error, compute_gaussian_jsd, make_shifted_gaussians

from seplimit import InputError, compare, jsd_before


@pytest.mark.parametrize("scale", [1e160, 1e-200, "one outlier"])
def test_ksg_handles_extreme_values(scale):
    x, y = make_shifted_gaussians(3000, [1.5, 0])
    is_outlier = np.arange(3000)[:, None] == [0, -1]
    x = x.mask(is_outlier, 3.4e38) if scale == "one outlier" else x * scale
    assert_within_error(jsd_before(x, y, method="ksg"), compute_gaussian_jsd(1.5))


def test_compare_handles_values_near_largest_float():
    x, y = make_shifted_gaussians(1000, [2])
    with pytest.raises(InputError, match=r"column 'x1'.*1e"):
        compare(x / x.abs().max() * 1.7e308, y, methods=["fisher"])
    x.iloc[::100] = 1.7e308
    rows = compare(x, y, methods=["naive_bayes", "bdt", "kde", "rgs"]).to_frame()
    assert rows["auc"].min() > 0.87
