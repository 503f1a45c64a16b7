"""Z-scores of two weighted samples, against SciPy's exact tests and against simulation."""

import numpy as np
import pytest
from scipy import stats

from seplimit.stats.box_axes import Axis
from seplimit.stats.contrast import Contrast, compute_log_p_value


@pytest.mark.parametrize(
    ("sizes", "counts"),
    [((5000, 5000), (0, 30)), ((5000, 5000), (400, 500)), ((100, 50_000), (6, 20))],
)
def test_fractions_agree_with_fisher_exact_test(sizes, counts):
    y = np.repeat([True, False], sizes)
    mask = np.concatenate([np.arange(size) < n for size, n in zip(sizes, counts, strict=True)])
    table = [counts, np.subtract(sizes, counts)]
    tail = min(stats.fisher_exact(table, alternative=side).pvalue for side in ("less", "greater"))
    z_score = Contrast.from_arrays(y, None, None, []).compare_fractions(mask)
    assert 0.95 < z_score / stats.norm.isf(tail) < 1.01  # the continuity correction is cautious


def test_means_agree_with_t_test():
    y = np.arange(2000) < 1000
    values = np.random.default_rng(0).normal(0.1 * y)
    z_scores, _ = Contrast.from_arrays(y, None, None, []).compare_means(values[:, None])
    assert z_scores[0] == pytest.approx(stats.ttest_ind(values[y], values[~y]).statistic, rel=0.01)


def test_grouped_duplicates_count_once():
    y = np.arange(400) < 150
    values = np.random.default_rng(0).normal(0.3 * y)
    z_scores = []
    for rows, groups in ((np.arange(400), None), (np.arange(2000) // 5,) * 2):
        contrast = Contrast.from_arrays(y[rows], None, groups, [])
        mean_z_score = contrast.compare_means(values[rows, None])[0][0]
        z_scores.append([mean_z_score, contrast.compare_fractions(values[rows] > 1)])
    assert z_scores[1] == pytest.approx(z_scores[0], rel=1e-4)


def test_groups_in_both_samples_give_paired_test():
    first, differences = np.random.default_rng(0).normal([[0], [0.01]], [[1], [0.1]], (2, 1000))
    contrast = Contrast.from_arrays(np.arange(2000) < 1000, None, np.arange(2000) % 1000, [])
    z_scores, _ = contrast.compare_means(np.append(first + differences, first)[:, None])
    assert z_scores[0] == pytest.approx(stats.ttest_1samp(differences, 0).statistic, rel=0.02)


def test_tail_of_rare_heavy_events_is_not_significant():
    """The reweighted sample expects about one event in a tail where the other has 23."""
    rng = np.random.default_rng(0)
    y = np.arange(2000) < 1000
    empty_count = 0
    for _ in range(40):
        values = rng.normal(1.0 * ~y)
        axes = [Axis.from_values(0, values, False)]
        contrast = Contrast.from_arrays(y, np.where(y, 1, np.exp(-values)), None, axes)
        empty_count += values[~y].min() > -2
        assert contrast.compare_fractions(values < -2) < 3.5
    assert empty_count > 5


def test_negative_weights_give_unit_variance():
    rng = np.random.default_rng(0)
    y = np.arange(1000) < 500
    weights = np.where(~y & (rng.random(1000) < 0.25), -1.0, 1.0)
    z_scores, _ = Contrast.from_arrays(y, weights, None, []).compare_means(rng.random((1000, 1000)))
    assert z_scores.std() == pytest.approx(1, abs=0.08)


def test_log_p_value_does_not_underflow():
    assert compute_log_p_value(-1.96) == pytest.approx(np.log(0.05), abs=1e-3)
    assert compute_log_p_value(100) == pytest.approx(-5000, abs=6)
