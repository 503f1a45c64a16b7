"""The selected events of all input files, as one stream of batches."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from seplimit.data.labels import compute_selection_mask, normalize_label
from seplimit.data.structs import count_list_levels
from seplimit.data.validation import check_size
from seplimit.errors import InputError, UnknownNameError, format_name_list
from seplimit.io.batch_builder import BatchBuilder
from seplimit.io.column_selection import ColumnSelection
from seplimit.io.input_files import InputFiles
from seplimit.io.options import ReadOptions, to_list
from seplimit.io.reserved_columns import LABEL_COLUMN, WEIGHT_COLUMN
from seplimit.io.sampling import sample_rows
from seplimit.io.size_limit import check_read_size
from seplimit.io.summary import SourceSummary, StreamSummary
from seplimit.io.table_source import TableSource
from seplimit.utils.progress import track_progress

MAX_FILE_NOTE_COUNT = 5  # each of a thousand files may have a note on its title line


class EventStream:
    """An iterable of batches with the variables, spectators, scores and reserved columns.

    Construction validates every name, and reads only what the default variables depend on.

    Parameters
    ----------
    options
        The events and columns to read.
    table
        An open table to read in place of the files of `options`.
    memory_limit
        The bytes that are available to a consumer that keeps all events.
    keep_float32
        As for `BatchBuilder`. The type of a column may then differ between files.

    Attributes
    ----------
    variables, spectators, scores, column_names
        The names of the variables, of the spectators, of the scores, and of all three.
    class_scores
        The element of `scores` for each key, if `options.score` is a mapping.
    class_order
        The classes whose order the options state: those in `classes`, the flags, or the files.
    class_by_spec, class_by_file
        The class name of each file specification, and of each file that has been read.
    seen_labels
        The labels that have been read, also those left out, if `options` selects some of them.
    list_types
        The Arrow type of each variable that is a list: that of the first file, in every batch.
    selected_count
        The number of events before sampling, once the stream has been read.
    label_weight_sums
        Each label with its sum of weights before sampling; empty unless `options.events` is set.

    Raises
    ------
    InputError
        If a file cannot be opened, a name is unknown, or the data are too large.
    """

    def __init__(
        self,
        options: ReadOptions,
        table: TableSource | None = None,
        *,
        memory_limit: float = math.inf,
        keep_float32: bool = False,
    ) -> None:
        self._options = options
        self._memory_limit = memory_limit
        self._inputs = InputFiles(options, table)
        selection = ColumnSelection(options, self._inputs, memory_limit)
        self.variables = selection.variables
        self.scores = selection.scores
        self.spectators = selection.spectators
        self.column_names = self.variables + self.spectators + self.scores
        self.class_scores = selection.class_scores
        self.class_by_spec = self._inputs.class_by_spec
        self.class_by_file: dict[str, str] = {}
        file_classes = self.class_by_spec.values() if options.label is None else ()
        self.class_order = to_list(options.classes) or [*selection.flags, *file_classes]
        self.seen_labels = set[object]()
        self.selected_count = 0
        self.label_weight_sums: list[tuple[object, float]] = []
        self._summary = StreamSummary(options)
        self._notes = selection.notes
        self._file_notes: list[str] = []

        sources = self._inputs.representatives
        check_size(0, len(self.column_names))
        if not options.is_filtered:
            check_read_size(sum(source.table.row_count or 0 for source in sources))
        self._make_builder = partial(
            BatchBuilder,
            options,
            self.variables,
            self.scores,
            spectators=self.spectators,
            keep_float32=keep_float32,
        )
        # Binding the expressions validates them, so every representative gets a builder.
        builders = list(map(self._make_builder, sources))
        self._has_weights = any(builder.has_weights for builder in builders)
        self.list_types = builders[0].list_types
        self._is_exhausted = False

    @property
    def notes(self) -> list[str]:
        """Sentences on omitted or suspicious input; complete once the stream has been read."""
        file_notes = self._file_notes[:MAX_FILE_NOTE_COUNT]
        if omitted_count := len(self._file_notes) - len(file_notes):
            file_notes.append(f"{omitted_count:,} more notes are like these.")
        return [*self._inputs.notes, *self._notes, *file_notes, *self._summary.notes]

    @property
    def sources(self) -> list[SourceSummary]:
        """The totals of each file that has been read."""
        return self._summary.sources

    def is_weighted(self) -> bool:
        """Determine whether any event has a weight.

        Any tree may have a weight of its own, so a call before reading opens every file.

        Returns
        -------
        bool
            False if the weight column is all ones.
        """
        if self._has_weights or self._is_exhausted:
            return self._has_weights
        return any(source.weight_factor != 1 for source in self._inputs)

    def __iter__(self) -> Iterator[pa.Table]:
        """Read the files.

        Yields
        ------
        pyarrow.Table
            The next events, all from one file.
        """
        batches = self._read_batches()
        if self._options.events is not None:
            batches = sample_rows(batches, self._options.events, self._options.seed)
        event_count = byte_count = 0
        for batch in batches:
            event_count += len(batch)
            byte_count += max(batch.nbytes, 8 * len(batch) * batch.num_columns)  # as float64
            check_read_size(event_count, byte_count, self._memory_limit)
            self._summary.add_kept_events(batch, is_weighted=self._has_weights)
            yield batch

    def _check_nesting(self, builder: BatchBuilder, table_name: str) -> None:
        for name in self.list_types | builder.list_types:
            depths = [
                count_list_levels(types.get(name))
                for types in (self.list_types, builder.list_types)
            ]
            if depths[0] != depths[1]:
                first_name = self._inputs.representatives[0].table.name
                raise InputError(
                    f"the variable {name!r} is a list of depth {depths[0]} in {first_name}, but of "
                    f"depth {depths[1]} in {table_name} (0 is one value per event)"
                )

    def _check_selected_labels(self) -> None:
        """Raise for a selected label that no event has."""
        options = self._options
        if backgrounds := to_list(options.background_label):
            compute_selection_mask(
                pd.Series([*self.seen_labels]), options.signal_label, backgrounds
            )
        spellings = {normalize_label(label): label for label in self.seen_labels}
        for label in to_list(options.classes):
            if normalize_label(label) not in spellings:
                names = (name if isinstance(name, str) else key for key, name in spellings.items())
                raise UnknownNameError("class", label, sorted(names), "`classes`")

    def _read_batches(self) -> Iterator[pa.Table]:
        options = self._options
        weight_sums = defaultdict[object, float](float)
        tree_weights = []
        read_count = passed_count = unflagged_count = 0
        for source in self._inputs:
            table = source.table
            self.class_by_file[table.name] = source.class_name
            builder = self._make_builder(source)
            self._has_weights |= builder.has_weights
            self._check_nesting(builder, table.name)
            batches = table.read_batches(builder.input_columns)
            for batch in track_progress(batches, f"reading {table.name}"):
                events = builder.build_batch(batch)
                for name, list_type in self.list_types.items():
                    lists = events[name].cast(list_type, safe=False)
                    events = events.set_column(self.variables.index(name), name, lists)
                self.selected_count += len(events)
                if options.events is not None:
                    labels = events[LABEL_COLUMN].combine_chunks().dictionary_encode()
                    sums = np.bincount(labels.indices.to_numpy(), events[WEIGHT_COLUMN].to_numpy())
                    for label, weight_sum in zip(labels.dictionary.to_pylist(), sums, strict=True):
                        weight_sums[label] += float(weight_sum)
                yield events
            self._summary.add_read_count(table.name, source.role, builder.read_count)
            self._file_notes += dict.fromkeys(table.notes)  # the preview may have read it too
            if table.weight != 1:
                tree_weights.append(f"{table.name} {table.weight:g}")
            read_count += builder.read_count
            passed_count += builder.passed_count
            unflagged_count += builder.unflagged_count
            self.seen_labels |= builder.seen_labels
        self._is_exhausted = True
        self.label_weight_sums = list(weight_sums.items())
        if not read_count:
            raise InputError(f"{table.name} has no events")
        if not passed_count:
            raise InputError(f"no event passes the cut {str(options.cut)[:200]!r}")
        if unflagged_count == passed_count:
            raise InputError(f"no event has a flag of `label={options.label!r}` set")
        self._check_selected_labels()
        if options.cut:
            self._notes.append(f"The cut kept {passed_count:,} of {read_count:,} events.")
        if unflagged_count:
            self._notes.append(f"Left out {unflagged_count:,} events with no flag of `label` set.")
        if tree_weights:
            self._notes.append(f"Applied the trees' own weights: {format_name_list(tree_weights)}.")
