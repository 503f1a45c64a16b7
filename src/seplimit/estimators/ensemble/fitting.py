"""What a worker runs: fit a base learner on the training folds, and predict the held-out fold."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from seplimit._typing import Floats, Ints
from seplimit.learners.base import Device, Learner, Model, TrainingSet
from seplimit.learners.nn.network import Network, NetworkModel
from seplimit.learners.nn.training import train_networks
from seplimit.utils.parallel import limit_native_threads


class FitArguments(NamedTuple):
    """The inputs of one fit.

    Attributes
    ----------
    learner
        The base learner, with its capacity.
    x
        The features of all rows. Workers share them through a memory map.
    training
        The training set, whose `x` holds indices into the rows.
    test_rows
        Indices of the rows to predict.
    rng
        The learner's source of randomness.
    replica_count
        How many times a network is trained.
    """

    learner: Learner
    x: Floats
    training: TrainingSet
    test_rows: Ints
    rng: np.random.Generator
    replica_count: int


class FitResult(NamedTuple):
    """The result of a `FitTask`.

    Attributes
    ----------
    model
        The fitted base learner.
    logits : array of shape (rows of the fold, outputs)
        Its out-of-fold predictions.
    seconds
        The wall time of fitting and predicting, measured in the worker.
    """

    model: Model
    logits: Floats
    seconds: float


def fit_model(arguments: FitArguments) -> list[FitResult]:
    """Fit a learner that is not a network.

    Parameters
    ----------
    arguments
        The learner and its data.

    Returns
    -------
    list of FitResult
        One result.
    """
    with limit_native_threads():
        start_time = time.perf_counter()
        model = _call_learner(arguments)
        return [FitResult(model, _predict(model, arguments), time.perf_counter() - start_time)]


def fit_networks(*folds: FitArguments, device: Device = "cpu") -> list[FitResult]:
    """Build the networks of one learner for several folds, and train them together.

    Parameters
    ----------
    *folds
        The learner and its data, for each fold.
    device : {"cpu", "gpu"}
        Where to train and predict. The returned models predict on the CPU.

    Returns
    -------
    list of FitResult
        One result for each fold.
    """
    with limit_native_threads(), ThreadPoolExecutor(len(folds)) as executor:
        start_time = time.perf_counter()
        map_folds = executor.map if len(folds) > 1 else map
        replicas: list[list[list[Network]]] = [[] for _ in folds]
        for _ in range(folds[0].replica_count):
            jobs = list(map_folds(_call_learner, folds))
            networks = iter(train_networks([*chain.from_iterable(jobs)], device))
            for fold_replicas, fold_jobs in zip(replicas, jobs, strict=True):
                fold_replicas.append(list(islice(networks, len(fold_jobs))))
        logits = list(map_folds(_predict, [NetworkModel(fold, device) for fold in replicas], folds))
        seconds = (time.perf_counter() - start_time) / len(folds)
        return [
            FitResult(NetworkModel(fold_replicas), fold_logits, seconds)
            for fold_replicas, fold_logits in zip(replicas, logits, strict=True)
        ]


def _call_learner(arguments: FitArguments) -> Any:
    training = arguments.training
    return arguments.learner(training.replace_features(arguments.x[training.x]), arguments.rng)


def _predict(model: Model, arguments: FitArguments) -> Floats:
    logits = model.predict_logits(arguments.x[arguments.test_rows])
    return np.atleast_2d(logits).T.astype(np.float32)
