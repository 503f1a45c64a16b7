"""Assign a dataset's events to subsets, and to training or test."""

from job_context import inputs, outputs, params

from seplimit.pipeline.event_store import split_dataset
from seplimit.utils.serialization import write_arrays

arrays = split_dataset(
    inputs.events, params.signal_label, params.subset_count, params.seed, params.extra_columns
)
write_arrays(outputs.split, arrays)
