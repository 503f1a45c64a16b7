"""The interface by which a learner gets more than ranks: four-vectors, lists, a grid and so on."""

from collections.abc import Sequence, Set
from typing import Any, Protocol, Self

from seplimit._typing import Floats
from seplimit.data.lists import ListCollection
from seplimit.data.sample import Sample


class Structure(Protocol):
    """A reading of some columns that is found without labels or weights.

    A wrong reading costs only time, since held-out events judge the learners that use it.
    """

    @classmethod
    def find(cls, sample: Sample) -> Self | None:
        """Look for the structure in the names and values of a sample.

        Parameters
        ----------
        sample
            The distinct rows. Their labels and weights must not be used.

        Returns
        -------
        Structure or None
            None if the sample has no such structure.
        """

    @property
    def columns(self) -> Set[int]:
        """The columns that it reads."""

    @property
    def replaced_columns(self) -> Set[int]:
        """The columns that its learners should not also get as plain features."""

    def restrict(self, columns: Set[int]) -> Self | None:
        """Reduce the structure to what a subset of the columns holds.

        Parameters
        ----------
        columns
            The available columns.

        Returns
        -------
        Structure or None
            None if too little remains.
        """

    def build_features(self, x: Floats, lists: Sequence[ListCollection], plain: Floats) -> Any:
        """Compute the input of its learners.

        Parameters
        ----------
        x, lists
            Encoded events, of the sample or new ones.
        plain : array of shape (events, plain features)
            The normal scores of the columns that it does not replace. There may be none.

        Returns
        -------
        array or other sequence of events
            It must support `len`, and indexing by a slice, by row indices and by a mask.
        """
