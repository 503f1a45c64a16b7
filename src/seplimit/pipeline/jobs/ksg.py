"""The rule `ksg`: JSD before, by the paper's estimator."""

from collections.abc import Sequence
from typing import Any

from seplimit.data.sample import Sample
from seplimit.estimators.ksg.estimator import estimate_ksg, find_unsupported_input
from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.jobs.common import StepSettings, load_step_samples


def measure_ksg(
    store: EventStore, steps: Sequence[StepSettings], k: int, seed: int
) -> dict[str, Any]:
    """Estimate the JSD on the training events of each subset.

    Parameters
    ----------
    store, steps
        The job's events and steps.
    k, seed
        The estimator's neighbor rank and seed.

    Returns
    -------
    dict
        The `rows` by subset and step, and `notes` on inferred groups, rounding and lists.
    """
    samples = load_step_samples(store, steps, store.get_subset_indices(is_test=False))
    rows = []
    for subset, sample in enumerate(samples, 1):
        for step in steps:
            jsd = estimate_if_supported(sample.select_named_columns(step["variables"]), k, seed)
            rows.append({"step": step["number"], "subset": subset, "jsd_before": jsd})
    notes = [*store.notes, *(note for sample in samples for note in sample.notes)]
    notes += samples[0].describe_summaries("Like the paper's networks, KSG")
    return {"rows": rows, "notes": list(dict.fromkeys(notes))}


def estimate_if_supported(sample: Sample, k: int, seed: int) -> float | None:
    """Run the KSG estimator on one thread.

    Parameters
    ----------
    sample
        The events.
    k, seed
        The estimator's neighbor rank and seed.

    Returns
    -------
    float or None
        The JSD in bits. None for input that the estimator does not support, such as weights.
    """
    return None if find_unsupported_input(sample) else estimate_ksg(sample, k, seed, 1).value
