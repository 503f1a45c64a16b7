"""Train and evaluate the paper's networks."""

from job_context import inputs, outputs, params, write_measurements

from seplimit.learners.paper_mlp.training import configure_device
from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.jobs.networks import measure_networks
from seplimit.utils.serialization import write_arrays

configure_device(params.device)
rows, arrays = measure_networks(EventStore(**inputs), params.steps, params.seed)
write_arrays(outputs.arrays, arrays)
write_measurements("networks", rows=rows)
