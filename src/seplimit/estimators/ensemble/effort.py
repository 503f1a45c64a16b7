"""The levels of effort, which trade time against accuracy."""

from typing import Literal, NamedTuple

type Effort = Literal["low", "normal", "high"]


class EffortSettings(NamedTuple):
    """What a level of effort allows.

    Attributes
    ----------
    initial_capacity
        The capacity at which every learner is tried.
    max_step_count, max_slow_step_count
        How often a learner's capacity may be raised, and that of the slowest learners.
    min_gain_factor
        Multiplies the bits that a learner, or a step of capacity, must add.
    selection_size
        Learners are compared on a part of the sample with up to twice this many events.
    replica_count
        Each network is trained this many times, and their logits are averaged.
    """

    initial_capacity: int
    max_step_count: int
    max_slow_step_count: int
    min_gain_factor: float
    selection_size: int
    replica_count: int


EFFORT_SETTINGS: dict[Effort, EffortSettings] = {
    "low": EffortSettings(-1, 0, 0, 4.0, 50_000, 1),
    "normal": EffortSettings(0, 3, 0, 1.0, 110_000, 1),
    "high": EffortSettings(0, 3, 1, 0.5, 500_000, 3),
}
