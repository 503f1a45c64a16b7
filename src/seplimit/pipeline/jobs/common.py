"""Types and loading that the jobs share.

Each step has its own seed, so that its results do not depend on the other steps of its job.
"""

from collections.abc import Sequence
from typing import Any, TypedDict

from seplimit._typing import Ints
from seplimit.data.sample import Sample
from seplimit.pipeline.event_store import EventStore

type Measurement = dict[str, Any]  # one row of a job's JSON file


class StepSettings(TypedDict, total=False):
    """The fields of a `plan.Step` that a job depends on.

    Attributes
    ----------
    number, variables
        The step's position, from 1, and its input variables.
    training
        The keywords of `TrainingSettings`, only where networks are trained.
    """

    number: int
    variables: list[str]
    training: dict[str, Any]


def load_step_samples(
    store: EventStore, steps: Sequence[StepSettings], index_sets: Sequence[Ints]
) -> list[Sample]:
    """Load every variable that one of the steps needs.

    Parameters
    ----------
    store, steps
        The job's events and steps.
    index_sets
        The rows of each sample.

    Returns
    -------
    list of Sample
        One for each set of rows.
    """
    variables = {name: None for step in steps for name in step["variables"]}
    return store.load_samples(list(variables), index_sets)
