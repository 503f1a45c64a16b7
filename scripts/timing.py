"""Time the paper's estimator on one core."""

from job_context import inputs, params, write_measurements
from threadpoolctl import threadpool_limits

from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.jobs.timing import measure_timings

with threadpool_limits(1):
    rows = measure_timings(EventStore(**inputs), params.variables, params.k, params.seed)
write_measurements("timing", rows=rows)
