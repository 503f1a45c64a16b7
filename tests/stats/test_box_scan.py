"""Binning, and the scan over boxes."""

import numpy as np
import pytest

from seplimit.stats import box_scan
from seplimit.stats.box_axes import Axis
from seplimit.stats.contrast import Contrast


def test_bins_are_ordered_and_isolate_frequent_values():
    values = np.r_[np.random.default_rng(0).normal(size=900), [0.5] * 80, [np.nan] * 9, np.inf]
    axis = Axis.from_values(0, values, False)
    assert np.array_equal(axis.bins == 0, np.isnan(values))
    assert np.array_equal(axis.bins == axis.bins[900], values == 0.5)
    assert np.all(np.diff(axis.bins[np.argsort(values)[:-9]].astype(int)) >= 0)
    for intervals in (axis.fine_intervals, axis.coarse_intervals):
        assert np.exp(intervals.log_priors).sum() == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize(
    ("columns", "half_width", "max_pair_count"),
    [([2], 0.015, 500), ([1, 4], 0.1, 500), ([0, 3, 5], 0.19, 500), ([1, 4], 0.16, 3)],
)
def test_scan_finds_hole(columns, half_width, max_pair_count, monkeypatch):
    monkeypatch.setattr(box_scan, "MAX_PAIR_COUNT", max_pair_count)
    x = np.random.default_rng(0).random((5000, 6))
    is_in_hole = (np.abs(x[:, columns] - 0.62) < half_width).all(axis=1)
    y = np.arange(5000) % 2 == 0
    x, y, is_in_hole = (array[~(y & is_in_hole)] for array in (x, y, is_in_hole))
    axes = [Axis.from_values(column, values, False) for column, values in enumerate(x.T)]
    contrast = Contrast.from_arrays(y, None, None, axes)
    box = box_scan.scan_boxes(contrast, axes)[0]
    assert box.log_p_value < np.log(1e-4)
    assert sorted(condition.axis.column for condition in box.conditions) == columns
    mask = box_scan.compute_box_mask(box_scan.refine_box(contrast, box.conditions))
    assert np.sum(mask & is_in_hole) > 0.8 * np.sum(mask | is_in_hole)
