"""Stack the training events of several networks, so that one compiled loop trains them all."""

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from seplimit._typing import Floats
from seplimit.data.sample import Sample
from seplimit.data.weights import balance_weights, compute_effective_size
from seplimit.learners.paper_mlp.settings import TrainingSettings
from seplimit.preprocessing.merging import merge_duplicates
from seplimit.preprocessing.negative_weights import compute_positive_weights
from seplimit.preprocessing.robust_scaling import RobustScaler

VALIDATION_FRACTION = 0.1
MAX_VALIDATION_EVENTS = 10_000
INPUT_WIDTH_MULTIPLE = 4  # inputs are padded to it, so that a prefix scan compiles few shapes
MAX_SMALL_EVENT_COUNT = 100_000  # of all networks; compiling then costs more than twice the padding


def make_batches(
    samples: Iterable[Sample], settings: TrainingSettings, rng: np.random.Generator
) -> tuple[Floats, Floats, list[RobustScaler], float]:
    """Merge duplicates, then shuffle, scale, split and batch each sample.

    Parameters
    ----------
    samples
        One sample per network.
    settings
        Sets the batch size and the class balance.
    rng
        Shuffles and splits the events.

    Returns
    -------
    training, validation : arrays of shape (batches, networks, inputs + 2, batch size)
        The inputs, the label and the weight. Padding has weight zero.
    scalers : list of RobustScaler
        The transform of each network's inputs.
    effective_size : float
        The smallest effective sample size among the networks.
    """
    scalers, effective_sizes = [], []
    training_tables, validation_tables = list[Floats](), list[Floats]()
    for sample in samples:
        sample = sample.drop_zero_weights()
        if sample.groups is not None:
            weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
            _, weights = merge_duplicates(sample.x, sample.y, weights, sample.groups)
            sample = replace(sample, weights=weights).drop_zero_weights()
        sample = sample.select_rows(rng.permutation(len(sample.y)))
        scalers.append(RobustScaler.fit(sample.x))
        x = scalers[-1].transform(sample.x)
        splitter = sample.make_splitter(rng)
        weights = compute_positive_weights(x, sample.y, sample.balanced_weights, splitter)
        effective_sizes.append(compute_effective_size(weights, sample.groups))
        stride = round(max(1 / VALIDATION_FRACTION, len(x) / MAX_VALIDATION_EVENTS))
        is_validation = splitter.select_fraction(Fraction(1, stride))
        prior = 0.5 if settings.balance else np.average(sample.y, weights=sample.weights)
        for mask, tables in ((~is_validation, training_tables), (is_validation, validation_tables)):
            y = sample.y[mask]
            class_weights = 2 * np.where(y, prior, 1 - prior)
            columns = [x[mask], y, balance_weights(y, weights[mask]) * class_weights * len(y)]
            tables.append(np.column_stack(columns).astype(np.float32))
    batch_size = settings.batch_size or _choose_batch_size(len(training_tables[0]))
    is_small = sum(map(len, training_tables)) <= MAX_SMALL_EVENT_COUNT
    training, validation = (
        _stack_tables(tables, batch_size, INPUT_WIDTH_MULTIPLE * (2 if is_small else 1))
        for tables in (training_tables, validation_tables)
    )
    return training, validation, scalers, min(effective_sizes)


def _choose_batch_size(event_count: int) -> int:
    """Prefer large batches, which are faster and cost no AUC while an epoch has many of them."""
    max_size = 256 if event_count < 100_000 else 512
    return int(np.clip(2 ** round(np.log2(event_count / 64)), 32, max_size))


def _stack_tables(tables: list[Floats], batch_size: int, width_multiple: int) -> Floats:
    """Pad and stack the tables. The list is emptied in the process, to save memory."""
    batch_count = math.ceil(max(map(len, tables)) / batch_size)
    input_count = max(table.shape[1] for table in tables) - 2
    input_count += -input_count % width_multiple
    stacked = np.zeros((batch_count, len(tables), input_count + 2, batch_size), np.float32)
    while tables:
        table = tables.pop()
        padded = np.pad(table, ((0, batch_count * batch_size - len(table)), (0, 0)))
        # This order distributes the padding over the batches.
        batches = padded.reshape(batch_size, batch_count, -1).transpose(1, 2, 0)
        stacked[:, len(tables), : table.shape[1] - 2] = batches[:, :-2]
        stacked[:, len(tables), -2:] = batches[:, -2:]
    return stacked
