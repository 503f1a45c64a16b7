"""Estimate the JSD as the KSG mutual information between the variables and the class."""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.duplicates import find_exact_duplicates
from seplimit.data.groups import find_first_indices, merge_groups
from seplimit.data.sample import Sample
from seplimit.data.validation import check_classes
from seplimit.errors import InputError, InsufficientEventsError, check_seed
from seplimit.estimators.ksg import validate_k

QUANTILE_EVENT_COUNT = 500  # used to estimate each column's center and spread
MAX_ABS_VALUE = 1e100  # its square is still finite
OUTLIER_THRESHOLD = 1e6  # distance from the center, in spreads, above which a value is an outlier
OUTLIER_REPLACEMENT = 3.0  # distance, in spreads, to which an outlier is moved
SCALING_EVENT_COUNT = 1000  # as in the authors' code
DISTANCE_BATCH_SIZE = 64  # rows of the distance matrix that fit in the CPU cache
JITTER_BATCH_SIZE = 8192  # likewise, of a column
PREFIX_ROW_COUNT = 64  # enough to distinguish nearly any two columns
JITTER = 1e-8  # on values between 0 and 1, it breaks ties and changes no other order


class KSGEstimate(NamedTuple):
    """The result of the KSG estimator.

    Attributes
    ----------
    value, error
        The JSD and its standard error, in bits.
    event_count
        The number of independent events, before the classes are balanced.
    """

    value: float
    error: float
    event_count: int


def estimate_ksg(sample: Sample, k: int, seed: int, thread_count: int) -> KSGEstimate:
    """Estimate the JSD with the class balancing and the scaling of Carrara and Ernst.

    Parameters
    ----------
    sample
        The events. One random row represents each group and each set of exact duplicates.
    k
        The rank of the neighbor that sets each event's radius.
    seed
        Seeds the subsampling and the jitter.
    thread_count
        The number of threads of the neighbor search.

    Returns
    -------
    KSGEstimate
        The JSD, its error and the event count.

    Raises
    ------
    InputError
        If the sample has event weights or non-finite values.
    InsufficientEventsError
        If a class has at most `k` events.
    """
    # Numba is slow to import.
    from seplimit.estimators.ksg.input_kernels import inspect_rows
    from seplimit.estimators.ksg.neighbor_search import count_other_class_neighbors

    k = validate_k(k)
    check_seed(seed)
    x = np.ascontiguousarray(sample.x)
    max_abs, may_have_duplicates = inspect_rows(x)
    is_plain = sample.weights is None and np.isfinite(max_abs)
    if not is_plain and (unsupported := find_unsupported_input(sample)):
        raise InputError(f"`method='ksg'` does not support {unsupported}; use the default method")
    duplicates = find_exact_duplicates(x, sample.y) if may_have_duplicates else None
    if (groups := merge_groups(sample.groups, duplicates)) is not None:
        permutation = np.random.default_rng(seed).permutation(len(groups))
        sample = sample.select_rows(np.sort(permutation[find_first_indices(groups[permutation])]))
        check_classes(sample.y, None, "independent events")
        x, max_abs = sample.x, np.abs(sample.x).max()

    rng = np.random.default_rng(seed)
    x, y = balance_classes(_drop_redundant_columns(_clip_outliers(x, max_abs)), sample.y, rng)
    if len(y) // 2 <= k:
        raise InsufficientEventsError(
            f"`k={k}` requires more than {k} events per class, got {len(y) // 2}"
        )
    if x.shape[1] == 0:
        return KSGEstimate(0.0, 0.0, len(sample.y))
    counts = count_other_class_neighbors(scale_features(x, rng, copy=False), y, k, thread_count)
    return KSGEstimate(*compute_jsd_from_counts(counts, k), len(sample.y))


def find_unsupported_input(sample: Sample) -> str | None:
    """Find the property of a sample that prevents a KSG estimate.

    Parameters
    ----------
    sample
        The events.

    Returns
    -------
    str or None
        A noun phrase for an error message, or None if the sample is supported.
    """
    # The classes are balanced, so a weight that is constant within each class has no effect.
    weights = sample.weights
    if weights is not None and (np.ptp(weights[sample.y]) or np.ptp(weights[~sample.y])):
        return "event weights"
    if not np.isfinite(sample.x).all():
        name = sample.names[int(np.isfinite(sample.x).all(axis=0).argmin())]
        return f"missing or infinite values (found in column {name!r})"
    return None


def balance_classes(x: Floats, y: Bools, rng: np.random.Generator) -> tuple[Floats, Bools]:
    """Subsample the majority class to the size of the minority class.

    Parameters
    ----------
    x, y
        The features and the labels.
    rng
        Selects the rows to drop.

    Returns
    -------
    tuple of arrays
        A column-major copy of the remaining rows of `x`, and their labels, in the original order.
    """
    from seplimit.estimators.ksg.input_kernels import drop_class_rows

    signal_excess = 2 * int(np.count_nonzero(y)) - len(y)
    majority_count = (len(y) + abs(signal_excess)) // 2
    dropped_ranks = rng.choice(majority_count, abs(signal_excess), replace=False)
    return drop_class_rows(x, y, signal_excess > 0, dropped_ranks)


def scale_features(x: Floats, rng: np.random.Generator, *, copy: bool = True) -> Floats:
    """Apply a z-score and a sigmoid, then equalize the RMS offsets to the nearest neighbor.

    Parameters
    ----------
    x : array of shape (events, variables)
        Finite values.
    rng
        Draws the events that set the offsets, and the jitter that breaks ties.
    copy
        If False, a column-major `x` is overwritten.

    Returns
    -------
    array of shape (events, variables)
        The scaled values, in column-major order.
    """
    from seplimit.estimators.ksg.input_kernels import apply_sigmoid

    x = np.array(x, float, order="F", copy=copy or None)  # NumPy is slow along short rows
    for column in x.T:  # which stays in the CPU cache
        column -= column.mean()
        apply_sigmoid(column, np.sqrt(np.einsum("i,i", column, column) / len(x)) or 1.0)
    indices = rng.choice(len(x), min(len(x), SCALING_EVENT_COUNT), replace=False)
    for column, offset in zip(x.T, _compute_neighbor_offsets(x[indices]), strict=True):
        for start in range(0, len(x), JITTER_BATCH_SIZE):
            values = column[start : start + JITTER_BATCH_SIZE]
            values += JITTER * rng.random(len(values))
            values /= offset
    return x


def compute_jsd_from_counts(counts: Ints, k: int) -> tuple[float, float]:
    """Evaluate the first KSG estimator for two classes of equal size.

    Parameters
    ----------
    counts : array of shape (events,)
        The number of neighbors of the other class within each event's radius.
    k
        The rank of the neighbor that set the radii.

    Returns
    -------
    tuple of float
        The JSD and its standard error, in bits.
    """
    event_count = len(counts)
    frequencies = np.bincount(counts) / event_count
    constant = digamma(event_count) - digamma(event_count / 2) + digamma(k)
    terms = (constant - digamma(k + np.arange(len(frequencies)))) / np.log(2)
    jsd = frequencies @ terms
    # The terms of neighbors are correlated, which about doubles the variance over repeated draws.
    return float(jsd), float(np.sqrt(2 * frequencies @ (terms - jsd) ** 2 / event_count))


def _clip_outliers(x: Floats, max_abs: float) -> Floats:
    """Protect the z-score against extreme outliers, overflow and underflow."""
    # The division by 4 prevents overflow in the differences.
    subsample = np.sort(x[:: len(x) // QUANTILE_EVENT_COUNT + 1], axis=0) / 4
    low, centers, high = subsample[(np.array([0.02, 0.5, 0.98]) * len(subsample)).astype(int)]
    spreads = np.where(high > low, high - low, np.abs(centers) + 1)
    min_spread = max(max_abs / OUTLIER_THRESHOLD, 1 / MAX_ABS_VALUE)
    if max_abs < MAX_ABS_VALUE and spreads.min() > min_spread:
        return x
    with np.errstate(over="ignore"):
        scaled = (x / 4 - centers) / spreads
    is_outlier = np.abs(scaled) > OUTLIER_THRESHOLD
    return np.where(is_outlier, np.sign(scaled) * OUTLIER_REPLACEMENT, scaled)


def _drop_redundant_columns(x: Floats) -> Floats:
    """Drop constant columns and duplicates of earlier columns."""
    kept_indices: list[int] = []
    prefixes = x[:PREFIX_ROW_COUNT].T
    for index, (column, prefix) in enumerate(zip(x.T, prefixes, strict=True)):
        similar_indices = np.compress((prefixes[kept_indices] == prefix).all(axis=1), kept_indices)
        references = [x[:, similar] for similar in similar_indices]
        references += [column[0]] if (prefix == column[0]).all() else []
        if not any((reference == column).all() for reference in references):
            kept_indices.append(index)
    return x if len(kept_indices) == x.shape[1] else x[:, kept_indices]


def _compute_neighbor_offsets(x: Floats) -> Floats:
    """Return each column's RMS offset between an event and its Euclidean nearest neighbor."""
    if x.shape[1] == 1:
        return np.ones(1)  # the scale of a single column changes no count
    half_squared_norms = np.einsum("ij,ij->i", x, x) / 2
    neighbor_indices = []
    for start in range(0, len(x), DISTANCE_BATCH_SIZE):
        similarities = x[start : start + DISTANCE_BATCH_SIZE] @ x.T
        similarities -= half_squared_norms  # they now decrease with the Euclidean distance
        np.fill_diagonal(similarities[:, start:], -np.inf)
        neighbor_indices.append(similarities.argmax(axis=1))
    offsets = np.sqrt(np.mean((x - x[np.concatenate(neighbor_indices)]) ** 2, axis=0))
    # The offset of a discrete column can be zero. It is replaced by the smallest positive offset.
    return np.where(offsets > 0, offsets, offsets[offsets > 0].min(initial=1.0))
