"""The grids that number formats round to: decimals, significant digits and binary floats."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple, override

import numpy as np

from seplimit._typing import Bools, Floats

FLOAT32_EPSILON = 2.0**-23
MAX_MAGNITUDE = 1e35  # beyond it and below its inverse, values are neither inspected nor rounded
# Rounding fills the grid points next to a repeated value, for at least this fraction of them.
MIN_ADJACENT_FRACTION = 0.2


class Precision(NamedTuple):
    """A grid of representable values.

    Attributes
    ----------
    base
        2 or 10.
    digit_count
        The number of digits in `base`.
    is_relative
        Whether these are significant digits, or digits after the point.
    """

    base: int
    digit_count: int
    is_relative: bool

    @override
    def __str__(self) -> str:
        if not self.is_relative:
            return f"multiples of {self.base**-self.digit_count:g}"
        name = f"{self.digit_count} significant {'bits' if self.base == 2 else 'digits'}"
        return {FLOAT32: "float32", FLOAT16: "float16"}.get(self, name)

    def compute_steps(self, values: Floats) -> Floats:
        """Compute the local spacing of the grid.

        Parameters
        ----------
        values
            Finite, non-zero numbers.

        Returns
        -------
        ndarray
            The spacing at each value.
        """
        steps = np.full(len(values), self.base**-self.digit_count, float)
        if not self.is_relative:
            return steps
        if self.base == 2:
            return np.ldexp(steps, np.frexp(values)[1])
        return 10 ** (np.floor(np.log10(np.abs(values))) + 1 - self.digit_count)

    def locate_values(self, values: Floats) -> tuple[Bools, Bools]:
        """Locate values relative to the grid points.

        Parameters
        ----------
        values
            Finite, non-zero numbers.

        Returns
        -------
        on_grid, midway : ndarray
            Which values are on a grid point, and which are midway between two. By chance both are
            equally likely, also for values on a finer grid.
        """
        positions = np.abs(values) / self.compute_steps(values)
        offsets = np.abs(positions - np.rint(positions))
        # A decimal may have passed through float32, which leaves a binary fraction unchanged.
        tolerances = positions * FLOAT32_EPSILON if self.base == 10 else 0
        return offsets <= tolerances, offsets >= 0.5 - tolerances


FLOAT32 = Precision(2, 24, is_relative=True)
FLOAT16 = Precision(2, 11, is_relative=True)


def find_regular_values(values: Floats) -> Bools:
    """Find the values that can be rounded.

    Parameters
    ----------
    values
        Any numbers.

    Returns
    -------
    ndarray
        False for zero, NaN, infinities and extreme magnitudes.
    """
    magnitudes = np.abs(values)
    return (magnitudes > 1 / MAX_MAGNITUDE) & (magnitudes < MAX_MAGNITUDE)


def round_values(values: Floats, precisions: Iterable[Precision]) -> Floats:
    """Round the regular values of a column.

    Parameters
    ----------
    values
        One column, which is not modified.
    precisions
        The grids to round to, in turn.

    Returns
    -------
    ndarray
        The rounded column.
    """
    for precision in precisions:
        values = values.astype(float)
        is_regular = find_regular_values(values)
        regular_values = values[is_regular]
        steps = precision.compute_steps(regular_values)
        # Divide by 100 instead of multiplying by 0.01, which is inexact.
        scales = np.maximum(np.rint(1 / steps), 1)
        steps = np.maximum(steps, 1)
        values[is_regular] = np.rint(regular_values * scales / steps) * steps / scales
    return values


def describe_rounding(precisions: Mapping[Hashable, tuple[Precision, ...]]) -> Iterator[str]:
    """Describe the columns that were rounded.

    Parameters
    ----------
    precisions
        The grids of each rounded column, by name.

    Yields
    ------
    str
        One note for each distinct precision.
    """
    for grids in dict.fromkeys(precisions.values()):
        names = ", ".join(repr(name) for name in precisions if precisions[name] == grids)
        yield (
            f"Rounded {names} to {' and '.join(map(str, grids))}, the coarser of the precisions "
            "at which the classes were stored."
        )
