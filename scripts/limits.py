"""Estimate the limit at each step."""

from job_context import inputs, params, write_measurements

from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.jobs.limits import measure_limits

settings = {name: params[name] for name in ("max_events", "last_step", "seed", "effort", "device")}
rows = measure_limits(EventStore(**inputs), params.steps, **settings)
write_measurements("limits", rows=rows)
