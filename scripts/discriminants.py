"""Train and evaluate the classic discriminants."""

from job_context import inputs, params, write_measurements

from seplimit.learners.paper_mlp.training import configure_device
from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.jobs.discriminants import compare_discriminants

configure_device("cpu")
result = compare_discriminants(
    EventStore(**inputs), params.variables, params.methods, params.is_lecture, params.seed
)
write_measurements("discriminants", **result)
