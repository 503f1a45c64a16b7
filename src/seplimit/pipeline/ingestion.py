"""Convert a dataset's files, download or generator to one Parquet file, in bounded memory."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from seplimit.errors import InputError
from seplimit.io.download import find_cached_file, open_download
from seplimit.io.event_stream import EventStream
from seplimit.io.reserved_columns import FILE_COLUMN, WEIGHT_COLUMN
from seplimit.io.sampling import take_first_rows
from seplimit.io.summary import format_sources
from seplimit.io.table_source import TableSource
from seplimit.pipeline.dataset import DatasetConfig
from seplimit.pipeline.event_store import WEIGHT_SUMS_KEY
from seplimit.synthetic import GENERATORS
from seplimit.utils.atomic import write_atomically
from seplimit.utils.serialization import compute_sha256, read_json

GENERATOR_BATCH_SIZE = 100_000
ROW_GROUP_BYTES = 1 << 25
PARQUET_OPTIONS = {"use_dictionary": [FILE_COLUMN], "compression": "lz4"}


def open_dataset(
    dataset: DatasetConfig,
    download_path: Path | None = None,
    sample_download: bool = False,
    **overrides: Any,
) -> EventStream:
    """Open a dataset as a stream of events.

    Parameters
    ----------
    dataset
        The dataset's config.
    download_path
        The cached file of a dataset with `urls`. Without it, the stream has names but no events.
    sample_download
        Whether `events` is a sample of the whole download instead of its first rows.
    **overrides
        Fields of `ReadOptions` that replace the dataset's.

    Returns
    -------
    EventStream
        The unread stream.
    """
    options = dataset.to_read_options(**overrides)
    if dataset.path_specs:
        return EventStream(options)
    if dataset.generator:
        table = _open_generator(dataset.generator, dataset.events, options.seed)
    elif download_path:
        table = open_download(download_path, dataset.columns or None)
        if sample_download or not dataset.events:
            return EventStream(options, table)
        table = replace(table, read_batches=partial(_read_first_rows, table, dataset.events))
    else:
        table = TableSource(dataset.urls[0], dataset.columns)
    return EventStream(replace(options, events=None), table)


def convert_dataset(
    dataset: DatasetConfig,
    output_path: str | Path,
    seed: int = 0,
    download_path: Path | None = None,
    *,
    sample_download: bool = False,
    extra_columns: Sequence[str] = (),
    scores: Sequence[str] = (),
) -> dict[str, Any]:
    """Write a dataset's events to Parquet, one row group at a time.

    Parameters
    ----------
    dataset, download_path, sample_download
        As in `open_dataset`.
    output_path
        The Parquet file.
    seed
        For the generator or the sample.
    extra_columns
        Columns or expressions to store besides the dataset's variables.
    scores
        The stored expressions to evaluate as scores.

    Returns
    -------
    dict
        The number of `events`, the `sha256` of each input, the `notes`, the `sources`, and
        the fields of `ClassNames` as `classes`.
    """
    open_stream = partial(open_dataset, dataset, download_path, sample_download, seed=seed)
    stream = open_stream()
    notes = list(stream.notes)
    if extra_columns or scores:
        stream = open_stream(variables=[*stream.variables, *extra_columns], score=scores)
    if stream.list_types and not dataset.variables:  # no note may call these lists left out
        notes = open_stream(exclude=[*dataset.exclude, *stream.list_types]).notes
    unused_columns = [] if stream.is_weighted() else [WEIGHT_COLUMN]
    row_groups = _merge_batches(batch.drop_columns(unused_columns) for batch in stream)
    first = next(row_groups)
    with (
        write_atomically(output_path) as path,
        pq.ParquetWriter(path, first.schema, write_page_checksum=True, **PARQUET_OPTIONS) as writer,
    ):
        for row_group in chain([first], row_groups):
            writer.write_table(row_group)
        writer.add_key_value_metadata({WEIGHT_SUMS_KEY: json.dumps(stream.label_weight_sums)})

    event_count = sum(source.kept for source in stream.sources)
    if dataset.path_specs:
        notes = [f"{line}." for line in format_sources(stream.sources)] + notes
        if event_count < (dataset.events or 0):
            notes += [f"There are {event_count:,} events, fewer than `events: {dataset.events}`."]
    input_paths = [download_path] if download_path else dataset.input_paths
    return {
        "events": event_count,
        "sha256": {str(path): compute_sha256(path) for path in input_paths},
        "notes": list(dict.fromkeys([*notes, *stream.notes])),
        "sources": list(map(asdict, stream.sources)),
        "classes": {
            "order": stream.class_order,
            "seen": sorted(map(str, stream.seen_labels)),
            "by_spec": stream.class_by_spec,
            "by_file": stream.class_by_file if dataset.signal else {},
            "are_files": dataset.label is False,
        },
    }


def find_download(receipt_path: str | Path) -> Path | None:
    """Find the cached file that a receipt of the rule `download` refers to.

    Parameters
    ----------
    receipt_path
        The rule's output.

    Returns
    -------
    Path or None
        None if the receipt or the file is missing or fails to parse.
    """
    with suppress(InputError):
        receipt = read_json(receipt_path)
        cache = Path(receipt["cache"])
        return find_cached_file(receipt["urls"], receipt["sha256"], receipt["rows"], cache)
    return None


def _open_generator(name: str, event_count: int, seed: int) -> TableSource:
    generator = GENERATORS[name]()
    column_names = ["label", *generator.columns]

    def read_batches(requested_columns: Sequence[str]) -> Iterator[pa.Table]:
        rng = np.random.default_rng([seed, *name.encode()])
        for start in range(0, event_count, GENERATOR_BATCH_SIZE):
            x, y = generator.draw_events(min(GENERATOR_BATCH_SIZE, event_count - start), rng)
            yield pa.table([y.astype(float), *x.T], names=column_names).select(requested_columns)

    return TableSource(f"the generator {name}", column_names, read_batches, row_count=event_count)


def _read_first_rows(table: TableSource, count: int, names: Sequence[str]) -> Iterator[pa.Table]:
    read_count = 0
    for batch in take_first_rows(table.read_batches(names), count):
        read_count += len(batch)
        yield batch
    if read_count < count:
        raise InputError(
            f"{table.name} has {read_count:,} events, but the config has `events: {count}`; "
            "if the file is complete, set `events: all`"
        )


def _merge_batches(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Cast the batches to the first one's schema, and concatenate them into row groups."""
    pending: list[pa.Table] = []
    schema = None
    for batch in batches:
        schema = schema or batch.schema
        try:
            pending.append(batch.cast(schema))
        except pa.ArrowInvalid as error:
            name = next(field.name for field in schema if field != batch.schema.field(field.name))
            raise InputError(f"column {name!r} has numbers in one file, text in another") from error
        if sum(table.nbytes for table in pending) > ROW_GROUP_BYTES:
            yield pa.concat_tables(pending)
            pending = []
    if pending:
        yield pa.concat_tables(pending)
