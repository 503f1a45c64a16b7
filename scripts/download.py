"""Fetch a dataset into the cache, and write a receipt.

The file itself is no output, since Snakemake deletes a job's outputs whenever it reruns it.
"""

import sys
from pathlib import Path

from job_context import outputs, params, terminal

from seplimit.io.download import fetch_file
from seplimit.utils.serialization import write_json

sys.stderr = terminal  # for the progress bar
fetch_file(params.urls, params.sha256, params.rows, Path(params.cache))
write_json(outputs.receipt, {key: params[key] for key in ("urls", "sha256", "rows", "cache")})
