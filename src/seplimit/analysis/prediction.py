"""Scoring files with a saved model, in bounded memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

import numpy as np

from seplimit._typing import Floats
from seplimit.errors import InputError, UnknownNameError, format_name_list
from seplimit.export.saved_model import SavedModel
from seplimit.io.batch_builder import BatchBuilder
from seplimit.io.column_selection import ColumnSelection
from seplimit.io.input_files import InputFiles, InputTable
from seplimit.io.options import ReadOptions
from seplimit.io.read_errors import EmptyFileError
from seplimit.io.score_column import write_score_column
from seplimit.io.table_conversion import convert_to_variables
from seplimit.io.table_source import ENTRY_COLUMN
from seplimit.utils.progress import make_progress_bar


class FileCounts(TypedDict):
    """The entries of one input table.

    Attributes
    ----------
    file
        Its name.
    read, scored
        The number of its entries, and of those that passed the cut.
    """

    file: str
    read: int
    scored: int


@dataclass
class PredictionSummary:
    """What was written for the input files.

    Attributes
    ----------
    files
        The counts of each table, in the output's order.
    notes
        Sentences on skipped files and rows.
    """

    files: list[FileCounts] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def predict_files(model: SavedModel, options: ReadOptions, path: str | Path) -> PredictionSummary:
    """Write the model's log-odds for every entry of the input files.

    Parameters
    ----------
    model
        The classifier.
    options
        The files, with their `friend`, `columns` and `cut`. Its `variables`, if any, stand for the
        model's, in their order.
    path
        As for `write_score_column`. An entry that fails the cut gets NaN.

    Returns
    -------
    PredictionSummary
        The counts of each file.

    Raises
    ------
    InputError
        If a file lacks a column that the model or the cut needs, or cannot be read.
    """
    try:
        inputs = InputFiles(options)
    except EmptyFileError as error:  # the friend of an empty tree is an empty tree
        write_score_column(path, [])
        return PredictionSummary(notes=[f"{error}."])
    names = model.variables
    if options.variables:
        names = ColumnSelection(options, inputs, math.inf).variables
    if len(names) != len(model.variables):
        raise InputError(
            f"`variables` names {len(names)} columns, but the model takes "
            f"{len(model.variables)}: {format_name_list(model.variables)}"
        )
    for source in inputs.representatives:  # finds a missing column before any work
        _bind_inputs(options, names, source)
    summary = PredictionSummary()

    def iterate_scores() -> Iterator[Floats]:
        for source in inputs:
            builder = _bind_inputs(options, names, source)
            yield from _score_table(model, names, source, builder)
            summary.files.append(
                FileCounts(
                    file=source.table.name, read=builder.read_count, scored=builder.passed_count
                )
            )
            summary.notes += source.table.notes

    write_score_column(path, iterate_scores())
    summary.notes = list(dict.fromkeys([*inputs.notes, *summary.notes]))
    return summary


def _bind_inputs(options: ReadOptions, names: Sequence[str], source: InputTable) -> BatchBuilder:
    try:
        return BatchBuilder(options, names, [], source, keep_float32=True)
    except UnknownNameError as error:
        raise InputError(
            f"the model needs a column that is missing (`friend` adds columns, and `variables` or "
            f"`cut` replaces the model's): {error}"
        ) from None


def _score_table(
    model: SavedModel, names: Sequence[str], source: InputTable, builder: BatchBuilder
) -> Iterator[Floats]:
    table = source.table
    description = f"scoring {table.name}"
    with make_progress_bar(description, table.row_count, unit=" events", unit_scale=True) as bar:
        for batch in table.read_batches(builder.input_columns):
            first_entry = builder.read_count
            events = builder.build_batch(batch)
            columns = events.select(names).rename_columns(model.variables)
            scores = np.full(len(batch), np.nan)
            if len(events):
                x = convert_to_variables(columns, builder.list_types)
                indices = events[ENTRY_COLUMN].to_numpy() - first_entry
                try:
                    scores[indices] = model.decision_function(x)
                except InputError as error:  # which counts the events of `x`
                    location = f"{table.name}, in the selected events from entry {first_entry:,}"
                    raise InputError(f"{location}: {error}") from None
            bar.update(len(batch))
            yield scores
