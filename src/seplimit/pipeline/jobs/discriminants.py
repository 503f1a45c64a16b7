"""The rule `discriminants`: the classic methods, and the data for the lecture's figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from seplimit._typing import Floats
from seplimit.data.sample import Sample
from seplimit.discriminants import Discriminant, RandomGridSearch, RuleFit, posterior
from seplimit.discriminants.base import NEGATIVE_WEIGHTS_NOTE
from seplimit.discriminants.evaluation import MAX_TEST_EVENTS, evaluate_methods
from seplimit.learners.paper_mlp.settings import TrainingSettings
from seplimit.learners.paper_mlp.training import train_networks
from seplimit.pipeline.event_store import EventStore
from seplimit.synthetic import hzz

PLOTTED_EVENT_COUNT = 1200  # of each class
GRID_STEP_GEV = 0.5


def compare_discriminants(
    store: EventStore, variables: Sequence[str], methods: Sequence[str], is_lecture: bool, seed: int
) -> dict[str, Any]:
    """Train each method on the training events, and evaluate it on the test events.

    Parameters
    ----------
    store, variables
        The study's events and variables.
    methods
        Keys of `seplimit.discriminants.METHODS`.
    is_lecture
        Whether to add the data for the lecture's figures.
    seed
        For the subsamples and the methods.

    Returns
    -------
    dict
        The `rows` by method and the `notes`, with the `cuts` and `rules` of the methods that
        have them.
    """
    is_training = ~store.is_test
    training_indices = store.subsample_indices(Discriminant.DEFAULT_MAX_EVENTS, seed, is_training)
    test_indices = store.subsample_indices(MAX_TEST_EVENTS, seed, store.is_test)
    samples = store.load_samples(variables, [training_indices, test_indices])
    training, test = (sample.drop_zero_weights() for sample in samples)
    rows, models = evaluate_methods(training, test, methods, seed)
    for row in rows:
        row["capped"] |= bool(len(training_indices) < np.count_nonzero(is_training))
    is_signed = training.weights is not None and training.weights.min() < 0
    notes = [NEGATIVE_WEIGHTS_NOTE] * bool(is_signed) + training.describe_summaries("Each method")
    result: dict[str, Any] = {"rows": rows, "notes": notes}
    if is_lecture:
        result |= _compute_boundaries(models, test)
        result["posteriors"] = _compare_posteriors(store, test, seed)
    if isinstance(grid_search := models.get("rgs"), RandomGridSearch):
        result["cuts"] = grid_search.cuts_.to_dict("list")
        result["cloud"] = grid_search.cloud_.round(4) if is_lecture else []
    if isinstance(rule_fit := models.get("rulefit"), RuleFit):
        result["rules"] = rule_fit.rules_.to_dict("list")
    return result


def _compute_boundaries(models: dict[str, Discriminant], test: Sample) -> dict[str, Any]:
    """Evaluate each method and the exact discriminant on a grid of both masses."""
    minima = (hzz.MIN_Z1_MASS, hzz.MIN_MASS)
    axes = [np.arange(minimum, hzz.MAX_MASS, GRID_STEP_GEV) + 0.1 for minimum in minima]
    grid = pd.DataFrame(np.reshape(np.meshgrid(*axes), (2, -1)).T, columns=test.names)
    outputs = {method: model.predict_proba(grid)[:, 1] for method, model in models.items()}
    outputs["exact"] = hzz.FourLeptons().compute_discriminant(grid.to_numpy())
    return {
        "axes": axes,
        "d": {key: values.round(3).reshape(len(axes[1]), -1) for key, values in outputs.items()},
        "events": [test.x[mask][:PLOTTED_EVENT_COUNT].round(2) for mask in (test.y, ~test.y)],
        "roc": hzz.FourLeptons().compute_roc()[:, ::10].round(5),
    }


def _compare_posteriors(store: EventStore, test: Sample, seed: int) -> Floats:
    """Return the exact posterior, and a network's fit to unbalanced labels by squared loss."""
    indices = np.flatnonzero(~store.is_test)[: Discriminant.DEFAULT_MAX_EVENTS]
    settings = TrainingSettings(hidden=(20, 12), epochs=40, loss="squared", balance=False)
    [network] = train_networks(
        store.load_samples([*map(str, test.names)], [indices]), settings, seed
    )
    x = np.random.default_rng(seed).permutation(test.x)[: 4 * PLOTTED_EVENT_COUNT]
    exact = posterior(np.nan_to_num(hzz.FourLeptons().compute_discriminant(x)), hzz.SIGNAL_PRIOR)
    return np.round([exact, expit(network.predict_logits(x))], 4)
