"""The limit where one class lacks a small region."""

import numpy as np
from helpers import compute_discrete_jsd

from seplimit import jsd_before
from seplimit.data.sample import Sample
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.estimators.ensemble.residual_boxes import estimate_missed_information


def test_interval_holds_jsd_of_hole():
    x = np.random.default_rng(0).random((10_000, 6))
    y = np.arange(len(x)) % 2 == 0
    is_kept = ~(y & (np.abs(x[:, 1] - 0.7) < 0.075) & (np.abs(x[:, 4] - 0.4) < 0.06))
    expected = compute_discrete_jsd(np.array([0.0, 1.0]), np.array([0.018, 0.982]))
    limit = jsd_before(x[is_kept], y[is_kept], effort="low", threads=1)
    assert 0 < limit.low < expected < limit.high < 3 * expected


def test_only_wrong_logits_miss_information():
    y = np.arange(4000) % 3 == 0
    x = np.random.default_rng(0).normal(y[:, None] * [1, 0, 0])
    prepared = PreparedSample(Sample.from_arrays(x, y), 0)
    logits = x[:, 0] - 0.5
    assert estimate_missed_information(prepared, [0, 1, 2], logits).gain == 0
    missed = estimate_missed_information(prepared, [0, 1, 2], logits * (x[:, 0] < 1))
    assert 0 < missed.min_gain < missed.gain < 0.161
