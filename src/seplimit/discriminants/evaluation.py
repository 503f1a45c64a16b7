"""Train several discriminants, and score each on test events."""

import time
from collections import ChainMap
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from joblib import delayed

from seplimit.data.sample import Sample
from seplimit.discriminants import METHODS, Discriminant
from seplimit.learners.base import TrainingSet
from seplimit.stats.jsd import estimate_score_jsd
from seplimit.stats.roc import estimate_auc
from seplimit.utils.parallel import limit_native_threads, run_parallel
from seplimit.utils.progress import track_progress

MAX_TEST_EVENTS = 50_000  # enough for errors of 0.004 bit; the kernel methods predict slowly


class MethodRow(TypedDict):
    """The test performance of one method.

    Attributes
    ----------
    method
        The key in `METHODS`.
    jsd_after, error
        The JSD of the score and its standard error, in bits.
    auc, auc_error
        The area under the ROC curve and its standard error.
    seconds
        The training time.
    events, capped
        The number of training events, and whether more were available.
    """

    method: str
    jsd_after: float
    error: float
    auc: float
    auc_error: float
    seconds: float
    events: int
    capped: bool


def evaluate_methods(
    train: Sample,
    test: Sample,
    methods: Sequence[str],
    seed: int,
    process_count: int = 1,
    labels: tuple[Any, Any] = (False, True),
) -> tuple[list[MethodRow], dict[str, Discriminant]]:
    """Train each method on one thread, so that the times are comparable, and score it.

    Parameters
    ----------
    train, test
        Disjoint events. At most `MAX_TEST_EVENTS` of `test` are used.
    methods
        Keys of `METHODS`.
    seed
        Seeds the subsampling and the models.
    process_count
        The number of methods to train at the same time.
    labels
        The labels of background and signal, which the models predict.

    Returns
    -------
    rows : list of MethodRow
        The results, in the order of `methods`.
    models : dict
        The fitted models, by key.
    """
    splitter = test.make_splitter(np.random.default_rng(seed))
    test = test.select_rows(splitter.subsample_indices(MAX_TEST_EVENTS))
    training = TrainingSet.from_arrays(train.x, train.y, train.weights, train.groups, seed)
    # The networks form the first task, so that TensorFlow is imported once, while others train.
    # The lecture's first methods are the quickest. They run last, so that workers finish together.
    networks = [method for method in methods if METHODS[method].REQUIRES_TENSORFLOW]
    tasks = [networks, *([method] for method in reversed(methods) if method not in networks)]
    calls = (delayed(_run_task)(task, training, test, seed, labels) for task in tasks)
    results = ChainMap(*track_progress(run_parallel(calls, process_count), "methods", len(tasks)))
    rows = [results[method][0] for method in methods]
    return rows, {method: results[method][1] for method in methods}


def _run_task(
    methods: Sequence[str], training: TrainingSet, test: Sample, seed: int, labels: tuple[Any, Any]
) -> dict[str, tuple[MethodRow, Discriminant]]:
    results = {}
    for method in methods:
        model = METHODS[method](seed=seed)
        if model.REQUIRES_TENSORFLOW:  # import it before the timer starts
            import seplimit.learners.paper_mlp.training  # noqa: F401
        with limit_native_threads():
            start = time.perf_counter()
            model.fit_encoded(training, test.encoding, labels)
            seconds = time.perf_counter() - start
            scored = model.predict_logits(test.x), test.y, test.balanced_weights, test.groups
            jsd, auc = estimate_score_jsd(*scored), estimate_auc(*scored)
        row = MethodRow(
            method=method,
            jsd_after=jsd.value,
            error=jsd.error,
            auc=auc.value,
            auc_error=auc.error,
            seconds=seconds,
            events=model.events_,
            capped=model.events_ < len(training.y),
        )
        results[method] = row, model
    return results
