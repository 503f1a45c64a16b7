"""The rule `networks`: JSD after and AUC, from one of the paper's networks on each subset."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seplimit.learners.paper_mlp.settings import TrainingSettings
from seplimit.learners.paper_mlp.training import train_networks
from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.jobs.common import Measurement, StepSettings, load_step_samples
from seplimit.stats.jsd import estimate_score_jsd
from seplimit.stats.roc import compute_roc_curve, estimate_auc

SIGNAL_EFFICIENCIES = np.linspace(0, 1, 101)  # at which each ROC curve is stored
ROC_DIGITS = 5  # more than a figure resolves


def measure_networks(
    store: EventStore, steps: Sequence[StepSettings], seed: int
) -> tuple[list[Measurement], dict[str, Any]]:
    """Train a network for each step and subset, and evaluate it on the subset's test events.

    Parameters
    ----------
    store, steps
        The job's events and steps.
    seed
        For the training.

    Returns
    -------
    rows : list of dict
        One row for each step and subset.
    arrays : dict
        Each network's weights, learning curve and test scores.
    """
    test_indices = store.get_subset_indices(is_test=True)
    index_sets = [*store.get_subset_indices(is_test=False), *test_indices]
    loaded = load_step_samples(store, steps, index_sets)
    training_samples, test_samples = loaded[: len(test_indices)], loaded[len(test_indices) :]
    rows = []
    arrays: dict[str, Any] = {}
    for step in steps:
        number = step["number"]
        samples = (sample.select_named_columns(step["variables"]) for sample in training_samples)
        networks = train_networks(samples, TrainingSettings(**step["training"]), (seed, number))
        for subset, (network, test) in enumerate(zip(networks, test_samples, strict=True), 1):
            scores = network.predict_logits(test.select_named_columns(step["variables"]).x)
            weights = test.balanced_weights
            curve = compute_roc_curve(scores, test.y, test.weights)
            rejection = 1 - curve.background_efficiency(SIGNAL_EFFICIENCIES)
            row = {
                "step": number,
                "subset": subset,
                "jsd_after": estimate_score_jsd(scores, test.y, weights, test.groups).value,
                "auc": estimate_auc(scores, test.y, weights).value,
                "epochs": len(network.learning_curve),
                "train_events": len(training_samples[subset - 1].y),
                "test_events": len(test.y),
                "rejection": rejection.round(ROC_DIGITS),
            }
            rows.append(row)
            for key, values in (network.to_arrays() | {"test_scores": scores.astype("f4")}).items():
                arrays[f"step_{number}/subset_{subset}/{key}"] = values
    for subset, indices in enumerate(test_indices, 1):
        arrays[f"subset_{subset}/test_rows"] = indices.astype(np.int32)
        arrays[f"subset_{subset}/test_labels"] = store.y[indices]
    return rows, arrays
