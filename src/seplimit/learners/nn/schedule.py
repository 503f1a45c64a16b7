"""How a network's size and training follow the number of events."""

from typing import NamedTuple

import numpy as np

REFERENCE_EVENT_COUNT = 32_000  # each architecture states its settings for this many events
SIZE_CLASS_RATIO = 8  # so many times the events double the batch, and add a step of width
MIN_BATCH_SIZE = 192
DRAW_COUNT_EXPONENT = 0.8
REDUCED_TRAINING_FACTOR = 0.4  # at a negative capacity
WEIGHT_DECAY_EXPONENT = -0.4  # few events get more decay, in place of early stopping


class TrainingSchedule(NamedTuple):
    """The optimizer's settings. Only `batch_size` affects the compiled program.

    Attributes
    ----------
    step_count, batch_size
        The number and size of the batches.
    learning_rate
        The peak learning rate.
    weight_decay
        The decoupled weight decay, in units of the learning rate.
    """

    step_count: int
    batch_size: int
    learning_rate: float
    weight_decay: float


def get_size_class(event_count: float) -> int:
    """Return the steps of width that a sample's size adds. Few classes mean few compilations.

    Parameters
    ----------
    event_count
        The effective number of training events.

    Returns
    -------
    int
        0 near REFERENCE_EVENT_COUNT, and at least -1.
    """
    return max(-1, round(np.log(event_count / REFERENCE_EVENT_COUNT) / np.log(SIZE_CLASS_RATIO)))


def scale_schedule(
    reference: TrainingSchedule, event_count: float, capacity: int
) -> TrainingSchedule:
    """Adapt a schedule to a sample.

    Parameters
    ----------
    reference
        The schedule for REFERENCE_EVENT_COUNT events and capacity 0.
    event_count
        The effective number of training events.
    capacity
        Each step doubles the training.

    Returns
    -------
    TrainingSchedule
        The schedule for this sample.
    """
    ratio = float(event_count / REFERENCE_EVENT_COUNT)
    draw_count = reference.step_count * reference.batch_size * ratio**DRAW_COUNT_EXPONENT
    size_class = get_size_class(event_count)
    batch_size = reference.batch_size * 2**size_class
    if size_class < 0:
        batch_size = min(MIN_BATCH_SIZE, reference.batch_size // 2)
    draw_count *= 2**capacity if capacity >= 0 else REDUCED_TRAINING_FACTOR
    return reference._replace(
        step_count=max(1, round(draw_count / batch_size)),
        batch_size=batch_size,
        weight_decay=reference.weight_decay * ratio**WEIGHT_DECAY_EXPONENT,
    )
