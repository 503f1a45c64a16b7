"""The registered base learners, each on a problem that suits it."""

from types import SimpleNamespace

import numpy as np
import problems
import pytest
from scipy.special import expit, ndtr
from sklearn.metrics import log_loss

from seplimit import jsd_before
from seplimit.data.weights import balance_weights
from seplimit.estimators.ensemble import registry
from seplimit.estimators.ensemble.stacking import StackingModel
from seplimit.learners.base import TrainingSet
from seplimit.learners.nn.network import NetworkModel
from seplimit.learners.nn.training import train_networks
from seplimit.preprocessing.quantile_transform import QuantileTransform

LEARNERS = {learner.name: learner for learner in registry.BASE_LEARNERS}


def compute_information(logits, y):
    return 1 - log_loss(y, expit(logits)) / np.log(2)


@pytest.mark.parametrize(
    ("name", "problem", "column_count"),
    [
        ("Gaussians", "correlations, 8", 8),
        ("Gaussian mixtures", "mixture of 20 + 5 noise", 3),
        ("boosted trees", "tags and sentinels, 4", 4),
        ("tanh network", "rotated XOR, 10", 10),
        ("swish network", "rotated shell, 8", 8),
        ("sine network", "rotated board, 2", 2),
        ("cosine series", "parity of 4 bits + 8", 4),
        ("nearest neighbors", "spiral + 2 noise", 2),
    ],
)
def test_learner_reaches_90_percent_of_true_jsd(name, problem, column_count):
    rng = np.random.default_rng(0)
    train, test = slice(20_000), slice(20_000, None)
    x, y, log_ratio = problems.PROBLEMS[problem](30_000, rng)
    fits = map(QuantileTransform.fit, x.T[:column_count].astype(float))
    x = np.hstack([transform.table[levels] for transform, levels in fits])
    model = LEARNERS[name].fit(TrainingSet.from_arrays(x[train], y[train], None, None, 0), rng)
    if LEARNERS[name].is_network:
        model = NetworkModel([train_networks(model)])
    base_logits = np.atleast_2d(model.predict_logits(x[test])).T
    stacking_model = StackingModel.fit(base_logits, y[test], balance_weights(y[test]))
    information = compute_information(stacking_model.predict_logits(base_logits), y[test])
    assert information > 0.9 * compute_information(log_ratio[test], y[test])


def test_new_entry_joins_ensemble(monkeypatch):
    def fit_square_wave(training, rng):
        return SimpleNamespace(predict_logits=lambda x: np.sign(np.sin(8 * np.pi * ndtr(x[:, 0]))))

    x = np.random.default_rng(0).permutation(1000) / 1000 + 0.0005
    y = np.sin(8 * np.pi * x) > 0
    entries = [LEARNERS["Gaussians"]]
    monkeypatch.setattr(registry, "BASE_LEARNERS", entries)
    assert jsd_before(x, y).floor < 0.2
    entries.append(
        registry.BaseLearner("wave", fit_square_wave, registry.InputKind.ALL, has_capacity=False)
    )
    assert jsd_before(x, y).floor > 0.9
