"""Axis-aligned boxes: the cuts of the random grid search, and the rules of RuleFit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seplimit._typing import Bools, Floats
from seplimit.discriminants.trees import MISSING_VALUE


class Hyperrectangles(NamedTuple):
    """A set of closed boxes in feature space.

    Attributes
    ----------
    lows, highs : arrays of shape (boxes, variables)
        The corners, which are infinite where there is no cut.
    """

    lows: Floats
    highs: Floats

    def contain(self, x: Floats) -> Bools:
        """Test which events lie in each box.

        Parameters
        ----------
        x : array of shape (events, variables)
            The result of `make_finite`.

        Returns
        -------
        array of shape (boxes, events)
            True where the event lies in the box.
        """
        is_inside = np.ones((len(self.lows), len(x)), bool)
        columns = np.ascontiguousarray(x.T)
        for box, variable in np.argwhere(np.isfinite(self.lows)):
            is_inside[box] &= columns[variable] >= self.lows[box, variable]
        for box, variable in np.argwhere(np.isfinite(self.highs)):
            is_inside[box] &= columns[variable] <= self.highs[box, variable]
        return is_inside

    def format_cuts(self, names: Sequence[str]) -> list[str]:
        """Write each box as a conjunction of conditions.

        Parameters
        ----------
        names
            The names of the variables.

        Returns
        -------
        list of str
            One cut per box.
        """
        return [
            " and ".join(filter(None, map(_format_condition, names, lows, highs, strict=True)))
            or "every event"
            for lows, highs in zip(self.lows, self.highs, strict=True)
        ]


def _format_condition(name: str, low: float, high: float) -> str:
    missing_threshold = (
        MISSING_VALUE / 5
    )  # a tree splits halfway between missing and defined values
    if high < missing_threshold:
        return f"{name} undefined"
    if low < missing_threshold:
        unbounded_condition = f"{name} defined" if low > MISSING_VALUE else ""
        return f"{name} <= {high:.4g}" if high < np.inf else unbounded_condition
    if high == np.inf or high == low:
        return f"{name} {'==' if high == low else '>='} {low:.4g}"
    # A narrow interval gets the digits that show its width to a tenth.
    digit_count = max(4, int(np.log10(max(-low, high) / (high - low))) + 3)
    return f"{low:.{digit_count}g} <= {name} <= {high:.{digit_count}g}"
