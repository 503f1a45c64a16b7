"""The scan against the exact likelihood ratio."""

import numpy as np
import pytest
from helpers import make_shifted_gaussians
from scipy.special import expit
from sklearn.metrics import log_loss

from seplimit import scan


@pytest.mark.parametrize(
    ("mode", "baselines"),
    [("order", [[], [0], [0, 1]]), ("alone", [[], [], []]), ("without", [[1, 2], [0, 2], [0, 1]])],
)
def test_scan_measures_added_information(mode, baselines):
    shifts = np.array([1, 0, 2])
    x, y = make_shifted_gaussians(4000, shifts)

    def compute_exact_information(columns):
        log_ratio = (shifts * (x - shifts / 2)).iloc[:, columns].sum(axis=1)
        return 1 - log_loss(y, expit(log_ratio)) / np.log(2)

    rows = scan(x, y, mode=mode).rows
    for column, (row, baseline) in enumerate(zip(rows, baselines, strict=True)):
        with_column = compute_exact_information([*baseline, column])
        expected = with_column - compute_exact_information(baseline)
        assert row["adds"] == pytest.approx(expected, abs=3 * row["adds_error"])
    assert rows[1]["adds_error"] < rows[2]["adds_error"] / 2  # paired, so noise adds little error
