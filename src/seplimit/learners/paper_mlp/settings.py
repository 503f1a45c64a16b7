"""The training settings and their defaults, which the workflow's config shares."""

from dataclasses import dataclass
from typing import Literal

Loss = Literal["cross_entropy", "squared"]


@dataclass(frozen=True)
class TrainingSettings:
    """The architecture and the optimizer settings of a network.

    Attributes
    ----------
    hidden
        The widths of the hidden layers.
    epochs
        The maximum number of epochs.
    patience
        Stop after this many epochs without a lower validation loss. None disables early stopping.
    batch_size
        Events per step. None selects 32 to 512 by the number of events.
    learning_rate
        The initial rate of the cosine schedule.
    loss
        The loss function.
    balance
        If False, keep the class prior of the sample, and so learn p(s|x) instead of D(x).
    """

    hidden: tuple[int, ...] = (34, 27)
    epochs: int = 100
    patience: int | None = 15
    batch_size: int | None = None
    learning_rate: float = 0.01
    loss: Loss = "cross_entropy"
    balance: bool = True
