"""Write a dataset's events to Parquet, and record their origin."""

from job_context import inputs, outputs, params, wildcards

from seplimit.errors import InputError
from seplimit.pipeline.dataset import DatasetConfig
from seplimit.pipeline.ingestion import convert_dataset, find_download
from seplimit.utils.serialization import write_json

dataset = DatasetConfig(**params.dataset)
download_path = find_download(inputs[0]) if dataset.urls else None
if dataset.urls and not download_path:
    raise InputError(f"the cache no longer has {dataset.urls[0]}; run again to download it")
origin = convert_dataset(
    dataset,
    outputs.events,
    params.seed,
    download_path,
    sample_download=params.sample_download,
    extra_columns=params.extra_columns,
    scores=params.scores,
)
write_json(outputs.origin, {"dataset": wildcards.dataset, **origin})
