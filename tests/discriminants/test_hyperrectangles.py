"""The text of a box's cuts."""

import numpy as np
import pytest

from seplimit.discriminants.hyperrectangles import Hyperrectangles


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (12.3456, 45.678, "12.35 <= m <= 45.68"),
        (30.0981, 30.1013, "30.0981 <= m <= 30.1013"),
        (-2.0, -2.0, "m == -2"),
    ],
)
def test_bounds_of_narrow_box_are_distinct(low, high, expected):
    assert Hyperrectangles(np.array([[low]]), np.array([[high]])).format_cuts(["m"]) == [expected]
