"""Reading events into memory."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.encoding import parse_column
from seplimit.data.labels import compute_signal_mask, normalize_label
from seplimit.errors import InputError, format_name_list
from seplimit.io.classes import order_classes, resolve_class_scores
from seplimit.io.event_stream import EventStream
from seplimit.io.options import ReadOptions, expand_options, to_list
from seplimit.io.reserved_columns import (
    ENTRY_COLUMN,
    FILE_COLUMN,
    GROUP_COLUMN,
    LABEL_COLUMN,
    WEIGHT_COLUMN,
)
from seplimit.io.sampling import scale_weights, sum_by_class
from seplimit.io.size_limit import SAMPLING_HINT, get_memory_limit
from seplimit.io.summary import SourceSummary
from seplimit.io.table_conversion import (
    concatenate_batches,
    convert_to_classes,
    convert_to_files,
    convert_to_variables,
)


@dataclass(frozen=True)
class Events:
    """Events, their classes, and where they came from.

    Attributes
    ----------
    x
        The variables, the spectators, then the scores. A list has a `pandas.ArrowDtype`.
    y
        True for signal. None if the files have no label, or if the labels are not a conventional
        pair and no `signal_label` was given; `labels` then has the classes.
    weights
        None if the events are unweighted and not a sample.
    groups
        Equal for rows that belong together; None without `group`.
    scores
        The names of the last columns of `x`.
    file, entry
        Each event's file, and its zero-based index in that file.
    notes
        Sentences on the rows and columns that were omitted or rescaled.
    sources
        The event counts and the sum of weights of each file.
    labels
        Each event's class: the value of its label, the name of its flag, or the name of its file.
    spectators
        The names of the columns of `x` that are to be held fixed.
    class_scores
        The element of `scores` for each class, if `score` was a mapping.
    cut, columns
        The options of these names, which a saved model needs in order to read other files.
    """

    x: pd.DataFrame
    y: Bools | None
    weights: Floats | None
    groups: Ints | None
    scores: list[str]
    file: pd.Categorical
    entry: Ints
    notes: list[str] = field(default_factory=list)
    sources: list[SourceSummary] = field(default_factory=list)
    labels: pd.Categorical | None = None
    spectators: list[str] = field(default_factory=list)
    class_scores: dict[Hashable, str] = field(default_factory=dict)
    cut: str | None = None
    columns: list[str] | None = None

    @property
    def variables(self) -> list[str]:
        """The names of the columns of `x` that are neither spectators nor scores."""
        return [name for name in self.x if name not in (*self.spectators, *self.scores)]


@expand_options(ReadOptions)
def read_events(options: ReadOptions) -> Events:
    r"""Read events from text, Parquet, Arrow, NumPy, HDF5 (``FILE:KEY``) or ROOT (``FILE:TREE``).

    A file may also be a pattern, a directory or a URL. Wherever a column is named, an expression
    in the language of ``TTree::Draw`` is accepted too. An option that takes a list also takes one
    value.

    Parameters
    ----------
    options
        Replaced by the fields of `ReadOptions`.

    Returns
    -------
    Events
        The events that pass `cut`, in file order.

    Raises
    ------
    InputError
        If an option is invalid, a name is unknown, a file cannot be read, or memory is too small.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "events.csv")
    ...     _ = path.write_text("met,ht,y\n30,120,1\n20,200,0\n5,50,0\n")
    ...     events = read_events(path, label="y", variables=["met/ht"], cut="ht > 100")
    >>> events.x["met/ht"].tolist(), events.y.tolist(), events.sources[0].read
    ([0.25, 0.1], [True, False], 3)
    """
    try:
        stream = EventStream(options, memory_limit=get_memory_limit(), keep_float32=True)
        return _collect_events(stream, options)
    except MemoryError:
        raise InputError(f"the events do not fit in memory; {SAMPLING_HINT}") from None


def _collect_events(stream: EventStream, options: ReadOptions) -> Events:
    table = concatenate_batches(list(stream))
    x = convert_to_variables(table.select(stream.column_names), stream.list_types)
    for name in (name for name in stream.column_names if table[name].type == pa.string()):
        # Parsing a text column also rejects stray words among numbers.
        if isinstance(values := parse_column(x[name]), np.ndarray):
            x[name] = values
    file = convert_to_files(table[FILE_COLUMN])
    y, labels = _determine_classes(table[LABEL_COLUMN], file, stream, options)
    weights = table[WEIGHT_COLUMN].to_numpy().copy() if stream.is_weighted() else None
    notes = stream.notes
    present = set(map(normalize_label, labels.categories))
    if absent := [str(name) for name in stream.class_order if normalize_label(name) not in present]:
        notes.append(f"No event is left of these classes: {format_name_list(absent)}.")
    if len(x) < stream.selected_count:
        if y is None:
            weights = scale_weights(weights, labels.codes, _sum_by_label(stream, labels.categories))
        else:
            signal_label = None if options.label is None else options.signal_label
            class_sums = sum_by_class(stream.label_weight_sums, signal_label)
            weights = scale_weights(weights, y, class_sums)
        notes.append(
            f"Sampled {len(x):,} of {stream.selected_count:,} events, "
            "and scaled the weights of each class to its yield in all of them."
        )
    groups = None
    if options.group is not None:
        keys = table[GROUP_COLUMN]
        groups = pc.index_in(keys, keys.unique()).to_numpy().astype(np.int64)
    return Events(
        x,
        y,
        weights,
        groups,
        stream.scores,
        file,
        table[ENTRY_COLUMN].to_numpy(),
        notes,
        stream.sources,
        labels=labels,
        spectators=stream.spectators,
        class_scores=_match_class_scores(stream, labels.categories),
        cut=(options.cut or "").strip() or None,
        columns=to_list(options.columns) or None,
    )


def _determine_classes(
    column: pa.ChunkedArray, file: pd.Categorical, stream: EventStream, options: ReadOptions
) -> tuple[Bools | None, pd.Categorical]:
    """Return `Events.y` and `Events.labels`, given the stream's label column."""
    if to_list(options.signal):
        classes = order_classes(
            pd.Series(file.categories.map(stream.class_by_file)), stream.class_order
        )
        y = np.concatenate([chunk.to_numpy() != 0 for chunk in column.chunks])
        return y, classes[file.codes]
    labels = convert_to_classes(column, stream.class_order)
    if options.label is None:
        return None, labels
    try:
        is_signal = compute_signal_mask(pd.Series(labels.categories), options.signal_label)
    except InputError:
        class_options = (options.signal_label, options.signal_weight, options.background_weight)
        if any(option is not None for option in class_options):
            raise
        return None, labels
    return np.isin(labels.codes, np.flatnonzero(is_signal), kind="sort"), labels


def _sum_by_label(stream: EventStream, classes: pd.Index) -> list[float]:
    sums = defaultdict[str, float](float)
    for label, weight_sum in stream.label_weight_sums:
        sums[normalize_label(label)] += weight_sum
    return [sums[normalize_label(name)] for name in classes]


def _match_class_scores(stream: EventStream, classes: pd.Index) -> dict[Hashable, str]:
    """Return the score of each class. That of a class which was left out is no error."""
    if not stream.class_scores:
        return {}
    labels = [*stream.seen_labels, *stream.class_order, *classes]
    columns = resolve_class_scores(stream.class_scores, labels, stream.class_by_spec)
    keys = {name: normalize_label(name) for name in classes.tolist()}
    return {name: columns[key] for name, key in keys.items() if key in columns}
