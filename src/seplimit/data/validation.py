"""The limits on the size of a sample and of its classes."""

from collections.abc import Sequence

import numpy as np

from seplimit._typing import Bools, Floats
from seplimit.data.weights import compute_effective_size
from seplimit.errors import InputError, InsufficientEventsError

MIN_CLASS_SIZE = 10  # two events for each of five folds
MIN_EFFECTIVE_SIZE = 2
MAX_VARIABLE_COUNT = 2_000
MAX_EVENT_COUNT = 100_000_000


def check_size(event_count: int, variable_count: int) -> None:
    """Validate the shape of a table of events.

    Parameters
    ----------
    event_count, variable_count
        The numbers of rows and columns.

    Raises
    ------
    InputError
        If either exceeds its maximum.
    """
    if variable_count > MAX_VARIABLE_COUNT:
        raise InputError(
            f"{variable_count:,} variables exceed the maximum of {MAX_VARIABLE_COUNT:,}"
        )
    if event_count > MAX_EVENT_COUNT:
        raise InputError(
            f"{event_count:,} events exceed the maximum of {MAX_EVENT_COUNT:,}; take a sample"
        )


def check_classes(
    y: Bools,
    weights: Floats | None,
    description: str = "events",
    min_class_size: int = MIN_CLASS_SIZE,
) -> None:
    """Validate the size and the total weight of both classes.

    Parameters
    ----------
    y, weights
        The signal mask, and the event weights if any.
    description
        What the error message calls the rows.
    min_class_size
        The minimum number of events of non-zero weight in each class.

    Raises
    ------
    InputError
        If a class is too small, or its weights have no positive sum or too small an effective size.
    """
    counted = y if weights is None else y[weights != 0]
    signal_count = int(np.count_nonzero(counted))
    description += " of non-zero weight" if len(counted) < len(y) else ""
    check_class_sizes([signal_count, len(counted) - signal_count], description, min_class_size)
    if weights is None:
        return
    min_effective_size = min(MIN_EFFECTIVE_SIZE, min_class_size / 2)
    for name, class_weights in (("signal", weights[y]), ("background", weights[~y])):
        if (total := class_weights.sum()) <= 0:
            raise InputError(f"the {name} weights sum to {total:.4g}; expected a positive sum")
        if (effective_size := compute_effective_size(class_weights)) < min_effective_size:
            raise InputError(
                f"`weights`: the effective sample size of class {name!r} is "
                f"{effective_size:.2f}; expected at least {min_effective_size}"
            )


def check_class_sizes(counts: Sequence[int], description: str, min_class_size: int) -> None:
    """Validate the number of events in both classes.

    Parameters
    ----------
    counts
        The numbers of signal and of background events.
    description, min_class_size
        As for `check_classes`.

    Raises
    ------
    InsufficientEventsError
        If a class is too small.
    """
    if min(counts) < min_class_size:
        raise InsufficientEventsError(
            f"found {counts[0]:,} signal and {counts[1]:,} background {description}; "
            f"each class needs at least {min_class_size}"
        )
