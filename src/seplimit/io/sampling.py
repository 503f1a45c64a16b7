"""Subsampling of a stream of batches in bounded memory, and scaling a sample to the full yields."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from tempfile import SpooledTemporaryFile

import numpy as np
import pandas as pd
import pyarrow as pa

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.labels import compute_signal_mask

MAX_SPOOL_MEMORY_BYTES = 1 << 28


def take_first_rows(batches: Iterable[pa.Table], row_count: int) -> Iterator[pa.Table]:
    """Truncate a stream.

    Parameters
    ----------
    batches
        The stream.
    row_count
        The maximum total number of rows.

    Yields
    ------
    pyarrow.Table
        The leading batches, of which the last may be shortened.
    """
    for batch in batches:
        yield batch.slice(0, row_count)
        row_count -= len(batch)
        if row_count <= 0:
            return


def sample_rows(batches: Iterable[pa.Table], row_count: int, seed: int) -> Iterator[pa.Table]:
    """Draw a uniform sample without replacement: the rows with the lowest random keys.

    Parameters
    ----------
    batches
        The stream. The sample does not depend on the batch sizes.
    row_count
        The maximum sample size.
    seed
        The seed of the keys.

    Yields
    ------
    pyarrow.Table
        The sampled rows of each batch, in their original order.
    """
    rng = np.random.default_rng([seed, row_count])  # differs from a stream that drew the labels
    candidate_keys = [np.empty(0)]
    threshold = 1.0
    batch_count = 0

    def lower_threshold(max_candidate_count: float) -> None:
        nonlocal candidate_keys, threshold
        if sum(map(len, candidate_keys)) > max_candidate_count:
            lowest_keys = np.partition(np.concatenate(candidate_keys), row_count - 1)[:row_count]
            candidate_keys = [lowest_keys]
            threshold = lowest_keys.max()

    with SpooledTemporaryFile(MAX_SPOOL_MEMORY_BYTES) as spool:
        for batch in batches:
            keys = rng.random(len(batch))
            candidate_keys.append(keys[keys <= threshold])
            pickle.dump((candidate_keys[-1], batch.filter(keys <= threshold)), spool)
            batch_count += 1
            lower_threshold(1.2 * row_count)
        lower_threshold(row_count)
        spool.seek(0)
        for _ in range(batch_count):
            keys, batch = pickle.load(spool)
            yield batch.filter(keys <= threshold)


def sum_by_class(
    label_weight_sums: Sequence[Sequence[object]], signal_label: object
) -> tuple[float, float]:
    """Combine the labels' sums of weights into those of the two classes.

    Parameters
    ----------
    label_weight_sums
        Pairs of a label and its sum of weights.
    signal_label
        The label of the signal, or None for the conventional pairs of labels.

    Returns
    -------
    background_sum, signal_sum
        The yields.
    """
    labels, sums = zip(*label_weight_sums, strict=True)
    y = compute_signal_mask(pd.Series(labels), signal_label)
    background_sum, signal_sum = np.bincount(y, np.array(sums), 2).tolist()
    return background_sum, signal_sum


def scale_weights(weights: Floats | None, y: Bools | Ints, class_sums: Sequence[float]) -> Floats:
    """Scale the weights of a sample to the yields of all events.

    Parameters
    ----------
    weights : array of shape (events,) or None
        The sample's weights; None means ones.
    y : array of shape (events,)
        True for signal, or the index of each event's class.
    class_sums
        The yields of background and signal, or of each class.

    Returns
    -------
    array of shape (events,)
        The scaled weights. A class whose sum is not positive is unchanged, so that the analysis
        rejects it.
    """
    weights = np.ones(len(y)) if weights is None else weights
    sums = np.bincount(y, weights, len(class_sums))
    factors = np.divide(class_sums, sums, out=np.ones(len(sums)), where=sums > 0)
    return weights * factors[y.astype(int)]
