"""The rule `timing`: the run time of the paper's estimator on one core, for Table I."""

import time
from collections.abc import Sequence

import numpy as np

from seplimit.data.sample import Sample
from seplimit.estimators.ksg.estimator import estimate_ksg, find_unsupported_input
from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.jobs.common import Measurement

VARIABLE_COUNTS = (1, 2, 5, 10)
EVENT_COUNTS = (100_000, 1_000_000)


def measure_timings(
    store: EventStore, variables: Sequence[str], k: int, seed: int
) -> list[Measurement]:
    """Time the estimator at the paper's sizes, or at the dataset's where that is smaller.

    Parameters
    ----------
    store, variables
        The events, and the variables in the order in which they are added.
    k, seed
        The estimator's neighbor rank and seed.

    Returns
    -------
    list of dict
        One row for each shape. `seconds` is None for input that the estimator does not support.
    """
    event_counts = sorted({min(count, len(store.y)) for count in EVENT_COUNTS})
    indices = np.random.default_rng(seed).permutation(len(store.y))[: event_counts[-1]]
    [pool] = store.load_samples(variables[: VARIABLE_COUNTS[-1]], [indices])
    rows = []
    for variable_count in (count for count in VARIABLE_COUNTS if count <= len(variables)):
        sample = pool.select_columns(range(variable_count))
        for event_count in event_counts:
            seconds = None
            if not find_unsupported_input(sample):
                x = np.ascontiguousarray(sample.x[:event_count])
                y = sample.y[:event_count]
                if event_count == event_counts[0]:
                    estimate_ksg(Sample.from_arrays(x, y), k, seed, 1)  # compiles the search
                start = time.perf_counter()
                estimate_ksg(Sample.from_arrays(x, y), k, seed, 1)
                seconds = time.perf_counter() - start
            rows.append({"variables": variable_count, "events": event_count, "seconds": seconds})
    return rows
