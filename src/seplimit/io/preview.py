"""A small sample of each class, from which the roles of columns are inferred."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from seplimit._typing import Floats
from seplimit.data.encoding import parse_numbers_or_booleans
from seplimit.io.batch_builder import bind_roles, list_input_columns
from seplimit.io.input_files import InputFiles, InputTable
from seplimit.io.options import ReadOptions
from seplimit.io.size_limit import check_read_size
from seplimit.io.table_source import ENTRY_COLUMN

FIRST_BATCH_ROW_COUNT = 1000  # sampled from each class
LATER_BATCH_ROW_COUNT = 50
MAX_LABEL_COUNT = 100
MAX_SORTED_LABEL_CHANGES = 10
MIN_EVENT_BYTES = 32
WORD_CODE_PREFIX = "__code__"
INDEX_NAMES = ("label", "file")


def read_preview(
    inputs: InputFiles, options: ReadOptions, names: Sequence[str], memory_limit: float
) -> pd.DataFrame:
    """Sample the first batch of each representative table, or every batch if sorted by label.

    Parameters
    ----------
    inputs
        The input tables. Only files are sampled, because a download must have the same variables
        before and after it is fetched.
    options
        The label.
    names
        Scalar columns that every table has.
    memory_limit
        The bytes that the events may take. A read that would be refused is not sampled to its end.

    Returns
    -------
    DataFrame
        The columns `names` as floats, with NaN for words. A text column also has a code of each
        word, under its name after `WORD_CODE_PREFIX`. The rows are in file order, and indexed by
        ``label`` (the file's role or class if there is no label column) and ``file``.
    """
    sources = inputs.representatives if inputs.has_files else []
    sample_batches = partial(_sample_batches, options, names, memory_limit)
    samples = [sample for source in sources for sample in islice(sample_batches(source), 1)]
    if not samples:
        index = pd.MultiIndex.from_arrays([[], []], names=INDEX_NAMES)
        return pd.DataFrame(np.empty((0, len(names))), index, list(names))
    if options.label is not None and _may_miss_classes(samples[0]):
        samples = [sample for source in inputs for sample in sample_batches(source)]
    return pd.concat(samples)


def _may_miss_classes(sample: pd.DataFrame) -> bool:
    """Return whether the labels are sorted, and some column could be a flag of a later class."""
    label_changes = np.count_nonzero(np.diff(sample.index.codes[0]))
    values = np.abs(sample.to_numpy())
    is_candidate = np.isin(values, (0, 1)).all(axis=0) | (values == values[:1]).all(axis=0)
    return bool(label_changes <= MAX_SORTED_LABEL_CHANGES and is_candidate.any())


def _sample_batches(
    options: ReadOptions, names: Sequence[str], memory_limit: float, source: InputTable
) -> Iterator[pd.DataFrame]:
    table = source.table
    label = bind_roles(source, options).label
    columns = [table.resolve_column(name) for name in names]
    row_count = FIRST_BATCH_ROW_COUNT
    read_count = 0
    file_label = source.class_name if source.role == "unlabelled" else source.role
    for batch in table.read_batches(list(dict.fromkeys(columns + list_input_columns([label])))):
        batch = batch.append_column(ENTRY_COLUMN, [read_count + np.arange(len(batch))])
        read_count += len(batch)
        if not options.is_filtered:  # each event has a label, a weight, an entry and a variable
            check_read_size(read_count, read_count * MIN_EVENT_BYTES, memory_limit)
        labels = np.asarray(label.evaluate(batch)) if label else np.full(len(batch), file_label)
        codes, values = pd.factorize(labels)
        if not len(values):
            continue
        classes = (np.flatnonzero(codes == code) for code in range(len(values[:MAX_LABEL_COUNT])))
        indices = np.sort(np.concatenate([rows[:: 1 + len(rows) // row_count] for rows in classes]))
        batch = batch.take(indices)
        index = [labels[indices], np.full(len(indices), table.name)]
        numbers = {}
        for name, column in zip(names, columns, strict=True):
            numbers[name] = _convert_to_floats(batch[column])
            if batch[column].type == pa.string() and np.isnan(numbers[name]).all():
                numbers[WORD_CODE_PREFIX + name] = _encode_words(batch[column])
        yield pd.DataFrame(numbers, pd.MultiIndex.from_arrays(index, names=INDEX_NAMES))
        row_count = LATER_BATCH_ROW_COUNT


def _encode_words(column: pa.ChunkedArray) -> Floats:
    """Hash words to six-digit numbers, which are equal in all batches and look like no count."""
    return 1e5 + pd.util.hash_array(column.fill_null("").to_numpy()) % 900_000


def _convert_to_floats(column: pa.ChunkedArray) -> Floats:
    if column.type == pa.string():
        return parse_numbers_or_booleans(column.to_pandas())[0]
    return column.cast(pa.float64(), safe=False).to_numpy()
