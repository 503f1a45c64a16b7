"""Estimate the limit of every pair among several classes."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import delayed
from numpy.typing import ArrayLike

from seplimit._typing import Floats, Ints
from seplimit.analysis.audit.metrics import ClassifierMetrics, select_working_points
from seplimit.analysis.audit.records import STACK_NAME
from seplimit.analysis.audit.verdict import decide_verdict
from seplimit.analysis.matrix.class_scores import extract_log_scores
from seplimit.analysis.matrix.result import JSDMatrix, PairRow, format_pair
from seplimit.analysis.result import collect_common_fields
from seplimit.data.conversion import TableLike, convert_to_column, convert_to_frame
from seplimit.data.event_arrays import ColumnRole
from seplimit.data.groups import encode_groups
from seplimit.data.labels import MAX_CLASS_COUNT, encode_classes
from seplimit.data.sample import Sample
from seplimit.data.validation import MIN_CLASS_SIZE
from seplimit.data.weights import parse_weights
from seplimit.errors import InputError, InsufficientEventsError, format_name_list
from seplimit.estimators.ensemble.cross_fitting import MIN_ROWS_FOR_MULTIPROCESSING, CrossFitter
from seplimit.estimators.ensemble.effort import Effort
from seplimit.estimators.ensemble.extrapolation import LimitEstimate, estimate_limit
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.learners.base import Device
from seplimit.utils.parallel import limit_native_threads, resolve_thread_count, run_parallel
from seplimit.utils.progress import track_progress

RATIO_NAME = "the scores' ratio"
MIN_PAIRS_PER_PROCESS = 2  # with fewer, a process would idle during the last pair


class _Pair(NamedTuple):
    """The events of two classes, of which `first` is the signal."""

    first: Hashable
    second: Hashable
    x: pd.DataFrame
    y: ArrayLike
    weights: Floats | None
    groups: Ints | None
    log_ratio: Floats | None


def compute_jsd_matrix(
    x: TableLike,
    y: ArrayLike,
    scores: Mapping[Any, Hashable | ArrayLike] | ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    effort: Effort = "normal",
    device: Device = "cpu",
    threads: int | None = None,
    seed: int = 0,
) -> JSDMatrix:
    """Estimate the limit of every pair of classes, and judge a multi-class classifier on each.

    Parameters
    ----------
    x, weights, groups, effort, device, threads, seed
        As for :func:`seplimit.jsd_before`.
    y : array of shape (events,), or table of shape (events, classes)
        The labels of 2 to 20 classes, or one flag for each class.
    scores : dict, or array of shape (events, classes), optional
        A classifier's output for each class, on events that it was not trained on: probabilities,
        or logits if they take negative values. A dict maps each label to an array, or to a column
        of `x`, which is then no variable. The columns of an array follow the flags, or else the
        sorted labels, as those of scikit-learn's ``predict_proba`` do.

    Returns
    -------
    JSDMatrix
        One row for each pair, with the values that `jsd_before` and `audit` give for it.

    Raises
    ------
    InputError
        If the events, the scores or a parameter are invalid, or there are too many classes.

    Examples
    --------
    >>> y = np.arange(3000) % 3
    >>> matrix = compute_jsd_matrix(np.random.default_rng(0).normal(2 * y), y)
    >>> [(row["first"], row["second"], round(row["value"], 1)) for row in matrix.rows]
    [(0, 1, 0.5), (0, 2, 0.9), (1, 2, 0.5)]
    """
    thread_count = resolve_thread_count(threads)
    index = x.index if isinstance(x, pd.Series | pd.DataFrame) else None
    frame = convert_to_frame(x)
    has_flags = np.ndim(y) == 2 and np.shape(y)[1] > 1
    column = _convert_flags(y) if has_flags else y
    labels = encode_classes(convert_to_column(column, "labels", len(frame), index))
    _check_classes(labels)
    classes = labels.categories.tolist()
    log_scores = {}
    notes: list[str] = []
    if scores is not None:
        # scikit-learn's order, in which upper case comes first, and "10" before "2".
        order = classes if has_flags else sorted(classes, key=lambda c: (isinstance(c, str), c))
        frame, values, notes = extract_log_scores(frame, scores, order, index)
        log_scores = dict(zip(order, values.T, strict=True))
    if weights is not None:  # validated here, so that an error has the event's index in `x`
        weights = parse_weights(convert_to_column(weights, "weights", len(frame), index))
    if groups is not None:
        groups = encode_groups(convert_to_column(groups, "groups", len(frame), index))

    # Whole pairs keep the workers busier than the fits of one pair do.
    pair_count = len(classes) * (len(classes) - 1) // 2
    is_parallel = (
        device == "cpu"
        and pair_count >= MIN_PAIRS_PER_PROCESS * thread_count
        and len(frame) * (len(classes) - 1) >= 2 * MIN_ROWS_FOR_MULTIPROCESSING
    )
    options = 1 if is_parallel else thread_count, effort, device, seed
    pairs = _iterate_pairs(frame, labels, weights, groups, log_scores)
    calls = (delayed(_analyze_pair)(pair, *options) for pair in pairs)
    results = run_parallel(calls, thread_count if is_parallel else 1)
    rows, fields = zip(*track_progress(results, "pairs", pair_count), strict=True)
    return JSDMatrix(
        classes,
        list(rows),
        giveaways=tuple(dict.fromkeys(name for item in fields for name in item["giveaways"])),
        objects=tuple(dict.fromkeys(name for item in fields for name in item["objects"])),
        variable_names=fields[0]["variable_names"],
        notes=notes + _merge_notes(rows, [item["notes"] for item in fields]),
    )


def _convert_flags(y: ArrayLike) -> ArrayLike:
    """Return the name of the one column that is 1 in each row, in the columns' order."""
    flags = convert_to_frame(y)
    is_set = (flags == 1).to_numpy(bool, na_value=False)
    if (is_invalid := is_set.sum(axis=1) != 1).any():
        raise InputError(
            f"`y` has {flags.shape[1]} columns, so each event needs a 1 in exactly one of them; "
            f"event {is_invalid.argmax() + 1} has {flags.iloc[is_invalid.argmax()].tolist()}"
        )
    labels = pd.Categorical.from_codes(is_set.argmax(axis=1), flags.columns)
    return pd.Series(labels, flags.index)


def _check_classes(labels: pd.Categorical) -> None:
    if not 2 <= (class_count := len(labels.categories)) <= MAX_CLASS_COUNT:
        raise InputError(
            f"a matrix needs 2 to {MAX_CLASS_COUNT} classes, but the labels have {class_count:,}"
        )
    for label, event_count in labels.value_counts().items():
        if event_count < MIN_CLASS_SIZE:
            raise InsufficientEventsError(
                f"the class {label!r} has {event_count} events; "
                f"each class needs at least {MIN_CLASS_SIZE}"
            )


def _iterate_pairs(
    frame: pd.DataFrame,
    labels: pd.Categorical,
    weights: Floats | None,
    groups: Ints | None,
    log_scores: Mapping[Hashable, Floats],
) -> Iterator[_Pair]:
    for first, second in combinations(labels.categories.tolist(), 2):
        rows = np.flatnonzero(labels.isin([first, second]))
        with np.errstate(invalid="ignore"):  # the ratio 0/0 is undefined
            log_ratio = log_scores[first][rows] - log_scores[second][rows] if log_scores else None
        yield _Pair(
            first,
            second,
            frame.iloc[rows].reset_index(drop=True),
            labels[rows] == first,
            None if weights is None else weights[rows],
            None if groups is None else groups[rows],
            log_ratio,
        )


def _analyze_pair(
    pair: _Pair, thread_count: int, effort: Effort, device: Device, seed: int
) -> tuple[PairRow, dict[str, Any]]:
    """Return the row of a pair, and the fields that every result has."""
    try:
        sample = Sample.from_arrays(pair.x, pair.y, pair.weights, pair.groups).group_duplicates()
    except InputError as error:
        raise InputError(
            f"with {pair.first!r} as signal against {pair.second!r}: {error}"
        ) from None
    if pair.log_ratio is not None:
        sample = sample.add_columns(ColumnRole.SCORE, {RATIO_NAME: pair.log_ratio})
    prepared = PreparedSample(sample, seed)
    estimate = estimate_limit(CrossFitter(prepared, thread_count, effort, device), doubling_count=1)
    row = PairRow(
        first=pair.first,
        second=pair.second,
        value=estimate.limit.value,
        error=estimate.limit.error,
        low=estimate.low,
        high=estimate.high,
        floor=estimate.out_of_fold.floor.value,
        converged=estimate.converged,
        events=len(sample.y),
    )
    notes = prepared.notes
    if pair.log_ratio is not None:
        with limit_native_threads():
            notes += _add_verdict(row, estimate, prepared)
    return row, collect_common_fields(sample, prepared.objects, notes)


def _add_verdict(row: PairRow, estimate: LimitEstimate, prepared: PreparedSample) -> list[str]:
    """Audit the ratio of the scores, add the outcome to `row`, and return the notes."""
    sample = prepared.sample
    ratio = ClassifierMetrics(RATIO_NAME, sample.get_columns(ColumnRole.SCORE)[RATIO_NAME], sample)
    out_of_fold = estimate.out_of_fold
    stack = ClassifierMetrics(STACK_NAME, out_of_fold.logits, sample, out_of_fold.floor)
    points, _ = select_working_points([], ratio.ranking)
    gap = estimate.limit - ratio.jsd
    row["after"] = ratio.jsd.value
    row["after_error"] = ratio.jsd.error
    row["gap"] = gap.value
    row["gap_error"] = gap.error
    row["verdict"] = decide_verdict(ratio, stack, estimate, points, prepared).verdict
    return ratio.notes


def _merge_notes(rows: tuple[PairRow, ...], notes_by_pair: list[list[str]]) -> list[str]:
    """List each note once, with the pairs that it applies to unless it applies to all."""
    pairs_by_note: dict[str, list[str]] = {}
    for row, notes in zip(rows, notes_by_pair, strict=True):
        for note in notes:
            pairs_by_note.setdefault(note, []).append(format_pair(row))
    return [
        note if len(pairs) == len(rows) else f"For {format_name_list(pairs)}: {note}"
        for note, pairs in pairs_by_note.items()
    ]
