"""Backfitting and the greedy search, on a known additive model."""

import numpy as np
from scipy.special import expit

from seplimit.learners.additive import backfit_logits, select_features_greedily
from seplimit.learners.base import TrainingSet

EVENT_COUNT = 8000
COLUMNS = list(np.random.default_rng(0).integers(0, 4, (20, EVENT_COUNT)))
TRUE_LOGITS = 0.8 * (COLUMNS[7] - 1.5) + 0.5 * (-1) ** COLUMNS[2]
LABELS = np.random.default_rng(1).random(EVENT_COUNT) < expit(TRUE_LOGITS)
TRAINING = TrainingSet.from_arrays(np.arange(EVENT_COUNT), LABELS, None, None, 0)


def select_columns(logits, **options):
    settings = {"bin_counts": [4] * 20, "max_step_count": 6, "min_statistic": 20}
    return select_features_greedily(logits, COLUMNS, TRAINING, **settings, **options)[0]


def test_backfitting_recovers_additive_logits():
    logits = backfit_logits(np.zeros(EVENT_COUNT), [COLUMNS[2], COLUMNS[7]], TRAINING)
    assert np.sqrt(np.mean((logits - TRUE_LOGITS) ** 2)) < 0.15  # the statistical error is 0.07


def test_search_selects_informative_columns_by_strength():
    assert select_columns(np.zeros(EVENT_COUNT)) == [7, 2]
    assert select_columns(TRUE_LOGITS) == []


def test_selection_factors_reorder_columns():
    factors = np.where(np.arange(20) == 7, 0.1, 1)
    assert select_columns(np.zeros(EVENT_COUNT), selection_factors=factors) == [2, 7]


def test_rejected_column_is_not_offered_again():
    offered = []

    def reject_column(index):
        offered.append(index)
        return np.zeros(EVENT_COUNT)

    select_columns(np.zeros(EVENT_COUNT), refit=reject_column)
    assert offered == [7, 2]
