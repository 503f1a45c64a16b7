"""Load the events of a study's analysis from a converted dataset."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from seplimit._typing import Bools, Ints
from seplimit.data.labels import compute_signal_mask, normalize_label
from seplimit.data.splitting import Splitter
from seplimit.io.classes import order_classes, resolve_class_scores
from seplimit.io.reader import Events
from seplimit.io.reserved_columns import (
    ENTRY_COLUMN,
    FILE_COLUMN,
    GROUP_COLUMN,
    LABEL_COLUMN,
    WEIGHT_COLUMN,
)
from seplimit.io.sampling import scale_weights
from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.stored_columns import StoredColumns


class StudyInputs(NamedTuple):
    """The resolved names of a study.

    Attributes
    ----------
    variables, scores, spectators
        Columns or expressions, with patterns expanded.
    class_scores
        For a matrix, the score of each class.
    notes
        Sentences on the columns that its default variables omit.
    """

    variables: list[str]
    scores: list[str]
    spectators: list[str]
    class_scores: dict[str, str]
    notes: list[str]


class ClassNames(NamedTuple):
    """What the conversion of a dataset recorded about its classes.

    Attributes
    ----------
    order, seen, by_spec
        The `class_order`, `seen_labels` and `class_by_spec` of its `EventStream`.
    by_file
        The class of each file of `signal` and `background`. Empty for other datasets.
    are_files
        Whether the files have no label, so that each entry of `path` is a class.
    """

    order: list[str]
    seen: list[str]
    by_spec: dict[str, str]
    by_file: dict[str, str]
    are_files: bool


def load_split_events(store: EventStore, inputs: StudyInputs, max_events: int, seed: int) -> Events:
    """Load a subsample of signal and background, with the groups that the split inferred.

    Parameters
    ----------
    store, inputs
        The dataset, and the columns to load.
    max_events, seed
        The size of the subsample, or 0 for all events, and its seed.

    Returns
    -------
    Events
        With scores, the weights sum to the yields of all the events.
    """
    rows = store.subsample_indices(max_events or len(store.y), seed)
    [sample] = store.load_samples([], [rows])
    weights = store.scale_to_yields(sample) if inputs.scores else sample.weights
    labels = order_classes(store.columns.read_column(LABEL_COLUMN).iloc[rows])
    fields = {"y": sample.y, "weights": weights, "groups": sample.groups, "labels": labels}
    return _build_events(store.columns, inputs, rows, notes=store.notes, **fields)


def load_class_events(
    columns: StoredColumns,
    inputs: StudyInputs,
    max_events: int,
    seed: int,
    names: ClassNames,
    signal_label: Any,
) -> Events:
    """Load a subsample of each class, for an analysis that needs no signal class.

    Parameters
    ----------
    columns, inputs
        The dataset, and the columns to load.
    max_events, seed
        The size of each pair of classes, or 0 for all events, and the seed of the subsample.
    names
        The dataset's classes.
    signal_label
        The class to compare with all others, or None.

    Returns
    -------
    Events
        With the classes that `read_events` gives. Of two files, the first is signal.
    """
    labels, y = _read_classes(columns, names, signal_label)
    groups = None
    if GROUP_COLUMN in columns.names:
        groups = pd.factorize(columns.read_column(GROUP_COLUMN))[0]
    # One order of the groups for all classes, so that a paired comparison keeps its pairs.
    splitter = Splitter.from_labels(np.ones(len(labels), bool), groups, np.random.default_rng(seed))
    class_rows = []
    for code in range(len(labels.categories)):
        rows = np.flatnonzero(labels.codes == code)
        row_count = max_events // 2 or len(rows)
        class_rows.append(rows[splitter.select_rows(rows).subsample_indices(row_count)])
    rows = np.sort(np.concatenate(class_rows))
    is_weighted = WEIGHT_COLUMN in columns.names
    weights = columns.read_column(WEIGHT_COLUMN).to_numpy() if is_weighted else None
    if len(rows) < len(labels):  # so that classes which are pooled keep their proportions
        weights = np.ones(len(labels)) if weights is None else weights
        totals = np.bincount(labels.codes, weights).tolist()
        weights = scale_weights(weights[rows], labels.codes[rows], totals)
    groups = None if groups is None else groups[rows]
    y = None if y is None else y[rows]
    fields = {"y": y, "weights": weights, "groups": groups, "labels": labels[rows]}
    known_labels = [*names.seen, *names.order, *labels.categories]
    scores = resolve_class_scores(inputs.class_scores, known_labels, names.by_spec)
    keys = set(map(normalize_label, labels.categories))
    class_scores = {key: column for key, column in scores.items() if key in keys}
    return _build_events(columns, inputs, rows, class_scores=class_scores, **fields)


def _read_classes(
    columns: StoredColumns, names: ClassNames, signal_label: Any
) -> tuple[pd.Categorical, Bools | None]:
    """Return each event's class, and whether it is signal if that is known."""
    column = columns.read_column(LABEL_COLUMN)
    if names.by_file:
        file_classes = columns.read_column(FILE_COLUMN).map(names.by_file)
        return order_classes(file_classes, names.order), compute_signal_mask(column)
    labels = order_classes(column, names.order)
    if names.are_files:
        return labels, labels.codes == 0
    return labels, None if signal_label is None else compute_signal_mask(column, signal_label)


def _build_events(columns: StoredColumns, inputs: StudyInputs, rows: Ints, **fields: Any) -> Events:
    x = columns.read_frame([*inputs.variables, *inputs.spectators], rows)
    origins = columns.read_frame([FILE_COLUMN, ENTRY_COLUMN], rows)
    return Events(
        x.join(columns.read_frame(inputs.scores, rows, "score")),
        scores=inputs.scores,
        spectators=inputs.spectators,
        file=pd.Categorical(origins[FILE_COLUMN]),
        entry=origins[ENTRY_COLUMN].to_numpy(),
        **fields,
    )
