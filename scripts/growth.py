"""Repeat a study's estimates at smaller sample sizes."""

from job_context import inputs, params, write_measurements

from seplimit.learners.paper_mlp.training import configure_device
from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.jobs.sample_size_scan import scan_limit_sizes, scan_sample_sizes

store = EventStore(**inputs)
[step] = params.steps
# The limits come first, since JAX would also read the XLA flags that are set for TensorFlow.
rows = scan_limit_sizes(store, step, params.max_events, params.seed, params.effort, params.device)
configure_device("cpu")
rows += scan_sample_sizes(store, step, params.k, params.seed)
write_measurements("growth", rows=rows)
