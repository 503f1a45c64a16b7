"""Estimate JSD before with the paper's estimator."""

from job_context import inputs, params, write_measurements

from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.jobs.ksg import measure_ksg

write_measurements("ksg", **measure_ksg(EventStore(**inputs), params.steps, params.k, params.seed))
