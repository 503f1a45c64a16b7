"""The rule `growth`: KSG, the networks and the limit at smaller sample sizes."""

import math
from dataclasses import replace

import numpy as np

from seplimit.estimators.ensemble.effort import Effort
from seplimit.learners.base import Device
from seplimit.learners.paper_mlp.settings import TrainingSettings
from seplimit.learners.paper_mlp.training import train_networks
from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.jobs.common import Measurement, StepSettings
from seplimit.pipeline.jobs.ksg import estimate_if_supported
from seplimit.pipeline.jobs.limits import measure_limit
from seplimit.stats.jsd import estimate_score_jsd

SIZE_RATIO = 4  # between consecutive sizes, so that all smaller ones cost a third of the first
SIZE_COUNT = 3
MIN_CLASS_SIZE = 250  # fewer events give only noise
MAX_SAMPLE_SIZE = 50_000  # more would slow the whole run
MAX_REPEAT_COUNT = 4  # on disjoint events
MAX_EPOCHS = 100  # with early stopping; more would only overfit such small samples


def scan_sample_sizes(
    store: EventStore, step: StepSettings, k: int, seed: int
) -> list[Measurement]:
    """Repeat KSG and the networks of one step on samples of decreasing size.

    Parameters
    ----------
    store, step
        The study's events and its last step.
    k, seed
        The KSG estimator's neighbor rank, and the seed of everything.

    Returns
    -------
    list of dict
        One row for each estimate, with the number of `events` that it was fitted to.
    """
    pool_indices = store.subsample_indices(MAX_REPEAT_COUNT * MAX_SAMPLE_SIZE, seed, ~store.is_test)
    test_indices = store.subsample_indices(MAX_SAMPLE_SIZE, seed, store.is_test)
    pool, test = store.load_samples(step["variables"], [pool_indices, test_indices])
    splitter = pool.make_splitter(np.random.default_rng(seed))
    settings = TrainingSettings(**step["training"])
    epoch_count = min(settings.epochs, MAX_EPOCHS)
    settings = replace(settings, epochs=epoch_count, patience=TrainingSettings.patience)

    rows: list[Measurement] = []
    for power in range(SIZE_COUNT):
        fold_count = math.ceil(len(pool.y) / MAX_SAMPLE_SIZE) * SIZE_RATIO**power
        if np.bincount(pool.y).min() / fold_count < MIN_CLASS_SIZE:
            break
        folds = splitter.assign_folds(fold_count)
        size = len(pool.y) // fold_count
        samples = [pool.select_rows(folds == i) for i in range(min(fold_count, MAX_REPEAT_COUNT))]
        networks = train_networks(samples, settings, (seed, size))
        for sample, network in zip(samples, networks, strict=True):
            scores = network.predict_logits(test.x)
            jsd_after = estimate_score_jsd(scores, test.y, test.balanced_weights, test.groups).value
            jsd_before = estimate_if_supported(sample, k, seed)
            rows.append({"events": size, "jsd_before": jsd_before, "jsd_after": jsd_after})
    return rows


def scan_limit_sizes(
    store: EventStore,
    step: StepSettings,
    max_events: int,
    seed: int,
    effort: Effort,
    device: Device,
) -> list[Measurement]:
    """Repeat the limit of one step on samples of decreasing size.

    Parameters
    ----------
    store, step
        The study's events and its last step.
    max_events
        The sample size of the study's own limit.
    seed, effort, device
        As for `measure_limit`.

    Returns
    -------
    list of dict
        One row for each size.
    """
    rows = []
    for power in range(1, SIZE_COUNT + 1):
        if (size := min(len(store.y), max_events) // SIZE_RATIO**power) >= 2 * MIN_CLASS_SIZE:
            [sample] = store.load_samples(step["variables"], [store.subsample_indices(size, seed)])
            rows.append(measure_limit(sample, seed, effort, device))
    return rows
