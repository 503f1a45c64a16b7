"""The interface of the generators."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from seplimit._typing import Bools, Floats


class EventGenerator(ABC):
    """A distribution of synthetic signal and background events.

    Attributes
    ----------
    columns
        The names of the variables.
    """

    columns: list[str]

    @abstractmethod
    def draw_events(self, event_count: int, rng: np.random.Generator) -> tuple[Floats, Bools]:
        """Draw labeled events.

        Parameters
        ----------
        event_count
            The number of events.
        rng
            The source of randomness.

        Returns
        -------
        x : array of shape (events, columns)
            The variables.
        y : array of shape (events,)
            True for signal.
        """

    @abstractmethod
    def compute_exact_jsd(self, variables: Sequence[str]) -> float | None:
        """Compute the true JSD of a subset of the columns.

        Parameters
        ----------
        variables
            The names of the columns.

        Returns
        -------
        float or None
            The JSD in bits, or None if it is not known for this subset.
        """
