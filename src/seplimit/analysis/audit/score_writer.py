"""Save the stack's out-of-fold score of each event, with the event's origin."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from seplimit._typing import Bools, Floats
from seplimit.analysis.audit.records import STACK_NAME
from seplimit.errors import InputError
from seplimit.io.reader import Events
from seplimit.io.score_column import write_score_column
from seplimit.reporting.escaping import escape_spreadsheet
from seplimit.utils.atomic import write_atomically

BASKET_ENTRY_COUNT = 1 << 20


def write_scores(path: str | Path, origins: pd.DataFrame, y: Bools, logits: Floats) -> None:
    """Write one row for each event, atomically.

    Parameters
    ----------
    path
        The destination, which ends in .csv, .csv.gz or .parquet.
    origins
        The columns `file` and `entry`.
    y, logits : array of shape (events,)
        The labels, and the stack's logits.
    """
    table = origins.assign(label=y.astype(int), **{STACK_NAME: logits})
    suffix = Path(path).suffix.lower()
    with write_atomically(path) as temporary_path:
        if suffix == ".parquet":
            table.to_parquet(temporary_path, index=False)
            return
        table["file"] = table["file"].astype("category").map(escape_spreadsheet, na_action="ignore")
        with pa.output_stream(temporary_path, "gzip" if suffix == ".gz" else None) as stream:
            csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), stream)


def write_friend_scores(path: str | Path, events: Events, logits: Floats) -> None:
    """Write a friend tree for the chain of the input files, atomically.

    Parameters
    ----------
    path
        The destination. It gets one entry for each entry of `events.sources`, in their order.
    events
        The result of `read_events`. An entry that is not among them gets NaN.
    logits : array of shape (events,)
        The stack's logits.
    """
    write_score_column(path, _iterate_entry_scores(events, logits))


def _iterate_entry_scores(events: Events, logits: Floats) -> Iterator[Floats]:
    """Yield bounded batches, since a sample may come from more entries than fit in memory."""
    start = 0
    for source in events.sources:  # their kept events are consecutive
        entries = events.entry[start : start + source.kept]
        values = logits[start : start + source.kept]
        start += source.kept
        if (np.diff(entries) <= 0).any():
            raise InputError(f"{source.file} is an input twice, so no friend tree can match it")
        for first_entry in range(0, source.read, BASKET_ENTRY_COUNT):
            scores = np.full(min(BASKET_ENTRY_COUNT, source.read - first_entry), np.nan)
            is_inside = (entries >= first_entry) & (entries < first_entry + len(scores))
            scores[entries[is_inside] - first_entry] = values[is_inside]
            yield scores
