"""The rule `limits`: the limit, with its interval."""

from collections.abc import Sequence

from seplimit.data.sample import Sample
from seplimit.estimators.ensemble.cross_fitting import CrossFitter
from seplimit.estimators.ensemble.effort import Effort
from seplimit.estimators.ensemble.extrapolation import estimate_limit
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.learners.base import Device
from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.jobs.common import Measurement, StepSettings, load_step_samples
from seplimit.stats.bounds import max_auc
from seplimit.stats.leakage import find_leaking_columns


def measure_limits(
    store: EventStore,
    steps: Sequence[StepSettings],
    max_events: int,
    last_step: int,
    seed: int,
    effort: Effort,
    device: Device,
) -> list[Measurement]:
    """Estimate the limit at each step.

    Parameters
    ----------
    store, steps
        The job's events and steps.
    max_events
        The size of the subsample.
    last_step
        The number of the study's last step, which gets at least a network's training events.
    seed
        For the subsample and the estimator.
    effort, device
        As for `CrossFitter`.

    Returns
    -------
    list of dict
        One row for each step.
    """
    final_size = max(max_events, *map(len, store.get_subset_indices(is_test=False)))
    index_sets = [store.subsample_indices(size, seed) for size in (max_events, final_size)]
    subsample, final_sample = load_step_samples(store, steps, index_sets)
    rows = []
    for step in steps:
        sample = final_sample if step["number"] == last_step else subsample
        row = measure_limit(sample.select_named_columns(step["variables"]), seed, effort, device)
        rows.append({"step": step["number"], **row, "capped": len(sample.y) < len(store.y)})
    return rows


def measure_limit(sample: Sample, seed: int, effort: Effort, device: Device) -> Measurement:
    """Estimate the limit of one sample on one thread.

    Parameters
    ----------
    sample, seed
        The events, and the estimator's seed.
    effort, device
        As for `CrossFitter`.

    Returns
    -------
    dict
        The estimate. Particles and leaking columns are names, so their wording reruns no job.
    """
    prepared = PreparedSample(sample.group_duplicates(), seed)
    estimate = estimate_limit(CrossFitter(prepared, 1, effort, device), doubling_count=1)
    return {
        "limit": estimate.limit.value,
        "error": estimate.limit.error,
        "low": estimate.low,
        "high": estimate.high,
        "floor": estimate.out_of_fold.floor.value,
        "converged": estimate.converged,
        "max_auc": max_auc(estimate.high),
        "events": len(sample.y),
        "objects": list(prepared.objects),
        "giveaways": list(find_leaking_columns(prepared.sample)),
        "notes": list(prepared.notes),
    }
